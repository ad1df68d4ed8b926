"""A definition's text as the compiler sees it when it is given only the known options."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from clspec.ctext import lex
from clspec.ctext.conditionals import Selection
from clspec.ctext.constant import evaluate
from clspec.ctext.macros import MAX_TOKENS, ExpansionLimit, Macro, expand, parse_macro
from clspec.kernels.definitions import Definition
from clspec.kernels.outline import Directive
from clspec.kernels.scope import MacroTable, Source

_MAX_INCLUDE_DEPTH = 32
_MAX_DIRECTIVES = 2_000_000
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_PREDEFINED = ("__OPENCL_VERSION__", "__OPENCL_C_VERSION__")


class _Unexpandable(Exception):
    """The definition includes a file, or too many directives precede it."""


class _Run:
    """The preprocessor's state at some directive of one source."""

    def __init__(self, table: MacroTable) -> None:
        self.macros: dict[str, Macro] = {name: Macro(name, None, "120") for name in _PREDEFINED}
        self.macros |= {name: macros[-1] for name, macros in table.options.items()}
        self.selection = Selection()
        self.position = 0
        self.budget = _MAX_DIRECTIVES

    @property
    def is_active(self) -> bool:
        return self.selection.is_active

    def holds(self, directive: Directive) -> bool:
        if directive.keyword.endswith("def"):
            return (directive.text in self.macros) != directive.keyword.endswith("ndef")
        text = _DEFINED.sub(lambda match: str(int((match[1] or match[2]) in self.macros)), directive.text)
        tokens = expand(lex.tokenize(text), self.macros.get)
        return bool(evaluate(" ".join("0" if t.isidentifier() else t for t in tokens)))

    def step(self, source: Source, directive: Directive, depth: int = 0) -> None:
        keyword = directive.keyword
        self.budget -= 1
        if self.budget < 0:
            raise _Unexpandable
        self.selection.step(keyword, lambda: self.holds(directive))
        if not self.is_active:
            pass
        elif keyword == "define" and (macro := parse_macro(directive.text)):
            self.macros[macro.name] = macro
        elif keyword == "undef":
            self.macros.pop(directive.text, None)
        elif keyword == "include" and depth < _MAX_INCLUDE_DEPTH:
            for target in source.includes.get(directive.start, [])[:1]:
                for inner in target.outline.directives:
                    self.step(target, inner, depth + 1)


class Preprocessor:
    def __init__(
        self, table: MacroTable, is_kept: Callable[[str], bool] = lambda _: False, growth: int = MAX_TOKENS
    ) -> None:
        """`is_kept` says which macros stay as names in code, and `growth` how many tokens macros may add."""
        self._table, self._is_kept, self._growth = table, is_kept, growth
        self.words: set[str] = set()  # each that it met in the last definition's code
        self._last: tuple[Source, _Run] | None = None  # Callers mostly go through a file in order.

    def expanded(self, definition: Definition) -> str | None:
        """None if the definition is in a branch that is not taken, includes a file, or passes a limit."""
        self.words = set()
        try:
            text = "".join(self._parts(definition))
        except (ExpansionLimit, _Unexpandable):
            self._last = None
            return None
        return text if "{" in text else None

    def _parts(self, definition: Definition) -> Iterator[str]:
        source, (start, end) = definition.source, definition.span
        inside = source.directive_range(start, end)
        if not self._last or self._last[0] is not source or self._last[1].position > inside.start:
            self._last = (source, _Run(self._table))
        run = self._last[1]
        for directive in source.outline.directives[run.position : inside.start]:
            run.step(source, directive)
        run.position = inside.stop

        code = list(definition.code)
        for first, last in definition.strangers:
            code[first - start : last - start] = " " * (last - first)
        for match in re.finditer("\n", source.text[start:end]):
            code[match.start()] = "\n"
        text = "".join(code).replace('"', "0")

        @cache
        def lookup(name: str) -> Macro | None:
            self.words.add(name)
            if self._is_kept(name):
                return None
            if name in run.macros or not name.isupper():
                return run.macros.get(name)
            # A file that the application joins to this one may define it, if only one does.
            others = self._table.visible(source, name)
            return (
                others[0]
                if len(others) == 1 and others[0].file != source.file.name and not others[0].branches
                else None
            )

        def part(first: int, last: int) -> str:
            piece = text[first - start : last - start]
            if not run.is_active:
                return "\n" * piece.count("\n")
            tokens = lex.tokenize(piece)
            return " ".join(expand(tokens, lookup, 3 * len(tokens) + self._growth))

        anchor = definition.anchor
        yield "\n" * (source.piece.file_line(anchor.start, anchor.line) - 1 - text.count("\n", 0, anchor.start - start))
        at = start
        for directive in source.outline.directives[inside]:
            yield (
                part(at, directive.start)
                + " "
                + "\n" * text.count("\n", directive.start - start, directive.end - start)
            )
            if directive.keyword == "include" and run.is_active:
                raise _Unexpandable
            run.step(source, directive)
            lookup.cache_clear()
            at = directive.end
        yield part(at, end)
