/* The table for this project. */

#define CLSPEC_VERSION {{ version | c_string }}
#define CLSPEC_MAX_SIZE {{ config.max_size }}
#define CLSPEC_RAISE_KERNEL_LIMIT {{ config.raise_kernel_limit | int }}
#define CLSPEC_TABLE_SIZE_COUNT {{ table.sizes | length }}
#define CLSPEC_TABLE_DEFINITION_COUNT {{ table.definitions | length }}
#define CLSPEC_TABLE_PRELUDE {{ table.prelude }}
#define CLSPEC_TABLE_INERT_WORDS {{ table.inert_words }}
#define CLSPEC_OPENING {{ opening | c_string }}
#define CLSPEC_CLOSING {{ closing | c_string }}

static const clspec_table_size clspec_table_sizes[] = {
{% for name, (x, y, z) in table.sizes %}
    { {{- name | c_string }}, { {{- x }}, {{ y }}, {{ z -}} }},
{% endfor %}
    {NULL, {0, 0, 0}}};

static const char *const clspec_table_skipped[] = {
{% for name in table.skipped %}
    {{ name | c_string }},
{% endfor %}
    NULL};

static const clspec_definition clspec_table_definitions[] = {
{% for row in table.definitions %}
    {{ "{0x%08xu, %d, %d, 0x%016xull, %d, %d, %d, %d, %d}," % row }}
{% endfor %}
    {0, 0, 0, 0, 0, 0, 0, 0, 0}};

static const char *const clspec_table_texts[] = {
{% for text in table.texts %}
    {{ text | c_string }},
{% endfor %}
    NULL};

static const uint32_t clspec_table_data[] = {
{% for items in table.lists %}
    {{ items | c_list }}
{% endfor %}
};
