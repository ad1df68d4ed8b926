"""One captured program as a library of its own, which sees its own options and files and no others."""

import os
import posixpath

from clspec.capture.model import Program, relative_path
from clspec.capture.objects import Blob
from clspec.captured.layout import Layout, lay_out
from clspec.kernels.includes import computed_names, quoted_name
from clspec.kernels.library import Library
from clspec.kernels.literals import Piece
from clspec.kernels.outline import Outline, outline
from clspec.kernels.scope import Source
from clspec.model import SourceFile, without_insertions
from clspec.workspace import Workspace


class Texts:
    """Reads and outlines each object once, however many programs hold it."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._outlines: dict[str, Outline] = {}

    def text(self, blob: Blob) -> str:
        """An application that loads `OUT/kernels/` gives the driver source with copies, which are taken out."""
        if blob.name not in self._texts:
            self._texts[blob.name] = without_insertions(blob.read().decode("latin-1"))
        return self._texts[blob.name]

    def piece(self, blob: Blob | None, name: str) -> Piece:
        text = (blob and self.text(blob)) or "\n"
        if text not in self._outlines:
            self._outlines[text] = outline(text)
        shared = self._outlines[text]
        own = shared._replace(macros=tuple([macro._replace(file=name) for macro in shared.macros]))
        return Piece("file", (0, len(text)), text, (), 1, own)


class ProgramLibrary(Library):
    is_whole_program = True

    def __init__(self, layout: Layout, texts: Texts, workspace: Workspace) -> None:
        self.layout, self.main = layout, layout.main
        self._begin(layout.options.defines, workspace)
        source = layout.files[layout.main]
        assert source
        files = [
            SourceFile(name, (blob or source).path, "kernel", blob.size if blob else 0, 0)
            for name, blob in layout.files.items()
        ]
        self._add(files, [[texts.piece(blob, name)] for name, blob in layout.files.items()])
        self._find_kernels(layout.name.encode())

    def _is_inside(self, file: SourceFile) -> bool:
        return True

    def _included(self, source: Source, text: str) -> list[SourceFile]:
        """Drivers search in different orders, so this gives each file that any of them could find."""
        if target := os.fsdecode(quoted_name(text).encode("latin-1")):
            starts = (posixpath.dirname(source.file.name), *self.layout.options.directories)
            names = [posixpath.normpath(f"{start}/{target}") for start in starts]
            names.append(self.layout.absolute.get(relative_path(posixpath.normpath(target)), ""))
        else:
            wanted = set(map(posixpath.basename, computed_names(self.macros, source, text)))
            names = [name for name in self.files if posixpath.basename(name) in wanted]
        return [self.files[name] for name in dict.fromkeys(names) if name in self.files]


def program_library(program: Program) -> ProgramLibrary:
    """`program` is one of a captured program's `units`."""
    texts = Texts()
    return ProgramLibrary(lay_out(program, texts.text), texts, Workspace(jobs=1))
