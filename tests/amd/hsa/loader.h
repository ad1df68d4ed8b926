// Loads code objects, which are ELF shared libraries, into the process's own memory.
#pragma once

#include <cstdint>
#include <string>

// The name of the loaded kernel whose descriptor is at this address, or "".
std::string kernel_name(std::uint64_t descriptor);
