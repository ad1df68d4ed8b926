/* Holds the application still while a sample is taken, and never deadlocks it.
 *
 * A sample needs every earlier command of its context to have ended, and no other to write until it is done. So other
 * threads' launches and writes wait, and the queues are drained. But a command may wait for a user event that only
 * this thread will set, and a callback runs on a thread that the driver needs. So nothing here blocks in the driver:
 * each wait polls, and gives the sample up when it may be the cause of the delay.
 */

#pragma once

#include "driver/functions.h"

/* These surround each call that enqueues a launch or a write, except the sampled launch. */
CLSPEC_INTERNAL void clspec_begin_write(void);
CLSPEC_INTERNAL void clspec_end_write(void);

/* Pauses the other threads, and waits for the context's queues and the launch's events. Returns why that failed, or
   NULL, and then the caller must resume. */
CLSPEC_INTERNAL const char *clspec_pause(cl_command_queue queue, cl_context context, cl_device_id device,
                                         cl_uint wait_count, const cl_event *waits);

/* Waits for the sampled launch. Returns why it was not seen to end well, or NULL. */
CLSPEC_INTERNAL const char *clspec_await_launch(cl_command_queue queue, cl_event event);

/* Returns how the pause was broken, or NULL. */
CLSPEC_INTERNAL const char *clspec_resume(void);

CLSPEC_INTERNAL cl_event CL_API_CALL clspec_capture_CreateUserEvent(cl_context context, cl_int *status);
CLSPEC_INTERNAL cl_int CL_API_CALL clspec_capture_SetUserEventStatus(cl_event handle, cl_int state);
CLSPEC_INTERNAL cl_int CL_API_CALL clspec_capture_SetEventCallback(cl_event handle, cl_int state,
                                                                   clspec_event_callback callback, void *data);
