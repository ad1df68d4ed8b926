"""Writes OUT: only what changed, never over the user's files, and so that any interruption is repaired."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from clspec import stamp
from clspec.files import has_content, write_if_changed
from clspec.model import BANNER, OPENING, InputError, Location, SourceFile
from clspec.sources import is_within
from clspec.stamp import Watched

_OWN_STARTS = (BANNER.encode(), b'{\n "format"')
_REPLACED = "replaced"  # no file has this signature


def _listed(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


class OutputDirectory:
    def __init__(self, path: str, roots: Sequence[str]) -> None:
        self.path = path
        self.state = os.path.join(path, stamp.STATE_DIRECTORY)
        self._journal = os.path.join(self.state, "written")
        self._real = os.path.realpath(path)
        for root in map(os.path.realpath, roots):
            if root == self._real or is_within(root, os.path.realpath(os.path.join(path, "kernels"))):
                raise InputError(
                    "output-unsafe", Location(path), f"the output would be written into the sources in {root}"
                )

    def _written(self) -> set[str]:
        """Every output that any run may have left. Names are added before their files are written."""
        try:
            with open(self._journal, "rb") as stream:
                return set(map(os.fsdecode, stream.read().split(b"\0")[:-1]))
        except FileNotFoundError:
            return set()

    def _is_inside(self, name: str) -> bool:
        """False for a name that a link leads out of OUT."""
        directory = os.path.dirname(name)
        real = os.path.realpath(os.path.join(self.path, directory))
        return os.path.normcase(real) == os.path.normcase(os.path.normpath(os.path.join(self._real, directory)))

    def _check_replaceable(self, name: str, sources: Mapping[str, SourceFile]) -> None:
        """An unknown file may be replaced if it is clspec's, or a plain copy of its source."""
        path = os.path.join(self.path, name)
        if not os.path.lexists(path):
            return
        source = sources.get(name.removeprefix("kernels/"))
        with open(path, "rb") as stream:
            content = stream.read()
        is_copy = (
            source
            and os.path.normcase(os.path.realpath(source.path)) != os.path.normcase(os.path.join(self._real, name))
            and has_content(source.path, content)
        )
        if not (is_copy or content.startswith(_OWN_STARTS) or OPENING.encode() in content):
            raise InputError("output-unsafe", Location(path), "this file is in the way, and clspec did not write it")

    def listed_binaries(self, digest: str) -> Any:
        """Those that `compile` built from a mirror with this digest."""
        try:
            with open(os.path.join(self.path, "clspec.json"), "rb") as stream:
                document = json.load(stream)
            return document["binaries"] if document["digest"] == digest else []
        except (OSError, ValueError, KeyError, TypeError):
            return []

    def announce(self, names: Sequence[str], sources: Mapping[str, SourceFile]) -> None:
        """Makes sure that these outputs may be written, and notes them before they are.

        Other outputs of earlier runs go first: one may have a new one's path, as a directory or in another case.
        """
        for name in {os.path.dirname(name): name for name in names}.values():
            if not self._is_inside(name):
                where = Location(os.path.join(self.path, os.path.dirname(name)))
                raise InputError("output-unsafe", where, "this is a link, and clspec does not write through it")
        written = self._written()
        if stale := written.difference(names):
            for name in stale:
                self._remove(name)
            write_if_changed(self._journal, _listed(sorted(self._written() - stale)))
        new = [name for name in names if name not in written]
        for name in new:
            self._check_replaceable(name, sources)
        os.makedirs(self.state, exist_ok=True)
        os.makedirs(os.path.join(self.path, "kernels"), exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # The last run's stamp does not watch the files that are new.
            os.remove(os.path.join(self.state, stamp.FILE_NAME))
        with open(self._journal, "ab") as stream:
            stream.write(_listed(new))

    def write(self, path: str, data: bytes) -> Watched:
        """Returns what to watch: the file only as this run left it, since another may replace it at any time."""
        own = write_if_changed(path, data, scratch=self.state if is_within(path, self.path) else None)
        now = os.stat(path)
        is_own = (now.st_ino, now.st_mtime_ns) == (own.st_ino, own.st_mtime_ns)
        return {os.path.abspath(path): stamp.file_signature(now) if is_own else _REPLACED}

    def watch_journal(self, names: Sequence[str]) -> Watched:
        """What shows that another run has added files besides `names`."""
        signature = stamp.signature(self._journal)
        return {os.path.abspath(self._journal): signature if self._written() == set(names) else _REPLACED}

    def _remove(self, name: str) -> None:
        parts = name.split("/")
        if parts[0] != "kernels" or ".." in parts or not self._is_inside(name):
            return
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
            os.remove(os.path.join(self.path, name))
        with contextlib.suppress(OSError):  # A directory that is not empty stays.
            while len(parts := parts[:-1]) > 1:
                os.rmdir(os.path.join(self.path, *parts))
