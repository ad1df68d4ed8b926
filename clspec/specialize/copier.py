"""Turns wishes into orders: works out which definitions must be copied or cloned for each kernel."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from clspec.kernels import keys
from clspec.kernels.definitions import Definition
from clspec.kernels.libraries import Libraries
from clspec.kernels.library import Library
from clspec.model import Kernel, Size, SourceFile
from clspec.specialize.hazards import FUNCTION_NAMES, Hazard, examine
from clspec.specialize.helpers import FOLDED, GLOBAL_SIZE, Helpers, Subject
from clspec.specialize.orders import Batch, Guard, Order, Outcome, Wish
from clspec.specialize.proof import prove
from clspec.workspace import Workspace


class Copier:
    def __init__(self, library: Library) -> None:
        self.orders: dict[Definition, Order] = {}
        self._library = library
        self._subjects: dict[Definition, Subject] = {}
        self._folding = Helpers(library.uses, FOLDED)

    @cached_property
    def _padding(self) -> Helpers:
        return Helpers(self._library.uses, GLOBAL_SIZE)

    def grant(self, kernel: Kernel, wish: Wish) -> Outcome:
        sizes, guarded = wish
        try:
            if sizes:
                self._add_sizes(kernel, sizes)
        except Hazard as hazard:
            return Outcome(skipped=str(hazard))
        try:
            return Outcome() if guarded is None else Outcome(switch=self.add_guard(kernel, guarded))
        except Hazard as hazard:
            return Outcome(unguarded=str(hazard))

    def add_guard(self, kernel: Kernel, sizes: Sequence[Size]) -> str:
        """Returns the macro that compiles the guarded copies. Raises Hazard if there can be none."""
        tag, helpers, premises = prove(self._library.definitions[kernel], self._library.uses)
        own = self._subject(kernel)
        if own.footprint.has_opening_pragma:
            raise Hazard("it has a floating-point pragma, which no guard may precede")
        for subject, callees in self._callees_with_global_size(own, helpers):
            self._order(subject).guards.setdefault(tag, Guard(tag, (), callees))
        order = self._order(own)
        guard = order.guards[tag]
        order.guards[tag] = guard._replace(sizes=tuple(sorted({*guard.sizes, *sizes})))
        order.premises[guard.switch] = premises
        return guard.switch

    def _add_sizes(self, kernel: Kernel, sizes: Sequence[Size]) -> None:
        own = self._subject(kernel)
        for size in sizes:
            self._order(own).sizes.setdefault(size, []).append(kernel.name)
        callers = [own]
        for caller in callers:
            for name in self._order(caller).helpers:
                for clone in self._folding.clones(caller.definition.source, name):
                    known = self._order(clone).sizes
                    if missing := [size for size in sizes if size not in known]:
                        known.update((size, []) for size in missing)
                        callers.append(clone)

    def _subject(self, kernel: Kernel) -> Subject:
        definition = self._library.definitions[kernel]
        if definition not in self._subjects:
            self._subjects[definition] = Subject(definition, examine(definition, self._library.uses))
        return self._subjects[definition]

    def _order(self, subject: Subject) -> Order:
        definition, footprint = subject
        if definition not in self.orders:
            source, start = definition.source, definition.span[0]
            self.orders[definition] = Order(
                self._library.place(definition),
                sizes={},
                guards={},
                premises={},
                helpers=tuple([n for n in self._folding.called_by(subject) if self._folding.clones(source, n)]),
                mentioned=tuple(sorted(self._library.uses.mentions(source, footprint.words, FOLDED + FUNCTION_NAMES))),
                changed={name: None if at is None else at - start for name, at in footprint.changed.items()},
                included=tuple([word for included in footprint.included for word in keys.file_key(included)]),
                may_align=not footprint.has_opening_pragma,
            )
        return self.orders[definition]

    def _callees_with_global_size(
        self, kernel: Subject, reached: set[str]
    ) -> list[tuple[Subject, tuple[tuple[str, bool], ...]]]:
        """The kernel and each helper that may ask for the global size, with those that each calls."""
        subjects, seen, found = [kernel], {kernel.definition}, []
        for subject in subjects:
            callees = []
            for name in filter(reached.__contains__, self._padding.called_by(subject)):
                clones = self._padding.clones(kernel.definition.source, name)
                forms = {start is None for clone in clones for start in clone.definition.parameter_ends.values()}
                is_written = all(d.parameters for clone in clones for d in clone.definition.declarators)
                if len(forms) != 1 or not is_written or name in subject.footprint.changed:
                    raise Hazard(f"it calls {name}, which asks for the global size and cannot be cloned")
                callees.append((name, forms.pop()))
                subjects += [clone for clone in clones if clone.definition not in seen]
                seen.update(clone.definition for clone in clones)
            found.append((subject, tuple(callees)))
        return found


def place_orders(
    library: Libraries, wishes: Mapping[Kernel, Wish], workspace: Workspace
) -> tuple[dict[Kernel, Outcome], dict[str, Batch]]:
    """What came of each wish, and the orders by the name of the file that they change."""
    by_file: dict[str, dict[Kernel, Wish]] = defaultdict(dict)
    for kernel, wish in wishes.items():
        by_file[kernel.where.file][kernel] = wish

    def grant(file: SourceFile) -> tuple[list[Outcome], list[Order]]:
        copier = Copier(library.of(file.name))
        outcomes = [copier.grant(kernel, wish) for kernel, wish in by_file[file.name].items()]
        library.release(file.name)
        return outcomes, list(copier.orders.values())

    files = [library.files[name] for name in by_file]
    wanted = [
        (library.of(name).context, [(k.name, k.where.line, wish) for k, wish in own.items()])
        for name, own in by_file.items()
    ]
    results = workspace.each("orders", grant, files, wanted, "forked")
    outcomes: dict[Kernel, Outcome] = {}
    batches: dict[str, Batch] = defaultdict(lambda: Batch({}, []))
    for file, key, (own, orders) in zip(files, wanted, results, strict=True):
        outcomes.update(zip(by_file[file.name], own, strict=True))
        for order in orders:
            known = batches[order.place[0]].orders
            if order.place in known:  # Kernels in several files can need clones of one helper.
                known[order.place].sizes.update(order.sizes)
                known[order.place].guards.update(order.guards)
            else:
                known[order.place] = order._replace(sizes=order.sizes.copy(), guards=order.guards.copy())
        for name in {order.place[0] for order in orders}:
            batches[name].key.append((file.name, file.stamp, key))
    return outcomes, dict(batches)
