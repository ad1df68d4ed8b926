/* The part of OpenCL that only a capture uses: queues, events and memory. The lists have the form of those in
   driver/functions.h, which includes this file. */

#pragma once

#include "driver/opencl.h"

struct _cl_image_format;
struct _cl_image_desc;

/* OpenCL's constants, under names that no version of its headers defines. */
enum {
    CLSPEC_CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CLSPEC_CL_INVALID_ARG_VALUE = -50,
    CLSPEC_CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CLSPEC_CL_QUEUE_ON_DEVICE = 1 << 2,
    CLSPEC_CL_MEM_READ_WRITE = 1 << 0,
    CLSPEC_CL_MEM_HOST_WRITE_ONLY = 1 << 7,
    CLSPEC_CL_MEM_HOST_NO_ACCESS = 1 << 9,
    CLSPEC_CL_MEM_SVM_ATOMICS = 1 << 11,
    CLSPEC_CL_DEVICE_ADDRESS_BITS = 0x100D,
    CLSPEC_CL_DEVICE_VENDOR = 0x102C,
    CLSPEC_CL_QUEUE_CONTEXT = 0x1090,
    CLSPEC_CL_QUEUE_REFERENCE_COUNT = 0x1092,
    CLSPEC_CL_QUEUE_PROPERTIES = 0x1093,
    CLSPEC_CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CLSPEC_CL_MEM_OBJECT_BUFFER = 0x10F0,
    CLSPEC_CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CLSPEC_CL_MEM_OBJECT_IMAGE3D = 0x10F2,
    CLSPEC_CL_MEM_OBJECT_IMAGE2D_ARRAY = 0x10F3,
    CLSPEC_CL_MEM_OBJECT_IMAGE1D = 0x10F4,
    CLSPEC_CL_MEM_OBJECT_IMAGE1D_ARRAY = 0x10F5,
    CLSPEC_CL_MEM_OBJECT_IMAGE1D_BUFFER = 0x10F6,
    CLSPEC_CL_MEM_TYPE = 0x1100,
    CLSPEC_CL_IMAGE_FORMAT = 0x1110,
    CLSPEC_CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CLSPEC_CL_IMAGE_ROW_PITCH = 0x1112,
    CLSPEC_CL_IMAGE_WIDTH = 0x1114,
    CLSPEC_CL_IMAGE_HEIGHT = 0x1115,
    CLSPEC_CL_IMAGE_DEPTH = 0x1116,
    CLSPEC_CL_IMAGE_ARRAY_SIZE = 0x1117,
    CLSPEC_CL_IMAGE_BUFFER = 0x1118,
    CLSPEC_CL_IMAGE_NUM_MIP_LEVELS = 0x1119,
    CLSPEC_CL_SAMPLER_NORMALIZED_COORDS = 0x1152,
    CLSPEC_CL_SAMPLER_ADDRESSING_MODE = 0x1153,
    CLSPEC_CL_SAMPLER_FILTER_MODE = 0x1154,
    CLSPEC_CL_KERNEL_ARG_ADDRESS_QUALIFIER = 0x1196,
    CLSPEC_CL_KERNEL_ARG_TYPE_NAME = 0x1198,
    CLSPEC_CL_KERNEL_ARG_NAME = 0x119A,
    CLSPEC_CL_KERNEL_ARG_ADDRESS_LOCAL = 0x119C,
    CLSPEC_CL_KERNEL_ARG_ADDRESS_PRIVATE = 0x119E,
    CLSPEC_CL_KERNEL_EXEC_INFO_SVM_PTRS = 0x11B6,
    CLSPEC_CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM = 0x11B7,
    CLSPEC_CL_EVENT_COMMAND_QUEUE = 0x11D0,
    CLSPEC_CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CLSPEC_CL_PROFILING_COMMAND_START = 0x1282,
    CLSPEC_CL_PROFILING_COMMAND_END = 0x1283
};

typedef void(CL_API_CALL *clspec_event_callback)(cl_event, cl_int, void *);
typedef void(CL_API_CALL *clspec_svm_releaser)(cl_command_queue, cl_uint, void **, void *);

