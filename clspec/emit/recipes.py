"""Works out the text that goes on either side of a definition.

The original is never changed: its copies come after it. Macros that it changes are pushed before it, and each copy
pops them, so all start from the same state.
"""

import os
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from operator import attrgetter, itemgetter
from typing import NamedTuple

from clspec.emit.changes import Changes, for_item_clone, for_size, for_special
from clspec.emit.layout import Layout
from clspec.emit.steps import Cut, Edit, Helper, Kind, Override, Step, Steps, attribute, marker, merged, overriding
from clspec.model import CLOSING, OPENING, Size, size_suffix
from clspec.resources import TEMPLATES
from clspec.specialize.additions import ItemClone, Sized, Special
from clspec.specialize.hazards import FUNCTION_NAMES

# What a copy must not meet, in a macro that gen did not see either. Each becomes a compile error, so the dispatcher
# builds the program without copies.
_POISON = "CLSPEC_CANNOT_COPY"
_ALWAYS_POISONED = ("__COUNTER__", "__PRETTY_FUNCTION__", "__builtin_FUNCTION")

_OPENS, _COPIES, _CLOSES = range(3)


class Block(NamedTuple):
    """One copy or clone, or text that goes around all of them."""

    phase: int
    suffix: str  # of the names that it defines
    switch: str  # the macros that compile it, if it has any of its own
    before: Steps
    after: Steps
    level: int = 0  # as in `Sized`


@cache
def prelude() -> str:
    with open(os.path.join(TEMPLATES, "prelude.cl"), encoding="ascii") as stream:
        return f"{OPENING}{stream.read()}#line 1\n{CLOSING}"


def enclosure(resume: int) -> tuple[Steps, Steps]:
    """What puts steps under the switch for all copies. The source goes on at the mark `resume`."""
    return [f"{OPENING}\n#ifndef CLSPEC_NO_COPIES\n"], ["#endif\n#line ", Cut(Kind.LINE, resume), f"\n{CLOSING}"]


@cache
def _poisoning(names: tuple[str, ...], is_first: bool = False) -> tuple[Block, Block]:
    """The first also silences the copies' warnings, which the original has given already."""
    opening = "".join(f'#pragma push_macro("{name}")\n#undef {name}\n#define {name} {_POISON}\n' for name in names)
    closing = "".join(f'#pragma pop_macro("{name}")\n' for name in names)
    if is_first:
        opening = f'#pragma clang diagnostic push\n#pragma clang diagnostic ignored "-Weverything"\n{opening}'
        closing += "#pragma clang diagnostic pop\n"
    return (
        Block(_OPENS, "", names[0], [], [f"#ifdef __clang__\n{opening}#endif\n"]),
        Block(_CLOSES, "", names[0], [], [f"#ifdef __clang__\n{closing}#endif\n"]),
    )


def _compiled(level: int) -> str:
    return f"CLSPEC_OPTIONAL >= {level}"


