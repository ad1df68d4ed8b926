/* The OpenCL functions that the dispatcher takes from the application, and those that it calls.
 *
 * To intercept one more, add it to CLSPEC_HANDLED and define its handler, clspec_on_NAME. The entry point, the layer's
 * slot and the patched import all follow from the list.
 */

#pragma once

#include "driver/observed.h"
#include "driver/opencl.h"

/* clang-format off */

/* Each list calls X(result, name, slot in an ICD dispatch table, parameters, arguments, result when the
   library lacks it). A name leaves out the leading "cl". */

#define CLSPEC_MISSING(type) (type)(status ? *status = CL_INVALID_OPERATION : 0, (uintptr_t)0)
#define CLSPEC_ON_HANDLE(X, name, slot, type) X(cl_int, name, slot, (type handle), (handle), CL_INVALID_OPERATION)
#define CLSPEC_QUERY(X, name, slot, type)                                                                      \
    X(cl_int, name, slot, (type handle, cl_uint what, size_t size, void *value, size_t *size_ret),             \
      (handle, what, size, value, size_ret), CL_INVALID_OPERATION)
#define CLSPEC_DEVICE_QUERY(X, name, slot, type)                                                               \
    X(cl_int, name, slot,                                                                                      \
      (type handle, cl_device_id device, cl_uint what, size_t size, void *value, size_t *size_ret),            \
      (handle, device, what, size, value, size_ret), CL_INVALID_OPERATION)

/* The calls that change what a launch computes, or how long a handle lives: none may be missed. */
#define CLSPEC_WATCHED(X)                                                                                      \
    CLSPEC_ON_HANDLE(X, RetainMemObject, 17, cl_mem)                                                           \
    CLSPEC_ON_HANDLE(X, ReleaseMemObject, 18, cl_mem)                                                          \
    CLSPEC_ON_HANDLE(X, ReleaseSampler, 24, cl_sampler)                                                        \
    CLSPEC_ON_HANDLE(X, RetainProgram, 28, cl_program)                                                         \
    CLSPEC_ON_HANDLE(X, ReleaseProgram, 29, cl_program)                                                        \
    CLSPEC_ON_HANDLE(X, RetainKernel, 36, cl_kernel)                                                           \
    CLSPEC_ON_HANDLE(X, ReleaseKernel, 37, cl_kernel)                                                          \
    X(cl_int, SetKernelArg, 38, (cl_kernel handle, cl_uint index, size_t size, const void *value),             \
      (handle, index, size, value), CL_INVALID_OPERATION)                                                      \
    X(void *, GetExtensionFunctionAddressForPlatform, 107, (cl_platform_id handle, const char *name),          \
      (handle, name), NULL)                                                                                    \
    X(cl_int, SetKernelArgSVMPointer, 134, (cl_kernel handle, cl_uint index, const void *value),               \
      (handle, index, value), CL_INVALID_OPERATION)                                                            \
    X(cl_int, SetKernelExecInfo, 135, (cl_kernel handle, cl_uint what, size_t size, const void *value),        \
      (handle, what, size, value), CL_INVALID_OPERATION)

/* Builds that bypass the dispatcher are noticed too, so that it forgets what the program was. */
#define CLSPEC_BUILDERS(X)                                                                                     \
    X(cl_int, BuildProgram, 30,                                                                                \
      (cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,                     \
       clspec_notify notify, void *data),                                                                      \
      (handle, count, devices, options, notify, data), CL_INVALID_OPERATION)                                   \
    X(cl_int, CompileProgram, 98,                                                                              \
      (cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,                     \
       cl_uint header_count, const cl_program *headers, const char **names, clspec_notify notify,              \
       void *data),                                                                                            \
      (handle, count, devices, options, header_count, headers, names, notify, data), CL_INVALID_OPERATION)

