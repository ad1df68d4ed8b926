#include "launch/objects.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/system.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "source/members.h"

#define CLSPEC_KEPT_SAMPLERS 64
#define CLSPEC_OBJECT_BITS 15 /* of an index into the table of objects */
#define CLSPEC_OBJECT_SLOTS ((size_t)1 << CLSPEC_OBJECT_BITS)
#define CLSPEC_OBJECT_PROBES 32

/* A slot's word has these flags, and above them the epoch at which an object at its address last went. */
enum {
    CLSPEC_IS_TRACKED = 1,      /* the object is alive, and the slot is kept until the driver tells that it has gone */
    CLSPEC_HAS_OWN_MEMORY = 2,  /* it is from clCreateBuffer, which allocated its memory */
    CLSPEC_HAS_HOST_MEMORY = 4, /* it is from clCreateBuffer with CL_MEM_USE_HOST_PTR */
    CLSPEC_EPOCH_SHIFT = 3
};

/* The table takes no lock, since drivers' threads write to it. An object that finds no slot is simply not known. */
typedef struct {
    clspec_atomic handle, word;
    clspec_atomic released; /* the epoch at which the application last released the tracked object; or 0 */
    clspec_atomic pending;  /* callbacks still to come: the tracked object's, and late ones of others at its address */
    clspec_atomic retains;  /* the application's references, besides the one from clCreateBuffer */
} clspec_object_slot;

typedef struct {
    cl_context context;
    size_t kernels;
    int is_watched;
} clspec_context_use;

typedef struct {
    cl_sampler handle;
    cl_context context;
    clspec_ReleaseSampler_call release;
} clspec_kept_sampler;

static clspec_object_slot clspec_objects[CLSPEC_OBJECT_SLOTS + CLSPEC_OBJECT_PROBES];
static clspec_atomic clspec_epoch;

static clspec_mutex clspec_contexts_lock = CLSPEC_UNLOCKED;
static clspec_buffer clspec_contexts; /* clspec_context_use: those that have kernels */
static clspec_atomic clspec_context_count;
static clspec_kept_sampler clspec_samplers[CLSPEC_KEPT_SAMPLERS];
static size_t clspec_next_sampler;

CLSPEC_HOT uintptr_t clspec_object_epoch(void)
{
    return clspec_load(&clspec_epoch);
}

CLSPEC_HOT clspec_object_slot *clspec_first_object_slot(const void *handle)
{
    return clspec_objects + (clspec_scatter((uintptr_t)handle) >> (8 * sizeof(uintptr_t) - CLSPEC_OBJECT_BITS));
}

CLSPEC_HOT uintptr_t clspec_object_word(const void *handle)
{
    clspec_object_slot *slot = clspec_first_object_slot(handle);
    for (int i = 0; i < CLSPEC_OBJECT_PROBES; i++, slot++) {
        uintptr_t word = clspec_load(&slot->word), found = clspec_load(&slot->handle);
        if (found == (uintptr_t)handle)
            return clspec_load(&slot->word) == word ? word : 0;
        if (!found && !word)
            break;
    }
    return 0;
}

int clspec_has_gone_since(const void *handle, uintptr_t epoch)
{
    return handle && clspec_object_word(handle) >> CLSPEC_EPOCH_SHIFT > epoch;
}

/* Takes the slot of an earlier object at this address, or else the one that has been free the longest. Returns NULL
   if there is none, or if another thread takes it first. */
static clspec_object_slot *clspec_take_object_slot(const void *handle, uintptr_t flags)
{
    clspec_object_slot *slot = clspec_first_object_slot(handle), *best = NULL;
    uintptr_t oldest = 0, is_same = 0;
    for (int i = 0; i < CLSPEC_OBJECT_PROBES && !is_same && (!best || oldest); i++, slot++) {
        uintptr_t word = clspec_load(&slot->word);
        is_same = clspec_load(&slot->handle) == (uintptr_t)handle;
        if (is_same || (!(word & CLSPEC_IS_TRACKED) && (!best || word < oldest)))
            best = slot, oldest = word;
    }
    if (!best || oldest & CLSPEC_IS_TRACKED ||
        !clspec_replace(&best->word, oldest, (is_same ? oldest : 0) | CLSPEC_IS_TRACKED))
        return NULL;
    clspec_store(&best->released, 0);
    clspec_store(&best->handle, handle);
    clspec_store(&best->pending, 1);
    clspec_add(&best->word, flags);
    return best;
}

