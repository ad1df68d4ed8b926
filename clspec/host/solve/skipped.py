"""What the calls that a run passed over may have done to a member or a global."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from clspec.host.interpreter.state import Interpreter
from clspec.host.solve.paths import Step, links, step_of
from clspec.host.solve.runs import Effects, Runs
from clspec.host.solve.solver import Solver
from clspec.host.solve.stores import is_useful
from clspec.host.solve.worlds import DOUBT, Option, Role, World, identity
from clspec.host.symbols import SIZE_LIMITS, Function, Variable
from clspec.host.values import Changed, Outside, Unknown, Value, among

_MAX_SUSPECTS = 24
_MAX_CALLEES = 96
_MANY_FILES = 12  # that name a member, from which it is quicker to ask the calls than the writers


class _Writing(NamedTuple):
    """The functions that lead to a write."""

    functions: frozenset[Function]
    is_all: bool
    is_indirect: bool  # a call that names none of them may lead there too
    is_unnamed: bool  # some write does not name it, so any call may be one


def _may_reach(effects: Effects, name: str) -> bool:
    return None in effects.callees or name in effects.stored


def _is_untouched(value: Changed) -> bool:
    """Whether the run has not written the place."""
    return type(value.old) is Outside and value.old.parent is value.holder and value.old.key == value.key


def _any_stored(solver: Solver, value: Changed) -> Value:
    """The place anew, with no tie to what was read there before."""
    holder, old = value.holder, value.old
    if type(old) is Outside and _is_untouched(value) and old in solver.relevant:
        return solver.twin(old, value.end)
    if type(holder) is Outside:
        twin = Outside(holder, value.key)
    else:
        last = links(holder, value.key)[1][-1]
        twin = solver.run.memory.outside(Unknown("an object", kind=last.holder.kind))
        for key in (last.label, *last.keys):
            twin = Outside(twin, key)
    return twin if _is_untouched(value) else among((old, twin))


class SkippedCalls:
    def __init__(self, runs: Runs) -> None:
        self.runs, self.references = runs, runs.index.references

    def _find_writing(self, step: Step) -> _Writing:
        """A function whose text suggests a write counts unless its run shows none. A long one is not run for that."""
        uses = [*self.references.writers(step.field, step.variables), *self.references.assigners(step.variables)]
        writers, has_callback = [], False
        is_unnamed = any(not use.function and not use.is_cut for use in uses)
        for function in {use.function: None for use in uses if use.function}:
            is_long = function.size > SIZE_LIMITS[-1] and not self.runs.is_paid(function)
            effects = None if is_long or not self.runs.can_run(function) else self.runs.effects(function)
            writers += [function] * (not effects or step.field in effects.stored)
            has_callback |= bool(effects and step.field in effects.stored_later)
            is_unnamed |= bool(effects and step.field in effects.kept)
        found, is_all = self.references.ancestors(writers, step.variables)
        is_indirect = is_all and (has_callback or any(map(self._is_handed_out, writers)))
        return _Writing(found, is_all and not any(use.is_cut for use in uses), is_indirect, is_unnamed)

    def _is_handed_out(self, writer: Function) -> bool:
        """Whether an operator or a pointer may call it. Its callers are not asked about, as a thread's start is one."""
        for caller in () if writer.is_constructor else self.references.callers(writer):
            is_cheap = caller and (self.runs.is_paid(caller) or (caller.is_setup and not caller.owner))
            if not caller or (is_cheap and (effects := self.runs.effects(caller)) and writer.name in effects.missed):
                return True
        return False

    def _effects(self, called: Iterable[Function | None]) -> Iterator[Effects | None]:
        """Of a few functions and of all that they call. None stands for the rest."""
        pending = list(filter(None, called))
        for function in pending:
            effects = (
                self.runs.effects(function) if len(pending) <= _MAX_CALLEES and self.runs.can_run(function) else None
            )
            yield effects
            if not effects:
                return
            pending += [callee for callee in effects.callees if callee and callee not in pending]

    def _leave_alone(self, called: Collection[Function | None], name: str) -> bool:
        """Whether their runs show all that they do, and no write to a member of that name."""
        return None not in called and all(
            one and not one.missed and not _may_reach(one, name) for one in self._effects(called)
        )

    def changed(self, solver: Solver, value: Changed, world: World, role: Role) -> list[Option]:
        is_asked = role != "test" or value in solver.relevant or value.old in solver.relevant
        if type(value.old) is Outside and not is_asked:
            return [(value, world)]
        if value not in solver.memo:
            if not solver.searches:
                return solver.unsearched(value, world, role, [value.old])
            solver.memo[value] = self._after_calls(solver, value, role)
        found = solver.memo[value]
        if found is value:  # It may be anything that is stored there.
            if role == "test" and value not in solver.relevant:
                return [(value, world)]
            found = solver.memo[value, "any"] = solver.memo.get((value, "any")) or _any_stored(solver, value)
        return solver.options(found, world, role)

    def _after_calls(self, solver: Solver, value: Changed, role: Role) -> Value:
        run, old, is_untouched = solver.run, value.old, _is_untouched(value)
        if is_untouched and role != "test":
            before = solver.options(old, {}, role)
            is_known = not any(DOUBT in world or isinstance(leaf, Unknown) for leaf, world in before)
            if is_known and len({identity(leaf) for leaf, _ in before if is_useful(leaf)}) == 1:
                return old  # All writers store the same.
            if (not is_known or role == "kernel") and not run.budget.allows_doubts():
                return value  # Knowing the writers among the calls could only rule out some values.
        suspects, is_sure = self._suspects(run, value)
        wants = [one for one in suspects if one and one not in run.plan]
        if not suspects:
            return old if is_sure or is_untouched else Unknown("a call that may change it", likely=[old])
        if len(wants) == len(suspects) <= _MAX_SUSPECTS and run.budget.allows():
            (solver.doubts if is_untouched or role == "test" else solver.needs).update(wants)
            if not is_untouched:
                return Unknown(f"what {wants[0].name}() writes", wants[0].at, frozenset(wants), likely=[old])
        return value

    def _suspects(self, run: Interpreter, value: Changed) -> tuple[list[Function | None], bool]:
        """The calls that may have written the place, and whether all others surely have not."""
        skipped = run.memory.skipped_between(value.start, value.end)
        called = dict.fromkeys(function for call in skipped for function in call.functions)
        if not called:
            return [], True
        run.budget.spent += len(called) // 8
        writing, is_all = set[Function](), True
        way = links(value.holder, value.key)[1]
        for link in way[-2:]:
            step = step_of(link, self.references)
            files = self.references.writing_files(step.field, step.variables)
            if len(files) > _MANY_FILES and not isinstance(link.label, Variable):
                if self._leave_alone(called, step.field):
                    continue
                if not run.budget.allows_doubts():
                    is_all = False
                    continue
            if not self.references.affords(files):
                is_all = False
                continue
            work = partial(self._find_writing, step)
            found, is_whole, is_indirect, is_unnamed = self.runs.memo.shared(("writing", step), work)
            if is_unnamed and link is way[-1]:
                return [None], is_all
            if is_indirect and found.isdisjoint(called) and not _is_untouched(value):
                is_whole = is_whole and not any(one and _may_reach(one, step.field) for one in self._effects(called))
            elif not is_whole and not _is_untouched(value):
                is_whole = self._leave_alone(called, step.field)
            writing, is_all = writing | found, is_all and is_whole
        is_handed_out = any(not function.is_constructor and not function.is_setup for function in writing)
        return [one for one in called if one in writing or (one is None and is_handed_out)], is_all
