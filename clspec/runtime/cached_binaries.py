"""Finds the files from which a program loaded its binaries, to say which cache to clear.

A binary from an earlier run gives a capture no source, and holds no copies of a later `gen`.
"""

import contextlib
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs
import xxhash

from clspec.model import Diagnostic, Location
from clspec.runtime.nearby import files_under

# Of CPU time. A program that ships its binaries may pay the first at each run.
_SEARCH_SECONDS, _NEEDED_SEARCH_SECONDS = 0.5, 5.0
_NAMED = 3


class Binary(NamedTuple):
    digest: str  # its XXH64
    size: int
    has_source: bool  # the dispatcher remembers what it was built from


class Process(NamedTuple):
    directory: str
    words: Sequence[str]  # its command line, where the system tells that


def _user_caches() -> list[str]:
    """Some programs ignore XDG_CACHE_HOME."""
    return [os.path.realpath(each) for each in (platformdirs.user_cache_dir(), os.path.expanduser("~/.cache"))]


def _roots(processes: Iterable[Process]) -> Iterator[str]:
    """The folders in which a program may keep a cache, or of which it was told."""
    yield from _user_caches()
    for directory, words in processes:
        yield from (os.path.join(directory, word.rpartition("=")[2]) for word in words[1:])
        if program := shutil.which(os.path.join(directory, words[0])) or shutil.which(words[0]):
            yield os.path.dirname(os.path.realpath(program))
        yield directory
    yield from (value for name, value in os.environ.items() if "CACHE" in name.upper() and os.path.isabs(value))
    yield from (platformdirs.user_data_dir(), platformdirs.user_config_dir(roaming=True))
    yield from map(str, Path(os.path.expanduser("~")).glob(".*"))
    yield tempfile.gettempdir()


def _found(binaries: Collection[Binary], files: Iterable[os.DirEntry[str]]) -> Iterator[tuple[Path, Binary, float]]:
    """With each file's time of writing."""
    missing = {(binary.digest, binary.size): binary for binary in binaries}
    sizes = {binary.size for binary in binaries}
    for entry in files:
        with contextlib.suppress(OSError):
            facts, path = entry.stat(), Path(entry.path)
            if facts.st_size in sizes:
                key = xxhash.xxh64_hexdigest(path.read_bytes()), facts.st_size
                if key in missing:
                    yield path, missing.pop(key), facts.st_mtime
        if not missing:
            return


def _finding(folder: Path, names: Sequence[str], cause: str, is_capturing: bool) -> Diagnostic:
    """Outside the user's cache directory, a binary may be the product's only copy of its kernels."""
    again = "run the command again" + " with a new folder for the capture" * is_capturing
    if any(folder.is_relative_to(each) for each in _user_caches()):
        message = f"the program loaded binaries that it had cached here, {cause}"
        fix = f"delete the cached binaries in {folder}, and {again}"
        return Diagnostic("binaries-cached", "warning", Location(str(folder)), message, fix=fix)
    listed = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
    message = f"the program loaded binaries from here ({listed}), {cause}"
    fix = (
        f"if they are a cache that it fills itself, move them out of {folder}, and {again}; "
        "if they are shipped with it, build them from the output of `clspec gen`, as `clspec compile` does"
    )
    return Diagnostic("binaries-cached", "warning", Location(str(folder)), message, fix=fix)


def outdated(
    binaries: Collection[Binary],
    processes: Iterable[Process],
    output: str | None,
    *,
    is_capturing: bool,
    has_refusals: bool,
) -> list[Diagnostic]:
    """One finding for each folder whose binaries are in the way of the capture, the table in `output`, or a variant."""
    table = Path(output or "", "clspec.c")
    generated = table.stat().st_mtime if output and table.exists() else 0
    needs_source = (is_capturing or has_refusals) and not all(binary.has_source for binary in binaries)
    if not (generated or needs_source):
        return []
    files = files_under(_roots(processes), _NEEDED_SEARCH_SECONDS if needs_source else _SEARCH_SECONDS)
    causes: dict[Path, str] = {}
    names = defaultdict(list)
    for path, binary, written in _found(binaries, files):
        if is_capturing and not binary.has_source:
            cause = "which give the capture no source"
        elif written < generated:
            cause = f"which are older than {table} and may lack its copies"
        elif has_refusals and not binary.has_source:
            cause = "which give no source to build a refused size from"
        else:
            continue
        causes.setdefault(path.parent, cause)
        names[path.parent].append(path.name)
    return [_finding(folder, sorted(names[folder]), cause, is_capturing) for folder, cause in causes.items()]
