"""The host files of a tree, each read when its words say that it matters."""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple, cast

from clspec import stamp
from clspec.ctext.lex import BOM, read_text, unix_lines
from clspec.host.budget import Budget, file_steps, module_steps, total_steps
from clspec.host.c.options import Build
from clspec.host.c.text import Lines, is_qualified, only_calls
from clspec.host.codec import Codec
from clspec.host.launchers import Launchers
from clspec.host.memo import Memo, holders_read
from clspec.host.nodes import At
from clspec.host.references import References
from clspec.host.symbols import Unit
from clspec.host.values import Value
from clspec.host.words import (
    FEW_FILES,
    FEW_USERS,
    LIBRARIES,
    MAX_IN_HEADERS,
    MAX_IN_SOURCES,
    Asked,
    Words,
    language_of,
    word_of,
)
from clspec.kernels.includes import FileFinder, by_distance
from clspec.model import Inputs, Kernel, SourceFile
from clspec.sources import Tree
from clspec.workspace import Workspace

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

# The bytes of files whose text is held. Each file that is opened takes half its size from that, down to a part.
_ROOM, _LEAST_PART = 24_000_000, 6
_RELOAD_PART = 64  # of a file that is needed again is added to the room, so that large files do not take turns for ever
_SPLIT_FILES = 32  # that are kept as lists of lines
_MAIN = re.compile(r"(?:\bint\s+main|WinMain)\s*\(|__name__ *== *.__main__")


def _text_of(file: SourceFile) -> str:
    text = read_text(file.path)
    return unix_lines("   " + text[3:] if text.startswith(BOM) else text)


class Question(NamedTuple):
    """About a function's body: what it is lowered from, or whether it assigns a variable."""

    function: str
    position: int  # see `Index.positions`
    variable: str = ""
    is_array: bool = False


class Digests(NamedTuple):
    """Of what analyses took from the bodies in a C or C++ file. An edit that changes none of them changes no result."""

    lines: bytes  # see `Lines.sums`
    bodies: dict[Question, int]
    words: dict[tuple[str, str], int]  # by word and function


