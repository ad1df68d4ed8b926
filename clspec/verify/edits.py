"""Carries edits that were made to kernel files after a capture into the captured programs.

What ships is the source as it is today, so that is what has to give the captured results. A file that a program was
built from is shown to be unchanged, or is replayed, or else is doubted.
"""

from collections.abc import Collection
from typing import NamedTuple

from clspec.capture.model import Program
from clspec.ctext.statements import Code
from clspec.model import OPENING, Location, without_insertions
from clspec.runtime.origins import read_origins, text_of
from clspec.verify.headers import Headers
from clspec.verify.joined import Joined
from clspec.verify.mirror import File, Mirror
from clspec.verify.versions import DIFFERS, Change, Versions

_STALE = "it has changed since `clspec gen` read it"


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
        self._placed: set[File] = set()
        self.replaced: dict[str, bytes] = {}
        self.changes = [Change(file.name, 1, _STALE) for file in mirror.stale]

    def edited(self, unit: Program) -> Program:
        if not unit.source:
            return unit._replace(inputs=tuple(map(self.edited, unit.inputs)))
        versions = Versions(self._mirror, read_origins(unit.source), unit.directory, self._since)
        headers = Headers(versions, unit)
        source = Joined(versions, text_of(unit.source), headers.known)
        source.place(self._kernels)
        text = source.edited()
        if source.edited_files:
            self.replaced[unit.source.name] = text.encode("latin-1")
        headers.follow(Code(text), source.edited_files)
        headers.doubt_strangers(source.placed)
        self._placed |= source.placed
        self.replaced |= headers.replaced
        self.changes += headers.changes + source.changes
        return headers.unit()

    def doubt_unplaced(self) -> None:
        """A kernel's name need not be in the text, if a macro makes it."""
        for kernel in sorted(set(self._kernels) - self._mirror.embedded):
            if self._placed.isdisjoint(files := self._mirror.defining(kernel)):
                doubt = f"{DIFFERS}the captured '{kernel}' cannot be traced to it"
                self.changes += [
                    Change(each.name, 1, doubt) for each in files if each.is_newer(self._since) is not False
                ]


def edits(mirror: Mirror, program: Program, kernels: Collection[str], since: float) -> Edits:
    """`kernels` are those that were launched, and `since` is the time of the capture."""
    editor = _Editor(mirror, kernels, since)
    program = editor.edited(program)
    if program.units:
        editor.doubt_unplaced()
    found = [(Location(each.name, each.line), each.doubt) for each in editor.changes]
    places = tuple(dict.fromkeys(where for where, doubt in found if not doubt))
    return Edits(program, editor.replaced, places, {where: doubt for where, doubt in found if doubt})
