"""Expands the macros in a piece of C or C++ that are not plain values, keeping its lines."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from clspec.ctext.brackets import closing
from clspec.ctext.cxx import masked
from clspec.ctext.lex import tokenize
from clspec.ctext.macros import ExpansionLimit, Macro, expand
from clspec.host.c.macros import definitions, is_value, may_lack
from clspec.host.c.text import names_in, occurrences

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

MAX_VERSIONS = 8
_LEAST_TOKENS = 20_000  # that the macros of a text may handle, and so many more for each of its bytes
_TOKENS_A_BYTE = 16
_MAX_PATTERN = 48  # tokens of a call whose expansion is kept for others of its form
_OPENING = re.compile(r"\s*\(")
_RAW_PREFIX = re.compile(r'\b(?:u8)?R "')
_HOLE = re.compile(r"__hole(\d+)_")


class Expanded(NamedTuple):
    text: str
    choices: int  # the most definitions that a macro in it has
    pastes_hole: bool
    work: int  # about the number of tokens that were handled


class _Call:
    """One expansion, with the `choice`th definition of each macro that has several."""

    def __init__(self, unit: "CUnit", offset: int, choice: int) -> None:
        self.unit, self.position, self.choice = unit, (offset,), choice
        self.choices, self.work = 1, 0
        self.pastes = self.has_values = self.expands_values = self.pastes_hole = False
        self._found: dict[str, Macro | None] = {}

    def _lookup(self, name: str) -> Macro | None:
        self.work += 2
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> Macro | None:
        meaning = self.unit.macros.meaning(name, self.position)
        if meaning is None:
            self.pastes_hole |= "__hole" in name and not _HOLE.fullmatch(name)
            return None
        if is_value(meaning) and not self.expands_values:
            self.has_values = True
            return None
        found: list[Macro | None] = [*definitions(meaning)]
        matters = any(macro and self.unit.matters(macro) for macro in found)
        found += [None] * (matters and may_lack(meaning) and self.unit.sees_function(name))
        if len(found) > 1 and matters:
            self.choices = max(self.choices, min(len(found), MAX_VERSIONS))
        macro = found[min(self.choice, len(found) - 1)] if found else None
        self.pastes |= bool(macro and "##" in macro.body)
        return macro

    def expand(self, tokens: Sequence[str], limit: int) -> Expanded:
        """A macro that is a plain value keeps its name, and so its line, unless it may be pasted."""
        result = expand(tokens, self._lookup, limit)
        if self.pastes and self.has_values:
            self.expands_values, self._found = True, {}
            result = expand(tokens, self._lookup, limit)
        for name in self._found.keys() - set(tokens) if self.pastes else ():
            self.unit.index.pasted_by.setdefault(name, set()).add(tokens[0])
        text = _RAW_PREFIX.sub('R"', " ".join(result).replace(": :", "::"))
        return Expanded(text, self.choices, self.pastes_hole, self.work + len(result))


class Expansion:
    def __init__(self, unit: "CUnit", text: str, line: int) -> None:
        self.unit, self.text, self.line = unit, text, line
        self.choices = 1
        self.is_cut = False  # some macros were too large, and stay as they are
        self.work, self._most = 0, _LEAST_TOKENS + _TOKENS_A_BYTE * len(text)

    def texts(self) -> list[str]:
        """One for each choice among the definitions of its macros."""
        macros = filter(self.unit.macros.__contains__, dict.fromkeys(names_in(self.text)))
        used = list(filter(self.unit.may_expand, macros))
        if not used:
            return [self.text]
        code = masked(self.text)
        places = sorted((at, name) for name in used for at in occurrences(code, name))
        found: list[str] = []
        while len(found) < self.choices:
            found.append(self._text(code, places, len(found)))
        return list(dict.fromkeys(found))

    def _text(self, code: str, places: Sequence[tuple[int, str]], choice: int) -> str:
        text, parts, done, line = self.text, [], 0, self.line
        for at, name in places:
            if at < done or self.is_cut:
                continue
            end = at + len(name)
            if opening := _OPENING.match(code, end):
                end = closing(code, opening.end() - 1)
            line += text.count("\n", done, at)
            lines = text.count("\n", at, end)
            expanded = self._expanded(self.unit.marked(text[at:end], line), self.unit.directives.offset(line), choice)
            parts += [text[done:at], expanded, "\n" * (lines - expanded.count("\n"))]
            done, line = end, line + lines
        return "".join([*parts, text[done:]])

    def _expanded(self, call: str, offset: int, choice: int) -> str:
        """Calls that differ only in plain names share one expansion, which has holes for those."""
        unit, tokens = self.unit, tokenize(call)
        names = [token for token in tokens if token.isidentifier() and token not in unit.macros]
        pattern = tuple(f"__hole{names.index(token)}_" if token in names else token for token in tokens[:_MAX_PATTERN])
        key = (pattern, choice, bisect_left(unit.directives.lines, offset, key=lambda line: line.start))
        try:
            if len(tokens) <= _MAX_PATTERN and key not in unit.expansions:
                unit.expansions[key] = _Call(unit, offset, choice).expand(pattern, _LEAST_TOKENS)
            found = unit.expansions.get(key) if len(tokens) <= _MAX_PATTERN else None
            if not found or found.pastes_hole:
                found = _Call(unit, offset, choice).expand(tokens, self._most - self.work)
        except ExpansionLimit:
            self.is_cut = True
            return call
        self.work += found.work
        self.is_cut = self.work > self._most
        self.choices = max(self.choices, found.choices)
        return _HOLE.sub(lambda hole: names[int(hole[1])] if int(hole[1]) < len(names) else hole[0], found.text)
