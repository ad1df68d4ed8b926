
#if !defined(CLSPEC_NO_COPIES) && !defined(CLSPEC_NAME)
#define CLSPEC_ABSENT
#pragma push_macro("CLSPEC_ABSENT")
#undef CLSPEC_ABSENT
#pragma pop_macro("CLSPEC_ABSENT")
#if !defined(CLSPEC_ABSENT) || !(defined(__OPENCL_VERSION__) || defined(__OPENCL_C_VERSION__) || defined(__OPENCL_CPP_VERSION__))
#define CLSPEC_NO_COPIES
#else
#define CLSPEC_PASTE(name, suffix) name##suffix
#define CLSPEC_NAME(name, suffix) CLSPEC_PASTE(name, suffix)
#define CLSPEC_QUOTE(name) #name
#define CLSPEC_STRING(name) CLSPEC_QUOTE(name)
#define CLSPEC_PRAGMA(text) _Pragma(#text)
#define CLSPEC_CANNOT_COPY clspec_cannot_copy_this_kernel @
#ifdef CLSPEC_REMAP
#undef CLSPEC_OPTIONAL
#define CLSPEC_OPTIONAL (-1)
#elif !defined(CLSPEC_OPTIONAL)
#define CLSPEC_OPTIONAL 1000
#endif
#ifdef __has_attribute
#if __has_attribute(align_value)
#define CLSPEC_ALIGNED __attribute__((align_value(16)))
#endif
#endif
#ifndef CLSPEC_ALIGNED
#define CLSPEC_ALIGNED
#endif
#if defined(__has_builtin) && !defined(__SPIR__) /* Oclgrind does not know the intrinsic. */
#if __has_builtin(__builtin_assume)
#define CLSPEC_ASSUME(fact) __builtin_assume(fact)
#endif
#endif
#ifndef CLSPEC_ASSUME
#define CLSPEC_ASSUME(fact)
#endif
#if __OPENCL_C_VERSION__ >= 120
#define CLSPEC_INLINE static inline __attribute__((always_inline, unused))
#else
#define CLSPEC_INLINE inline __attribute__((always_inline))
#endif
CLSPEC_INLINE size_t clspec_local_size(unsigned clspec_d, size_t clspec_x, size_t clspec_y, size_t clspec_z)
{
    return clspec_d == 0 ? clspec_x : clspec_d == 1 ? clspec_y : clspec_d == 2 ? clspec_z : get_local_size(clspec_d);
}
CLSPEC_INLINE size_t clspec_local_id(unsigned clspec_d, size_t clspec_x, size_t clspec_y, size_t clspec_z)
{
#if defined(__NV_CL_C_VERSION) || defined(__NVPTX__)
    return get_local_id(clspec_d) & (clspec_d == 0 ? clspec_x : clspec_d == 1 ? clspec_y : clspec_z);
#else /* A mask would keep a CPU's compiler from vectorizing across work-items. */
    return (void)clspec_x, (void)clspec_y, (void)clspec_z, get_local_id(clspec_d);
#endif
}
#ifdef __NV_CL_C_VERSION
/* NVIDIA's mul24 and mad24 multiply all 32 bits, in inline assembly that hides indices from its own optimizer. */
#define CLSPEC_HAS_PRODUCTS
#define CLSPEC_PRODUCTS(type, bits) \
    CLSPEC_INLINE __attribute__((overloadable)) type clspec_mul24(type clspec_a, type clspec_b) \
    { \
        return as_##type(as_##bits(clspec_a) * as_##bits(clspec_b)); \
    } \
    CLSPEC_INLINE __attribute__((overloadable)) type clspec_mad24(type clspec_a, type clspec_b, type clspec_c) \
    { \
        return as_##type(as_##bits(clspec_a) * as_##bits(clspec_b) + as_##bits(clspec_c)); \
    }
