"""Runs loops: round by round where that is wanted, and otherwise one round that stands for all."""

from collections.abc import Sequence

from clspec.host.form import At, Node
from clspec.host.index import Index
from clspec.host.run.flow import Flow, decided, since
from clspec.host.run.records import MAX_STEPS, after, spread
from clspec.host.run.store import Chain, Memory
from clspec.host.values import (
    ONE,
    Carried,
    Cell,
    Const,
    Load,
    Path,
    Pick,
    Record,
    Ref,
    Unknown,
    Value,
    Wants,
    leaves,
    names,
)

# The places that a loop changes, and for a pointer, what it is set to.
Varying = dict[tuple[Cell, Path], list[Value]]
Skipped = dict[Cell, frozenset[str]]  # the calls that a loop passes over, for each cell that they may change
Learned = tuple[Varying, Skipped, dict[str, Cell]]  # with the roles that the cells had

_MAX_ROUNDS = 256
_MAX_OPEN_EXITS = 16  # a loop that may have ended this often is not unrolled further
_MAX_PASSES = 5


class Loops(Flow):
    widened_loops: tuple[At, ...] = ()

    def __init__(self, index: Index, plan: Wants) -> None:
        super().__init__(index, plan)
        self._learned: dict[tuple[int, Chain], Learned] = {}

    def _loop(self, node: Node) -> None:
        if not node[4] and node[1] and node[1][0] == "const" and not node[1][1].value:  # `do { } while (0)`
            self.join(self.within("break", lambda: self._body(node)))
            return

        def rounds() -> None:
            if not node[4]:
                self._body(node)
            if node[1] and self.alive and self.planned(("unroll", node[5])):
                for _ in range(_MAX_ROUNDS):
                    truth = decided(self.evaluate(node[1])) if self.alive and self.steps < MAX_STEPS else None
                    if truth is None or (truth and len(self.frame.exits["break"]) > _MAX_OPEN_EXITS):
                        break
                    if not truth:
                        return
                    self._body(node)
            if self.alive:
                self.widened_loops = (*self.widened_loops, node[5])
                self._any_round(node)
                self.widened_loops = self.widened_loops[:-1]

        self.frame.loops += 1
        self.join(self.within("break", rounds))
        self.frame.loops -= 1

    def _body(self, node: Node) -> None:
        self.join(self.within("continue", lambda: self.execute(node[2])))
        if node[3] and self.alive:
            self.evaluate(node[3])

    def _round(self, node: Node) -> None:
        test = self.evaluate(node[1]) if node[1] else ONE
        self.branch(test, lambda: None, lambda: self.leave("break"))
        if self.alive:
            self._body(node)

    def _any_round(self, node: Node) -> None:
        """Runs one round that stands for all: whatever a round changes is widened first."""
        at, exits = node[5], self.frame.exits
        wants = frozenset({("unroll", at)})
        entry, guard, events = self.memory, self.guard, len(self.events)
        pending = {target: len(states) for target, states in exits.items()}
        varying, calls = self._expected(node)
        for passes_left in reversed(range(_MAX_PASSES)):
            self.memory, self.guard, self.alive, self.loads = dict(entry), guard, True, {}
            for cell, skipped in calls.items():
                self.memory[cell] = after(self.held(cell), skipped)
            carried = [(Ref(*key), self._widen(Ref(*key), node, wants, found)) for key, found in varying.items()]
            head = dict(self.memory)
            self._round(node)
            if not self.alive or not self._grow(head, varying, calls) or not passes_left or self.steps > MAX_STEPS:
                break
            del self.events[events:]
            for target, states in exits.items():
                del states[pending.get(target, 0) :]
        if self.alive:
            guards = since(self.guard, guard)
            for place, value in carried:
                whole = value.base if type(value) is Record else value
                if type(value) is Ref:
                    self.close(value.path[-1], spread(self.read(place), _position), guards)
                elif type(whole) is Carried:
                    self.close(whole, self.read(place), guards)
        self.alive = False

    def _expected(self, node: Node) -> tuple[Varying, Skipped]:
        """What the loop assigns, and what it changed when it last ran. That keeps nested loops to a pass each."""
        slots, memory = self.frame.slots, self.memory
        cells = (cell for slot in node[6] if (cell := slots.get(slot)) and not (cell.type and cell.type.form))
        varying: Varying = {(c, ()): [] for c in cells if c in memory and type(memory[c]) not in (Record, Ref)}
        roles = self._roles()
        known, skipped, earlier = self._learned.get((id(node), self.frame.chain), ({}, {}, {}))
        renewed = {old: roles[role] for role, old in earlier.items() if role in roles}
        for (old, path), targets in known.items():
            if not targets and renewed.get(old, old) in memory:
                varying[renewed.get(old, old), path] = []
        calls = {cell: names for old, names in skipped.items() if (cell := renewed.get(old, old)) in memory}
        self._learned[id(node), self.frame.chain] = varying, calls, roles
        return varying, calls

    def _roles(self) -> dict[str, Cell]:
        """The cells within the frame's reach, under keys that stay the same from one call to the next."""
        slots = self.frame.slots
        held = [("this", self.frame.this), *((slot, self.memory.get(cell)) for slot, cell in slots.items())]
        return slots | {"*" + slot: value.cell for slot, value in held if type(value) is Ref}

    def _widen(self, place: Ref, node: Node, wants: Wants, targets: Sequence[Value]) -> Value:
        value = self.read(place)
        if type(value) is Ref and targets and all(_walks(value, target) for target in targets):
            value = Ref(value.cell, (*value.path[:-1], Carried(_position(value), node[5], wants)))
        elif targets:
            value = Pick(Unknown("a pointer that a loop changes", node[5], wants), dict(enumerate(targets)), value)
        elif type(value) is not Load or (value.cell, value.path) != (place.cell, place.path):
            # A shared place that reads as itself needs no more: its writers account for every round.
            value = self.widened(value, node[5], wants)
        self.put(place, value)
        return value

    def _grow(self, head: Memory, varying: Varying, calls: Skipped) -> bool:
        """Adds what the round changed. False if nothing is new."""
        grew = False
        for cell, value in self.memory.items():
            old = head.get(cell)
            if old is value or old is None or varying.get((cell, ())) == []:
                continue
            paths, skipped = self.changes(old, value)
            for path in paths:
                if not path and (targets := _targets(cell, head, value, varying.get((cell, ()), []))):
                    varying[cell, ()], grew = targets, True
                elif not any((cell, path[:length]) in varying for length in range(len(path) + 1)):
                    varying[cell, path], grew = [], True
            if not skipped <= calls.get(cell, frozenset()):
                calls[cell], grew = skipped | calls.get(cell, frozenset()), True
        return grew


