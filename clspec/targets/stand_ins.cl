/* Built-ins that libclc lacks, and the commonest ones for where it is not installed.
 *
 * A call to a function that is not linked makes clang assume the worst about registers. These bodies need about
 * what the real ones do. They are only ever measured, never run.
 */

#define BUILT_IN __attribute__((overloadable, always_inline))
#define VECTOR(type, n) typedef type type##n __attribute__((ext_vector_type(n)));

typedef unsigned int uint;
typedef unsigned long size_t;
VECTOR(int, 2) VECTOR(int, 4) VECTOR(uint, 4) VECTOR(float, 2) VECTOR(float, 4)

#define BY_AXIS(name, prefix)                                                      \
    BUILT_IN size_t name(uint axis)                                                \
    {                                                                              \
        return axis == 0 ? prefix##_x() : axis == 1 ? prefix##_y() : prefix##_z(); \
    }
BY_AXIS(get_local_id, __builtin_amdgcn_workitem_id)
BY_AXIS(get_group_id, __builtin_amdgcn_workgroup_id)
BY_AXIS(get_local_size, __builtin_amdgcn_workgroup_size)
BY_AXIS(get_enqueued_local_size, __builtin_amdgcn_workgroup_size)
BY_AXIS(get_global_size, __builtin_amdgcn_grid_size)

BUILT_IN size_t get_global_offset(uint axis) { return ((__constant size_t *)__builtin_amdgcn_implicitarg_ptr())[5 + axis]; }
BUILT_IN size_t get_num_groups(uint axis) { return (uint)get_global_size(axis) / (uint)get_local_size(axis); }
BUILT_IN size_t get_global_id(uint axis)
{
    return get_group_id(axis) * get_local_size(axis) + get_local_id(axis) + get_global_offset(axis);
}
BUILT_IN size_t get_local_linear_id(void)
{
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

BUILT_IN void barrier(uint flags)
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
BUILT_IN void work_group_barrier(uint flags) { barrier(flags); }

/* An image instruction takes its coordinates and gives four values, much as a load from a scalar base does. */
__attribute__((always_inline)) __constant void *__translate_sampler_initializer(int bits) { return (__constant void *)(size_t)bits; }

BUILT_IN static uint place(int at) { return at; }
BUILT_IN static uint place(int2 at) { return at.x | at.y << 14; }
BUILT_IN static uint place(int4 at) { return at.x | at.y << 9 | at.z << 18; }
BUILT_IN static uint place(float at) { return (int)at; }
BUILT_IN static uint place(float2 at) { return place(__builtin_convertvector(at, int2)); }
BUILT_IN static uint place(float4 at) { return place(__builtin_convertvector(at, int4)); }

#define PIXEL(type, image, at) *(__global type *)((__global char *)__builtin_astype(image, size_t) + place(at) * 16)

#define PIXELS(suffix, type, kind, whole, real)                                                                 \
    BUILT_IN type read_image##suffix(__read_only kind image, whole at) { return PIXEL(type, image, at); }       \
    BUILT_IN type read_image##suffix(__read_only kind image, sampler_t s, whole at) { return PIXEL(type, image, at); } \
    BUILT_IN type read_image##suffix(__read_only kind image, sampler_t s, real at) { return PIXEL(type, image, at); }  \
    BUILT_IN void write_image##suffix(__write_only kind image, whole at, type value) { PIXEL(type, image, at) = value; }

#define EXTENT(name, kind, n)                                                                              \
    BUILT_IN int name(__read_only kind image) { return __builtin_astype(image, __constant int *)[n]; }     \
    BUILT_IN int name(__write_only kind image) { return __builtin_astype(image, __constant int *)[n]; }

#define IMAGE(kind, whole, real)            \
    PIXELS(f, float4, kind, whole, real)    \
    PIXELS(i, int4, kind, whole, real)      \
    PIXELS(ui, uint4, kind, whole, real)    \
    EXTENT(get_image_width, kind, 0)        \
    EXTENT(get_image_height, kind, 1)       \
    EXTENT(get_image_depth, kind, 2)

IMAGE(image1d_t, int, float)
IMAGE(image1d_buffer_t, int, float)
IMAGE(image1d_array_t, int2, float2)
IMAGE(image2d_t, int2, float2)
IMAGE(image2d_array_t, int4, float4)
IMAGE(image3d_t, int4, float4)