class Index(Words):
    def __init__(
        self,
        tree: Tree,
        kernels: Sequence[Kernel],
        inputs: Inputs,
        workspace: Workspace,
        before: Asked,
        read: Callable[[SourceFile, "Index"], Unit],
    ) -> None:
        self.memo = Memo(Codec(self.named), Budget(total_steps(tree, kernels)))
        super().__init__(tree, workspace, before)
        self.build = Build(inputs)
        self.finder = FileFinder(tree)
        self.launchers, self.references = Launchers(self), References(self)
        self.units: dict[str, Unit] = {}
        self.kernels: dict[str, list[Kernel]] = {}
        for kernel in kernels:
            self.kernels.setdefault(kernel.name, []).append(kernel)
        self.flags: dict[str, Value] = {}  # what stands for each condition that the build decides
        self.opened, self._room, self._spare = read, _ROOM, _ROOM - _ROOM // _LEAST_PART
        self._loaded: dict[Unit, int] = {}  # the sizes of the units that hold their text, oldest first
        self._shrunk: set[Unit] = set()
        self.before_shrink: Callable[[Unit], None] = lambda unit: None
        self.digests: dict[str, Digests] = {}
        self.glanced: set[tuple[str, str]] = set()  # the files whose raw text was asked whether it defines a name
        self.pasted_by: dict[str, set[str]] = {}  # the macros whose expansion may have made each name by pasting
        self.lines = lru_cache(_SPLIT_FILES)(lambda name: _text_of(self.file(name)).split("\n"))
        holding = self.memo.search(self._text_in)
        self.has_text = self.memo.pure(lambda file, text: bool(holding([file], text)))
        self.has_main, self._mains = self.memo.pure(self._has_main), self.memo.search(self._main_in)
        self._defining = self.memo.search(self._defined_in)
        self.macro_homes: dict[str, list[CUnit]] = {}  # the units read so far that define each macro
        self._included: dict[object, list[SourceFile]] = {}

    def files_with(self, word: str) -> Collection[str]:
        self.memo.trace.reads.add(sys.intern(holders_read(word)))
        return super().files_with(word)

    def file(self, name: str) -> SourceFile:
        return self.files.get(name) or self.finder.tree.files.get(name) or self.finder.tree.extra[name]

    def named(self, name: str) -> Unit:
        return self.units.get(name) or self.unit(self.file(name))

    def c_unit(self, name: str) -> "CUnit":
        return cast("CUnit", self.named(name))

    def unit(self, file: SourceFile) -> Unit:
        if file.name not in self.units:
            self.units[file.name] = self.opened(file, self)
        return self.units[file.name]

    def load(self, unit: Unit) -> str:
        """Its text. The units that have held theirs longest make room for it."""
        file = self.file(unit.name)
        text, is_again = _text_of(file), unit in self._shrunk
        if is_again and stamp.signature(file.path) != file.stamp:
            raise OSError(f"{file.name} was edited while it was read")
        taken = -file.size // _RELOAD_PART if is_again else min(self._spare, file.size // 2)
        self._room, self._spare = self._room - file.size - taken, self._spare - max(0, taken)
        while self._room < 0 and self._loaded:
            oldest = next(iter(self._loaded))
            self._room += self._loaded.pop(oldest)
            self.before_shrink(oldest)
            oldest.shrink()
            self._shrunk.add(oldest)
        self._loaded[unit] = file.size
        return text

    def digests_of(self, name: str) -> Digests:
        if name not in self.digests:
            self.digests[name] = Digests(self.c_unit(name).directives.sums(), {}, {})
        return self.digests[name]

    def positions(self, file: str, lines: Lines, offsets: Iterable[int]) -> list[int]:
        """A number for each offset that stays with it when its line moves."""
        origins, numbered = self.memo.codec.origins(file), ((lines.number(at), at) for at in offsets)
        return [origins[line] << 32 | at - lines.offset(line) for line, at in numbered]

    def charge(self, name: str, is_run: bool = True) -> None:
        """For reading a file, once in an analysis. `is_run`: its code is needed, and not only searched."""
        file = self.file(name)
        self.memo.charge(("read", name), file_steps(file))
        if is_run and file.kind == "python":
            self.memo.charge(("parsed", name), module_steps(file))

    def units_of(self, names: Iterable[str], language: str) -> list[Unit]:
        return [self.unit(file) for name in names if language_of(file := self.files[name]) == language]

    def mentioning(self, word: str, language: str, homes: Sequence[str] = ()) -> list[str]:
        names = self.holders_in_sight(word, homes if language == "c" else ())
        return [name for name in names if language_of(self.files[name]) == language]

    def is_included(self, file: SourceFile) -> bool:
        return file.kind == "header" or file.name in self.fragments

    def definers(self, name: str, near: str, owner: str = "") -> Iterator[list["CUnit"]]:
        """The C and C++ files that may define a name, or a member of a class, in groups ever further from a file."""
        holders, users = self.files_with(word_of(name)), self.files_with(owner)
        is_common = len(holders) > FEW_FILES
        names = [other for other in users if other in holders] if owner else self._worth_searching(holders)
        for group in [names] if names and owner and len(users) <= FEW_USERS else by_distance(near, names):
            yield list(map(self.c_unit, self._defining(group, name, is_common, bool(owner))))

    def _worth_searching(self, holders: Collection[str]) -> list[str]:
        """A library in the tree, such as Boost, has thousands of headers that declare a `T` or a `type`."""
        if len(holders) > MAX_IN_SOURCES:
            return []
        return [name for name in holders if len(holders) <= MAX_IN_HEADERS or self.files[name].kind != "header"]

    def _defined_in(self, file: str, name: str, is_common: bool, is_member: bool) -> list[str]:
        """The file, if it may define the name. Its raw text often tells, at far less cost than skimming it."""
        if language_of(self.files[file]) != "c":
            return []
        if is_common:
            self.glanced.add((file, str(name)))
            text = self.read(file)
            if not is_qualified(text, word_of(name)) if is_member else only_calls(text, name):
                return []
        unit = self.c_unit(file)
        return [file] * (name in unit.named or name in unit.directives.macros)

    def found(self, includer: SourceFile, target: str, directories: Sequence[str]) -> list[SourceFile]:
        key = (includer.name.rpartition("/")[0], target, directories)
        if key not in self._included:
            self._included[key] = [
                file
                for file in self.finder.search(includer, target, directories, True)
                if file.kind != "python" and (file.name in self.files or not LIBRARIES.search(file.name))
            ]
        return self._included[key]

    def _text_in(self, file: str, text: str) -> list[bool]:
        return [True] * (text in self._read(self.file(file).path))

    def _has_main(self) -> bool:
        """Whether the tree is a program, whose functions only it calls, or else a library."""
        return any(self._mains([name]) for word in ("main", "WinMain", "__main__") for name in self.files_with(word))

    def _main_in(self, file: str) -> list[bool]:
        return [True] * bool(_MAIN.search(self.read(file)))

    def line(self, at: At) -> str:
        """It opens no unit."""
        return "".join(self.lines(at[0])[at[1] - 1 : at[1]]).rstrip("\r")

    def modules(self, stem: str) -> dict[str, SourceFile]:
        """The Python files that may be the module or package of that name."""
        names = [*self.finder.by_base.get(f"{stem}.py".lower(), ()), *self._packages.get(stem, ())]
        return {name: self.files[name] for name in names if name in self.files}

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.finder.by_base.get("__init__.py", ()):
            found[f"./{name}".split("/")[-2]].append(name)
        return found
