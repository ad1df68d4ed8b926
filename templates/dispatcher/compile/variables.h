/* Signs that a program has variables at program scope. A second program would have its own, so such a program gets
   no variants. Drivers count constants among them, or (PoCL 3) count nothing, so the source and the binary are read. */

#pragma once

#include "base/buffer.h"
#include "source/text.h"

/* Only such a variable is declared `global` without being a pointer or a parameter. */
CLSPEC_INTERNAL int clspec_declares_variable(const clspec_text *text);

/* AMD's count is never 0. Its binary is an ELF file, whose variables are objects in writable sections. */
CLSPEC_INTERNAL int clspec_lacks_writable_objects(const clspec_buffer *binary);
