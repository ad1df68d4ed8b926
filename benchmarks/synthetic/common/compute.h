/* The hosts' C wrappers around OpenCL. */
#ifndef COMPUTE_H
#define COMPUTE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    cl_context context;
    cl_device_id device;
    cl_command_queue queue;
    size_t preferred_group;
    int verbose;
} compute;

#define ROUND_UP(value, step) (((value) + (step) - 1) / (step) * (step))

#define CHECK(call)                                                          \
    do {                                                                     \
        cl_int status_ = (call);                                             \
        if (status_ != CL_SUCCESS) {                                         \
            fprintf(stderr, "%s:%d: error %d\n", __FILE__, __LINE__, status_); \
            return status_;                                                  \
        }                                                                    \
    } while (0)

#define LAUNCH(gpu, kernel, dimensions, global, local) \
    CHECK(clEnqueueNDRangeKernel((gpu)->queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL))

char *compute_read(const char *path);
cl_program compute_build(const compute *gpu, const char *source);
cl_kernel compute_kernel(cl_program program, const char *name);
size_t compute_limit(const compute *gpu);
cl_int compute_bind(cl_kernel kernel, cl_mem input, cl_mem output, int count, float factor);
cl_int compute_enqueue(const compute *gpu, cl_kernel kernel, cl_uint dimensions, const size_t *global,
                       const size_t *local);
cl_int compute_run_1d(const compute *gpu, cl_kernel kernel, size_t count, size_t group);
cl_int compute_run_2d(const compute *gpu, cl_kernel kernel, size_t width, size_t height, size_t edge);

#ifdef __cplusplus
}
#endif
#endif
