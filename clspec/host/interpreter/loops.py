"""Runs a loop round by round where the plan asks for that, and otherwise once, as any round."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from itertools import islice

from clspec.host.arithmetic import truth_of
from clspec.host.interpreter.aliasing import read_through_aliases
from clspec.host.interpreter.flow import Point
from clspec.host.interpreter.log import Slot
from clspec.host.interpreter.state import Interpreter, handles
from clspec.host.nodes import At, Loop
from clspec.host.values import (
    ANY,
    ONE,
    UNSET,
    Alias,
    Carried,
    Choice,
    Closure,
    Const,
    Handle,
    Key,
    Object,
    Op,
    Outside,
    Reached,
    Ref,
    Status,
    Unknown,
    Value,
    among,
    arms,
    is_same,
    sameness,
    unchanged,
    value_of,
)

_MAX_ROUNDS = 256
_MAX_OPEN_ROUNDS = 12  # of a loop that only a jump ends
_MAX_UNROLLED_STEPS = 12_000
_MAX_LAUNCHES = 300
_MAX_PASSES = 4
_MAX_NESTED_PASSES = 40_000  # steps after which a loop is not run again


@handles(Loop)
def _loop(it: Interpreter, node: Loop) -> None:
    if node.at not in it.plan or not _unroll(it, node):
        _AnyRound(it, node).run()


def _test(it: Interpreter, node: Loop) -> Value:
    return it.language.truth(it, it.evaluate(node.test)) if node.test else ONE


def _unroll(it: Interpreter, node: Loop) -> bool:
    """Runs rounds while their test is known. False if more may follow."""
    flow, open_rounds, limit = it.flow, 0, it.budget.spent + _MAX_UNROLLED_STEPS
    for _ in range(_MAX_ROUNDS):
        start = flow.point()
        test = _test(it, node)
        known = truth_of(test)
        known = truth_of(it.resolve(test)) if known is None else known
        if known is False:
            return True
        if (
            known is None
            or open_rounds > _MAX_OPEN_ROUNDS
            or it.budget.spent > limit
            or len(it.launches) > _MAX_LAUNCHES
            or not it.budget.allows()
        ):
            flow.resume(start)
            return False
        it.execute(node.body)
        if not flow.is_alive:
            return True
        open_rounds += node.test is None and flow.guard is not start.guard
    return False


def _is_pointer(value: Value) -> bool:
    return type(value) in (Ref, Object, Closure)


def _is_stale(read: Value, old: Value, new: Value) -> bool:
    """Whether a read would have given something else in a later round, as far as sizes and kernels go."""
    if old is UNSET:
        return read is not new
    if type(old) is Status or (
        type(old) is Unknown and not old.wants and not old.likely and type(new) in (Unknown, Op)
    ):
        return False
    return read is old or any(
        is_same(unchanged(getattr(arm, "old", arm)), unchanged(one)) or arm is one
        for arm in arms(read)
        for one in arms(old)[:4]
    )


def _added(values: Iterable[Value], known: Iterable[Value]) -> list[Value]:
    identities = set(map(sameness, known))
    return [one for one in values if sameness(one) not in identities]


def _outlives_round(value: Value, head: int, targets: Set[Value]) -> bool:
    """Whether it is a list's next node, or comes from another place that the loop changes, which has the `targets`."""
    target = value.holder if type(value) is Ref else value
    return target.born < head if type(target) is Object else value in targets


