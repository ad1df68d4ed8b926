"""What a limit rests on, in the form in which `templates/dispatcher/source/limits.c` checks it against a build."""

import re
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from clspec.ctext import lex
from clspec.ctext.conditionals import CONTINUES, OPENS
from clspec.ctext.macros import Macro
from clspec.kernels.keys import Key, crc
from clspec.kernels.library import Library
from clspec.kernels.outline import Directive
from clspec.kernels.scope import Source
from clspec.kernels.uses import macro_words
from clspec.model import Span
from clspec.overruns.limit import OpenMacro, Passage, Premises
from clspec.overruns.surroundings import Function, Surroundings, conditions

_WORD = 1 << 32
_FACTOR = 1_000_003
_NUMBER = re.compile(r"\(*(0|[1-9]\d{0,8})[uUlL]*\)*")
_NAME = re.compile(r"\w*")
# Drivers define such macros, and no build shows it.
_PREDEFINED = re.compile(r"_|cl_|CLK?_|FP_|POCL_|LLVM_|CLANG_|(?:FLT|DBL|HALF|M)_")
_NEVER_DEFINED = re.compile(r"__(?:CUDA|NVCC|HIPCC|cplusplus|METAL)\w*|_MSC_VER")

_Text = tuple[Source, Span, int]  # with the offset of one word in it


class _Directives:
    """A source's `#define` and `#undef` lines, and the checksum of the `#if` lines around each place."""

    def __init__(self, source: Source) -> None:
        self._source, self._starts = source, [each.start for each in source.outline.directives]
        self.by_name: dict[str, list[Directive]] = defaultdict(list)
        for each in source.outline.directives:
            if each.keyword in ("define", "undef") and (name := _NAME.match(each.text)):
                self.by_name[name[0]].append(each)

    def _checksum(self, directive: Directive, start: int) -> int:
        return zlib.crc32(lex.significant(self._source.text[directive.start : directive.end]), start)

    @cached_property
    def _contexts(self) -> list[int]:
        """After each directive."""
        found, stack = [], [0]
        for each, branches in zip(self._source.outline.directives, self._source.nesting, strict=True):
            if each.keyword in OPENS:
                stack.append(self._checksum(each, stack[-1]))
            elif each.keyword in CONTINUES and branches:
                stack[-1] = self._checksum(each, stack[-1])
            del stack[len(branches) + 1 :]
            found.append(stack[-1])
        return found

    def context(self, offset: int) -> int:
        before = bisect_right(self._starts, offset - 1)
        return self._contexts[before - 1] if before else 0

    def checksum(self, directive: Directive) -> int:
        return self._checksum(directive, self.context(directive.start))

    def tested(self, offset: int, end: int = 0) -> list[str]:
        """The names in the conditions around a place, and in those that start before `end`."""
        before = bisect_right(self._starts, offset - 1)
        groups = [group for group, _ in self._source.nesting[before - 1]] if before else []
        groups += self._starts[before : bisect_right(self._starts, end)]
        return [name for group in groups for name in conditions(self._source).get(group, ())]


_directives = lru_cache(maxsize=256)(_Directives)


def _number(body: str) -> int | None:
    match = _NUMBER.fullmatch(body.replace(" ", ""))
    return int(match[1]) if match else None


def _chained(checksums: Iterable[int]) -> int:
    total = 0
    for each in checksums:
        total = (total * _FACTOR + each) % _WORD
    return total


def _option_checksum(macro: Macro) -> int:
    parameters = "" if macro.parameters is None else f"({','.join(macro.parameters)})"
    return zlib.crc32(lex.significant(f"#define {macro.name}{parameters} {macro.body}"))


def _passage(source: Source, span: Span, anchor: int) -> Passage:
    text = source.text
    before, whole = lex.significant(text[span[0] : anchor]), lex.significant(text[slice(*span)])
    name = _NAME.match(text, anchor)
    key = Key(crc(name[0] if name else ""), len(before), len(whole), lex.fingerprint(whole))
    return Passage(key, _directives(source).context(span[0]))


