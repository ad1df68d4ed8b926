"""Follows a name to the expressions that give it a value: assignments, arguments, macros and results."""

import ast
import re
import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

from clspec.host.budget import rough_size
from clspec.host.effects import READS_ONLY
from clspec.host.floor.layout import LAYOUT, QUOTED, Scope
from clspec.host.floor.texts import Assignment, Call, Text
from clspec.host.index import Index
from clspec.host.memo import file_read, words_read
from clspec.host.nodes import At
from clspec.kernels.includes import by_distance, nearest

V = TypeVar("V")

OTHER_ITEMS = "[1:]"  # the key of a whole range whose first item is overwritten
_AFFIX = re.compile(r"^(?:m_|g_|_*o?cl_?|ck)|_?(?:kernel|kern|krnl|knl)|_")
_MAX_DEPTH = 16
_MAX_FILES = 16  # that are searched for a name's value
_MAX_CALLING_FILES = 200
_MAX_ASSIGNMENTS = 600
_MAX_OVERLOADS = 4
_BYTES_A_STEP = 4000


class Place(NamedTuple):
    """Where an expression stands, and the calls that lead there as far as they are fixed, innermost first."""

    text: Text
    at: int
    calls: tuple[Call, ...] = ()

    @property
    def line(self) -> At:
        return self.text.unit.name, self.text.lines.number(self.at)

    @property
    def scope(self) -> Scope | None:
        return self.text.scope_at(self.at)


def stem(name: str) -> str:
    return _AFFIX.sub("", name.lower())


def union(parts: Iterable[dict[V, At]]) -> dict[V, At]:
    return {value: at for part in parts for value, at in part.items()}


class Sources:
    """Finds the texts that assign, define or call a name."""

    def __init__(self, index: Index) -> None:
        self.index, pure = index, index.memo.pure
        self._holders, self.quoted = pure(self._nearest_holders), pure(self._quoted)
        self.callers, self.definitions = pure(self._callers), pure(self._definitions)
        self.texts: dict[str, Text] = {}

    @cached_property
    def stems(self) -> dict[str, list[str]]:
        """The kernels with each."""
        found = defaultdict(list)
        for name in self.index.kernels:
            found[stem(name)].append(name)
        found.pop("", None)
        return found

    def text(self, name: str) -> Text:
        text = self.texts[name] = self.texts.get(name) or Text(self.index, name)
        self.index.memo.read(sys.intern(file_read(name) if text.is_python else words_read(name, LAYOUT, "")))
        return text

    def _nearest_holders(self, word: str, home: Text, limit: int) -> list[str]:
        files = self.index.files
        names = [name for name in self.index.files_with(word) if (files[name].kind == "python") == home.is_python]
        names.sort(key=lambda name: (name != home.unit.name, files[name].kind != "header"))
        return list(islice(chain.from_iterable(by_distance(home.unit.name, names)), limit))

    def _quoted(self, name: str) -> set[str]:
        self.index.memo.read(file_read(name))
        return set(QUOTED.findall(self.index.read(name)))

    def size(self, word: str, home: Text) -> int:
        names = self._holders(word, home, _MAX_CALLING_FILES)
        return sum(rough_size(self.index.files[name]) for name in names if name != home.unit.name)

    def around(self, word: str, home: Text) -> Iterator[list[Text]]:
        """The files that hold a word: the file itself, its header or source, and then groups ever further away."""
        yield [home]
        own, stem = home.unit.name, home.unit.name.rpartition("/")[2].partition(".")[0]
        twins = [name for name in self.index.files_with(word) if f"/{stem}." in f"/{name}" and name != own]
        yield list(map(self.text, nearest(own, twins)[:_MAX_FILES]))
        names = [name for name in self._holders(word, home, _MAX_FILES) if name != own]
        for group in by_distance(own, names):
            yield list(map(self.text, group))

    def _definitions(self, name: str, home: Text) -> list[tuple[Text, Scope]]:
        for group in self.around(name, home):
            if found := [(text, scope) for text in group for scope in text.defined(name)]:
                return found[:_MAX_OVERLOADS]
        return []

    def _callers(self, name: str, home: Text, is_alias: bool = False) -> list[Call]:
        """Also under any name that a macro gives the function."""
        texts = list(map(self.text, self._holders(name, home, _MAX_CALLING_FILES)))
        definers = [text.unit.name for text in texts if any(not one.owner for one in text.defined(name))]
        found = []
        for text in texts:
            if text is home or home.unit.name not in definers or home.unit.name in _meant(text.unit.name, definers):
                found += text.calls(name)
                for alias in () if is_alias else text.aliases(name):
                    found += [call for call in self._callers(alias, text, True) if call.text is not home]
        return found


