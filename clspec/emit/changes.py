"""How each kind of copy differs from its original: the macros around it, and the edits in it."""

from collections.abc import Sequence
from functools import cache
from math import prod
from typing import NamedTuple

from clspec.emit.layout import Layout
from clspec.emit.steps import Cut, Edit, Helper, Kind, Override, Steps, marker
from clspec.model import UNROLL_ALL, Copy, Parameter, Remap, Size, size_suffix
from clspec.specialize.additions import Redirect
from clspec.specialize.parameters import Pointer

_UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_REQUIRED_SIZE = ("reqd_work_group_size", "__reqd_work_group_size__")
_NARROW = 1 << 30  # Below this, a padded and coarsened index fits in an int.
_PRODUCTS = [
    Override(name, (f"(...) clspec_{name}(__VA_ARGS__)",), "CLSPEC_HAS_PRODUCTS") for name in ("mul24", "mad24")
]


class Changes(NamedTuple):
    overrides: list[Override]
    edits: list[Edit]
    conditions: Steps  # each starts with ` && `

    def __or__(self, other: "Changes") -> "Changes":
        return Changes(self.overrides + other.overrides, self.edits + other.edits, self.conditions + other.conditions)


def _mask(extent: int) -> int:
    return (1 << (extent - 1).bit_length()) - 1


@cache
def _constant(name: str, size: Size) -> Override:
    """Masking an id changes nothing, but tells the compiler its range, which lets it unroll strided loops."""
    if name == "get_local_id":
        x, y, z = map(_mask, size)
        return Override(name, (f"(d) clspec_local_id(d, {x}, {y}, {z})",))
    return Override(name, (f"(d) clspec_local_size(d, {size[0]}, {size[1]}, {size[2]})",))


def _aligned(layout: Layout, space: str, pointers: Sequence[Pointer]) -> list[Edit]:
    """Declares pointer arguments as aligned to 16 bytes, so that unrolled loops can load four items at once.

    A driver goes by the type that is pointed to. The user's parameter becomes a variable at the start of the body.
    """
    edits: list[Edit] = []
    variables: Steps = []
    for number, (start, type_end, end, is_restrict) in enumerate(pointers):
        name = f"clspec_{space}_{number}"
        parameter = f"__{space} int4 *{'restrict ' * is_restrict}{name} CLSPEC_ALIGNED"
        edits.append(Edit(start, end, [parameter, Cut(Kind.NEWLINES, start, end)]))
        variables += [" ", Cut(Kind.WORDS, start, end), " __attribute__((unused)) = ("]
        variables += [Cut(Kind.WORDS, start, type_end), f"){name};"]
    return edits and edits + [Edit(at, at, variables) for at in layout.bodies]


def for_size(layout: Layout, size: Size) -> Changes:
    """Folds the local size, also in the clones of helpers. A helper that has no clone gives the same answers."""
    suffix = size_suffix(size)
    overrides = [_constant(name, size) for name in layout.folded]
    overrides += [
        Override(Helper(name), ("(...) CLSPEC_NAME(", Helper(name), f", {suffix})(__VA_ARGS__)"), marker(name, suffix))
        for name in layout.helpers
    ]
    return Changes(overrides, _aligned(layout, "local", layout.pointers), [])


def _with_parameter(layout: Layout, parameter: str) -> list[Edit]:
    return [
        Edit(end, end, [f", {parameter}"])
        if start is None
        else Edit(start, end, [Cut(Kind.NEWLINES, start, end), parameter])
        for start, end in layout.lists
    ]


def _redirected(redirects: tuple[Redirect, ...]) -> Changes:
    """Passes `clspec_item` on. The copy is left out unless every one of these calls is redirected."""
    changes = Changes([], [], [" && defined(CLSPEC_CAN_REMAP)"])
    for name, suffix, has_parameters in redirects:
        if suffix:
            rest = "(...)", "__VA_ARGS__, clspec_item"
            parameters, arguments = rest if has_parameters else ("()", "clspec_item")
            call = (f"{parameters} CLSPEC_NAME(", Helper(name), f", {suffix})({arguments})")
            changes.overrides.append(Override(Helper(name), call))
            changes.conditions.extend([f" && defined({marker(name, suffix)}) && !defined(", Helper(name), ")"])
        else:
            call_text = f"() clspec_{name}(clspec_item)" if "linear" in name else f"(d) clspec_{name}(d, clspec_item)"
            changes.overrides.append(Override(name, (call_text,)))
            changes.conditions.append(f" && !defined({name})")
    return changes


