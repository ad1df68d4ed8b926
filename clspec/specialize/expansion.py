"""Preprocesses a whole program, of which every file and option is known, in each way that a driver could.

A condition that tests a name which drivers may predefine, such as `cl_khr_fp64`, is taken both ways. So are
quotes in an option's value, which some drivers drop.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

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
_HIDDEN = re.compile(rf"\?\?[=/'()!<>-]|\w{lex.CONTINUATION}\w|\b(?:push|pop)_macro\b|_Pragma\W+once\b")
_UNSIGNED = re.compile(r"\d\w*[uU][lL]*|\d\w{17,}")
_DROPPED_QUOTES = ("", '"', "\"'", "\\")  # as in source/options.c
_ANSWERS = {name: Macro(name, ("...",), f"{ANSWERED}{name}(__VA_ARGS__)") for name in COARSENED_FUNCTIONS}


class Expansions(NamedTuple):
    texts: Sequence[str]  # each that the compiler may see, with a blank between tokens and 0 for each literal text
    unset: Sequence[str]  # the names that conditions test, and that no driver is taken to predefine


class _Stopped(Exception):
    """This way meets an `#error`."""


class _Way:
    """One run of the preprocessor. Open conditions get the `given` outcomes, and any others are false."""

    def __init__(self, options: Sequence[Macro], given: Mapping[str, bool]) -> None:
        self._macros = {macro.name: macro for macro in options}
        self._undefined: set[str] = set()
        self._once: set[Source] = set()  # those that have had their `#pragma once`
        self._selection = Selection()
        self._waiting: list[str] = []  # a macro's arguments can go on past an #if
        self.outcomes = dict(given)
        self.tokens: list[str] = []
        self.unset: set[str] = set()
        self.bytes_read = 0

    def _is_open(self, word: str) -> bool:
        is_standard = bool(_PREDEFINED.fullmatch(word)) or is_built_in(word)
        return is_standard and word not in self._macros and word not in self._undefined

    def _holds(self, directive: Directive) -> bool:
        def defined(match: re.Match[str]) -> str:
            tested.add(name := match[1] or match[2])
            return f" __defined_{name} " if self._is_open(name) else f" {int(name in self._macros)} "

        tested: set[str] = set()
        is_name, is_negated = directive.keyword.endswith("def"), directive.keyword.endswith("ndef")
        text = _DEFINED.sub(defined, "defined " * is_name + directive.text)
        tokens = expand(lex.tokenize(text), self._macros.get, _MAX_TOKENS)
        tested.update(token for token in tokens if token.isidentifier() and not token.startswith("_"))
        self.unset.update(n for n in tested if not (n in self._macros or n in self._undefined or self._is_open(n)))
        may_wrap = not {"-", "~"}.isdisjoint(tokens) and any(map(_UNSIGNED.fullmatch, tokens))  # `evaluate` never does.
        if may_wrap or any(map(self._is_open, tokens)):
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
                if targets[0] not in self._once:
                    self.read(targets[0], depth + 1)
            case "pragma" if directive.text.startswith("once"):
                self._once.add(source)
            case "error":
                raise _Stopped
            case "define" | "include" | "include_next" | "import":
                raise Hazard(f"an #{directive.keyword} in {source.file.name} cannot be followed")

    def read(self, source: Source, depth: int = 0) -> None:
        if _HIDDEN.search(source.text):
            raise Hazard(f"{source.file.name} has a trigraph, a word on two lines or a pragma that is not followed")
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


def _spellings(table: MacroTable) -> list[Sequence[Macro]]:
    """The macros that a driver may take the options to define."""
    options = [macros[-1] for macros in table.options.values()]
    removals = (str.maketrans("", "", dropped) for dropped in _DROPPED_QUOTES)
    found = (tuple([macro._replace(body=macro.body.translate(each)) for macro in options]) for each in removals)
    return list(dict.fromkeys(found))


@lru_cache(maxsize=4)
def expansions(source: Source, table: MacroTable) -> Expansions:
    texts, unset = dict[str, None](), set[str]()
    waiting, ways, bytes_read = [(options, dict[str, bool]()) for options in _spellings(table)], 0, 0
    while waiting:
        options, given = waiting.pop()
        way = _Way(options, given)
        try:
            way.read(source)
            texts[" ".join(way.tokens)] = None
        except ExpansionLimit as limit:
            raise Hazard(str(limit)) from None
        except _Stopped:
            pass
        met = list(way.outcomes.items())
        unset |= way.unset
        waiting += [(options, dict(met[:at]) | {met[at][0]: True}) for at in range(len(given), len(met))]
        ways, bytes_read = ways + 1, bytes_read + way.bytes_read
        if waiting and (ways >= _MAX_WAYS or bytes_read > _MAX_BYTES):
            raise Hazard("too many of its program's conditions depend on the driver")
    return Expansions(list(texts), sorted(unset))
