"""Cuts a kernel down to its `__local` accesses and what they depend on, since parsing and running it is the cost.

What is left runs as it would in the whole kernel, so an overrun in it is one of the kernel. Kernels of one family
are often left with the same text.
"""

import re
from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from clspec.overruns.statements import Statement, Tokens

_MOST_TOKENS = 1000  # that are kept; a longer slice returns there
_LOCAL = ("local", "__local")
_CHOICES = frozenset({"?", "&&", "||", "sizeof", "vec_step", "switch", "do"})
_ALWAYS = frozenset({"return", "goto", "typedef", "enum", "struct", "union"})
_LEAVES_LOOP = frozenset({"break", "continue"})
_REAL = re.compile(r"(?:half|float|double)\d*")


class Slice(NamedTuple):
    text: str
    lines: tuple[int, ...]  # for each of its lines, that of the kernel's text


class _Slicer:
    def __init__(self, tokens: Tokens, parameters: list[tuple[int, int]], body: Statement) -> None:
        self._tokens, self._texts, self._parameters, self._body = tokens, tokens.texts, parameters, body
        self._declared = {each: tokens.declared(each.first, each.end - 1) for each in body.walk() if not each.kind}
        spans = [(span, tokens.declared(*span)) for span in parameters]
        spans += [((each.first, each.end), names) for each, names in self._declared.items()]
        self.arrays = {name for span, names in spans if names and self._is_local(*span) for name in names}
        self._needed: set[str] = set()
        self._pending: list[str] = []
        self._kept: dict[Statement, list[tuple[int, int]] | None] = {}  # the accesses that stand for it, if any
        self._jumps: dict[Statement | None, list[Statement]] = defaultdict(list)
        self._out: list[tuple[str, int]] = []

    def _is_local(self, first: int, end: int) -> bool:
        head = self._texts[first:end]
        head = head[: head.index("=")] if "=" in head else head
        return any(word in head for word in _LOCAL) and ("*" in head or "[" in head)

    def _is_real(self, statement: Statement) -> bool:
        """Whether it declares only floating-point variables. Those are never known, whatever is assigned to them."""
        words = self._texts[statement.first : statement.first + 3]
        words = words[words[0] == "const" :]
        names = self._declared.get(statement, ())
        return len(names) == 1 and bool(_REAL.fullmatch(words[0])) and words[1] == names[0]

    def _accesses(self, statement: Statement) -> list[tuple[int, int]] | None:
        """Its subscripts of local arrays, if it does nothing else with them and makes each whenever it runs."""
        texts, found, is_conditional = self._texts, [], False
        for at in range(statement.first, statement.end):
            is_conditional = is_conditional or texts[at] in _CHOICES
            if texts[at] in self.arrays:
                end = at + 1
                while texts[end] == "[":
                    end = self._tokens.partner[end] + 1
                if (
                    is_conditional
                    or end == at + 1
                    or texts[at - 1] in ("&", ".", "->")
                    or self._tokens.changed(at, end)
                ):
                    return None
                found.append((at, end))
        changed = self._tokens.changed(statement.first, statement.end) - self.arrays
        is_used_at_once = any(not changed.isdisjoint(texts[first:end]) for first, end in found)
        return None if is_used_at_once or not self.arrays.isdisjoint(self._declared[statement]) else found

    def _keep(self, statement: Statement | None, accesses: list[tuple[int, int]] | None = None) -> None:
        if statement is None or (statement in self._kept and (accesses or self._kept[statement] is None)):
            return
        self._kept[statement] = accesses
        for span in accesses or [(statement.first, statement.end)]:
            new = self._tokens.names(*span) - self._needed
            self._needed |= new
            self._pending += new
        self._keep(statement.parent)
        for jump in self._jumps.pop(statement, ()):
            self._keep(jump)

    def _choose(self) -> list[str]:
        """Decides what is kept, and gives the floating-point variables that it names."""
        tokens, seeds, writers = self._tokens, [], defaultdict(list)
        others = {name for each, names in self._declared.items() if not self._is_real(each) for name in names}
        others.update(*(tokens.names(*span) for span in self._parameters))
        others.update(*(tokens.changed(each.first, each.end) for each in self._body.walk() if each.kind == "for"))
        reals = {name for names in self._declared.values() for name in names} - others
        for each in self._body.walk():
            names = tokens.names(each.first, each.end)
            if each.kind == ":" or not (names.isdisjoint(_ALWAYS) and names.isdisjoint(self.arrays)):
                seeds.append((each, None if each.kind or names & _ALWAYS else self._accesses(each)))
            if not names.isdisjoint(_LEAVES_LOOP):
                loop = each.parent
                while loop and loop.kind not in ("for", "while"):
                    loop = loop.parent
                self._jumps[loop].append(each)
            own = tokens.declared(each.first + 2, self._texts.index(";", each.first)) if each.kind == "for" else ()
            changed = tokens.changed(each.first, each.end).difference(own)
            for name in changed.union(self._declared.get(each, ())) - reals - self.arrays:
                writers[name].append(each)
        for each, accesses in seeds:
            self._keep(each, accesses)
        while self._pending:
            for each in writers.pop(self._pending.pop(), ()):
                self._keep(each)
        return sorted(reals & self._needed)

    def _say(self, *words: str) -> None:
        self._out += [(word, self._out[-1][1]) for word in words]

    def _copy(self, first: int, end: int) -> None:
        self._out += zip(self._texts[first:end], self._tokens.lines[first:end], strict=True)

    def _write(self, statement: Statement) -> None:
        if len(self._out) > _MOST_TOKENS:
            self._say("return", ";")
        elif statement not in self._kept:
            self._say(";")
        elif accesses := self._kept[statement]:
            for number, span in enumerate(accesses):
                self._say(*"," * bool(number))
                self._copy(*span)
            self._say(";")
        elif statement.kind == "{":
            self._say("{")
            for child in filter(self._kept.__contains__, statement.children):
                is_last = len(self._out) > _MOST_TOKENS
                self._write(child)
                if is_last:
                    break
            self._say("}")
        else:
            self._copy(statement.first, statement.end)
            for number, child in enumerate(statement.children):
                self._say(*["else"] * number, "{")
                self._write(child)
                self._say("}")

    def slice(self) -> Slice:
        children = self._body.children
        while children and not any(self.arrays & self._tokens.names(s.first, s.end) for s in children[-1].walk()):
            children.pop()
        reals = self._choose()
        self._out = [("void clspec_slice (", self._tokens.lines[self._parameters[0][0] - 1])]
        for number, span in enumerate(self._parameters):
            self._say(*"," * bool(number))
            if self._needed.isdisjoint(self._tokens.declared(*span)):
                self._say("float", "_")
            else:
                self._copy(*span)
        self._say(")", "{", *(f"float {name} ;" for name in reals))
        self._write(self._body)
        self._say("}")
        rows = [(line, " ".join(word for word, _ in row)) for line, row in groupby(self._out, itemgetter(1))]
        return Slice("\n".join(text for _, text in rows), tuple(line for line, _ in rows))


def sliced(text: str, name: str) -> Slice | None:
    """Of the preprocessed kernel with this name. None if it has no `__local` array or pointer, or cannot be read."""
    try:
        tokens = Tokens(text)
        opening = tokens.texts.index(name) + 1
        closing = tokens.partner[opening]
        body, end = tokens.statement(closing + 1, None)
        if body.kind != "{" or end < len(tokens.texts) or "{" in tokens.texts[:opening]:
            return None
        slicer = _Slicer(tokens, list(tokens.items(opening + 1, closing)), body)
        return slicer.slice() if slicer.arrays else None
    except (LookupError, ValueError, RecursionError):
        return None
