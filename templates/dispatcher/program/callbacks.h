/* Build callbacks. A driver may call one before the call returns, or later on a thread of its own, and applications
   come to rely on either. So the driver gets a callback of the dispatcher's, and the application's is called as that
   one was. A ticket stands for a callback that is due; the driver may never use it, or use it after it is withdrawn. */

#pragma once

#include "base/system.h"
#include "driver/opencl.h"

typedef enum { CLSPEC_NOT_CALLED, CLSPEC_CALLED_HERE, CLSPEC_CALLED_ELSEWHERE } clspec_arrival;

typedef struct clspec_callback {
    clspec_task task; /* runs on the driver's thread if the callback comes after the call has returned */
    clspec_notify notify;
    void *data;
    cl_program handle;
    /* Private to this module. */
    struct clspec_callback *next;
    uintptr_t ticket, thread;
    clspec_arrival arrival;
    int has_returned;
} clspec_callback;

/* Returns the ticket, which is the user data for `clspec_receive_callback`. */
CLSPEC_INTERNAL void *clspec_expect_callback(clspec_callback *callback);

/* The callback that the driver gets. */
CLSPEC_INTERNAL void CL_API_CALL clspec_receive_callback(cl_program handle, void *ticket);

/* Tells how the driver called back during its call, which has now returned. If it did not and `keeps_waiting`, the
   callback's task runs when it does, and the caller must not touch it again. Otherwise the ticket is withdrawn. */
CLSPEC_INTERNAL clspec_arrival clspec_call_returned(clspec_callback *callback, int keeps_waiting);

/* Runs the callback's task on this thread if the driver called back here, and otherwise on a new one. */
CLSPEC_INTERNAL void clspec_deliver(clspec_callback *callback, clspec_arrival arrival);
