#include "observe/kinds.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/settings.h"
#include "base/system.h"
#include "driver/groups.h"
#include "observe/devices.h"
#include "observe/journal.h"
#include "observe/json.h"
#include "observe/parameters.h"
#include "observe/totals.h"
#include "observe/xxh64.h"

#define CLSPEC_MOST_KINDS 16384
#define CLSPEC_KIND_BUCKETS 4096

/* With the kernel's name, this tells kinds apart. It is compared as bytes. */
typedef struct {
    clspec_object program;
    cl_device_id device;
    clspec_key local;
    cl_uint dimensions, uneven;
} clspec_kind_key;

struct clspec_kind {
    clspec_kind *next;
    clspec_kind_key key;
    clspec_buffer kernel;
    uint64_t id;
    uint64_t process;                  /* whose log has its record, or 0: a forked child's does not */
    clspec_parameter_kind *parameters; /* NULL until then */
    clspec_totals totals;
    clspec_schedule schedule;
    uint64_t timings;
    const char *last_failure;
    int is_unwritten; /* its totals have changed */
};

static clspec_mutex clspec_kinds_lock = CLSPEC_UNLOCKED;
static struct {
    clspec_kind *buckets[CLSPEC_KIND_BUCKETS];
    uint64_t count;
    clspec_map asked; /* the hashes of the names of kernels whose limit was asked for */
    int exiting;
} clspec_kinds;

/* Searching for divisors costs more than a launch, so answers are kept in the low bit of their range's hash. */
static cl_uint clspec_is_uneven(const clspec_launch *launch)
{
    static clspec_atomic answers[64];
    uintptr_t hash, answer;
    if (launch->key)
        return !launch->is_whole;
    hash = (uintptr_t)clspec_xxh64(launch->global, launch->work_dim * sizeof *launch->global) << 1;
    answer = clspec_load(&answers[hash / 2 % 64]);
    if ((answer & ~(uintptr_t)1) != hash) {
        answer = hash |
                 (clspec_needs_padding(clspec_natural_group(CLSPEC_AMD_GROUPS, launch->work_dim, launch->global)) != 0);
        clspec_store(&answers[hash / 2 % 64], answer);
    }
    return (cl_uint)(answer & 1);
}

static uint64_t clspec_launched_items(const clspec_launch *launch)
{
    clspec_extents extents = clspec_extents_of(launch);
    return (uint64_t)extents.global[0] * extents.global[1] * extents.global[2];
}

/* Needs the lock. */
static clspec_kind *clspec_find_kind(const clspec_kind_key *key, const char *kernel)
{
    uint64_t hash = clspec_xxh64(key, sizeof *key) ^ clspec_xxh64(kernel, strlen(kernel));
    clspec_kind **bucket = &clspec_kinds.buckets[hash % CLSPEC_KIND_BUCKETS], *kind = *bucket;
    while (kind && (memcmp((const char *)&kind->key, (const char *)key, sizeof *key) != 0 ||
                    strcmp(kind->kernel.data, kernel) != 0))
        kind = kind->next;
    if (kind || clspec_kinds.count == CLSPEC_MOST_KINDS || (kind = (clspec_kind *)calloc(1, sizeof *kind)) == NULL)
        return kind;
    clspec_append_text(&kind->kernel, kernel);
    if (kind->kernel.failed) {
        free(kind);
        return NULL;
    }
    memcpy(&kind->key, key, sizeof *key);
    kind->id = ++clspec_kinds.count;
    kind->next = *bucket;
    return *bucket = kind;
}

clspec_launch_plan clspec_plan_launch(const clspec_launch *launch, const clspec_object *program, cl_device_id device)
{
    clspec_launch_plan plan = {NULL, 0, 0, 0, 0};
    clspec_kind_key key;
    clspec_kind *kind;
    memset(&key, 0, sizeof key);
    memcpy(key.program.text, program->text, strlen(program->text));
    key.device = device;
    key.local = launch->key;
    key.dimensions = launch->work_dim;
    key.uneven = clspec_is_uneven(launch);
    clspec_lock(&clspec_kinds_lock);
    if ((plan.kind = kind = clspec_find_kind(&key, launch->kernel->name.data)) != NULL) {
        plan.number = kind->totals.launches + 1;
        plan.is_first_sample = !kind->schedule.samples;
        plan.is_sampled = clspec_settings()->capture_data &&
                          clspec_start_sampling(&kind->schedule, plan.number, clspec_launched_items(launch));
        plan.is_timed =
            clspec_is_worth_timing(plan.number, kind->totals.nanoseconds / (kind->totals.timed + !kind->totals.timed));
    }
    clspec_unlock(&clspec_kinds_lock);
    return plan;
}

static const void *clspec_name_handle(const char *kernel)
{
    return (const void *)((uintptr_t)clspec_xxh64(kernel, strlen(kernel)) | 1);
}

void clspec_note_limit_query(const char *kernel)
{
    clspec_lock(&clspec_kinds_lock);
    if (clspec_kinds.asked.count < CLSPEC_MOST_KINDS)
        clspec_map_put(&clspec_kinds.asked, clspec_name_handle(kernel), &clspec_kinds);
    clspec_unlock(&clspec_kinds_lock);
}

/* These need the lock, which keeps a kind's records in order. */

static void clspec_write_for_kind(const clspec_kind *kind, clspec_buffer *json)
{
    if (kind->process == clspec_process_id())
        clspec_write_record(json);
    clspec_free_buffer(json);
}

