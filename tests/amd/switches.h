// What the HSA library and the interpreter share: their switches, and how they stop.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

// An environment variable that is off when it starts with 0.
inline bool is_on(const char *name, bool when_unset)
{
    const char *value = std::getenv(name);
    return value != nullptr ? *value != '0' : when_unset;
}

// Ends the process with a status that no test expects, so that a gap in the stand-in is never taken for a result.
[[noreturn]] inline void stop(const std::string &why)
{
    (void)std::fprintf(stderr, "stand-in GPU: %s\n", why.c_str());
    std::_Exit(99);
}
