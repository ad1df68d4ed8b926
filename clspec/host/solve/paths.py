"""Names a place by the members and indexes that lead to it, and tells which writes may reach it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clspec.host.interpreter.memory import Memory
from clspec.host.interpreter.state import Interpreter, Stored
from clspec.host.kinds import declarations
from clspec.host.nodes import Scalar
from clspec.host.references import References, related
from clspec.host.solve.worlds import identity
from clspec.host.symbols import Class, Field, Variable
from clspec.host.values import (
    ANY,
    COUNT,
    TEXT,
    Alias,
    Const,
    Key,
    Label,
    Object,
    Op,
    Outside,
    Ref,
    Unknown,
    Value,
    arms,
    value_of,
)


class Link(NamedTuple):
    """A member or a global, and the indexes after it, in one run."""

    holder: Object
    label: Label
    keys: tuple[Scalar | Value, ...]

    @property
    def field(self) -> Field:
        return self.label.field if isinstance(self.label, Variable) else self.label

    @property
    def variables(self) -> tuple[Variable, ...]:
        if isinstance(self.label, Variable):
            return (self.label,)
        child = self.holder.children.get(self.label) if type(self.holder) is Outside else None
        return tuple(child.variables if child else declarations(self.label, self.holder.kind))


class Step(NamedTuple):
    """A link as any run can understand it. `ANY` stands for an index that is not known."""

    field: Field
    variables: tuple[Variable, ...]
    keys: tuple[Scalar, ...]
    heir: Class | None = None  # the object's class, where that inherits the member


Path = tuple[Step, ...]


class Match(NamedTuple):
    value: Value
    tests: Sequence[Value]  # the write reaches the place only if they hold
    anchor: object  # two writes with one anchor are to one object
    is_ambiguous: bool  # the callers may tell that another object is meant
    is_in_base: bool  # or an object of another derived class
    is_appended: bool  # its index counts from the first item that the run added


def links(holder: Object, key: Key) -> tuple[Object, list[Link]]:
    """The object that a place lies in, and the way from there."""
    found: list[Link] = []
    keys: list[Scalar | Value] = []
    while True:
        if isinstance(key, Field | Variable):
            found.append(Link(holder, key, tuple(reversed(keys))))
            keys = []
        else:
            keys.append(key)
        if holder.parent is None:
            return holder, found[::-1]
        holder, key = holder.parent, holder.key


def step_of(link: Link, references: References) -> Step:
    """Without its indexes."""
    variables = link.variables
    if variables and variables[0].unit.language == "python" and (owner := variables[0].owner):
        family = (*owner.lineage, *references.heirs(owner))  # Each class declares what it sets.
        own = (item for known in family for item in known.own(link.field) if isinstance(item, Variable))
        variables = tuple(dict.fromkeys((*variables, *own)))
    return Step(link.field, variables, ())


def _index_tests(own: Sequence[Key], wanted: Sequence[Scalar]) -> list[Value] | None:
    """None if the indexes surely differ."""
    tests: list[Value] = []
    for mine, theirs in zip(own, wanted, strict=False):
        if (mine == COUNT) != (theirs == COUNT) or (theirs != ANY and not isinstance(mine, Value) and mine != theirs):
            return None
        if theirs != ANY and isinstance(mine, Value):
            tests.append(Op("==", (mine, Const(theirs))))
    return tests


def _aligned(own: Sequence[Key], wanted: Sequence[Scalar]) -> Sequence[Key]:
    """A pointer and what it points to have one path, so indexes of zero that only the write has are dropped."""
    kept = list(own)
    while len(kept) > len(wanted) and (0 in kept or TEXT in kept):
        kept.remove(0 if 0 in kept else TEXT)
    return kept


def project(memory: Memory, value: Value, keys: Sequence[Key], time: int, indexes: dict[int, Value]) -> Value:
    """A part of a value as it was at a time. `indexes` keeps one symbol for each unknown index."""
    for position, key in enumerate(keys):
        if type(key) is Field:
            value = memory.held_at(time, memory.member(value, key))
        else:
            index = indexes.setdefault(position, Unknown("a position")) if key == ANY else value_of(key)
            value = memory.held_at(time, memory.item(value, index))
    return value


def _may_be_held(run: Interpreter, store: Stored, by: Step) -> bool:
    """Whether a pointer to the written object may have been put in the member or global before."""
    since = store.holder.since
    forms = {variable.type.form for variable in by.variables}
    is_handed_out = "&" in forms or ("*" in forms and since is not None and since < store.time)
    earlier = (arm for one in run.stores.get(by.field, ()) if one.time < store.time for arm in arms(one.value))
    return is_handed_out or any(type(arm) in (Ref, Alias) or arm is store.holder for arm in earlier)


def _may_be_module(run: Interpreter, link: Link) -> bool:
    """A Python function may be given one."""
    holder = link.holder
    is_given = type(holder) is Outside and not holder.parent and holder.source and holder is not run.this
    return bool(is_given) and link.field.unit.language == "python" and not holder.kind


def match(
    run: Interpreter, store: Stored, path: Path, at: int, is_owner: Callable[[Link], bool], indexes: dict[int, Value]
) -> Match | None:
    """What a write to the name of step `at` puts at the end of the path."""
    root, own = links(store.holder, store.key)
    last, step = own[-1], path[at]
    is_global = not any(variable.is_member for variable in step.variables) and bool(step.variables)
    is_other = (isinstance(last.label, Variable) or is_global) and not set(last.variables) & set(step.variables)
    if is_other and not (is_global and _may_be_module(run, last)):
        return None
    keys = _aligned(last.keys, step.keys)
    tests = _index_tests(keys, step.keys)
    is_spoiled = isinstance(store.value, Unknown) and isinstance(store.key, Value)
    if tests is None or (len(keys) > len(step.keys) and at == len(path) - 1 and not is_spoiled):
        return None
    is_ambiguous = False
    for mine, theirs in zip(reversed(own[:-1]), reversed(path[:at]), strict=False):
        if mine.field != theirs.field:
            if is_owner(mine):
                return None
            break
        outer = _index_tests(_aligned(mine.keys, theirs.keys), theirs.keys)
        if outer is None:
            return None
        tests += outer
    else:
        is_ambiguous = len(own) <= at
        is_local = type(root) is not Outside or root.source is None
        if is_ambiguous and is_local and not _may_be_held(run, store, path[at - len(own)]):
            return None  # If that object gets to the place, the write that puts it there shows it.
    written = last.holder.kind.definition if step.heir and last.holder.kind else None
    is_in_base = bool(step.heir and written and step.heir not in written.lineage)
    is_generic = run.function.template and not (last.holder.kind and last.holder.kind.definition)
    if not (is_generic or related(last.variables, step.variables)) or (
        is_in_base and step.heir and written not in step.heir.lineage
    ):
        return None
    rest = [*step.keys[len(keys) :], *(key for later in path[at + 1 :] for key in (later.field, *later.keys))]
    value = project(run.memory, store.value, rest, store.time, indexes)
    is_appended = any(type(key) is Op and key.symbol == "appended" for link in own for key in link.keys) and bool(tests)
    return Match(value, tests, (last.holder, *map(identity, tests)), is_ambiguous, is_in_base, is_appended)
