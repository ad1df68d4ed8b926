"""Reads, updates and merges aggregate values."""

from collections.abc import Callable, Sequence

from clspec.host.form import At, Field, Variable
from clspec.host.values import (
    ANY,
    ARRAY,
    COUNT,
    NO_WANTS,
    ONE,
    RECORD,
    UNSET,
    ZERO,
    Carried,
    Cell,
    Changed,
    Choice,
    Const,
    External,
    Guard,
    Handle,
    Key,
    Load,
    Op,
    Path,
    Pick,
    Record,
    Ref,
    Unknown,
    Value,
    Wants,
    among,
    choose,
    inlined,
    leaves,
)

# A run stops entering calls and unrolling loops after this many steps, and gives up after twice as many.
MAX_STEPS = 100_000
MAX_PATH = 12
_PAIR = {"first": 0, "second": 1}


class OverBudget(Exception):
    pass


# Those of the skipped calls that may write a name.
Suspects = Callable[[frozenset[str], Field], frozenset[str]]


def pointee(value: Unknown | Carried) -> Cell:
    """The shared cell that stands for whatever an unknown pointer or object leads to."""
    if value.cell is None:
        source = value if isinstance(value, Unknown) else Unknown("a value that a loop changes", value.at, value.wants)
        value.cell = Cell(source.what, value.at).shared(value.wants)
        value.cell.source = source
    return value.cell


def spread(value: Value, work: Callable[[Value], Value], done: dict[Value, Value] | None = None) -> Value:
    """`work` on each value that a choice may give."""
    if type(value) is not Choice and type(value) is not Pick:
        return value if value is UNSET else work(value)
    done = {} if done is None else done
    if value not in done:
        if type(value) is Choice:
            done[value] = choose(value.test, spread(value.yes, work, done), spread(value.no, work, done))
        elif type(value) is Pick:
            items = {key: spread(item, work, done) for key, item in value.items.items()}
            done[value] = Pick(value.index, items, spread(value.other, work, done))
    return done[value]


def is_nowhere(value: Value) -> bool:
    """A null pointer, which has no members: code that reads one does not go on."""
    return type(value) is Const and value.value is None


def is_aggregate(value: Value) -> bool:
    """Whether it holds its items itself, as a pointer does not."""
    if type(value) is Carried:
        return value.parts is not None and is_aggregate(value.entry)
    if type(value) is Choice or type(value) is Pick:
        return all(map(is_aggregate, leaves(value)))
    return type(value) is Record or value is UNSET or value is ZERO


def after(value: Value, calls: frozenset[str]) -> Value:
    """The value once calls that were not followed have had access to it."""
    if type(value) is Record:
        if value.fields:
            return Record({}, value, value.kind, calls)
        return value if calls <= value.calls else Record({}, value.base, value.kind, value.calls | calls)
    if value.marks & RECORD:
        return spread(value, lambda leaf: after(leaf, calls))
    return value


def _slot(key: Key) -> Key:
    """Globals of different files may share a name."""
    return key.variable if type(key) is Field and key.variable and not key.variable.is_member else key


def _is_positional(record: Record) -> bool:
    return 0 in record.fields and not (record.kind and record.kind.definition)


def _is_untouched(record: Record, key: Field, found: Value) -> bool:
    """Whether a member of a shared object still reads as itself, which its writers account for."""
    base: Value = record
    while type(found) is Load and isinstance(base, Record | Choice):
        base = base.base if isinstance(base, Record) else base.no
    return type(found) is Load and type(base) is Load and (found.cell, found.path) == (base.cell, (*base.path, key))


def indices(record: Value) -> list[Key]:
    """The constant indices that a record lists."""
    found: dict[Key, None] = {}
    pending, seen = [record], set()
    while pending:
        for leaf in leaves(pending.pop()):
            if type(leaf) is Record and leaf not in seen:
                seen.add(leaf)
                found |= {key: None for key in leaf.fields if type(key) in (int, str) and key != COUNT}
                pending.append(leaf.base)
    return list(found)


