#include "observe/store.h"

#include "base/atomic.h"
#include "base/files.h"
#include "observe/host.h"
#include "observe/xxh64.h"

#define CLSPEC_MARKER_NAME "clspec-capture"
#define CLSPEC_MARKER "clspec capture 1\n"
#define CLSPEC_DISK_RESERVE ((uint64_t)1 << 30) /* or a tenth of the disk: samples leave that to the application */

static const char clspec_bound_reached[] = "the capture has no room left; raise CLSPEC_CAPTURE_MB";
static const char clspec_disk_nearly_full[] = "the capture's disk is nearly full";

/* Fixed once the store is open. */
static struct {
    clspec_buffer folder, usage;
    uint64_t blocks;
} clspec_store_facts;

void clspec_append_store_path(clspec_buffer *into, const char *name)
{
    clspec_append_path(into, clspec_store_facts.folder.data, clspec_store_facts.folder.size, name);
}

static void clspec_notice_file(void *state, const char *name, uint64_t size, uint64_t modified)
{
    (void)size, (void)modified;
    *(int *)state |= name[0] != '.';
}

/* The marker appears whole, and before any other file that a racing process would count as the user's. */
static void clspec_write_marker(const char *marker)
{
    clspec_buffer draft = CLSPEC_EMPTY_BUFFER;
    clspec_append_store_path(&draft, "." CLSPEC_MARKER_NAME ".");
    clspec_append_number(&draft, clspec_process_id());
    if (!draft.failed && !(clspec_write_and_close(clspec_open_new(draft.data), CLSPEC_MARKER, strlen(CLSPEC_MARKER)) &&
                           clspec_rename(draft.data, marker)))
        clspec_remove(draft.data);
    clspec_free_buffer(&draft);
}

static const char *clspec_claim_folder(const char *marker)
{
    clspec_buffer text = CLSPEC_EMPTY_BUFFER;
    const char *failure = NULL;
    int has_files = 0;
    clspec_list_files(clspec_store_facts.folder.data, clspec_notice_file, &has_files);
    if (!has_files)
        clspec_write_marker(marker);
    if (!clspec_read_file(marker, &text))
        failure = has_files ? "it holds other files; name a new or empty folder" : "it cannot be written";
    else if (strcmp(clspec_text_of(&text), CLSPEC_MARKER) != 0)
        failure = "it is a capture of another format; name a new folder";
    clspec_free_buffer(&text);
    return failure;
}

const char *clspec_open_store(const char *folder, uint64_t limit)
{
    static const char *const parts[] = {"runs", "objects", "pending"};
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    const char *failure = CLSPEC_NO_MEMORY;
    size_t i;
    clspec_store_facts.blocks = limit / CLSPEC_STORE_BLOCK;
    clspec_append_text(&clspec_store_facts.folder, folder);
    clspec_append_store_path(&clspec_store_facts.usage, "usage");
    clspec_append_store_path(&path, CLSPEC_MARKER_NAME);
    if (!clspec_store_facts.folder.failed && !clspec_store_facts.usage.failed && !path.failed) {
        clspec_make_parents(clspec_store_facts.folder.data);
        clspec_make_private_directory(folder);
        failure = clspec_claim_folder(path.data);
    }
    for (i = 0; !failure && i < sizeof parts / sizeof *parts; i++) {
        path.size = 0;
        clspec_append_store_path(&path, parts[i]);
        if (!path.failed)
            clspec_make_private_directory(path.data);
    }
    if (!failure)
        clspec_write_and_close(clspec_open_new(clspec_store_facts.usage.data), "", 0);
    clspec_free_buffer(&path);
    return failure;
}

static uint64_t clspec_blocks_of(uint64_t size)
{
    return (size + CLSPEC_STORE_BLOCK - 1) / CLSPEC_STORE_BLOCK;
}

/* The blocks in use, with those of the count itself. */
static uint64_t clspec_blocks_used(void)
{
    uint64_t size = clspec_file_size(clspec_store_facts.usage.data);
    return size == CLSPEC_NO_SIZE ? 0 : size + clspec_blocks_of(size);
}

static uint64_t clspec_blocks_allowed(clspec_share share)
{
    return clspec_store_facts.blocks / 8 * (uint64_t)share;
}

const char *clspec_reserve_blocks(uint64_t blocks, clspec_share share)
{
    clspec_buffer zeros = CLSPEC_EMPTY_BUFFER;
    int written;
    if (clspec_blocks_used() + blocks > clspec_blocks_allowed(share))
        return clspec_bound_reached;
    written = clspec_make_room(&zeros, (size_t)blocks) &&
              clspec_write_and_close(clspec_open_to_append(clspec_store_facts.usage.data), zeros.data, zeros.size);
    clspec_free_buffer(&zeros);
    if (!written)
        return CLSPEC_NOT_WRITTEN;
    /* Another process may have passed the same test. */
    return clspec_blocks_used() > clspec_store_facts.blocks ? clspec_bound_reached : NULL;
}

int clspec_is_shortage(const char *failure)
{
    return failure == clspec_bound_reached || failure == clspec_disk_nearly_full ||
           (failure && !strcmp(failure, CLSPEC_NOT_WRITTEN));
}