def _targets(cell: Cell, head: Memory, new: Value, known: list[Value]) -> list[Value]:
    """What a pointer is set to, if that is more than is known. Empty for anything else."""
    is_pointer = bool(cell.type and cell.type.form == "*")

    def place(leaf: Value) -> object:
        """None for a target that may differ in each round."""
        if type(leaf) is Ref and (leaf.cell.is_shared or leaf.cell in head):
            return (leaf.cell, leaf.path)
        return (leaf.cell, leaf.path) if is_pointer and type(leaf) is Load and len(leaf.path) < 2 else None

    options = leaves(new)
    if not any(map(place, options)) or (known and _walks(head[cell], new)):
        return []
    seen = set(map(place, known))
    fresh = {place(leaf): leaf for leaf in options if place(leaf) not in seen}
    if None in fresh:
        fresh[None] = Unknown("a pointer that a loop changes", cell.at)
    return [*known, *fresh.values()] if fresh else []


def _walks(old: Value, new: Value) -> bool:
    """Whether a pointer has only moved along its array."""
    if type(old) is not Ref or not old.path or names(old.path[-1:]):
        return False
    return all(type(leaf) is Ref and (leaf.cell, leaf.path[:-1]) == (old.cell, old.path[:-1]) for leaf in leaves(new))


def _position(pointer: Value) -> Value:
    if type(pointer) is not Ref or not pointer.path:
        return Unknown("a pointer that a loop moves")
    last = pointer.path[-1]
    return last if isinstance(last, Value) else Const(last)
