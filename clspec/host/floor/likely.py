"""The kernels, and the sizes, that an expression is likely to be."""

import ast
import re
from collections.abc import Sequence
from itertools import dropwhile, islice, product

from clspec.host.arithmetic import fold
from clspec.host.floor.expressions import NOTHING
from clspec.host.floor.layout import QUOTED, QUOTES, Scope
from clspec.host.floor.texts import Assignment, Text
from clspec.host.floor.tracing import OTHER_ITEMS, Place, Sources, Tracer, stem, union
from clspec.host.nodes import At
from clspec.host.python.syntax import SYMBOLS, last_name

Range = tuple[int, ...]  # a number or several, with 0 for one that is not known. A null pointer is empty.

_MAX_SIZES = 16
_ADDED_WITHIN = 400  # characters
_NULLS = {"NULL", "nullptr", "NullRange"}
_RANGE = re.compile(r"NDRange|dim3?|extents|array|vector|tuple|list|move|\w*_cast|(?:cl_)?u?(?:int|long)\w*|size_t")
_ITSELF = {"data", "get", "begin"}
_CARRIER = re.compile(r"(?i)kern|name|knl|krn")
_PREFIX = re.compile(r"(\w{4,})[%{].*|(\w{3,}_)")


def _is_own(receiver: ast.expr) -> bool:
    return receiver is NOTHING or last_name(receiver) in ("self", "this")


class Kernels(Tracer[str]):
    """Any call or container passes a kernel or its name through."""

    def __init__(self, sources: Sources, steps: int) -> None:
        super().__init__(sources, steps)
        self.keys: set[str] = set()  # the kernels that an index or a key stands for, alone

    def quoted(self, text: Text, scope: Scope | None, start: int, end: int) -> dict[str, At]:
        """The kernels that a piece of a function names."""
        matches = filter(
            None, (QUOTED.match(text.lines.text, at, end) for at in text.places(QUOTES, scope) if start <= at)
        )
        return {one[1]: Place(text, one.start()).line for one in matches if one[1] in self.sources.index.kernels}

    def of_object(self, place: Place) -> dict[str, At]:
        """A method that another one calls with no object has that one's."""
        calls = tuple(dropwhile(lambda call: _is_own(call.receiver), place.calls))
        return self.values(calls[0].receiver, Place(calls[0].text, calls[0].at, calls[1:])) if calls else {}

    def _namesake(self, variable: str, place: Place) -> dict[str, At]:
        """A handle is often named after its kernel, as `m_blurKernel` is after `blur`."""
        names = self.sources.stems.get(stem(variable), ()) if _CARRIER.search(variable) else ()
        return dict.fromkeys(names, place.line)

    def evaluate(self, node: ast.expr, place: Place) -> dict[str, At]:
        name, kernels = last_name(node), self.sources.index.kernels
        itself = {name: place.line} if name in kernels else {}
        match node:
            case ast.Constant(str(text)):
                prefix = _PREFIX.fullmatch(text) if text not in kernels else None
                names = [one for one in kernels if one.startswith(prefix[1] or prefix[2])] if prefix else [text]
                return {one: place.line for one in names if one in kernels}
            case ast.Name():
                return self.named(name, place) or itself or self._namesake(name, place)
            case ast.Attribute(base):
                found = itself or self.named(name, place, is_member=True) or self._namesake(name, place)
                return (
                    found
                    if len(found) == 1 or last_name(base) in ("self", "this")
                    else self.values(base, place) or found
                )
            case ast.Subscript(base, key):
                found = self.values(key, place) if type(key) is not ast.BinOp else {}
                self.keys.update(found if len(found) == 1 else ())
                if not found and isinstance(base, ast.Name | ast.Attribute):
                    found = self.named(name, place, type(base) is ast.Attribute, f"[{ast.unparse(key)}]")
                return found or self.values(base, place)
            case ast.BinOp(ast.Call(ast.Attribute(attr="size") | ast.Name("len")), ast.Sub(), ast.Constant(1)):
                place.text.read_all()
                named = self.quoted(place.text, place.scope, place.at - _ADDED_WITHIN, place.at)
                return dict(list(named.items())[-1:])  # It is the index of the kernel that was added last.
            case ast.Call(callee, arguments, keywords):
                given = arguments[1:2] if name == "clCreateKernel" else [*arguments, *(one.value for one in keywords)]
                is_maker = not name or name == "getattr" or _CARRIER.search(name)
                return (
                    self.all((one for one in given if type(one) is ast.Constant), place)
                    or self.all((one for one in given if is_maker or _CARRIER.search(ast.unparse(one))), place)
                    or self.result(name, place)
                    or self.values(callee.value if type(callee) is ast.Attribute else None if given else callee, place)
                )
        return self.all((part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)), place)


def _is_zipped(columns: Sequence[dict[Range, At]]) -> bool:
    """Columns with equally many numbers are taken to be chosen together, unless one piece of code gives them all."""
    several = [column for column in columns if len(column) > 1]
    return len(set(map(len, several))) <= 1 and not (several[1:] and several[0] == several[1])


