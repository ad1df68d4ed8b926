"""The values of a global, or of a member of an object from outside: all that its writers store."""

from collections.abc import Container, Sequence
from functools import partial
from typing import NamedTuple

from clspec.host.form import Class, Field, Function, Variable
from clspec.host.index import Index
from clspec.host.ledger import Entry
from clspec.host.references import related
from clspec.host.run import types
from clspec.host.run.store import Event, Written, is_null
from clspec.host.solve.assumptions import identity
from clspec.host.solve.programs import Programs
from clspec.host.solve.search import Question, Run, Search, Verdict
from clspec.host.solve.solver import Named, Solver, culprit, solved, told_by
from clspec.host.solve.worlds import MAX_VALUES, Stored
from clspec.host.values import (
    ANY,
    COUNT,
    GLOBALS,
    LIFT,
    NO_WANTS,
    UNSET,
    ZERO,
    Cell,
    Choice,
    Const,
    Cyclic,
    Key,
    Load,
    Op,
    Path,
    Unknown,
    Value,
    Wants,
    among,
    spelled,
)

MAX_WRITERS = 400
MAX_NESTING = 12
_MAX_MAKERS = 24
_MAX_INLINED = 16
_MAX_SEPARATED = 16  # more values than this are not worth telling apart by the order of calls
_MAX_STEPS = 4  # the names at the end of a path that tell objects apart


class Step(NamedTuple):
    """A name on an access path, and the indices after it."""

    name: Field
    variables: tuple[Variable, ...]
    indices: Path

    @property
    def is_pointer(self) -> bool:
        return not self.variables or any(
            v.type.form in ("*", "&") or v.type.name.endswith("_ptr") or v.unit.is_python for v in self.variables
        )


class Summary(NamedTuple):
    values: Sequence[Stored]
    wants: Wants | None = None  # what a run that starts further out could use; None if that gains nothing


def steps_of(cell: Cell, path: Path) -> list[Step]:
    found: list[Step] = []
    declarations = iter(types.walk(cell, path)[0])
    for key in path:
        if type(key) is Field:
            found.append(Step(key, tuple(next(declarations)), ()))
        elif found:
            found[-1] = found[-1]._replace(indices=(*found[-1].indices, key))
    return found


def _clash(ones: Path, others: Path) -> bool:
    pairs = zip(ones, others, strict=False)
    return any(a != b and (COUNT in (a, b) or not (isinstance(a, Value) or isinstance(b, Value))) for a, b in pairs)


