/* The part of OpenCL that the dispatcher uses. It needs no OpenCL headers, and agrees with any version of
   them that a precompiled header has brought in. */

#ifndef CL_API_CALL
#ifdef _WIN32
#define CL_API_CALL __stdcall
#else
#define CL_API_CALL
#endif
#endif

#ifndef CL_SUCCESS
typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_context *cl_context;
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_program *cl_program;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_event *cl_event;
#define CL_SUCCESS 0
#define CL_OUT_OF_RESOURCES -5
#define CL_OUT_OF_HOST_MEMORY -6
#define CL_BUILD_PROGRAM_FAILURE -11
#define CL_INVALID_VALUE -30
#define CL_INVALID_WORK_GROUP_SIZE -54
#define CL_INVALID_WORK_ITEM_SIZE -55
#define CL_INVALID_OPERATION -59
#define CL_PLATFORM_VERSION 0x0901
#define CL_PLATFORM_EXTENSIONS 0x0904
#define CL_DEVICE_VENDOR_ID 0x1001
#define CL_DEVICE_MAX_WORK_GROUP_SIZE 0x1004
#define CL_DEVICE_MAX_WORK_ITEM_SIZES 0x1005
#define CL_DEVICE_LOCAL_MEM_SIZE 0x1023
#define CL_DEVICE_NAME 0x102B
#define CL_DRIVER_VERSION 0x102D
#define CL_DEVICE_VERSION 0x102F
#define CL_DEVICE_PLATFORM 0x1031
#define CL_CONTEXT_DEVICES 0x1081
#define CL_QUEUE_DEVICE 0x1091
#define CL_PROGRAM_CONTEXT 0x1161
#define CL_PROGRAM_DEVICES 0x1163
#define CL_PROGRAM_SOURCE 0x1164
#define CL_PROGRAM_BINARY_SIZES 0x1165
#define CL_PROGRAM_BINARIES 0x1166
#define CL_PROGRAM_BUILD_OPTIONS 0x1182
#define CL_PROGRAM_BUILD_LOG 0x1183
#define CL_KERNEL_FUNCTION_NAME 0x1190
#define CL_KERNEL_NUM_ARGS 0x1191
#define CL_KERNEL_WORK_GROUP_SIZE 0x11B0
#define CL_KERNEL_COMPILE_WORK_GROUP_SIZE 0x11B1
#define CL_KERNEL_LOCAL_MEM_SIZE 0x11B2
#endif
#ifndef CL_PROGRAM_NUM_KERNELS
#define CL_COMPILE_PROGRAM_FAILURE -15
#define CL_DEVICE_PARENT_DEVICE 0x1042
#define CL_PROGRAM_NUM_KERNELS 0x1167
#define CL_PROGRAM_KERNEL_NAMES 0x1168
#endif
#ifndef CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
#define CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE 0x1185
#endif
#ifndef CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
#define CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT 0x1065
#endif

typedef void(CL_API_CALL *clspec_notify)(cl_program, void *);

/* Each list calls X(result, name, slot in an ICD dispatch table, parameters, arguments, result when the
   library lacks it). A name leaves out the leading "cl". */

#define CLSPEC_LACKING(type) (type)(status ? *status = CL_INVALID_OPERATION : 0, (uintptr_t)0)
#define CLSPEC_ON_HANDLE(X, name, slot, type) X(cl_int, name, slot, (type handle), (handle), CL_INVALID_OPERATION)
#define CLSPEC_QUERY(X, name, slot, type)                                                                  \
    X(cl_int, name, slot, (type handle, cl_uint what, size_t size, void *value, size_t *size_ret),         \
      (handle, what, size, value, size_ret), CL_INVALID_OPERATION)
#define CLSPEC_DEVICE_QUERY(X, name, slot, type)                                                           \
    X(cl_int, name, slot,                                                                                  \
      (type handle, cl_device_id device, cl_uint what, size_t size, void *value, size_t *size_ret),        \
      (handle, device, what, size, value, size_ret), CL_INVALID_OPERATION)

/* The calls that change what a launch computes, or how long a handle lives: none may be missed. */
#define CLSPEC_WATCHED(X)                                                                                  \
    CLSPEC_ON_HANDLE(X, RetainProgram, 28, cl_program)                                                     \
    CLSPEC_ON_HANDLE(X, ReleaseProgram, 29, cl_program)                                                    \
    CLSPEC_ON_HANDLE(X, RetainKernel, 36, cl_kernel)                                                       \
    CLSPEC_ON_HANDLE(X, ReleaseKernel, 37, cl_kernel)                                                      \
    X(cl_int, SetKernelArg, 38, (cl_kernel handle, cl_uint index, size_t size, const void *value),         \
      (handle, index, size, value), CL_INVALID_OPERATION)                                                  \
    X(void *, GetExtensionFunctionAddressForPlatform, 107, (cl_platform_id handle, const char *name),      \
      (handle, name), NULL)                                                                                \
    X(cl_int, SetKernelArgSVMPointer, 134, (cl_kernel handle, cl_uint index, const void *value),           \
      (handle, index, value), CL_INVALID_OPERATION)                                                        \
    X(cl_int, SetKernelExecInfo, 135, (cl_kernel handle, cl_uint what, size_t size, const void *value),    \
      (handle, what, size, value), CL_INVALID_OPERATION)

