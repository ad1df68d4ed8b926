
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
#ifdef __has_attribute
#if __has_attribute(align_value)
#define CLSPEC_ALIGNED __attribute__((align_value(16)))
#endif
#endif
#ifndef CLSPEC_ALIGNED
#define CLSPEC_ALIGNED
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
#if __OPENCL_C_VERSION__ >= 110 && (!defined(__EMBEDDED_PROFILE__) || defined(cles_khr_int64))
#ifndef get_global_id
#define CLSPEC_CAN_PAD
#endif
CLSPEC_INLINE size_t clspec_global_size(unsigned clspec_d, ulong4 clspec_n)
{
    return clspec_d == 0 ? clspec_n.s0 : clspec_d == 1 ? clspec_n.s1 : clspec_d == 2 ? clspec_n.s2 : get_global_size(clspec_d);
}
CLSPEC_INLINE int clspec_is_padding(ulong4 clspec_n)
{
    return get_global_id(0) - get_global_offset(0) >= clspec_n.s0 ||
           (get_work_dim() > 1 && (get_global_id(1) - get_global_offset(1) >= clspec_n.s1 ||
                                   (get_work_dim() > 2 && get_global_id(2) - get_global_offset(2) >= clspec_n.s2)));
}
#endif
#endif
#endif
