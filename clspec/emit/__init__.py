"""Turns a plan into text: sources with their copies, the table and the dispatcher."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from clspec.emit import dispatcher, recipes, table
from clspec.emit.recipes import Block
from clspec.emit.splice import Splicer
from clspec.kernels import lex
from clspec.kernels.definitions import Definition
from clspec.kernels.orders import Order
from clspec.kernels.scope import Source, closure
from clspec.model import Config, Copy, Kernel, copy_suffix
from clspec.pipeline import Project
from clspec.workspace import Workspace


class _File:
    """The copies and clones of the definitions in one file."""

    def __init__(self, project: Project, name: str) -> None:
        self.name = name
        self.orders: dict[Definition, Order] = {}
        self.blocks: dict[Source, dict[Definition, Sequence[Block]]] = defaultdict(dict)
        for place, order in project.batches[name].orders.items() if name in project.batches else ():
            definition = project.library.at(place)
            self.orders[definition] = order
            self.blocks[definition.source][definition] = recipes.blocks(definition, order)


class Emitter:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._last: _File | None = None  # Callers mostly go through the files in order.

    def _file(self, name: str) -> _File:
        if not self._last or self._last.name != name:
            self._last = _File(self._project, name)
        return self._last

    @cached_property
    def mirrored(self) -> dict[str, list[Source]]:
        """The kernel files, and the files under SRC that any kernel source includes, by name."""
        library = self._project.library
        starts = [s for s in library.sources if s.file.kind == "kernel" or s in library.defining]
        included = [target for s in starts for target in s.targets]
        wanted = closure([*included, *(s for s in starts if s.is_mirrored or s.file.kind == "kernel")], upward=False)
        found: dict[str, list[Source]] = defaultdict(list)
        for source in library.sources:
            if source in wanted and source.inside:
                found[source.file.name].append(source)
        return dict(sorted(found.items()))

    def spliced(self, source: Source) -> str:
        blocks = self._file(source.file.name).blocks.get(source)
        return Splicer(source).spliced(blocks) if blocks else source.text

    def content(self, name: str) -> bytes:
        """A mirrored file with its copies."""
        sources = self.mirrored[name]
        whole = next((source for source in sources if source.piece.form == "file"), None)
        if whole:
            return self.spliced(whole).encode("latin-1")
        text, at = lex.read_text(sources[0].file.path), 0
        parts: list[str] = []
        for source in sources:
            if source.piece.form == "raw":
                parts += (text[at : source.piece.span[0]], self.spliced(source))
                at = source.piece.span[1]
        return "".join([*parts, text[at:]]).encode("latin-1")

    def mirror(self) -> Iterator[tuple[str, bytes]]:
        return ((name, self.content(name)) for name in self.mirrored)

    def rows(self, name: str) -> list[table.Row]:
        """What the table must hold for the definitions in a file."""
        file = self._file(name)
        return [table.row(d, order, file.blocks[d.source][d]) for d, order in file.orders.items()]

    def copy_text(self, kernel: Kernel, copy: Copy) -> tuple[str, str]:
        """The original and one copy of it."""
        definition = self._project.library.definitions[kernel]
        key = copy_suffix(copy.size, bool(copy.guard)) + copy.guard.rpartition("_")[2]
        blocks = self._file(kernel.where.file).blocks[definition.source][definition]
        block = next(block for block in blocks if block.key == key)
        texts = (
            definition.source.text[slice(*definition.span)],
            Splicer(definition.source).follow(block.after),
        )
        original, copied = (text.encode("latin-1").decode(errors="replace") for text in texts)
        return original, copied


def dispatcher_source() -> str:
    """`clspec.c` with an empty table."""
    return dispatcher.source((), (), Config(), Workspace())
