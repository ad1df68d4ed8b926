"""The sources of a project, what they include, and which macros each can see."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property, lru_cache

from clspec.ctext import lex
from clspec.ctext.conditionals import Branches, after, compatible
from clspec.ctext.macros import MAX_VARIANTS, Macro
from clspec.kernels.literals import Piece
from clspec.model import InputError, Location, SourceFile

# Editors and CUDA builds define these away, and no OpenCL build does.
_NEVER_MACROS = frozenset({"kernel", "__kernel", "void", "__attribute__", "reqd_work_group_size"})

_Change = tuple[int, Branches, Macro | None]


class Source:
    """One piece of kernel source, linked to the others."""

    def __init__(self, file: SourceFile, piece: Piece, number: int, inside: bool) -> None:
        self.file = file
        self.piece = piece
        self.number = number  # among the pieces of its file
        self.outline = piece.outline
        self.inside = inside  # it lies under SRC
        self.includes: dict[int, list[Source]] = {}  # by the offset of each #include; empty if not found
        self.targets: list[Source] = []  # all of those
        self.includers: list[Source] = []
        self.families: dict[tuple[Source, ...], dict[Source, None]] = {}  # its targets' `related`, by their includers

    @cached_property
    def text(self) -> str:
        if self.piece.literal or self.piece.form != "file":
            return self.piece.literal
        text = lex.read_text(self.file.path)
        if len(text) != self.file.size:  # The outline's offsets are those of the old text.
            raise InputError("source-changed", Location(self.file.name), "it changed while it was being read")
        return text

    def release(self) -> None:
        """Frees the text, unless the work on other files may need it."""
        if not self.includers:
            self.__dict__.pop("text", None)

    @property
    def is_mirrored(self) -> bool:
        return self.inside and self.piece.form in ("file", "raw")

    @cached_property
    def included(self) -> dict["Source", None]:
        """This source, and all that it includes at any depth."""
        return closure([self], upward=False)

    @cached_property
    def related(self) -> dict["Source", None]:
        """Every source that can be part of one program with this one, by way of #include."""
        if not self.includers:
            return self.included
        families, key = self.includers[0].families, tuple(self.includers)
        if key not in families:
            families[key] = closure(closure(key, upward=True), upward=False)
        return families[key]

    def among(self, others: Collection["Source"]) -> tuple["Source", ...]:
        """Those of `others` that are related to this one."""
        fewer, more = (self.related, others) if len(self.related) < len(others) else (others, self.related)
        return tuple(filter(more.__contains__, fewer))

    @cached_property
    def nesting(self) -> list[Branches]:
        """The `#if` branches after each directive. Unlike a directive's own `branches`, they count include guards."""
        branches: Branches = ()
        return [branches := after(branches, each.keyword, each.start) for each in self.outline.directives]

    @cached_property
    def line_directives(self) -> dict[int, int | None]:
        """The number that each `#line` gives the next line, by its offset; None if macros or `#if` decide it."""
        found: dict[int, int | None] = {}
        for directive, branches in zip(self.outline.directives, self.nesting, strict=True):
            if directive.keyword in ("line", "") and directive.text:
                number = directive.text.split()[0]
                is_known = number.isdecimal() and len(number) < 10 and not branches
                found[directive.start] = int(number) if is_known else None
        return found

    @cached_property
    def unnumbered_from(self) -> int:
        """The offset from which line numbers are not known."""
        return next((start for start, number in self.line_directives.items() if not number), sys.maxsize)

    @cached_property
    def _directive_offsets(self) -> list[int]:
        return [directive.start for directive in self.outline.directives]

    def directive_range(self, start: int, end: int) -> slice:
        """The directives that begin in this span, as a slice of the outline's."""
        return slice(bisect_left(self._directive_offsets, start), bisect_left(self._directive_offsets, end))


def closure(starts: Iterable[Source], upward: bool) -> dict[Source, None]:
    found = dict.fromkeys(starts)
    pending = list(found)
    while pending:
        source = pending.pop()
        for other in source.includers if upward else source.targets:
            if other not in found:
                found[other] = None
                pending.append(other)
    return found


