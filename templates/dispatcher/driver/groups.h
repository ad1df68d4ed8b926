/* For a launch with no local size: the group that its driver would choose, and a better one. */

#pragma once

#include "driver/opencl.h"
#include "driver/traits.h"

#define CLSPEC_LARGEST_GROUP 1024
#define CLSPEC_LARGE_RANGE 65536

/* How many items the range has, up to CLSPEC_LARGE_RANGE. */
CLSPEC_INTERNAL size_t clspec_range_items(cl_uint work_dim, const size_t *global);

/* The items in the driver's own group. A range that one group covers counts as a full group, and so does any range
   on a driver whose rule is not known. */
CLSPEC_INTERNAL size_t clspec_natural_group(clspec_group_rule rule, cl_uint work_dim, const size_t *global);

/* The largest groups are no faster than padded ones, and a kernel with many registers gets a tiny group in their
   place. No query tells which kernel will. */
CLSPEC_INTERNAL int clspec_needs_padding(size_t natural_group);

/* A group for a range that is not empty, within `limits`: its items in each dimension, then in all. It takes short
   rows whole, so that they need no padding, and a warp of long ones; then the other dimensions; then more of the row.
 */
CLSPEC_INTERNAL void clspec_choose_group(cl_uint work_dim, const size_t *global, const size_t limits[4],
                                         size_t group[3]);
