#include "observe/sample.h"

#include "base/atomic.h"
#include "compile/builds.h"
#include "driver/queries.h"
#include "observe/json.h"
#include "observe/parameters.h"
#include "observe/pause.h"
#include "observe/timing.h"
#include "source/members.h"

/* For later and for first samples: the least size that found no room, and why. Reading is long and room never grows,
   so none as large is tried again. The pause guards this. */
static struct {
    uint64_t size;
    const char *failure;
} clspec_too_large[2];

static const char *clspec_add_region(clspec_sample *sample, const clspec_region *region, const char *failure)
{
    if (!failure)
        clspec_append(&sample->regions, region, sizeof *region);
    return failure;
}

static const char *clspec_locate_argument(clspec_sample *sample, const clspec_kernel *kernel, cl_uint index)
{
    const clspec_argument *argument = &kernel->arguments.at[index];
    void *word = clspec_given_to(kernel, index).word;
    clspec_region region;
    int is_certain;
    clspec_parameter_kind kind = clspec_classify_parameter(kernel, index, &is_certain);
    clspec_append(&sample->kinds, &kind, sizeof kind);
    if (kind == CLSPEC_IS_PIPE || kind == CLSPEC_IS_QUEUE)
        return "it gets a pipe or a device queue";
    if (kind == CLSPEC_IS_VALUE || kind == CLSPEC_IS_LOCAL || !word)
        return NULL;
    if (argument->kind == CLSPEC_POINTER)
        return clspec_add_region(sample, &region, clspec_region_of_pointer(word, &region));
    if (!is_certain)
        return "it gets a memory object that clspec did not see being made";
    if (clspec_names_gone_object(argument))
        return "one of its arguments was released before the launch";
    if (kind == CLSPEC_IS_IMAGE)
        return clspec_add_region(sample, &region, clspec_region_of_image((cl_mem)word, &region));
    return kind == CLSPEC_IS_BUFFER ? clspec_add_region(sample, &region, clspec_region_of_buffer((cl_mem)word, &region))
                                    : NULL;
}

static const char *clspec_locate_indirect(clspec_sample *sample, const clspec_kernel *kernel, cl_uint place)
{
    clspec_given given = clspec_given_to(kernel, place);
    const char *failure = NULL;
    cl_uint is_on = 1;
    if (given.bytes && given.size == sizeof is_on)
        memcpy(&is_on, given.bytes, sizeof is_on);
    if (kernel->arguments.at[place].index != CLSPEC_CL_KERNEL_EXEC_INFO_SVM_PTRS)
        return is_on ? "clSetKernelExecInfo lets it reach memory that no argument names" : NULL;
    for (size_t at = 0; given.bytes && at + sizeof(void *) <= given.size && !failure; at += sizeof(void *)) {
        clspec_region region;
        void *pointer;
        memcpy((void *)&pointer, (const char *)given.bytes + at, sizeof pointer);
        if (pointer)
            failure = clspec_add_region(sample, &region, clspec_region_of_pointer(pointer, &region));
    }
    return failure;
}

/* Why the arguments do not tell all that the launch computes from, or NULL. */
static const char *clspec_hidden_inputs(const clspec_launch *launch)
{
    const clspec_kernel *kernel = launch->kernel;
    cl_device_id device = clspec_device_of(kernel->program, launch->queue);
    clspec_build *build = clspec_build_for(kernel->program, device);
    int has_variables = build && !build->is_key_only && clspec_has_variables(build, kernel->program->handle, device);
    clspec_drop_build(build);
    if (has_variables)
        return "its program may keep state in variables at program scope";
    if (kernel->arguments.unset || (clspec_why_original_only(kernel) && !clspec_is_skipped(kernel->name.data)))
        return "its arguments may have been set out of clspec's sight";
    return NULL;
}

static const char *clspec_locate_memory(clspec_sample *sample, const clspec_launch *launch)
{
    const clspec_arguments *arguments = &launch->kernel->arguments;
    const char *failure = clspec_hidden_inputs(launch);
    for (cl_uint i = 0; i < arguments->total && !failure; i++)
        failure = i < arguments->declared ? clspec_locate_argument(sample, launch->kernel, i)
                                          : clspec_locate_indirect(sample, launch->kernel, i);
    if (!failure && (sample->kinds.failed || sample->regions.failed))
        failure = CLSPEC_NO_MEMORY;
    return failure ? failure
                   : clspec_gather_blocks(CLSPEC_ITEMS(sample->regions, clspec_region),
                                          CLSPEC_COUNT(sample->regions, clspec_region), &sample->blocks);
}