/* A command: its own parameters stand between its queue and its events. */
#define CLSPEC_COMMAND(X, name, slot, parameters, arguments)                                                          \
    X(cl_int, name, slot,                                                                                             \
      (cl_command_queue queue, CLSPEC_UNWRAP parameters, cl_uint wait_count, const cl_event *waits, cl_event *event), \
      (queue, CLSPEC_UNWRAP arguments, wait_count, waits, event), CL_INVALID_OPERATION)

#define CLSPEC_CREATOR(X, type, name, slot, parameters, arguments)                       \
    X(type, name, slot, (cl_context context, CLSPEC_UNWRAP parameters, cl_int * status), \
      (context, CLSPEC_UNWRAP arguments, status), CLSPEC_MISSING(type))

/* The commands that write memory. They wait while a sample is taken. */
#define CLSPEC_WRITERS(X)                                                                                            \
    CLSPEC_COMMAND(X, EnqueueWriteBuffer, 49, (cl_mem to, cl_uint blocks, size_t at, size_t size, const void *from), \
                   (to, blocks, at, size, from))                                                                     \
    CLSPEC_COMMAND(X, EnqueueWriteBufferRect, 87,                                                                    \
                   (cl_mem to, cl_uint blocks, const size_t *at, const size_t *from_at, const size_t *region,        \
                    size_t row, size_t slice, size_t from_row, size_t from_slice, const void *from),                 \
                   (to, blocks, at, from_at, region, row, slice, from_row, from_slice, from))                        \
    CLSPEC_COMMAND(X, EnqueueWriteImage, 52,                                                                         \
                   (cl_mem to, cl_uint blocks, const size_t *at, const size_t *region, size_t row, size_t slice,     \
                    const void *from),                                                                               \
                   (to, blocks, at, region, row, slice, from))                                                       \
    CLSPEC_COMMAND(X, EnqueueCopyBuffer, 50, (cl_mem from, cl_mem to, size_t from_at, size_t at, size_t size),       \
                   (from, to, from_at, at, size))                                                                    \
    CLSPEC_COMMAND(X, EnqueueCopyBufferRect, 88,                                                                     \
                   (cl_mem from, cl_mem to, const size_t *from_at, const size_t *at, const size_t *region,           \
                    size_t from_row, size_t from_slice, size_t row, size_t slice),                                   \
                   (from, to, from_at, at, region, from_row, from_slice, row, slice))                                \
    CLSPEC_COMMAND(X, EnqueueCopyImage, 53,                                                                          \
                   (cl_mem from, cl_mem to, const size_t *from_at, const size_t *at, const size_t *region),          \
                   (from, to, from_at, at, region))                                                                  \
    CLSPEC_COMMAND(X, EnqueueCopyImageToBuffer, 54,                                                                  \
                   (cl_mem from, cl_mem to, const size_t *from_at, const size_t *region, size_t at),                 \
                   (from, to, from_at, region, at))                                                                  \
    CLSPEC_COMMAND(X, EnqueueCopyBufferToImage, 55,                                                                  \
                   (cl_mem from, cl_mem to, size_t from_at, const size_t *at, const size_t *region),                 \
                   (from, to, from_at, at, region))                                                                  \
    CLSPEC_COMMAND(X, EnqueueFillBuffer, 102,                                                                        \
                   (cl_mem to, const void *pattern, size_t pattern_size, size_t at, size_t size),                    \
                   (to, pattern, pattern_size, at, size))                                                            \
    CLSPEC_COMMAND(X, EnqueueFillImage, 103, (cl_mem to, const void *color, const size_t *at, const size_t *region), \
                   (to, color, at, region))                                                                          \
    CLSPEC_COMMAND(X, EnqueueUnmapMemObject, 58, (cl_mem to, void *mapped), (to, mapped))                            \
    CLSPEC_COMMAND(X, EnqueueSVMMemcpy, 129, (cl_uint blocks, void *to, const void *from, size_t size),              \
                   (blocks, to, from, size))                                                                         \
    CLSPEC_COMMAND(X, EnqueueSVMMemFill, 130, (void *to, const void *pattern, size_t pattern_size, size_t size),     \
                   (to, pattern, pattern_size, size))                                                                \
    CLSPEC_COMMAND(X, EnqueueSVMUnmap, 132, (void *mapped), (mapped))

