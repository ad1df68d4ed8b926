"""Notes which files a captured source was read from, while they are still as the program saw them.

The driver gets one text. Once a file has been edited, nothing else tells a line that was deleted from it from a line
that the program put before it, or an edit from the program's own changes to a template.

`origins/SOURCE.json` is a list of the files that resemble the source object SOURCE. Each has its `path`, the
`fingerprint` of its code, and the `spans` of the source that hold it whole, as offsets into the source less any copies.
"""

import contextlib
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clspec.capture.objects import Blob, damaged, open_plain
from clspec.ctext import lex
from clspec.ctext.statements import Code
from clspec.model import InputError, Location, without_insertions
from clspec.runtime.nearby import files_under
from clspec.sources import kind_of

_SEARCH_SECONDS = 0.5  # of CPU time, for each folder
_LARGEST_FILE = 4 << 20


class Origin(NamedTuple):
    path: str
    fingerprint: int
    spans: tuple[tuple[int, int], ...]  # none if the program changed the text, or did not use it


def fingerprint(text: str) -> int:
    return lex.fingerprint(lex.significant(text))


def text_of(source: Blob) -> str:
    return without_insertions(source.read().decode("latin-1"))


def _path(source: Blob) -> str:
    return os.path.join(os.path.dirname(source.folder), "origins", f"{source.name}.json")


def read_origins(source: Blob) -> list[Origin]:
    if not os.path.lexists(path := _path(source)):
        return []
    try:
        with open_plain(path) as stream:
            return [
                Origin(str(each["path"]), int(each["fingerprint"]), tuple((int(a), int(b)) for a, b in each["spans"]))
                for each in json.load(stream)
            ]
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise damaged(Location(path), "this is not a list of a source's files") from None


class _Source:
    def __init__(self, blob: Blob) -> None:
        self.blob, self._code = blob, Code(text_of(blob))
        self._significant = lex.significant(self._code.text)
        self._functions = {each.name.encode() for each in self._code.declarations() if each.name.isidentifier()}
        self.origins: list[Origin] = []

    def consider(self, path: str, text: str, significant: bytes, words: Collection[bytes]) -> None:
        """A file is noted if the source holds it, or if it is OpenCL C that names what the source defines."""
        statements, is_held = self._code.statements, significant in self._significant
        places = self._code.places(Code(text)) if is_held else ()
        spans = tuple((statements[each[0]].start, statements[each[-1]].end) for each in places)
        if spans or not self._functions.isdisjoint(words):
            self.origins.append(Origin(path.replace(os.sep, "/"), lex.fingerprint(significant), spans))

    def write(self) -> None:
        os.makedirs(os.path.dirname(path := _path(self.blob)), 0o700, exist_ok=True)
        temporary = f"{path}.{os.getpid()}.tmp"
        with open(temporary, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            json.dump([each._asdict() for each in self.origins], stream)
        os.replace(temporary, path)


def _is_mirrored(path: str) -> bool:
    """A file of `gen`'s says nothing of what the program's own files held."""
    return any(each.name == "kernels" and (each.parent / "clspec.json").exists() for each in Path(path).parents)


def _texts(folder: str) -> Iterator[tuple[str, str]]:
    """The kernel files and headers under it, less the captured programs that `gen` has mirrored."""
    for entry in files_under([folder], _SEARCH_SECONDS):
        if kind_of(entry.name) in ("kernel", "header") and os.path.join("kernels", "captured", "") not in entry.path:
            with contextlib.suppress(OSError):
                if entry.stat().st_size <= _LARGEST_FILE:
                    yield entry.path, without_insertions(lex.read_text(entry.path))


def _search(sources: Sequence[_Source], folders: Iterable[str]) -> None:
    """It stops at the first folder that has any, since a wider search would find other versions of the project."""
    for folder in dict.fromkeys(map(os.path.realpath, filter(os.path.isdir, folders))):
        for path, text in _texts(folder):
            significant = lex.significant(text)
            is_opencl = (kind_of(path) == "kernel" or "__kernel" in text) and not _is_mirrored(path)
            words = lex.word_set(text.encode("latin-1")) if is_opencl else ()
            for source in sources:
                source.consider(path, text, significant, words)
        if any(source.origins for source in sources):
            return


def _objects(capture: str) -> set[str]:
    try:
        return set(os.listdir(os.path.join(capture, "objects")))
    except OSError:
        return set()


def watch(capture: str, words: Sequence[str]) -> Callable[[], None]:
    """Call it before the command `words` runs, and its result afterwards. That notes the origins of new sources."""
    capture = os.path.abspath(capture)
    earlier, paths = _objects(capture), [os.path.abspath(each.rpartition("=")[2]) for each in words if each]

    def note() -> None:
        from clspec.capture.reader import read_captures

        with contextlib.suppress(OSError, InputError):  # The capture is good without them.
            units = [each for each in read_captures([capture]).programs if each.source]
            blobs = {each.source for each in units if each.source and each.source.name not in earlier}
            if sources := list(map(_Source, blobs)):
                own = [each.directory for each in units if each.source in blobs]
                named = [
                    each if os.path.isdir(each) else os.path.dirname(each) for each in filter(os.path.exists, paths)
                ]
                _search(sources, [*own, *named, *map(os.path.dirname, own)])
            for source in sources:
                if source.origins:
                    source.write()

    return note
