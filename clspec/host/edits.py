"""Tells what the edits since the last analysis can have changed, by comparing each edited file piece by piece.

A changed body concerns the work whose digest of it has changed. Any other change concerns a name, and with it each
piece that mentions the name: a body, or a declaration whose own names are then changed too.
"""

import marshal
import posixpath
import zlib
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from clspec.host.budget import rough_size
from clspec.host.c.text import occurrences
from clspec.host.floor.layout import Layout
from clspec.host.index import Digests, Index
from clspec.host.memo import Past, body_read, file_read, holders_read, words_read
from clspec.host.symbols import Depth, Piece, Unit, module_name
from clspec.host.words import HOLDER_LIMITS, Asked, include_word, word_of

_MAX_NAMES = 200  # With more changed ones, little is left to reuse.
_MAX_COMPARED = 1000  # items, beyond which common ones start no match


class Outline(NamedTuple):
    """What is kept of a file that an analysis opened. It holds names, and none of the text."""

    depth: int = Depth.WORDS
    pieces: bytes = zlib.compress(marshal.dumps(()))


class History(NamedTuple):
    """What an analysis leaves to the next."""

    asked: Asked = Asked()
    common: object = None  # what all of its work rests on
    past: Past = Past()
    outlines: Mapping[str, Outline] = {}
    origins: Mapping[str, Sequence[int]] = {}  # see `Codec.follow`
    pasted_by: Mapping[str, set[str]] = {}
    glanced: Set[tuple[str, str]] = frozenset()
    digests: Mapping[str, Digests] = {}
    sizes: Mapping[str, int] = {}
    lines_used: int = 1 << 30  # Lines that an edit adds are numbered from here.


class _Name(NamedTuple):
    text: str
    is_python: bool
    is_macro: bool


class _TooWide(Exception):
    """An edit may have changed anything."""


def _is_python(file: str) -> bool:
    return file.lower().endswith(".py")


def _named(piece: Piece) -> tuple[str, ...]:
    return *piece.names, *piece.leaks, *(name for name, *_ in piece.sets)


def _common_length(one: Sequence[object], other: Sequence[object]) -> int:
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """The positions of equal items, in order."""
    start = _common_length(old, new)
    tail = _common_length(old[start:][::-1], new[start:][::-1])
    before, after = old[start : len(old) - tail], new[start : len(new) - tail]
    middle = SequenceMatcher(None, before, after, autojunk=len(after) > _MAX_COMPARED)
    blocks = [(start + a, start + b, count) for a, b, count in middle.get_matching_blocks()]
    for a, b, count in ((0, 0, start), *blocks, (len(old) - tail, len(new) - tail, tail)):
        yield from zip(range(a, a + count), range(b, b + count), strict=True)


def _moves_between(moves: Mapping[int, int], old_sums: bytes, new_sums: bytes) -> Iterator[tuple[int, int]]:
    """Of the equal lines between those whose moves are known."""
    old, new = array("I", old_sums), array("I", new_sums)
    for (a, b), (a_end, b_end) in pairwise([(0, 0), *sorted(moves.items()), (len(old) + 1, len(new) + 1)]):
        if a_end > a + 1 and b_end > b + 1:
            yield from ((a + 1 + n, b + 1 + m) for n, m in _matches(old[a : a_end - 1], new[b : b_end - 1]))