/* The calls by which applications wait for their kernels. Afterwards the kernels' times can be read. */
#define CLSPEC_WAITERS(X)                                                                                          \
    CLSPEC_ON_HANDLE(X, Finish, 47, cl_command_queue)                                                              \
    X(cl_int, WaitForEvents, 41, (cl_uint count, const cl_event *events), (count, events), CL_INVALID_OPERATION)   \
    CLSPEC_COMMAND(X, EnqueueReadBuffer, 48, (cl_mem from, cl_uint blocks, size_t at, size_t size, void *to),      \
                   (from, blocks, at, size, to))                                                                   \
    CLSPEC_COMMAND(X, EnqueueReadBufferRect, 86,                                                                   \
                   (cl_mem from, cl_uint blocks, const size_t *at, const size_t *to_at, const size_t *region,      \
                    size_t row, size_t slice, size_t to_row, size_t to_slice, void *to),                           \
                   (from, blocks, at, to_at, region, row, slice, to_row, to_slice, to))                            \
    CLSPEC_COMMAND(                                                                                                \
        X, EnqueueReadImage, 51,                                                                                   \
        (cl_mem from, cl_uint blocks, const size_t *at, const size_t *region, size_t row, size_t slice, void *to), \
        (from, blocks, at, region, row, slice, to))                                                                \
    X(void *, EnqueueMapBuffer, 56,                                                                                \
      (cl_command_queue queue, cl_mem from, cl_uint blocks, uint64_t flags, size_t at, size_t size,                \
       cl_uint wait_count, const cl_event *waits, cl_event *event, cl_int *status),                                \
      (queue, from, blocks, flags, at, size, wait_count, waits, event, status), CLSPEC_MISSING(void *))

/* The calls that make what an argument can name. Only they tell a handle from a number of the same size. */
#define CLSPEC_BUFFER_MAKERS(X)                                                                                       \
    CLSPEC_CREATOR(X, cl_mem, CreateBufferWithProperties, 146,                                                        \
                   (const uint64_t *properties, uint64_t flags, size_t size, void *host),                             \
                   (properties, flags, size, host))                                                                   \
    X(cl_mem, CreateSubBuffer, 82, (cl_mem parent, uint64_t flags, cl_uint type, const void *region, cl_int *status), \
      (parent, flags, type, region, status), CLSPEC_MISSING(cl_mem))

#define CLSPEC_IMAGE_MAKERS(X)                                                                                        \
    CLSPEC_CREATOR(                                                                                                   \
        X, cl_mem, CreateImage, 96,                                                                                   \
        (uint64_t flags, const struct _cl_image_format *format, const struct _cl_image_desc *shape, void *host),      \
        (flags, format, shape, host))                                                                                 \
    CLSPEC_CREATOR(X, cl_mem, CreateImageWithProperties, 147,                                                         \
                   (const uint64_t *properties, uint64_t flags, const struct _cl_image_format *format,                \
                    const struct _cl_image_desc *shape, void *host),                                                  \
                   (properties, flags, format, shape, host))                                                          \
    CLSPEC_CREATOR(                                                                                                   \
        X, cl_mem, CreateImage2D, 15,                                                                                 \
        (uint64_t flags, const struct _cl_image_format *format, size_t width, size_t height, size_t row, void *host), \
        (flags, format, width, height, row, host))                                                                    \
    CLSPEC_CREATOR(X, cl_mem, CreateImage3D, 16,                                                                      \
                   (uint64_t flags, const struct _cl_image_format *format, size_t width, size_t height, size_t depth, \
                    size_t row, size_t slice, void *host),                                                            \
                   (flags, format, width, height, depth, row, slice, host))

#define CLSPEC_SAMPLER_MAKERS(X)                                                                               \
    CLSPEC_CREATOR(X, cl_sampler, CreateSampler, 22, (cl_uint normalized, cl_uint addressing, cl_uint filter), \
                   (normalized, addressing, filter))                                                           \
    CLSPEC_CREATOR(X, cl_sampler, CreateSamplerWithProperties, 133, (const uint64_t *properties), (properties))

