"""Lists what a loop's variables can hold at the start of a round."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from clspec.host.solve.worlds import DOUBT, MAX_LIKELY, MAX_VALUES, Option, Role, World, identity
from clspec.host.values import UNSET, Carried, Const, Op, Unknown, Value, integer

if TYPE_CHECKING:
    from clspec.host.solve.solver import Solver

_ENDLESS = "a value that a loop changes"
_MAX_CARRIED = 1 << 20
_MAX_LIKELY_STEPS = 12

_Later = tuple[Value, Value | None]  # a value, and its doubt


def carried(solver: "Solver", value: Carried, world: World, role: Role) -> list[Option]:
    if role == "test" and value not in solver.relevant:
        solver.doubts.update([value.loop] * (not solver.tests))
        return [(value, world)]
    if value in solver.growing:
        solver.doubts.add(value.loop)
        return [(value if role == "test" else Unknown(_ENDLESS, value.loop), world)]
    is_tied = role != "number" or any(isinstance(key, Carried) for key in world)  # Single rounds may tell more.
    if rounds := _together(solver, value, world):
        solver.doubts.update([value.loop] * is_tied)
        return [(known[value], known) for known in rounds]
    first, growing = solver.options(value.entry, world, role), solver.growing
    kept: World = {outer: world[outer] for outer in growing if outer.loop != value.loop and outer in world}
    growing.append(value)
    later = _later(solver, value, [leaf for leaf, _ in first], kept, role)
    growing.pop()
    solver.doubts.update([value.loop] * bool(later and (is_tied or _is_open(later))))
    found = first + [(leaf, {**world, DOUBT: doubt} if doubt else world) for leaf, doubt in later]
    return [(leaf, known if leaf is UNSET else {**known, value: leaf}) for leaf, known in found]


def _is_open(later: Iterable[_Later]) -> bool:
    return any(type(leaf) is Op or (isinstance(leaf, Unknown) and leaf.what == _ENDLESS) for leaf, _ in later)


def _together(solver: "Solver", value: Carried, world: World) -> list[World]:
    """A world for each round, if it changes several sizes and all of them stay constants."""
    group = [one for one in value.beside if solver.relevant.get(one) == "number" and one not in world]
    if value not in group or len(group) == 1 or solver.growing or solver.is_flat:
        return []
    solver.growing += group
    found: list[World] = []
    for first, known in solver.rows([(one.entry, "number") for one in group], world):
        if not (starts := _starts(solver, group, first)):
            found = []
            break
        found += [{**known, **start} for start in starts]
    solver.growing.clear()
    return found


def _starts(solver: "Solver", group: Sequence[Carried], first: Sequence[Option]) -> list[World]:
    found: dict[object, World] = {}
    pending = [first]
    for row in pending:
        if len(found) > MAX_VALUES or any(type(leaf) is not Const or DOUBT in known for leaf, known in row):
            return []
        if (key := tuple(identity(leaf) for leaf, _ in row)) not in found:
            found[key] = {one: leaf for one, (leaf, _) in zip(group, row, strict=True)}
            pending += [cells for cells, _ in solver.rows([(one.step, "number") for one in group], found[key])]
    return list(found.values())


def _later(solver: "Solver", value: Carried, first: Sequence[Value], kept: World, role: Role) -> list[_Later]:
    """What further rounds leave. Their tests have nothing to do with this round's."""
    found: dict[object, _Later] = {}
    pending = list({identity(leaf): leaf for leaf in first}.values())
    seen = set(map(identity, pending))
    for start in pending:
        for leaf, known in solver.options(value.step, {**kept, value: start}, role):
            if leaf is UNSET or (leaf is start and DOUBT not in known):
                continue
            found.setdefault((identity(leaf), DOUBT in known), (leaf, known.get(DOUBT)))
            if len(found) > MAX_VALUES or abs(integer(leaf) or 0) > _MAX_CARRIED:
                endless = Unknown(_ENDLESS, value.loop)
                small = [one for one, _ in found.values() if 0 < (integer(one) or 0) <= MAX_LIKELY]
                return [(endless, None), *((one, endless) for one in small if len(small) <= _MAX_LIKELY_STEPS)]
            if identity(leaf) not in seen and not isinstance(leaf, Op | Unknown):
                seen.add(identity(leaf))
                pending.append(leaf)
    return list(found.values())
