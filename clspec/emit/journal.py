"""The record of which files `gen` has written into OUT, and with what contents.

An entry is added before its file is written, so that the record also holds after an interruption. Each ends in
a zero byte. It is a name, or a slash, the CRC-32 of some contents in 8 hex digits, and their name.
"""

import os
import zlib
from collections.abc import Iterable, Mapping

from clspec.files import write_if_changed

_KEPT = 4  # checksums of each file, when the record is shortened; another run may be about to write one of them
_SLACK = 256

Written = dict[str, list[str]]  # the checksums of each name, oldest first


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def _entries(texts: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(text) + b"\0" for text in texts)


class Journal:
    def __init__(self, path: str) -> None:
        self.path = path

    def read(self) -> Written:
        try:
            with open(self.path, "rb") as stream:
                entries = os.fsdecode(stream.read()).split("\0")[:-1]
        except FileNotFoundError:
            return {}
        written: Written = {}
        for entry in entries:
            if entry.startswith("/"):
                written.setdefault(entry[9:], []).append(entry[1:9])
            else:
                written.setdefault(entry, [])
        return written

    def _append(self, texts: Iterable[str]) -> None:
        with open(self.path, "ab", buffering=0) as stream:
            stream.write(_entries(texts))

    def add_names(self, names: Iterable[str]) -> None:
        self._append(names)

    def add_contents(self, name: str, data: bytes) -> None:
        self._append([f"/{checksum(data)}{name}"])

    def is_long(self, written: Mapping[str, list[str]]) -> bool:
        return sum(map(len, written.values())) > 2 * _KEPT * len(written) + _SLACK

    def drop(self, names: Iterable[str]) -> None:
        """Rewrites the record without these names, and without old checksums."""
        written = self.read()
        for name in names:
            written.pop(name, None)
        contents = [f"/{each}{name}" for name, sums in written.items() for each in sums[-_KEPT:]]
        write_if_changed(self.path, _entries([*written, *contents]))
