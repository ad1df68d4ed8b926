"""The user's kernel files and headers, as `gen` read them. It needs only OUT, and uses SRC where that is at hand."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import TypeVar

from clspec.captured.layout import is_captured
from clspec.ctext import lex
from clspec.ctext.statements import Code, Declaration
from clspec.model import InputError, Location, without_insertions
from clspec.runtime.nearby import files_under
from clspec.runtime.origins import Origin, fingerprint
from clspec.sources import kind_of
from clspec.targets.table import Table

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\r\n]+)[">]', re.M)

_RAW_STRING = re.compile(r'\bR"\w*\(')
_HOST_SECONDS = 2.0
_T = TypeVar("_T")


def _parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")[::-1]


def shared_ending(one: str, other: str) -> int:
    """How many names two paths have in common at their ends."""
    pairs = list(zip(_parts(one), _parts(other), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _nearest(path: str, others: Iterable[tuple[str, _T]]) -> list[_T]:
    """Of the things that have a path with this one's file name, those whose paths end most like it."""
    scored = [(shared_ending(path, other), each) for other, each in others]
    best = max((score for score, _ in scored), default=0)
    return [each for score, each in scored if score == best > 0]


class File:
    def __init__(self, name: str, path: str, text: str) -> None:
        self.name, self.path, self.code = name, path, Code(text)

    @cached_property
    def declarations(self) -> list[Declaration]:
        return self.code.declarations()

    @cached_property
    def names(self) -> set[str]:
        return {each.name for each in self.declarations if each.name}

    def is_unchanged(self, origins: Sequence[Origin]) -> bool:
        """Whether the capture saw it as it is now."""
        seen = _nearest(self.path, ((each.path, each.fingerprint) for each in origins))
        return bool(seen) and fingerprint(self.code.text) in seen


class Mirror:
    def __init__(self, table: Table) -> None:
        self._folder, self._roots, self._sources = table.mirror, table.settings.roots, table.source_files()
        self._table = table.path
        hosts = {each.where.file for each in table.kernels if each.embedded}
        self._names = [name for name in table.files if not is_captured(name) and name not in hosts]
        self.embedded = {each.name for each in table.kernels if each.embedded}
        self._defining: dict[str, list[str]] = defaultdict(list)
        for kernel in table.kernels:
            self._defining[kernel.name].append(kernel.where.file)
        self.host_has = cache(lambda pattern: bool(re.search(pattern, self._host_text)))

    def _read(self, name: str) -> str:
        try:
            text = lex.read_text(path := os.path.join(self._folder, name))
        except OSError as error:
            raise InputError("table-unreadable", Location(self._table), f"{path}: {error.strerror}") from None
        return without_insertions(text).removeprefix(lex.BOM)

    @cached_property
    def files(self) -> dict[str, File]:
        """Less those that are strings of host code."""
        paths = {name: os.path.join(self._roots[0], name) for name in self._names}
        paths |= {name: each.path for name, each in self._sources.items()}
        texts = {name: self._read(name) for name in self._names}
        return {name: File(name, paths[name], text) for name, text in texts.items() if not _RAW_STRING.search(text)}

    @cached_property
    def _by_base(self) -> dict[str, list[File]]:
        found = defaultdict(list)
        for name, file in self.files.items():
            found[posixpath.basename(name)].append(file)
        return found

    @cached_property
    def included(self) -> set[File]:
        return {header for file in self.files.values() for _, header in self.headers(file)}

    @cached_property
    def _host_text(self) -> str:
        paths = (each.path for each in files_under(self._roots, _HOST_SECONDS))
        mirrored = {os.path.realpath(each.path) for each in self.files.values()}
        hosts = (path for path in paths if kind_of(path) not in (None, "kernel") and path not in mirrored)
        return "\n".join(lex.read_text(path) for path in hosts if os.access(path, os.R_OK))

    def defining(self, kernel: str) -> list[File]:
        return [self.files[name] for name in dict.fromkeys(self._defining.get(kernel, ())) if name in self.files]

    def namesakes(self, path: str) -> list[File]:
        """The files that a path of another checkout or machine may mean."""
        return _nearest(path, ((each.path, each) for each in self._by_base.get(_parts(path)[0], ())))

    def headers(self, file: File) -> Iterator[tuple[str, File]]:
        """Each name that it includes, with the file of that name."""
        for target in INCLUDE.findall(lex.blank_comments(file.code.text)):
            beside = os.path.normpath(os.path.join(os.path.dirname(file.path), target))
            yield from ((target, each) for each in self.namesakes(beside)[:1])

    def is_newer(self, file: File, than: float) -> bool | None:
        """None if SRC is not here to tell."""
        return os.path.getmtime(file.path) >= than if file.name in self._sources else None
