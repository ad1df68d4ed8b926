"""What members and globals can hold: all that any function stores there, whatever the order of the calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from clspec.host.interpreter.state import Chain, Interpreter
from clspec.host.kinds import Kind
from clspec.host.solve.guards import allows
from clspec.host.solve.paths import Link, Match, Path, Step, match
from clspec.host.solve.search import MAX_LEVELS, Search, Verdict
from clspec.host.solve.solver import Solver, Surroundings
from clspec.host.solve.worlds import DOUBT, Bounded, Named, Option, Role, World, culprit, identity, upper_bound
from clspec.host.symbols import Field, Function, Variable
from clspec.host.values import (
    CALLERS,
    CYCLE,
    MISSING,
    NOWHERE,
    UNSET,
    Const,
    Guard,
    Outside,
    Ref,
    Status,
    Unknown,
    Value,
    arms,
    unchanged,
)

Column = tuple[Path, Role]
Row = tuple[Value | None, ...]  # None where the write that makes the row leaves a column alone

_RUNNING, _ROUND = "the tables that are being made", "the round"  # cells
_STEPS = (1 << 30, 30_000, 10_000, 4000, 2000, 1000)  # for a table, by how many others wait for it
_SOURCE_STEPS = 10_000
_SOURCE_LEVELS = 2
_MAX_WRITERS = 600
_MANY_ROWS = 16
_NARROWING_PART = 3  # of what is left, while other launches may still lack any answer


class Table(NamedTuple):
    rows: list[Row]
    has_rivals: bool = False  # different functions write different values, so the order of calls may tell more
    short_in: int | None = None  # the round whose budget cut it short


class _Write(NamedTuple):
    """Writes that happen together."""

    chain: Chain
    guard: Guard | None
    cells: dict[int, Match]


class _Found(NamedTuple):
    row: Row
    writer: Function
    calls: Chain  # that lead from the writer to the write
    is_ambiguous: bool = False
    is_given: bool = False  # a parameter keeps it open


def is_useful(leaf: Value | None) -> bool:
    """Null and zero only say that there is no kernel or size yet."""
    return leaf is not None and leaf is not UNSET and not (type(leaf) is Const and not leaf.value)


def _exported(cell: Option, chain: Chain) -> Value:
    """A value that means the same outside its run."""
    leaf, world = cell
    if type(leaf) is Const:
        leaf = Const(leaf.value, (*leaf.trail, *chain))
    elif leaf is MISSING:
        return UNSET
    elif type(leaf) is not Named and leaf not in (UNSET, NOWHERE, CYCLE):
        cause = culprit(leaf)
        return Bounded(cause.what, cause.at or chain[0], upper_bound(leaf))
    if DOUBT not in world:
        return leaf
    cause = culprit(world[DOUBT])
    return Bounded(cause.what, cause.at or chain[0], 1, [leaf])


def _row_identity(row: Row) -> object:
    return tuple((v.what, *map(identity, v.likely)) if isinstance(v, Unknown) else v and identity(v) for v in row)


def _key(columns: Sequence[Column]) -> tuple[object, ...]:
    """With the files that ask, which a field's name leaves out."""
    return columns, *(step.field.unit for path, _ in columns for step in path)


class _Group(NamedTuple):
    """What the writes that happen together share."""

    guard: Guard | None
    calls: Chain
    anchor: object
    epoch: int | None


def _join_setters(groups: Mapping[_Group, list[_Write]]) -> None:
    """What a constructor writes goes with what its callees write to the same object. Both writes get all of it."""
    for inner, parts in groups.items():
        for depth in range(1, len(inner.calls) + 1):
            for whole in groups.get(inner._replace(calls=inner.calls[depth:], epoch=None), ()):
                for number, part in enumerate(parts):
                    if whole.cells.keys().isdisjoint(part.cells):
                        whole.cells.update(part.cells)
                        parts[number] = part._replace(cells=whole.cells)