class Edits:
    def __init__(self, index: Index, before: History) -> None:
        """Lets the index's memo replay all work that no edit has reached."""
        self.index, self.before = index, before
        includers = {name: list(index.files_with(include_word(name))) for name in index.fragments}
        self._common = index.launchers.scopes, index.launchers.words, index.launchers.macros, includers
        self._sizes = {name: rough_size(file) for name, file in index.files.items()}
        self._shared = {name for names in includers.values() for name in names}  # Their fragments see what they see.
        self._outlines, self._origins, self._lines_used = dict(before.outlines), dict(before.origins), before.lines_used
        self._pieces = cache(
            lambda file: [Piece(*one) for one in marshal.loads(zlib.decompress(self._outline(file).pieces))]
        )
        self._text = cache(lambda file: "\n".join(index.lines(file)))
        self._digests, self._edited = dict(before.digests), list[str]()
        self._rewritten: set[tuple[str, str]] = set()  # the files and names of the functions whose text is changed
        self._reads: set[str] = set()
        self._names: list[_Name] = []  # that are changed
        self._redefined: dict[str, set[str]] = {}  # the files in which a macro is changed, with "" if it came or went
        self._replaced: set[str] = set()  # the files of which everything counts as changed
        try:
            self._compare_all()
        except _TooWide:
            self.before, self._outlines, self._origins = History(), {}, {}
        else:
            index.memo.codec.follow(self._origins)
            index.digests = self._digests
            for file in filter(self._digests.__contains__, self._edited):
                self._reads.update(self._changed_digests(file))
            index.memo.resume(before.past, self._reads)
            index.glanced |= before.glanced
            for name, macros in before.pasted_by.items():
                index.pasted_by.setdefault(name, set()).update(macros)
        index.before_shrink = self._keep_outline  # Later, its text would have to be read again.

    def history(self) -> History:
        """Once the analysis is done."""
        index = self.index
        for unit in list(index.units.values()):
            self._keep_outline(unit)
        past = index.memo.past()
        return History(
            index.asked(),
            self._common,
            past,
            self._outlines,
            self._origins,
            index.pasted_by,
            index.glanced,
            index.digests,
            self._sizes,
            self._lines_used,
        )

    def _outline(self, file: str) -> Outline:
        return self._outlines.get(file) or Outline()

    def _keep_outline(self, unit: Unit) -> None:
        if unit is self.index.units.get(unit.name) and unit.depth() > self._outline(unit.name).depth:
            self._outlined(unit.name, unit.depth())

    def _outlined(self, file: str, depth: int) -> list[Piece]:
        pieces = list(self.index.named(file).pieces(Depth(depth)))
        self._outlines[file] = Outline(int(depth), zlib.compress(marshal.dumps(list(map(tuple, pieces))), 1))
        return pieces

    def _compare_all(self) -> None:
        index, stamps = self.index, self.before.asked.stamps
        is_resized = any(self._sizes.get(name, size) != size for name, size in self.before.sizes.items())
        if is_resized or self._common != self.before.common or index.asked().abroad != self.before.asked.abroad:
            raise _TooWide
        for name in stamps.keys() ^ index.files.keys():
            module = posixpath.basename(name.removesuffix(".py").removesuffix("/__init__")) * name.endswith(".py")
            if index.files_with(include_word(name)) or index.files_with(module):
                raise _TooWide
        moved: dict[str, set[str]] = defaultdict(set)
        for word, files, count in list(index.moved()):
            self._reads.add(holders_read(word))
            is_changed = word.isidentifier() and self._is_found_otherwise(word, count)
            self._names += [_Name(word, is_python, False) for is_python in (False, True) if is_changed]
            for file in files:
                moved[file].add(word)
        for name in sorted({*stamps, *index.files}):
            if name not in index.files or index.files[name].stamp != stamps.get(name):
                self._edited.append(name)
                self._compare(name)
                self._look_for_news(name, moved[name])
        done = set[_Name]()
        for one in self._names:
            if not one.text.isidentifier() or len(done) > _MAX_NAMES:
                raise _TooWide
            if one not in done:
                done.add(one)
                self._follow(*one)

    def _add(self, file: str, names: Iterable[str], is_macro: bool = False) -> None:
        self._names += [_Name(name, _is_python(file), is_macro) for name in names]

    def _is_found_otherwise(self, word: str, count: int) -> bool:
        """Whether its number of files has passed a limit. With more files, a lookup can only find less."""
        files = self.index.files_with(word)
        passed = bisect_left(HOLDER_LIMITS, len(files)) - bisect_left(HOLDER_LIMITS, count)
        return passed < 0 or (passed > 0 and any(word in piece.names for file in files for piece in self._pieces(file)))

    def _compare(self, file: str) -> None:
        depth, old = self._outline(file).depth, self._pieces(file)
        self._touch(file)
        if file not in self.index.files:
            self._replace(file, old)
            self._outlines.pop(file, None)
            return
        new = self._outlined(file, depth) if depth else []
        self._pieces.cache_clear()
        pairs = [(old[a], new[b]) for a, b in _matches([one[:2] for one in old], [one[:2] for one in new])]
        self._follow_lines(file, pairs)
        for before, after in pairs:
            if before.body != after.body:
                self._rewritten.add((file, after.function))
                self._reads.update([body_read(file, after.function)] * _is_python(file))
                attributes = (name for name, *_ in sorted({*before.sets} ^ {*after.sets}))
                self._add(file, (*after.leaks, *attributes))
        kept = {id(piece) for pair in pairs for piece in pair}
        gone, come = ([piece for piece in pieces if id(piece) not in kept] for pieces in (old, new))
        counts = [Counter(piece.names[0] for piece in pieces if piece.kind == "macro") for pieces in (gone, come)]
        for name in counts[0] | counts[1]:
            self._redefined.setdefault(name, set()).add(file * (counts[0][name] == counts[1][name]))
        if any(piece.kind in ("frame", "if", "ifdef") for piece in (*gone, *come)):
            self._replace(file, [*old, *new])
        self._change(file, [*gone, *come])

    def _changed_digests(self, file: str) -> Iterator[str]:
        """The reads that they stand for."""
        _, bodies, words = self._digests[file]
        if file not in self.index.files:
            del self._digests[file]
            yield from (words_read(file, *question) for question in words)
            return
        layout = Layout(self.index, file)
        for question in [one for one in bodies if (file, one.function) in self._rewritten]:
            old = bodies.pop(question)
            answers = (one.digest(question) for one in self.index.c_unit(file).functions(question.function))
            with suppress(Exception):  # The work that reads the body meets it again.
                bodies.update((question, digest) for digest in answers if digest is not None)
            yield from [body_read(file, question.function)] * (bodies.get(question) != old)
        for asked, digest in list(words.items()):
            if layout.digest(*asked) != digest:
                del words[asked]
                yield words_read(file, *asked)

    def _look_for_news(self, file: str, words: Set[str]) -> None:
        """Code that was never looked at matters only to a lookup that will now find something there.

        `words` are those that the file has gained or lost. A unit of its own leaves it as unread as it was.
        """
        index = self.index
        if file in index.files and self._outline(file).depth < Depth.CODE:
            names = {name for one in index.opened(index.files[file], index).pieces(Depth.CODE) for name in _named(one)}
            asked = self.before.asked.held if _is_python(file) else words
            found = [name for name in names if word_of(name) in asked or (file, name) in self.before.glanced]
            self._add(file, (*found, *(word for word in words if "*" in names and word.isidentifier())))

    def _follow_lines(self, file: str, pairs: Iterable[tuple[Piece, Piece]]) -> None:
        """The lines of a piece that is unchanged keep their numbers, as do a function's head and any equal line."""
        count, old = len(self.index.lines(file)) + 2, self._origins.get(file) or range(self._lines_used)
        origins = self._origins[file] = list(range(self._lines_used, self._lines_used + count))
        self._lines_used += count
        moves: dict[int, int] = {}
        for before, after in pairs:
            kept = range(before.first, (before.last if before.body == after.body else before.head_end) + 1)
            for line in kept:
                if moves.setdefault(line, line + after.first - before.first) != line + after.first - before.first:
                    raise _TooWide  # Pieces that shared a line no longer do.
        if len(set(moves.values())) < len(moves):
            raise _TooWide
        if digests := self._digests.get(file):
            self._digests[file] = digests._replace(lines=self.index.c_unit(file).directives.sums())
            moves |= dict(_moves_between(moves, digests.lines, self._digests[file].lines))
        for line, moved in moves.items():
            origins[moved] = old[line]

    def _touch(self, file: str) -> None:
        self._reads.update((file_read(file), module_name(file)))

    def _change(self, file: str, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            self._reads.add(body_read(file, piece.function))
            self._add(file, _named(piece), piece.kind == "macro")

    def _replace(self, file: str, pieces: Sequence[Piece]) -> None:
        """Only a C or C++ source that no other file sees can be replaced without the rest."""
        source = self.index.files.get(file)
        if pieces and (_is_python(file) or file in self._shared or (source and self.index.is_included(source))):
            raise _TooWide
        self._replaced.add(file)
        self._change(file, pieces)
        for name in (piece.names[0] for piece in pieces if piece.kind == "macro"):
            self._redefined.setdefault(name, set()).add("")

    def _follow(self, name: str, is_python: bool, is_macro: bool) -> None:
        """Marks the pieces that mention a changed name."""
        index = self.index
        self._reads.update((name, holders_read(name)))
        self._names += [_Name(macro, False, True) for macro in self.before.pasted_by.get(name, ()) if not is_python]
        outside = (file for file in self._outlines if file not in index.files)
        for file in [*filter(self._outlines.__contains__, index.files_with(name)), *outside]:
            if _is_python(file) == is_python and (lines := self._mentions(file, name)):
                self._touch(file)
                for piece in self._pieces(file):
                    if piece.first <= lines[-1] and (line := lines[bisect_left(lines, piece.first)]) <= piece.last:
                        self._mentioned(file, piece, name, is_macro, line)

    def _mentions(self, file: str, name: str) -> list[int]:
        """The lines that hold it."""
        text = self._text(file)
        places = occurrences(text, name)
        return list(accumulate((text.count("\n", *span) for span in pairwise([0, *places])), initial=1))[1:]

    def _is_seen(self, file: str, line: int) -> bool:
        """Whether callers that do not enter a function see this line of its head. In Python they see decorators."""
        return not _is_python(file) or self.index.line((file, line)).lstrip().startswith("@")

    def _mentioned(self, file: str, piece: Piece, name: str, is_macro: bool, line: int) -> None:
        self._reads.add(body_read(file, piece.function))
        if piece.kind in ("if", "ifdef"):
            is_decided_anew = piece.kind == "if" or not self._redefined.get(name, set()) <= {file}
            if is_macro and is_decided_anew and file not in self._replaced:
                if file not in self.index.files:
                    raise _TooWide
                old = self._pieces(file)
                self._replace(file, [*old, *self._outlined(file, self._outline(file).depth)])
                self._pieces.cache_clear()
        elif piece.kind == "declaration" and _is_python(file):
            self._reads.update(piece.names)  # A name has no type, so only the code that gives its value is concerned.
        elif not piece.function or (line <= piece.head_end and self._is_seen(file, line)):
            self._add(file, (other for other in piece.names if other != name), piece.kind == "macro")
        elif piece.leaks and any(other.function == name for other in self._pieces(file)):
            self._add(file, [piece.function])  # It may hand a parameter on to one that changes it.