class _Writer:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.changed: dict[str, Step] = {name: Cut(Kind.WORDS, *at) if at else name for name, at in layout.changed}
        self.name: Step = layout.name if isinstance(layout.name, str) else Cut(Kind.WORDS, *layout.name)
        named = FUNCTION_NAMES if self.name else ()
        self.naming = overriding(tuple([Override(name, (" CLSPEC_STRING(", self.name, ")")) for name in named]))

    def poisons(self) -> Iterator[Block]:
        yield from _poisoning(_ALWAYS_POISONED, is_first=True)
        if self.layout.folded:
            yield from _poisoning(("enqueue_kernel",))
        if not (self.layout.has_static or self.layout.helper):
            yield from _poisoning(("static",))

    def sides(self, suffix: str, condition: str, changes: Changes, ending: str = "") -> tuple[Steps, Steps]:
        """The steps before the original and those after it."""
        layout, changed, edits = self.layout, self.changed, changes.edits
        before: Steps = [step for name in changed.values() for step in ('#pragma push_macro("', name, '")\n')]
        after: Steps = ["/* ", self.name, f"{suffix} */\n"] if self.name and not layout.helper else []
        after += [step for name in changed.values() for step in ('#pragma pop_macro("', name, '")\n')]
        kept = [o for o in changes.overrides if _name(o) not in changed and _name(o) not in layout.tested]
        opening, closing = overriding(tuple(kept))
        if layout.helper:
            ending = f"#define {marker(layout.helper, suffix)}\n"
        if layout.helper and not layout.has_static:  # Its head may hold `static`, so the poison starts at its body.
            opening = [*opening, _POISON_IN_BODY]
            closing = [*closing, '#pragma pop_macro("static")\n']
            edits = [*[Edit(at, at, [' CLSPEC_PRAGMA(pop_macro("static"))']) for at in layout.bodies], *edits]
        after += [*opening, *self.naming[0], "#line ", Cut(Kind.LINE, 0), "\n", *self.edited(edits), "\n"]
        after += [*closing, *self.naming[1], ending]
        test: Steps = [f"#if {condition}", *changes.conditions, "\n"]
        return before and merged([*test, *before, "#endif\n"]), merged([*test, *after, "#endif\n"])

    def edited(self, edits: list[Edit]) -> Iterator[Step]:
        at, gaps = 0, [Edit(start, end, [Cut(Kind.NEWLINES, start, end)]) for start, end in self.layout.gaps]
        for edit in sorted(edits + gaps, key=itemgetter(0, 1)):
            if at < edit.start:
                yield Cut(Kind.BYTES, at, edit.start)
            yield from edit.steps
            at = max(at, edit.end)
        yield Cut(Kind.BYTES, at, self.layout.last)

    def renaming(self, suffix: str, size: Size | None, wanted: Container[str] = (), expands: bool = True) -> Changes:
        """Gives the functions their new names, and a kernel the attribute. A macro may make some not `wanted`."""
        required = "" if self.layout.helper else attribute(size)
        opening, closing = f"{required}CLSPEC_{'NAME' if expands else 'PASTE'}(", f", {suffix})"
        edits = [Edit(*span, [opening, Cut(Kind.BYTES, *span), closing]) for span in self.layout.names]
        overrides = []
        for name in self.layout.renamed:
            new = required + name + suffix if name in wanted else name + suffix.replace("_clspec", "_clspec_spare")
            overrides.append(Override(name, (f"(...) {new}(__VA_ARGS__)",)))
        return Changes(overrides, edits, [])

    def sized(self, size: Size, sized: Sized) -> Block:
        suffix = size_suffix(size)
        changes = self.renaming(suffix, size, sized.kernels) | for_size(self.layout, size)
        condition = _compiled(sized.level) + " && !defined(CLSPEC_NO_CLONES)" * bool(self.layout.helper)
        return Block(_COPIES, suffix, "", *self.sides(suffix, condition, changes), sized.level)

    def clone(self, clone: ItemClone) -> Block:
        changes = self.renaming(clone.suffix, None) | for_item_clone(self.layout, clone.redirects)
        switch = " || ".join(f"defined({proof})" for proof in clone.proofs)
        condition = f"({switch}) && !defined({marker(self.layout.helper, clone.suffix)})"
        return Block(_COPIES, clone.suffix, switch, *self.sides(clone.suffix, condition, changes))

    def special(self, special: Special) -> Iterator[Block]:
        """One text can have several proofs, from several files. The first that holds makes the copy."""
        copy, redirects = special
        level = int(copy.need in ("padding", "optional"))
        changes = for_special(self.layout, copy, redirects)
        # The macro that renames a parameter must not rename a kernel of the same name.
        expands = self.layout.shadowed not in map(_name, changes.overrides)
        changes = self.renaming(copy.suffix, copy.required, expands=expands) | changes
        made = "CLSPEC_MADE" + (copy.suffix if copy.is_tuned else "")
        if copy.is_tuned:
            wanted = f"defined(CLSPEC_EXACT_{copy.assumes.program}) && {_compiled(0)}"
        else:
            cases = ["defined(CLSPEC_REMAP)", *["defined(CLSPEC_PAD)"] * (copy.need == "padding")]
            wanted = f"({' || '.join(cases + [_compiled(level)] * (copy.need != 'on-demand'))})"
        condition = f"{wanted}{f' && defined({copy.proof})' * bool(copy.proof)} && !defined({made})"
        sides = self.sides(copy.suffix, condition, changes, f"#define {made}\n")
        yield Block(_COPIES, copy.suffix, copy.proof + wanted, *sides, level)
        yield Block(_CLOSES, copy.suffix, "", [], [f"#undef {made}\n"])


_POISON_IN_BODY = (
    f'#pragma push_macro("static")\n#if defined(__clang__) && !defined(static)\n#define static {_POISON}\n#endif\n'
    '#pragma push_macro("static")\n#undef static\n'
)


def _name(override: Override) -> Step:
    return override.name.name if isinstance(override.name, Helper) else override.name


@lru_cache(maxsize=256)
def blocks(layout: Layout) -> Sequence[Block]:
    writer = _Writer(layout)
    return in_order(
        [
            *writer.poisons(),
            *[writer.sized(size, sized) for size, sized in layout.sizes],
            *map(writer.clone, layout.clones),
            *[block for special in layout.specials for block in writer.special(special)],
        ]
    )


def in_order(found: Iterable[Block]) -> list[Block]:
    return sorted(found, key=attrgetter("phase"))


@lru_cache(maxsize=256)
def recipes(layout: Layout) -> tuple[Steps, Steps]:
    """All that goes before a definition, and all that goes after it."""

    def enclosed(steps: Steps, resume: int) -> Steps:
        opening, closing = enclosure(resume)
        return steps and merged([*opening, *steps, *closing])

    own = blocks(layout)
    return enclosed([s for b in own for s in b.before], 0), enclosed([s for b in own for s in b.after], layout.last)
