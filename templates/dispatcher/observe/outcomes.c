#include "observe/outcomes.h"

clspec_ending clspec_ending_of(const clspec_launch *launch, cl_int status)
{
    if (status == CL_SUCCESS)
        return (clspec_ending)launch->outcome.route;
    return launch->outcome.refusal ? CLSPEC_STAYED_REFUSED : CLSPEC_WAS_INVALID;
}

const char *clspec_ending_name(clspec_ending ending)
{
    static const char *const names[] = {"original", "copy", "remapped", "tuned", "variant", "refused", "invalid"};
    return names[ending];
}

clspec_extents clspec_extents_of(const clspec_launch *launch)
{
    clspec_extents extents = {{1, 1, 1}, {1, 1, 1}, {0, 0, 0}};
    for (cl_uint i = 0; i < launch->work_dim && i < 3; i++) {
        extents.global[i] = launch->global[i];
        extents.local[i] = launch->local ? launch->local[i] : 1;
        extents.offset[i] = launch->offset ? launch->offset[i] : 0;
    }
    return extents;
}
