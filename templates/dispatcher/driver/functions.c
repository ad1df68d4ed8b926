#include "driver/functions.h"

static clspec_functions clspec_next_functions;

CLSPEC_HOT const clspec_functions *clspec_next(void)
{
    return &clspec_next_functions;
}

void clspec_set_next(const clspec_functions *functions)
{
    clspec_next_functions = *functions;
}
