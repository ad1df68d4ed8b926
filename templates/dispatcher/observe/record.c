#include "observe/record.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "base/system.h"
#include "driver/groups.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "launch/kernels.h"
#include "launch/launch.h"

#define CLSPEC_RECORDED_RANGES 16   /* for a kernel and size; as many again for ranges that need padding */
#define CLSPEC_RECORDED_LINES 65536 /* distinct ones, in a process */
#define CLSPEC_RECORD_BUCKETS 4096
#define CLSPEC_RECORD_TAG "clspec/1 "

typedef struct clspec_tally {
    struct clspec_tally *next;
    uint64_t global[3];    /* all 0: every range that has no tally of its own */
    uint64_t run, refused; /* not yet written */
    uint64_t launches;
    int was_run, was_refused;
} clspec_tally;

typedef struct clspec_use {
    struct clspec_use *next;
    clspec_tally *tallies;
    clspec_key key;
    size_t ranges[2]; /* well-shaped, and not */
    clspec_buffer name;
} clspec_use;

static clspec_mutex clspec_record_lock = CLSPEC_UNLOCKED;
static struct {
    clspec_use *buckets[CLSPEC_RECORD_BUCKETS];
    size_t tallies;
    clspec_atomic process; /* whose counts these are: a forked child must not write its parent's */
    int exiting;
    int is_foreign; /* the file is not a profile */
    int is_wide;    /* it was saved as UTF-16 */
} clspec_record;

static void clspec_append_to_profile(const char *text)
{
    clspec_buffer bytes = CLSPEC_EMPTY_BUFFER;
    const char *path = clspec_settings()->record.data;
    if (clspec_record.is_foreign)
        return;
    for (; *text; text++) {
        clspec_append(&bytes, text, 1);
        clspec_append(&bytes, "", (size_t)clspec_record.is_wide);
    }
    if (bytes.failed || !clspec_write_and_close(clspec_open_to_append(path), clspec_text_of(&bytes), bytes.size))
        clspec_say("cannot write the profile %s", path);
    free(bytes.data);
}

/* Whether a line starts with a record, perhaps after one that was cut short. */
static int clspec_starts_record(const char *line)
{
    const char *tag = strstr(line, CLSPEC_RECORD_TAG);
    return !strncmp(line, CLSPEC_RECORD_TAG, tag ? (size_t)(tag - line) : strcspn(line, "\r"));
}

/* The rule is that of `is_profile` in clspec/profile.py. Leaving out zeros and byte order marks reads UTF-16 too. */
static void clspec_inspect_profile(clspec_file file)
{
    char block[512], line[2 * sizeof CLSPEC_RECORD_TAG] = "";
    size_t length = 0;
    long count, i;
    int is_first = 1, is_done = 0;
    for (; !is_done && (count = clspec_read(file, block, sizeof block)) > 0; is_first = 0) {
        clspec_record.is_wide |= is_first && count > 1 && !memcmp(block, "\xff\xfe", 2);
        for (i = 0; i < count && !is_done; i++) {
            char c = block[i];
            if (c == '\n' && (!length || *line == '#'))
                length = 0;
            else if (c == '\n' || length == sizeof line - 1)
                is_done = *line != '#';
            else if (c && (length || !strchr(" \t\r\xef\xbb\xbf\xff\xfe", c)))
                line[length++] = c;
            line[length] = 0;
            clspec_record.is_foreign |= length == 2 && *line == '#' && (line[1] | ' ') >= 'a' && (line[1] | ' ') <= 'z';
        }
    }
    if (length && *line != '#')
        clspec_record.is_foreign = !clspec_starts_record(line);
}

static void clspec_write_tally(const clspec_use *use, clspec_tally *tally)
{
    clspec_buffer line = CLSPEC_EMPTY_BUFFER;
    int i;
    if (!tally->run && !tally->refused)
        return;
    clspec_append_text(&line, CLSPEC_RECORD_TAG);
    clspec_append_text(&line, use->name.data);
    clspec_append_text(&line, " local=");
    clspec_append_text(&line, use->key ? clspec_label_of(use->key).text : "null");
    clspec_append_text(&line, tally->global[0] ? " global=" : " global=other");
    for (i = 0; i < 3 && tally->global[0]; i++) {
        clspec_append_text(&line, i ? "x" : "");
        clspec_append_number(&line, tally->global[i]);
    }
    clspec_append_text(&line, " run=");
    clspec_append_number(&line, tally->run);
    clspec_append_text(&line, " refused=");
    clspec_append_number(&line, tally->refused);
    clspec_append_text(&line, ";\n");
    if (!line.failed)
        clspec_append_to_profile(line.data);
    tally->run = tally->refused = 0;
    free(line.data);
}

