// The dispatcher for targets that are written in C++.
#include "clspec_dispatcher.c"
