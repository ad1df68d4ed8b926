/* What is known of each driver, in one place. A driver that is not known gets the cautious value of each trait. */

#pragma once

#include "base/buffer.h"
#include "driver/opencl.h"

#define CLSPEC_AMD 0x1002
#define CLSPEC_NVIDIA 0x10DE
#define CLSPEC_REGISTERS_PER_BLOCK_NV 0x4002

/* How a driver chooses the group of a launch that gives no local size. */
typedef enum { CLSPEC_UNKNOWN_GROUPS, CLSPEC_AMD_GROUPS, CLSPEC_NVIDIA_GROUPS } clspec_group_rule;

typedef struct {
    cl_uint vendor;
    clspec_group_rule group_rule;
    int keeps_failed_arguments;   /* a clSetKernelArg that fails leaves the argument as it was */
    int keeps_kernel_order;       /* more kernels in a program do not change the order in which it lists the others */
    int skips_working_directory;  /* its compiler does not search there for an #include */
    int skips_system_directories; /* nor in /usr/include or CPATH */
    int has_range_attribute;      /* amdgpu_flat_work_group_size may lift its cap */
    int defaults_to_modern;       /* it compiles OpenCL C 2.0 or later without being asked */
    int compiles_for_binary;      /* asking for a binary makes it generate the code of every kernel */
    int understates_limits;       /* CL_KERNEL_WORK_GROUP_SIZE is too low even with a required size */
    int races_on_sub_buffers;     /* it may crash while it frees one that has a destructor callback */
    const char *option_prefix;    /* of the environment variables that add to its build options; "" for any */
    const char *physical_line_prefix; /* if its messages ignore #line: what precedes a line number of the source */
} clspec_traits;

CLSPEC_INTERNAL void clspec_read_traits(cl_device_id device, clspec_traits *traits);

/* Some drivers read those variables when they start, and others at each build. This keeps the first values. */
CLSPEC_INTERNAL void clspec_note_driver_options(void);

/* Appends the options that the driver may add to a build now, with its compiler's search path as -I options. */
CLSPEC_INTERNAL void clspec_append_driver_options(const clspec_traits *traits, clspec_buffer *into);

/* Whether a limit that a device states holds for every kernel. AMD's drivers, and others that state exactly the
   default cap, may run more. */
CLSPEC_INTERNAL int clspec_is_true_limit(const clspec_traits *traits, size_t stated);

/* The most registers for each work-item that let NVIDIA's driver run a group of this size; 0 on other drivers. */
CLSPEC_INTERNAL unsigned clspec_register_budget(const clspec_traits *traits, cl_device_id device, unsigned items);
