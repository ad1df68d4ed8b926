#include "observe/report.h"

#include "base/files.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/messages.h"
#include "base/settings.h"
#include "driver/queries.h"
#include "launch/copies.h"
#include "launch/kernels.h"
#include "observe/xxh64.h"

#define CLSPEC_NAMED_LAUNCHES 4096
#define CLSPEC_VERDICTS 16 /* that a kernel remembers, in its `observed` */

/* Each launch is in one of these. The report does not tell kinds of copy apart. */
typedef enum {
    CLSPEC_COUNT_ORIGINAL,
    CLSPEC_COUNT_COPY,
    CLSPEC_COUNT_VARIANT,
    CLSPEC_COUNT_REFUSED,
    CLSPEC_COUNT_RESCUED_BY_COPY,
    CLSPEC_COUNT_RESCUED_BY_VARIANT,
    CLSPEC_COUNTERS
} clspec_counter;

static clspec_mutex clspec_report_lock = CLSPEC_UNLOCKED;
static struct {
    clspec_atomic counts[CLSPEC_COUNTERS], exiting, has_named_process;
    uintptr_t written[CLSPEC_COUNTERS];
    clspec_atomic process; /* whose counts these are: a forked child must not write its parent's */
    clspec_map named;      /* the hashes of lines */
} clspec_report;

void clspec_report_line(const char *line)
{
    if (clspec_settings()->report.size)
        clspec_append_to_file(clspec_settings()->report.data, line);
}

/* A script may have changed the directory and added options, and either can lead to the application's cache. */
static void clspec_report_process(void)
{
    clspec_buffer line = CLSPEC_EMPTY_BUFFER;
    clspec_append_text(&line, "process\t");
    clspec_current_directory(&line);
    clspec_append_text(&line, "\t");
#ifdef __linux__
    clspec_read_file("/proc/self/cmdline", &line);
#endif
    for (size_t i = 0; !line.failed && i < line.size; i++)
        if (!line.data[i] || line.data[i] == '\n')
            line.data[i] = '\t';
    clspec_append_text(&line, "\n");
    if (!line.failed)
        clspec_report_line(line.data);
    clspec_free_buffer(&line);
}

void clspec_report_binary(const void *bytes, size_t count, int has_source)
{
    uint64_t hash = clspec_xxh64(bytes, count);
    char line[64];
    if (!clspec_swap(&clspec_report.has_named_process, 1))
        clspec_report_process();
    snprintf(line, sizeof line, "binary %08lx%08lx %lu %d\n", (unsigned long)(hash >> 32),
             (unsigned long)(hash & 0xffffffffu), (unsigned long)count, has_source);
    clspec_report_line(line);
}

static clspec_counter clspec_counter_of(clspec_ending ending)
{
    if (ending == CLSPEC_RAN_ORIGINAL)
        return CLSPEC_COUNT_ORIGINAL;
    if (ending == CLSPEC_STAYED_REFUSED)
        return CLSPEC_COUNT_REFUSED;
    return ending == CLSPEC_RAN_VARIANT ? CLSPEC_COUNT_VARIANT : CLSPEC_COUNT_COPY;
}

static const char *clspec_counter_name(size_t counter)
{
    static const char *const names[] = {"original", "copy", "variant", "refused", "copy", "variant"};
    return names[counter];
}

static void clspec_write_counts(void)
{
    uintptr_t process = (uintptr_t)clspec_process_id(), last;
    clspec_buffer line = CLSPEC_EMPTY_BUFFER;
    clspec_lock(&clspec_report_lock);
    last = clspec_swap(&clspec_report.process, process);
    for (size_t i = 0; i < CLSPEC_COUNTERS; i++) {
        uintptr_t more = clspec_load(&clspec_report.counts[i]) - clspec_report.written[i];
        clspec_report.written[i] += more;
        if (!more || (last && last != process))
            continue;
        clspec_append_text(&line, "total ");
        clspec_append_text(&line, clspec_counter_name(i));
        clspec_append_text(&line, "=");
        clspec_append_number(&line, more);
        clspec_append_text(&line, " rescued=");
        clspec_append_number(&line, i >= CLSPEC_COUNT_RESCUED_BY_COPY ? more : 0);
        clspec_append_text(&line, "\n");
    }
    clspec_unlock(&clspec_report_lock);
    if (line.size && !line.failed)
        clspec_report_line(line.data);
    clspec_free_buffer(&line);
}

static const char *clspec_launched_name(const clspec_launch *launch, clspec_buffer *into)
{
    if (launch->kernel)
        return launch->kernel->name.data;
    return CLSPEC_FETCH(into, GetKernelInfo, launch->handle, CL_KERNEL_FUNCTION_NAME) ? into->data : "?";
}