def _meant(caller: str, definers: Sequence[str]) -> Sequence[str]:
    return [caller] if caller in definers else nearest(caller, definers)


class Tracer(ABC, Generic[V]):
    """Each value comes with the line that it is written on."""

    def __init__(self, sources: Sources, steps: int) -> None:
        self.sources, self.steps_left, self._depth = sources, steps, 0
        self.asked: set[Scope | None] = set()  # the functions whose callers were all taken together
        self.owner = ""  # the class that launches
        self._paid: set[tuple[str, Text]] = set()
        self._known: dict[object, dict[V, At]] = {}

    def _once(self, key: object, work: Callable[[], dict[V, At]]) -> dict[V, At]:
        """A value that rests on itself gains nothing from that."""
        if key not in self._known:
            self._known[key] = {}
            self._known[key] = work()
        return self._known[key]

    @abstractmethod
    def evaluate(self, node: ast.expr, place: Place) -> dict[V, At]: ...

    def assigned(self, listed: Sequence[Assignment], place: Place) -> dict[V, At]:
        return union(self.values(one.value, place._replace(at=one.at)) for one in listed)

    def of_object(self, place: Place) -> dict[V, At]:
        """What the object of a method's call tells about its members."""
        return {}

    def values(self, node: ast.expr | None, place: Place) -> dict[V, At]:
        if node is None or self._depth > _MAX_DEPTH or self.steps_left <= 0:
            return {}
        self._depth, self.steps_left = self._depth + 1, self.steps_left - 1
        match node:
            case ast.IfExp(_, yes, no):
                found = self.all((yes, no), place)
            case ast.BoolOp(operator, parts):
                found = self.all(parts[-1:] if type(operator) is ast.And else parts, place)
            case _:
                found = self.evaluate(node, place)
        self._depth -= 1
        return found

    def all(self, nodes: Iterable[ast.expr], place: Place) -> dict[V, At]:
        return union(self.values(node, place) for node in nodes)

    def result(self, name: str, place: Place) -> dict[V, At]:
        """What the project's functions of that name return to the next call of it."""
        found: dict[V, At] = {}
        call = next((one for one in place.text.calls(name, place.scope) if one.at >= place.at), None) if name else None
        for home, scope in self.sources.definitions(name, place.text) if call and self.steps_left > 0 else ():
            returns = [at + len("return") for at in home.within("return", scope)]
            for start in [home.lines.masked.find(")", scope.start) + 1] if scope.is_macro else returns:
                node = home.value_at(start, home.is_python or scope.is_macro)
                found |= self.values(node, Place(home, start, (*filter(None, [call]), *place.calls)))
        return found

    def named(self, name: str, place: Place, is_member: bool = False, key: str = "") -> dict[V, At]:
        """`key` keeps it to the assignments with those indexes."""
        text, scope = place.text, place.scope
        listed = _before(name, place, is_member, key)
        reaching, is_sure = _reaching(listed, place)
        found, self.steps_left = self.assigned(reaching, place), self.steps_left - len(listed) // 16
        if scope and not is_member and name in text.parameters(scope):
            return (
                found
                if is_sure and found
                else found | self._given(name, place, lambda call: call.passed(name, text, scope))
            )
        if is_sure and found:
            return found
        if scope and not is_member and not key:
            found = found or self._written(name, place, scope)
            if text.declares(name, scope):
                return found
        if scope and scope.is_macro and not is_member:
            return found | self._given(name, place, lambda _: ast.Name(name))
        return found | (self.of_object(place) or self._elsewhere(name, text, scope.owner if scope else "", key))

    def callers(self, scope: Scope, home: Text) -> list[Call]:
        """The search is paid for once, by the size of the other files."""
        if (scope.name, home) not in self._paid:
            self._paid.add((scope.name, home))
            self.steps_left -= self.sources.size(scope.name, home) // _BYTES_A_STEP
        return self.sources.callers(scope.name, home) if self.steps_left > 0 else []

    def _given(self, name: str, place: Place, argument: Callable[[Call], ast.expr | None]) -> dict[V, At]:
        def work() -> dict[V, At]:
            calls = place.calls[:1] or (self.callers(scope, place.text) if scope else ())
            if scope and scope.owner not in ("", self.owner):  # A base class serves each derived class apart.
                calls = [call for call in calls if call.text.owner_at(call.at) == self.owner != ""] or calls
            return union(self.values(argument(call), Place(call.text, call.at, place.calls[1:])) for call in calls)

        scope = place.scope
        self.asked.update([scope] * (not place.calls))
        return self._once((name, place.text, scope, place.calls), work) if self.steps_left > 0 else {}

    def _written(self, name: str, place: Place, around: Scope) -> dict[V, At]:
        """What the last function that was given a local variable leaves in it."""
        lent = (one for one in place.text.lent(name, around, place.at) if not READS_ONLY.fullmatch(one[0]))
        for callee, call, position in islice(lent, _MAX_OVERLOADS):
            for home, scope in self.sources.definitions(callee, place.text):
                end = Place(home, scope.end - 1, (call, *place.calls))
                taken = list(home.parameters(scope))[position : position + 1]
                if found := union(self.assigned(_reaching(_before(one, end), end)[0], end) for one in taken):
                    return found
        return {}

    def _elsewhere(self, name: str, home: Text, owner: str, key: str) -> dict[V, At]:
        """What any function gives to a global or a member. Those of the same class count first."""
        groups = ((group, only) for only in dict.fromkeys((owner, "")) for group in self.sources.around(name, home))
        each = (union(self._in_file(name, text, only, key) for text in group) for group, only in groups)
        return self._once((name, home, owner, key), lambda: next(filter(None, each), {}))

    def _in_file(self, name: str, text: Text, owner: str, key: str) -> dict[V, At]:
        scopes = defaultdict(list)
        for one in text.assignments(name)[:_MAX_ASSIGNMENTS]:
            is_local = one.scope and not one.is_member and text.declares(name, one.scope)
            if not is_local and key in ("", one.key) and (not owner or text.owner_at(one.at) == owner):
                scopes[one.scope].append(one)
        return union(self.assigned(listed, Place(text, 0)) for listed in scopes.values())


def _before(name: str, place: Place, is_member: bool = False, key: str = "") -> list[Assignment]:
    """The earlier assignments in the same function."""
    text, scope = place.text, place.scope
    listed = (
        one
        for one in text.assignments(name, scope)
        if one.scope is scope and one.at < place.at and key in ("", one.key)
    )
    return [one for one in listed if one.is_member == is_member or not text.is_python][-_MAX_ASSIGNMENTS:]


def _reaching(listed: Sequence[Assignment], place: Place) -> tuple[list[Assignment], bool]:
    """Those that no later one overwrites on every path, and whether one always runs."""
    found, done = [], set[str]()
    for one in reversed(listed):
        if "" in done:
            break
        if not one.key and "[0]" in done:
            found.append(one._replace(key=OTHER_ITEMS))
            break
        if one.key not in done:
            found.append(one)
            done.update([one.key] * (one.key != "[]" and place.text.is_always_before(one.at, place.at)))
    return found[::-1], bool(done)