#define CLSPEC_WIDTH(n) CLSPEC_PRODUCTS(int##n, uint##n) CLSPEC_PRODUCTS(uint##n, uint##n)
CLSPEC_WIDTH() CLSPEC_WIDTH(2) CLSPEC_WIDTH(3) CLSPEC_WIDTH(4) CLSPEC_WIDTH(8) CLSPEC_WIDTH(16)
#endif
CLSPEC_INLINE size_t clspec_global_size(unsigned clspec_d, size_t clspec_x, size_t clspec_y, size_t clspec_z)
{
    return clspec_d == 0 ? clspec_x : clspec_d == 1 ? clspec_y : clspec_d == 2 ? clspec_z : get_global_size(clspec_d);
}
#if __OPENCL_C_VERSION__ >= 110 && (!defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64))
#define CLSPEC_CAN_REMAP
typedef ulong8 clspec_extents;
CLSPEC_INLINE size_t clspec_extent(clspec_extents clspec_range, unsigned clspec_d)
{
    union { /* Hashes and random number generators have macros named s0 to s7. */
        clspec_extents clspec_vector;
        ulong clspec_lanes[8];
    } clspec_both;
    clspec_both.clspec_vector = clspec_range;
    return clspec_both.clspec_lanes[clspec_d];
}
/* The application's work-item that a remapped copy plays: its global id less the offset, and the sizes asked for. */
typedef struct {
    size_t clspec_index0, clspec_index1, clspec_index2;
    size_t clspec_global0, clspec_global1, clspec_global2;
    size_t clspec_local0, clspec_local1, clspec_local2;
    int clspec_has_offset;
} clspec_work_item;
CLSPEC_INLINE clspec_work_item clspec_make_item(size_t clspec_i0, size_t clspec_i1, size_t clspec_i2, size_t clspec_g0,
                                                size_t clspec_g1, size_t clspec_g2, size_t clspec_l0, size_t clspec_l1,
                                                size_t clspec_l2, int clspec_has_offset)
{
    clspec_work_item clspec_item = {clspec_i0, clspec_i1, clspec_i2, clspec_g0, clspec_g1,
                                    clspec_g2, clspec_l0, clspec_l1, clspec_l2, clspec_has_offset};
    return clspec_item;
}
CLSPEC_INLINE size_t clspec_index(unsigned clspec_d)
{
    return clspec_d < get_work_dim() ? get_group_id(clspec_d) * get_local_size(clspec_d) + get_local_id(clspec_d) : 0;
}
/* The copy's own ids. Inside it, the built-in names are macros that answer as the application asked. */
CLSPEC_INLINE size_t clspec_own_group_id(unsigned clspec_d) { return get_group_id(clspec_d); }
CLSPEC_INLINE size_t clspec_own_local_id(unsigned clspec_d) { return get_local_id(clspec_d); }
CLSPEC_INLINE uint clspec_below(uint clspec_id, uint clspec_bound)
{
    CLSPEC_ASSUME(clspec_id < clspec_bound);
    return (void)clspec_bound, clspec_id;
}
#define CLSPEC_ALONG(member) \
    (clspec_d == 0 ? clspec_item.member##0 : clspec_d == 1 ? clspec_item.member##1 : clspec_item.member##2)
#define CLSPEC_ANSWER(answer, function, value) \
    CLSPEC_INLINE size_t answer(unsigned clspec_d, clspec_work_item clspec_item) \
    { \
        return clspec_d < 3 ? (value) : function(clspec_d); \
    }
CLSPEC_ANSWER(clspec_get_global_id, get_global_id,
              (clspec_item.clspec_has_offset ? get_global_offset(clspec_d) : 0) + CLSPEC_ALONG(clspec_index))
CLSPEC_ANSWER(clspec_get_global_size, get_global_size, CLSPEC_ALONG(clspec_global))
CLSPEC_ANSWER(clspec_get_local_id, get_local_id, CLSPEC_ALONG(clspec_index) % CLSPEC_ALONG(clspec_local))
CLSPEC_ANSWER(clspec_get_local_size, get_local_size, CLSPEC_ALONG(clspec_local))
CLSPEC_ANSWER(clspec_get_enqueued_local_size, get_local_size, CLSPEC_ALONG(clspec_local))
CLSPEC_ANSWER(clspec_get_group_id, get_group_id, CLSPEC_ALONG(clspec_index) / CLSPEC_ALONG(clspec_local))
CLSPEC_ANSWER(clspec_get_num_groups, get_num_groups, CLSPEC_ALONG(clspec_global) / CLSPEC_ALONG(clspec_local))
CLSPEC_INLINE size_t clspec_get_global_linear_id(clspec_work_item clspec_item)
{
    return (clspec_item.clspec_index2 * clspec_item.clspec_global1 + clspec_item.clspec_index1) *
               clspec_item.clspec_global0 + clspec_item.clspec_index0;
}
CLSPEC_INLINE size_t clspec_get_local_linear_id(clspec_work_item clspec_item)
{
    return (clspec_get_local_id(2, clspec_item) * clspec_item.clspec_local1 + clspec_get_local_id(1, clspec_item)) *
               clspec_item.clspec_local0 + clspec_get_local_id(0, clspec_item);
}
#endif
#endif
#endif
