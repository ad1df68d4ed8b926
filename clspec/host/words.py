"""Which host files hold which words."""

import marshal
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from itertools import islice, repeat
from operator import add
from typing import NamedTuple

from clspec.ctext.lex import read_text, word_set
from clspec.host.c.pastes import Paste, pasted, pastes_in
from clspec.model import SourceFile
from clspec.sources import Tree
from clspec.workspace import Workspace

_LAUNCH = re.compile(rb"Enqueue(?:NDRangeKernel|Task)")
_LAUNCH_WORD = b":Enqueue"  # stands for every name that holds that
# All that the number of files with a word means to a lookup is where it lies among these.
# A name that no header declares is looked for in at most `MAX_SEARCHED` files. Of the files
# that are not included, headers are searched up to `MAX_IN_HEADERS`, and sources up to `MAX_IN_SOURCES`.
FEW_FILES, FEW_USERS, MAX_SEARCHED, MAX_IN_HEADERS, MAX_IN_SOURCES = HOLDER_LIMITS = 4, 8, 48, 200, 1000
MAX_INCLUDERS = 3  # one inside the other, that are followed from a header to a source
_MAX_SCANS = 24  # of all files for one word each, which take as long as indexing every word
_KEPT_TEXTS = 16
_PAGE = 32  # words
_LAST_DIGIT = ord("9")
_FRAGMENTS = (".inl", ".inc", ".ipp", ".tpp", ".txx", ".tcc")
_SECOND_HALF = re.compile(r"(?:[-_](?:inl|impl)\.h\w*|\.h[xp]+)$")  # of a header, which includes it at its end
# Projects often keep a copy of the bindings or of Boost. It means no more than an installed one.
LIBRARIES = re.compile(r"(?:^|/)(?:(?:cl2?|opencl)\.hpp$|(?:CL|OpenCL)/(?:cl|opencl)\w*\.h$|boost/.*\.(?:[hi]pp|h)$)")
_LIBRARY_NOTICES = (b"The Khronos Group Inc", b"Boost Software", b"boost.org/LICENSE")
_INCLUDE = re.compile(rb'include[ \t]*["<](?:[^">\n]*[/\\])?([^">\n]*)')
_ODD_INCLUDE = re.compile(
    rb'include[ \t]*"([\w/]+|[^"\n\0]+\.(?!(?:h|hh|hpp|hxx|c|cc|cpp|cxx|cu|cuh|cl|inc|inl|ipp|tpp)")\w+)"'
)
_BASES = re.compile(rb"(?:class|struct)\s[^;{}():]{1,200}[:(]([^;{})]{1,400})")
_DEFINES_CLASS = re.compile(rb"(?:class|struct)\s+(?:\w++\s+)?(?!final\b)(\w++)\s*+(?:final\b|\{|:(?!:))")
_ALIASED = (
    re.compile(rb"typedef\s[\w\s:]{0,200}?\b(\w++)\s*+(?:<[^;{}]{0,400}>\s*+)?\w++\s*+;"),
    re.compile(rb"using\s++\w++\s*+=[\w\s:]{0,200}?\b(\w++)\s*+[<;]"),
)
_SET_ATTRIBUTE = re.compile(rb"\.(?<!self\.)\w++(?= *=[^=])")
_SET_ANY = re.compile(rb"setattr\(\s*(?:\w+\.)*(\w+)\s*,")
_BINDS = re.compile(rb"auto\s*&&?\s*\[")
_MIXIN = re.compile(
    rb"template\s*<[^<>;{]*?\b(?:class|typename)\s+(\w+)[^<>;{]*>\s*(?:class|struct)\s[^;{:]*:[^;{<]*\b\1\s*[,{]"
)
MIXIN_WORD = ":<>"  # stands for a class that derives from its template parameter
BINDING_WORD = ":[]"  # stands for a structured binding by reference


class _Spelled(NamedTuple):
    words: bytes = b""  # each between two line feeds; empty for the headers of `LIBRARIES`
    odd_includes: Sequence[bytes] = ()
    pastes: Sequence[Paste] = ()


