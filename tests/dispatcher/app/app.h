/* The application that the dispatcher's tests run. Its command line is a list of steps, each `verb` or
   `verb=text`, on one current program and kernel. */

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))
#define OK(call) CHECK((call) == CL_SUCCESS)

/* Sizes of `group` and `mixed`: with a copy under the cap and above it, and with none. */
enum { SMALL_COPY = 64, LARGE_COPY = 517, SMALL = 128, LARGE = 300 };

typedef struct {
    const char *name;
    void (*run)(const char *text);
} step;

typedef struct {
    cl_uint words[16];
} wide;

extern const step basic_steps[], api_steps[], program_steps[], sharing_steps[], stress_steps[], habit_steps[];

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern cl_program program;
extern cl_kernel kernel;
extern char *source;

void fail(const char *condition, const char *file, int line);
int platform_is(const char *first_word);
char *read_file(const char *path, size_t *size);
cl_program new_program(cl_context in);
cl_program built_program(cl_context in, const char *options);
cl_kernel new_kernel(cl_program from, const char *name);
cl_mem new_buffer(cl_context in, size_t items);
void set_output(cl_kernel of, cl_mem out, cl_uint salt);

/* Launches two groups with the arguments that are set, and returns what every item added besides its place.
   It leaves `out` zeroed. */
cl_uint added(cl_command_queue on, cl_kernel which, cl_mem out, size_t size);

/* Runs a kernel like `group` at all four sizes, and checks that it adds its size and `bias`. */
void check_sizes(cl_command_queue on, cl_kernel which, cl_uint bias);

void run_threads(int count, void (*body)(int index));
