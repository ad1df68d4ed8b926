"""Puts a captured program's included files into a scratch folder, and points its text and options at them."""

import atexit
import functools
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from clspec.capture.model import Program, relative_path
from clspec.files import has_content, write_if_changed

_ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:[/\\]")
_WORD = r"""(?:[^\s"]|"[^"]*")+"""
_OPTION = re.compile(rf'"(-I)([^"]*)"|(-I)\s*({_WORD})|(-include\s+|-D\s*\w+=)({_WORD})|{_WORD}')
_INCLUDE = re.compile(rb'^([ \t]*#[ \t]*(?:include[ \t]*|define[ \t]+\w+[ \t]+)["<])([^">\r\n]+)', re.M)


class Staged(NamedTuple):
    source: bytes
    options: str
    directory: str  # what stands for the application's working directory


@functools.cache
def _scratch() -> str:
    """It lasts as long as the process, since the dispatcher reads the files again for a variant."""
    path = tempfile.mkdtemp(prefix="clspec-")
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    return path


@functools.cache
def _link_to(directory: str) -> str:
    link = os.path.join(os.path.realpath(tempfile.mkdtemp(dir=_scratch())), "link")
    os.symlink(directory, link)
    return link


def _spaceless(directory: str) -> str:
    """PoCL splits options at each space, quoted or not. The working directory must be a temporary one, and stay."""
    if " " not in directory or os.name == "nt":
        return directory
    link = _link_to(directory)
    return os.path.relpath(link) if " " in link else link


def include_option(directory: str) -> str:
    directory = _spaceless(directory)
    return f'-I "{directory}"' if " " in directory else f"-I {directory}"


class _Tree:
    def __init__(self, program: Program, replaced: Mapping[str, bytes]) -> None:
        self._program = program
        edits = tuple(replaced.get(file.content.name) for file in program.files)
        self._root = os.path.join(_scratch(), f"{hash((program.name, edits)) % (1 << 48):x}").replace(os.sep, "/")
        self._contents = {
            file.path: file.content.read() if edit is None else edit
            for file, edit in zip(program.files, edits, strict=True)
        }
        # Rewriting a path in the text changes the program's identity, so it is done only where the path leads astray.
        self._is_in_place = all(
            os.path.isfile(path) and has_content(path, data) for path, data in self._contents.items()
        )

    def _absolute(self, path: str) -> str:
        path = path.replace("\\", "/")
        return posixpath.normpath(path if _ABSOLUTE.match(path) else f"{self._program.directory}/{path}")

    def folder(self, path: str) -> str:
        place = f"{self._root}/{relative_path(self._absolute(path))}".rstrip("/")
        os.makedirs(place, exist_ok=True)
        return place

    def _moved(self, path: str) -> str:
        """Of a path that names a captured file or a folder above one; any other text stays."""
        if self._is_in_place:
            return path
        whole = self._absolute(path)
        if _ABSOLUTE.match(path) and any(f"{known}/".startswith(f"{whole}/") for known in self._contents):
            return f"{self._root}/{relative_path(whole)}" + "/" * path.endswith(("/", "\\"))
        return path

    def _directive(self, match: re.Match[bytes]) -> bytes:
        path = self._moved(os.fsdecode(match[2]))
        is_foreign = b"include" in match[1] and os.sep == "/"  # Windows allows `#include "sub\a.h"`.
        return match[1] + os.fsencode(path.replace("\\", "/") if is_foreign else path)

    def text(self, text: bytes) -> bytes:
        return _INCLUDE.sub(self._directive, text)

    def option(self, match: re.Match[str]) -> str:
        if match[1] or match[3]:
            return include_option(self.folder((match[2] or match[4] or "").replace('"', "")))
        if match[5] and (path := match[6].strip('\\"<>')):
            if (moved := self._moved(path)) != path:
                moved = posixpath.join(_spaceless(posixpath.dirname(moved)), posixpath.basename(moved))
            return match[5] + match[6].replace(path, moved)
        return match[0]

    def write(self) -> None:
        for path, data in self._contents.items():
            target = f"{self._root}/{relative_path(path)}"
            if not os.path.exists(target):
                write_if_changed(target, self.text(data), tempfile.mkdtemp(dir=_scratch()))


def stage(program: Program, replaced: Mapping[str, bytes]) -> Staged:
    """`replaced` has other contents for the source or for files, by the name of the captured object."""
    tree = _Tree(program, replaced)
    tree.write()
    source = b"" if program.source is None else replaced.get(program.source.name) or program.source.read()
    options = _OPTION.sub(tree.option, f"{program.options} {program.driver_options}".strip())
    return Staged(tree.text(source), options, tree.folder("."))