class Asked(NamedTuple):
    """The words that analyses asked about. A string of marks has one character for each file, its number."""

    stamps: Mapping[str, int] = {}  # of the files, in order
    spelled: Mapping[bytes, str] = {}
    held: Mapping[str, str] = {}  # also by pasting
    abroad: Mapping[str, frozenset[str]] = {}  # see `Words.abroad`


def _spelled(file: SourceFile) -> _Spelled:
    """With `#name` for each included file, `{name` for each class, `:name` for each base, and `:=name` for each alias.

    Python has `.name` for each attribute that it sets in another object than `self`, and `.*name` for each
    object that it gives to `setattr`.
    """
    with open(file.path, "rb") as stream:
        data = stream.read()
    if LIBRARIES.search(file.name) and any(notice in data for notice in _LIBRARY_NOTICES):
        return _Spelled()
    words = {word for word in word_set(data) if word[0] > _LAST_DIGIT}
    words.update([_LAUNCH_WORD] * bool(_LAUNCH.search(data)), (b"#" + name.lower() for name in _INCLUDE.findall(data)))
    if b"class" in words or b"struct" in words:
        words.update([MIXIN_WORD.encode()] if b"template" in words and _MIXIN.search(data) else ())
        words.update(b":" + word for bases in _BASES.findall(data) for word in word_set(bases))
    if file.kind == "python":
        words.update(_SET_ATTRIBUTE.findall(data), (b".*" + one for one in _SET_ANY.findall(data)))
        return _Spelled(b"\n%b\n" % b"\n".join(words))
    words.update(
        b"{" + name for name in (_DEFINES_CLASS.findall(data) if b"class" in words or b"struct" in words else ())
    )
    words.update(b":=" + name for pattern in _ALIASED for name in pattern.findall(data))
    words.update([BINDING_WORD.encode()] if _BINDS.search(data) else ())
    pastes = list(pastes_in(data.decode("latin-1"))) if b"##" in data else []
    return _Spelled(b"\n%b\n" % b"\n".join(words), _ODD_INCLUDE.findall(data), pastes)


def _oddly_named(tree: Tree, includer: SourceFile, targets: Iterable[bytes]) -> Iterator[SourceFile]:
    """The files that it includes, and that are not scanned because of their suffix."""
    for target in targets:
        for directory in (os.path.dirname(includer.path), *tree.directories):
            file = tree.lookup(os.path.join(directory, os.fsdecode(target.replace(b"\\", b"/"))))
            if file and file.name not in tree.files and tree.is_inside(file):
                yield file
                break


def _encoded(word: str) -> bytes:
    return word.encode(errors="surrogateescape")


def language_of(file: SourceFile) -> str:
    return "python" if file.kind == "python" else "c"


def include_word(file: str) -> str:
    return "#" + file.rpartition("/")[2].lower()


def word_of(name: str) -> str:
    """The word that a definition of the name holds."""
    return "operator" if name.startswith("operator") and not name.isidentifier() else name


