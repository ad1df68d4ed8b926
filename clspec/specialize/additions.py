"""What is to be added beside each definition: copies of a kernel, or clones of a helper.

It is plain data, so a file's is remembered until the file, its kernels' requests or the library's context changes.
"""

from typing import NamedTuple

from clspec.kernels.keys import Key
from clspec.kernels.library import Place
from clspec.model import Copy, Size


class Premises(NamedTuple):
    """What a proof rests on. `source/table.h` says what each member is. The first four are packed."""

    words: bytes
    called: bytes
    macros: bytes
    undefined: bytes
    helpers: tuple[Key, ...]
    pastes: bool


class Redirect(NamedTuple):
    """A call that is also given the work-item being played: of a helper's clone, or of a work-item function."""

    name: str
    suffix: str = ""  # of the clone; none for a work-item function
    has_parameters: bool = True


class Sized(NamedTuple):
    """A copy or clone for one local size."""

    level: int  # 0 if every build compiles it, else the number of optional sizes that its kernel has
    kernels: tuple[str, ...] = ()  # those that need it, where one macro makes several


class Special(NamedTuple):
    """A remapped or tuned copy."""

    copy: Copy
    redirects: tuple[Redirect, ...]


class ItemClone(NamedTuple):
    """A helper's clone for remapped copies."""

    suffix: str
    redirects: tuple[Redirect, ...]
    proofs: tuple[str, ...]  # it is compiled if any of them holds


class Additions(NamedTuple):
    place: Place
    sizes: dict[Size, Sized]
    specials: list[Special]
    clones: dict[str, ItemClone]  # by their suffixes
    premises: dict[str, Premises]  # a kernel's, by their proofs' macros
    helpers: tuple[str, ...]  # those that it calls whose clones have the size folded
    folded: tuple[str, ...]  # the built-ins that a copy for a size turns into constants
    tested: tuple[str, ...]  # the names that its directives test, which a copy must not define
    changed: dict[str, int | None]  # the macros that it changes, and how far into it each name is written
    included: tuple[int, ...]  # the keys of the files in its body
    has_opening_pragma: bool  # no code can be put at the start of its body
    has_static: bool  # gen saw `static` in its body, and found it harmless

    def add_size(self, size: Size, sized: Sized) -> bool:
        """Returns whether that is news."""
        known = self.sizes.get(size)
        if known:
            sized = Sized(min(known.level, sized.level), tuple(dict.fromkeys(known.kernels + sized.kernels)))
        self.sizes[size] = sized
        return sized != known

    def add_clone(self, clone: ItemClone) -> None:
        known = self.clones.get(clone.suffix, clone)
        self.clones[clone.suffix] = clone._replace(proofs=tuple(sorted({*known.proofs, *clone.proofs})))


class FileAdditions(NamedTuple):
    additions: dict[Place, Additions]
    key: list[object]  # equal only if the additions are


class Outcome(NamedTuple):
    """What came of a kernel's requests."""

    copies: tuple[Copy, ...] = ()  # the remapped and tuned ones, completed
    skipped: str = ""  # why it cannot be copied at all
    not_remapped: str = ""  # why it has no remapped copy
    untuned: tuple[tuple[Copy, str], ...] = ()  # the tuned copies that cannot be made, and why
