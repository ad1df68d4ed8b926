"""A world is a set of assumptions: what some symbols are, and how some tests came out."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal

from clspec.host.nodes import At
from clspec.host.values import NULL, ONE, ZERO, Carried, Changed, Const, Op, Outside, Status, Unknown, Value
from clspec.model import DEFAULT_CAP

World = Mapping[Hashable, Value]
Option = tuple[Value, World]  # a value with no choices left in it, and the world in which it holds

# What a value is wanted for. A test stays symbolic where that is enough, and a name may pass through unknown code.
Role = Literal["test", "number", "kernel", "source"]

DOUBT = "doubt"  # in a world where a value is only likely, this gives the unknown that it stands in for
OVER_BUDGET = "more code than the budget allows"
PARTLY_KNOWN = "a name that is built from"  # the kernels that fit it are listed
MAX_VALUES = 64
MAX_LIKELY = 1024

_NEGATIONS = {"!=": "==", ">=": "<", ">": "<="}
_LIMIT_QUERY = re.compile(r"(?i)(?:max|kernel)_work_group_size|(?:work_?group_?info|preferred_work_group)")
_SYMBOLS = (Unknown, Outside, Carried, Changed)


class Named(Value):
    """A kernel whose name is known."""

    __slots__ = ("files", "name")

    def __init__(self, name: str, files: tuple[str, ...] = ()) -> None:
        """`files` are those whose definition is meant, if several define the name."""
        self.name, self.files = name, files


class Bounded(Unknown):
    __slots__ = ("most",)

    def __init__(self, what: str, at: At, most: float, likely: Sequence[Value] = ()) -> None:
        super().__init__(what, at, likely=likely)
        self.most = most


def identity(leaf: Value) -> Hashable:
    """Equal for two values that are surely equal."""
    if type(leaf) is Const:
        return (leaf.value,)
    if type(leaf) is Op:
        if leaf.digest is None:
            leaf.digest = hash(
                (leaf.symbol, *(repr(one.value) if type(one) is Const else identity(one) for one in leaf.operands))
            )
        return leaf.digest
    return (leaf.name, leaf.files) if type(leaf) is Named else leaf


def culprit(leaf: Value) -> Unknown:
    """The first thing in a value that is not known."""
    pending = [leaf]
    for one in pending:
        if isinstance(one, Unknown):
            return one
        pending += one.operands if type(one) is Op and len(pending) < MAX_VALUES else ()
    return Unknown("an error code" if any(type(one) is Status for one in pending) else "a value that cannot be listed")


def upper_bound(leaf: Value) -> float:
    """A limit that the driver gives counts as the cap, since it accepts that."""
    if type(leaf) is Const:
        return leaf.value if isinstance(leaf.value, int | float) else 0
    if type(leaf) is Op and leaf.symbol in ("min", "int", "/", "//", ">>"):
        return min(map(upper_bound, leaf.operands[: None if leaf.symbol == "min" else 1]))
    if type(leaf) is Bounded:
        return leaf.most
    return DEFAULT_CAP if isinstance(leaf, Unknown) and _LIMIT_QUERY.search(leaf.what) else math.inf


def is_lost(leaf: Value) -> bool:
    """Whether it rests on something that no further work could tell."""
    pending = [leaf]
    for one in pending:
        if isinstance(one, Unknown) and not one.wants and not one.likely:
            return True
        if type(one) is Op and one.symbol not in ("min", "max") and len(pending) < MAX_VALUES:
            pending += one.operands
    return False


def distinct(options: Iterable[Option], world: World) -> list[Option]:
    """Each value once, in the given world."""
    found = {(identity(leaf), DOUBT in known): (leaf, known.get(DOUBT)) for leaf, known in options}
    return [(leaf, {**world, DOUBT: doubt} if doubt else world) for leaf, doubt in found.values()]


def without_doubt(world: World) -> World:
    return {key: value for key, value in world.items() if key != DOUBT} if DOUBT in world else world


def is_symbol(leaf: Value) -> bool:
    return isinstance(leaf, _SYMBOLS)


def condition(leaf: Value) -> tuple[Value, bool]:
    """The test without its negations, and whether it comes out the same way."""
    is_same = True
    while type(leaf) is Op:
        if leaf.symbol in _NEGATIONS:
            leaf, is_same = Op(_NEGATIONS[leaf.symbol], leaf.operands), not is_same
        elif leaf.symbol == "unary!":
            leaf, is_same = leaf.operands[0], not is_same
        else:
            break
    return leaf, is_same


def assumed(leaf: Value, world: World) -> bool | None:
    """How a symbolic test came out, if the world says."""
    test, is_same = condition(leaf)
    known = world.get(("test", identity(test)))
    return None if known is None else (known is ONE) == is_same


def outcomes(leaf: Value, world: World) -> list[tuple[bool, World]]:
    """The ways in which a symbolic test can come out. An equality that holds tells what its symbol is."""
    test, is_same = condition(leaf)
    key = ("test", identity(test))
    if key in world:
        return [((world[key] is ONE) == is_same, world)]
    holding: dict[Hashable, Value] = {**world, key: ONE}
    if type(test) is Op and test.symbol == "==":
        for one, other in (test.operands, test.operands[::-1]):
            if is_symbol(one) and type(other) is Const:
                holding[one] = other
    elif type(test) is Op and test.symbol == "is none" and is_symbol(test.operands[0]):
        holding[test.operands[0]] = NULL
    return [(is_same, holding), (not is_same, {**world, key: ZERO})]
