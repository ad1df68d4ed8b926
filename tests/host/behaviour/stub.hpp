// OpenCL as far as the cases use it. A launch prints its kernel and size.
#include <bits/stdc++.h>

typedef const char *cl_kernel;
typedef void *cl_command_queue, *cl_program;

inline cl_kernel clCreateKernel(void *, const char *name, int *) { return strdup(name); }

inline int clEnqueueNDRangeKernel(void *, cl_kernel kernel, unsigned rank, const size_t *, const size_t *,
                                  const size_t *local, int, void *, void *)
{
    printf("%s %zu %zu\n", kernel, local[0], rank > 1 ? local[1] : 1);
    return 0;
}

inline int input() { return rand() % 4; }

inline void risky()
{
    if (input() == 1)
        throw 1;
}
