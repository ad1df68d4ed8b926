#include "observe/totals.h"

#include "base/settings.h"
#include "observe/json.h"

typedef struct {
    clspec_buffer first; /* its bytes in the first launch */
    size_t first_size, largest;
    int has_changed;
} clspec_history;

static int clspec_add_arguments(clspec_totals *totals, const clspec_kernel *kernel)
{
    int is_news = 0;
    cl_uint i;
    if (totals->launches == 1)
        clspec_make_room(&totals->arguments, kernel->arguments.declared * sizeof(clspec_history));
    for (i = 0; i < kernel->arguments.declared && i < CLSPEC_COUNT(totals->arguments, clspec_history); i++) {
        clspec_history *history = &CLSPEC_ITEMS(totals->arguments, clspec_history)[i];
        clspec_given given = clspec_given_to(kernel, i);
        size_t length = given.bytes ? given.size : 0;
        history->largest = given.size > history->largest ? given.size : history->largest;
        if (totals->launches == 1) {
            clspec_append(&history->first, given.bytes, length);
            history->first_size = given.size;
            history->has_changed = history->first.failed || !given.size;
        } else if (!history->has_changed && (history->first_size != given.size || history->first.size != length ||
                                             (length && memcmp(history->first.data, given.bytes, length) != 0))) {
            history->has_changed = is_news = 1;
        }
    }
    return is_news;
}

static int clspec_count_range(clspec_totals *totals, const clspec_extents *extents)
{
    int had_offset = totals->has_offset, is_second;
    size_t i;
    for (i = 0; i < 3; i++) {
        if (totals->launches == 1 || extents->global[i] < totals->lowest[i])
            totals->lowest[i] = extents->global[i];
        if (extents->global[i] > totals->highest[i])
            totals->highest[i] = extents->global[i];
        totals->has_offset |= extents->offset[i] != 0;
    }
    i = 0;
    while (i < totals->range_count && memcmp(totals->ranges[i].global, extents->global, sizeof extents->global) != 0)
        i++;
    is_second = i == 1 && totals->range_count == 1;
    if (i == totals->range_count && i < CLSPEC_LISTED_RANGES)
        memcpy(totals->ranges[totals->range_count++].global, extents->global, sizeof extents->global);
    if (i < CLSPEC_LISTED_RANGES)
        totals->ranges[i].launches++;
    return is_second || totals->has_offset != had_offset;
}

int clspec_add_launch(clspec_totals *totals, const clspec_launch *launch, clspec_ending ending)
{
    clspec_extents extents = clspec_extents_of(launch);
    int is_news = !totals->routes[ending]++ || (launch->outcome.refusal && !totals->error);
    totals->launches++;
    if (launch->outcome.refusal)
        totals->error = launch->outcome.refusal;
    /* A copy runs without the original being asked again. */
    totals->rescued += totals->error && ending != CLSPEC_RAN_ORIGINAL && ending != CLSPEC_STAYED_REFUSED;
    is_news |= clspec_count_range(totals, &extents);
    return clspec_add_arguments(totals, launch->kernel) || is_news;
}

static void clspec_append_histories(clspec_buffer *json, const clspec_totals *totals,
                                    const clspec_parameter_kind *parameters)
{
    size_t i;
    json->failed |= totals->arguments.failed;
    clspec_json_open(json, "arguments", "[");
    for (i = 0; i < CLSPEC_COUNT(totals->arguments, clspec_history); i++) {
        const clspec_history *history = &CLSPEC_ITEMS(totals->arguments, clspec_history)[i];
        clspec_json_open(json, NULL, "{");
        clspec_json_flag(json, "constant", !history->has_changed);
        if (parameters[i] == CLSPEC_IS_VALUE || parameters[i] == CLSPEC_IS_LOCAL)
            clspec_json_number(json, "size", history->largest);
        if (parameters[i] == CLSPEC_IS_VALUE && !history->has_changed && clspec_settings()->capture_data)
            clspec_json_hex(json, "value", history->first.data, history->first.size);
        clspec_append_text(json, "}");
    }
    clspec_append_text(json, "]");
}

void clspec_append_totals(clspec_buffer *json, const clspec_totals *totals, const clspec_parameter_kind *parameters)
{
    size_t i;
    clspec_json_number(json, "launches", totals->launches);
    clspec_json_open(json, "routes", "{");
    for (i = 0; i < CLSPEC_ENDINGS; i++)
        if (totals->routes[i])
            clspec_json_number(json, clspec_ending_name((clspec_ending)i), totals->routes[i]);
    clspec_append_text(json, "}");
    clspec_json_number(json, "rescued", totals->rescued);
    clspec_json_status(json, "error", totals->error);
    clspec_json_number(json, "timed", totals->timed);
    clspec_json_number(json, "nanoseconds", totals->nanoseconds);
    clspec_json_triple(json, "lowest", totals->lowest);
    clspec_json_triple(json, "highest", totals->highest);
    clspec_json_open(json, "ranges", "[");
    for (i = 0; i < totals->range_count; i++) {
        clspec_json_open(json, NULL, "{");
        clspec_json_triple(json, "global", totals->ranges[i].global);
        clspec_json_number(json, "launches", totals->ranges[i].launches);
        clspec_append_text(json, "}");
    }
    clspec_append_text(json, "]");
    clspec_json_flag(json, "offset", totals->has_offset);
    clspec_append_histories(json, totals, parameters);
}
