"""The user's kernel files and headers as they are today. It needs only OUT, and uses SRC where that is at hand."""

import contextlib
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from clspec.ctext.statements import Code, Declaration
from clspec.model import InputError, Location
from clspec.runtime.origins import LARGEST_FILE, Origin, file_text
from clspec.sources import display_name, is_within
from clspec.targets.table import Table
from clspec.verify.host_code import HostCode, changed_at

_RAW_STRING = re.compile(r'\bR"\w*\(')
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


def _code_at(path: str) -> Code | None:
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= LARGEST_FILE:
            return Code(file_text(path))
    return None


class File:
    """One that has a `checksum` is not here to be read, and its code is empty."""

    def __init__(self, name: str, path: str, code: Code, checksum: int | None = None) -> None:
        self.name, self.path, self.code, self.checksum = name, path, code, checksum

    @cached_property
    def declarations(self) -> list[Declaration]:
        return self.code.declarations()

    @property
    def names(self) -> set[str]:
        return self.code.names

    def is_as(self, origin: Origin) -> bool:
        if self.checksum is None:
            return self.code.fingerprint == origin.fingerprint
        return self.checksum == origin.checksum

    def is_unchanged(self, origins: Sequence[Origin]) -> bool:
        """Whether the capture saw it as it is now."""
        return any(map(self.is_as, _nearest(self.path, ((each.path, each) for each in origins))))

    def is_newer(self, than: float) -> bool | None:
        """None if it is not here to tell."""
        return changed_at(self.path) >= than if os.path.isfile(self.path) else None

    def ends(self, path: str) -> bool:
        """Whether a path of another checkout or machine ends in its name."""
        return shared_ending(path, self.path) > self.name.replace("../", "").count("/")

    def is_at(self, path: str) -> bool:
        """Whether the folder of SRC is in that path too."""
        if os.path.isfile(path) and os.path.realpath(path) == os.path.realpath(self.path):
            return True
        return shared_ending(path, self.path) > self.name.replace("../", "").count("/") + ("../" not in self.name)


class Mirror:
    def __init__(self, table: Table) -> None:
        self.folder, self._roots, self._sources = table.mirror, table.settings.roots, table.sources
        self._table = table.path
        hosts = {each.where.file for each in table.kernels if each.embedded}
        self._names = [name for name, each in self._sources.items() if each.checksum is None and name not in hosts]
        self.embedded = {each.name for each in table.kernels if each.embedded}
        self._defining: dict[str, list[str]] = defaultdict(list)
        for kernel in table.kernels:
            self._defining[kernel.name].append(kernel.where.file)
        self._by_base: dict[str, list[str]] = defaultdict(list)
        for name in self._sources:
            self._by_base[posixpath.basename(name)].append(name)
        self._on_disk: dict[str, File] = {}
        self._unread: dict[str, File] = {}

    def _read(self, name: str) -> str:
        try:
            return file_text(path := os.path.join(self.folder, name))
        except OSError as error:
            raise InputError("table-unreadable", Location(self._table), f"{path}: {error.strerror}") from None

    @cached_property
    def files(self) -> dict[str, File]:
        """Those in OUT, less the strings of host code."""
        texts = ((name, self._read(name)) for name in self._names)
        return {n: File(n, self._sources[n].path, Code(text)) for n, text in texts if not _RAW_STRING.search(text)}

    @cached_property
    def _present(self) -> list[str]:
        """The roots that are on this machine. An OUT that was moved may find other folders in their places."""
        paths = [each.path for each in self._sources.values()]
        return [root for root in self._roots if any(is_within(path, root) and os.path.isfile(path) for path in paths)]

    @property
    def has_source(self) -> bool:
        return bool(self._present)

    def _is_in_reach(self, path: str) -> bool:
        """Whether it would be here if it existed."""
        is_outside = not any(is_within(path, root) for root in self._roots)
        is_beside = is_outside and self.has_source and os.path.isdir(os.path.dirname(path))
        return is_beside or any(is_within(path, root) for root in self._present)

    @cached_property
    def stale(self) -> list[File]:
        """The files in OUT whose sources have been edited or removed since `gen`."""

        def is_current(file: File) -> bool:
            try:
                text = file_text(file.path)
            except OSError:
                return not self._is_in_reach(file.path)
            return text == file.code.text or Code(text).joined == file.code.joined

        return [file for file in self.files.values() if not is_current(file)]

    def name_of(self, path: str) -> str:
        return display_name(path, self._roots[0]) if self.has_source and os.path.isabs(path) else path

    def on_disk(self, path: str, name: str = "") -> File | None:
        if path not in self._on_disk and (code := _code_at(path)):
            self._on_disk.setdefault(path, File(name or self.name_of(path), path, code))
        return self._on_disk.get(path)

    def _file(self, name: str) -> File | None:
        path, checksum = self._sources[name]
        if checksum is None:
            return self.files.get(name)
        found = self.on_disk(path, name)
        if found or (self._is_in_reach(path) and not os.path.exists(path)):
            return found
        return self._unread.setdefault(name, File(name, path, Code(""), checksum))

    @cached_property
    def other_headers(self) -> list[File]:
        """Those under SRC that no kernel file includes. Most are the host's own."""
        found = (self.on_disk(each.path, name) for name, each in self._sources.items() if each.checksum is not None)
        return list(filter(None, found))

    def is_mirrored(self, file: File) -> bool:
        return self.files.get(file.name) is file

    def is_listed(self, file: File) -> bool:
        return file.name in self._sources

    def local(self, path: str) -> str | None:
        """Where a path of another checkout or machine lies here, if it ends like a folder of SRC that has sources."""
        folder, name = posixpath.split(path)
        known = ((shared_ending(folder, each), each, depth) for each, depth in self._folders.items())
        best = max(((shared, each) for shared, each, depth in known if shared > depth), default=None)
        return best and os.path.join(best[1], name)

    @cached_property
    def _folders(self) -> dict[str, int]:
        """Each with its depth under SRC."""
        inside = ((name, each.path) for name, each in self._sources.items() if not name.startswith("../"))
        return {os.path.dirname(path): name.count("/") for name, path in inside}

    @cached_property
    def missing_names(self) -> set[str]:
        """The file names in `#include` lines for which `gen` found nothing."""
        return {_parts(target)[0] for file in self.files.values() for target in file.code.includes} - set(self._by_base)

    @cached_property
    def included(self) -> set[File]:
        return {header for file in self.files.values() for _, header in self.headers(file)}

    @cached_property
    def host(self) -> HostCode:
        return HostCode(self._roots, [each.path for each in self.files.values()])

    def defining(self, kernel: str) -> list[File]:
        return [self.files[name] for name in dict.fromkeys(self._defining.get(kernel, ())) if name in self.files]

    def namesakes(self, path: str) -> list[File]:
        """The files that a path of another checkout or machine may mean."""
        files = filter(None, map(self._file, self._by_base.get(_parts(path)[0], ())))
        return _nearest(path, ((each.path, each) for each in files))

    def headers(self, file: File) -> Iterator[tuple[str, File]]:
        """Each name that it includes, with the file of that name."""
        for target in file.code.includes:
            beside = os.path.normpath(os.path.join(os.path.dirname(file.path), target))
            yield from ((target, each) for each in self.namesakes(beside)[:1])
