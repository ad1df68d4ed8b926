"""Which slots of one run may be the same place, reached through different pointers."""

from collections import defaultdict
from collections.abc import Iterable

from clspec.host.interpreter.log import Slot
from clspec.host.symbols import Variable
from clspec.host.values import Key, Object, Outside, Unknown, Value


def name_of(holder: Object, key: Key) -> str | None:
    label = holder.label(key)
    return label.name if isinstance(label, Variable) else label


def may_alias(one: Object, other: Object) -> bool:
    """Whether two objects with a slot of one name may be the same."""
    if type(one) is not Outside or type(other) is not Outside:
        outside = one if type(one) is Outside else other
        source = outside.root.source if type(outside) is Outside else None
        return source is not None and not (type(source) is Unknown and "callers" in source.wants)
    if one.root is not other.root:
        return True
    while one.parent and other.parent and one is not other:
        if one.key != other.key and not isinstance(one.key, Value) and not isinstance(other.key, Value):
            return False
        one, other = one.parent, other.parent
    return one is other


def read_through_aliases(written: Iterable[Slot], read: Iterable[tuple[Object, Key, Value]]) -> set[Slot]:
    """Those of the written slots that a read through another pointer may have meant."""
    named = [(slot, name) for slot in written if slot[0].since is not None and (name := name_of(*slot)) is not None]
    readers = defaultdict[str | None, set[Object]](set)
    for holder, key in {(holder, key) for holder, key, _ in (read if named else ()) if holder.since is not None}:
        readers[name_of(holder, key)].add(holder)
    return {
        slot for slot, name in named if any(one is not slot[0] and may_alias(slot[0], one) for one in readers[name])
    }
