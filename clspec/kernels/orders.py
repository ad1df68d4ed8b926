"""Turns what the plan wishes for each kernel into orders for the definitions that must be copied or cloned.

Orders are plain data, so a file's are remembered until it, its wishes or the library's context changes.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from clspec.kernels import keys
from clspec.kernels.copier import Copier, Guard, Job
from clspec.kernels.hazards import Hazard
from clspec.kernels.library import Library, Place
from clspec.model import Kernel, Size, SourceFile
from clspec.workspace import Workspace

# The sizes of a kernel's copies, and those of its guarded copies unless it needs none.
Wish = tuple[tuple[Size, ...], tuple[Size, ...] | None]


class Outcome(NamedTuple):
    skipped: str = ""  # why the kernel cannot be copied
    unguarded: str = ""  # why it can have no guarded copies
    switch: str = ""  # the macro that compiles those


class Premises(NamedTuple):
    """What a proof rests on, by sorted keys. The first two are packed."""

    words: bytes
    macros: bytes
    helpers: tuple[keys.Key, ...]


class Guarding(NamedTuple):
    """The guarded copies of a kernel, or the clone of a helper that they call."""

    tag: str
    switch: str
    sizes: tuple[Size, ...]
    helpers: tuple[tuple[str, bool], ...]  # the clones that it calls, and whether each has arguments of its own
    premises: Premises | None  # a kernel's


class Order(NamedTuple):
    """All that is added beside one definition."""

    place: Place
    sizes: dict[Size, tuple[str, ...]]  # with the kernels that need each
    guards: tuple[Guarding, ...]
    helpers: tuple[str, ...]  # those that it calls whose clones are folded
    mentioned: tuple[str, ...]  # of the names that a copy redefines only where they are used
    changed: dict[str, int | None]  # the macros that it changes, and how far into it each name is written
    included: tuple[int, ...]  # the keys of the files in its body


class Batch(NamedTuple):
    """The orders for the definitions in one file."""

    orders: dict[Place, Order]
    key: list[object]  # equal only if the orders are


def _outcome(copier: Copier, kernel: Kernel, wish: Wish) -> Outcome:
    sizes, guarded = wish
    try:
        copier.add_sizes(kernel, sizes)
    except Hazard as hazard:
        return Outcome(skipped=str(hazard))
    try:
        return Outcome() if guarded is None else Outcome(switch=copier.add_guard(kernel, guarded))
    except Hazard as hazard:
        return Outcome(unguarded=str(hazard))


class _Clerk:
    def __init__(self, library: Library, wishes: Mapping[str, Sequence[tuple[Kernel, Wish]]]) -> None:
        self._library, self._wishes = library, wishes
        self._helper_key = cache(lambda definition: keys.measure(definition)[0])
        self._file_key = cache(lambda source: keys.file_key(source.text))
        self._macro_key = cache(keys.macro_key)

    def __call__(self, file: SourceFile) -> tuple[list[Outcome], list[Order]]:
        copier = Copier(self._library)
        outcomes = [_outcome(copier, kernel, wish) for kernel, wish in self._wishes[file.name]]
        orders = list(map(self._order, copier.jobs()))
        self._library.release(file.name)
        return outcomes, orders

    def _order(self, job: Job) -> Order:
        definition = job.definition
        return Order(
            self._library.place(definition),
            {size: tuple(sorted(names)) for size, names in job.sizes.items()},
            tuple(map(self._guarding, job.guards.values())),
            job.helpers,
            tuple(sorted(job.mentioned)),
            {name: None if at is None else at - definition.span[0] for name, at in job.footprint.changed.items()},
            tuple([word for source in job.footprint.included for word in self._file_key(source)]),
        )

    def _guarding(self, guard: Guard) -> Guarding:
        premises = guard.proof and Premises(
            keys.packed(sorted(set(map(keys.crc, guard.proof.words)))),
            keys.packed(sorted(set(map(self._macro_key, guard.proof.macros)))),
            tuple(sorted(set(map(self._helper_key, guard.proof.helpers)))),
        )
        helpers = tuple([(name, takes_arguments) for name, takes_arguments in guard.helpers])
        return Guarding(guard.tag, guard.switch, guard.sizes, helpers, premises)


def _joined(one: Order, other: Order) -> Order:
    """Kernels in several files can need clones of one helper. A clone is the same for all of them."""
    tags = {guard.tag for guard in one.guards}
    guards = one.guards + tuple(guard for guard in other.guards if guard.tag not in tags)
    return one._replace(sizes=other.sizes | one.sizes, guards=guards, helpers=one.helpers or other.helpers)


def place_orders(
    library: Library, wishes: Mapping[Kernel, Wish], workspace: Workspace
) -> tuple[dict[Kernel, Outcome], dict[str, Batch]]:
    """What came of each wish, and the orders by the name of the file that they change."""
    by_file: dict[str, list[tuple[Kernel, Wish]]] = defaultdict(list)
    for kernel, wish in wishes.items():
        by_file[kernel.where.file].append((kernel, wish))
    files = [library.files[name] for name in by_file]
    wanted = [(library.context, [(k.name, k.where.line, wish) for k, wish in own]) for own in by_file.values()]
    results = workspace.each("orders", _Clerk(library, by_file), files, wanted, "forked")
    outcomes: dict[Kernel, Outcome] = {}
    batches: dict[str, Batch] = defaultdict(lambda: Batch({}, []))
    for file, key, (own, orders) in zip(files, wanted, results, strict=True):
        outcomes.update(zip([kernel for kernel, _ in by_file[file.name]], own, strict=True))
        for order in orders:
            known = batches[order.place[0]].orders
            known[order.place] = _joined(known[order.place], order) if order.place in known else order
        for name in {order.place[0] for order in orders}:
            batches[name].key.append((file.name, file.stamp, key))
    return outcomes, dict(batches)