/* The calls that have a handler. */
#define CLSPEC_HANDLED(X)                                                                                      \
    CLSPEC_WATCHED(X)                                                                                          \
    CLSPEC_BUILDERS(X)                                                                                         \
    X(cl_program, CreateProgramWithSource, 26,                                                                 \
      (cl_context context, cl_uint count, const char **strings, const size_t *lengths, cl_int *status),        \
      (context, count, strings, lengths, status), CLSPEC_MISSING(cl_program))                                  \
    X(cl_program, CreateProgramWithBinary, 27,                                                                 \
      (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *lengths,                  \
       const unsigned char **binaries, cl_int *statuses, cl_int *status),                                      \
      (context, count, devices, lengths, binaries, statuses, status), CLSPEC_MISSING(cl_program))              \
    X(cl_program, LinkProgram, 99,                                                                             \
      (cl_context context, cl_uint count, const cl_device_id *devices, const char *options,                    \
       cl_uint input_count, const cl_program *inputs, clspec_notify notify, void *data, cl_int *status),       \
      (context, count, devices, options, input_count, inputs, notify, data, status),                           \
      CLSPEC_MISSING(cl_program))                                                                              \
    X(cl_mem, CreateBuffer, 14, (cl_context context, uint64_t flags, size_t size, void *host, cl_int *status), \
      (context, flags, size, host, status), CLSPEC_MISSING(cl_mem))                                            \
    CLSPEC_QUERY(X, GetDeviceInfo, 3, cl_device_id)                                                            \
    CLSPEC_QUERY(X, GetProgramInfo, 32, cl_program)                                                            \
    CLSPEC_DEVICE_QUERY(X, GetProgramBuildInfo, 33, cl_program)                                                \
    CLSPEC_DEVICE_QUERY(X, GetKernelWorkGroupInfo, 40, cl_kernel)                                              \
    X(cl_kernel, CreateKernel, 34, (cl_program handle, const char *name, cl_int *status),                      \
      (handle, name, status), CLSPEC_MISSING(cl_kernel))                                                       \
    X(cl_int, CreateKernelsInProgram, 35,                                                                      \
      (cl_program handle, cl_uint capacity, cl_kernel *kernels, cl_uint *count_ret),                           \
      (handle, capacity, kernels, count_ret), CL_INVALID_OPERATION)                                            \
    X(cl_kernel, CloneKernel, 137, (cl_kernel handle, cl_int *status), (handle, status),                       \
      CLSPEC_MISSING(cl_kernel))                                                                               \
    X(cl_int, EnqueueNDRangeKernel, 59,                                                                        \
      (cl_command_queue queue, cl_kernel handle, cl_uint work_dim, const size_t *offset,                       \
       const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *waits,                   \
       cl_event *event),                                                                                       \
      (queue, handle, work_dim, offset, global, local, wait_count, waits, event), CL_INVALID_OPERATION)        \
    X(cl_int, EnqueueTask, 60,                                                                                 \
      (cl_command_queue queue, cl_kernel handle, cl_uint wait_count, const cl_event *waits,                    \
       cl_event *event),                                                                                       \
      (queue, handle, wait_count, waits, event), CL_INVALID_OPERATION)                                         \
    X(void *, GetExtensionFunctionAddress, 65, (const char *name), (name), NULL)

/* Every call that the dispatcher takes from the application. */
#define CLSPEC_SERVED(X) CLSPEC_HANDLED(X) CLSPEC_OBSERVED(X)

/* Every call that it makes. */
#define CLSPEC_CALLED(X)                                                                                       \
    CLSPEC_SERVED(X)                                                                                           \
    CLSPEC_QUERY(X, GetPlatformInfo, 1, cl_platform_id)                                                        \
    CLSPEC_QUERY(X, GetContextInfo, 8, cl_context)                                                             \
    CLSPEC_CALLED_BY_CAPTURE(X)                                                                                \
    CLSPEC_QUERY(X, GetMemObjectInfo, 20, cl_mem)                                                              \
    CLSPEC_QUERY(X, GetSamplerInfo, 25, cl_sampler)                                                            \
    X(cl_int, SetMemObjectDestructorCallback, 83, (cl_mem handle, clspec_destructor notify, void *data),       \
      (handle, notify, data), CL_INVALID_OPERATION)                                                            \
    CLSPEC_QUERY(X, GetKernelInfo, 39, cl_kernel)
/* clang-format on */

#define CLSPEC_UNWRAP(...) __VA_ARGS__
#define CLSPEC_POINTER_TYPE(result, name, slot, parameters, arguments, missing) \
    typedef result(CL_API_CALL *clspec_##name##_call) parameters;
#define CLSPEC_FIELD(result, name, slot, parameters, arguments, missing) clspec_##name##_call name;

CLSPEC_CALLED(CLSPEC_POINTER_TYPE)

typedef struct {
    CLSPEC_CALLED(CLSPEC_FIELD)
} clspec_functions;

/* Whatever lies next on the way to the driver: the OpenCL library, or the layer below. */
CLSPEC_HOT const clspec_functions *clspec_next(void);

/* Sets those functions. It is called while the dispatcher starts. */
CLSPEC_INTERNAL void clspec_set_next(const clspec_functions *functions);
