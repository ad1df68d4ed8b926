/* A copy of a kernel: what it assumes, and how it runs. clspec/emit/copy_rows.py renders the rows, and
   launch/assumptions.c checks each member of `assumes` at every launch. */

#pragma once

#include "base/common.h"

typedef struct {
    uint32_t index, size; /* of the argument; the size is 1, 2, 4 or 8 */
    uint64_t value;       /* its bits */
} clspec_integer;

/* A member that is zero assumes nothing. */
typedef struct {
    uint32_t size[3];               /* the application's local size */
    uint32_t null;                  /* it gave no local size */
    uint64_t lowest[3], highest[3]; /* bounds on its global size, which are equal where that is folded */
    uint32_t zero_offset;           /* its global offset is zero */
    const clspec_integer *integers;
    uint32_t integer_count;
    const char *disjoint; /* no two buffers overlap: 'b' for each buffer, 'v' for a value, 'i' for an image, else 'o' */
    const char *device;   /* CL_DEVICE_NAME */
    uint32_t aligned;     /* with `disjoint`: each buffer starts at a multiple of 16 bytes */
} clspec_assumptions;

/* A remapped copy runs on a range and groups of its own. Its extra last argument is a ulong8 that holds the
   application's global size in s0 to s2 and its local size in s4 to s6. */
typedef struct {
    uint32_t coarsening[3]; /* the items that each work-item plays; zero if the copy is not remapped */
    uint32_t group[3];      /* its required size; zero if the dispatcher chooses its group */
    uint32_t reads_group;   /* it needs a local size that divides the range */
    uint32_t whole_groups;  /* it keeps the application's groups, and plays several in turn */
} clspec_remap;

typedef struct {
    const char *kernel;
    const char *suffix; /* what follows _clspec_ in its name */
    clspec_assumptions assumes;
    clspec_remap remap;
} clspec_copy;

/* clspec_table_copies lists the tuned copies, and the remapped ones that a variant can compile, sorted by kernel. */
#include "generated/copies.h"
