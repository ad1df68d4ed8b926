"""Tells what has become of a file that a capture names, which may have been on another machine."""

import os
import posixpath
import tempfile
from collections.abc import Collection, Sequence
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

    def is_own(self, file: File, path: str) -> bool:
        """Whether the path is that of the file or of its mirror, and not of a copy that some build step made."""
        mirrored = os.path.join(self.mirror.folder, file.name)
        return file.is_at(path) or shared_ending(path, mirrored) > file.name.count("/") + 2

    def _is_likely(self, file: File, path: str, names: Collection[str]) -> bool:
        """A name alone may be chance."""
        if self.is_own(file, path):
            return True
        if file.checksum is not None:
            return file.ends(path)
        shared = len(file.names.intersection(names))
        is_akin = (shared > 0 and self.mirror.is_mirrored(file)) or 2 * shared > len(names)
        is_in_place = is_akin and file.ends(path) and not self.is_unchanged(file)
        return is_in_place or 2 * shared > len(file.names) or not (names or file.names)

    def today(self, seen: Origin, names: Collection[str]) -> File | None:
        """The file that the program would read now. `names` are those that the captured one declared.

        A copy follows its source, unless only the copy has changed.
        """
        namesakes = self.mirror.namesakes(seen.path)
        same = next((each for each in namesakes if each.is_as(seen)), None)
        likely = [each for each in namesakes if self._is_likely(each, seen.path, names)]
        known = same or max(likely, key=lambda each: len(each.names.intersection(names)), default=None)
        if known and (not same or self.is_own(known, seen.path)):
            return known
        there = self._on_disk(seen.path)
        return same if same and not (there and not there.is_as(seen)) else there

    def _on_disk(self, path: str) -> File | None:
        found = (self.mirror.on_disk(each) for each in (self.mirror.local(path), path) if each and os.path.isabs(each))
        return next(filter(None, found), None)

    def at(self, path: str) -> File | None:
        """The file that is there now, where the capture has none."""
        own = (each for each in self.mirror.namesakes(path) if self.is_own(each, path))
        return next(own, None) or self._on_disk(path)

    def has_moved(self, path: str) -> bool:
        """For a path with a file today: whether that is elsewhere in SRC, where the captured options may not lead."""
        local = self.mirror.local(path)
        return bool(local and self.mirror.has_source and not os.path.exists(local) and not os.path.exists(path))

    def is_gone(self, path: str) -> bool:
        """For a path with no file today: whether one would have been found, if it still existed."""
        (folder, name), mirror = posixpath.split(path), self.mirror
        if mirror.local(path) or is_within(path, mirror.folder):
            return mirror.has_source or name in mirror.missing_names
        is_here = mirror.has_source and os.path.isdir(self._directory)
        is_kept = os.path.isdir(folder) and not os.path.samefile(folder, tempfile.gettempdir())
        return is_here and is_kept and not os.path.exists(path)
