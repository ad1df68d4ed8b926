"""Finds the part of a captured source that each of the user's files stands for.

The application may have joined several files, and put text of its own around them.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from clspec.ctext import lex
from clspec.ctext.statements import Code
from clspec.runtime.origins import Origin
from clspec.verify import templates
from clspec.verify.mirror import INCLUDE, File, Mirror, shared_ending


class Change(NamedTuple):
    """A file that differs from what was captured."""

    file: File
    line: int  # the first that differs
    doubt: str = ""  # why it cannot take the place of its captured version


def first_change(file: File, earlier: Sequence[bytes]) -> int:
    statements = file.code.statements
    differing = (new for old, new in zip([*earlier, b""], statements, strict=False) if old != new.code)
    changed = next(differing, statements[-1] if statements else None)
    return lex.unix_lines(file.code.text).count("\n", 0, changed.start) + 1 if changed else 1


def later_version(files: Sequence[File], path: str, earlier: Code, origins: Sequence[Origin]) -> File | None:
    """Which of the namesakes of a captured file is that file today. A name alone may be chance."""
    if same := [each for each in files if each.code.joined == earlier.joined]:
        return same[0]
    names = {each.name for each in earlier.declarations()}
    file = max(files, key=lambda each: len(each.names & names), default=None)
    if not file:
        return None
    shared, folders = len(file.names & names), file.name.count("/")
    # With nothing else in common, SRC's own folder must be in the path too.
    is_in_place = shared_ending(path, file.path) > folders + (not shared) and not file.is_unchanged(origins)
    return file if is_in_place or 2 * shared > len(file.names) else None


class Joined:
    """One captured source. `headers` are the files that it includes, and `since` is the time of the capture."""

    def __init__(
        self, mirror: Mirror, text: str, origins: Sequence[Origin], headers: Collection[File], since: float
    ) -> None:
        self._mirror, self._code, self._origins, self._since = mirror, Code(text), origins, since
        self._words = {word.decode() for word in lex.word_set(text.encode("latin-1"))}
        self._placed: set[File] = set(headers)
        self._taken: set[int] = set()  # the statements that a file stands for
        self._foreign: set[int] = set()  # those that came from a file which OUT lacks
        self._verbatim: set[File] = set()  # the capture saw that they were loaded unchanged
        self._edited: list[tuple[range, File]] = []
        self.changes: list[Change] = []

    def _joined_headers(self, place: range, file: File) -> dict[str, range]:
        """Where the source holds the text of each header that a file includes, by the name that the file gives it."""
        places = ((name, at) for name, each in self._mirror.headers(file) for at in self._code.places(each.code))
        return {name: at for name, at in places if at.start not in place}

    def _current(self, place: range, file: File) -> str:
        """An application leaves out the `#include` of a header that it joins to the text, or that does not exist."""
        held, known = self._joined_headers(place, file), dict(self._mirror.headers(file))
        may_drop = file not in self._verbatim and not INCLUDE.search(lex.blank_comments(self._code.text))

        def kept(match: re.Match[str]) -> str:
            return "" if match[1] in held or (may_drop and match[1] not in known) else match[0]

        return INCLUDE.sub(kept, file.code.text)

    def _leave(self, place: range, file: File) -> None:
        """These statements are the file's, and stay as they were captured."""
        self._taken.update(place)
        self._placed.add(file)

    def _take(self, place: range, file: File) -> None:
        self._leave(place, file)
        earlier = [self._code.statements[number].code for number in place]
        if earlier == [each.code for each in file.code.statements]:
            return
        self._taken.update(*self._joined_headers(place, file).values())
        if earlier != [each.code for each in Code(self._current(place, file)).statements]:
            self._edited.append((place, file))
            self.changes.append(Change(file, first_change(file, earlier)))

    def _doubt(self, file: File, line: int, doubt: str) -> None:
        self._placed.add(file)
        self.changes.append(Change(file, line, doubt))

    def _gaps(self) -> Iterator[range]:
        for is_taken, group in groupby(range(len(self._code.statements)), self._taken.__contains__):
            if not is_taken and (numbers := list(group)):
                yield range(numbers[0], numbers[-1] + 1)

    def _template(self, file: File) -> list[bytes]:
        """A plain name is a blank if the captured text lacks it, and the host code has it as a string."""

        def is_replaced(word: str) -> bool:
            return (
                word not in self._words
                and not self._mirror.defining(word)
                and self._mirror.host_has(f"[\"']{word}[\"']")
            )

        return templates.fixed_parts(file.code.text, is_replaced)

    def _take_origins(self) -> None:
        """The longest first. Of files that were alike, the application may have loaded the one that was edited."""
        found = []
        for origin in self._origins:
            for start, end in origin.spans:
                numbers = [n for n, each in enumerate(self._code.statements) if start <= each.start < end]
                earlier, namesakes = Code(self._code.text[start:end]), self._mirror.namesakes(origin.path)
                file = later_version(namesakes, origin.path, earlier, self._origins)
                if not (file and numbers):
                    self._foreign.update(numbers)
                    continue
                is_same = file.code.joined == earlier.joined
                # A build step may have made the file that was loaded from a template of the same name.
                if is_same or not (file.is_unchanged(self._origins) and len(self._template(file)) > 1):
                    found.append((range(numbers[0], numbers[-1] + 1), is_same, file))
        for place, _, file in sorted(found, key=lambda each: (-len(each[0]), each[1])):
            if self._taken.isdisjoint(place):
                self._verbatim.add(file)
                self._take(place, file)

    def _take_unchanged(self) -> list[tuple[range, File]]:
        """Files that the source holds whole, though the capture does not say so.

        A short header could also be a few lines of another file, so those are left for later.
        """
        found, files = [], [each for each in self._mirror.files.values() if each not in self._mirror.included]
        for file in sorted(files, key=lambda each: -len(each.code.statements)):
            for place in self._code.places(file.code):
                if self._taken.isdisjoint(place) and file not in self._placed:
                    found.append((place, file))
                    self._take(place, file)
        return found

    def _aligned(self, file: File) -> tuple[int, range, set[str]]:
        """How many statements it shares with its likeliest earlier version, that version, and the names in both."""
        best: tuple[int, range, set[str]] = 0, range(0), set()
        own = {each.code for each in file.code.statements}
        for gap in self._gaps():
            old = self._code.declarations(gap)
            if not (names := file.names & {each.name for each in old}):
                continue
            matcher = SequenceMatcher(None, [each.key for each in old], [each.key for each in file.declarations], False)
            same = [each for a, _, size in matcher.get_matching_blocks() for each in old[a : a + size]]
            same += [each for each in old if each.name in names and each.name.isidentifier()]
            place = range(min(each.first for each in same), max(each.last for each in same) + 1)
            shared = len(names) + sum(self._code.statements[number].code in own for number in place)
            best = max(best, (shared, place, names), key=lambda each: each[0])
        return best

    def _lacks_only_includes(self, place: range, file: File) -> bool:
        """Some applications drop those lines. In a file that may be newer than the capture, they may be an edit."""
        rest = Code(INCLUDE.sub("", file.code.text))
        is_older = self._mirror.is_newer(file, self._since) is False
        return is_older and len(rest.statements) < len(file.code.statements) and place in self._code.places(rest)

    def _take_differing(self, file: File, place: range) -> None:
        parts = self._template(file)
        was_seen = any(shared_ending(file.path, each.path) for each in self._origins)
        if self._lacks_only_includes(place, file):
            self._leave(place, file)
        elif len(parts) == 1 and place:
            self._take(place, file)
        elif len(parts) == 1:
            self._doubt(file, 1, "its earlier version cannot be found in the captured text")
        elif templates.could_give(parts, self._code.text) and (not was_seen or file.is_unchanged(self._origins)):
            self._leave(place, file)
        else:
            self._doubt(file, 1, "it is a template, which only the application can fill in")

    def _place_kernel(self, kernel: str) -> None:
        files = self._mirror.defining(kernel)
        if kernel not in self._words or not files or not self._placed.isdisjoint(files):
            return
        heads = {each.first for each in self._code.declarations() if each.name == kernel}
        if heads and heads <= self._taken:
            return  # The kernel has moved out of a file that is replayed.
        if self._foreign.isdisjoint(heads) and (same := [each for each in files if each.is_unchanged(self._origins)]):
            files = [max(files, key=lambda each: (self._aligned(each)[0], each in same))]
            if files[0] in same:  # The application changes it, or has a kernel of its own by that name.
                self._leave(self._aligned(files[0])[1], files[0])
                return
        (shared, place, _), file = max(((self._aligned(each), each) for each in files), key=lambda each: each[0][0])
        if kernel not in self._mirror.embedded or 2 * shared > len(file.code.statements):
            self._take_differing(file, place)

    def _place_helpers(self) -> None:
        """Files that were joined to the kernel's. Macros alone say little of a file that is meant to be included."""
        left = {each.name for gap in self._gaps() for each in self._code.declarations(gap)}
        files = [each for each in self._mirror.files.values() if 2 * len(each.names & left) >= len(each.names) > 0]
        for file in sorted(files, key=lambda each: -self._aligned(each)[0]):
            _, place, names = self._aligned(file)
            is_likely = 2 * len(names) >= len(file.names) and (
                file not in self._mirror.included or any(map(str.isidentifier, names))
            )
            if is_likely and file not in self._placed and not file.is_unchanged(self._origins):
                self._take_differing(file, place)

    def _doubt_borders(self, place: range, file: File) -> None:
        """With no origin, a macro next to a file that was written since is the host's only if its code names it."""
        if not self._mirror.is_newer(file, self._since):
            return
        gaps = (gap for gap in self._gaps() if gap.stop == place.start or gap.start == place.stop)
        macros = (each.name[1:] for gap in gaps for each in self._code.declarations(gap) if each.name.startswith("#"))
        used = set(lex.words(lex.blank(file.code.text)).split())
        if lost := [name for name in macros if name in used and not self._mirror.host_has(rf"\b{re.escape(name)}\b")]:
            self._doubt(file, 1, f"the captured text defines {lost[0]} next to it, and no host code in SRC does")

    def place(self, kernels: Collection[str]) -> None:
        self._take_origins()
        known = len(self._edited)
        guessed = self._take_unchanged()
        for kernel in sorted(kernels):
            self._place_kernel(kernel)
        self._place_helpers()
        for place, file in [*guessed, *self._edited[known:]]:
            self._doubt_borders(place, file)

    def edited(self) -> str:
        """The source with each file as it is now."""
        text, statements = self._code.text, self._code.statements
        for place, file in sorted(self._edited, key=lambda each: -each[0].start):
            before = text[: statements[place.start - 1].end] + "\n" if place.start else ""
            text = f"{before}{self._current(place, file)}\n{text[statements[place[-1]].end :]}"
        return text