static void clspec_read_sampled_block(clspec_sample *sample, size_t number, clspec_buffer *json)
{
    clspec_read_block(&sample->reader, &CLSPEC_ITEMS(sample->blocks, clspec_block)[number],
                      CLSPEC_ITEMS(sample->regions, clspec_region), CLSPEC_COUNT(sample->regions, clspec_region), json);
}

static void clspec_read_before(clspec_sample *sample, const clspec_queue_facts *queue)
{
    size_t count = CLSPEC_COUNT(sample->blocks, clspec_block), largest = 0;
    int is_first = sample->batch.share == CLSPEC_FOR_FIRST_SAMPLES;
    for (size_t i = 0; i < count; i++) {
        size_t size = CLSPEC_ITEMS(sample->blocks, clspec_block)[i].size;
        largest = size > largest ? size : largest;
        sample->size += size;
    }
    if (clspec_too_large[is_first].failure && sample->size >= clspec_too_large[is_first].size) {
        sample->batch.failure = clspec_too_large[is_first].failure;
        return;
    }
    clspec_open_reader(&sample->reader, &sample->batch, queue->context, queue->device, largest);
    for (size_t i = 0; i < count; i++) {
        clspec_read_sampled_block(sample, i, &sample->before);
        clspec_append(&sample->before, "", 1);
    }
    if (sample->before.failed)
        sample->batch.failure = CLSPEC_NO_MEMORY;
}

static void clspec_free_sample(clspec_sample *sample)
{
    clspec_free_buffer(&sample->kinds);
    clspec_free_buffer(&sample->regions);
    clspec_free_buffer(&sample->blocks);
    clspec_free_buffer(&sample->before);
}

/* Ends the pause, and commits the batch unless something failed. */
static const char *clspec_close_sample(clspec_sample *sample)
{
    int is_first = sample->batch.share == CLSPEC_FOR_FIRST_SAMPLES;
    const char *broken;
    clspec_close_reader(&sample->reader);
    if (clspec_is_shortage(sample->batch.failure) &&
        (!clspec_too_large[is_first].failure || sample->size < clspec_too_large[is_first].size)) {
        clspec_too_large[is_first].size = sample->size;
        clspec_too_large[is_first].failure = sample->batch.failure;
    }
    if ((broken = clspec_resume()) != NULL && !sample->batch.failure)
        sample->batch.failure = broken;
    clspec_free_sample(sample);
    return clspec_finish_batch(&sample->batch);
}

const char *clspec_start_sample(clspec_sample *sample, const clspec_launch *launch, const clspec_queue_facts *queue,
                                clspec_share share)
{
    const char *failure;
    memset(sample, 0, sizeof *sample);
    clspec_start_batch(&sample->batch, share);
    failure = clspec_locate_memory(sample, launch);
    if (!failure)
        failure = clspec_pause(launch->queue, queue->context, queue->device, launch->waits ? launch->wait_count : 0,
                               launch->waits);
    if (failure) {
        clspec_free_sample(sample);
        return failure;
    }
    clspec_read_before(sample, queue);
    return sample->batch.failure ? clspec_close_sample(sample) : NULL;
}

static void clspec_append_memory(clspec_buffer *json, clspec_sample *sample, int has_run)
{
    const char *before = sample->before.data;
    clspec_json_open(json, "memory", "[");
    for (size_t i = 0; i < CLSPEC_COUNT(sample->blocks, clspec_block); i++, before = clspec_after_text(before)) {
        const clspec_block *block = &CLSPEC_ITEMS(sample->blocks, clspec_block)[i];
        clspec_json_open(json, NULL, "{");
        clspec_json_number(json, "size", block->size);
        if (block->is_shared_virtual)
            clspec_json_number(json, "address", block->owner);
        clspec_json_literal(json, "before", before);
        if (has_run) {
            clspec_json_literal(json, "after", "");
            clspec_read_sampled_block(sample, i, json);
        }
        clspec_append_text(json, "}");
    }
    clspec_append_text(json, "]");
}

