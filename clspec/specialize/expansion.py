"""Preprocesses a whole program, of which every file and option is known, in each way that a driver could.

A condition that tests a name which drivers may predefine, such as `cl_khr_fp64`, is taken both ways.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from clspec.ctext import lex
from clspec.ctext.conditionals import Selection
from clspec.ctext.constant import evaluate
from clspec.ctext.macros import ExpansionLimit, Macro, expand, parse_macro
from clspec.kernels.outline import Directive
from clspec.kernels.scope import MacroTable, Source
from clspec.specialize.builtins import COARSENED_FUNCTIONS, is_built_in
from clspec.specialize.hazards import Hazard
from clspec.specialize.reach import UNREAD

# A call that a copy's macro would take over has this before its name in the result.
ANSWERED = "clspec_"

_MAX_WAYS = 64
_MAX_BYTES = 2 << 20  # that are read, in all ways together
_MAX_TOKENS = 200_000
_MAX_INCLUDE_DEPTH = 32
_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_PREDEFINED = re.compile(
    r"(?:_|cl_|cles_|CLK?_|FP_|M_|FLT_|DBL_|HALF_|HUGE_|ATOMIC_|POCL_|LLVM_|AMD_)\w*"
    r"|[SU]?(?:CHAR|SHRT|INT|LONG)_(?:MAX|MIN|BIT)|MAXFLOAT|NULL"
)
_HIDDEN = re.compile(rf"\?\?[=/'()!<>-]|\w{lex.CONTINUATION}\w|\b(?:push|pop)_macro\b")
_ANSWERS = {name: Macro(name, ("...",), f"{ANSWERED}{name}(__VA_ARGS__)") for name in COARSENED_FUNCTIONS}


class _Stopped(Exception):
    """This way meets an `#error`."""


class _Way:
    """One run of the preprocessor. Open conditions get the `given` outcomes, and any others are false."""

    def __init__(self, table: MacroTable, given: Mapping[str, bool]) -> None:
        self._macros = {name: macros[-1] for name, macros in table.options.items()}
        self._undefined: set[str] = set()
        self._selection = Selection()
        self._waiting: list[str] = []  # a macro's arguments can go on past an #if
        self.outcomes = dict(given)
        self.tokens: list[str] = []
        self.bytes_read = 0

    def _is_open(self, word: str) -> bool:
        is_standard = bool(_PREDEFINED.fullmatch(word)) or is_built_in(word)
        return is_standard and word not in self._macros and word not in self._undefined

    def _holds(self, directive: Directive) -> bool:
        def defined(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return f" __defined_{name} " if self._is_open(name) else f" {int(name in self._macros)} "

        is_name, is_negated = directive.keyword.endswith("def"), directive.keyword.endswith("ndef")
        text = _DEFINED.sub(defined, "defined " * is_name + directive.text)
        tokens = expand(lex.tokenize(text), self._macros.get, _MAX_TOKENS)
        if any(map(self._is_open, tokens)):
            is_repeatable = {"__LINE__", "__COUNTER__"}.isdisjoint(tokens)
            key = " ".join(tokens if is_repeatable else [*tokens, str(len(self.outcomes) + self.bytes_read)])
            return self.outcomes.setdefault(key, False) != is_negated
        value = evaluate(" ".join("0" if token.isidentifier() else token for token in tokens))
        if value is None or "defined" in tokens:
            raise Hazard(f"the condition `{directive.text}` cannot be worked out")
        return bool(value) != is_negated

    def _expand(self) -> None:
        found = expand(self._waiting, lambda name: self._macros.get(name) or _ANSWERS.get(name), _MAX_TOKENS)
        self.tokens += ["0" if token[0] in "\"'" else token for token in found if token.strip()]
        self._waiting = []

    def _take(self, code: str) -> None:
        self.bytes_read += len(code)
        if self._selection.is_active:
            if unread := UNREAD.search(code):
                raise Hazard(f"its program holds {unread[0]!a}, which is not followed")
            self._waiting += lex.tokenize(code.replace('"', "0").replace("\n", " "))

    def _obey(self, source: Source, directive: Directive, depth: int) -> None:
        match directive.keyword:
            case "define" if (macro := parse_macro(directive.text)) and not UNREAD.search(lex.blank(macro.body)):
                self._expand()
                self._macros[macro.name] = macro
            case "undef":
                self._expand()
                self._macros.pop(directive.text, None)
                self._undefined.add(directive.text)
            case "include" if len(targets := source.includes[directive.start]) == 1 and depth < _MAX_INCLUDE_DEPTH:
                self.read(targets[0], depth + 1)
            case "error":
                raise _Stopped
            case "define" | "include" | "include_next" | "import":
                raise Hazard(f"an #{directive.keyword} in {source.file.name} cannot be followed")

    def read(self, source: Source, depth: int = 0) -> None:
        if _HIDDEN.search(source.text):
            raise Hazard(f"{source.file.name} has a trigraph, a word on two lines or a macro stack")
        code, at = lex.blank(source.text), 0
        for directive in source.outline.directives:
            self._take(code[at : directive.start])
            self._selection.step(directive.keyword, lambda: self._holds(directive))  # noqa: B023
            if self._selection.is_active:
                self._obey(source, directive, depth)
            at = directive.end
            if self.bytes_read > _MAX_BYTES:
                raise Hazard("its program is too large to preprocess")
        self._take(code[at:])
        self._expand()


@lru_cache(maxsize=4)
def expansions(source: Source, table: MacroTable) -> Sequence[str]:
    """The distinct texts that the compiler may see, with a blank between tokens and 0 for each literal text."""
    texts: dict[str, None] = {}
    waiting, ways, bytes_read = [dict[str, bool]()], 0, 0
    while waiting:
        way = _Way(table, given := waiting.pop())
        try:
            way.read(source)
            texts[" ".join(way.tokens)] = None
        except ExpansionLimit as limit:
            raise Hazard(str(limit)) from None
        except _Stopped:
            pass
        met = list(way.outcomes.items())
        waiting += [dict(met[:at]) | {met[at][0]: True} for at in range(len(given), len(met))]
        ways, bytes_read = ways + 1, bytes_read + way.bytes_read
        if waiting and (ways >= _MAX_WAYS or bytes_read > _MAX_BYTES):
            raise Hazard("too many of its program's conditions depend on the driver")
    return list(texts)
