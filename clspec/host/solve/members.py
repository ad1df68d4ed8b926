"""What a member or a global held when a run began."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from clspec.host.index import Index
from clspec.host.interpreter.calls import FROM_CALLERS
from clspec.host.interpreter.state import Interpreter
from clspec.host.kinds import MAP
from clspec.host.nodes import Scalar
from clspec.host.solve.paths import Link, links, project, step_of
from clspec.host.solve.solver import Solver
from clspec.host.solve.stores import Column, Row, Stores, Table, is_useful
from clspec.host.solve.worlds import DOUBT, Option, Role, World, culprit, identity
from clspec.host.symbols import Variable
from clspec.host.values import (
    ANY,
    CALLERS,
    NO_WANTS,
    UNSET,
    ZERO,
    Carried,
    Const,
    Key,
    Marker,
    Op,
    Outside,
    Pick,
    Unknown,
    Value,
    Want,
    among,
    kind_of,
    value_of,
)

_MAX_NAMES = 3  # of a path, counted from its end
_MAX_COLUMNS = 8


class _Asked(NamedTuple):
    place: Outside
    way: Sequence[Link]
    role: Role


def _may_stay_zero(variable: Variable) -> bool:
    is_made = variable.initial or (variable.is_member and variable.owner and variable.owner.constructors)
    return not is_made and variable.unit.language == "c"


def _way(place: Outside) -> list[Link]:
    return links(place.parent, place.key)[1][-_MAX_NAMES:] if place.parent else []


def _is_beside(one: Link, other: Link) -> bool:
    """In the same object, and not at two indexes that are not known and may differ."""
    symbols = {tuple(identity(key) for key in link.keys if isinstance(key, Value)) for link in (one, other)}
    return one.holder is other.holder and len(symbols - {()}) <= 1


def _wants_of(source: Value | None) -> frozenset[Want]:
    """What might tell where a pointer leads."""
    if type(source) is Carried:
        return frozenset({source.loop})
    return source.wants if isinstance(source, Unknown) else NO_WANTS


def is_given(value: Value, run: Interpreter) -> bool:
    """Whether it is a parameter, an item of one, or a member of a struct that the caller passes as a value."""
    if type(value) is not Outside:
        return isinstance(value, Unknown) and CALLERS in value.wants
    root = value.root
    if root is run.this or CALLERS not in _wants_of(root.source):
        return False
    kind = root.kind
    return value.label(None) is None or bool(kind and kind.value_class and (not kind.type.form or kind.type.const))


def _columns(rows: Sequence[Row], count: int) -> list[Value]:
    """One value for each column, such that all choose the same row."""
    selector, found = Unknown("the write that came last"), []
    earlier: dict[object, Value] = {}  # Columns that the same writes set stay together where a row leaves them alone.
    for column in range(count):
        written: dict[Scalar, Value] = {n: leaf for n, row in enumerate(rows) if (leaf := row[column])}
        cells = {identity(leaf): leaf for leaf in written.values()}
        if count == 1 or len(cells) <= 1:
            found.append(among(cells.values()))
        else:
            other = Pick(earlier.setdefault(tuple(written), Unknown(selector.what)), written)
            found.append(Pick(selector, {n: written.get(n, other) for n in range(len(rows))}))
    return found


class Members:
    def __init__(self, index: Index, stores: Stores) -> None:
        self.index, self.stores = index, stores

    def outside(self, solver: Solver, value: Outside, world: World, role: Role) -> list[Option]:
        if value.cached and role != "test":
            return solver.options(value.cached, world, role)
        if value.parent is None:
            return solver.options(value.source or UNSET, world, role)
        if role == "test" and value not in solver.relevant:
            solver.doubts |= NO_WANTS if value.root is solver.run.this else _wants_of(value.root.source)
            return [(value, world)]
        if (known_value := solver.memo.get((value, role))) is not None:
            return solver.options(known_value, world, role)
        if not solver.searches and value.label(None) is not None:
            solver.needs.update([CALLERS] * is_given(value, solver.run))
            return solver.unsearched(value, world, role)
        way, kind = _way(value), None if isinstance(value.key, str | Variable) else value.kind
        if kind and kind.type.name == "char" and not kind.type.form:
            return [(solver.memo.setdefault(value, Unknown("a character")), world)]
        if not way or (not way[-1].variables and way[-1].field.unit.language == "c"):
            return self._unnamed(solver, value, world, role)
        solver.spend(4)
        group = self._companions(solver, value, way[-1])
        asked = [_Asked(one, _way(one), solver.relevant.get(one, role)) for one in group]
        found: list[Option] = []
        for keys, known in self._keys(solver, asked, world):
            columns = tuple(self._column(one, keys) for one in asked)
            if (value, columns) not in solver.memo:
                table = self.stores.table(columns)
                for number, held in enumerate(_columns(table.rows, len(columns))):
                    judged = self._judged(solver, asked[number], columns[number], held, table, number)
                    solver.memo[group[number], columns] = judged
            held = solver.memo[value, columns]
            if role == "test" and solver.relevant[value] == "number" and any(map(_may_stay_zero, way[-1].variables)):
                held = solver.memo.setdefault((value, columns, ZERO), among((held, ZERO)))
            if not any(isinstance(key, Value) for one in asked for link in one.way for key in link.keys):
                solver.memo[value, role] = held
            found += solver.options(held, known, role)
        return found

    def _companions(self, solver: Solver, value: Outside, last: Link) -> list[Outside]:
        """The asked places in the same object that some function writes along with this one."""
        step = partial(step_of, references=self.index.references)
        if value in solver.relevant and value not in solver.groups:
            others = (one for one in solver.relevant if type(one) is Outside and one.root is value.root)
            near = [
                (one, way[-1]) for one in others if not one.cached and one not in solver.groups and (way := _way(one))
            ]
            group = [
                one
                for one, link in near
                if one is value
                or (
                    _is_beside(link, last)
                    and link.variables
                    and self.stores.are_written_together(step(last), step(link))
                )
            ]
            group = group if value in group and len(group) <= _MAX_COLUMNS else [value]
            solver.groups.update(dict.fromkeys(group, group))
        return solver.groups.get(value, [value])

    def _column(self, asked: _Asked, keys: Mapping[Value, Scalar]) -> Column:
        steps = []
        for link in (link for link in asked.way if link.variables or link is asked.way[-1]):
            known = tuple(keys.get(key, ANY) if isinstance(key, Value) else key for key in link.keys)
            heir = link.holder.kind.definition if link.holder.kind and link.variables else None
            heir = heir if heir and link.variables[0].owner in heir.lineage[1:] else None
            steps.append(step_of(link, self.index.references)._replace(keys=known, heir=heir))
        return tuple(steps), "number" if asked.role == "test" else asked.role

    def _keys(self, solver: Solver, asked: Sequence[_Asked], world: World) -> list[tuple[dict[Value, Scalar], World]]:
        """The ways in which the symbolic indexes on the paths can turn out."""
        found: list[tuple[dict[Value, Scalar], World]] = [({}, world)]
        ways = (one.way for one in asked if one.role != "source")
        symbols = {key: one for way in ways for one in way for key in one.keys if isinstance(key, Value)}
        for key, link in symbols.items():
            kind = kind_of(key)
            is_name = link.field.unit.language == "python" or any(MAP.fullmatch(v.type.name) for v in link.variables)
            role: Role = "number" if is_name or (kind and "string" in kind.type.name) else "test"
            needs, solver.needs = solver.needs, set()
            found = [
                ({**known, key: leaf.value} if type(leaf) is Const else known, assumed)
                for known, before in found
                for leaf, assumed in solver.options(key, before, role)
                if type(leaf) is not Marker and (DOUBT in before or DOUBT not in assumed)
            ] or found
            solver.doubts, solver.needs = solver.doubts | solver.needs, needs
        return found

    def _unnamed(self, solver: Solver, value: Outside, world: World, role: Role) -> list[Option]:
        """An item of a parameter or a result, or a member of a library's object."""
        keys: list[Key] = []
        holder = value
        while holder.parent and not (holder.variables and holder is not value):
            keys.insert(0, holder.key)
            holder = holder.parent
        memory, found = solver.run.memory, list[Option]()
        for leaf, known in (
            [(Unknown(f"`{keys[-1]}`"), world)] if holder.parent else solver.options(holder, world, "number")
        ):
            if isinstance(leaf, Unknown | Op):
                cause = culprit(leaf)
                part = Unknown(cause.what, cause.at, cause.wants, [holder, *map(value_of, keys)])
                found += solver.options(solver.memo.setdefault((value, cause.what), part), known, role)
            else:
                found += solver.options(project(memory, leaf, keys, memory.now, {}), known, role)
        return found or [(Unknown("a value that no scanned code sets"), world)]

    def _judged(self, solver: Solver, asked: _Asked, column: Column, held: Value, table: Table, number: int) -> Value:
        """What the place holds, with what might narrow that noted."""
        (path, role), root, last = column, asked.place.root, asked.way[-1]
        leaves = {identity(leaf): leaf for row in table.rows if (leaf := row[number]) and is_useful(leaf)}.values()
        is_open = not leaves or any(isinstance(leaf, Unknown) for leaf in leaves)
        if is_open or len(leaves) > 1:
            callers_help = (table.has_rivals or not leaves) and (role == "kernel" or not is_open)
            wants = FROM_CALLERS if root is solver.run.memory.globals and table.has_rivals else _wants_of(root.source)
            solver.doubts |= wants if callers_help or root is not solver.run.this else wants - {CALLERS}
        is_typed = isinstance(last.label, Variable) or (last.holder.kind and last.holder.kind.definition)
        is_guessed = last.field.unit.language == "python" and not is_typed and role == "number"
        if any(row[number] for row in table.rows) and not is_guessed:
            return held
        if path[-1].keys[-1:] in ((1,), (2,)) and not is_guessed:
            return UNSET  # A range need not have three sizes.
        inputs = [root.source or UNSET, *(Const(key) for step in path for key in (str(step.field), *step.keys))]
        why = "which may be a library's" if leaves else "which no scanned code sets"
        return Unknown(f"`{last.field}`, {why}", inputs=inputs, likely=[held])
