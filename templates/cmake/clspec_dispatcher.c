/* Compiles a target's generated clspec.c, which is on its include path. */
#ifdef _MSC_VER
#pragma warning(push, 0) /* The target's warning level is meant for its own code. */
#endif

#include <clspec.c>

/* Users of a static library tell the linker to look for this, so that it takes the dispatcher from the
 * archive even when the OpenCL library comes first. */
#ifdef __cplusplus
extern "C"
#endif
void clspec_linked(void) {}
