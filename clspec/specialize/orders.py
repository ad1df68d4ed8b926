"""What the plan wishes for a kernel, and the orders for the definitions that must be copied or cloned for it.

They are plain data, so a file's are remembered until it, its wishes or the library's context changes.
"""

from typing import NamedTuple

from clspec.kernels.keys import Key
from clspec.kernels.library import Place
from clspec.model import Size

# The sizes of a kernel's copies, and those of its guarded copies unless it needs none.
Wish = tuple[tuple[Size, ...], tuple[Size, ...] | None]


class Outcome(NamedTuple):
    skipped: str = ""  # why the kernel cannot be copied
    unguarded: str = ""  # why it can have no guarded copies
    switch: str = ""  # the macro that compiles those


class Premises(NamedTuple):
    """What a proof rests on, by sorted keys. The first two are packed."""

    words: bytes  # a new definition of any of these could void it
    macros: bytes
    helpers: tuple[Key, ...]


class Guard(NamedTuple):
    """The guarded copies of a kernel, or the clone of a helper that they call."""

    tag: str  # names the proof, and the clones that belong to it
    sizes: tuple[Size, ...]  # a kernel's, besides the copy that runs at any size
    callees: tuple[tuple[str, bool], ...]  # the clones that it calls, and whether each has arguments of its own

    @property
    def switch(self) -> str:
        return f"CLSPEC_PROVED_{self.tag}"


class Order(NamedTuple):
    """All that is added beside one definition."""

    place: Place
    sizes: dict[Size, list[str]]  # with those of its own kernels that need each
    guards: dict[str, Guard]  # by their tags
    premises: dict[str, Premises]  # a kernel's, by its guards' switches
    helpers: tuple[str, ...]  # those that it calls whose clones are folded
    mentioned: tuple[str, ...]  # of the names that a copy redefines only where they are used
    changed: dict[str, int | None]  # the macros that it changes, and how far into it each name is written
    included: tuple[int, ...]  # the keys of the files in its body
    may_align: bool  # code can be put at the start of its body


class Batch(NamedTuple):
    """The orders for the definitions in one file."""

    orders: dict[Place, Order]
    key: list[object]  # equal only if the orders are
