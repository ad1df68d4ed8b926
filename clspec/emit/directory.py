"""Writes OUT: only what changed, never over the user's files, and so that any interruption is repaired."""

import contextlib
import hashlib
import itertools
import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

from clspec import stamp
from clspec.capture import is_capture
from clspec.emit.journal import Journal, checksum
from clspec.files import has_content, write_if_changed
from clspec.model import BANNER, Diagnostic, InputError, Location, SourceFile
from clspec.sources import is_within
from clspec.stamp import Watched

_TABLE = "clspec.json"
_TABLE_START = b'{\n "format"'
_REPLACED = "replaced"  # no file has this signature


def mirror_digest(checksums: Iterable[tuple[str, int]]) -> str:
    """Of the name and the CRC-32 of each mirrored file."""
    return hashlib.sha256(ascii(list(checksums)).encode()).hexdigest()[:16]


class OutputDirectory:
    def __init__(self, path: str, roots: Sequence[str]) -> None:
        self.path = path
        self.state = os.path.join(path, stamp.STATE_DIRECTORY)
        self._journal = Journal(os.path.join(self.state, "written"))
        self._real = os.path.realpath(path)
        if is_capture(path):
            raise InputError(
                "output-unsafe", Location(path), "this is a capture, and the output would be written into it"
            )
        for root in map(os.path.realpath, roots):
            if root == self._real or is_within(root, os.path.realpath(os.path.join(path, "kernels"))):
                raise InputError(
                    "output-unsafe", Location(path), f"the output would be written into the sources in {root}"
                )

    def _is_inside(self, name: str) -> bool:
        """False for a name that a link leads out of OUT."""
        directory = os.path.dirname(name)
        real = os.path.realpath(os.path.join(self.path, directory))
        return os.path.normcase(real) == os.path.normcase(os.path.normpath(os.path.join(self._real, directory)))

    def _content(self, name: str) -> bytes | None:
        try:
            with open(os.path.join(self.path, name), "rb") as stream:
                return stream.read()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None

    def _table(self) -> Any:
        try:
            return json.loads(self._content(_TABLE) or "")
        except (OSError, ValueError):
            return {}

    @cached_property
    def _listed_mirror(self) -> set[str]:
        """The files that the table lists, if all are as it says. This needs no journal, which may be gone."""
        with contextlib.suppress(KeyError, TypeError, ValueError):
            table = self._table()
            names = [name for name in table["files"] if ".." not in name.split("/")]
            sums = [(name, zlib.crc32(self._content(f"kernels/{name}") or b"")) for name in names]
            if mirror_digest(sums) == table["digest"]:
                return {f"kernels/{name}" for name in names}
        return set()

    def _is_users(self, name: str, checksums: Sequence[str], source: SourceFile | None) -> bool:
        """Whether there is a file with contents that would be lost: not clspec's, and not a copy of its source."""
        content = self._content(name)
        if not content or checksum(content) in checksums:
            return False
        if name == _TABLE:  # `compile` writes it too.
            return not content.startswith(_TABLE_START)
        if not name.startswith("kernels/"):
            return bool(checksums) or not content.startswith(BANNER.encode())
        if source and os.path.normcase(os.path.realpath(source.path)) == os.path.normcase(
            os.path.join(self._real, name)
        ):
            return True
        return not (source and has_content(source.path, content)) and name not in self._listed_mirror

    def _touched(self, names: Iterable[str]) -> list[str]:
        """Those that may not be as the last complete run left them."""
        left, top = stamp.last_watched(self.path), os.path.abspath(self.path)
        paths = {name: os.path.normpath(os.path.join(top, name)) for name in names}
        return [name for name, path in paths.items() if stamp.signature(path) != left.get(path)]

    def _set_aside(self, name: str) -> Diagnostic:
        path = os.path.join(self.path, name)
        spare = (f"{path}.edited{f'-{number}' if number > 1 else ''}" for number in itertools.count(1))
        os.rename(path, kept := next(each for each in spare if not os.path.lexists(each)))
        message = f"this file was edited after clspec wrote it; the edited one is now {kept}"
        return Diagnostic("output-edited", "warning", Location(os.path.abspath(path)), message)

    def listed_binaries(self, digest: str) -> Any:
        """Those that `compile` built from a mirror with this digest."""
        try:
            table = self._table()
            return table["binaries"] if table["digest"] == digest else []
        except (KeyError, TypeError):
            return []

    def announce(self, names: Sequence[str], sources: Mapping[str, SourceFile]) -> list[Diagnostic]:
        """Makes sure that these outputs may be written, and notes them before they are.

        Other outputs of earlier runs go first: one may have a new one's path, as a directory or in another case.
        Returns what it has to say of files that were edited, which it keeps.
        """
        for name in {os.path.dirname(name): name for name in names}.values():
            if not self._is_inside(name):
                self._refuse(os.path.dirname(name), "this is a link, and clspec does not write through it")
        written = self._journal.read()
        stale = written.keys() - set(names)
        users = {
            name
            for name in self._touched([*stale, *names])
            if self._is_users(name, written.get(name, ()), sources.get(name.removeprefix("kernels/")))
        }
        going = {name.lower() for name in stale - users}  # Windows finds such a file under a new spelling too.
        for name in sorted(users - stale):
            if name not in written and name.lower() not in going:
                self._refuse(name, "this file is in the way, and clspec did not write it")
            if name in written and name.startswith("kernels/"):
                source = sources[name.removeprefix("kernels/")].path
                self._refuse(
                    name, f"this file was edited after clspec wrote it; move the edit to {source} and delete it"
                )
        said = [self._set_aside(name) for name in sorted(users - stale) if name in written]
        for name in sorted(stale):
            if name in users:
                message = "this file was edited after clspec wrote it, so it stays although its source is gone"
                said.append(Diagnostic("output-edited", "warning", Location(os.path.join(self._real, name)), message))
            else:
                self._remove(name)
        if stale or self._journal.is_long(written):
            self._journal.drop(stale)
        os.makedirs(self.state, exist_ok=True)
        os.makedirs(os.path.join(self.path, "kernels"), exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # The last run's stamp does not watch the files that are new.
            os.remove(os.path.join(self.state, stamp.FILE_NAME))
        self._journal.add_names(name for name in names if name not in written)
        return said

    def _refuse(self, name: str, message: str) -> NoReturn:
        raise InputError("output-unsafe", Location(os.path.join(self.path, name)), message)

    def write_output(self, name: str, data: bytes) -> Watched:
        """Writes a file that was announced."""
        self._journal.add_contents(name, data)
        return self.write(os.path.join(self.path, name), data)

    def write(self, path: str, data: bytes) -> Watched:
        """Returns what to watch: the file only as this run left it, since another may replace it at any time."""
        own = write_if_changed(path, data, scratch=self.state if is_within(path, self.path) else None)
        now = os.stat(path)
        is_own = (now.st_ino, now.st_mtime_ns) == (own.st_ino, own.st_mtime_ns)
        return {os.path.abspath(path): stamp.file_signature(now) if is_own else _REPLACED}

    def watch_journal(self, names: Sequence[str]) -> Watched:
        """What shows that another run has added files besides `names`."""
        path = os.path.abspath(self._journal.path)
        signature = stamp.signature(path)
        return {path: signature if self._journal.read().keys() == set(names) else _REPLACED}

    def _remove(self, name: str) -> None:
        parts = name.split("/")
        if parts[0] != "kernels" or ".." in parts or not self._is_inside(name):
            return
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            os.remove(os.path.join(self.path, name))
        with contextlib.suppress(OSError):  # A directory that is not empty stays.
            while len(parts := parts[:-1]) > 1:
                os.rmdir(os.path.join(self.path, *parts))