static clspec_object_slot *clspec_find_object_slot(const void *handle)
{
    clspec_object_slot *slot = clspec_first_object_slot(handle);
    for (int i = 0; i < CLSPEC_OBJECT_PROBES; i++, slot++)
        if (clspec_load(&slot->handle) == (uintptr_t)handle)
            return slot;
    return NULL;
}

/* A driver may tell of it late, when a new object has the address. So the object went when it was last released. */
static void clspec_end_object(clspec_object_slot *slot, uintptr_t flags)
{
    uintptr_t released = clspec_swap(&slot->released, 0);
    clspec_store(&slot->word, (released ? released : clspec_add(&clspec_epoch, 1)) << CLSPEC_EPOCH_SHIFT | flags);
}

static void CL_API_CALL clspec_object_went(cl_mem handle, void *data)
{
    clspec_object_slot *slot = (clspec_object_slot *)data;
    (void)handle;
    if (!clspec_add(&slot->pending, -1))
        clspec_end_object(slot, 0);
}

/* For an object that was just created. It shares the slot of one at its address whose callback is still to come. */
static clspec_object_slot *clspec_take_new_object_slot(const void *handle, uintptr_t flags)
{
    clspec_object_slot *slot = clspec_find_object_slot(handle);
    uintptr_t pending = slot ? clspec_load(&slot->pending) : 0;
    if (!pending || !clspec_replace(&slot->pending, pending, pending + 1))
        return clspec_take_object_slot(handle, flags);
    if (clspec_load(&slot->handle) != (uintptr_t)handle) { /* Another thread has taken the slot meanwhile. */
        clspec_object_went(NULL, slot);
        return NULL;
    }
    clspec_end_object(slot, CLSPEC_IS_TRACKED | flags);
    return slot;
}

static void clspec_track_memory(cl_mem handle, clspec_object_slot *slot)
{
    uintptr_t untracked;
    if (!slot || (clspec_next()->SetMemObjectDestructorCallback &&
                  clspec_next()->SetMemObjectDestructorCallback(handle, clspec_object_went, slot) == CL_SUCCESS))
        return;
    untracked = clspec_load(&slot->word) >> CLSPEC_EPOCH_SHIFT << CLSPEC_EPOCH_SHIFT;
    clspec_store(&slot->word, untracked | CLSPEC_IS_TRACKED);
    if (!clspec_add(&slot->pending, -1))
        clspec_store(&slot->word, untracked);
}

static void clspec_mark_gone(const void *handle)
{
    clspec_object_slot *slot = clspec_take_object_slot(handle, 0);
    if (slot)
        clspec_object_went(NULL, slot);
}

static int clspec_allows_callback(cl_mem handle)
{
    clspec_buffer devices = CLSPEC_EMPTY_BUFFER;
    clspec_traits traits;
    cl_context context;
    cl_mem root;
    int allows = 1;
    if (CLSPEC_ASK(root, GetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT) && root &&
        CLSPEC_ASK(context, GetMemObjectInfo, handle, CL_MEM_CONTEXT) &&
        CLSPEC_FETCH(&devices, GetContextInfo, context, CL_CONTEXT_DEVICES) && devices.size) {
        clspec_read_traits(CLSPEC_ITEMS(devices, cl_device_id)[0], &traits);
        allows = !traits.races_on_sub_buffers;
    }
    free(devices.data);
    return allows;
}

void clspec_note_memory_retain(cl_mem handle)
{
    clspec_object_slot *slot;
    if (handle && clspec_object_word(handle) & CLSPEC_IS_TRACKED && (slot = clspec_find_object_slot(handle)) != NULL)
        clspec_add(&slot->retains, 1);
}

