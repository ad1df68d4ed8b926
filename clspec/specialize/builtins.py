"""OpenCL C's own names, by what they can tell a work-item about its group or about other items."""

import re
from functools import lru_cache

# The work-item functions that a remapped copy answers itself. Global ids change only when it is coarsened.
GROUP_FUNCTIONS = frozenset(
    "get_local_id get_local_size get_enqueued_local_size get_local_linear_id get_group_id get_num_groups".split()
)
PADDED_FUNCTIONS = GROUP_FUNCTIONS | {"get_global_size", "get_global_linear_id"}
COARSENED_FUNCTIONS = PADDED_FUNCTIONS | {"get_global_id"}
WORK_ITEM_FUNCTIONS = COARSENED_FUNCTIONS | {"get_global_offset", "get_work_dim"}

# Qualifiers that a type can carry to a kernel which never writes them.
SHARING_QUALIFIERS = ("local", "__local", "volatile", "__volatile", "__volatile__", "pipe")

# What items may use among themselves in a copy that plays whole groups.
WITHIN_GROUP = frozenset(["local", "__local", "barrier"])

_COOPERATING_NAMES = (
    *SHARING_QUALIFIERS,
    *"""barrier to_local mem_fence read_mem_fence write_mem_fence atomic_work_item_fence wait_group_events
    enqueue_kernel enqueue_marker queue_t asm __asm __asm__ read_pipe write_pipe""".split(),
)
_COOPERATING_PREFIXES = """
    work_group_ sub_group_ async_work_group_ get_sub_group_ get_num_sub_groups get_max_sub_group_
    get_enqueued_num_sub_groups memory_scope_work_group memory_scope_sub_group
    intel_ amd_ arm_ qcom_ img_ __builtin_ __nvvm_ __amdil_ __hsail_ __ockl_ __llvm_ __spirv_ __sync_ __atomic_
    __opencl_atomic_ _cl_
""".split()
_HARMLESS = frozenset(
    """work_group_size work_group_size_hint __builtin_expect __builtin_astype __builtin_inff __builtin_inf
    __builtin_huge_valf __builtin_huge_val __builtin_nanf __builtin_nan""".split()
)
_COOPERATING = re.compile("|".join([*_COOPERATING_NAMES, *[rf"{prefix}\w*" for prefix in _COOPERATING_PREFIXES]]))

# A name that token pasting can begin so may be one of those.
COOPERATING_STARTS = (*[f"{name} " for name in _COOPERATING_NAMES], *_COOPERATING_PREFIXES)

LOOPS = frozenset(["for", "while", "do", "goto"])
ATOMIC = re.compile(r"atom(?:ic)?_\w+")

_SCALARS = "char uchar short ushort int uint long ulong half float double".split()
_WIDTHS = ("", "2", "3", "4", "8", "16")
_KEYWORDS = """
    bool size_t ptrdiff_t unsigned signed void const restrict __restrict static inline kernel __kernel
    global __global constant __constant private __private true false INFINITY NAN FLT_MAX FLT_MIN
    if for while switch return sizeof vec_step defined else do case typedef struct union typeof __typeof__ _Pragma
    __attribute__ aligned packed always_inline noinline vec_type_hint work_group_size_hint reqd_work_group_size
    kernel_exec __kernel_exec max_constant_size opencl_unroll_hint
"""
_FUNCTIONS = """
    printf prefetch abs abs_diff add_sat all any bitselect cbrt ceil clamp clz copysign cross ctz degrees distance dot
    erf erfc fabs fdim floor fma fmax fmin fmod fract frexp hadd hypot ilogb ldexp length lgamma lgamma_r mad
    mad24 mad_hi mad_sat max maxmag min minmag mix modf mul24 mul_hi nan nextafter normalize popcount pow
    pown powr radians remainder remquo rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign
    signbit sincos smoothstep sqrt step sub_sat tgamma trunc upsample
"""

# Keywords and types: no function has such a name, and none of them leads anywhere.
INERT = frozenset([scalar + width for scalar in _SCALARS for width in _WIDTHS] + _KEYWORDS.split())

_FAMILIES = re.compile(
    r"(?:convert|as)_(?:u?(?:char|short|int|long)|half|float|double|size_t)\d*(?:_sat)?(?:_rt[eznp])?"
    r"|(?:native|half)_(?:cos|sin|tan|divide|recip|r?sqrt|powr|(?:exp|log)(?:2|10)?)|fast_(?:distance|length|normalize)"
    r"|atom(?:ic)?_(?:fetch_)?(?:add|sub|xchg|inc|dec|cmpxchg|min|max|and|or|xor|load|store|exchange"
    r"|compare_exchange_(?:strong|weak))(?:_explicit)?|(?:read|write)_image(?:f|i|ui|h)"
    r"|get_image_(?:width|height|depth|dim|array_size|channel_data_type|channel_order)"
    r"|v(?:load|store)(?:a?_half)?\d*(?:_rt[eznp])?"
    r"|is(?:equal|notequal|greater|greaterequal|less|lessequal|lessgreater|finite|inf|nan|normal|ordered|unordered)"
    r"|a?(?:sin|cos|tan)(?:h|pi|2|2pi)?|(?:exp|log)(?:2|10|m1|1p|b)?"
)
_KNOWN = INERT.union(_FUNCTIONS.split(), _HARMLESS, WITHIN_GROUP, WORK_ITEM_FUNCTIONS)


@lru_cache(maxsize=65536)
def cooperates(word: str) -> bool:
    """Whether a word can tie a work-item to others, or is a vendor's, whose meaning is not known."""
    return word not in _HARMLESS and bool(_COOPERATING.fullmatch(word))


@lru_cache(maxsize=4096)
def is_built_in(word: str) -> bool:
    """Whether a word before a parenthesis is a keyword, a type, or a standard function that a proof may accept."""
    return word in _KNOWN or bool(_FAMILIES.fullmatch(word))