static void clspec_name_launch(const clspec_launch *launch, const char *word)
{
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    clspec_label size = clspec_label_of(launch->key);
    const void *hash;
    char line[512];
    int is_new;
    snprintf(line, sizeof line, "%s %.400s %s %d\n", word, clspec_launched_name(launch, &name),
             launch->key ? size.text : "null", (int)launch->outcome.refusal);
    clspec_free_buffer(&name);
    hash = (const void *)((uintptr_t)clspec_xxh64(line, strlen(line)) | 1);
    clspec_lock(&clspec_report_lock);
    is_new = !clspec_map_find(&clspec_report.named, hash) && clspec_report.named.count < CLSPEC_NAMED_LAUNCHES &&
             clspec_map_put(&clspec_report.named, hash, &clspec_report);
    clspec_unlock(&clspec_report_lock);
    if (is_new)
        clspec_report_line(line);
}

/* A copy runs without the original being tried, so the driver's stated limit stands in for its refusal. */
static int clspec_original_is_refused(const clspec_launch *launch)
{
    const clspec_kernel *kernel = launch->kernel;
    size_t limit;
    if (launch->outcome.refusal || !launch->key || kernel->program->traits.understates_limits)
        return launch->outcome.refusal != CL_SUCCESS;
    limit = clspec_stated_limit(kernel->handle, clspec_device_of(kernel->program, launch->queue));
    return limit && clspec_items(launch->key) > limit;
}

static clspec_atomic *clspec_verdicts_of(clspec_kernel *kernel)
{
    if (!clspec_load(&kernel->observed)) {
        clspec_lock(&clspec_report_lock);
        if (!clspec_load(&kernel->observed))
            clspec_store(&kernel->observed, calloc(CLSPEC_VERDICTS, sizeof(clspec_atomic)));
        clspec_unlock(&clspec_report_lock);
    }
    return (clspec_atomic *)clspec_load(&kernel->observed);
}

/* For a launch that a hidden kernel served. The answer is kept in the low bit of a hash of its size. */
static int clspec_was_rescued(const clspec_launch *launch)
{
    uintptr_t hash = clspec_scatter(4 * launch->key + 2 * (uint64_t)(launch->outcome.refusal != 0) + 1);
    clspec_atomic *verdicts = clspec_verdicts_of(launch->kernel);
    size_t place = hash / (UINTPTR_MAX / CLSPEC_VERDICTS + 1);
    uintptr_t verdict = verdicts ? clspec_load(&verdicts[place]) : 0;
    if ((verdict | 1) != (hash | 1)) {
        verdict = (hash & ~(uintptr_t)1) | (uintptr_t)clspec_original_is_refused(launch);
        if (verdict & 1)
            clspec_name_launch(launch, "rescued");
        if (verdicts)
            clspec_store(&verdicts[place], verdict);
    }
    return (int)(verdict & 1);
}

void clspec_report_launch(const clspec_launch *launch, clspec_ending ending)
{
    clspec_counter counter = clspec_counter_of(ending);
    uintptr_t count;
    if (counter == CLSPEC_COUNT_REFUSED)
        clspec_name_launch(launch, "refused");
    else if (counter != CLSPEC_COUNT_ORIGINAL && clspec_was_rescued(launch))
        counter = counter == CLSPEC_COUNT_COPY ? CLSPEC_COUNT_RESCUED_BY_COPY : CLSPEC_COUNT_RESCUED_BY_VARIANT;
    count = clspec_add(&clspec_report.counts[counter], 1);
    if (!(count & (count - 1)) || clspec_load(&clspec_report.exiting))
        clspec_write_counts();
}

void clspec_finish_report(void)
{
    if (clspec_load(&clspec_report.process) == clspec_process_id())
        clspec_write_counts();
    clspec_store(&clspec_report.exiting, 1);
}

void clspec_log_launch(const clspec_launch *launch, clspec_ending ending)
{
    clspec_buffer text = CLSPEC_EMPTY_BUFFER, ran = CLSPEC_EMPTY_BUFFER;
    const char *name = clspec_launched_name(launch, &text);
    if (ending != CLSPEC_STAYED_REFUSED)
        clspec_append_copy_name(&ran, name, launch->outcome.copy, launch->key);
    clspec_log("launch '%s' route=%s ran=%s", name, clspec_counter_name(clspec_counter_of(ending)),
               clspec_text_of(&ran));
    clspec_free_buffer(&ran);
    clspec_free_buffer(&text);
}
