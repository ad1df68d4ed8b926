#include "program/origins.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "program/build.h"
#include "program/registry.h"
#include "source/options.h"

int clspec_describe_origin(cl_program handle, const char *options, unsigned char key[32])
{
    clspec_build_call call = {CLSPEC_BUILD, handle, 0, NULL, options, 0, NULL, NULL, NULL, NULL};
    clspec_program *origin = clspec_find_counted_program(handle);
    clspec_build *build = origin && origin->source.size ? clspec_record_build(origin, &call) : NULL;
    clspec_buffer spliced = CLSPEC_EMPTY_BUFFER;
    /* pyopencl appends a constant to what it caches. Only in AMD's binaries is that told from a variable. */
    int known = build && build->complete &&
                (origin->traits.vendor == CLSPEC_AMD || !clspec_any_options(build, clspec_is_modern)) &&
                CLSPEC_FETCH(&spliced, GetProgramInfo, handle, CL_PROGRAM_SOURCE);
    if (known) {
        clspec_hash hash;
        clspec_hash_start(&hash);
        clspec_hash_field(&hash, build->key, 32);
        clspec_hash_field(&hash, spliced.data, spliced.size);
        clspec_hash_finish(&hash, key);
        clspec_note_build(origin, build, 0, NULL);
    }
    clspec_drop_build(build);
    free(spliced.data);
    return known;
}

void clspec_adopt_origin(cl_program handle, cl_program origin_handle)
{
    clspec_program *program = clspec_find_counted_program(handle), *origin = clspec_find_counted_program(origin_handle);
    clspec_build *build = program && origin ? clspec_build_for(origin, NULL) : NULL;
    if (build) {
        clspec_note_build(program, build, 0, NULL);
        clspec_settle_build(program, build, 1);
    }
    clspec_drop_build(build);
}
