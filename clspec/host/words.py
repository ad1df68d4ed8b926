"""Which host files hold which words."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import repeat
from operator import add

from clspec.ctext.lex import read_text, word_set
from clspec.host.c.pastes import Paste, pasted, pastes_in
from clspec.host.edits import checksum
from clspec.model import SourceFile
from clspec.sources import Tree

LAUNCH_WORD = b"EnqueueNDRangeKernel"  # stands for every name that holds it
FEW_FILES = 4
_FRAGMENTS = (".inl", ".inc", ".ipp", ".tpp", ".txx")
# The bindings' own headers, which projects often keep a copy of.
BINDINGS = re.compile(r"(?:^|/)(?:cl2?|opencl)\.hpp$|(?:^|/)(?:CL|OpenCL)/(?:cl|opencl)\w*\.h$|(?:^|/)boost/compute/")
_INCLUDE = re.compile(rb'include[ \t]*["<](?:[^">\n]*[/\\])?([^">\n]*)')
_ODD_INCLUDE = re.compile(
    rb'include[ \t]*"([^"\n\0]+\.(?!(?:h|hh|hpp|hxx|c|cc|cpp|cxx|cu|cuh|cl|inc|inl|ipp|tpp)")\w+)"'
)
_BASES = re.compile(rb"(?:class|struct)\s[^;{}():]{1,200}[:(]([^;{})]{1,400})")


def words_in(data: bytes) -> set[bytes]:
    """Also `#name` for each file that is included, and `:name` for each base class."""
    words = word_set(data)
    words.update(b"#" + name.lower() for name in _INCLUDE.findall(data))
    if b"class" in words or b"struct" in words:
        words.update(b":" + word for bases in _BASES.findall(data) for word in word_set(bases))
    return words | {LAUNCH_WORD} if LAUNCH_WORD in data else words


def _oddly_named(tree: Tree, includer: SourceFile, data: bytes) -> Iterator[SourceFile]:
    """The files that it includes, and that are not scanned because of their suffix."""
    for target in _ODD_INCLUDE.findall(data):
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
    def __init__(self, tree: Tree) -> None:
        self.files = {name: file for name, file in tree.files.items() if file.kind != "kernel"}
        # A string has one character for each file, its number. That is a third of a list's size, and no work for `gc`.
        self._holders: dict[bytes, str] = {}
        self._names: list[str] = []
        self.texts_read: set[str] = set()
        self.pastes: list[Paste] = []
        pending = list(self.files.items())
        for name, file in pending:
            with open(file.path, "rb") as stream:
                data = stream.read()
            words = words_in(data)
            if BINDINGS.search(name) and not words.isdisjoint((b"Khronos", b"Boost")):
                del self.files[name]
                continue
            self._add(chr(len(self._names)), words)
            self._names.append(name)
            for other in _oddly_named(tree, file, data) if file.kind != "python" else ():
                pending += [(other.name, other)] * (other.name not in self.files)
                self.files.setdefault(other.name, other)
            if b"##" in data and file.kind != "python":
                self.texts_read.add(name)
                self.pastes += pastes_in(data.decode("latin-1"))
        self._sets: dict[str, dict[str, None]] = {}
        self.pasted: dict[tuple[str, str], list[tuple[int, Paste]]] = {}  # by file and name
        self._add_pasted()
        sources = (
            name
            for name, file in self.files.items()
            if file.kind == "c" or name.endswith(_FRAGMENTS) or name in tree.extra
        )
        # Code that is included, and so sees what its includer sees.
        self.fragments = dict.fromkeys(name for name in sources if _encoded(include_word(name)) in self._holders)

    def _add(self, mark: str, words: Collection[bytes]) -> None:
        marked = map(add, map(self._holders.get, words, repeat("")), repeat(mark))
        self._holders.update(zip(words, marked, strict=True))

    def _holding(self, word: bytes) -> list[str]:
        return [self._names[ord(mark)] for mark in self._holders.get(word, "")]

    def _add_pasted(self) -> None:
        """Only names that some file also spells out can matter."""
        by_macro = defaultdict(list)
        for paste in dict.fromkeys(self.pastes):
            by_macro[paste.macro].append(paste)
        by_file: dict[str, dict[str, list[Paste]]] = defaultdict(dict)
        for macro, pastes in by_macro.items():
            for mark in self._holders.get(macro.encode(), ""):
                by_file[mark][macro] = pastes
        for mark, macros in sorted(by_file.items()):
            name = self._names[ord(mark)]
            for word, at, paste in pasted(macros, self.read(name)):
                if marks := self._holders.get(word.encode()):
                    self.pasted.setdefault((name, word), []).append((at, paste))
                    self._add(mark, [word.encode()] * (mark not in marks))

    def files_with(self, word: str) -> Collection[str]:
        if word not in self._sets:
            self._sets[str(word)] = dict.fromkeys(self._holding(_encoded(word)))
        return self._sets[word]

    def read(self, name: str) -> str:
        self.texts_read.add(name)
        return read_text(self.files[name].path)

    def holders(self, asked: Iterable[bytes]) -> dict[str, int]:
        """For each file, a checksum of those of the words that it holds."""
        held: dict[str, list[bytes]] = {name: [] for name in self.files}
        for word in asked:
            for name in self._holding(word):
                held[name].append(word)
        return {name: checksum(words) for name, words in held.items()}

    def containing(self, part: bytes) -> Iterable[str]:
        """The names that have this in them."""
        return (word.decode() for word in self._holders if part in word and word != part and word[0] not in b"#:")

    def holders_in_sight(self, word: str, homes: Sequence[str]) -> list[str]:
        """The files with a word that may include one of `homes`. A rare word, or no `homes`, gives all that have it."""
        holders = self.files_with(word)
        if not homes or len(holders) <= FEW_FILES:
            return list(holders)
        names = list(dict.fromkeys(homes))
        seen = set(names)
        for name in names:
            if len(names) > len(holders):
                return list(holders)
            fresh = [other for other in self.files_with(include_word(name)) if other not in seen]
            names += fresh
            seen.update(fresh)
        return [name for name in holders if name in seen or name in self.fragments]
