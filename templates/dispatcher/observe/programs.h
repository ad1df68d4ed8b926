/* Saves programs as the application gave them. One from source is saved when it is built, since its included files
   may change or go afterwards. */

#pragma once

#include "driver/functions.h"
#include "observe/store.h"
#include "program/registry.h"

typedef struct {
    clspec_object object; /* empty if it could not be saved */
    int has_source;
} clspec_saved_program;

/* The program as it is built for this device of its context. It is saved now if it has not been. */
CLSPEC_INTERNAL clspec_saved_program clspec_save_program(clspec_program *program, cl_device_id device);

/* Puts the capture's own version of each call that makes a program in the table. */
CLSPEC_INTERNAL void clspec_watch_programs(clspec_functions *detours);

/* With no capture, only tells the report of each binary that the application loads. */
CLSPEC_INTERNAL void clspec_watch_binaries(clspec_functions *detours);
