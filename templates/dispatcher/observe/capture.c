#include "observe/capture.h"

#include "base/messages.h"
#include "base/settings.h"
#include "driver/groups.h"
#include "launch/kernels.h"
#include "observe/journal.h"
#include "observe/pause.h"
#include "observe/programs.h"
#include "observe/queues.h"
#include "observe/timing.h"
#include "observe/watchers.h"

int clspec_start_capture(clspec_functions *detours)
{
    const char *folder = clspec_settings()->capture.data;
    const char *failure = clspec_open_store(folder, clspec_settings()->capture_limit);
    if (failure)
        clspec_say("nothing is captured in %s: %s", folder, failure);
    else
        clspec_watch_calls(detours);
    return !failure;
}

static void clspec_plan_capture(clspec_captured_launch *captured, const clspec_launch *launch,
                                clspec_queue_facts *queue)
{
    clspec_kernel *kernel = launch->kernel;
    clspec_saved_program program;
    if (clspec_journal_is_closed() || !clspec_range_items(launch->work_dim, launch->global) ||
        !clspec_describe_queue(launch->queue, queue))
        return;
    if (!kernel) {
        clspec_write_note("%s that was created out of clspec's sight is left out of the capture; start the program "
                          "with `clspec run`",
                          "a kernel");
        return;
    }
    program = clspec_save_program(kernel->program, clspec_device_count(kernel->program) == 1
                                                       ? queue->device
                                                       : clspec_device_of(kernel->program, launch->queue));
    if (!program.object.text[0])
        return;
    captured->plan = clspec_plan_launch(launch, &program.object, queue->device);
    if (!captured->plan.kind)
        clspec_write_note("the capture follows no more kinds of launch, from one of '%s' on", kernel->name.data);
    else if (!program.has_source && captured->plan.number == 1)
        clspec_write_note(
            "the capture has no source for '%s', whose program came as a binary or IL. If the application "
            "keeps what it has compiled, delete its cache of binaries and capture it again",
            kernel->name.data);
}

void clspec_before_captured_launch(clspec_captured_launch *captured, clspec_launch *launch)
{
    clspec_launch_plan *plan = &captured->plan;
    clspec_queue_facts queue = {NULL, NULL, 0};
    memset(plan, 0, sizeof *plan);
    captured->failure = NULL;
    clspec_plan_capture(captured, launch, &queue);
    if (plan->is_sampled)
        captured->failure =
            clspec_start_sample(&captured->sample, launch, &queue,
                                plan->is_first_sample ? CLSPEC_FOR_FIRST_SAMPLES : CLSPEC_FOR_LATER_SAMPLES);
    captured->is_paused = plan->is_sampled && !captured->failure;
    plan->is_timed = plan->is_timed && queue.profiles && clspec_can_time();
    launch->original_first = plan->number == 1 || captured->is_paused;
    if (!launch->event && (plan->is_timed || captured->is_paused))
        launch->event = &captured->own_event;
    if (!captured->is_paused)
        clspec_begin_write();
}

static void clspec_end_planned_sample(clspec_captured_launch *captured, const clspec_launch *launch,
                                      clspec_ending ending, cl_event event)
{
    clspec_buffer json = CLSPEC_EMPTY_BUFFER;
    const char *failure = captured->failure;
    clspec_start_sample_record(&captured->plan, &json);
    if (captured->is_paused)
        failure = clspec_finish_sample(&captured->sample, launch, ending, event, &json);
    clspec_write_sample(&captured->plan, launch, ending, &json, failure);
    if (captured->plan.is_first_sample && clspec_is_shortage(failure))
        clspec_write_note("some kinds of launch have no sample: %s", failure);
}

/* The launch is counted before it is waited for, since its kernel may crash the process. */
void clspec_after_captured_launch(clspec_captured_launch *captured, const clspec_launch *launch, clspec_ending ending)
{
    const clspec_launch_plan *plan = &captured->plan;
    cl_event event = launch->event && ending < CLSPEC_STAYED_REFUSED ? *launch->event : NULL;
    int is_own = launch->event == &captured->own_event;
    uint64_t weight = 0;
    if (!captured->is_paused)
        clspec_end_write();
    if (plan->kind && ending != CLSPEC_WAS_INVALID)
        weight = clspec_count_in_kind(plan, launch, ending);
    if (plan->is_sampled)
        clspec_end_planned_sample(captured, launch, ending, event);
    if (event && weight && (is_own || clspec_next()->RetainEvent(event) == CL_SUCCESS))
        clspec_time_later(event, clspec_add_time, plan->kind, weight);
    else if (event && is_own)
        clspec_next()->ReleaseEvent(event);
    if (captured->is_paused)
        clspec_collect_times();
}

void clspec_finish_capture(void)
{
    if (!clspec_has_journal()) /* A forked child may have a lock that one of its parent's threads held. */
        return;
    clspec_finish_kinds();
    clspec_end_journal();
}