class Writes(Question[Stored]):
    """What one function stores at the last of `steps`. `rest` leads on into the stored value."""

    def __init__(
        self, shared: "Shared", steps: Sequence[Step], rest: Path, wants_text: bool, writers: Container[object]
    ) -> None:
        self.shared, self.steps, self.rest, self.wants_text = shared, steps, rest, wants_text
        self.writers = writers

    def is_own(self, event: Event, run: Run) -> bool:
        """A callee that does not name the place writes it through a pointer, on its caller's behalf."""
        return super().is_own(event, run) or (type(event) is Written and event.frame.function not in self.writers)

    def events(self, run: Run) -> Sequence[Event]:
        return run.writes.get(self.steps[-1].name, ())

    def uncalled(self, results: Sequence[Stored]) -> Sequence[Stored]:
        return [stored for stored in results if not isinstance(stored.value, Unknown)]

    def unseen(self, run: Run) -> Sequence[Stored]:
        return [Stored(Unknown(f"`{self.steps[-1].name}` in {run.damage}", run.function.at))]

    def _reaches(self, event: Written, written: Sequence[Step]) -> bool:
        last, mine = written[-1], self.steps[-1]
        if not related(last.variables, mine.variables) or _clash(last.indices, mine.indices):
            return False
        if _is_global(last) != _is_global(mine):
            return False
        for theirs, ours in zip(written[-2::-1], self.steps[-2::-1], strict=False):
            if theirs.name != ours.name or not related(theirs.variables, ours.variables):
                return theirs.is_pointer or ours.is_pointer
            if _clash(theirs.indices, ours.indices):
                return False
        is_local = not event.cell.is_shared and len(written) < len(self.steps)
        return not is_local or self.steps[-len(written) - 1].is_pointer

    def _value(self, event: Written, last: Step, solver: Solver) -> Value:
        ours = self.steps[-1].indices
        path = (*ours[len(last.indices) :], *self.rest)
        if event.is_shallow and any(type(key) is Field for key in path):
            return UNSET
        if not self.rest and any(key != 0 for key in last.indices[len(ours) :]):
            return UNSET
        value = solver.follow(event.value, path)
        for theirs, key in zip(last.indices, ours, strict=False):
            if isinstance(theirs, Value) and key is not ANY:
                value = Choice(Op("==", (theirs, Const(key))), value, UNSET)
        return value

    def judge(self, event: Event, run: Run) -> Verdict[Stored]:
        assert type(event) is Written
        written = steps_of(event.cell, event.path)
        if not self._reaches(event, written):
            return Verdict((), frozenset())
        at = event.chain[0]
        row = event.path[:-1] if ANY in (self.steps[-1].indices if self.rest else self.steps[-2:][0].indices) else ()
        group = (
            run.function,
            event.chain[1:],
            event.frame.visit,
            id(event.guard),
            *(key for key in row if type(key) is int),
        )

        is_certain = not any(isinstance(key, Value) for key in written[-1].indices) or bool(self.rest)

        def work(solver: Solver) -> list[Stored]:
            value = self._value(event, written[-1], solver)
            if self.wants_text:
                return [Stored(text) for text in self.shared.programs.texts(value, solver, {})]
            return [
                Stored(
                    self._settled(leaf, solver, event),
                    (*group, identity(world.get(ANY, UNSET))) if is_certain else None,
                )
                for leaf, world in solver.options(value, {})
                if solver.allows(event.guard, world)
            ]

        results, solver = solved(self.shared, run, work, at, lambda unknown: [Stored(unknown)])
        wants = solver.wants | (solver.doubts if len({told_by(r.value) for r in results}) > 1 else set())
        if event.cell.wants and len(written) < len(self.steps) and not self.steps[-len(written) - 1].is_pointer:
            wants |= event.cell.wants  # Which object it writes is worth knowing.
        if self.rest and type(event.value) is Load:
            wants |= event.value.cell.wants
        return Verdict(results, frozenset(wants))

    def _settled(self, leaf: Value, solver: Solver, event: Written) -> Value:
        if type(leaf) is Const:
            for at in event.chain[:1]:
                leaf = leaf.through(at)
            return leaf
        found = culprit(leaf)
        if found is None or type(leaf) is Cyclic:
            return leaf
        guesses = solver.guesses(leaf)
        return Unknown(found.what, found.at or event.chain[0], likely=among(guesses) if guesses else None)


def _may_hold(variable: Variable) -> bool:
    """Whether its type can be, or lead to, an aggregate."""
    return not variable.type.name.startswith("cl_") or variable.unit.is_python


def _is_global(step: Step) -> bool:
    return bool(step.variables) and not step.variables[0].is_member


