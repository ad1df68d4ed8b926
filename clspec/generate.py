"""`gen`: from the inputs to the files in OUT."""

import os
import zlib
from typing import NamedTuple

from clspec import pool, stamp
from clspec.ctext import lex, statements
from clspec.emit import Emitter, dispatcher
from clspec.emit.depfile import depfile
from clspec.emit.directory import OutputDirectory, mirror_digest
from clspec.emit.documents import dumps, table_document
from clspec.emit.table import Row
from clspec.files import write_if_changed
from clspec.model import Diagnostic, Inputs, SourceFile
from clspec.pipeline import Project, load
from clspec.resources import PACKAGE, TEMPLATES
from clspec.workspace import Progress, Workspace


def _own_files() -> stamp.Watched:
    """clspec's own files, so that a new build of one version counts as an upgrade too."""
    paths = {
        os.path.join(directory, name)
        for top in (PACKAGE, TEMPLATES)
        for directory, _, names in os.walk(top)
        if not directory.endswith("__pycache__")
        for name in names
    }
    return {path: stamp.signature(path) for path in sorted(paths)}


def _checksum(file: SourceFile) -> int:
    return statements.checksum(lex.read_text(file.path))


class _Emitted(NamedTuple):
    """What one source file adds to the output."""

    rows: list[Row]
    checksum: int  # of its mirror
    watched: stamp.Watched


class Generation:
    """Reads the inputs when it is made, and writes nothing until it is told to."""

    def __init__(self, inputs: Inputs, output: str, progress: Progress | None = None) -> None:
        self._directory = OutputDirectory(output, inputs.roots)
        self._own = _own_files()
        edition = f"{zlib.crc32(ascii(self._own).encode()):08x}"
        self._workspace = Workspace(inputs.jobs, self._directory.state, progress, edition)
        self.project: Project = load(inputs, self._workspace, output, thorough=False)
        self._emitter = Emitter(self.project)
        self._watched: stamp.Watched = {}

    def write(self, depfile_path: str | None) -> list[Diagnostic]:
        """Returns what it has to say of files in OUT that were edited."""
        directory, project, mirrored = self._directory, self.project, list(self._emitter.mirrored)
        if depfile_path:
            os.makedirs(os.path.dirname(depfile_path) or ".", exist_ok=True)
        names = [*(f"kernels/{name}" for name in mirrored), "clspec.json", "clspec.h", "clspec.c"]
        edited = directory.announce(names, project.plan.files)

        emitted = self._write_mirror()
        digest = mirror_digest((name, emitted[name].checksum) for name in mirrored)
        rows = [row for each in emitted.values() for row in each.rows]
        binaries, checksums = directory.listed_binaries(digest), self._checksums()
        with pool.meanwhile(self._save_state, project.inputs.jobs or pool.cores()):
            document = table_document(project, directory.path, mirrored, digest, binaries, checksums)
            self._write("clspec.json", dumps(document))
            self._write("clspec.h", dispatcher.header())
            self._write("clspec.c", dispatcher.source(rows, project.plan.entries, project.plan.config, project.limits))
        self._watched |= directory.watch_journal(names)
        if depfile_path:
            inputs = [os.path.normpath(path) for path, found in project.tree.watched.items() if found is not None]
            self._watched |= directory.write(depfile_path, depfile(os.path.join(directory.path, "clspec.c"), inputs))
        return edited

    def _save_state(self) -> None:
        for name, data in self._workspace.changes():
            write_if_changed(os.path.join(self._directory.state, name), data)

    def _checksums(self) -> dict[str, int]:
        """Of the headers that are not mirrored. The host may join any of them to a kernel, or name it in an option."""
        tree, mirrored = self.project.tree, self._emitter.mirrored
        headers = {name: file for name, file in tree.files.items() if file.kind == "header"}
        headers |= {name: file for name, file in tree.extra.items() if name in self.project.library.files}
        names = sorted(headers.keys() - mirrored.keys())
        found = self._workspace.map("checksums", _checksum, [headers[name] for name in names])
        return dict(zip(names, found, strict=True))

    def _write(self, name: str, text: str) -> None:
        self._watched |= self._directory.write_output(name, text.encode())

    def _write_mirror(self) -> dict[str, _Emitted]:
        library, additions, mirrored = self.project.library, self.project.additions, self._emitter.mirrored
        names, output = sorted({*mirrored, *additions}), os.path.abspath(self._directory.path)
        keys = [
            (output, library.of(name).context, len(mirrored.get(name, ())), name in additions and additions[name].key)
            for name in names
        ]
        files = [library.files[name] for name in names]
        emitted = self._workspace.each(
            "copies", self._emit, files, keys, "forked", lambda e: stamp.is_current(e.watched)
        )
        for each in emitted:
            self._watched |= each.watched
        return dict(zip(names, emitted, strict=True))

    def _emit(self, file: SourceFile) -> _Emitted:
        checksum, watched = 0, {}
        if file.name in self._emitter.mirrored:
            data = self._emitter.content(file.name)
            checksum = zlib.crc32(data)
            watched = self._directory.write_output(f"kernels/{file.name}", data)
        rows = self._emitter.rows(file.name)
        self.project.library.release(file.name)
        return _Emitted(rows, checksum, watched)

    def seal(self, arguments: list[str], output: str, errors: str) -> None:
        """Lets the same command line return at once, with this text, until anything changes."""
        watched = self._watched | self.project.tree.watched | self._own
        path = os.path.join(self._directory.state, stamp.FILE_NAME)
        write_if_changed(path, stamp.pack(arguments, watched, output, errors))