class MacroTable:
    """Every definition of every macro, in all branches."""

    def __init__(self, options: Iterable[Macro]) -> None:
        self.options: dict[str, list[Macro]] = defaultdict(list)
        self._changes: dict[str, dict[Source, list[_Change]]] = defaultdict(dict)
        self._definitions: dict[str, dict[Source, list[Macro]]] = defaultdict(dict)
        self._bodies: dict[str, set[str]] = defaultdict(set)
        self._foreign = lru_cache(maxsize=256)(self._from_elsewhere)
        self._foreign_choices = lru_cache(maxsize=256)(lambda s, name, far: _choices(name, self._foreign(s, name, far)))
        for macro in options:
            self.options[macro.name].append(macro)
            self._bodies[macro.name].add(macro.body)

    def add(self, source: Source) -> None:
        changes: list[tuple[int, str, Branches, Macro | None]] = [
            (macro.offset, macro.name, macro.branches, macro) for macro in source.outline.macros
        ]
        changes += [
            (d.start, d.text, d.branches, None)
            for d in source.outline.directives
            if d.keyword == "undef" and not d.dead
        ]
        for offset, name, branches, macro in sorted(changes):
            if name not in _NEVER_MACROS:
                self._changes[name].setdefault(source, []).append((offset, branches, macro))
                if macro:
                    self._definitions[name].setdefault(source, []).append(macro)
                    self._bodies[name].add(macro.body)
        self.__dict__.pop("words", None)

    def __contains__(self, name: str) -> bool:
        return name in self._bodies

    @cached_property
    def words(self) -> dict[str, str]:
        """The identifiers in all the definitions of each macro, as `lex.words` gives them."""
        return {name: lex.words(lex.blank("\n".join(bodies))) for name, bodies in self._bodies.items()}

    def named_with(self, test: Callable[[str], object]) -> set[str]:
        """The macros that have a definition whose text passes the test."""
        return {name for name, bodies in self._bodies.items() if any(map(test, bodies))}

    def bodies(self, source: Source, name: str) -> set[str]:
        """A macro's texts in `source`, or else anywhere. Unlike `visible`, it works before sources are linked."""
        own = {macro.body for macro in self._definitions.get(name, {}).get(source, ())}
        return own | {macro.body for macro in self.options.get(name, ())} if own else self._bodies.get(name, set())

    def holders(self, source: Source, name: str, anywhere: bool) -> tuple[Source, ...]:
        """The sources whose definitions `source` may see at some place.

        Applications also join files, so a name that is written like a macro may come from any file,
        and with `anywhere` so may any name.
        """
        holders = self._definitions.get(name, {})
        return source.among(holders) or (tuple(holders) if anywhere or name.isupper() else ())

    def defined_in(self, holders: Iterable[Source], name: str) -> list[Macro]:
        """Their definitions, after those of the options."""
        return self.options.get(name, []) + [macro for source in holders for macro in self._definitions[name][source]]

    def visible(self, source: Source, name: str, anywhere: bool = False) -> list[Macro]:
        return self.defined_in(self.holders(source, name, anywhere), name)

    def _from_elsewhere(self, source: Source, name: str, anywhere: bool) -> list[Macro]:
        return self.defined_in([s for s in self.holders(source, name, anywhere) if s is not source], name)

    def candidates(
        self, source: Source, offset: int, branches: Branches, name: str, anywhere: bool = False
    ) -> list[Macro | None]:
        """The definitions that may be in force at one place; None stands for no definition."""
        if name not in self._bodies:
            return []
        changes = self._changes[name].get(source)
        if changes is None:
            return self._foreign_choices(source, name, anywhere)
        found: list[Macro | None] = []
        last = bisect_left(changes, offset, key=lambda change: change[0])
        for _, where, macro in reversed(changes[max(0, last - MAX_VARIANTS) : last]):
            if compatible(where, branches):
                found.append(macro)
                if where == branches[: len(where)]:
                    return _distinct(found[::-1])
        return _choices(name, [*self._foreign(source, name, anywhere), *reversed(found)])


def _choices(name: str, found: Sequence[Macro | None]) -> list[Macro | None]:
    return _distinct([*found, None] if not name.isupper() and _may_be_undefined(found) else found)


def _distinct(found: Sequence[Macro | None]) -> list[Macro | None]:
    """One of each meaning. A meaning that several branches give belongs to none of them."""
    meanings: dict[object, Macro | None] = {}
    for macro in found:
        key = macro and (macro.parameters, macro.body)
        meanings[key] = macro._replace(branches=((-1, 0),)) if macro and key in meanings and macro.branches else macro
    return list(meanings.values())


def _may_be_undefined(found: Sequence[Macro | None]) -> bool:
    groups = [(macro.file, macro.branches[-1][0]) if macro.branches else None for macro in found if macro]
    return None not in groups and len(set(groups)) == len(groups)
