#include "program/create.h"

#include "base/buffer.h"
#include "base/messages.h"
#include "compile/builds.h"
#include "compile/rebuild.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "program/registry.h"
#include "source/members.h"
#include "variant/binaries.h"

/* A length may count NULs at the end of its string. Drivers differ on text after a NUL, so that is left to them. */
static int clspec_join_strings(cl_uint count, const char **strings, const size_t *lengths, clspec_buffer *into)
{
    cl_uint i;
    for (i = 0; strings && i < count; i++) {
        size_t length;
        if (!strings[i])
            return 0;
        for (length = lengths && lengths[i] ? lengths[i] : strlen(strings[i]); length && !strings[i][length - 1];)
            length--;
        if (memchr(strings[i], 0, length))
            return 0;
        clspec_append(into, strings[i], length);
    }
    return into->size && !into->failed;
}

static cl_program clspec_create_spliced(cl_context context, clspec_buffer *source)
{
    const clspec_member *member;
    cl_program handle = NULL;
    CLSPEC_EACH_MEMBER(member) {
        clspec_buffer spliced = CLSPEC_EMPTY_BUFFER;
        if (member->splice(source->data, source->size, &spliced))
            handle = clspec_program_from(context, &spliced);
        member->discard(&spliced);
        if (handle)
            break;
    }
    if (!handle || clspec_register_program(handle, source, member))
        return handle;
    clspec_next()->ReleaseProgram(handle); /* Without a record, its copies could not be hidden. */
    return NULL;
}

cl_program clspec_on_CreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                             const size_t *lengths, cl_int *status)
{
    clspec_buffer source = CLSPEC_EMPTY_BUFFER;
    int known = clspec_join_strings(count, strings, lengths, &source);
    cl_program handle = known ? clspec_create_spliced(context, &source) : NULL;
    if (handle) {
        clspec_log("added copies to a program's source");
        if (status)
            *status = CL_SUCCESS;
    } else {
        handle = clspec_next()->CreateProgramWithSource(context, count, strings, lengths, status);
        clspec_register_program(handle, known ? &source : NULL, NULL);
    }
    free(source.data);
    return handle;
}

cl_program clspec_on_CreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                             const size_t *lengths, const unsigned char **binaries, cl_int *statuses,
                                             cl_int *status)
{
    cl_program handle =
        clspec_next()->CreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    clspec_program *program = clspec_register_program(handle, NULL, NULL);
    cl_uint i;
    for (i = 0; program && i < count; i++) {
        clspec_build *build = clspec_recall_binary(binaries[i], lengths[i]);
        if (build || (build = clspec_published_build(binaries[i], lengths[i], &program->traits)) != NULL)
            clspec_note_build(program, build, 1, &devices[i]);
        clspec_drop_build(build);
    }
    return handle;
}