/* Writes every count that is waiting, or only forgets them. */
static void clspec_clear_tallies(int writing)
{
    const clspec_use *use;
    clspec_tally *tally;
    size_t i;
    for (i = 0; i < CLSPEC_RECORD_BUCKETS; i++)
        for (use = clspec_record.buckets[i]; use; use = use->next)
            for (tally = use->tallies; tally; tally = tally->next) {
                if (writing)
                    clspec_write_tally(use, tally);
                tally->run = tally->refused = 0;
            }
}

void clspec_finish_recording(void)
{
    if (clspec_load(&clspec_record.process) != clspec_process_id())
        return;
    clspec_lock(&clspec_record_lock);
    clspec_clear_tallies(1);
    clspec_record.exiting = 1;
    clspec_unlock(&clspec_record_lock);
}

void clspec_start_recording(void)
{
    const char *path = clspec_settings()->record.data;
    clspec_file file = clspec_open_to_read(path, 0);
    if (file != CLSPEC_NO_FILE) {
        clspec_inspect_profile(file);
        clspec_close(file);
    }
    if (clspec_record.is_foreign)
        clspec_say("%s is not a profile, so nothing is recorded; set CLSPEC_RECORD to a new file", path);
    clspec_store(&clspec_record.process, clspec_process_id());
    clspec_append_to_profile("");
}

static clspec_use *clspec_use_of(const char *name, clspec_key key)
{
    size_t bucket = (clspec_crc(0, name, strlen(name)) ^ clspec_scatter(key) >> 20) % CLSPEC_RECORD_BUCKETS;
    clspec_use *use = clspec_record.buckets[bucket];
    while (use && (use->key != key || strcmp(use->name.data, name) != 0))
        use = use->next;
    if (use || clspec_record.tallies >= CLSPEC_RECORDED_LINES || (use = (clspec_use *)calloc(1, sizeof *use)) == NULL)
        return use;
    clspec_append_text(&use->name, name);
    if (use->name.failed) {
        free(use);
        return NULL;
    }
    use->key = key;
    use->next = clspec_record.buckets[bucket];
    return clspec_record.buckets[bucket] = use;
}

static clspec_tally *clspec_find_tally(const clspec_use *use, const uint64_t global[3])
{
    clspec_tally *tally = use->tallies;
    while (tally && memcmp(tally->global, global, sizeof tally->global) != 0)
        tally = tally->next;
    return tally;
}

static clspec_tally *clspec_tally_of(clspec_use *use, const clspec_launch *launch)
{
    uint64_t global[3] = {1, 1, 1};
    clspec_tally *tally;
    cl_uint i;
    int awkward;
    for (i = 0; i < launch->work_dim; i++)
        global[i] = launch->global[i];
    if ((tally = clspec_find_tally(use, global)) != NULL)
        return tally;
    awkward = launch->local
                  ? !clspec_divides(launch->work_dim, launch->global, launch->local)
                  : clspec_needs_padding(clspec_natural_group(CLSPEC_AMD_GROUPS, launch->work_dim, launch->global));
    if (use->ranges[awkward] < CLSPEC_RECORDED_RANGES && clspec_record.tallies < CLSPEC_RECORDED_LINES)
        use->ranges[awkward]++;
    else if (memset(global, 0, sizeof global), (tally = clspec_find_tally(use, global)) != NULL)
        return tally;
    if ((tally = (clspec_tally *)calloc(1, sizeof *tally)) == NULL)
        return NULL;
    memcpy(tally->global, global, sizeof global);
    tally->next = use->tallies;
    clspec_record.tallies++;
    return use->tallies = tally;
}

static void clspec_count_launch(const clspec_use *use, clspec_tally *tally, int run, int refused)
{
    int due = run > tally->was_run || refused > tally->was_refused || clspec_record.exiting;
    tally->launches++;
    due |= !(tally->launches & (tally->launches - 1));
    if (due && clspec_swap(&clspec_record.process, clspec_process_id()) != clspec_process_id())
        clspec_clear_tallies(0);
    tally->run += (uint64_t)run, tally->was_run |= run;
    tally->refused += (uint64_t)refused, tally->was_refused |= refused;
    if (due)
        clspec_write_tally(use, tally);
}

void clspec_record_launch(const clspec_launch *launch, cl_int status)
{
    const clspec_kernel *kernel = launch->kernel;
    int run = status == CL_SUCCESS, refused = launch->outcome.refusal != CL_SUCCESS;
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    clspec_use *use;
    clspec_tally *tally;
    if ((run || refused) && clspec_range_items(launch->work_dim, launch->global) &&
        (kernel || CLSPEC_FETCH(&name, GetKernelInfo, launch->handle, CL_KERNEL_FUNCTION_NAME))) {
        clspec_lock(&clspec_record_lock);
        use = clspec_use_of(kernel ? kernel->name.data : name.data, launch->key);
        if (use && (tally = clspec_tally_of(use, launch)) != NULL)
            clspec_count_launch(use, tally, run, refused);
        clspec_unlock(&clspec_record_lock);
        if (!use)
            clspec_say("the profile is full: further kernels and sizes are not recorded");
    }
    free(name.data);
}