class _Question:
    def __init__(self, stores: "Stores", columns: Sequence[Column]) -> None:
        self.stores, self.columns = stores, columns
        self.keeps_unreached = False  # A caller's run shows no event for a write to another object.
        self.counts_constructors = False  # of objects that no write is seen to put in the place
        self.asks_callers = False  # about the object that an ambiguous write is to
        self.trusts_order = True  # one run makes all of a list, so the order of its appends gives the indexes
        self.flagged: set[Function] = set()  # those that append
        self._name = stores.memo.name(_key(columns))

    @property
    def key(self) -> object:
        return self._name, self.counts_constructors, self.asks_callers, self.trusts_order

    def events(self, run: Interpreter) -> Iterable[_Write]:
        groups: dict[_Group, list[_Write]] = defaultdict(list)
        indexes: dict[object, dict[int, Value]] = defaultdict(dict)
        for column, (path, _) in enumerate(self.columns):
            for at, step in enumerate(path):
                stores = run.stores.get(step.field, ())
                run.budget.spent += len(stores)
                for store in stores:
                    found = match(run, store, path, at, self.stores.is_owner, indexes[store.time])
                    is_new = found and found.is_ambiguous and run.function.is_constructor
                    if not found or found.value is UNSET or (is_new and not self.counts_constructors):
                        continue
                    guard = store.guard
                    while guard and type(guard.test) is Status:
                        guard = guard.outer
                    writes = groups[_Group(guard, store.chain[1:], found.anchor, store.epoch)]
                    write = next((one for one in writes if column not in one.cells), None)
                    if write is None:
                        writes.append(write := _Write(store.chain, guard, {}))
                    write.cells[column] = found
        _join_setters(groups)
        return [write for writes in groups.values() for write in writes]

    def judge(self, event: _Write, run: Interpreter) -> Verdict[_Found]:
        numbers = sorted(event.cells)
        asked = [(event.cells[number].value, self.columns[number][1]) for number in numbers]
        solver = Solver(run, self.stores.around, asked)
        cells = event.cells.values()
        tests = [test for cell in cells for test in cell.tests if self.trusts_order or not cell.is_appended]

        def work() -> list[Row]:
            worlds: list[World] = [{}]
            for test in tests:
                worlds = [known for world in worlds for truth, known in solver.decide(test, world) if truth]
            rows = (
                row
                for world in worlds
                for row, known in solver.rows(asked, world)
                if allows(solver, event.guard, known)
            )
            filled = (dict(zip(numbers, row, strict=True)) for row in rows)
            return [
                tuple(_exported(row[n], event.chain) if n in row else None for n in range(len(self.columns)))
                for row in filled
            ]

        rows = solver.attempt(work)
        if rows is None or run.damage:
            unknown = Unknown(run.damage or "too many cases", event.chain[0])
            rows = [*(rows or ()), tuple(unknown if number in numbers else None for number in range(len(self.columns)))]
        rows = list({_row_identity(row): row for row in rows}.values())
        is_ambiguous = any(cell.is_ambiguous or cell.is_in_base for cell in cells) and any(
            is_useful(leaf) for row in rows for leaf in row
        )
        is_vague = len(rows) > 1 or any(isinstance(leaf, Unknown) for row in rows for leaf in row)
        doubts = set(solver.doubts) if is_vague else set()
        doubts |= {CALLERS} if is_ambiguous and self.asks_callers else set()
        doubts = set() if asked[0][1] == "source" else doubts | solver.hints
        if run.function.is_constructor and len(event.chain) == 1:
            others = (path[-1] for number, (path, _) in enumerate(self.columns) if number not in event.cells)
            solver.needs.update(one for step in others for one in self.stores.setters(run.function, step))
        is_given = CALLERS in solver.needs
        found = [_Found(row, run.function, event.chain[1:], is_ambiguous, is_given) for row in rows]
        return Verdict(found, solver.needs, doubts, any(cell.is_appended for cell in cells))

    def unfinished(self, run: Interpreter) -> Sequence[_Found]:
        return [_Found((Unknown(run.damage, run.function.at),) * len(self.columns), run.function, ())]

    def uncalled(self, results: Sequence[_Found], _: Function) -> Sequence[_Found]:
        return [one for one in results if not one.is_given or not any(isinstance(leaf, Unknown) for leaf in one.row)]


