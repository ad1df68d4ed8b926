/* The order in which a program lists its kernels. An application may take them by position, and AMD's driver lists
   them in the order of a hash table, which copies change. So the order comes from a build without copies, which only
   an application that enumerates kernels waits for, and only until it is cached. */

#pragma once

#include "program/catalogue.h"
#include "program/registry.h"

/* The names of the originals as the driver would list them without copies, as far as that can be known. The text
   lasts as long as the catalogue. */
CLSPEC_INTERNAL const char *clspec_ordered_names(clspec_program *program, clspec_catalogue *catalogue);