class Words:
    def __init__(self, tree: Tree, workspace: Workspace, before: Asked) -> None:
        self.files: dict[str, SourceFile] = {}
        self._read = lru_cache(_KEPT_TEXTS)(read_text)
        self._texts: dict[str, bytes] = {}  # the words of each file, by its mark
        pastes: dict[Paste, None] = {}
        pending = [file for file in tree.files.values() if file.kind != "kernel"]
        while pending:
            odd: dict[SourceFile, None] = {}
            for file, found in zip(pending, workspace.map("words", _spelled, pending), strict=True):
                if found.words:
                    self._texts[chr(len(self.files))], self.files[file.name] = found.words, file
                    odd |= dict.fromkeys(_oddly_named(tree, file, found.odd_includes))
                    pastes |= dict.fromkeys(found.pastes)
            pending = [file for file in odd if file.name not in self.files]
        self._names, self._before = list(self.files), before
        self._spelled = self._carried_over(before) if list(before.stamps) == self._names else {}
        self._scans_left = _MAX_SCANS if self._spelled else 0
        self._pasting: dict[str, str] = defaultdict(str)
        self.pasted: dict[tuple[str, str], list[tuple[int, Paste]]] = {}  # by file and name
        self._add_pasted(pastes, workspace)
        self._held = {word: self._holding(word) for word in before.held}
        self._foreign, self._workspace = list(tree.foreign.values()), workspace
        self._abroad = {name: self._naming_abroad(name) for name in before.abroad}
        self._sets: dict[str, dict[str, None]] = {}
        sources = (
            name
            for name, file in self.files.items()
            if file.kind == "c" or name.endswith(_FRAGMENTS) or name in tree.extra or self._is_second_half(name)
        )
        # Code that is included, and so sees what its includer sees.
        self.fragments = dict.fromkeys(name for name in sources if self._marks(_encoded(include_word(name))))

    def _is_second_half(self, name: str) -> bool:
        twins = {_SECOND_HALF.sub(suffix, name) for suffix in (".h", ".hpp")}.difference([name]) & self.files.keys()
        return bool(twins) and any(
            self._names[ord(mark)] in twins for mark in self._marks(_encoded(include_word(name)))
        )

    def _carried_over(self, before: Asked) -> dict[bytes, str]:
        spelled = dict(before.spelled)
        for (mark, text), file in zip(self._texts.items(), self.files.values(), strict=True):
            words = set(text.split(b"\n")) if file.stamp != before.stamps[file.name] else None
            for word, marks in spelled.items() if words else ():
                if words and (mark in marks) != (word in words):
                    spelled[word] = "".join(sorted({*marks} ^ {mark}))
        return spelled

    @cached_property
    def _index(self) -> tuple[list[bytes], list[bytes]]:
        """The first word of each page, and the pages. Few words are ever looked up, so they stay packed."""
        found: dict[bytes, str] = {}
        for mark, text in self._texts.items():
            words = text[1:-1].split(b"\n")
            found.update(zip(words, map(add, map(found.get, words, repeat("")), repeat(mark)), strict=True))
        words = [b"", *sorted(found)]
        pages = (words[at : at + _PAGE] for at in range(0, len(words), _PAGE))
        return words[::_PAGE], [marshal.dumps(dict(zip(page, map(found.get, page), strict=True))) for page in pages]

    def _indexed(self, word: bytes) -> str:
        firsts, pages = self._index
        return str(marshal.loads(pages[bisect_right(firsts, word) - 1]).get(word, ""))

    def _marks(self, word: bytes) -> str:
        if word and word not in self._spelled:
            self._scans_left, line = self._scans_left - 1, b"\n%b\n" % word
            scanned = (mark for mark, text in self._texts.items() if line in text)
            self._spelled[word] = self._indexed(word) if self._scans_left < 0 else "".join(scanned)
        return self._spelled.get(word, "")

    def _holding(self, word: str) -> str:
        marks = self._marks(_encoded(word))
        return "".join(dict.fromkeys(marks + self._pasting[word])) if word in self._pasting else marks

    def _add_pasted(self, pastes: Iterable[Paste], workspace: Workspace) -> None:
        """Only names that some file also spells out can matter."""
        used: dict[str, dict[str, list[Paste]]] = defaultdict(lambda: defaultdict(list))
        for paste in pastes:
            for mark in self._marks(paste.macro.encode()):
                used[mark][paste.macro].append(paste)
        marks = {self._names[ord(mark)]: mark for mark in sorted(used)}

        def work(file: SourceFile) -> list[tuple[str, int, Paste]]:
            return list(pasted(used[marks[file.name]], self.read(file.name)))

        keys = [ascii(list(used[mark].values())) for mark in marks.values()]
        made = workspace.each("pasted", work, [self.files[name] for name in marks], keys, "here")
        for (name, mark), listed in zip(marks.items(), made, strict=True):
            for word, at, paste in listed:
                if self._marks(word.encode()):
                    self.pasted.setdefault((name, word), []).append((at, paste))
                    self._pasting[word] += mark

    def asked(self) -> Asked:
        return Asked({name: file.stamp for name, file in self.files.items()}, self._spelled, self._held, self._abroad)

    def moved(self) -> Iterator[tuple[str, set[str], int]]:
        """Each word that was asked about, the files that have gained or lost it since, and how many had it."""
        names = list(self._before.stamps)
        is_numbered_alike = names == self._names
        for word, marks in self._before.held.items():
            if marks != self._held[word] or not is_numbered_alike:
                old, new = [names[ord(mark)] for mark in marks], list(self.files_with(word))
                yield from [(word, {*old} ^ {*new}, len(old))] * (old != new)

    def files_with(self, word: str) -> Collection[str]:
        if word not in self._sets:
            marks = self._held[str(word)] = self._holding(word)
            self._sets[word] = {self._names[ord(mark)]: None for mark in marks}
        return self._sets[word]

    def abroad(self, word: str) -> frozenset[str]:
        """The suffixes of the files in other languages that hold it."""
        if word not in self._abroad:
            self._abroad[str(word)] = self._naming_abroad(word)
        return self._abroad[word]

    def _naming_abroad(self, word: str) -> frozenset[str]:
        line = b"\n%b\n" % _encoded(word)
        return frozenset(suffix for suffix, words in self._foreign_words.items() if line in words)

    @cached_property
    def _foreign_words(self) -> dict[str, bytes]:
        found = defaultdict[str, set[bytes]](set)
        for file, spelled in zip(
            self._foreign, self._workspace.map("foreign words", _spelled, self._foreign), strict=True
        ):
            found[os.path.splitext(file.name)[1]].update(spelled.words.split())
        return {suffix: b"\n%b\n" % b"\n".join(words) for suffix, words in found.items()}

    def read(self, name: str) -> str:
        return self._read(self.files[name].path)

    def launch_words(self) -> Iterator[str]:
        """The names that have `EnqueueNDRangeKernel` or `EnqueueTask` in them."""
        for text in map(self._texts.__getitem__, self._marks(_LAUNCH_WORD)):
            for match in _LAUNCH.finditer(text):
                word = text[text.rfind(b"\n", 0, match.start()) + 1 : text.find(b"\n", match.end())]
                yield from [word.decode()] * (word[0] not in b"#:.{")

    def holders_in_sight(self, word: str, homes: Sequence[str]) -> list[str]:
        """The files with a word that may include one of `homes`. A rare word, or no `homes`, gives all that have it."""
        holders = self.files_with(word)
        if not homes or len(holders) <= FEW_FILES:
            return list(holders)
        seen = set(islice(self.including(homes), len(holders) + 1))
        return [name for name in holders if name in seen or len(seen) > len(holders) or self._is_inside(name, seen)]

    def lacking(self, kind: str) -> list[str]:
        """The C++ sources that name a class, and include no file that defines it. The build may force one on them."""
        definers = list(self.files_with("{" + kind))
        sources = [name for name in self.files_with(kind) if self.files[name].kind == "c" and not name.endswith(".c")]
        seen = {*self.including(definers), *self.fragments} if sources and definers else set(sources)
        return [name for name in sources if name not in seen]

    def _is_inside(self, name: str, files: Set[str], depth: int = MAX_INCLUDERS) -> bool:
        """A header may rely on what its includer sees, and its templates may be given any type."""
        includers = self.files_with(include_word(name)) if depth and self.files[name].kind == "header" else ()
        if name in self.fragments or not files.isdisjoint(includers):
            return True
        return any(self._is_inside(other, files, depth - 1) for other in islice(includers, FEW_FILES))

    def including(self, homes: Sequence[str]) -> Iterator[str]:
        """Those files, and the ones that may include one of them at any depth."""
        names = list(dict.fromkeys(homes))
        seen = set(names)
        yield from list(names)
        for name in names:
            fresh = [other for other in self.files_with(include_word(name)) if other not in seen]
            names += fresh
            seen.update(fresh)
            yield from fresh