class Shared:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.search = Search(index)
        self.programs = Programs(self)
        self._summaries: dict[object, Entry[Summary]] = {}
        self._provisional: dict[object, Entry[Summary]] = {}  # cut short by a cycle or by the running budget
        self._filled: dict[Class, Entry[bool]] = {}
        self._budget = 0
        self._keys: dict[Load, tuple[tuple[Step, ...], bool]] = {}
        self._open: list[object] = []
        self._cycle = MAX_NESTING  # the outermost open summary that a cycle came back to

    def summary(self, load: Load, wants_text: bool = False) -> Summary:
        """With `wants_text`, the texts that name kernel source among what its values were made from."""
        ledger = self.index.ledger
        if load not in self._keys:
            path = tuple(ANY if isinstance(key, Value) else key for key in load.path)
            self._keys[load] = (
                tuple(steps_of(load.cell, path))[-_MAX_STEPS:],
                load.cell is GLOBALS or self._is_typed(load),
            )
        steps, is_typed = self._keys[load]
        key = (steps, wants_text, is_typed)
        if self._budget != ledger.budgets:
            self._provisional, self._budget = {}, ledger.budgets
        if key in self._summaries:
            return ledger.reuse(self._summaries[key])
        if key in self._provisional:
            self._cycle = 0 if self._open else MAX_NESTING
            return ledger.reuse(self._provisional[key])
        if self.search.is_exhausted(3):
            self._cycle = 0
            unknown = Unknown(
                f"`{spelled(load.cell, load.path)}`, whose writers take too long to follow", _place(steps[-1])
            )
            return Summary(() if wants_text else [Stored(unknown)])
        if key in self._open or len(self._open) >= MAX_NESTING:
            self._cycle = min(self._cycle, self._open.index(key) if key in self._open else 0)
            what = f"`{spelled(load.cell, load.path)}`, which is computed from itself"
            cyclic = Cyclic(what, _place(steps[-1]))
            cyclic.origin = key if key in self._open else None
            return Summary(() if wants_text else [Stored(cyclic)])
        self._open.append(key)
        try:
            summary = ledger.record(lambda: self._summary(steps, wants_text, is_typed))
        finally:
            self._open.pop()
        if self._cycle >= len(self._open) and not self.search.is_exhausted():
            self._summaries[key], self._cycle = summary, MAX_NESTING
        else:
            self._provisional[key] = summary
        if not self._open:
            self._cycle = MAX_NESTING
        return summary.value

    def _is_typed(self, load: Load) -> bool:
        """Whether the first member on the path is surely one that the project declares."""
        first = next(key for key in load.path if type(key) is Field)
        cell = load.cell
        holder = types.declared(cell.type, cell.unit) if cell.type and cell.unit else None
        if first.variable or (holder and holder.definition):
            return True
        return not first.unit.is_python and not (holder and holder.type.library and not holder.type.arguments)

    def _summary(self, steps: Sequence[Step], wants_text: bool, is_typed: bool) -> Summary:
        values: list[Stored] = []
        rest: tuple[Key, ...] = ()
        is_open = False
        for count in range(len(steps), 0, -1):
            step = steps[count - 1]
            makes_objects = count > 1 and not self._is_plain(steps[count - 2], step)
            if count > 1 and makes_objects and not self._functions(steps[count - 2], False):
                makes_objects = False
            functions = self._functions(step, makes_objects)
            if len(functions) > MAX_WRITERS or None in functions:
                values.append(Stored(Unknown(f"`{step.name}`, whose writers cannot all be followed", _place(step))))
            known = steps[:count] if makes_objects or (count > 1 and steps[count - 2].indices) else [step]
            question = Writes(self, known, rest, wants_text, self._functions(step, False))
            for function in filter(None, functions[:MAX_WRITERS]):
                if len(steps) == 1 and self._is_popular(function):
                    values += self.search.alone(question, function)
                    is_open |= any(isinstance(stored.value, Unknown) for stored in values)
                else:
                    values += self.search.answer(question, function)
            if not makes_objects:
                is_typed = is_typed if count == 1 else not step.name.unit.is_python
                is_open |= step.variables[0].is_member and self._is_filled(step) if step.variables else False
                break
            rest = (step.name, *step.indices, *rest)
        if wants_text:
            return Summary(values)
        values = [s for s in values if type(s.value) is not Cyclic or s.value.origin != self._open[-1]]
        return self._finished(values, steps[-1], is_typed and bool(step.variables), is_open)

    def _is_popular(self, function: Function) -> bool:
        """A constructor that many files call. The callers of the reader tell their objects apart at less cost."""
        return function.is_constructor and len(self.index.files_with(function.name)) > _MAX_MAKERS

    def _is_plain(self, holder: Step, member: Step) -> bool:
        """Whether the member's own writers account for it: it is behind a pointer, and only assignments set it."""
        owners = [variable.owner for variable in member.variables if variable.owner]
        is_made = not owners or any(owner.constructors or owner.unit.is_python for owner in owners)
        is_opaque = all(variable.type.name == "void" or not _may_hold(variable) for variable in holder.variables)
        return is_opaque or (holder.is_pointer and not is_made and not self._is_filled(member))

    def _is_filled(self, step: Step) -> bool:
        """Whether some code may set the member by its position in a list."""
        owners = [variable.owner for variable in step.variables if variable.owner and variable.is_member]
        return any(self.index.ledger.cached(self._filled, owner, partial(self._fills, owner)) for owner in owners)

    def _fills(self, owner: Class) -> bool:
        units = () if owner.constructors else self.index.mentioning(owner.name, owner.unit.is_python)
        return any(
            unit.fills(owner.name) for unit in units if unit.may_import(owner.unit) and owner in unit.find(owner.name)
        )

    def _functions(self, step: Step, skips_constructors: bool) -> list[Function | None]:
        found = [use.function for use in self.index.references.writers(step.name, step.variables)]
        for variable in step.variables:
            is_object = not variable.type.form and variable.unit.resolve(variable.type)[1]
            if (
                is_object
                and not variable.initial
                and variable.is_member
                and variable.owner
                and variable.owner.constructors
            ):
                found += variable.owner.constructors
            elif (variable.initial or is_object) and not variable.home:
                found.append(variable.setup)
        if skips_constructors:
            owners = [variable.owner for variable in step.variables if variable.is_member]
            return [f for f in dict.fromkeys(found) if not (f and f.is_constructor and f.owner in owners)]
        return list(dict.fromkeys(found))

    def _finished(self, values: list[Stored], last: Step, is_declared: bool, is_open: bool) -> Summary:
        unknowns = [stored.value for stored in values if isinstance(stored.value, Unknown)]
        known = {(told_by(s.value), s.group): s for s in reversed(values) if not isinstance(s.value, Unknown)}
        values = list(reversed(known.values()))
        kinds = {kind for kind, _ in known} - {(0,), (None,)}
        are_kernels = bool(kinds) and all(type(stored.value) is Named or is_null(stored.value) for stored in values)
        guesses = [unknown.likely for unknown in unknowns if unknown.likely]
        if not is_declared and not are_kernels:
            guesses = [*guesses, *(stored.value for stored in values)] if last.name.unit.is_python else []
            unknown = Unknown(f"`{last.name}` of an object that is not known", likely=among(guesses))
            return Summary([Stored(unknown)], NO_WANTS if last.variables else None)
        if len(kinds) > MAX_VALUES * (16 if are_kernels else 1):
            return Summary([Stored(Unknown(f"`{last.name}`, which has more than {MAX_VALUES} values", _place(last)))])
        is_lacking = is_open or not (values or unknowns)
        if is_lacking:
            why = "which a caller may set" if is_open else "which no scanned code sets"
            unknowns.append(Unknown(f"`{last.name}`, {why}", _place(last)))
        if unknowns and all(type(unknown) is Cyclic for unknown in unknowns):
            values += map(Stored, dict.fromkeys(unknowns))
        elif unknowns:
            values.append(Stored(Unknown(unknowns[0].what, unknowns[0].at, likely=among(guesses))))
        if not last.name.unit.is_python and not any(self._is_initialized(variable) for variable in last.variables):
            values.append(Stored(ZERO))
        if not is_lacking and (not 2 <= len(kinds) <= _MAX_SEPARATED or unknowns):
            return Summary(values)
        writing = self.index.references.ancestors(last.name, last.variables)
        inlined = [("inline", name) for name in writing or () if len(writing or ()) <= _MAX_INLINED]
        return Summary(values, frozenset({*inlined, *[LIFT] * (bool(inlined) and len(kinds) > 1)}))

    def _is_initialized(self, variable: Variable) -> bool:
        return bool(variable.initial or (variable.is_member and variable.owner and variable.owner.constructors))


def _place(step: Step) -> tuple[str, int] | None:
    return step.variables[0].at if step.variables else None
