"""`gen`: from the inputs to the files in OUT."""

import os
import zlib

from clspec import stamp
from clspec.emit import Emitter, dispatcher
from clspec.emit.depfile import depfile
from clspec.emit.directory import OutputDirectory
from clspec.emit.documents import dumps, table_document
from clspec.files import write_if_changed
from clspec.model import Inputs
from clspec.pipeline import Project, load
from clspec.resources import PACKAGE, TEMPLATES
from clspec.workspace import Progress, Workspace


def _own_files() -> dict[str, int | str | None]:
    """clspec's own files, so that a new build of one version counts as an upgrade too."""
    paths = {
        os.path.join(directory, name)
        for top in (PACKAGE, TEMPLATES)
        for directory, _, names in os.walk(top)
        if not directory.endswith("__pycache__")
        for name in names
    }
    return {path: stamp.signature(path) for path in sorted(paths)}


class Generation:
    """Reads the inputs when it is made, and writes nothing until it is told to."""

    def __init__(self, inputs: Inputs, output: str, progress: Progress | None = None) -> None:
        self._directory = OutputDirectory(output, inputs.roots)
        self._own = _own_files()
        edition = f"{zlib.crc32(ascii(self._own).encode()):08x}"
        self._workspace = Workspace(inputs.jobs, self._directory.state, progress, edition)
        self.project: Project = load(inputs, self._workspace, output, allocations=False)

    def write(self, depfile_path: str | None) -> None:
        directory, project = self._directory, self.project
        emitter = Emitter(project)
        files = {f"kernels/{name}": data for name, data in emitter.mirror()}
        binaries = directory.listed_binaries()
        if binaries and not directory.holds(files):
            binaries = []  # They were built from other text.
        files["clspec.json"] = dumps(table_document(project, directory.path, list(emitter.mirrored), binaries)).encode()
        files["clspec.h"] = dispatcher.header().encode()
        files["clspec.c"] = emitter.dispatcher().encode()
        if depfile_path:
            os.makedirs(os.path.dirname(depfile_path) or ".", exist_ok=True)
        directory.replace(files, project.plan.files)
        os.makedirs(os.path.join(directory.path, "kernels"), exist_ok=True)
        if depfile_path:
            inputs = [
                os.path.normpath(path) for path, signature in project.tree.watched.items() if signature is not None
            ]
            directory.write(depfile_path, depfile(os.path.join(directory.path, "clspec.c"), inputs))
        for name, data in self._workspace.changes().items():
            write_if_changed(os.path.join(directory.state, name), data)

    def seal(self, arguments: list[str], output: str, errors: str) -> None:
        """Lets the same command line return at once, with this text, until anything changes."""
        watched = self._directory.watched | self.project.tree.watched | self._own
        path = os.path.join(self._directory.state, stamp.FILE_NAME)
        write_if_changed(path, stamp.pack(arguments, watched, output, errors))
