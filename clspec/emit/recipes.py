"""Works out the text that goes on either side of a definition.

A recipe names spans of the user's text and never holds it, so that the dispatcher can follow the same
recipe on the text that the application loads. The original is never changed: its copies come after it.
Macros that it changes are pushed before it, and each copy pops them, so all start from the same state.
"""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from operator import itemgetter
from typing import NamedTuple

from clspec.emit.layout import Layout
from clspec.kernels.keys import crc
from clspec.model import CLOSING, OPENING, Size, copy_suffix
from clspec.resources import TEMPLATES
from clspec.specialize.hazards import FUNCTION_NAMES
from clspec.specialize.orders import Guard


class Kind(IntEnum):
    """`templates/dispatcher/source/table.h` says what each does."""

    TEXT = 0
    BYTES = 1
    NEWLINES = 2
    WORDS = 3
    LINE = 4
    HELPER = 5


class Cut(NamedTuple):
    """A step that takes something from the source, by the marks of a layout."""

    kind: Kind
    start: int
    end: int = 0


class Helper(NamedTuple):
    """A step that gives a helper's name, or a name that is always a macro if the source lacks the helper."""

    name: str


Step = str | Cut | Helper
Steps = list[Step]


class Block(NamedTuple):
    """One copy or clone."""

    suffix: str  # of the names that it defines
    switch: str  # for a guarded one, the macro that compiles it
    before: Steps
    after: Steps


class _Edit(NamedTuple):
    start: int
    end: int
    steps: Steps


class _Override(NamedTuple):
    """A macro that is defined for the length of one copy, unless the user's code has it."""

    name: Step
    rest: tuple[Step, ...]
    marker: str = ""  # a macro that must be defined


@cache
def prelude() -> str:
    with open(os.path.join(TEMPLATES, "prelude.cl"), encoding="ascii") as stream:
        return f"{OPENING}{stream.read()}#line 1\n{CLOSING}"


def enclosure(resume: int) -> tuple[Steps, Steps]:
    """What puts steps under the switch for all copies. The source goes on at the mark `resume`."""
    return [f"{OPENING}\n#ifndef CLSPEC_NO_COPIES\n"], ["#endif\n#line ", Cut(Kind.LINE, resume), f"\n{CLOSING}"]


def _marker(name: str, suffix: str) -> str:
    return f"CLSPEC_HAS_{crc(name):08x}{suffix}"


@cache
def _attribute(size: Size | None) -> str:
    return f"__attribute__((reqd_work_group_size({size[0]}, {size[1]}, {size[2]}))) " if size else ""


@cache
def _built_in(name: str, size: Size) -> _Override:
    """Masking an id changes nothing, but tells the compiler its range, which lets it unroll strided loops."""
    if name == "get_local_id":
        x, y, z = ((1 << (extent - 1).bit_length()) - 1 for extent in size)
        return _Override(name, (f"(d) clspec_local_id(d, {x}, {y}, {z})",))
    return _Override(name, (f"(d) clspec_local_size(d, {size[0]}, {size[1]}, {size[2]})",))


def _merged(steps: Iterable[Step]) -> Steps:
    out: Steps = []
    for step in steps:
        if type(step) is str and out and type(last := out[-1]) is str:
            out[-1] = last + step
        else:
            out.append(step)
    return out


@lru_cache(maxsize=1024)
def _overriding(overrides: tuple[_Override, ...]) -> tuple[Steps, Steps]:
    """What defines the macros, and what restores them."""
    opening: Steps = []
    closing: Steps = []
    for name, rest, marker in overrides:
        test: Steps = [f"#if defined({marker}) && !defined(", name, ")"] if marker else ["#ifndef ", name]
        opening += ['#pragma push_macro("', name, '")\n', *test, "\n#define ", name, *rest, "\n#endif\n"]
        closing += ['#pragma pop_macro("', name, '")\n']
    return _merged(opening), _merged(closing)


def _aligning(layout: Layout) -> list[_Edit]:
    """Has the driver align `__local` arguments to 16 bytes, so that unrolled loops can load four items at once.

    A driver aligns by the type that is pointed to. The user's parameter becomes the body's first variable.
    """
    edits: list[_Edit] = []
    variables: Steps = []
    for number, (start, type_end, end, is_restrict) in enumerate(layout.pointers):
        name = f"clspec_local_{number}"
        parameter = f"__local int4 *{'restrict ' * is_restrict}{name} CLSPEC_ALIGNED"
        edits.append(_Edit(start, end, [parameter, Cut(Kind.NEWLINES, start, end)]))
        variables += [" ", Cut(Kind.WORDS, start, end), " __attribute__((unused)) = ("]
        variables += [Cut(Kind.WORDS, start, type_end), f"){name};"]
    return edits and edits + [_Edit(at, at, variables) for at in layout.bodies]


def _redirection(name: str, suffix: str, parameters: str, arguments: str, marker: str = "") -> _Override:
    """Has calls of a helper reach its clone."""
    return _Override(Helper(name), (f"({parameters}) CLSPEC_NAME(", Helper(name), f", {suffix})({arguments})"), marker)


