"""Finds the files that `#include` lines name, with no build system at hand."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from clspec.kernels.scope import MacroTable, Source
from clspec.model import SourceFile
from clspec.sources import Tree

_QUOTED = re.compile(r'"([^"]+)"|<([^>]+)>')
_PATH_LIKE = re.compile(r"[\w./-]+\.\w+", re.A)


def nearest(name: str, others: Iterable[str]) -> list[str]:
    """Those of `others` that share the most directories with `name`."""
    found, end = list(others), 0
    while (end := name.find("/", end) + 1) and (nearer := [other for other in found if other.startswith(name[:end])]):
        found = nearer
    return list(dict.fromkeys(found))


def by_distance(name: str, others: Sequence[str]) -> Iterator[list[str]]:
    """All of `others`, in groups that share ever fewer directories with `name`."""
    while group := nearest(name, others):
        yield group
        taken = set(group)
        others = [other for other in others if other not in taken]


class FileFinder:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.tried: set[str] = set()  # the paths that hold no scanned file
        self.by_base: dict[str, list[str]] = defaultdict(list)
        for name in tree.files:
            self.by_base[name.rpartition("/")[2].lower()].append(name)

    def search(self, includer: SourceFile, target: str, directories: Sequence[str], exact: bool) -> list[SourceFile]:
        name = target.encode("latin-1").decode(sys.getfilesystemencoding(), "surrogateescape")
        parts = name.replace("\\", "/").split("/")
        for start in range(1 if exact else len(parts)):
            for directory in (os.path.dirname(includer.path), *directories, *self.tree.directories):
                file = self.tree.lookup(path := os.path.join(directory, "/".join(parts[start:])))
                if not file or file.name not in self.tree.files:
                    self.tried.add(os.path.normpath(path))
                if file:
                    return [file]
        tail = "/" + "/".join(part for part in parts if part not in (".", "..")).lower()
        names = [n for n in self.by_base.get(parts[-1].lower(), ()) if not exact or f"/{n}".lower().endswith(tail)]
        return [self.tree.files[name] for name in nearest(includer.name, names)]


class IncludeFinder:
    def __init__(self, tree: Tree, include_dirs: Sequence[str], macros: MacroTable) -> None:
        self.files, self.macros = FileFinder(tree), macros
        self.directories = list(map(os.path.abspath, include_dirs))
        self.known: dict[tuple[str, str], list[SourceFile]] = {}

    def find(self, source: Source, text: str) -> list[SourceFile]:
        """The files that `#include text` may mean."""
        directory = os.path.dirname(source.file.path)
        if (directory, text) in self.known:
            return self.known[directory, text]
        quoted = quoted_name(text)
        targets = [quoted] if quoted else computed_names(self.macros, source, text)
        found = [
            f for target in targets for f in self.files.search(source.file, target, self.directories, bool(quoted))
        ]
        if quoted or _PATH_LIKE.search(text):  # Any other depends on the source's macros.
            self.known[directory, text] = found
        return found


def quoted_name(text: str) -> str:
    """The name in `#include text`, if it is written there."""
    match = _QUOTED.match(text)
    return match[1] or match[2] if match else ""


def computed_names(macros: MacroTable, source: Source, text: str) -> list[str]:
    """File names in a computed include, or in its macros. Their directory often comes from an option."""
    texts, seen = [text], set[str]()
    found: list[str] = []
    for text in texts:
        found += (paths := _PATH_LIKE.findall(text))
        words = set() if paths else set(re.findall(r"\w+", text)) - seen
        seen |= words
        texts += sorted({body for word in words for body in macros.bodies(source, word)})
    return found