/* Builds that bypass the dispatcher are noticed too, so that it forgets what the program was. */
#define CLSPEC_BUILDERS(X)                                                                                 \
    X(cl_int, BuildProgram, 30,                                                                            \
      (cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,                 \
       clspec_notify notify, void *data),                                                                  \
      (handle, count, devices, options, notify, data), CL_INVALID_OPERATION)                               \
    X(cl_int, CompileProgram, 98,                                                                          \
      (cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,                 \
       cl_uint header_count, const cl_program *headers, const char **names, clspec_notify notify,          \
       void *data),                                                                                        \
      (handle, count, devices, options, header_count, headers, names, notify, data), CL_INVALID_OPERATION)

/* Every call that the dispatcher takes from the application. */
#define CLSPEC_SERVED(X)                                                                                   \
    CLSPEC_WATCHED(X)                                                                                      \
    CLSPEC_BUILDERS(X)                                                                                     \
    X(cl_program, CreateProgramWithSource, 26,                                                             \
      (cl_context context, cl_uint count, const char **strings, const size_t *lengths, cl_int *status),    \
      (context, count, strings, lengths, status), CLSPEC_LACKING(cl_program))                              \
    X(cl_program, CreateProgramWithBinary, 27,                                                             \
      (cl_context context, cl_uint count, const cl_device_id *devices, const size_t *lengths,              \
       const unsigned char **binaries, cl_int *statuses, cl_int *status),                                  \
      (context, count, devices, lengths, binaries, statuses, status), CLSPEC_LACKING(cl_program))          \
    X(cl_program, LinkProgram, 99,                                                                         \
      (cl_context context, cl_uint count, const cl_device_id *devices, const char *options,                \
       cl_uint input_count, const cl_program *inputs, clspec_notify notify, void *data, cl_int *status),   \
      (context, count, devices, options, input_count, inputs, notify, data, status),                       \
      CLSPEC_LACKING(cl_program))                                                                          \
    CLSPEC_QUERY(X, GetProgramInfo, 32, cl_program)                                                        \
    CLSPEC_DEVICE_QUERY(X, GetProgramBuildInfo, 33, cl_program)                                            \
    CLSPEC_DEVICE_QUERY(X, GetKernelWorkGroupInfo, 40, cl_kernel)                                          \
    X(cl_kernel, CreateKernel, 34, (cl_program handle, const char *name, cl_int *status),                  \
      (handle, name, status), CLSPEC_LACKING(cl_kernel))                                                   \
    X(cl_int, CreateKernelsInProgram, 35,                                                                  \
      (cl_program handle, cl_uint capacity, cl_kernel *kernels, cl_uint *count_ret),                       \
      (handle, capacity, kernels, count_ret), CL_INVALID_OPERATION)                                        \
    X(cl_kernel, CloneKernel, 137, (cl_kernel handle, cl_int *status), (handle, status),                   \
      CLSPEC_LACKING(cl_kernel))                                                                           \
    X(cl_int, EnqueueNDRangeKernel, 59,                                                                    \
      (cl_command_queue queue, cl_kernel handle, cl_uint work_dim, const size_t *offset,                   \
       const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *waits,               \
       cl_event *event),                                                                                   \
      (queue, handle, work_dim, offset, global, local, wait_count, waits, event), CL_INVALID_OPERATION)    \
    X(cl_int, EnqueueTask, 60,                                                                             \
      (cl_command_queue queue, cl_kernel handle, cl_uint wait_count, const cl_event *waits,                \
       cl_event *event),                                                                                   \
      (queue, handle, wait_count, waits, event), CL_INVALID_OPERATION)                                     \
    X(void *, GetExtensionFunctionAddress, 65, (const char *name), (name), NULL)

/* Every call that it makes. */
#define CLSPEC_CALLED(X)                                                                                   \
    CLSPEC_SERVED(X)                                                                                       \
    CLSPEC_QUERY(X, GetPlatformInfo, 1, cl_platform_id)                                                    \
    CLSPEC_QUERY(X, GetDeviceInfo, 3, cl_device_id)                                                        \
    CLSPEC_QUERY(X, GetContextInfo, 8, cl_context)                                                         \
    CLSPEC_QUERY(X, GetCommandQueueInfo, 12, cl_command_queue)                                             \
    CLSPEC_QUERY(X, GetKernelInfo, 39, cl_kernel)

#define CLSPEC_POINTER_TYPE(result, name, slot, parameters, arguments, lacking)                            \
    typedef result(CL_API_CALL *clspec_##name##_call) parameters;
#define CLSPEC_FIELD(result, name, slot, parameters, arguments, lacking) clspec_##name##_call name;

CLSPEC_CALLED(CLSPEC_POINTER_TYPE)

typedef struct {
    CLSPEC_CALLED(CLSPEC_FIELD)
} clspec_functions;

/* Whatever lies next on the way to the driver: the OpenCL library, or the layer below. */
static clspec_functions clspec_next;