class Stores:
    def __init__(self, search: Search, around: Surroundings) -> None:
        self.search, self.around, self.references = search, around, search.index.references
        self.memo, self.runs = search.memo, search.runs
        self.writers = self.memo.pure(self._writers)

    def _writers(self, field: Field, variables: tuple[Variable, ...], _: object) -> list[Function | None]:
        """None stands for code that is not understood."""
        found = [use.function for use in self.references.writers(field, variables)]
        found += [variable.setup for variable in variables if variable.initial or _is_default_made(variable, found)]
        owners = list(dict.fromkeys(variable.owner for variable in variables if variable.is_member))
        for owner in owners:  # Braces may fill a struct by position, itself or inside another.
            if owner and not owner.constructors:
                makers = [use.function for use in self.references.makers(owner)]
                found += [None for use in self.references.makers(owner) if use.is_cut]
                found += [None for maker in makers if maker and self.references.is_given_braces(maker, owner)]
                setups = [maker for maker in makers if maker and maker.is_setup]
                found += makers if self.references.is_filled(owner) else [one for one in setups if not one.owner]
                owners += {one.owner: None for one in setups if one.owner not in owners}
        return list(dict.fromkeys(found))

    def writers_of(self, step: Step) -> list[Function | None]:
        return self.writers(step.field, step.variables, step.field.unit)

    def setters(self, constructor: Function, step: Step) -> list[Function]:
        """The writers of a member that a constructor's first run passes over."""
        effects = self.runs.effects(constructor)
        return [one for one in effects.callees if one and one in self.writers_of(step)] if effects else []

    def are_written_together(self, one: Step, other: Step) -> bool:
        """By one function, or by a constructor and its callees."""
        if not set(self.writers_of(one)).isdisjoint(self.writers_of(other)):
            return True
        return any(
            self.runs.may_store(writer, [second.field]) or self.setters(writer, second)
            for first, second in ((one, other), (other, one))
            for writer in self.writers_of(first)
            if writer and writer.is_constructor and self.runs.can_run(writer)
        )

    def is_owner(self, link: Link) -> bool:
        """Whether no other name leads to the object in this member or global."""
        kinds = [Kind.of_variable(variable) for variable in link.variables]
        if kinds and all(
            kind.unit.language == "c" and kind.type.form in ("", "[]") and "_ptr" not in kind.type.name
            for kind in kinds
        ):
            return True
        step = Step(link.field, link.variables, ())
        return self.memo.shared(("is_owner", step), partial(self._only_gets_new_objects, step))

    def _only_gets_new_objects(self, step: Step) -> bool:
        for writer in self.writers_of(step):
            if not writer or not self.runs.can_run(writer):
                return False
            for store in self.runs.of(writer).stores.get(step.field, ()):
                for value in map(unchanged, arms(store.value)):
                    target = value.holder if type(value) is Ref else value
                    if type(target) is Outside or (type(target) is Unknown and CALLERS in target.wants):
                        return False
        return True

    def table(self, columns: tuple[Column, ...]) -> Table:
        """What the places can hold together. The last member of each path is tried alone first, which is cheaper."""
        budget = self.search.budget
        best = self._table(tuple(((path[-1]._replace(heir=None),), role) for path, role in columns))
        for length in range(1 if columns[0][0][-1].heir else 2, len(columns[0][0]) + 1):
            if (best.rows and best.rows[0][0] is CYCLE) or self._is_settled(best.rows):
                break
            step = columns[0][0][-length]
            if _is_in_smart_pointer(step) or not self.references.affords(self.references.writing_files(*step[:2])):
                break
            with budget.share(budget.left // (1 if budget.is_sharpening else _NARROWING_PART)):
                narrow = self._table(tuple((path[-length:], role) for path, role in columns))
            if _fills(narrow.rows, columns) and (
                _openness(narrow.rows) <= _openness(best.rows) or not _fills(best.rows, columns)
            ):
                best, wide = narrow, best
                if 2 * len(best.rows) <= len(wide.rows):
                    break
        return best

    def _is_settled(self, rows: Sequence[Row]) -> bool:
        useful = [{identity(leaf) for leaf in column if leaf and is_useful(leaf)} for column in zip(*rows, strict=True)]
        return bool(rows) and any(useful) and all(len(one) <= 1 for one in useful) and not _openness(rows)

    def forget_short(self) -> None:
        """Lets the tables that the budget cut short be made again."""
        self.memo.put(_ROUND, self._round() + 1)

    def _round(self) -> int:
        return self.memo.get(_ROUND) or 0

    def _table(self, columns: tuple[Column, ...]) -> Table:
        memo, budget = self.memo, self.search.budget
        cell = memo.name(columns)
        running: tuple[bytes, ...] = memo.get(_RUNNING) or ()
        if cell in running or len(running) == len(_STEPS):
            return Table([(CYCLE if running[-1] == cell else Unknown(CYCLE.what),) * len(columns)])
        table: Table | None = memo.load(cell)
        if not table or (table.short_in is not None and table.short_in != self._round()):
            if running and not budget.allows_first_runs():  # Tables inside tables would multiply the work.
                why = f"`{columns[0][0][-1].field}`, which is written by more code than the budget allows"
                return table or Table([(Unknown(why),) * len(columns)])
            denials, left = budget.denials, budget.left
            steps = min(_STEPS[len(running)], _SOURCE_STEPS if columns[0][1] == "source" else left)
            memo.put(_RUNNING, (*running, cell))
            try:
                with budget.share(min(steps, left * 3 // 4)):
                    made = memo.replayed(_key(columns), partial(self._explore, columns))
            finally:
                memo.put(_RUNNING, running or None)
            is_short = budget.denials > denials and (left * 3 // 4 < steps or not budget.is_sharpening)
            is_short &= len(made.rows) < _MANY_ROWS or bool(_openness(made.rows))  # A longer path narrows many better.
            memo.put(cell, memo.codec.pack(made._replace(short_in=self._round() if is_short else None)))
            budget.denials = denials
        found: Table = memo.load(cell)
        budget.denials += found.short_in is not None
        return found

    def _runnable(self, unseen: dict[Function | None, None]) -> Iterator[Function]:
        """Takes writers out for as long as the budget lasts."""
        for writer in takewhile(self.runs.can_run, filter(None, list(unseen)[:_MAX_WRITERS])):
            del unseen[writer]
            yield writer

    def _explore(self, columns: tuple[Column, ...]) -> Table:
        steps = dict.fromkeys(step for path, _ in columns for step in path)
        writers = list(dict.fromkeys(writer for step in steps for writer in self.writers_of(step)))
        question, rows = _Question(self, columns), list[Row]()
        levels = _SOURCE_LEVELS if columns[0][1] == "source" else MAX_LEVELS
        for _ in range(4):
            unseen = dict.fromkeys(writers)
            storing = (one for one in self._runnable(unseen) if self.runs.may_store(one, (s.field for s in steps)))
            found = self.search.explore(question, storing, levels)
            rows = list({_row_identity(one.row): one.row for one in found}.values())
            if question.trusts_order and len({one.writer for one in found if one.writer in question.flagged}) > 1:
                question.trusts_order = False
            elif not question.counts_constructors and len(columns[0][0]) > 1 and not _fills(rows, columns):
                question.counts_constructors = True
            elif not question.asks_callers and any(one.is_ambiguous for one in found) and not self._is_settled(rows):
                question.asks_callers = True
            elif (
                question.trusts_order and question.flagged and not any(is_useful(leaf) for row in rows for leaf in row)
            ):
                question.trusts_order = False
            else:
                break
        rows = [
            tuple(None if leaf is CYCLE else leaf for leaf in row) for row in rows
        ]  # A copy of itself adds nothing.
        if unseen:
            is_cut = any(use.is_cut for step in steps for use in self.references.writers(step.field, step.variables))
            why = "code that is not followed" if None in writers and not is_cut else "more code than the budget allows"
            rows.append((Unknown(f"`{columns[0][0][-1].field}`, which is written by {why}"),) * len(columns))
        rivals = {(one.writer, one.calls) for one in found if any(map(is_useful, one.row))}
        return Table([row for row in rows if any(row)], len(rivals) > 1)


def _is_in_smart_pointer(step: Step) -> bool:
    """All the objects that such a class points to share the member, so it tells none apart."""
    return any(one.owner and one.owner.template and one.owner.declares("operator->") for one in step.variables)


def _is_default_made(variable: Variable, writers: Sequence[Function | None]) -> bool:
    """Whether it may hold an object of the project's that gets its values from its own class alone."""
    made = Kind.of_variable(variable).value_class if variable.unit.language == "c" and not variable.type.form else None
    constructors = variable.owner.constructors if made and variable.owner and variable.is_member else ()
    if not made or variable.home or (constructors and all(one in writers for one in constructors)):
        return False
    return any(not one.parameters or one.default(0) for one in made.constructors) or bool(
        made.initialized and not made.constructors
    )


def _fills(rows: Sequence[Row], columns: Sequence[Column]) -> bool:
    """Whether the rows have a value for each member, if not for each of its items."""
    found = {columns[n][0][-1].field for row in rows for n, leaf in enumerate(row) if is_useful(leaf)}
    return len(found) == len({path[-1].field for path, _ in columns})


def _openness(rows: Sequence[Row]) -> int:
    return int(any(isinstance(leaf, Unknown) for row in rows for leaf in row))