static void clspec_start_kind_record(const clspec_kind *kind, clspec_buffer *json, const char *type)
{
    clspec_start_record(json, type);
    clspec_json_number(json, "kind", kind->id);
}

static void clspec_write_totals(clspec_kind *kind)
{
    clspec_buffer json = CLSPEC_EMPTY_BUFFER;
    clspec_start_kind_record(kind, &json, "totals");
    clspec_append_totals(&json, &kind->totals, kind->parameters);
    clspec_json_flag(&json, "asked_limit",
                     clspec_map_find(&clspec_kinds.asked, clspec_name_handle(kind->kernel.data)) != NULL);
    clspec_write_for_kind(kind, &json);
    kind->is_unwritten = 0;
}

/* Writes the kind's own record, unless another thread is first. It asks the driver, so it is called without the lock.
 */
static void clspec_announce_kind(clspec_kind *kind, const clspec_launch *launch)
{
    clspec_parameter_kind *parameters =
        (clspec_parameter_kind *)calloc(launch->kernel->arguments.declared + 1, sizeof *parameters);
    clspec_extents extents = clspec_extents_of(launch);
    clspec_buffer json = CLSPEC_EMPTY_BUFFER;
    if (!parameters)
        return;
    clspec_start_record(&json, "kind");
    clspec_json_number(&json, "id", kind->id);
    clspec_json_text(&json, "program", kind->key.program.text);
    clspec_json_number(&json, "device", clspec_save_device(kind->key.device));
    clspec_json_text(&json, "kernel", kind->kernel.data);
    clspec_json_number(&json, "dimensions", launch->work_dim);
    if (launch->key)
        clspec_json_triple(&json, "local", extents.local);
    else
        clspec_json_literal(&json, "local", "null");
    clspec_json_flag(&json, "uneven", kind->key.uneven != 0);
    clspec_append_parameters(&json, launch->kernel, parameters);
    clspec_lock(&clspec_kinds_lock);
    if (!kind->parameters) {
        kind->parameters = parameters;
        kind->process = clspec_process_id();
        parameters = NULL;
        clspec_write_record(&json);
    }
    clspec_unlock(&clspec_kinds_lock);
    clspec_free_buffer(&json);
    free(parameters);
}

static int clspec_has_doubled(uint64_t count)
{
    return !(count & (count - 1));
}

uint64_t clspec_count_in_kind(const clspec_launch_plan *plan, const clspec_launch *launch, clspec_ending ending)
{
    clspec_kind *kind = plan->kind;
    uint64_t weight = 0;
    if (plan->number == 1)
        clspec_announce_kind(kind, launch);
    clspec_lock(&clspec_kinds_lock);
    if (kind->parameters) {
        kind->is_unwritten = 1;
        if (clspec_add_launch(&kind->totals, launch, ending) || clspec_has_doubled(kind->totals.launches) ||
            clspec_kinds.exiting)
            clspec_write_totals(kind);
        if (plan->is_timed)
            weight = clspec_weigh_timing(&kind->schedule, kind->totals.launches);
    }
    clspec_unlock(&clspec_kinds_lock);
    return weight;
}

void clspec_add_time(void *owner, uint64_t weight, uint64_t nanoseconds)
{
    clspec_kind *kind = (clspec_kind *)owner;
    clspec_lock(&clspec_kinds_lock);
    kind->totals.timed += weight;
    kind->totals.nanoseconds += weight * nanoseconds;
    kind->is_unwritten = 1;
    if (++kind->timings == 1 || clspec_kinds.exiting)
        clspec_write_totals(kind);
    clspec_unlock(&clspec_kinds_lock);
}

void clspec_start_sample_record(const clspec_launch_plan *plan, clspec_buffer *json)
{
    clspec_start_kind_record(plan->kind, json, "sample");
    clspec_json_number(json, "launch", plan->number);
}

void clspec_write_sample(const clspec_launch_plan *plan, const clspec_launch *launch, clspec_ending ending,
                         clspec_buffer *json, const char *failure)
{
    clspec_sampling_result saved = ending == CLSPEC_STAYED_REFUSED ? CLSPEC_SAVED_REFUSAL : CLSPEC_SAVED;
    clspec_kind *kind = plan->kind;
    clspec_lock(&clspec_kinds_lock);
    clspec_end_sampling(&kind->schedule, plan->number, clspec_launched_items(launch),
                        failure ? CLSPEC_NOT_SAVED : saved);
    if (!failure) {
        clspec_write_for_kind(kind, json);
    } else if (plan->is_first_sample && ending != CLSPEC_WAS_INVALID && failure != kind->last_failure) {
        kind->last_failure = failure;
        clspec_free_buffer(json);
        clspec_start_kind_record(kind, json, "unsampled");
        clspec_json_text(json, "reason", failure);
        clspec_write_for_kind(kind, json);
    }
    clspec_unlock(&clspec_kinds_lock);
    clspec_free_buffer(json);
}

void clspec_finish_kinds(void)
{
    clspec_lock(&clspec_kinds_lock);
    for (size_t i = 0; i < CLSPEC_KIND_BUCKETS; i++)
        for (clspec_kind *kind = clspec_kinds.buckets[i]; kind; kind = kind->next)
            if (kind->is_unwritten)
                clspec_write_totals(kind);
    clspec_kinds.exiting = 1;
    clspec_unlock(&clspec_kinds_lock);
}
