/* Chooses the copy for a launch, and opens a route to it. */

#pragma once

#include "launch/copies.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/routes.h"

/* The items in the group that the driver would choose for a launch with no local size. Searching for divisors costs
   more than a launch may, so the last answer is kept beside its range's hash. */
CLSPEC_INTERNAL size_t clspec_drivers_group(const clspec_launch *launch);

/* The copy that takes the launch without the original being asked, or NULL: the first tuned copy whose assumptions
   hold; else the plain copy for its size, whose groups must be whole; else, for a launch that leaves the size to a
   driver that would choose a poor one, the remapped copy. */
CLSPEC_HOT clspec_held_copy *clspec_choose_copy(const clspec_launch *launch);

/* Starts a route to a new hidden kernel for the copy. If that fails, the copy is not used again. */
CLSPEC_INTERNAL int clspec_start_copy_route(const clspec_kernel *kernel, clspec_held_copy *held, clspec_route *route);

/* A claimed route to the copy; or NULL, and the copy is unusable from then on. */
CLSPEC_HOT clspec_route *clspec_claim_copy(const clspec_kernel *kernel, clspec_held_copy *held);
