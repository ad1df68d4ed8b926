// The dispatcher for targets that compile no C.
#include "clspec_dispatcher.c"
