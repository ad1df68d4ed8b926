"""Finds the part of a captured source that each of the user's files stands for.

The application may have joined several files, and put text of its own around them.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from clspec.ctext import lex, templates
from clspec.ctext.statements import INCLUDE, Code, Declaration
from clspec.runtime.origins import Origin
from clspec.verify.guesses import Guesses, loaded_headers
from clspec.verify.mirror import File
from clspec.verify.versions import DIFFERS, UNREAD, Change, Versions, change

_TEMPLATE = DIFFERS + "it is a template, which only the application can fill in"
_REWRITTEN = DIFFERS + "the application changes its text before it builds it"


class _Held(NamedTuple):
    """Statements that an origin gave."""

    place: range
    origin: Origin
    file: File


class Joined:
    """One captured source. `headers` are the files that it includes."""

    def __init__(self, versions: Versions, text: str, headers: Collection[File]) -> None:
        self._versions, self._mirror, self._code = versions, versions.mirror, Code(text)
        self._words = {word.decode() for word in lex.word_set(text.encode("latin-1"))}
        self._headers = set(headers)
        self.placed = set(headers)  # the files that are accounted for
        self._taken: set[int] = set()  # the statements that a file stands for
        self._foreign: set[int] = set()  # those that came from a file which OUT lacks
        self._dropped: dict[File, Collection[str]] = {}  # the `#include`s that the capture saw left out of each file
        self._guessed: list[tuple[range, File]] = []  # the places that no origin confirms
        self._edited: list[tuple[range, File]] = []
        self.changes: list[Change] = []

    def _joined_headers(self, place: range, file: File) -> dict[str, range]:
        """Where the source holds the text of each header that a file includes, by the name that the file gives it."""
        places = ((name, at) for name, each in self._mirror.headers(file) for at in self._code.places(each.code))
        return {name: at for name, at in places if at.start not in place}

    def _current(self, place: range, file: File) -> str:
        """An application leaves out the `#include` of a header that it joins to the text, or that does not exist."""
        dropped = set(self._dropped[file] if file in self._dropped else self._joined_headers(place, file))
        if file not in self._dropped and not self._code.includes:
            known, joined = dict(self._mirror.headers(file)), self.placed - self._headers
            dropped.update(name for name in file.code.includes if name not in known or known[name] in joined)
        return INCLUDE.sub(lambda match: "" if match[1] in dropped else match[0], file.code.text)

    def _leave(self, place: range, file: File) -> None:
        """These statements are the file's, and stay as they were captured."""
        self._taken.update(place)
        self.placed.add(file)
        if file not in self._dropped:
            self._guessed.append((place, file))

    def _take(self, place: range, file: File) -> None:
        self._leave(place, file)
        earlier = [self._code.statements[number].code for number in place]
        if earlier == [each.code for each in file.code.statements]:
            return
        if file not in self._dropped:
            self._taken.update(*self._joined_headers(place, file).values())
        if earlier != [each.code for each in Code(self._current(place, file)).statements]:
            self._edited.append((place, file))
            self.changes.append(change(file, earlier))

    def _doubt(self, file: File, doubt: str) -> None:
        self.placed.add(file)
        self.changes.append(Change(file.name, 1, doubt))

    def _gaps(self) -> Iterator[range]:
        for is_taken, group in groupby(range(len(self._code.statements)), self._taken.__contains__):
            if not is_taken and (numbers := list(group)):
                yield range(numbers[0], numbers[-1] + 1)

    def _template(self, file: File) -> list[str]:
        """A plain name is a blank if the captured text lacks it, and the host code has it as a string."""

        def is_replaced(word: str) -> bool:
            return (
                word not in self._words
                and not self._mirror.defining(word)
                and self._mirror.host.has(f"[\"']{word}[\"']")
            )

        return templates.fixed_parts(file.code.text, is_replaced)

    def _held(self, origin: Origin) -> Iterator[_Held]:
        """The places of an origin that has a file today. The others are foreign."""
        for start, end in origin.spans:
            numbers = self._code.within(start, end)
            file = self._versions.today(origin, Code(self._code.text[start:end]).names)
            if not (file and numbers):
                self._foreign.update(numbers)
                continue
            # A build step may have made the file that was loaded from a template of the same name.
            if file.is_as(origin) or not (self._versions.is_unchanged(file) and len(self._template(file)) > 1):
                yield _Held(range(numbers[0], numbers[-1] + 1), origin, file)

    def _take_changed(self, held: _Held, owners: list[_Held]) -> None:
        """`owners` have some of its statements already."""
        place, origin, file = held
        if file.checksum is not None:
            self._doubt(file, UNREAD)
        elif owners:
            if not all(any(each.file.code.places(file.code)) for each in owners):
                self._doubt(file, f"{DIFFERS}{owners[0].file.name}, which had its text too, lacks the edit")
        elif origin.dropped and origin.dropped != file.code.includes:
            self._doubt(file, f"{DIFFERS}its `#include` lines, which the application handles, have changed")
        else:
            self._take(place, file)
            if (place, file) not in self._edited:
                self._doubt(file, _REWRITTEN)

    def _take_origins(self) -> None:
        """The longest first. Of files that were alike, the application may have loaded the one that was edited."""
        found = [each for origin in self._versions.origins for each in self._held(origin)]
        done: list[_Held] = []
        for held in sorted(found, key=lambda each: (-len(each.place), each.file.is_as(each.origin))):
            place, origin, file = held
            owners = [each for each in done if each.place.start < place.stop and place.start < each.place.stop]
            if file.is_as(origin) and not self._mirror.is_listed(file):
                self._foreign.update(place)  # It may be a copy that the next build will replace.
                continue
            self._dropped[file] = origin.dropped
            if not file.is_as(origin) and all(each.file is not file for each in owners):
                self._take_changed(held, owners)
            self.placed.add(file)
            if not owners:
                self._leave(place, file)
                done.append(held)

    def _doubt_rewritten(self) -> None:
        """The source does not hold these origins, so an edit to one has no place in it."""
        for origin in (each for each in self._versions.origins if not (each.spans or each.is_unused)):
            namesakes = (each for each in self._mirror.namesakes(origin.path) if each.ends(origin.path))
            for file in filter(None, (self._versions.today(origin, self._code.names), *namesakes)):
                if not (file in self.placed or file.is_as(origin) or self._versions.is_unchanged(file)):
                    is_template = len(self._template(file)) > 1
                    self._doubt(file, UNREAD if file.checksum is not None else _TEMPLATE if is_template else _REWRITTEN)

    def _doubt_gone(self) -> None:
        """A file that was renamed has been placed by now."""
        for origin in self._versions.origins:
            numbers = [number for span in origin.spans for number in self._code.within(*span)]
            is_needed = not (origin.is_unused or self._taken.issuperset(numbers or range(len(self._code.statements))))
            if is_needed and not self._versions.today(origin, self._code.names) and self._versions.is_gone(origin.path):
                doubt = "the captured program was built from it, and it is gone"
                self.changes.append(Change(self._mirror.name_of(origin.path), 1, doubt))

    def _take_whole(self, files: Collection[File]) -> None:
        """Files that the source holds whole, though the capture does not say so."""
        for file in sorted(
            (each for each in files if each not in self.placed), key=lambda each: -len(each.code.statements)
        ):
            for place in self._code.places(file.code):
                if self._taken.isdisjoint(place):
                    self._take(place, file)

    def _first_round(self, old: list[Declaration], file: File) -> list[Declaration]:
        """An application may join a file several times, with other macros before each."""
        own, seen = Counter(each.key for each in file.declarations), Counter(each.key for each in old)
        shared = [each.key for each in old if each.key in own]
        if not all(seen[key] >= 2 * own[key] for key in shared):
            return old
        return old[: [number for number, each in enumerate(old) if each.key == shared[0]][own[shared[0]]]]

    def _aligned(self, file: File) -> tuple[int, range, set[str]]:
        """How many statements it shares with its likeliest earlier version, that version, and the names in both."""
        best: tuple[int, range, set[str]] = 0, range(0), set()
        own = {each.code for each in file.code.statements}
        for gap in self._gaps():
            old = self._code.declarations(gap)
            if file.names.isdisjoint(each.name for each in old):
                continue
            old = self._first_round(old, file)
            names = file.names & {each.name for each in old}
            matcher = SequenceMatcher(None, [each.key for each in old], [each.key for each in file.declarations], False)
            same = [each for a, _, size in matcher.get_matching_blocks() for each in old[a : a + size]]
            same += [each for each in old if each.name in names and each.name.isidentifier()]
            place = range(min(each.first for each in same), max(each.last for each in same) + 1)
            shared = len(names) + sum(self._code.statements[number].code in own for number in place)
            best = max(best, (shared, place, names), key=lambda each: each[0])
        return best

    def _take_differing(self, file: File, place: range) -> None:
        """Some applications drop `#include` lines. In a file not older than the capture, they may be an edit."""
        lacks_includes = bool(file.code.includes) and place in self._code.places(file.code.without_includes)
        is_older = file.is_newer(self._versions.since) is False
        parts = [] if lacks_includes else self._template(file)
        if (lacks_includes and is_older) or (len(parts) > 1 and templates.could_give(parts, self._code.text)):
            self._leave(place, file)
        elif len(parts) > 1:
            self._doubt(file, _TEMPLATE)
        elif not place:
            self._doubt(file, f"{DIFFERS}its earlier version cannot be found in the captured text")
        else:
            statements = self._code.statements
            earlier = Code(self._code.text[statements[place.start].start : statements[place[-1]].end])
            for each in (place, *self._code.places(earlier)):
                if self._taken.isdisjoint(each):
                    self._take(each, file)

    def _place_kernel(self, kernel: str) -> None:
        files = self._mirror.defining(kernel)
        if kernel not in self._words or not files or not self.placed.isdisjoint(files):
            return
        heads = {each.first for each in self._code.declarations() if each.name == kernel}
        if heads and heads <= self._taken:
            self.placed.update(files)  # The kernel has moved out of a file that is replayed.
            return
        if self._foreign.isdisjoint(heads) and (same := list(filter(self._versions.is_unchanged, files))):
            files = [max(files, key=lambda each: (self._aligned(each)[0], each in same))]
            if files[0] in same:  # The application changes it, or has a kernel of its own by that name.
                self._leave(self._aligned(files[0])[1], files[0])
                return
        (shared, place, _), file = max(((self._aligned(each), each) for each in files), key=lambda each: each[0][0])
        if kernel not in self._mirror.embedded or 2 * shared > len(file.code.statements):
            self._take_differing(file, place)

    def _left(self) -> list[Declaration]:
        return [each for gap in self._gaps() for each in self._code.declarations(gap)]

    def _place_helpers(self, files: Collection[File]) -> None:
        """Files that were joined to the kernel's. Macros alone say little of a header that another program includes."""
        left = {each.name for each in self._left()}
        wanted = {header for file in self.placed for _, header in self._mirror.headers(file)}
        files = [each for each in files if 2 * len(each.names & left) >= len(each.names) > 0]
        for file in sorted(files, key=lambda each: -self._aligned(each)[0]):
            _, place, names = self._aligned(file)
            is_likely = 2 * len(names) >= len(file.names) and (
                file not in self._mirror.included or file in wanted or any(map(str.isidentifier, names))
            )
            if is_likely and file not in self.placed and not self._versions.is_unchanged(file):
                self._take_differing(file, place)

    def place(self, kernels: Collection[str]) -> None:
        """A short header could also be a few lines of another file, so headers come last."""
        files = list(self._mirror.files.values())
        self._take_origins()
        self._doubt_rewritten()
        self._take_whole([each for each in files if each not in self._mirror.included])
        for kernel in sorted(kernels):
            self._place_kernel(kernel)
        files += loaded_headers(self._versions, self._code, self._left())
        self._take_whole(files)
        self._place_helpers(files)
        self._doubt_gone()
        doubts = Guesses(self._versions, self._code, self._guessed, [each for each in files if each not in self.placed])
        self.changes += doubts.leftovers(self._gaps(), self._foreign, kernels)
        for kernel in sorted(kernels):
            self.changes += doubts.rivals(kernel)
            self.placed.update(filter(self._versions.is_unchanged, self._mirror.defining(kernel)))

    @property
    def edited_files(self) -> list[File]:
        return [file for _, file in self._edited]

    def edited(self) -> str:
        """The source with each file as it is now."""
        text, statements = self._code.text, self._code.statements
        for place, file in sorted(self._edited, key=lambda each: -each[0].start):
            before = text[: statements[place.start - 1].end] + "\n" if place.start else ""
            text = f"{before}{self._current(place, file)}\n{text[statements[place[-1]].end :]}"
        return text
