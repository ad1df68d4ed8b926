"""Turns a plan into text: sources with their copies, the table and the dispatcher."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from clspec.ctext import lex
from clspec.emit import dispatcher, recipes
from clspec.emit.layout import Layout, lay_out
from clspec.emit.splice import Splicer
from clspec.emit.table import Row
from clspec.kernels import keys
from clspec.kernels.definitions import Definition
from clspec.kernels.scope import Source, closure
from clspec.model import Config, Copy, Kernel
from clspec.pipeline import Project
from clspec.specialize.additions import Additions


class Emitter:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._layouts = lru_cache(maxsize=1)(self._lay_out)  # Callers mostly go through the files in order.

    def _lay_out(self, name: str) -> dict[Source, dict[Definition, tuple[Layout, list[int]]]]:
        """The definitions in a file that get copies or clones."""
        found: dict[Source, dict[Definition, tuple[Layout, list[int]]]] = defaultdict(dict)
        for definition, additions in self._additions(name):
            found[definition.source][definition] = lay_out(definition, additions)
        return found

    def _additions(self, name: str) -> list[tuple[Definition, Additions]]:
        found = self._project.additions.get(name)
        return [(self._project.library.at(place), each) for place, each in found.additions.items()] if found else []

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
        layouts = self._layouts(source.file.name)[source]
        return Splicer(source).spliced(layouts.values()) if layouts else source.text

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

    def rows(self, name: str) -> list[Row]:
        """What the table must hold for the definitions in a file."""
        rows, shared = [], dict[Layout, Layout]()
        for definition, additions in self._additions(name):
            layout, offsets = self._layouts(name)[definition.source][definition]
            key, points = keys.measure(definition, offsets)
            names_kernel = any(f.is_kernel and f.name == definition.anchor.text for f in definition.functions)
            layout = shared.setdefault(layout, layout)
            rows.append(Row(key, layout, points, additions.included, additions.premises, names_kernel))
        return rows

    def copy_text(self, kernel: Kernel, copy: Copy) -> tuple[str, str]:
        """The original and one copy of it."""
        definition = self._project.library.definitions[kernel]
        source, suffix = definition.source, copy.suffix
        layout, offsets = self._layouts(kernel.where.file)[source][definition]
        block = next(b for b in recipes.blocks(layout) if b.suffix == suffix)
        texts = source.text[slice(*definition.span)], "".join(Splicer(source).follow(block.after, offsets))
        original, copied = (text.encode("latin-1").decode(errors="replace") for text in texts)
        return original, copied


def dispatcher_source() -> str:
    """`clspec.c` with an empty table."""
    return dispatcher.source((), (), Config())
