"""Tells what has become of a file that a capture names, which may have been on another machine."""

import os
import posixpath
import tempfile
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from clspec.ctext import lex
from clspec.runtime.origins import Origin
from clspec.sources import is_within
from clspec.verify.mirror import File, Mirror, shared_ending

DIFFERS = "it is not what was captured, and "
UNREAD = DIFFERS + "it is neither in OUT nor on this machine"


class Change(NamedTuple):
    """A file that is not shown to be what was captured."""

    name: str
    line: int = 1  # the first that differs
    doubt: str = ""  # why the replay does not have the change


def change(file: File, earlier: Sequence[bytes]) -> Change:
    statements = file.code.statements
    differing = (new for old, new in zip([*earlier, b""], statements, strict=False) if old != new.code)
    changed = next(differing, statements[-1] if statements else None)
    return Change(file.name, lex.unix_lines(file.code.text).count("\n", 0, changed.start) + 1 if changed else 1)


class Versions:
    """For one source. `directory` is where its program ran, and `since` is the time of the capture."""

    def __init__(self, mirror: Mirror, origins: Sequence[Origin], directory: str, since: float) -> None:
        self.mirror, self.origins, self._directory, self.since = mirror, origins, directory, since

    def is_unchanged(self, file: File) -> bool:
        return file.is_unchanged(self.origins)

    def may_be_edited(self, file: File) -> bool:
        """Whether it was written after a capture that does not tell what it held."""
        return bool(file.is_newer(self.since)) and not self.is_unchanged(file)

    def may_be_new(self, file: File) -> bool:
        return file.is_newer(self.since) is not False

    @cached_property
    def _roots(self) -> set[str]:
        """Where SRC was at the capture, as far as the origins tell."""
        pairs = ((each.path, file) for each in self.origins for file in self.mirror.namesakes(each.path))
        return {path.removesuffix(file.name) for path, file in pairs if path.endswith(file.name) and file.is_at(path)}

    def _is_elsewhere(self, path: str) -> bool:
        """Whether it lies in another folder with the name of SRC, such as a library's `src`."""
        is_alike = any(f"/{posixpath.basename(root[:-1])}/" in path for root in self._roots)
        return is_alike and not any(map(path.startswith, self._roots))

    def _local(self, path: str) -> str | None:
        return None if self._is_elsewhere(path) else self.mirror.local(path)

    def is_own(self, file: File, path: str) -> bool:
        """Whether the path is that of the file or of its mirror, and not of a copy that some build step made."""
        mirrored = os.path.join(self.mirror.folder, file.name)
        is_at = file.is_at(path) and (file.name.startswith("../") or not self._is_elsewhere(path))
        return is_at or shared_ending(path, mirrored) > file.name.count("/") + 2

    def _is_likely(self, file: File, path: str, names: Collection[str]) -> bool:
        """A name alone may be chance."""
        if self.is_own(file, path):
            return True
        if file.checksum is not None:
            return file.ends(path)
        shared = len(file.names.intersection(names))
        is_in_place = shared > 0 and file.ends(path) and not self.is_unchanged(file)
        is_akin = is_in_place or 2 * shared > len(file.names)
        # A header that no kernel includes may be the host's, with only a guard's name in common.
        return (is_akin and (self.mirror.is_mirrored(file) or 2 * shared > len(names))) or not (names or file.names)

    def today(self, seen: Origin, names: Collection[str]) -> File | None:
        """The file that the program would read now. `names` are those that the captured one declared.

        A copy follows its source, unless only the copy has changed.
        """
        namesakes = self.mirror.namesakes(seen.path)
        likely = [each for each in namesakes if self._is_likely(each, seen.path, names)]
        if fitting := [e for e in likely if e.ends(seen.path) and self.may_be_new(e) and not self.is_unchanged(e)]:
            namesakes = likely = fitting  # A backup in a folder below has the old text, and is not the file.
        same = next((each for each in namesakes if each.is_as(seen)), None)
        known = same or max(likely, key=lambda each: len(each.names.intersection(names)), default=None)
        if known and (not same or self.is_own(known, seen.path)):
            return known
        there = self._on_disk(seen.path)
        return same if same and not (there and not there.is_as(seen)) else there

    def _on_disk(self, path: str) -> File | None:
        found = (self.mirror.on_disk(each) for each in (self._local(path), path) if each and os.path.isabs(each))
        return next(filter(None, found), None)

    def at(self, path: str) -> File | None:
        """The file that is there now, where the capture has none."""
        own = (each for each in self.mirror.namesakes(path) if self.is_own(each, path))
        return next(own, None) or self._on_disk(path)

    def has_moved(self, path: str) -> bool:
        """For a path with a file today: whether that is elsewhere in SRC, where the captured options may not lead."""
        local = self._local(path)
        return bool(local and self.mirror.has_source and not os.path.exists(local) and not os.path.exists(path))

    def is_gone(self, path: str) -> bool:
        """For a path with no file today: whether one would have been found, if it still existed."""
        (folder, name), mirror = posixpath.split(path), self.mirror
        if self._local(path) or is_within(path, mirror.folder):
            return mirror.has_source or name in mirror.missing_names
        is_here = mirror.has_source and os.path.isdir(self._directory)
        is_kept = os.path.isdir(folder) and not os.path.samefile(folder, tempfile.gettempdir())
        return is_here and is_kept and not os.path.exists(path)