static void clspec_append_sampler(clspec_buffer *json, cl_sampler handle)
{
    cl_uint normalized = 0, addressing = 0, filter = 0;
    json->failed |= !CLSPEC_ASK(normalized, GetSamplerInfo, handle, CLSPEC_CL_SAMPLER_NORMALIZED_COORDS) ||
                    !CLSPEC_ASK(addressing, GetSamplerInfo, handle, CLSPEC_CL_SAMPLER_ADDRESSING_MODE) ||
                    !CLSPEC_ASK(filter, GetSamplerInfo, handle, CLSPEC_CL_SAMPLER_FILTER_MODE);
    clspec_json_text(json, "kind", "sampler");
    clspec_json_flag(json, "normalized", normalized != 0);
    clspec_json_number(json, "addressing", addressing);
    clspec_json_number(json, "filter", filter);
}

/* `word` is the argument: a handle, or a pointer into the region. */
static void clspec_append_region(clspec_buffer *json, const clspec_region *region, const clspec_block *block,
                                 const void *word)
{
    const clspec_image *image = &region->image;
    const char *kind = image->type ? "image" : "buffer";
    clspec_json_text(json, "kind", region->handle ? kind : "svm");
    clspec_json_number(json, "memory", region->block);
    clspec_json_number(json, "offset",
                       region->handle ? region->origin - block->origin : (uintptr_t)word - block->owner);
    clspec_json_number(json, "flags", region->flags);
    if (region->handle)
        clspec_json_number(json, "size", region->size);
    if (!image->type)
        return;
    clspec_json_number(json, "type", image->type);
    clspec_json_number(json, "order", image->order);
    clspec_json_number(json, "channel_type", image->channel_type);
    clspec_json_number(json, "width", image->width);
    clspec_json_number(json, "height", image->height);
    clspec_json_number(json, "depth", image->depth);
    clspec_json_number(json, "array_size", image->array_size);
    clspec_json_number(json, "row_pitch", image->row_pitch);
    clspec_json_flag(json, "from_buffer", image->from_buffer);
}

static void clspec_append_sampled_arguments(clspec_buffer *json, const clspec_sample *sample,
                                            const clspec_kernel *kernel)
{
    const clspec_region *regions = CLSPEC_ITEMS(sample->regions, clspec_region);
    size_t next = 0;
    clspec_json_open(json, "arguments", "[");
    for (cl_uint i = 0; i < kernel->arguments.declared; i++) {
        clspec_parameter_kind kind = CLSPEC_ITEMS(sample->kinds, clspec_parameter_kind)[i];
        clspec_given given = clspec_given_to(kernel, i);
        clspec_json_open(json, NULL, "{");
        if (kind == CLSPEC_IS_VALUE) {
            clspec_json_text(json, "kind", "value");
            clspec_json_hex(json, "value", given.bytes, given.bytes ? given.size : 0);
        } else if (kind == CLSPEC_IS_LOCAL) {
            clspec_json_text(json, "kind", "local");
            clspec_json_number(json, "size", given.size);
        } else if (!given.word) {
            clspec_json_text(json, "kind", "null");
        } else if (kind == CLSPEC_IS_SAMPLER) {
            clspec_append_sampler(json, (cl_sampler)given.word);
        } else {
            clspec_append_region(json, &regions[next], &CLSPEC_ITEMS(sample->blocks, clspec_block)[regions[next].block],
                                 given.word);
            next++;
        }
        clspec_append_text(json, "}");
    }
    clspec_append_text(json, "]");
    clspec_json_open(json, "indirect", "[");
    for (; next < CLSPEC_COUNT(sample->regions, clspec_region); next++)
        clspec_json_number(json, NULL, regions[next].block);
    clspec_append_text(json, "]");
}

const char *clspec_finish_sample(clspec_sample *sample, const clspec_launch *launch, clspec_ending ending,
                                 cl_event event, clspec_buffer *json)
{
    clspec_extents extents = clspec_extents_of(launch);
    uint64_t nanoseconds;
    if (ending == CLSPEC_WAS_INVALID)
        sample->batch.failure = "the driver rejected the call";
    else if (event)
        sample->batch.failure = clspec_await_launch(launch->queue, event);
    if (sample->batch.failure)
        return clspec_close_sample(sample);
    clspec_json_triple(json, "global", extents.global);
    clspec_json_triple(json, "offset", extents.offset);
    clspec_json_text(json, "route", clspec_ending_name(ending));
    clspec_json_status(json, "error", launch->outcome.refusal);
    if (event && clspec_duration_of(event, &nanoseconds))
        clspec_json_number(json, "nanoseconds", nanoseconds);
    clspec_append_memory(json, sample, event != NULL);
    clspec_append_sampled_arguments(json, sample, launch->kernel);
    if (json->failed && !sample->batch.failure)
        sample->batch.failure = "its arguments could not be described";
    return clspec_close_sample(sample);
}
