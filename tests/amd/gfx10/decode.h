// Decodes machine code by reading the text that AMD's disassembler prints for it.
#pragma once

#include "gfx10/instruction.h"

namespace gfx10
{

// The instruction at this address, ready to run. One that is not implemented stops the process with its text.
Instruction decode(u64 address);

} // namespace gfx10