void clspec_note_memory_release(cl_mem handle)
{
    clspec_object_slot *slot;
    uintptr_t word, memory = CLSPEC_HAS_OWN_MEMORY | CLSPEC_HAS_HOST_MEMORY;
    cl_uint references;
    if (handle && clspec_load(&clspec_context_count) && !(clspec_object_word(handle) & CLSPEC_IS_TRACKED)) {
        if (clspec_allows_callback(handle))
            clspec_track_memory(handle, clspec_take_object_slot(handle, 0));
        else if (CLSPEC_ASK(references, GetMemObjectInfo, handle, CL_MEM_REFERENCE_COUNT) && references == 1)
            clspec_mark_gone(handle);
    }
    if (!handle || !((word = clspec_object_word(handle)) & CLSPEC_IS_TRACKED) ||
        (slot = clspec_find_object_slot(handle)) == NULL)
        return;
    clspec_store(&slot->released, clspec_add(&clspec_epoch, 1));
    /* What is known of its memory must not pass to the next object at its address. The driver's count is not enough,
       since a sub-buffer or a command may hold the last reference. */
    if (word & memory &&
        ((intptr_t)clspec_add(&slot->retains, -1) < 0 ||
         (CLSPEC_ASK(references, GetMemObjectInfo, handle, CL_MEM_REFERENCE_COUNT) && references == 1)))
        clspec_replace(&slot->word, word, word & ~memory);
}

/* Vendors' flags, from bit 13 on, can place a buffer in memory that others have too. */
cl_mem clspec_on_CreateBuffer(cl_context context, uint64_t flags, size_t size, void *host, cl_int *status)
{
    cl_mem handle = clspec_next()->CreateBuffer(context, flags, size, host, status);
    uintptr_t memory = flags & CL_MEM_USE_HOST_PTR ? CLSPEC_HAS_HOST_MEMORY : CLSPEC_HAS_OWN_MEMORY;
    clspec_object_slot *slot;
    if (handle && !(flags >> 13) && clspec_joint_config().has_tuned_copies &&
        (slot = clspec_take_new_object_slot(handle, memory)) != NULL) {
        clspec_store(&slot->retains, 0);
        clspec_track_memory(handle, slot);
    }
    return handle;
}

static int clspec_ask_span(cl_mem handle, clspec_span *span)
{
    cl_mem root = NULL;
    size_t offset = 0, size;
    void *host = NULL;
    uintptr_t flags;
    if (!CLSPEC_ASK(root, GetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT) ||
        (root && !CLSPEC_ASK(offset, GetMemObjectInfo, handle, CL_MEM_OFFSET)) ||
        !CLSPEC_ASK(size, GetMemObjectInfo, handle, CL_MEM_SIZE))
        return 0;
    root = root ? root : handle;
    flags = clspec_object_word(root);
    if (flags & CLSPEC_HAS_HOST_MEMORY && (!CLSPEC_ASK(host, GetMemObjectInfo, root, CL_MEM_HOST_PTR) || !host))
        return 0;
    span->root = host ? NULL : root;
    span->first = (uintptr_t)host + offset;
    span->end = span->first + size;
    return (flags & (CLSPEC_HAS_OWN_MEMORY | CLSPEC_HAS_HOST_MEMORY)) != 0;
}

CLSPEC_HOT int clspec_has_own_memory(cl_mem handle)
{
    return handle && clspec_object_word(handle) & CLSPEC_HAS_OWN_MEMORY;
}

CLSPEC_HOT int clspec_find_span(cl_mem handle, clspec_span *span)
{
    if (!clspec_has_own_memory(handle))
        return clspec_ask_span(handle, span);
    span->root = handle;
    span->first = 0;
    span->end = ~(uintptr_t)0;
    return 1;
}