class _AnyRound:
    """Each place that a round reads and changes starts as a `Carried`. A pass that finds more of them is repeated."""

    def __init__(self, it: Interpreter, node: Loop) -> None:
        self.it, self.node, self.memory, self.flow = it, node, it.memory, it.flow
        homes = ((it.frame.home(slot), slot) for slot in node.assigned)
        slots = [(home.variables, slot) for home, slot in homes if slot in home.types]
        # With the other things that each place may point to.
        self.changing: dict[Slot, list[Value]] = {s: [] for s in slots if type(self.memory.peek(*s)) is not Alias}
        self.changing |= {slot: [] for slot in it.changed_by.get(id(node), ()) if not slot[0].is_dead}
        self.carried: dict[Slot, Carried] = {}
        self._aliased: set[Slot] = set()  # a round reads them through another pointer
        self._met = len(self.memory.outsides)
        self._unrepeated: set[Slot] = set()  # found by the last pass, which did not start with them carried

    def run(self) -> None:
        it, flow, memory = self.it, self.flow, self.memory
        start, spent, outer_reads = flow.point(), it.budget.spent, memory.reads
        jumps = {label: list(points) for label, points in flow.jumps.items()}
        counts = len(it.launches), len(it.allocations)
        calls = memory.skip(())
        first_call = len(memory.skipped)
        for passes in range(1, _MAX_PASSES + 1):
            memory.reads = reads = list[tuple[Object, Key, Value]]()
            head, end, test = self._pass()
            changes = memory.log.changes(head) if flow.is_alive else {}
            changes = {
                s: old
                for s, old in changes.items()
                if it.declared.get(s, 0) <= head and not is_same(old, memory.peek(*s))
            }
            if not (fresh := self._widen(changes, reads, head)):
                break
            is_wanted = self.node.at in it.plan or len(it.launches) > counts[0] or any(self.changing.values())
            is_costly = it.budget.spent - spent > _MAX_NESTED_PASSES or not it.budget.allows_first_runs()
            if not is_wanted or passes == _MAX_PASSES or self._never_settles(fresh) or is_costly:
                self._leave_open(start.time, counts[0], changes)
                break
            flow.resume(start)
            flow.jumps = {label: list(points) for label, points in jumps.items()}
            del it.launches[counts[0] :], it.allocations[counts[1] :]
            for stores in it.stores.values():
                while stores and stores[-1].time > start.time:
                    stores.pop()
        memory.reads = outer_reads
        it.changed_by[id(self.node)] = [s for s in self.changing if s in changes or type(s[0]) is not Outside]
        if outer_reads is not None:
            outer_reads += reads
        calls.functions.extend({function: None for call in memory.skipped[first_call:] for function in call.functions})
        self._finish(start, end, test, changes)

    def _never_settles(self, fresh: Sequence[Slot]) -> bool:
        """In `items[i].count++`, each pass meets a new object, so another one would find no more than this."""
        names = {holder.label(key) if type(holder) is Outside else None for holder, key in fresh}
        known = self.it.moving[id(self.node)]
        is_repeated = names <= known
        known |= names - {None}
        return is_repeated

    def _leave_open(self, time: int, launches: int, changes: dict[Slot, Value]) -> None:
        """No further pass is made, so the numbers that the last one used or left may be others."""
        it, unknown = self.it, Unknown("a loop that is too long or too deep", self.node.at, frozenset({self.node.at}))
        it.launches[launches:] = [one._replace(rank=among((one.rank, unknown))) for one in it.launches[launches:]]
        for stores in (stores for stores in it.stores.values() if stores and stores[-1].time > time):
            for position, store in enumerate(stores):
                if store.time > time and not (type(store.value) is Handle and type(store.value.name) is Const):
                    key = Op("appended", (unknown,)) if type(store.key) is Op else store.key
                    stores[position] = store._replace(key=key, value=among((store.value, unknown)))
        for slot in changes:
            if type(self.memory.peek(*slot)) not in (Object, Alias, Status, Unknown):
                self.memory.put(*slot, among((self.memory.peek(*slot), unknown)))
        self._unrepeated = self.changing.keys() - self.carried.keys()

    def _pass(self) -> tuple[int, Point | None, Value]:
        """Returns the time at the round's start, the path that leaves the loop, and the test."""
        flow, memory = self.flow, self.memory
        self.carried = {}
        for slot, others in self.changing.items():
            memory.put(*slot, value := self._at_start(slot, memory.peek(*slot), others))
            if slot in self._aliased:
                memory.note_shared_write(*slot, value)
        head, test = memory.mark(), _test(self.it, self.node)
        known = truth_of(test)
        end = None if known else flow.point()
        if known is None:
            flow.assume(test)
        if known is False:
            flow.is_alive = False
        self.it.execute(self.node.body)
        return head, end, test

    def _at_start(self, slot: Slot, entry: Value, others: list[Value]) -> Value:
        if others:
            return among([entry, *others])
        if type(entry) is Ref and not isinstance(entry.key, str):  # It walks through an array.
            self.carried[slot] = Carried(value_of(entry.key), self.node.at)
            return Ref(entry.holder, self.carried[slot])
        if any(map(_is_pointer, arms(entry))):
            return entry
        self.carried[slot] = Carried(entry, self.node.at, self.carried.values())
        return self.carried[slot]

    def _widen(self, changes: dict[Slot, Value], reads: Sequence[tuple[Object, Key, Value]], head: int) -> list[Slot]:
        """Adds what the pass showed to change. Returns those of the places that it read which are new."""
        fresh, seen = [], defaultdict[Slot, list[Value]](list)
        written = {holder for holder, _ in changes}
        for holder, key, value in reads if changes else ():
            if holder in written:
                seen[holder, ANY if isinstance(key, Value) else key].append(value)
        holders, outsides = {holder for holder, _ in seen}, self.memory.outsides
        met = set(islice(reversed(outsides.values()), len(outsides) - self._met))
        self._aliased |= read_through_aliases(changes, reads)
        targets = {one for others in self.changing.values() for one in others}
        for slot, old in changes.items():
            holder, key = slot
            if type(old) is Outside and old.parent is holder and holder in met and not holder.label(key):
                continue  # Nothing is known of what lies behind a pointer that the loop got from a library.
            is_read = slot in self._aliased or (holder, ANY) in seen or (key == ANY and holder in holders)
            is_read = is_read or any(_is_stale(value, old, self.memory.peek(*slot)) for value in seen.get(slot, ()))
            if isinstance(key, Value) or not (is_read or slot in self.changing):
                continue
            new, known = self.memory.peek(*slot), arms(old)
            if (
                slot in self.carried
                and type(old) is Ref
                and all(type(v) is Ref and v.holder is old.holder for v in arms(new))
            ):
                continue
            others = _added(arms(new), known) if any(map(_is_pointer, (*known, *arms(new)))) else []
            self.it.budget.spent += len(others) // 2
            if slot not in self.changing or (others and not self.changing[slot]):
                self.changing[slot] = [*others, *self._doubt(others)]
            elif further := [one for one in others if _outlives_round(one, head, targets)]:
                self.changing[slot] += further
            else:
                continue
            fresh.append(slot)
            targets.update(self.changing[slot])
        return fresh

    def _doubt(self, others: Iterable[Value]) -> list[Value]:
        """Later rounds may make objects that differ from those of the first."""
        wants = frozenset({self.node.at})
        is_made = any(type(one) is Object and one.shape == "list" and not one.kind for one in others)
        return [Unknown("an object that a loop replaces", self.node.at, wants)] * is_made

    def _finish(self, start: Point, end: Point | None, test: Value, changes: dict[Slot, Value]) -> None:
        flow, memory, at = self.flow, self.memory, self.node.at
        goes_on = Reached(flow.guard, start.guard)
        for slot, carried in self.carried.items() if flow.is_alive else ():
            value = memory.peek(*slot)
            step = value_of(value.key) if type(value) is Ref else value
            carried.step = Choice(goes_on, step, UNSET)
        unread = {
            s: _after(old, memory.peek(*s), at)
            for s, old in changes.items()
            if s not in self.changing or s in self._unrepeated
        }
        unread = {slot: value for slot, value in unread.items() if not isinstance(slot[1], Value)}
        self._add_to_jumps(start, unread)
        if end is None:
            flow.is_alive = False
            return
        flow.resume(end)
        flow.widen_guard(start)
        for slot, value in unread.items():
            memory.put(*slot, value)
        for slot, carried in self.carried.items() if truth_of(test) is None else ():
            if memory.peek(*slot) is carried:
                memory.put(*slot, Choice(test, UNSET, carried))

    def _add_to_jumps(self, start: Point, unread: dict[Slot, Value]) -> None:
        """A path that jumps out of the loop may do so after earlier rounds."""
        flow, memory = self.flow, self.memory
        for points in flow.jumps.values() if unread else ():
            for position, point in enumerate(points):
                if point.time > start.time:
                    self.it.check_budget((len(points) - position) * len(unread))
                    memory.restore(point.time)
                    for slot, value in unread.items():
                        memory.put(*slot, among((memory.peek(*slot), value)))
                    points[position] = Point(memory.mark(), point.guard)
            points.sort(key=lambda point: point.time)


def _after(old: Value, new: Value, at: At) -> Value:
    """What a place that no round reads holds after any number of rounds."""
    if any(_is_pointer(one) or type(one) is Alias for one in arms(new)) or (type(new) is Outside and old is UNSET):
        return among((old, new)) if type(new) is not Alias else new
    carried = Carried(old, at)
    carried.step = new
    return carried
