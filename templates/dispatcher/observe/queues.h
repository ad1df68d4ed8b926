/* The application's queues under a capture. They profile, so that launches can be timed, and the application is not
   shown that. */

#pragma once

#include "base/buffer.h"
#include "driver/functions.h"

typedef struct {
    cl_context context;
    cl_device_id device;
    int profiles;
} clspec_queue_facts;

/* Tells whether it is a queue. */
CLSPEC_INTERNAL int clspec_describe_queue(cl_command_queue handle, clspec_queue_facts *facts);

/* Appends the context's queues that were created in sight and still live. The caller releases each. */
CLSPEC_INTERNAL void clspec_retain_queues(cl_context context, clspec_buffer *into);

CLSPEC_INTERNAL cl_command_queue CL_API_CALL clspec_capture_CreateCommandQueue(cl_context context, cl_device_id device,
                                                                               uint64_t properties, cl_int *status);
CLSPEC_INTERNAL cl_command_queue CL_API_CALL clspec_capture_CreateCommandQueueWithProperties(cl_context context,
                                                                                             cl_device_id device,
                                                                                             const uint64_t *properties,
                                                                                             cl_int *status);
CLSPEC_INTERNAL cl_int CL_API_CALL clspec_capture_RetainCommandQueue(cl_command_queue handle);
CLSPEC_INTERNAL cl_int CL_API_CALL clspec_capture_ReleaseCommandQueue(cl_command_queue handle);
CLSPEC_INTERNAL cl_int CL_API_CALL clspec_capture_GetCommandQueueInfo(cl_command_queue handle, cl_uint what,
                                                                      size_t size, void *value, size_t *size_ret);
CLSPEC_INTERNAL cl_int CL_API_CALL clspec_capture_GetEventProfilingInfo(cl_event handle, cl_uint what, size_t size,
                                                                        void *value, size_t *size_ret);
