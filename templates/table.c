/* The table for this project. */

#define CLSPEC_VERSION {{ version | c_string }}
#define CLSPEC_MAX_SIZE {{ max_size }}
#define CLSPEC_RAISE_KERNEL_LIMIT {{ raise_kernel_limit | int }}
#define CLSPEC_TABLE_SIZE_COUNT {{ sizes | length }}
#define CLSPEC_OPENING {{ opening | c_string }}
#define CLSPEC_CLOSING {{ closing | c_string }}

static const clspec_table_size clspec_table_sizes[] = {
{% for name, (x, y, z) in sizes %}
    { {{- name | c_string }}, { {{- x }}, {{ y }}, {{ z -}} }},
{% endfor %}
    {NULL, {0, 0, 0}}};

static const char *const clspec_table_skipped[] = {
{% for name in skipped %}
    {{ name | c_string }},
{% endfor %}
    NULL};

static const char *const clspec_table_limited[] = {
{% for name in limited %}
    {{ name | c_string }},
{% endfor %}
    NULL};
