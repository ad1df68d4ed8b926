"""OpenCL C's own names, by whether they can tell a work-item anything about its group."""

import re
from functools import lru_cache

_SCALARS = "char uchar short ushort int uint long ulong half float double"
_OTHER_INERT = """
    bool size_t ptrdiff_t unsigned signed void const volatile restrict __restrict static inline
    global __global constant __constant private __private true false INFINITY NAN FLT_MAX FLT_MIN
"""
_FREE_NAMES = """
    if for while switch return sizeof vec_step defined else do case __attribute__ aligned vec_type_hint
    work_group_size_hint kernel_exec __kernel_exec max_constant_size opencl_unroll_hint _Pragma __builtin_expect
    typeof __typeof__ printf prefetch
    abs abs_diff add_sat all any bitselect cbrt ceil clamp clz copysign cross ctz degrees distance dot erf
    erfc fabs fdim floor fma fmax fmin fmod fract frexp hadd hypot ilogb ldexp length lgamma lgamma_r mad
    mad24 mad_hi mad_sat max maxmag min minmag mix modf mul24 mul_hi nan nextafter normalize popcount pow
    pown powr radians remainder remquo rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign
    signbit sincos smoothstep sqrt step sub_sat tgamma trunc upsample mem_fence read_mem_fence write_mem_fence
"""

# Words that can be put anywhere in a kernel without tying it to its group.
INERT = frozenset(
    [f"{scalar}{width}" for scalar in _SCALARS.split() for width in ("", 2, 3, 4, 8, 16)] + _OTHER_INERT.split()
)

_GROUP = re.compile(
    r"(?:__)?local|barrier|to_local|enqueue_kernel|wait_group_events|_*asm_*|CLK_LOCAL_MEM_FENCE"
    r"|get_(?:local_|group_id|num_groups|enqueued_|global_linear_id)\w*"
    r"|(?:async_|intel_|memory_scope_|get_(?:num_|max_)?)?(?:work|sub)_group(?:s|_(?!size\b|size_hint)\w+)?"
    r"|get_\w*sub_group_size"
)

_FREE_FAMILIES = re.compile(
    r"(?:convert|as)_(?:u?(?:char|short|int|long)|half|float|double|size_t)\d*(?:_sat)?(?:_rt[eznp])?"
    r"|(?:native|half)_(?:cos|sin|tan|divide|recip|r?sqrt|powr|(?:exp|log)(?:2|10)?)|fast_(?:distance|length|normalize)"
    r"|atom(?:ic)?_(?:fetch_)?(?:add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor|load|store|exchange"
    r"|compare_exchange_(?:strong|weak))(?:_explicit)?|(?:read|write)_image(?:f|i|ui|h)"
    r"|get_image_(?:width|height|depth|dim|array_size|channel_data_type|channel_order)"
    r"|v(?:load|store)(?:a?_half)?\d*(?:_rt[eznp])?"
    r"|is(?:equal|notequal|greater|greaterequal|less|lessequal|lessgreater|finite|inf|nan|normal|ordered|unordered)"
    r"|a?(?:sin|cos|tan)(?:h|pi|2|2pi)?|(?:exp|log)(?:2|10|m1|1p|b)?|get_global_(?:id|size|offset)|get_work_dim"
)
_FREE = INERT.union(_FREE_NAMES.split())


@lru_cache(maxsize=4096)
def is_of_group(word: str) -> bool:
    return bool(_GROUP.fullmatch(word))


@lru_cache(maxsize=4096)
def is_free_call(word: str) -> bool:
    """Whether a word before a parenthesis is a keyword, a type, or a built-in that knows nothing of groups."""
    return word in _FREE or bool(_FREE_FAMILIES.fullmatch(word))
