"""Macro definitions and their expansion."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from clspec.ctext.conditionals import Branches, compatible
from clspec.ctext.lex import tokenize

MAX_TOKENS = 2_000_000
MAX_NESTING = 200
MAX_VARIANTS = 32

_DEFINITION = re.compile(r"\s*([A-Za-z_]\w*)(?:\(([^)]*)\))?(.*)", re.A | re.S)
_BRACKETS = {"{": 1, "(": 1, "}": -1, ")": -1}
_PUNCTUATORS = frozenset(",;=+-*/<>.[]&")
_SEPARATORS = {"(", ")", ",", "\n"}
_FUNCTION_NAME = re.compile(r"(?!__attribute|__declspec|_Pragma|reqd_)[A-Za-z_]\w*")


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    body: str
    file: str = ""
    offset: int = -1
    branches: Branches = ()


class ExpansionLimit(Exception):
    """An expansion is too large or too deep."""


class _Final(str):
    """A macro's name met inside its own expansion, which is never expanded again."""


class _End(str):
    """Marks where the expansion of the named macro ends."""


Lookup = Callable[[str], Macro | None]


def parse_macro(text: str, file: str = "", offset: int = -1, branches: Branches = ()) -> Macro | None:
    """The macro that `#define text` defines."""
    match = _DEFINITION.match(text)
    if not match:
        return None
    listed = match[2]
    parameters = None if listed is None else tuple(listed.replace(",", " , ").split()[::2])
    return Macro(match[1], parameters, match[3].strip(), file, offset, branches)


@lru_cache(maxsize=4096)
def _body(text: str) -> tuple[str, ...]:
    return tuple(tokenize(text))


class _Piece(NamedTuple):
    """A parameter in a macro's body, or else a row of other tokens."""

    tokens: tuple[str, ...]
    parameter: str = ""
    form: str = ""  # "#" for its argument as a string, and "##" for its argument as written
    is_pasted: bool = False  # to what comes before it


@lru_cache(maxsize=4096)
def _pieces(text: str, parameters: tuple[str, ...], has_rest: bool) -> list[_Piece]:
    body = tuple(_with_options(_body(text), has_rest)) if "__VA_OPT__" in text else _body(text)
    found: list[_Piece] = []
    start = 0
    for index, (before, token, after) in enumerate(zip(("", *body), body, (*body[1:], ""), strict=False)):
        is_operator = token == "##" or (token == "#" and after in parameters)
        if is_operator or token in parameters:
            found += [_Piece(body[start:index], is_pasted=start > 0 and body[start - 1] == "##")] * (start < index)
            form = "#" if before == "#" else "##" * ("##" in (before, after))
            found += [_Piece((), token, form, before == "##")] * (not is_operator)
            start = index + 1
    return found + [_Piece(body[start:], is_pasted=start > 0 and body[start - 1] == "##")] * (start < len(body))


class _Expander:
    def __init__(self, lookup: Lookup, limit: int, in_body: Lookup | None = None) -> None:
        """`in_body` takes the place of `lookup` in the bodies and parameter lists of the result."""
        self.lookup, self.in_body = lookup, in_body or lookup
        self.limit = self.budget = limit
        self.active: set[str] = set()
        self.plain = set(_PUNCTUATORS)  # tokens that need no look

    def run(self, tokens: Sequence[str], depth: int) -> list[str]:
        if depth > MAX_NESTING:
            raise ExpansionLimit(f"macro arguments nest more than {MAX_NESTING} deep")
        self.spend(len(tokens))
        pending = list(reversed(tokens))
        out: list[str] = []
        lookup, plain, nesting, is_own = self.lookup, self.plain, 0, False
        while pending:
            token = pending.pop()
            if token in plain:
                out.append(token)
            elif type(token) is not str:
                (self.active.discard if type(token) is _End else out.append)(token)
            elif not token.isidentifier() or (macro := lookup(token)) is None:
                if token in _BRACKETS and not depth:
                    if not nesting:
                        is_own = token == "{" or bool(out and _FUNCTION_NAME.fullmatch(out[-1]))
                    nesting = max(0, nesting + _BRACKETS[token])
                    lookup = self.in_body if nesting and is_own else self.lookup
                elif lookup is self.lookup and token not in _BRACKETS:
                    plain.add(token)
                out.append(token)
            elif token in self.active:
                out.append(_Final(token))
            elif macro.parameters is None:
                self.push(pending, macro, [], depth)
            elif (arguments := self.arguments(pending)) is None:
                out.append(token)
            else:
                self.push(pending, macro, arguments, depth)
        return out

    def spend(self, count: int) -> None:
        self.budget -= count + 1
        if self.budget < 0:
            raise ExpansionLimit(f"macros expand to more than {self.limit:,} tokens")

    def arguments(self, pending: list[str]) -> list[list[str]] | None:
        """Takes a parenthesized list off `pending`. Line feeds in it are put back, after it."""
        later = (token for token in reversed(pending) if token != "\n" and type(token) is not _End)
        if pending[-1:] != ["("] and next(later, None) != "(":
            return None
        arguments: list[list[str]] = [[]]
        depth = newlines = 0
        while pending:
            token = pending.pop()
            if type(token) is _End:
                self.active.discard(token)
            elif token not in _SEPARATORS:
                arguments[-1].append(_Final(token) if token in self.active else token)
            elif token == "\n":
                newlines += 1
            elif token == "," and depth == 1:
                arguments.append([])
            else:
                depth += (token == "(") - (token == ")")
                if depth == 0:
                    break
                if depth > 1 or token != "(":
                    arguments[-1].append(token)
        pending += "\n" * newlines
        return arguments

    def push(self, pending: list[str], macro: Macro, arguments: list[list[str]], depth: int) -> None:
        bound = _bind(macro, arguments)
        replacement = self.substitute(_pieces(macro.body, tuple(bound), bool(bound.get("__VA_ARGS__"))), bound, depth)
        self.active.add(macro.name)
        pending.append(_End(macro.name))
        pending += reversed(replacement)

    def substitute(self, pieces: Sequence[_Piece], bound: dict[str, list[str]], depth: int) -> list[str]:
        out: list[str] = []
        expanded: dict[str, list[str]] = {}
        piece: Sequence[str]
        for piece, name, form, is_pasted in pieces:
            if form == "#":
                piece = ['"' + re.sub(r'["\\]', r"\\\g<0>", " ".join(bound[name])) + '"']
            elif form:
                piece = bound[name] or [""]
            elif name:
                piece = expanded[name] = expanded.get(name) or self.run(bound[name], depth + 1)
            self.spend(len(piece))
            if is_pasted and out and piece:
                if out[-1] != ",":
                    piece = [out.pop() + piece[0], *piece[1:]]
                    self.spend(len(piece[0]))
                elif piece == [""]:  # `, ## __VA_ARGS__` drops its comma when the list is empty.
                    out.pop()
            out += piece
        return list(filter(None, out))