def _rows(columns: Sequence[dict[Range, At]]) -> dict[Range, At]:
    at = next((at for column in columns for at in column.values()), None)
    if not at:
        return {}
    numbers = [[one[0] for one in column if len(one) == 1] or [0] for column in columns]
    count = max(map(len, numbers))
    is_zipped = all(len(one) in (1, count) for one in numbers)
    rows = zip(*(one * (count // len(one)) for one in numbers), strict=True) if is_zipped else product(*numbers)
    return dict.fromkeys(islice(rows, _MAX_SIZES), at)


def _computed(symbol: str, columns: Sequence[dict[Range, At]]) -> dict[Range, At]:
    results = ((fold(symbol, row), at) for row, at in _rows(columns).items() if all(row))
    return {(result,): at for result, at in results if isinstance(result, int)}


def _scaled(firsts: dict[Range, At], lasts: dict[Range, At], test: str) -> dict[Range, At]:
    """The values of a loop that doubles or halves. With no known end, it gives the first alone."""
    found = dict(firsts)
    for (first, last), at in _rows([firsts, lasts]).items():
        steps = (first << n if "<" in test else first >> n for n in range(_MAX_SIZES) if (last,) in lasts)
        found |= {(size,): at for size in steps if size and fold(test, (size, last))}
    return found


class Ranges(Tracer[Range]):
    def __init__(self, sources: Sources, steps: int) -> None:
        super().__init__(sources, steps)
        self._bound: dict[object, dict[Range, At]] = {}

    def evaluate(self, node: ast.expr, place: Place) -> dict[Range, At]:
        name = last_name(node)
        match node:
            case ast.Constant(int(number)):
                return {(number,): place.line}
            case ast.Constant(None) | ast.Tuple([]):
                return {(): place.line}
            case ast.Name() | ast.Attribute():
                if name in _NULLS:
                    return {(): place.line}
                return self._bound.get((name, place.scope)) or self.named(name, place, type(node) is ast.Attribute)
            case ast.Tuple(parts) | ast.List(parts):
                return self._range(parts[:_MAX_SIZES], place)
            case ast.Dict(_, parts):
                return self.all(parts[:_MAX_SIZES], place)
            case ast.Subscript(base, key):
                found, position = self.values(base, place), key.value if type(key) is ast.Constant else None
                if isinstance(position, int) and any(len(one) > 1 for one in found):
                    return {one[position : position + 1]: at for one, at in found.items() if one[position:]}
                return {(n,): at for one, at in found.items() for n in one} if len(found) == 1 else found
            case ast.Slice(first, last, ast.Constant(str(test))):
                return _scaled(self.values(first, place), self.values(last, place), test)
            case ast.BinOp(left, operator, right):
                symbol = SYMBOLS.get(type(operator), "").replace("divide", "//")
                return _computed(symbol, [self.values(left, place), self.values(right, place)])
            case ast.Call(callee, arguments):
                if name.lower() in ("min", "max"):
                    known = [found for one in arguments if (found := self.values(one, place))]
                    return _computed(name.lower(), known) if known[1:] else union(known)
                if not name or _RANGE.fullmatch(name):
                    return self.values(ast.Tuple(arguments), place) if arguments or name else {}
                if name in _ITSELF and type(callee) is ast.Attribute:
                    return self.all(arguments[1:] or [callee.value], place)
                is_object = not arguments and type(callee) is ast.Name  # whose call operator gives its numbers
                return self.result(name, place) or (self.named(name, place) if is_object else {})
        return {}

    def _range(self, parts: Sequence[ast.expr], place: Place) -> dict[Range, At]:
        """Where the sides are not chosen together, each value of a variable is tried in the other sides."""
        columns = [self.values(part, place) for part in parts]
        if len(parts) == 1 or any(len(one) > 1 for column in columns for one in column):
            return union(columns)
        first = next((n for n, part in enumerate(parts) if type(part) is ast.Name and len(columns[n]) > 1), None)
        if first is None or len(parts) > 3 or (_is_zipped(columns) and not self._bound):
            return _rows(columns)
        found, key = dict[Range, At](), (last_name(parts[first]), place.scope)
        for value, at in columns[first].items():
            self._bound[key] = {value: at}
            found |= self._range(parts, place) if self.steps_left > 0 else {}
        del self._bound[key]
        return found

    def assigned(self, listed: Sequence[Assignment], place: Place) -> dict[Range, At]:
        """Items that are set one after another make one range."""
        found: dict[Range, At] = {}
        items: dict[int, dict[Range, At]] = {}
        for one, later in zip(listed, [*(one.key for one in listed[1:]), ""], strict=False):
            values = self.values(one.value, place._replace(at=one.at))
            if one.key in ("", OTHER_ITEMS):
                items = {n: {(size,): at} for whole, at in values.items() for n, size in enumerate(whole)}
                values = {} if one.key else values
            elif one.key in ("[0]", "[1]", "[2]"):
                items[int(one.key[1])] = values
                values = _rows([items.get(n, {}) for n in range(max(items) + 1)]) if later <= one.key else {}
            found |= values
        return {value: at for value, at in found.items() if any(value) or not value}
