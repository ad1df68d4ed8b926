"""Notes which files a captured source was read from, while they are still as the program saw them.

The driver gets one text. Once a file has been edited, nothing else tells a line that was deleted from it from a line
that the program put before it, or an edit from the program's own changes to a template.

`origins/SOURCE.files.json` is a list of the files that resemble the source object SOURCE. `Origin` has their fields.
"""

import contextlib
import json
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from clspec.capture.objects import Blob, damaged, open_plain
from clspec.ctext import lex, templates
from clspec.ctext.statements import Code, checksum
from clspec.model import InputError, Location, without_insertions
from clspec.runtime.nearby import files_under
from clspec.sources import kind_of

_SEARCH_SECONDS = 0.5  # of CPU time, for each folder
_INCLUDE = re.compile(rb'#include["<][^">]*[">]')  # among significant bytes
LARGEST_FILE = 4 << 20


class Origin(NamedTuple):
    path: str
    fingerprint: int  # of its code
    checksum: int  # of its text
    # Where the source, less any copies, holds it. There are none if the program changed the text, or did not use it.
    spans: tuple[tuple[int, int], ...] = ()
    dropped: tuple[str, ...] = ()  # what it includes, unless the spans hold those lines too
    is_unused: bool = False  # other files account for all that it has in common with the source


def _origin(fields: Mapping[str, Any]) -> Origin:
    return Origin(
        str(fields["path"]),
        int(fields["fingerprint"]),
        int(fields["checksum"]),
        tuple((int(start), int(end)) for start, end in fields["spans"]),
        tuple(map(str, fields["dropped"])),
        bool(fields["is_unused"]),
    )


def text_of(source: Blob) -> str:
    return without_insertions(source.read().decode("latin-1"))


def file_text(path: str) -> str:
    return without_insertions(lex.read_text(path)).removeprefix(lex.BOM)


def _path(source: Blob) -> str:
    return os.path.join(os.path.dirname(source.folder), "origins", f"{source.name}.files.json")


def read_origins(source: Blob) -> list[Origin]:
    if not os.path.lexists(path := _path(source)):
        return []
    try:
        with open_plain(path) as stream:
            return list(map(_origin, json.load(stream)))
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise damaged(Location(path), "this is not a list of a source's files") from None


class _Source:
    def __init__(self, blob: Blob) -> None:
        self.blob, self._code = blob, Code(text_of(blob))
        self._significant = lex.significant(self._code.text)
        self._functions = {name.encode() for name in self._code.names if name.isidentifier()}
        self._used: set[str] = set()  # the templates that could give it, and the bare fragments in it
        self.origins: dict[str, Origin] = {}

    def _origin(self, path: str, code: Code) -> Origin:
        whole = list(self._code.places(code))
        places, statements = whole or list(self._code.places(code.without_includes)), self._code.statements
        spans = tuple((statements[each[0]].start, statements[each[-1]].end) for each in places)
        return Origin(path, code.fingerprint, checksum(code.text), spans, () if whole else code.includes)

    def consider(self, path: str, code: Code, significant: bytes, words: Collection[bytes]) -> None:
        """A file is noted if the source holds it, or if it is OpenCL C that names what the source defines.

        `significant` is the longest run of its code with no `#include`, and only OpenCL C has `words`.
        """
        is_held = significant in self._significant
        is_fragment = is_held and significant and not code.names
        if is_fragment or (words and not is_held and templates.is_filled_in(code.text, self._code.text)):
            self._used.add(path)
        is_related = path in self._used or not self._functions.isdisjoint(words)
        if is_related or is_held:
            origin = self._origin(path, code)
            if origin.spans or is_related:
                self.origins[path] = origin

    def settle(self, files: Mapping[str, Code]) -> None:
        """Tells which files gave no text, and adds the headers that the program may have put in by itself."""
        held = {n for each in self.origins.values() for span in each.spans for n in self._code.within(*span)}
        rest = [number for number in range(len(self._code.statements)) if number not in held]
        names = {each.name for each in self._code.declarations(rest) if each.name.isidentifier()}
        left = {self._code.statements[number].code for number in rest}
        for path, origin in self.origins.items():
            own = {each.code for each in files[path].statements}
            is_used = origin.spans or (rest and path in self._used) or names & files[path].names
            if not is_used and 2 * len(own & left) <= len(own):
                self.origins[path] = origin._replace(is_unused=True)
        used = [path for path, each in self.origins.items() if not each.is_unused] if rest else []
        for path in used:
            wanted = {posixpath.basename(name) for name in files[path].includes if name not in self._code.includes}
            for header in (each for each in files if posixpath.basename(each) in wanted and each not in used):
                self.origins[header] = self._origin(header, files[header])
                used.append(header)

    def write(self) -> None:
        os.makedirs(os.path.dirname(path := _path(self.blob)), 0o700, exist_ok=True)
        temporary = f"{path}.{os.getpid()}.tmp"
        with open(temporary, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            json.dump([each._asdict() for each in self.origins.values()], stream)
        os.replace(temporary, path)


def _is_mirrored(path: str) -> bool:
    """A file of `gen`'s says nothing of what the program's own files held."""
    return any(each.name == "kernels" and (each.parent / "clspec.json").exists() for each in Path(path).parents)


def _texts(folder: str) -> Iterator[tuple[str, str]]:
    """The kernel files and headers under it, less the captured programs that `gen` has mirrored."""
    for entry in files_under([folder], _SEARCH_SECONDS):
        if kind_of(entry.name) in ("kernel", "header") and os.path.join("kernels", "captured", "") not in entry.path:
            with contextlib.suppress(OSError):
                if entry.stat().st_size <= LARGEST_FILE:
                    yield entry.path.replace(os.sep, "/"), file_text(entry.path)


def _search(sources: Sequence[_Source], folders: Iterable[str]) -> None:
    """It stops at the first folder that has any, since a wider search would find other versions of the project."""
    for folder in dict.fromkeys(map(os.path.realpath, filter(os.path.isdir, folders))):
        files = {}
        for path, text in _texts(folder):
            files[path] = Code(text)
            significant = max(_INCLUDE.split(lex.significant(text)), key=len)
            is_opencl = (kind_of(path) == "kernel" or "__kernel" in text) and not _is_mirrored(path)
            words = lex.word_set(text.encode("latin-1")) if is_opencl else ()
            for source in sources:
                source.consider(path, files[path], significant, words)
        for source in sources:
            source.settle(files)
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
