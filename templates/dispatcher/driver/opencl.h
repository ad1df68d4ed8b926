/* The part of OpenCL that the dispatcher uses. It needs no OpenCL headers, and agrees with any version of
   them that a precompiled header has brought in. */

#pragma once

#include "base/common.h"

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
typedef struct _cl_mem *cl_mem;
typedef struct _cl_sampler *cl_sampler;
typedef struct _cl_event *cl_event;
#define CL_SUCCESS 0
#define CL_OUT_OF_RESOURCES (-5)
#define CL_OUT_OF_HOST_MEMORY (-6)
#define CL_BUILD_PROGRAM_FAILURE (-11)
#define CL_INVALID_VALUE (-30)
#define CL_INVALID_WORK_GROUP_SIZE (-54)
#define CL_INVALID_WORK_ITEM_SIZE (-55)
#define CL_INVALID_OPERATION (-59)
#define CL_BUILD_SUCCESS 0
#define CL_BUILD_ERROR (-2)
#define CL_DEVICE_TYPE_CPU (1 << 1)
#define CL_MEM_USE_HOST_PTR (1 << 3)
#define CL_PLATFORM_VERSION 0x0901
#define CL_PLATFORM_NAME 0x0902
#define CL_PLATFORM_EXTENSIONS 0x0904
#define CL_DEVICE_TYPE 0x1000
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
#define CL_MEM_FLAGS 0x1101
#define CL_MEM_SIZE 0x1102
#define CL_MEM_REFERENCE_COUNT 0x1105
#define CL_MEM_HOST_PTR 0x1103
#define CL_MEM_CONTEXT 0x1106
#define CL_SAMPLER_REFERENCE_COUNT 0x1150
#define CL_SAMPLER_CONTEXT 0x1151
#define CL_PROGRAM_CONTEXT 0x1161
#define CL_PROGRAM_DEVICES 0x1163
#define CL_PROGRAM_SOURCE 0x1164
#define CL_PROGRAM_BINARY_SIZES 0x1165
#define CL_PROGRAM_BINARIES 0x1166
#define CL_PROGRAM_BUILD_STATUS 0x1181
#define CL_PROGRAM_BUILD_OPTIONS 0x1182
#define CL_PROGRAM_BUILD_LOG 0x1183
#define CL_KERNEL_FUNCTION_NAME 0x1190
#define CL_KERNEL_NUM_ARGS 0x1191
#define CL_KERNEL_WORK_GROUP_SIZE 0x11B0
#define CL_KERNEL_COMPILE_WORK_GROUP_SIZE 0x11B1
#define CL_KERNEL_LOCAL_MEM_SIZE 0x11B2
#endif
#ifndef CL_MEM_OFFSET
#define CL_MEM_ASSOCIATED_MEMOBJECT 0x1107
#define CL_MEM_OFFSET 0x1108
#endif
#ifndef CL_PROGRAM_NUM_KERNELS
#define CL_COMPILE_PROGRAM_FAILURE (-15)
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
typedef void(CL_API_CALL *clspec_destructor)(cl_mem, void *);
typedef cl_int(CL_API_CALL *clspec_pointer_setter)(cl_kernel, cl_uint, const void *);