int clspec_is_separate_image(cl_mem handle)
{
    cl_mem root;
    uint64_t flags;
    return CLSPEC_ASK(root, GetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT) && !root &&
           CLSPEC_ASK(flags, GetMemObjectInfo, handle, CL_MEM_FLAGS) && !(flags & CL_MEM_USE_HOST_PTR) &&
           !(flags >> 13);
}

static clspec_context_use *clspec_find_context(cl_context context)
{
    for (size_t i = 0; i < CLSPEC_COUNT(clspec_contexts, clspec_context_use); i++)
        if (CLSPEC_ITEMS(clspec_contexts, clspec_context_use)[i].context == context)
            return CLSPEC_ITEMS(clspec_contexts, clspec_context_use) + i;
    return NULL;
}

static void clspec_release_kept_sampler(clspec_kept_sampler sampler)
{
    cl_uint references;
    if (!sampler.handle)
        return;
    if (!CLSPEC_ASK(references, GetSamplerInfo, sampler.handle, CL_SAMPLER_REFERENCE_COUNT) || references == 1)
        clspec_mark_gone(sampler.handle);
    sampler.release(sampler.handle);
}

cl_int clspec_release_sampler(const clspec_functions *to, cl_sampler handle)
{
    clspec_kept_sampler sampler = {handle, NULL, to->ReleaseSampler}, evicted = {NULL, NULL, NULL};
    const clspec_context_use *use;
    int keeps;
    if (!handle || !clspec_load(&clspec_context_count) ||
        !CLSPEC_ASK(sampler.context, GetSamplerInfo, handle, CL_SAMPLER_CONTEXT))
        return to->ReleaseSampler(handle);
    clspec_lock(&clspec_contexts_lock);
    use = clspec_find_context(sampler.context);
    keeps = use && (to != clspec_next() || !use->is_watched);
    for (int i = 0; i < CLSPEC_KEPT_SAMPLERS; i++)
        keeps &= clspec_samplers[i].handle != handle;
    if (keeps) {
        evicted = clspec_samplers[clspec_next_sampler];
        clspec_samplers[clspec_next_sampler] = sampler;
        clspec_next_sampler = (clspec_next_sampler + 1) % CLSPEC_KEPT_SAMPLERS;
    }
    clspec_unlock(&clspec_contexts_lock);
    clspec_release_kept_sampler(evicted);
    return keeps ? CL_SUCCESS : to->ReleaseSampler(handle);
}

int clspec_open_context(cl_context context, int is_watched)
{
    clspec_context_use fresh = {context, 0, is_watched}, *use;
    clspec_lock(&clspec_contexts_lock);
    if (!clspec_find_context(context))
        clspec_append(&clspec_contexts, &fresh, sizeof fresh);
    clspec_contexts.failed = 0;
    if ((use = clspec_find_context(context)) != NULL)
        use->kernels++;
    clspec_store(&clspec_context_count, CLSPEC_COUNT(clspec_contexts, clspec_context_use));
    clspec_unlock(&clspec_contexts_lock);
    return use != NULL;
}

void clspec_close_context(cl_context context)
{
    clspec_kept_sampler samplers[CLSPEC_KEPT_SAMPLERS];
    clspec_context_use *use;
    int count = 0;
    clspec_lock(&clspec_contexts_lock);
    if ((use = clspec_find_context(context)) != NULL && !--use->kernels) {
        clspec_contexts.size -= sizeof *use;
        *use = CLSPEC_ITEMS(clspec_contexts, clspec_context_use)[CLSPEC_COUNT(clspec_contexts, clspec_context_use)];
        clspec_store(&clspec_context_count, CLSPEC_COUNT(clspec_contexts, clspec_context_use));
        for (int i = 0; i < CLSPEC_KEPT_SAMPLERS; i++)
            if (clspec_samplers[i].context == context) {
                samplers[count++] = clspec_samplers[i];
                memset(&clspec_samplers[i], 0, sizeof *clspec_samplers);
            }
    }
    clspec_unlock(&clspec_contexts_lock);
    while (count--)
        clspec_release_kept_sampler(samplers[count]);
}
