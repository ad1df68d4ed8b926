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


class _Expander:
    def __init__(self, lookup: Lookup, limit: int, in_body: Lookup | None = None) -> None:
        """`in_body` takes the place of `lookup` in the bodies and parameter lists of the result."""
        self.lookup, self.in_body = lookup, in_body or lookup
        self.limit = self.budget = limit
        self.active: set[str] = set()

    def run(self, tokens: Sequence[str], depth: int) -> list[str]:
        if depth > MAX_NESTING:
            raise ExpansionLimit(f"macro arguments nest more than {MAX_NESTING} deep")
        self.spend(len(tokens))
        pending = list(reversed(tokens))
        out: list[str] = []
        lookup, nesting, is_own = self.lookup, 0, False
        while pending:
            token = pending.pop()
            if type(token) is _End:
                self.active.discard(token)
                continue
            macro = lookup(token) if type(token) is str and token.isidentifier() else None
            if macro is None:
                if token in _BRACKETS and not depth:
                    if not nesting:
                        is_own = token == "{" or bool(out and _FUNCTION_NAME.fullmatch(out[-1]))
                    nesting = max(0, nesting + _BRACKETS[token])
                    lookup = self.in_body if nesting and is_own else self.lookup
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
        opening = next((t for t in reversed(pending) if t != "\n" and type(t) is not _End), None)
        if opening != "(":
            return None
        arguments: list[list[str]] = [[]]
        depth = newlines = 0
        while pending:
            token = pending.pop()
            if type(token) is _End:
                self.active.discard(token)
            elif token == "\n":
                newlines += 1
            elif token == "," and depth == 1:
                arguments.append([])
            else:
                depth += (token == "(") - (token == ")")
                if depth == 0:
                    break
                if depth > 1 or token != "(":
                    arguments[-1].append(_Final(token) if token in self.active else token)
        pending += "\n" * newlines
        return arguments

    def push(self, pending: list[str], macro: Macro, arguments: list[list[str]], depth: int) -> None:
        body, bound = _body(macro.body), _bind(macro, arguments)
        if "__VA_OPT__" in macro.body:
            body = tuple(_with_options(body, bool(bound.get("__VA_ARGS__"))))
        replacement = self.substitute(body, bound, depth)
        self.active.add(macro.name)
        pending.append(_End(macro.name))
        pending += reversed(replacement)

    def substitute(self, body: Sequence[str], bound: dict[str, list[str]], depth: int) -> list[str]:
        out: list[str] = []
        expanded: dict[str, list[str]] = {}
        for index, token in enumerate(body):
            before = body[index - 1] if index else ""
            after = body[index + 1] if index + 1 < len(body) else ""
            if token == "##" or (token == "#" and after in bound):
                continue
            if token not in bound:
                piece = [token]
            elif before == "#":
                piece = ['"' + re.sub(r'["\\]', r"\\\g<0>", " ".join(bound[token])) + '"']
            elif "##" in (before, after):
                piece = bound[token] or [""]
            else:
                if token not in expanded:
                    expanded[token] = self.run(bound[token], depth + 1)
                piece = expanded[token]
            self.spend(len(piece))
            if before == "##" and out and piece:
                if out[-1] != ",":
                    piece = [out.pop() + piece[0], *piece[1:]]
                    self.spend(len(piece[0]))
                elif piece == [""]:  # `, ## __VA_ARGS__` drops its comma when the list is empty.
                    out.pop()
            out += piece
        return [token for token in out if token]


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
        return None if name not in chosen and len(candidates(name)) > 1 and is_balanced(name) else lookup(name)

    while choices:
        chosen = choices.popleft()
        forks = [macro for macro in chosen.values() if macro and macro.branches]
        results.append(Variant(_Expander(lookup, MAX_TOKENS, in_body).run(tokens, 0), chosen))
    return results
