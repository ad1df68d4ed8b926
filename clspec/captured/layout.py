"""Gives a captured program's files their names, which are also their places under `OUT/kernels/`."""

import hashlib
import posixpath
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from clspec.capture.model import Program, relative_path
from clspec.capture.objects import Blob
from clspec.ctext.options import Options, build_options

TOP = r"captured/[0-9a-f]{12}/"  # how the name of each file starts

_ABSOLUTE = re.compile(r"/|[A-Za-z]:")
# A capture is untrusted, and a compiler has options that load code or write files.
_HARMLESS = re.compile(r"-cl-[\w=.+-]+|-U\w+|-w|-Werror|-g|-O[0-3s]?|-f(?:no-)?bin-\w+", re.A)


class Layout(NamedTuple):
    name: str  # the same for equal programs, wherever their headers lay
    main: str
    files: dict[str, Blob | None]  # None: an empty file that makes a searched directory exist
    options: Options  # with directories named as the files are
    dropped: tuple[str, ...]  # the options that are not passed on
    absolute: dict[str, str]  # each file's name by `relative_path` of the path that it had


def is_captured(name: str) -> bool:
    return bool(re.match(TOP, name))


def _resolved(path: str, directory: str) -> str:
    path = path.replace("\\", "/")
    return relative_path(posixpath.normpath(path if _ABSOLUTE.match(path) else f"{directory}/{path}"))


def _is_under(path: str, directory: str) -> bool:
    return not directory or path.startswith(directory + "/")


def _common(directories: Iterable[str]) -> int:
    """The length of the leading directories that all share, with their last slash."""
    return posixpath.commonprefix([each + "/" if each else "" for each in directories]).rfind("/") + 1


def lay_out(program: Program, text_of: Callable[[Blob], str]) -> Layout:
    """`program` has a source. Its files keep their places relative to each other and to its `-I` directories."""
    assert program.source
    given = build_options(f"{program.options} {program.driver_options}")
    included = {path: each.content for each in program.files if (path := relative_path(each.path))}
    searched = list(dict.fromkeys(_resolved(each, program.directory) for each in (*given.directories, ".")))
    bare = [each for each in searched if not any(_is_under(path, each) for path in included)]
    if not included or not any("../" in text_of(blob) for blob in (program.source, *included.values())):
        searched, bare = [each for each in searched if each not in bare], []
    cut = _common([*searched, *map(posixpath.dirname, included)])

    files: dict[str, Blob | None] = {"program.cl": program.source}
    files |= {f"headers/{relative_path(each.path) or '_'}": each.content for each in program.headers}
    files |= {f"files/{path[cut:]}": blob for path, blob in included.items()}
    files |= {posixpath.join("files", each[cut:], "clspec-empty.h"): None for each in bare}
    directories = ["headers"] * bool(program.headers) + [f"files/{each[cut:]}".rstrip("/") for each in searched]
    others = tuple(filter(_HARMLESS.fullmatch, given.others))

    content = ([(name, blob and blob.name) for name, blob in files.items()], given.defines, directories, others)
    name = hashlib.sha256(ascii(content).encode()).hexdigest()[:12]
    top = f"captured/{name}/"
    return Layout(
        name,
        top + "program.cl",
        {top + each: blob for each, blob in files.items()},
        Options(given.defines, tuple(top + each for each in directories), others),
        tuple(each for each in given.others if each not in others),
        {path: f"{top}files/{path[cut:]}" for path in included},
    )
