/* Which of a program's kernels are copies. It goes by their names, so it serves binaries too. */

#pragma once

#include "base/atomic.h"
#include "base/buffer.h"
#include "driver/opencl.h"

#define CLSPEC_INFIX "_clspec_"

/* The kernel names of a built program. All is empty if the program holds no copies. */
typedef struct {
    clspec_atomic holders;
    clspec_buffer names;   /* each NUL-terminated */
    clspec_buffer visible; /* as the application should get them */
    const char **sorted;
    size_t count, visible_count;
    clspec_atomic ordered; /* `visible` in the order that order.h has found, once it has */
} clspec_catalogue;

CLSPEC_INTERNAL void clspec_drop_catalogue(clspec_catalogue *catalogue);

/* The index of the first name that starts with these bytes, or of the first one after them. */
CLSPEC_INTERNAL size_t clspec_first_name(const clspec_catalogue *catalogue, const char *start, size_t length);

/* The catalogue, for the caller to drop; NULL if the program is not built. The count is asked first, because AMD's
   driver crashes when it is asked for the names of such a program. */
CLSPEC_INTERNAL clspec_catalogue *clspec_read_catalogue(cl_program handle);
