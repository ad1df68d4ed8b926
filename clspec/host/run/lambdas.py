"""Makes lambdas and nested functions, and accounts for those that other code may call."""

from abc import abstractmethod
from copy import copy

from clspec.host.form import Node
from clspec.host.run.flow import guarded
from clspec.host.run.opencl import OpenCL
from clspec.host.run.store import Frame, Memory
from clspec.host.values import UNSET, Cell, Closure, Ref, Unknown, Value


class Lambdas(OpenCL):
    _probing: tuple[Closure, ...] = ()

    @abstractmethod
    def enter_openly(self, closure: Closure) -> None:
        """Runs it with arguments that are not known."""

    def _lambda(self, node: Node) -> Value:
        frame = self.frame
        if node[2]:
            frame = copy(frame)
            frame.slots = dict(frame.slots)
        for slot, type, source in node[2]:
            value, place = (self.evaluate(source), None) if frame.unit.is_python else self.located(source)
            frame.slots[slot] = cell = Cell(slot.partition("#")[0], node[1].at, type, frame.unit)
            self.memory[cell] = value if not place else place if type.form == "&" else self.read(place)
        closure = Closure([node[1]], frame.this, frame)
        frame.lambdas.append(closure)
        return closure

    def _aside(self, closure: Closure) -> Memory:
        """The memory after a call from elsewhere. The run goes on as if there had been none."""
        state = self.memory, self.guard, self.alive
        self.memory, self.guard, self.alive = dict(self.memory), guarded(None, Unknown("a call"), True), True
        self.enter_openly(closure)
        memory = self.memory
        self.memory, self.guard, self.alive = state
        return memory

    def finish_lambdas(self, frame: Frame, result: Value) -> None:
        """A lambda that was stored, handed on or never called may run with any arguments."""
        called = set(self.entered) if frame.lambdas else ()
        for closure in frame.lambdas:
            function = closure.functions[0]
            is_returned = closure is result and self.depth > 1
            if (function.name in self.missed or function not in called) and not is_returned:
                self._aside(closure)

    def escape(self, closure: Closure) -> None:
        """What it would change of this run's variables is no longer known."""
        super().escape(closure)
        if closure.frame is None or any(closure.functions is other.functions for other in self._probing):
            return
        self._probing, events = (*self._probing, closure), len(self.events)
        after = self._aside(closure)
        self._probing = self._probing[:-1]
        del self.events[events:]
        changed = Unknown("a variable that a lambda changes", likely=UNSET)
        for cell, old in list(self.memory.items()):
            if not cell.is_shared and after.get(cell, old) is not old:
                paths, calls = self.changes(old, after[cell])
                self.expose(Ref(cell), changed, calls)
                for path in paths:
                    self.spoil(Ref(cell, path), changed, cell.at, False)
