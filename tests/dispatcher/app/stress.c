/* Random sequences of calls, and a long life. */

#include "app.h"

enum { THREADS = 3, CALLS = 1500, PROGRAMS = 2, KERNELS = 5, BUFFERS = 3, ITEMS = 2048 };

typedef struct {
    uint64_t random;
    FILE *transcript;
    cl_command_queue queue;
    cl_program programs[PROGRAMS];
    struct {
        cl_kernel handle;
        int references, buffer, has_scratch, can_pad;
        unsigned unset; /* a bit for each argument */
    } kernels[KERNELS];
    cl_mem buffers[BUFFERS];
} player;

static player players[THREADS];

/* AMD's runtime notes which arguments are set once for all kernels of a name, so it may run one that lacks some. */
static int may_lack_arguments;

static unsigned below(player *p, unsigned limit)
{
    p->random = p->random * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(p->random >> 33) % limit;
}

static void note(player *p, const char *call, long result)
{
    fprintf(p->transcript, "%s %ld\n", call, result);
}

static void release(player *p, int k)
{
    note(p, "release", clReleaseKernel(p->kernels[k].handle));
    p->kernels[k].references--;
}

static void create(player *p, int k)
{
    static const char *const names[] = {"group", "group", "mixed", "range", "pinned", "absent"};
    const char *name = names[below(p, 6)];
    cl_int status = 1;
    int from = (int)below(p, KERNELS);
#ifdef CL_VERSION_2_1
    if (p->kernels[from].references && below(p, 2)) {
        p->kernels[k] = p->kernels[from];
        p->kernels[k].handle = clCloneKernel(p->kernels[from].handle, &status);
    } else
#endif
    {
        p->kernels[k].handle = clCreateKernel(p->programs[from % PROGRAMS], name, &status);
        p->kernels[k].buffer = -1;
        p->kernels[k].has_scratch = !strcmp(name, "mixed");
        p->kernels[k].can_pad = !strcmp(name, "range");
        p->kernels[k].unset = p->kernels[k].has_scratch ? 31 : 3;
    }
    p->kernels[k].references = status == CL_SUCCESS;
    note(p, "create", status);
}

static int is_wrong(player *p)
{
    return !below(p, 10) && may_lack_arguments;
}

static void set_argument(player *p, int k, cl_uint index)
{
    cl_kernel handle = p->kernels[k].handle;
    wide value = {{0}};
    cl_int status;
    value.words[0] = value.words[15] = below(p, 100000);
    if (index == 0) {
        p->kernels[k].buffer = (int)below(p, BUFFERS);
        status = clSetKernelArg(handle, 0, sizeof(cl_mem), &p->buffers[p->kernels[k].buffer]);
    } else if (index == 1) {
        status = clSetKernelArg(handle, 1, is_wrong(p) ? 2 : sizeof(cl_uint), &value);
    } else if (index == 2) {
        status = clSetKernelArg(handle, 2, 4096 + 4 * below(p, 100), is_wrong(p) ? &value : NULL);
    } else {
        status = clSetKernelArg(handle, index, index == 3 ? sizeof(cl_mem) : sizeof value, index == 3 ? NULL : &value);
    }
    if (status == CL_SUCCESS)
        p->kernels[k].unset &= ~(1u << index);
    note(p, "set", status);
}

/* Leaves out what the dispatcher is meant to change: a launch that a remapped copy can take. */
static void launch(player *p, int k)
{
    static const size_t sizes[] = {SMALL_COPY, LARGE_COPY, SMALL, LARGE, 512, 8192};
    size_t local = sizes[below(p, p->kernels[k].has_scratch ? 6 : 5)];
    size_t global = local * (1 + below(p, 2)), offset = below(p, 50), *size = &local;
    cl_event event = NULL;
    cl_int status;
    if (!below(p, 8) && p->kernels[k].can_pad)
        global = 1009, size = NULL;
    else if (!below(p, 8) && !p->kernels[k].can_pad)
        global++;
    status = clEnqueueNDRangeKernel(p->queue, p->kernels[k].handle, below(p, 20) ? 1 : 0, offset % 2 ? &offset : NULL,
                                    &global, size, 0, NULL, &event);
    note(p, event ? "launch" : "refusal", status);
    if (event)
        OK(clReleaseEvent(event));
}