class _Writer:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.changed: dict[str, Step] = {name: Cut(Kind.WORDS, *at) if at else name for name, at in layout.changed}
        self.name: Step = layout.name if isinstance(layout.name, str) else Cut(Kind.WORDS, *layout.name)
        named = [name for name in FUNCTION_NAMES if self.name and (name == "__func__" or name in layout.mentioned)]
        self.naming = _overriding(tuple([_Override(name, (" CLSPEC_STRING(", self.name, ")")) for name in named]))

    def steps(self, suffix: str, overrides: list[_Override], edits: list[_Edit]) -> tuple[Steps, Steps]:
        """Those before the original and those after it."""
        helper, changed = self.layout.helper, self.changed
        before: Steps = [step for name in changed.values() for step in ('#pragma push_macro("', name, '")\n')]
        after: Steps = ["/* ", self.name, f"{suffix} */\n"] if self.name and not helper else []
        after += [step for name in changed.values() for step in ('#pragma pop_macro("', name, '")\n')]
        kept = [o for o in overrides if (o.name.name if isinstance(o.name, Helper) else o.name) not in changed]
        opening, closing = _overriding(tuple(kept))
        after += [*opening, *self.naming[0], "#line ", Cut(Kind.LINE, 0), "\n", *self.edited(edits), "\n"]
        after += closing + self.naming[1]
        if helper:
            after.append(f"#define {_marker(helper, suffix)}\n")
        return before, after

    def edited(self, edits: list[_Edit]) -> Iterator[Step]:
        at, gaps = 0, [_Edit(start, end, [Cut(Kind.NEWLINES, start, end)]) for start, end in self.layout.gaps]
        for edit in sorted(edits + gaps, key=itemgetter(0, 1)):
            if at < edit.start:
                yield Cut(Kind.BYTES, at, edit.start)
            yield from edit.steps
            at = max(at, edit.end)
        yield Cut(Kind.BYTES, at, self.layout.last)

    def renaming(self, suffix: str, size: Size | None, wanted: Container[str]) -> tuple[list[_Override], list[_Edit]]:
        """Gives the functions their new names, and a kernel the attribute. A macro may make some not `wanted`."""
        attribute = "" if self.layout.helper else _attribute(size)
        opening, closing = f"{attribute}CLSPEC_NAME(", f", {suffix})"
        edits = [_Edit(*span, [opening, Cut(Kind.BYTES, *span), closing]) for span in self.layout.names]
        overrides = []
        for name in self.layout.renamed:
            new = attribute + name + suffix if name in wanted else name + suffix.replace("_clspec", "_clspec_spare")
            overrides.append(_Override(name, (f"(...) {new}(__VA_ARGS__)",)))
        return overrides, edits

    def plain(self, size: Size, wanted: Container[str]) -> Block:
        layout, suffix = self.layout, copy_suffix(size)
        overrides, edits = self.renaming(suffix, size, wanted)
        folded = {"get_local_size", *layout.mentioned}.difference(FUNCTION_NAMES)
        overrides += [_built_in(name, size) for name in sorted(folded)]
        overrides += [
            _redirection(name, suffix, "...", "__VA_ARGS__", _marker(name, suffix)) for name in layout.helpers
        ]
        return Block(suffix, "", *map(_merged, self.steps(suffix, overrides, edits + _aligning(layout))))

    def guarded(self, guard: Guard, size: Size | None) -> Block:
        """A copy that drops the items of a padded range, or a clone for it. Both take the true global size."""
        layout, of_helpers = self.layout, f"_clspec_{guard.tag}"
        suffix = of_helpers if layout.helper else copy_suffix(size, guarded=True)
        overrides, edits = self.renaming(suffix, size, layout.renamed)
        overrides.append(_Override("get_global_size", ("(d) clspec_global_size(d, clspec_n)",)))
        condition: Steps = [
            f"#if defined({guard.switch}) && defined(CLSPEC_CAN_PAD) && !defined(get_global_size)",
            " && !defined(get_global_id)",
        ]
        for name, takes_arguments in guard.callees:
            parameters, arguments = ("...", "__VA_ARGS__, clspec_n") if takes_arguments else ("", "clspec_n")
            overrides.append(_redirection(name, of_helpers, parameters, arguments))
            condition += [f" && defined({_marker(name, of_helpers)}) && !defined(", Helper(name), ")"]
        for start, end in layout.lists:
            if start is None:
                edits.append(_Edit(end, end, [", ulong4 clspec_n"]))
            else:
                edits.append(_Edit(start, end, [Cut(Kind.NEWLINES, start, end), "ulong4 clspec_n"]))
        edits += [_Edit(at, at, [" if (clspec_is_padding(clspec_n)) return;"]) for at in layout.bodies]
        sides = self.steps(suffix, overrides, edits)
        return Block(suffix, guard.switch, *[s and _merged([*condition, "\n", *s, "#endif\n"]) for s in sides])


@lru_cache(maxsize=256)
def blocks(layout: Layout) -> Sequence[Block]:
    writer = _Writer(layout)
    plain = [writer.plain(size, wanted) for size, wanted in layout.sizes]
    return plain + [writer.guarded(guard, size) for guard in layout.guards for size in (None, *guard.sizes)]


@lru_cache(maxsize=256)
def recipes(layout: Layout) -> tuple[Steps, Steps]:
    """All that goes before a definition, and all that goes after it."""

    def enclosed(steps: Steps, resume: int) -> Steps:
        opening, closing = enclosure(resume)
        return steps and _merged([*opening, *steps, *closing])

    own = blocks(layout)
    return enclosed([s for b in own for s in b.before], 0), enclosed([s for b in own for s in b.after], layout.last)
