#include "program/logs.h"

#include "base/buffer.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "program/registry.h"
#include "source/table.h"

/* Lists, for each line of a spliced source from the first, the line of the application's source that it starts in. */
static void clspec_list_own_lines(const char *spliced, clspec_buffer *lines)
{
    uint32_t line = 1;
    int is_added = 0;
    clspec_append(lines, &line, sizeof line);
    for (const char *at = spliced; *at; at++) {
        const char *mark = is_added ? CLSPEC_CLOSING : CLSPEC_OPENING;
        if (*at == *mark && !strncmp(at, mark, strlen(mark))) {
            is_added = !is_added;
        } else if (*at == '\n' || (*at == '\r' && at[1] != '\n')) {
            line += !is_added;
            clspec_append(lines, &line, sizeof line);
        }
    }
}

static void clspec_renumber(const char *log, const char *name, const clspec_buffer *lines, clspec_buffer *into)
{
    for (const char *first = log, *place; (place = strstr(log, name)) != NULL;) {
        int is_whole_name = place == first || strchr(" \r\n", place[-1]); /* An included file's may end so. */
        char *end;
        unsigned long line = strtoul(place += strlen(name), &end, 10);
        clspec_append(into, log, (size_t)(place - log));
        log = place;
        if (is_whole_name && *end == ':' && line >= 1 && line <= CLSPEC_COUNT(*lines, uint32_t)) {
            clspec_append_number(into, CLSPEC_ITEMS(*lines, uint32_t)[line - 1]);
            log = end;
        }
    }
    clspec_append_text(into, log);
}

int clspec_renumbered_log(const clspec_program *program, cl_device_id device, clspec_buffer *into)
{
    clspec_buffer log = CLSPEC_EMPTY_BUFFER, spliced = CLSPEC_EMPTY_BUFFER, lines = CLSPEC_EMPTY_BUFFER;
    const char *name = program->traits.physical_line_prefix;
    int found = name && program->splicer &&
                CLSPEC_FETCH(&log, GetProgramBuildInfo, program->handle, device, CL_PROGRAM_BUILD_LOG) &&
                strstr(log.data, name) && CLSPEC_FETCH(&spliced, GetProgramInfo, program->handle, CL_PROGRAM_SOURCE);
    if (found) {
        clspec_list_own_lines(spliced.data, &lines);
        clspec_renumber(log.data, name, &lines, into);
    }
    free(log.data);
    free(spliced.data);
    free(lines.data);
    return found && !lines.failed && !into->failed;
}
