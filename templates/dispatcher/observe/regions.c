#include "observe/regions.h"

#include "driver/queries.h"
#include "observe/handles.h"
#include "observe/store.h"

#define CLSPEC_UNDESCRIBED "the driver does not describe one of its memory objects"

/* What buffers and images have in common. The object is its own owner so far. */
static int clspec_describe_memory(cl_mem handle, clspec_region *region)
{
    void *host = NULL;
    memset(region, 0, sizeof *region);
    region->handle = handle;
    region->owner = (uintptr_t)handle;
    if (!CLSPEC_ASK(region->flags, GetMemObjectInfo, handle, CL_MEM_FLAGS) ||
        !CLSPEC_ASK(region->size, GetMemObjectInfo, handle, CL_MEM_SIZE))
        return 0;
    if (region->flags & CL_MEM_USE_HOST_PTR && CLSPEC_ASK(host, GetMemObjectInfo, handle, CL_MEM_HOST_PTR))
        region->host = (uintptr_t)host;
    region->is_hidden = (region->flags & (CLSPEC_CL_MEM_HOST_WRITE_ONLY | CLSPEC_CL_MEM_HOST_NO_ACCESS)) != 0;
    return 1;
}

static cl_mem clspec_parent_of(cl_mem handle)
{
    cl_mem parent;
    return CLSPEC_ASK(parent, GetMemObjectInfo, handle, CL_MEM_ASSOCIATED_MEMOBJECT) ? parent : NULL;
}

const char *clspec_region_of_buffer(cl_mem handle, clspec_region *region)
{
    cl_mem parent = clspec_parent_of(handle);
    if (!clspec_describe_memory(handle, region) ||
        (parent && !CLSPEC_ASK(region->origin, GetMemObjectInfo, handle, CL_MEM_OFFSET)))
        return CLSPEC_UNDESCRIBED;
    if (parent)
        region->owner = (uintptr_t)parent;
    return NULL;
}

size_t clspec_image_rows(const clspec_image *image)
{
    return image->type == CLSPEC_CL_MEM_OBJECT_IMAGE1D_ARRAY ? image->array_size : image->height + !image->height;
}

size_t clspec_image_slices(const clspec_image *image)
{
    return image->type == CLSPEC_CL_MEM_OBJECT_IMAGE2D_ARRAY ? image->array_size : image->depth + !image->depth;
}

/* Drivers answer 0 or 1 for an extent that the type lacks, so only the type's own are asked. */
static int clspec_describe_image(cl_mem handle, clspec_image *image)
{
    cl_uint format[2], type;
    int is_deep, is_array;
    memset(image, 0, sizeof *image);
    if (!CLSPEC_ASK(type, GetMemObjectInfo, handle, CLSPEC_CL_MEM_TYPE) || type < CLSPEC_CL_MEM_OBJECT_IMAGE2D ||
        type > CLSPEC_CL_MEM_OBJECT_IMAGE1D_BUFFER || !CLSPEC_ASK(format, GetImageInfo, handle, CLSPEC_CL_IMAGE_FORMAT))
        return 0;
    image->type = type;
    image->order = format[0];
    image->channel_type = format[1];
    is_deep = type == CLSPEC_CL_MEM_OBJECT_IMAGE3D;
    is_array = type == CLSPEC_CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CLSPEC_CL_MEM_OBJECT_IMAGE2D_ARRAY;
    return CLSPEC_ASK(image->element_size, GetImageInfo, handle, CLSPEC_CL_IMAGE_ELEMENT_SIZE) &&
           CLSPEC_ASK(image->width, GetImageInfo, handle, CLSPEC_CL_IMAGE_WIDTH) &&
           CLSPEC_ASK(image->row_pitch, GetImageInfo, handle, CLSPEC_CL_IMAGE_ROW_PITCH) &&
           (type >= CLSPEC_CL_MEM_OBJECT_IMAGE1D ||
            CLSPEC_ASK(image->height, GetImageInfo, handle, CLSPEC_CL_IMAGE_HEIGHT)) &&
           (!is_deep || CLSPEC_ASK(image->depth, GetImageInfo, handle, CLSPEC_CL_IMAGE_DEPTH)) &&
           (!is_array || CLSPEC_ASK(image->array_size, GetImageInfo, handle, CLSPEC_CL_IMAGE_ARRAY_SIZE)) &&
           image->element_size && image->width;
}

