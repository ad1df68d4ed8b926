#include "observe/journal.h"

#include "base/atomic.h"
#include "base/files.h"
#include "base/map.h"
#include "base/messages.h"
#include "base/settings.h"
#include "observe/host.h"
#include "observe/json.h"
#include "observe/store.h"
#include "observe/xxh64.h"
#include "source/table.h"

static clspec_mutex clspec_journal_lock = CLSPEC_UNLOCKED;
static struct {
    clspec_buffer path;
    uint64_t size, reserved; /* in bytes */
    clspec_atomic process;   /* whose log this is: a forked child starts its own */
    clspec_atomic closed;
} clspec_journal;

void clspec_start_record(clspec_buffer *json, const char *type)
{
    clspec_json_open(json, NULL, "{");
    clspec_json_text(json, "record", type);
}

/* Returns why the record was not written, or NULL. */
static const char *clspec_append_record(clspec_buffer *json, int is_first)
{
    clspec_buffer line = CLSPEC_EMPTY_BUFFER;
    const char *failure = NULL, *path = clspec_journal.path.data;
    char checksum[20];
    uint64_t hash;
    clspec_append_text(json, "}");
    hash = clspec_xxh64(json->data, json->size);
    snprintf(checksum, sizeof checksum, "%08lx%08lx ", (unsigned long)(hash >> 32), (unsigned long)(hash & 0xffffffff));
    clspec_append_text(&line, checksum);
    clspec_append(&line, json->data, json->size);
    clspec_append_text(&line, "\n");
    clspec_journal.size += line.size;
    if (json->failed || line.failed || clspec_journal.path.failed) {
        failure = CLSPEC_NO_MEMORY;
    } else if (clspec_journal.size > clspec_journal.reserved) {
        uint64_t blocks = (clspec_journal.size - clspec_journal.reserved) / CLSPEC_STORE_BLOCK + 1;
        clspec_journal.reserved += blocks * CLSPEC_STORE_BLOCK;
        failure = clspec_reserve_blocks(blocks, CLSPEC_FOR_RECORDS);
    }
    if (!failure &&
        !clspec_write_and_close(is_first ? clspec_open_new(path) : clspec_open_to_append(path), line.data, line.size))
        failure = CLSPEC_NOT_WRITTEN;
    clspec_free_buffer(&line);
    return failure;
}

/* Containers that share a capture can have one process number, but hardly one time and stack as well. */
static const char *clspec_begin_journal(void)
{
    clspec_buffer json = CLSPEC_EMPTY_BUFFER;
    uint64_t now = clspec_milliseconds();
    const char *failure;
    clspec_journal.path.size = 0;
    clspec_journal.size = clspec_journal.reserved = 0;
    clspec_append_store_path(&clspec_journal.path, "runs/");
    clspec_append_number(&clspec_journal.path, now);
    clspec_append_text(&clspec_journal.path, "-");
    clspec_append_number(&clspec_journal.path, clspec_process_id());
    clspec_append_text(&clspec_journal.path, "-");
    clspec_append_number(&clspec_journal.path, (uintptr_t)&json % 997);
    clspec_append_text(&clspec_journal.path, ".log");
    clspec_start_record(&json, "run");
    clspec_json_text(&json, "version", CLSPEC_VERSION);
    clspec_json_text(&json, "system", CLSPEC_SYSTEM_NAME);
    clspec_json_number(&json, "started", now / 1000);
    clspec_json_flag(&json, "data", clspec_settings()->capture_data);
    failure = clspec_append_record(&json, 1);
    clspec_free_buffer(&json);
    return failure;
}

void clspec_write_record(clspec_buffer *json)
{
    const char *failure = NULL;
    uintptr_t process = (uintptr_t)clspec_process_id();
    clspec_lock(&clspec_journal_lock);
    if (!clspec_journal_is_closed()) {
        if (clspec_swap(&clspec_journal.process, process) != process)
            failure = clspec_begin_journal();
        if (!failure)
            failure = clspec_append_record(json, 0);
        clspec_store(&clspec_journal.closed, failure != NULL);
    }
    clspec_unlock(&clspec_journal_lock);
    if (failure)
        clspec_say("capturing has stopped, and the program goes on: %s", failure);
    clspec_free_buffer(json);
}

int clspec_journal_is_closed(void)
{
    return clspec_load(&clspec_journal.closed) != 0;
}

void clspec_write_note(const char *format, const char *detail)
{
    static clspec_map written;
    clspec_buffer json = CLSPEC_EMPTY_BUFFER, message = CLSPEC_EMPTY_BUFFER;
    const char *gap = strstr(format, "%s");
    int is_new;
    clspec_lock(&clspec_journal_lock);
    is_new = !clspec_map_find(&written, format) && clspec_map_put(&written, format, &written);
    clspec_unlock(&clspec_journal_lock);
    if (!is_new)
        return;
    clspec_append(&message, format, (size_t)(gap - format));
    clspec_append_text(&message, detail);
    clspec_append_text(&message, gap + 2);
    clspec_say("%s", clspec_text_of(&message));
    clspec_start_record(&json, "note");
    clspec_json_text(&json, "message", clspec_text_of(&message));
    clspec_write_record(&json);
    clspec_free_buffer(&message);
}

int clspec_has_journal(void)
{
    return clspec_load(&clspec_journal.process) == clspec_process_id();
}

void clspec_end_journal(void)
{
    clspec_buffer json = CLSPEC_EMPTY_BUFFER;
    clspec_start_record(&json, "end");
    clspec_write_record(&json);
}
