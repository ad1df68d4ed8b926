"""Carries edits that were made to kernel files after a capture into the captured programs.

What ships is the source that `gen` read, so that is what has to give the captured results.
"""

import posixpath
from collections.abc import Collection
from typing import NamedTuple

from clspec.capture import model
from clspec.capture.model import Program
from clspec.capture.objects import Blob
from clspec.ctext.options import build_options
from clspec.ctext.statements import Code
from clspec.model import OPENING, Location, without_insertions
from clspec.runtime.origins import read_origins, text_of
from clspec.verify import templates
from clspec.verify.joined import Change, Joined, first_change, later_version
from clspec.verify.mirror import File, Mirror, shared_ending


class Edits(NamedTuple):
    program: Program  # with the headers that the edits include
    replaced: dict[str, bytes]  # by the name of the captured object
    places: tuple[Location, ...]  # the first changed line of each file that is replaced
    doubts: dict[Location, str]  # the files that differ and are not, each with the reason


def without_copies(program: Program) -> dict[str, bytes]:
    """A program that was loaded from an earlier OUT gets this one's copies in place of those."""
    blobs = (blob for unit in program.units for blob in (unit.source, *(file.content for file in unit.files)))
    texts = {blob.name: blob.read().decode("latin-1") for blob in blobs if blob}
    return {name: without_insertions(text).encode("latin-1") for name, text in texts.items() if OPENING in text}


class _Editor:
    def __init__(self, mirror: Mirror, kernels: Collection[str], since: float) -> None:
        self._mirror, self._kernels, self._since = mirror, kernels, since
        self.replaced: dict[str, bytes] = {}
        self.changes: list[Change] = []

    def _own(self, path: str, file: File) -> model.File:
        """A header with the text of `file`. Its object is its own, since other headers may share the captured one."""
        self.replaced[name := f"edited {file.name}"] = f"{file.code.text}\n".encode("latin-1")
        return model.File(path, Blob(name, ""))

    def _versions(self, headers: Collection[model.File]) -> dict[model.File, tuple[File, Code]]:
        """The user's file for each captured header that has one. Of several for one file, the nearest gets it."""
        claims: dict[File, list[tuple[int, bool, model.File, Code]]] = {}
        for header in headers:
            if namesakes := self._mirror.namesakes(header.path):
                earlier = Code(text_of(header.content))
                if file := later_version(namesakes, header.path, earlier, ()):
                    rank = shared_ending(header.path, file.path), file.code.joined == earlier.joined
                    claims.setdefault(file, []).append((*rank, header, earlier))
        best = {file: max(each, key=lambda claim: claim[:2]) for file, each in claims.items()}
        return {header: (file, earlier) for file, (_, _, header, earlier) in best.items()}

    def _added(self, unit: Program, includers: list[tuple[str, File]], known: set[File]) -> list[model.File]:
        """The headers that only the edited files include. Each includer comes with the folder to put those in."""
        added = []
        for folder, includer in includers:
            for target, file in self._mirror.headers(includer):
                if file not in known:
                    known.add(file)
                    path = posixpath.normpath(posixpath.join(unit.directory, folder, target).replace("\\", "/"))
                    added.append(self._own(path, file))
                    includers.append((posixpath.dirname(path), file))
        return added

    def edited(self, unit: Program) -> Program:
        if not unit.source:
            return unit._replace(inputs=tuple(map(self.edited, unit.inputs)))
        versions, now = self._versions(unit.files + unit.headers), dict[model.File, model.File]()
        includers: list[tuple[str, File]] = []
        for header, (file, earlier) in versions.items():
            if file.code.joined == earlier.joined:
                continue
            parts = templates.fixed_parts(file.code.text, lambda _: False)
            if len(parts) == 1 or not templates.could_give(parts, earlier.text):
                now[header] = self._own(header.path, file)
                self.changes.append(Change(file, first_change(file, [each.code for each in earlier.statements])))
                includers.append((posixpath.dirname(header.path), file))

        known = {file for file, _ in versions.values()}
        source = Joined(self._mirror, text_of(unit.source), read_origins(unit.source), known, self._since)
        source.place(self._kernels)
        self.changes += source.changes
        if files := [each.file for each in source.changes if not each.doubt]:
            self.replaced[unit.source.name] = source.edited().encode("latin-1")
            searched = build_options(unit.options).directories
            includers += [(next(iter(searched), "."), file) for file in files]
        return unit._replace(
            files=(*(now.get(each, each) for each in unit.files), *self._added(unit, includers, known)),
            headers=tuple(now.get(each, each) for each in unit.headers),
        )


def edits(mirror: Mirror, program: Program, kernels: Collection[str], since: float) -> Edits:
    """`kernels` are those that were launched, and `since` is the time of the capture."""
    editor = _Editor(mirror, kernels, since)
    program = editor.edited(program)
    found = [(Location(each.file.name, each.line), each.doubt) for each in editor.changes]
    places = tuple(dict.fromkeys(where for where, doubt in found if not doubt))
    return Edits(program, editor.replaced, places, {where: doubt for where, doubt in found if doubt})