const char *clspec_region_of_image(cl_mem handle, clspec_region *region)
{
    cl_mem parent = clspec_parent_of(handle);
    clspec_image image;
    cl_uint levels, parent_type;
    uint64_t flags;
    size_t size;
    if (!clspec_describe_memory(handle, region) || !clspec_describe_image(handle, &image))
        return CLSPEC_UNDESCRIBED;
    if (CLSPEC_ASK(levels, GetImageInfo, handle, CLSPEC_CL_IMAGE_NUM_MIP_LEVELS) && levels > 1)
        return "one of its images has mipmaps";
    if (!parent && !CLSPEC_ASK(parent, GetImageInfo, handle, CLSPEC_CL_IMAGE_BUFFER))
        parent = NULL;
    image.from_buffer = parent != NULL;
    if (!parent || !image.height || !image.row_pitch)
        image.row_pitch = image.width * image.element_size;
    size = image.row_pitch * clspec_image_rows(&image) * clspec_image_slices(&image);
    flags = region->flags;
    if (parent && (!CLSPEC_ASK(parent_type, GetMemObjectInfo, parent, CLSPEC_CL_MEM_TYPE) ||
                   parent_type != CLSPEC_CL_MEM_OBJECT_BUFFER))
        return "one of its images is a view of another image";
    if (parent && (clspec_region_of_buffer(parent, region) || region->size < size))
        return CLSPEC_UNDESCRIBED;
    region->size = size;
    region->flags = flags;
    region->image = image;
    return NULL;
}

const char *clspec_region_of_pointer(const void *pointer, clspec_region *region)
{
    clspec_allocation allocation = clspec_allocation_at(pointer);
    memset(region, 0, sizeof *region);
    region->owner = region->host = allocation.address;
    region->size = allocation.size;
    region->flags = allocation.flags;
    if (!allocation.size)
        return "it gets a pointer that clSVMAlloc did not give, or that has been freed";
    if (allocation.flags & CLSPEC_CL_MEM_SVM_ATOMICS)
        return "it may exchange data with the host while it runs, through SVM atomics";
    return NULL;
}

static int clspec_overlap(uintptr_t a, size_t a_size, uintptr_t b, size_t b_size)
{
    return a < b + b_size && b < a + a_size;
}

#define CLSPEC_NO_BLOCK ((size_t)-1)

/* Widens the block until it holds every region that touches it. */
static void clspec_grow_block(clspec_block *block, size_t number, clspec_region *regions, size_t count)
{
    size_t i = 0;
    while (i < count) {
        clspec_region *region = &regions[i++];
        size_t end = block->origin + block->size;
        if (region->block != CLSPEC_NO_BLOCK || region->owner != block->owner ||
            !clspec_overlap(region->origin, region->size, block->origin, block->size))
            continue;
        region->block = number;
        end = region->origin + region->size > end ? region->origin + region->size : end;
        block->origin = region->origin < block->origin ? region->origin : block->origin;
        block->size = end - block->origin;
        i = 0;
    }
}

const char *clspec_gather_blocks(clspec_region *regions, size_t count, clspec_buffer *blocks)
{
    size_t i, j;
    for (i = 0; i < count; i++) {
        regions[i].block = CLSPEC_NO_BLOCK;
        for (j = 0; j < i; j++) /* Whether such objects share their bytes is up to the driver. */
            if (regions[i].owner != regions[j].owner && regions[i].host && regions[j].host &&
                clspec_overlap(regions[i].host, regions[i].size, regions[j].host, regions[j].size))
                return "two of its memory objects were made from the same host memory";
    }
    for (i = 0; i < count; i++) {
        clspec_block block;
        if (regions[i].block != CLSPEC_NO_BLOCK)
            continue;
        block.owner = regions[i].owner;
        block.origin = regions[i].origin;
        block.size = regions[i].size;
        block.is_shared_virtual = !regions[i].handle;
        regions[i].block = CLSPEC_COUNT(*blocks, clspec_block);
        clspec_grow_block(&block, regions[i].block, regions, count);
        clspec_append(blocks, &block, sizeof block);
    }
    return blocks->failed ? CLSPEC_NO_MEMORY : NULL;
}
