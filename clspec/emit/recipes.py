"""Works out the text that goes on either side of a definition.

A recipe names spans of the user's text and never holds it, so that the dispatcher can follow the same
recipe on the text that the application loads. The original is never changed: its copies come after it.
Macros that it changes are pushed before it, and each copy pops them, so all start from the same state.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from operator import itemgetter
from typing import NamedTuple

from clspec.kernels.definitions import Definition
from clspec.kernels.hazards import FUNCTION_NAMES
from clspec.kernels.keys import crc
from clspec.kernels.orders import Guarding, Order
from clspec.kernels.parameters import local_pointers
from clspec.model import CLOSING, OPENING, Size, copy_suffix
from clspec.resources import TEMPLATES


class Kind(IntEnum):
    """`templates/dispatcher/table.h` says what each does."""

    TEXT = 0
    BYTES = 1
    NEWLINES = 2
    WORDS = 3
    LINE = 4
    HELPER = 5


class Cut(NamedTuple):
    """A step that takes something from the source, by offsets."""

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

    key: str  # equal for blocks of equal text that define the same names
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
def prelude() -> Steps:
    with open(os.path.join(TEMPLATES, "prelude.cl"), encoding="ascii") as stream:
        return [OPENING + stream.read() + f"#line 1\n{CLOSING}"]


def enclosed(steps: Steps, resume: int) -> Steps:
    """Steps under the switch for all copies, after which the source goes on at `resume`."""
    if not steps:
        return []
    return [
        f"{OPENING}\n#ifndef CLSPEC_NO_COPIES\n",
        *steps,
        "#endif\n#line ",
        Cut(Kind.LINE, resume),
        f"\n{CLOSING}",
    ]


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


class _Writer:
    def __init__(self, definition: Definition, order: Order) -> None:
        self.definition, self.order = definition, order
        start = definition.span[0]
        self.is_kernel = any(function.is_kernel for function in definition.functions)
        self.changed: Steps = [
            name if at is None else Cut(Kind.WORDS, start + at, start + at + len(name))
            for name, at in order.changed.items()
        ]
        self.names = {
            function.name: function.is_kernel for function in sorted(definition.functions, key=lambda f: f.is_kernel)
        }
        span = definition.name_span
        self.name: Step | None = (
            Cut(Kind.WORDS, *span) if span else next(iter(self.names)) if len(self.names) == 1 else None
        )
        self.gaps = [
            _Edit(start, end, [Cut(Kind.NEWLINES, start, end)]) for start, end in _between_directives(definition)
        ]
        self.aligning = _aligning(definition) if self.is_kernel else []
        self.folded = sorted({"get_local_size", *order.mentioned}.difference(FUNCTION_NAMES))
        self.line = Cut(Kind.LINE, start)
        self.name_cuts = [
            Cut(Kind.BYTES, *s) for s in sorted({(d.first.start, d.last.end) for d in definition.declarators})
        ]
        self.is_renamed = definition.is_renamed
        named = [name for name in FUNCTION_NAMES if name == "__func__" or name in order.mentioned]
        self.naming = _overriding(
            tuple([_Override(n, (" CLSPEC_STRING(", self.name, ")")) for n in named if self.name])
        )

    def block(self, key: str, suffix: str, condition: Steps, overrides: list[_Override], edits: list[_Edit]) -> Block:
        before: Steps = []
        after: Steps = ["/* ", self.name, f"{suffix} */\n"] if self.name and self.is_kernel else []
        if changed := self.order.changed:
            overrides = [o for o in overrides if (o.name.name if isinstance(o.name, Helper) else o.name) not in changed]
            before += [step for name in self.changed for step in ('#pragma push_macro("', name, '")\n')]
            after += [step for name in self.changed for step in ('#pragma pop_macro("', name, '")\n')]
        opening, closing = _overriding(tuple(overrides))
        after += [*opening, *self.naming[0], "#line ", self.line, "\n", *self.edited(edits), "\n"]
        after += closing + self.naming[1]
        if not self.is_kernel:
            after.append(f"#define {_marker(next(iter(self.names)), suffix)}\n")
        if condition:
            before, after = ([*condition, *steps, "#endif\n"] if steps else [] for steps in (before, after))
        return Block(key, _merged(before), _merged(after))

    def edited(self, edits: list[_Edit]) -> Iterator[Step]:
        at, end = self.definition.span
        for edit in sorted(edits + self.gaps, key=itemgetter(0, 1)):
            if at < edit.start:
                yield Cut(Kind.BYTES, at, edit.start)
            yield from edit.steps
            at = max(at, edit.end)
        yield Cut(Kind.BYTES, at, end)

    def renaming(self, suffix: str, size: Size | None, wanted: Iterable[str]) -> tuple[list[_Override], list[_Edit]]:
        """Gives the functions their new names, and the kernels among `wanted` the attribute."""
        attribute = _attribute(size) if self.is_kernel else ""
        if not self.is_renamed:
            opening, closing = f"{attribute}CLSPEC_NAME(", f", {suffix})"
            return [], [_Edit(cut.start, cut.end, [opening, cut, closing]) for cut in self.name_cuts]
        spare = suffix.replace("_clspec", "_clspec_spare")
        overrides = []
        for name, is_kernel in self.names.items():
            new = attribute + name + suffix if is_kernel and name in wanted else name + spare
            overrides.append(_Override(name, (f"(...) {new}(__VA_ARGS__)",)))
        return overrides, []

    def plain(self, size: Size) -> Block:
        suffix = copy_suffix(size)
        overrides, edits = self.renaming(suffix, size, self.order.sizes[size])
        overrides += [_built_in(name, size) for name in self.folded]
        overrides += [
            _Override(
                Helper(name),
                ("(...) CLSPEC_NAME(", Helper(name), f", {suffix})(__VA_ARGS__)"),
                _marker(name, suffix),
            )
            for name in self.order.helpers
        ]
        return self.block(suffix, suffix, [], overrides, edits + self.aligning)

    def guarded(self, guard: Guarding, size: Size | None) -> Block:
        """A copy that drops the items of a padded range, or a clone for it. Both take the true global size."""
        of_helpers = f"_clspec_{guard.tag}"
        suffix = copy_suffix(size, guarded=True) if self.is_kernel else of_helpers
        overrides, edits = self.renaming(suffix, size, self.names)
        overrides.append(_Override("get_global_size", ("(d) clspec_global_size(d, clspec_n)",)))
        condition: Steps = [
            f"#if defined({guard.switch}) && defined(CLSPEC_CAN_PAD) && !defined(get_global_size)",
            " && !defined(get_global_id)",
        ]
        for name, takes_arguments in guard.helpers:
            parameters, arguments = ("...", "__VA_ARGS__, clspec_n") if takes_arguments else ("", "clspec_n")
            overrides.append(
                _Override(
                    Helper(name),
                    (f"({parameters}) CLSPEC_NAME(", Helper(name), f", {of_helpers})({arguments})"),
                )
            )
            condition += [f" && defined({_marker(name, of_helpers)}) && !defined(", Helper(name), ")"]
        for end, start in sorted(self.definition.parameter_ends.items()):
            steps: Steps = (
                [", ulong4 clspec_n"] if start is None else [Cut(Kind.NEWLINES, start, end), "ulong4 clspec_n"]
            )
            edits.append(_Edit(end if start is None else start, end, steps))
        if self.is_kernel:
            edits += [
                _Edit(at + 1, at + 1, [" if (clspec_is_padding(clspec_n)) return;"]) for at in self.definition.opens
            ]
        return self.block(suffix + guard.tag, suffix, [*condition, "\n"], overrides, edits)


def _aligning(definition: Definition) -> list[_Edit]:
    """Has the driver align `__local` arguments to 16 bytes, so that unrolled loops can load four items at once.

    A driver aligns by the type that is pointed to. The user's parameter becomes the body's first variable.
    """
    edits: list[_Edit] = []
    variables: Steps = []
    for number, (start, type_end, end, is_restrict) in enumerate(local_pointers(definition)):
        name = f"clspec_local_{number}"
        parameter = f"__local int4 *{'restrict ' * is_restrict}{name} CLSPEC_ALIGNED"
        edits.append(_Edit(start, end, [parameter, Cut(Kind.NEWLINES, start, end)]))
        variables += [" ", Cut(Kind.WORDS, start, end), " __attribute__((unused)) = ("]
        variables += [Cut(Kind.WORDS, start, type_end), f"){name};"]
    return edits and edits + [_Edit(at + 1, at + 1, variables) for at in definition.opens]


def _between_directives(definition: Definition) -> Iterator[tuple[int, int]]:
    """The code of other statements in a definition's span. Their directives stay."""
    source, done = definition.source, 0
    for start, end in definition.strangers:
        start = max(start, done)
        for directive in source.outline.directives[source.directive_range(start, end)]:
            yield start, directive.start
            start = directive.end
        if start < end:
            yield start, end
        done = max(done, end)


def blocks(definition: Definition, order: Order) -> Sequence[Block]:
    writer = _Writer(definition, order)
    found = [writer.plain(size) for size in sorted(order.sizes)]
    for guard in order.guards:
        found += [writer.guarded(guard, size) for size in ((None, *guard.sizes) if guard.premises else (None,))]
    return found
