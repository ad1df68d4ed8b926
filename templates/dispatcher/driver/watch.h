/* A call can pass the dispatcher's entry points by: through a dlopen'ed pointer, another library or a second
   loader. But every handle of an ICD driver starts with a pointer to its dispatch table, and every loader
   calls through that. So the watched calls' slots in it are pointed at the dispatcher's watchers. */

#pragma once

#include "driver/functions.h"
#include "driver/opencl.h"

/* Names the functions to put in drivers' tables. It is called while the dispatcher starts. */
CLSPEC_INTERNAL void clspec_set_watchers(const clspec_functions *watchers, int is_layer);

/* Whether the calls on every program so far reach a watcher. */
CLSPEC_HOT int clspec_is_all_watched(void);

/* The watcher of clRetainProgram reports each call here. */
CLSPEC_INTERNAL void clspec_note_watched_retain(cl_program handle);

/* The driver's own functions, for a handle that a watcher got. It came through one of the handle's tables. */
CLSPEC_HOT const clspec_functions *clspec_driver_of(const void *handle);

/* How the calls on a program and its kernels are seen. */
typedef struct {
    int icd_version; /* 10 * major + minor; 0 if the driver is not an ICD */
    int is_watched;  /* the dispatcher's own calls pass a watcher too */
    int is_unseen;   /* calls can reach the driver without the dispatcher seeing them */
} clspec_visibility;

/* Watches the driver of a program that has no record yet. */
CLSPEC_INTERNAL clspec_visibility clspec_watch_program(cl_program handle, cl_device_id device);

/* A kernel may have a table of its own. Returns whether every call on it will be seen. */
CLSPEC_INTERNAL int clspec_watch_kernel(cl_kernel handle, const clspec_visibility *visibility);