static void replace_buffer(player *p, int b)
{
    cl_uint values[ITEMS], sum = 0;
    int i;
    OK(clEnqueueReadBuffer(p->queue, p->buffers[b], CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    for (i = 0; i < ITEMS; i++)
        sum = 31 * sum + values[i];
    note(p, "sum", (long)(sum >> 1));
    OK(clReleaseMemObject(p->buffers[b]));
    p->buffers[b] = new_buffer(context, ITEMS);
    for (i = 0; i < KERNELS; i++)
        if (p->kernels[i].references && p->kernels[i].buffer == b)
            set_argument(p, i, 0);
}

static void replace_program(player *p, int i)
{
    size_t count;
    if (p->programs[i])
        OK(clReleaseProgram(p->programs[i]));
    p->programs[i] = built_program(context, below(p, 2) ? "-DBIAS=3" : NULL);
    OK(clGetProgramInfo(p->programs[i], CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL));
    note(p, "kernels", (long)count);
}

static void play_one(player *p)
{
    int k = (int)below(p, KERNELS), choice = (int)below(p, 1000);
    if (!p->kernels[k].references)
        create(p, k);
    else if (choice < 2)
        replace_program(p, choice);
    else if (choice < 20)
        note(p, "retain", clRetainKernel(p->kernels[k].handle)), p->kernels[k].references++;
    else if (choice < 60)
        release(p, k);
    else if (choice < 120)
        replace_buffer(p, choice % BUFFERS);
    else if (choice < 600)
        set_argument(p, k, below(p, p->kernels[k].has_scratch ? 6 : 3));
    else if (may_lack_arguments || !p->kernels[k].unset)
        launch(p, k);
}

static void play(int index)
{
    player *p = &players[index];
    int i;
    CHECK(p->queue = clCreateCommandQueue(context, device, 0, NULL));
    for (i = 0; i < PROGRAMS; i++)
        replace_program(p, i);
    for (i = 0; i < BUFFERS; i++)
        p->buffers[i] = new_buffer(context, ITEMS);
    for (i = 0; i < CALLS; i++)
        play_one(p);
    for (i = 0; i < BUFFERS; i++)
        replace_buffer(p, i);
    for (i = 0; i < KERNELS; i++)
        while (p->kernels[i].references)
            release(p, i);
    for (i = 0; i < BUFFERS; i++)
        OK(clReleaseMemObject(p->buffers[i]));
    for (i = 0; i < PROGRAMS; i++)
        OK(clReleaseProgram(p->programs[i]));
    OK(clReleaseCommandQueue(p->queue));
}

/* Threads play a sequence each, on handles of their own. Prints every result and error code. */
static void sequences(const char *seed)
{
    int i, c;
    may_lack_arguments = !platform_is("AMD");
    memset(players, 0, sizeof players);
    for (i = 0; i < THREADS; i++) {
        players[i].random = (uint64_t)atol(seed) * THREADS + (uint64_t)i;
        CHECK(players[i].transcript = tmpfile());
    }
    run_threads(THREADS, play);
    for (i = 0; i < THREADS; i++) {
        for (rewind(players[i].transcript); (c = getc(players[i].transcript)) != EOF;)
            putchar(c);
        fclose(players[i].transcript);
    }
}

#ifdef __GLIBC__
#include <malloc.h>

/* Creates, launches and releases this many kernels, then prints the bytes in use on the heap. */
static void cycles(const char *count)
{
    cl_mem out = new_buffer(context, 1024);
    long i;
    for (i = atol(count); i > 0; i--) {
        cl_kernel counter = new_kernel(program, "count");
        size_t size = i % 16 == 0 ? LARGE : i % 16 == 1 ? SMALL : SMALL_COPY;
        set_output(counter, out, 0);
        OK(clEnqueueNDRangeKernel(queue, counter, 1, NULL, &size, &size, 0, NULL, NULL));
        OK(clReleaseKernel(counter));
        if (i % 256 == 1)
            OK(clFinish(queue));
        if (i % 16 == 1)
            OK(clReleaseProgram(new_program(context)));
    }
    OK(clReleaseMemObject(out));
    printf("%zu\n", mallinfo2().uordblks + mallinfo2().hblkhd);
}
#endif

const step stress_steps[] = {{"sequences", sequences},
#ifdef __GLIBC__
                             {"cycles", cycles},
#endif
                             {NULL, NULL}};