def _bind(macro: Macro, arguments: list[list[str]]) -> dict[str, list[str]]:
    bound: dict[str, list[str]] = {}
    for index, name in enumerate(macro.parameters or ()):
        if name.endswith("..."):
            rest = [token for argument in arguments[index:] for token in (",", *argument)]
            bound[name[:-3] or "__VA_ARGS__"] = rest[1:]
        else:
            bound[name] = arguments[index] if index < len(arguments) else []
    return bound


def _with_options(body: Sequence[str], is_kept: bool) -> Iterator[str]:
    """The body with what each `__VA_OPT__(...)` holds, or without it."""
    depth = 0
    for before, token in pairwise(("", *body)):
        if depth or (before, token) == ("__VA_OPT__", "("):
            depth += (token == "(") - (token == ")")
            if is_kept and depth and before != "__VA_OPT__":
                yield token
        elif token != "__VA_OPT__":
            yield token


def expand(tokens: Sequence[str], lookup: Lookup, limit: int = MAX_TOKENS) -> list[str]:
    return _Expander(lookup, limit).run(tokens, 0)


class Variant(NamedTuple):
    tokens: list[str]
    chosen: dict[str, Macro | None]


def variants(tokens: Sequence[str], candidates: Callable[[str], Sequence[Macro | None]]) -> list[Variant]:
    """The expansion under each consistent choice among the macros' definitions, earliest choices first.

    In a body or a parameter list, a macro with several definitions stays a name, unless it can open or close one.
    """
    results: list[Variant] = []
    choices: deque[dict[str, Macro | None]] = deque([{}])
    chosen: dict[str, Macro | None] = {}
    forks: list[Macro] = []

    def lookup(name: str) -> Macro | None:
        if name not in chosen:
            options = [
                macro
                for macro in candidates(name)
                if not macro or all(m.file != macro.file or compatible(m.branches, macro.branches) for m in forks)
            ]
            for other in options[1 : max(0, MAX_VARIANTS - len(results) - len(choices))]:
                choices.append({**chosen, name: other})
            chosen[name] = macro = options[0] if options else None
            if macro and macro.branches:
                forks.append(macro)
        return chosen[name]

    balanced: dict[str, bool] = {}

    def is_balanced(name: str) -> bool:
        if name not in balanced:
            balanced[name] = True  # A macro may name itself.
            bodies = [_body(macro.body) for macro in candidates(name) if macro]
            balanced[name] = len(balanced) < MAX_NESTING and all(
                not sum(_BRACKETS.get(token, 0) for token in body)
                and all(map(is_balanced, filter(str.isidentifier, body)))
                for body in bodies
            )
        return balanced[name]

    def in_body(name: str) -> Macro | None:
        if not candidates(name):
            expander.plain.add(name)
        return None if name not in chosen and len(candidates(name)) > 1 and is_balanced(name) else lookup(name)

    while choices:
        chosen = choices.popleft()
        forks = [macro for macro in chosen.values() if macro and macro.branches]
        expander = _Expander(lookup, MAX_TOKENS, in_body)
        results.append(Variant(expander.run(tokens, 0), chosen))
    return results
