"""All the kernel source of a project: that of its tree, and that of each captured program."""

from collections.abc import Sequence

from clspec.kernels.definitions import Definition
from clspec.kernels.library import Library, Place
from clspec.model import Kernel


class _Definitions:
    def __init__(self, libraries: "Libraries") -> None:
        self._libraries = libraries

    def __getitem__(self, kernel: Kernel) -> Definition:
        return self._libraries.of(kernel.where.file).definitions[kernel]


class Libraries:
    """Macros and functions never reach from one library into another, so only `of` leads to them."""

    def __init__(self, tree: Library, captured: Sequence[Library] = ()) -> None:
        self.tree, self.captured = tree, captured
        self._owners = {name: library for library in captured for name in library.files}
        parts = [tree, *captured]
        self.kernels = [kernel for part in parts for kernel in part.kernels]
        self.sources = [source for part in parts for source in part.sources]
        self.defining = {source for part in parts for source in part.defining}
        self.files = {name: file for part in parts for name, file in part.files.items()}
        self.by_file = {name: sources for part in parts for name, sources in part.by_file.items()}
        self.diagnostics = [diagnostic for part in parts for diagnostic in part.diagnostics]
        self.definitions = _Definitions(self)

    def of(self, file: str) -> Library:
        return self._owners.get(file, self.tree)

    def at(self, place: Place) -> Definition:
        return self.of(place[0]).at(place)

    def release(self, file: str) -> None:
        self.of(file).release(file)

    def includes(self, file: str) -> list[str]:
        return self.of(file).includes(file)