def for_item_clone(layout: Layout, redirects: tuple[Redirect, ...]) -> Changes:
    return _redirected(redirects) | Changes([], _with_parameter(layout, "clspec_work_item clspec_item"), [])


def _index(copy: Copy, remap: Remap, d: int) -> str:
    """The application's index along one dimension, less its offset, in turn `clspec_turn` of the coarsening loop."""
    highest = copy.assumes.global_size or (copy.assumes.ranges and copy.assumes.ranges[1])
    if not remap.group:
        return f"clspec_index({d})"
    group, count = remap.group[d], remap.coarsening[d]
    if highest and highest[d] == group == count == 1:
        return "0"
    cast = "(uint)" if highest and highest[d] < _NARROW else ""
    number, lane = f"{cast}clspec_own_group_id({d})", f"{cast}clspec_own_local_id({d})"
    # Known bounds remove the body's own range checks from between the items, so that their loads can go out together.
    # With one item each, they only turn additions into ORs, which can make a loop many times slower on NVIDIA.
    if cast and (folded := copy.assumes.global_size) and remap.is_coarsened:
        number, lane = f"clspec_below({number}, {-(-folded[d] // (group * count))})", f"clspec_below({lane}, {group})"
    if remap.whole_groups:  # Then the compiler can tell the local id and the group's id from the index.
        lane = f"({lane} & {_mask(group)})"
    base, lane = f"{number} * {group * count}", lane if group > 1 else "0"
    turn = f"clspec_turn / {prod(remap.coarsening[:d])} % {count}" if count > 1 else "0"
    return f"{base} + {lane} * {count} + {turn}" if remap.adjacent else f"{base} + {turn} * {group} + {lane}"


def _play(copy: Copy, remap: Remap) -> str:
    """Statements that set `clspec_item`, and skip an item that the application did not ask for."""
    folded, local = copy.assumes.global_size, copy.assumes.size
    members = [_index(copy, remap, d) for d in range(3)]
    members += map(str, folded) if folded else [f"clspec_extent(clspec_range, {d})" for d in range(3)]
    members += map(str, local) if local else [f"clspec_extent(clspec_range, {d})" for d in range(4, 7)]
    members.append("0" if folded else "1")  # A folded range has no offset.
    tests = [
        f"clspec_item.clspec_index{d} >= clspec_item.clspec_global{d}"
        for d in range(3)
        if members[d] != "0"
        and not (folded and remap.group and folded[d] % (remap.group[d] * remap.coarsening[d]) == 0)
    ]
    test = f" if ({' || '.join(tests)}) return;" if tests else ""
    return f" const clspec_work_item clspec_item = clspec_make_item({', '.join(members)});{test}"


def _renamed(copy: Copy) -> dict[int, Parameter]:
    """The parameters that the body gets as variables: to fold them, to restrict them, or afresh for each item."""
    folded = {integer.number for integer in copy.assumes.integers}
    is_coarsened = copy.remap and copy.remap.is_coarsened
    return {
        number: parameter
        for number, parameter in enumerate(copy.parameters)
        if parameter.kind in ("buffer", "value", "opaque")
        and (is_coarsened or number in folded or (copy.assumes.disjoint and parameter.kind == "buffer"))
    }


