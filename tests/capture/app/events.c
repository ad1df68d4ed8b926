/* Scenarios about events, queues and threads. */

#include "app.h"

#include <pthread.h>

static const size_t global = COUNT, local = 64;

static void print_profiling(cl_kernel kernel, cl_command_queue on)
{
    cl_command_queue_properties properties;
    cl_command_type type;
    cl_uint references;
    cl_event event;
    cl_ulong time;
    CHECK(clGetCommandQueueInfo(on, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    CHECK(clGetCommandQueueInfo(on, CL_QUEUE_REFERENCE_COUNT, sizeof references, &references, NULL));
    CHECK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &global, &local, 0, NULL, &event));
    CHECK(clWaitForEvents(1, &event));
    CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    printf("properties=%d references=%u type=%#x time=%d\n", (int)properties, references, type,
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseCommandQueue(on));
}

void profiling(long unused)
{
    cl_kernel kernel = adding(counting(COUNT, 0, 0), counting(COUNT, 0, 0), 1);
    (void)unused;
    print_profiling(kernel, MADE(clCreateCommandQueue(context, device, 0, &status)));
    print_profiling(kernel, MADE(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status)));
#ifdef CL_VERSION_3_0
    const cl_queue_properties plain[] = {CL_QUEUE_PROPERTIES, 0, 0}, *lists[] = {NULL, plain};
    for (int i = 0; i < 2; i++) {
        cl_command_queue on = MADE(clCreateCommandQueueWithProperties(context, device, lists[i], &status));
        cl_queue_properties given[8] = {0};
        size_t size = 0;
        cl_int result = clGetCommandQueueInfo(on, CL_QUEUE_PROPERTIES_ARRAY, sizeof given, given, &size);
        printf("%d: %d bytes, %d\n", result, (int)size, (int)given[1]);
        print_profiling(kernel, on);
    }
#endif
}

/* The first launch waits for the event itself, the second stands behind it, and the third is free. */
void user_event(long launches)
{
    cl_mem out = counting(COUNT, 0, 0);
    cl_kernel kernel = adding(out, out, 1);
    cl_event gate = MADE(clCreateUserEvent(context, &status)), first;
    cl_int state;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 1, &gate, &first));
    CHECK(launch(kernel, COUNT, 64));
    CHECK(clGetEventInfo(first, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    puts(state > CL_RUNNING ? "waiting" : "started");
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (long i = 2; i < launches; i++)
        CHECK(launch(kernel, COUNT, 64));
    print_sum(out);
}

void idle_user_event(long unused)
{
    (void)unused;
    MADE(clCreateUserEvent(context, &status));
    add(64);
}

/* The input is written on another queue, which nobody flushes. */
void other_queue(long unused)
{
    cl_command_queue other = MADE(clCreateCommandQueue(context, device, 0, &status));
    cl_mem out = counting(COUNT, 0, 0), in = counting(COUNT, 0, 0);
    cl_kernel kernel = adding(out, in, 7);
    cl_event written;
    int five = 5;
    (void)unused;
    CHECK(clEnqueueFillBuffer(other, in, &five, sizeof five, 0, COUNT * sizeof five, 0, NULL, &written));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 1, &written, NULL));
    CHECK(clFlush(other));
    print_sum(out);
}

typedef struct {
    cl_mem buffer;
    cl_command_queue queue;
    cl_kernel kernel;
    long launches;
} worker;

static void *work(void *argument)
{
    const worker *self = argument;
    for (int i = 0; i < self->launches; i++) {
        CHECK(clEnqueueFillBuffer(self->queue, self->buffer, &i, sizeof i, 0, COUNT * sizeof i, 0, NULL, NULL));
        CHECK(clEnqueueNDRangeKernel(self->queue, self->kernel, 1, NULL, &global, &local, 0, NULL, NULL));
        CHECK(clFinish(self->queue));
    }
    return NULL;
}

/* Each thread keeps overwriting the input that all of them read. */
void threads(long launches)
{
    enum { THREADS = 4 };
    cl_mem in = counting(COUNT, 0, 0);
    pthread_t handles[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        workers[i] = (worker){in, MADE(clCreateCommandQueue(context, device, 0, &status)),
                              adding(counting(COUNT, 0, 0), in, 7), launches};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&handles[i], NULL, work, &workers[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(handles[i], NULL);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t signal_done = PTHREAD_COND_INITIALIZER;
static int done;

static void CL_CALLBACK launch_from_callback(cl_event event, cl_int state, void *kernel)
{
    (void)event, (void)state;
    CHECK(launch(kernel, COUNT, 64));
    pthread_mutex_lock(&lock);
    done = 1;
    pthread_cond_signal(&signal_done);
    pthread_mutex_unlock(&lock);
}

void callback(long unused)
{
    cl_mem out = counting(COUNT, 0, 0);
    cl_kernel kernel = adding(out, out, 1);
    cl_event gate = MADE(clCreateUserEvent(context, &status));
    (void)unused;
    CHECK(clSetEventCallback(gate, CL_COMPLETE, launch_from_callback, kernel));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    pthread_mutex_lock(&lock);
    while (!done)
        pthread_cond_wait(&signal_done, &lock);
    pthread_mutex_unlock(&lock);
    print_sum(out);
}

static void CL_CALLBACK count_under_lock(cl_event event, cl_int state, void *unused)
{
    (void)event, (void)state, (void)unused;
    pthread_mutex_lock(&lock);
    done++;
    pthread_mutex_unlock(&lock);
}

/* The thread that launches holds a lock, which the callback of an earlier command needs. */
void locking_callback(long unused)
{
    cl_mem out = counting(COUNT, 0, 0), large = counting((size_t)COUNT << 14, 0, 0);
    cl_kernel kernel = adding(out, out, 1);
    cl_event gate = MADE(clCreateUserEvent(context, &status)), filled;
    (void)unused;
    CHECK(clEnqueueFillBuffer(queue, large, &done, sizeof done, 0, sizeof done * COUNT << 14, 1, &gate, &filled));
    CHECK(clSetEventCallback(filled, CL_COMPLETE, count_under_lock, NULL));
    pthread_mutex_lock(&lock);
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(launch(kernel, COUNT, 64));
    pthread_mutex_unlock(&lock);
    print_sum(out);
}