def surely_has(mapping: Value, key: Key) -> bool:
    """Whether a dictionary has the key whichever way the run went."""
    pending, seen = [mapping], {mapping}
    for value in pending:
        if type(value) is Choice:
            parts = {value.yes, value.no}
        elif type(value) is Record and value.fields.get(key) is not UNSET:
            parts = set() if key in value.fields else {value.base}
        else:
            return False
        pending += parts - seen
        seen |= parts
    return True


class Records:
    def __init__(self, suspects: Suspects) -> None:
        self.suspects = suspects
        self.steps = 0
        self._parts: dict[Key, dict[Value, Value]] = {}  # of choices

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > 2 * MAX_STEPS:
            raise OverBudget

    def part(self, value: Value, key: Key) -> Value:
        self.spend(1)
        if type(value) is Record:
            slot = _slot(key)
            found = value.fields.get(slot) or value.known.get(slot)
            if found is None:
                found = value.known[slot] = self._missing(value, key)
            return found
        if type(value) is Load:
            return value.step(key) if len(value.path) < MAX_PATH else Unknown("a long chain of pointers")
        if type(value) is Choice or type(value) is Pick:
            return spread(value, lambda leaf: self.part(leaf, key), self._parts.setdefault(_slot(key), {}))
        if type(value) is Ref:
            return Load(value.cell, (*value.path, key)) if value.cell.is_shared else Unknown("a pointer's target")
        if type(value) is Carried and value.parts is not None:
            return self._carried_part(value, value.parts, ANY if isinstance(key, Value) else key)
        if isinstance(value, Unknown | Carried):
            return Load(pointee(value), (key,))
        if type(value) is External:
            return Unknown(f"`{value.name}`, which no scanned file defines", value.at)
        if type(value) is Const and isinstance(value.value, str):
            return Const(len(value.value)) if key == COUNT else Unknown("a part of a text")
        if value is UNSET or (type(value) is Const and not value.value):
            return UNSET if type(key) is Field and is_nowhere(value) else value
        if type(value) is Handle and key == 0:  # It was reached through a pointer.
            return value
        if type(value) in (Const, Op) and type(key) is not Field:  # A number converts to a range of one.
            return ONE if key == COUNT else value
        return Unknown(f"the member `{key}`" if type(key) is Field else "an item", None, NO_WANTS, (value,))

    def _carried_part(self, whole: Carried, parts: dict[Key, Carried], key: Key) -> Carried:
        if key not in parts:
            entry = self.part(whole.entry, key)
            parts[key] = part = Carried(entry, whole.at, whole.wants)
            part.parts = {}
            if whole.step is not whole:
                self.close(part, self.part(whole.step, key), ())
        return parts[key]

    def close(self, value: Carried, step: Value, guards: Sequence[Guard]) -> None:
        """Says what a round of the loop makes of the value."""
        value.step, value.guards = step, guards
        for key, part in list((value.parts or {}).items()):
            self.close(part, self.part(step, key), ())

    def _missing(self, record: Record, key: Key) -> Value:
        if isinstance(key, Value):
            items = {index: self.part(record, index) for index in indices(record)}
            other = among(value for index, value in record.fields.items() if isinstance(index, Value))
            base = self.part(record.base, key)
            count = record.fields.get(COUNT)
            is_short = type(count) is Const and isinstance(count.value, int) and count.value > len(items)
            return Pick(key, items, among([other, UNSET if items and type(base) is Const and not is_short else base]))
        if type(key) is Field and _is_positional(record):
            return self._by_position(record, key)
        found = self.part(record.base, key)
        if type(key) is not Field:
            written = [(index, value) for index, value in record.fields.items() if isinstance(index, Value)]
            for index, value in written if key != COUNT else ():
                found = among([found, choose(Op("==", (index, Const(key))), value, found)])
        elif record.calls and not _is_untouched(record, key, found) and (calls := self.suspects(record.calls, key)):
            return Changed(f"`{key}`, which `{min(calls)}` may change", None, inlined(calls), (), found)
        return after(found, record.calls) if record.calls else found

    def _by_position(self, record: Record, key: Field) -> Value:
        """A member of a braced list whose class was not known where it was written."""
        if key == "s" and not key.unit.members(key):  # The array of an OpenCL vector.
            return record.fields[0] if type(record.fields[0]) is Record else record
        positions = (
            {_PAIR[key]}
            if key in _PAIR
            else {
                member.owner.fields.index(member)
                for member in ([key.variable] if key.variable else key.unit.members(key))
                if isinstance(member, Variable) and member.owner and member in member.owner.fields
            }
        )
        if not positions:
            return Unknown(f"the member `{key}`")
        return among(self.part(record, position) for position in sorted(positions))

    def updated(self, value: Value, path: Path, new: Value) -> Value:
        if not path:
            return new
        key = path[0]
        if key in _PAIR and type(value) is Record and _is_positional(value):
            key = _PAIR[key]
        inner = self.updated(self.part(value, key), path[1:], new) if len(path) > 1 else new
        if type(value) is not Record:
            return Record({_slot(key): inner}, value)
        if isinstance(key, Value) or any(isinstance(index, Value) for index in value.fields):
            return Record({_slot(key): inner}, value, value.kind)
        return Record({**value.fields, _slot(key): inner}, value.base, value.kind, value.calls)

    def merged(self, test: Value, yes: Value, no: Value) -> Value:
        if yes is no:
            return yes
        if type(yes) is Record and type(no) is Record and yes.base is no.base and yes.calls == no.calls:
            changed = {key for key, _ in yes.fields.items() ^ no.fields.items()}
            is_uneven = yes.kind is ARRAY and COUNT not in yes.fields and yes.fields.keys() != no.fields.keys()
            if not is_uneven and not any(isinstance(key, Value) for key in changed):
                fields = {**no.fields, **yes.fields}
                for slot in changed:
                    key = slot.field if isinstance(slot, Variable) else slot
                    fields[slot] = self.merged(test, self.part(yes, key), self.part(no, key))
                return Record(fields, yes.base, yes.kind, yes.calls)
        for one in (yes, no):
            if type(one) is Record and UNSET not in (yes, no):
                return Record({}, Choice(test, yes, no), one.kind)
        return choose(test, yes, no)

    def changes(self, old: Value, new: Value, path: Path = ()) -> tuple[list[Path], frozenset[str]]:
        """The places where `new` may differ from `old`, and the skipped calls that it has met since."""
        if old is new or (type(old) is Const and type(new) is Const and old.value == new.value):
            return [], frozenset()
        if type(new) is not Record or type(old) not in (Record, Load) or len(path) > 6:
            return [path], frozenset()
        keys: dict[Key, None] = {}
        calls: frozenset[str] = frozenset()
        roots = {old, old.base} if type(old) is Record else {old}
        pending: list[Value] = [new]
        while pending:
            for leaf in leaves(pending.pop()):
                if leaf in roots:
                    continue
                roots.add(leaf)
                if type(leaf) is Record:
                    keys |= dict.fromkeys(leaf.fields)
                    calls |= leaf.calls
                    pending.append(leaf.base)
                elif type(leaf) is not Load or type(old) is not Load or leaf.cell is not old.cell:
                    return [path], calls
        if any(isinstance(key, Value) for key in keys):
            return [path], calls
        found: list[Path] = []
        for slot in keys:
            key = slot.field if isinstance(slot, Variable) else slot
            paths, inner = self.changes(self.part(old, key), self.part(new, key), (*path, key))
            found += paths
            calls |= inner
        return found, calls

    def widened(self, value: Value, at: At, wants: Wants) -> Value:
        """What stands for the value in any round of a loop that changes it."""
        if type(value) is Record:
            whole = Carried(value, at, wants)
            whole.parts = {}
            return Record({}, whole, value.kind)
        return Carried(value, at, wants)