def _parameters(copy: Copy) -> tuple[list[Override], str, str]:
    """Macros that rename parameters in the head, what ends them at the body, and the body's variables."""
    overrides, ending, variables = [], "", ""
    values = {integer.number: integer for integer in copy.assumes.integers}
    for number, (name, kind) in _renamed(copy).items():
        given = value = f"clspec_argument_{number}"
        overrides.append(Override(name, (f" {'restrict ' * (copy.assumes.disjoint and kind == 'buffer')}{given}",)))
        ending += f' CLSPEC_PRAGMA(pop_macro("{name}")) CLSPEC_PRAGMA(push_macro("{name}"))'
        if integer := values.get(number):
            value = f"({_UNSIGNED[integer.size]}){integer.value:#x}ul"
            variables += f" switch ({given}) {{ default:; }}"  # Anything but an integer does not compile.
        variables += f" __typeof__({given}) {name} = {value};"
    return overrides, ending, variables


def _turns(layout: Layout, remap: Remap) -> tuple[Changes, str, str]:
    """What a loop over the played items needs, its start, and its end.

    Whole groups take their turns by a `goto`, since only a kernel's outermost block can declare `__local` variables.
    The last turn needs no barrier, but PoCL miscompiles one under a condition.
    """
    changes = Changes([Override("return", (" goto clspec_next_item",))], [], [" && !defined(return)"])
    turns = prod(remap.coarsening)
    if not remap.whole_groups:
        loop = f"for (uint clspec_turn = 0; clspec_turn < {turns}; clspec_turn++)"
        return changes, f" CLSPEC_PRAGMA(unroll) {loop} {{", " clspec_next_item:; } "
    again = f"barrier(CLK_LOCAL_MEM_FENCE); if (++clspec_turn < {turns}) goto clspec_next_turn;"
    changes |= Changes([], _aligned(layout, "local", layout.pointers), [])
    return changes, " uint clspec_turn = 0; clspec_next_turn:;", f" clspec_next_item: {again} "


def for_special(layout: Layout, copy: Copy, redirects: tuple[Redirect, ...]) -> Changes:
    """A remapped or tuned copy. Its body is the original's, after the code that prepares for it.

    Only the coarsening of items, or a pragma that must open a block, puts the body in a block of its own. It could not
    declare `__local` or `__constant` variables there.
    """
    overrides, opening, variables = _parameters(copy)
    changes, closing = Changes(overrides, [], [f" && !defined({override.name})" for override in overrides]), ""
    if copy.assumes.aligned:
        changes.edits.extend(_aligned(layout, "global", [each._replace(is_restrict=True) for each in layout.buffers]))
    needs_block = layout.has_opening_pragma
    if remap := copy.remap:
        changes |= _redirected(redirects) | Changes([], _with_parameter(layout, "clspec_extents clspec_range"), [])
        if remap.is_coarsened:
            needed, start, closing = _turns(layout, remap)
            changes, opening, needs_block = changes | needed, opening + start, needs_block or not remap.whole_groups
        opening += _play(copy, remap)
    elif copy.size:
        changes |= for_size(layout, copy.size)
    if needs_block:
        variables, closing = variables + " {", " }" + (closing or " ")
    if not remap and layout.folded and (folded := copy.assumes.global_size):
        extents = ", ".join(map(str, folded))
        changes.overrides.append(Override("get_global_size", (f"(d) clspec_global_size(d, {extents})",)))
    changes.edits.extend(Edit(at, at, [opening + variables]) for at in layout.bodies)
    changes.edits.extend(Edit(at, at, [closing]) for at in layout.ends if closing)
    return changes | _tuned(layout, copy) if copy.is_tuned else changes


def _tuned(layout: Layout, copy: Copy) -> Changes:
    """A size that the original requires gives way to the copy's own group."""
    overrides = [*_PRODUCTS]
    if copy.remap and copy.remap.group:
        overrides += [Override(name, (f"(...) {name}{copy.remap.group}",)) for name in _REQUIRED_SIZE]
    is_full = copy.unroll == UNROLL_ALL
    hint = "CLSPEC_PRAGMA(unroll) " if is_full else f"CLSPEC_PRAGMA(unroll {copy.unroll}) "
    loops = [at for at, is_innermost in layout.loops if copy.unroll and (is_innermost or is_full)]
    return Changes(overrides, [Edit(at, at, [hint]) for at in loops], [])