#define CLSPEC_PIPE_MAKERS(X)                                                                          \
    CLSPEC_CREATOR(X, cl_mem, CreatePipe, 124,                                                         \
                   (uint64_t flags, cl_uint packet_size, cl_uint packets, const intptr_t *properties), \
                   (flags, packet_size, packets, properties))

/* The calls that a capture takes from the application, and that return something. */
#define CLSPEC_OBSERVED_FUNCTIONS(X)                                                                                   \
    CLSPEC_WRITERS(X)                                                                                                  \
    CLSPEC_WAITERS(X)                                                                                                  \
    CLSPEC_BUFFER_MAKERS(X)                                                                                            \
    CLSPEC_IMAGE_MAKERS(X)                                                                                             \
    CLSPEC_SAMPLER_MAKERS(X)                                                                                           \
    CLSPEC_PIPE_MAKERS(X)                                                                                              \
    X(void *, SVMAlloc, 126, (cl_context context, uint64_t flags, size_t size, cl_uint alignment),                     \
      (context, flags, size, alignment), NULL)                                                                         \
    CLSPEC_COMMAND(X, EnqueueSVMFree, 128, (cl_uint count, void **addresses, clspec_svm_releaser release, void *data), \
                   (count, addresses, release, data))                                                                  \
    CLSPEC_CREATOR(X, cl_command_queue, CreateCommandQueue, 9, (cl_device_id device, uint64_t properties),             \
                   (device, properties))                                                                               \
    CLSPEC_CREATOR(X, cl_command_queue, CreateCommandQueueWithProperties, 123,                                         \
                   (cl_device_id device, const uint64_t *properties), (device, properties))                            \
    CLSPEC_ON_HANDLE(X, RetainCommandQueue, 10, cl_command_queue)                                                      \
    CLSPEC_ON_HANDLE(X, ReleaseCommandQueue, 11, cl_command_queue)                                                     \
    CLSPEC_QUERY(X, GetCommandQueueInfo, 12, cl_command_queue)                                                         \
    CLSPEC_QUERY(X, GetEventProfilingInfo, 45, cl_event)                                                               \
    X(cl_event, CreateUserEvent, 84, (cl_context context, cl_int * status), (context, status),                         \
      CLSPEC_MISSING(cl_event))                                                                                        \
    X(cl_int, SetUserEventStatus, 85, (cl_event handle, cl_int state), (handle, state), CL_INVALID_OPERATION)          \
    X(cl_int, SetEventCallback, 81, (cl_event handle, cl_int state, clspec_event_callback callback, void *data),       \
      (handle, state, callback, data), CL_INVALID_OPERATION)

/* Those that return nothing. C does not let a function hand such a call's result on. */
#define CLSPEC_OBSERVED_PROCEDURES(X) X(void, SVMFree, 127, (cl_context context, void *address), (context, address), 0)

/* Without a capture, all of these are passed on. */
#define CLSPEC_OBSERVED(X) CLSPEC_OBSERVED_FUNCTIONS(X) CLSPEC_OBSERVED_PROCEDURES(X)

/* The further calls that a capture makes. */
#define CLSPEC_CALLED_BY_CAPTURE(X)                                                                \
    CLSPEC_QUERY(X, GetImageInfo, 21, cl_mem)                                                      \
    CLSPEC_QUERY(X, GetEventInfo, 42, cl_event)                                                    \
    CLSPEC_ON_HANDLE(X, RetainEvent, 43, cl_event)                                                 \
    CLSPEC_ON_HANDLE(X, ReleaseEvent, 44, cl_event)                                                \
    CLSPEC_ON_HANDLE(X, Flush, 46, cl_command_queue)                                               \
    X(cl_int, GetKernelArgInfo, 101,                                                               \
      (cl_kernel handle, cl_uint index, cl_uint what, size_t size, void *value, size_t *size_ret), \
      (handle, index, what, size, value, size_ret), CL_INVALID_OPERATION)                          \
    X(cl_int, EnqueueMarkerWithWaitList, 105,                                                      \
      (cl_command_queue queue, cl_uint wait_count, const cl_event *waits, cl_event *event),        \
      (queue, wait_count, waits, event), CL_INVALID_OPERATION)