void clspec_start_batch(clspec_batch *batch, clspec_share share)
{
    memset(batch, 0, sizeof *batch);
    batch->share = share;
}

static void clspec_count_pending(void *state, const char *name, uint64_t size, uint64_t modified)
{
    (void)name, (void)modified;
    *(uint64_t *)state += clspec_blocks_of(size);
}

/* What other batches hold counts too, also those of a process that crashed. */
static void clspec_measure_room(clspec_batch *batch)
{
    static clspec_atomic batches;
    clspec_buffer pending = CLSPEC_EMPTY_BUFFER;
    uint64_t used = clspec_blocks_used(), allowed = clspec_blocks_allowed(batch->share), available, total;
    clspec_append_store_path(&pending, "pending");
    clspec_list_files(clspec_text_of(&pending), clspec_count_pending, &used);
    clspec_free_buffer(&pending);
    batch->number = clspec_add(&batches, 1);
    batch->room = used < allowed ? allowed - used : 0;
    batch->shortage = clspec_bound_reached;
    if (batch->share != CLSPEC_FOR_RECORDS && clspec_disk_space(clspec_store_facts.folder.data, &available, &total)) {
        uint64_t reserve = total / 10 < CLSPEC_DISK_RESERVE ? total / 10 : CLSPEC_DISK_RESERVE;
        uint64_t spare = available > reserve ? (available - reserve) / CLSPEC_STORE_BLOCK : 0;
        if (spare < batch->room) {
            batch->room = spare;
            batch->shortage = clspec_disk_nearly_full;
        }
    }
}

/* Where the object lies in a batch, or with none, in the capture. */
static const char *clspec_object_path(clspec_buffer *path, const clspec_object *object, const clspec_batch *batch)
{
    path->size = 0;
    clspec_append_store_path(path, batch ? "pending/" : "objects/");
    clspec_append_text(path, object->text);
    if (batch) {
        clspec_append_text(path, ".");
        clspec_append_number(path, clspec_process_id());
        clspec_append_text(path, ".");
        clspec_append_number(path, batch->number);
    }
    return path->failed ? "" : path->data;
}

static int clspec_is_staged(const clspec_batch *batch, const clspec_object *object)
{
    size_t i;
    for (i = 0; i < CLSPEC_COUNT(batch->staged, clspec_object); i++)
        if (!strcmp(CLSPEC_ITEMS(batch->staged, clspec_object)[i].text, object->text))
            return 1;
    return 0;
}

static const char *clspec_stage_new(clspec_batch *batch, const clspec_object *object, const void *bytes, size_t count)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    int written;
    if (!batch->number)
        clspec_measure_room(batch);
    batch->blocks += clspec_blocks_of(count);
    if (batch->blocks > batch->room)
        return batch->shortage;
    clspec_append(&batch->staged, object, sizeof *object);
    if (batch->staged.failed)
        return CLSPEC_NO_MEMORY;
    clspec_remove(clspec_object_path(&path, object, batch)); /* A process with this number may have crashed. */
    written = clspec_write_and_close(clspec_open_new(clspec_text_of(&path)), bytes, count);
    clspec_free_buffer(&path);
    return written ? NULL : CLSPEC_NOT_WRITTEN;
}

clspec_object clspec_stage(clspec_batch *batch, const void *bytes, size_t count)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    clspec_object object = {""};
    uint64_t hash;
    if (batch->failure)
        return object;
    hash = clspec_xxh64(bytes, count);
    snprintf(object.text, sizeof object.text, "%08lx%08lx-%lu", (unsigned long)(hash >> 32),
             (unsigned long)(hash & 0xffffffff), (unsigned long)count);
    if (clspec_file_size(clspec_object_path(&path, &object, NULL)) != count && !clspec_is_staged(batch, &object))
        batch->failure = clspec_stage_new(batch, &object, bytes, count);
    clspec_free_buffer(&path);
    return object;
}

const char *clspec_finish_batch(clspec_batch *batch)
{
    clspec_buffer from = CLSPEC_EMPTY_BUFFER, to = CLSPEC_EMPTY_BUFFER;
    size_t i;
    if (!batch->failure && batch->blocks)
        batch->failure = clspec_reserve_blocks(batch->blocks, batch->share);
    for (i = 0; i < CLSPEC_COUNT(batch->staged, clspec_object); i++) {
        const clspec_object *object = &CLSPEC_ITEMS(batch->staged, clspec_object)[i];
        const char *staged = clspec_object_path(&from, object, batch), *place = clspec_object_path(&to, object, NULL);
        if (!batch->failure && clspec_rename(staged, place))
            continue;
        clspec_remove(staged);
        /* Windows cannot replace an equal object of another process while that is being read. */
        if (!batch->failure && clspec_file_size(place) == CLSPEC_NO_SIZE)
            batch->failure = CLSPEC_NOT_WRITTEN;
    }
    clspec_free_buffer(&from);
    clspec_free_buffer(&to);
    clspec_free_buffer(&batch->staged);
    return batch->failure;
}