class BuildSurroundings(Surroundings):
    """For a build whose macros the dispatcher checks, so that only the driver's own are in doubt."""

    GROWTH = 5000

    def __init__(self, source: Source, library: Library, top: "BuildSurroundings | None" = None) -> None:
        """`top` is that of the kernel, if `source` holds a helper."""
        self._top = top or self
        self._open: dict[str, OpenMacro | None] = {}
        super().__init__(source, library, ())

    def _neighbour(self, source: Source) -> Surroundings:
        return BuildSurroundings(source, self._library, self._top)

    def _may_be_set(self, name: str) -> bool:
        return bool(_PREDEFINED.match(name)) and not _NEVER_DEFINED.fullmatch(name)

    def _holders(self, name: str) -> list[Source]:
        """The sources that define or undefine a name: those included, or else the one that is joined to them."""
        near = [source for source in self._source.included if name in _directives(source).by_name]
        far = self._macros.holders(self._source, name, anywhere=False)
        return near or (list(far) if len(far) == 1 and name.isupper() else [])

    def open_macro(self, name: str) -> OpenMacro | None:
        if self._top is not self:
            return self._top.open_macro(name)
        if name not in self._open:
            self._open[name] = self._read_open_macro(name)
        return self._open[name]

    def _read_open_macro(self, name: str) -> OpenMacro | None:
        """One that no source gives more than a default, and that options give a number or nothing."""
        options = self._macros.options.get(name, [])
        given = {None if macro.parameters is not None else _number(macro.body) for macro in options}
        if None in given or (self._may_be_set(name) and not options):
            return None
        value = given.pop() if len(given) == 1 else None
        lines = [(holder, each) for holder in self._holders(name) for each in _directives(holder).by_name[name]]
        if not lines:
            is_macro = options or (name.isupper() and self.constant(name) is None)
            return OpenMacro(name, None, 0, value) if is_macro else None
        holder, line = lines[0]
        default = _number(line.text[len(name) :]) if line.text[len(name) : len(name) + 1].isspace() else None
        if len(lines) > 1 or default is None or len(line.branches) != 1 or line.branches[0][1]:
            return None
        opening = holder.outline.directives[holder.directive_range(line.branches[0][0], line.start)][0]
        if re.sub(r"[\s()]", "", opening.keyword + opening.text) not in (f"ifndef{name}", f"if!defined{name}"):
            return None
        return OpenMacro(name, default, _directives(holder).checksum(line), value if options else default)

    @cached_property
    def _always_included(self) -> set[Source]:
        found, pending = {self._source}, [self._source]
        for source in pending:
            for line in source.outline.directives:
                targets = source.includes.get(line.start, ())
                if len(targets) == 1 and not line.branches and targets[0] not in found:
                    found.add(targets[0])
                    pending.append(targets[0])
        return found

    def _closure(self, names: Iterable[str], tested: Iterable[str]) -> tuple[set[str], set[str]]:
        """Adds the names that decide how these are defined. Gives them all, and those that are tested."""
        reached = set[tuple[str, bool]]()
        pending = [*((name, False) for name in names), *((name, True) for name in tested)]
        while pending:
            name, is_tested = each = pending.pop()
            if each not in reached and name in self._macros:
                macros = self._macros.visible(self._source, name) if is_tested else ()
                pending += [(word, True) for macro in macros for word in macro_words(macro)]
                for lines in map(_directives, self._holders(name)):
                    around = {word for line in lines.by_name[name] for word in lines.tested(line.start)}
                    pending += [(word, True) for word in around if word != name or not self.open_macro(name)]
            reached.add(each)
        return {name for name, _ in reached}, {name for name, is_tested in reached if is_tested}

    def _uses(self, function: Function) -> tuple[set[str], set[str], list[_Text]]:
        definition = function.definition
        declared = [place for name in sorted(function.words) for place in function.around.declarations(name)]
        texts = [(definition.source, definition.span, definition.anchor.start), *declared]
        tested = [name for source, span, _ in texts for name in _directives(source).tested(*span)]
        words = [lex.words(lex.blank(source.text[slice(*span)])).split() for source, span, _ in declared]
        return *self._closure(function.words.union(*words), tested), texts

    def premises(self, functions: Sequence[Function], used: Iterable[str]) -> Premises | None:
        """For the kernel and the helpers that were followed, whose terms have the macros `used`.

        None if the text that was analysed may not be the text that a build with these premises compiles.
        """
        words, tested, texts = set[str](), set[str](), list[_Text]()
        for function in functions:
            own, conditional, places = self._uses(function)
            holders = {holder for name in own if name in self._macros for holder in self._holders(name)}
            if function is not functions[0] and not holders <= function.definition.source.included.keys():
                return None  # The helper was expanded without the macros of the file that includes it.
            if not (holders | {place[0] for place in places}) & self._source.included.keys() <= self._always_included:
                return None
            words, tested, texts = words | own, tested | conditional, texts + places
        source, (start, _), _ = texts[0]
        if any(self._lever_of_condition([name]) for name in _directives(source).tested(start)):
            return None
        macros = tuple(filter(None, map(self.open_macro, sorted(used))))
        closed = {word for word in words if word in tested or not self._is_kept(word)} - (
            {macro.name for macro in macros} - tested
        )
        checksum = sum(each for word in closed for each in self._checksums(word, start)) % _WORD
        passages = tuple(_passage(*place) for place in dict.fromkeys(texts))
        lever = next(self._unknown(closed, tested, macros), "")
        return Premises(passages, tuple(sorted(set(map(crc, closed)))), checksum, macros, lever)

    def _checksums(self, name: str, kernel_start: int) -> Iterator[int]:
        """One for each input of a build that defines the name. A line after the kernel's start counts differently."""
        yield _chained(map(_option_checksum, self._macros.options.get(name, [])[-1:]))
        for holder in self._holders(name) if name in self._macros else ():
            lines = _directives(holder)
            yield _chained(
                lines.checksum(line) + (holder is self._source and line.start > kernel_start)
                for line in lines.by_name[name]
            )

    def _unknown(self, closed: set[str], tested: set[str], macros: Sequence[OpenMacro]) -> Iterator[str]:
        """The macros that the application may define otherwise than gen has assumed."""
        if self._library.is_whole_program and not self._source.includers:
            return
        options = self._macros.options
        for name in sorted(closed.union(macro.name for macro in macros)):
            holders = self._holders(name) if name in self._macros else []
            lines = [line for holder in holders for line in _directives(holder).by_name[name]]
            if name in options:
                is_known = len({macro.body for macro in options[name]}) == 1
            elif lines:
                is_known = holders[0] in self._source.included and not (name in tested or self.open_macro(name))
                is_known = is_known or not any(line.branches for line in lines)
            else:
                is_known = name in closed and name not in tested
            if not is_known:
                yield name
