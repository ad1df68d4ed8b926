/* A program to capture. Each word of its command line names a scenario, which prints what it computed. */

#pragma once

#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1024 };

extern cl_context context;
extern cl_device_id device;
extern cl_command_queue queue;
extern cl_int status;

/* Ends the program unless a call's status is 0. MADE does so for a call that was given `&status`. */
#define CHECK(call) check(call, #call)
#define MADE(call) made(call, #call)
void check(cl_int result, const char *call);
void *made(void *handle, const char *call);

cl_program program_of(const char *source);
cl_kernel kernel_of(const char *source, const char *options, const char *name);

/* A buffer of ints that count up from `first`. */
cl_mem counting(size_t count, int first, cl_mem_flags flags);

/* A kernel that sets out[i] = in[i] + step. */
cl_kernel adding(cl_mem out, cl_mem in, int step);

/* A local size of 0 is none. */
cl_int launch(cl_kernel kernel, size_t global, size_t local);

/* Prints the sum of the first COUNT ints. */
void print_sum(cl_mem buffer);

/* Each takes the number after its name's `=`, or 0. */
void add(long local), repeat(long launches), crash(long launches), large(long megabytes), noise(long megabytes);
void arguments(long), overlaps(long), host_memory(long), hidden(long), images(long pitch), shared_virtual(long);
void profiling(long), user_event(long), idle_user_event(long), other_queue(long), threads(long), callback(long);
void forking(long launches), asking(long most), includes(long), linked(long), cached(long local), variables(long);
void locking_callback(long), freed_shared(long by_command);
