"""Finds the binaries that a program loaded among the user's caches, to say which folder to delete.

A binary from an earlier run gives a capture no source, and holds no copies of a later `gen`.
"""

import contextlib
import os
import time
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs
import xxhash

from clspec.model import Diagnostic, Location

_SEARCH_SECONDS = 0.5  # of CPU time. A program that ships its binaries pays it at each run.


class Binary(NamedTuple):
    digest: str  # its XXH64
    size: int
    has_source: bool  # the dispatcher remembers what it was built from


def _cached_files() -> Iterator[os.DirEntry[str]]:
    """The shallowest first. Some programs ignore XDG_CACHE_HOME."""
    roots = platformdirs.user_cache_dir(), os.path.expanduser("~/.cache")
    pending, deadline = deque(dict.fromkeys(roots)), time.process_time() + _SEARCH_SECONDS
    while pending:
        with contextlib.suppress(OSError), os.scandir(pending.popleft()) as entries:
            for entry in entries:
                if time.process_time() > deadline:
                    return
                if not entry.is_dir(follow_symlinks=False):
                    yield entry
                elif entry.name != "clspec":
                    pending.append(entry.path)


def _found(binaries: Collection[Binary]) -> Iterator[tuple[Path, Binary, float]]:
    """With each file's time of writing."""
    missing = {(binary.digest, binary.size): binary for binary in binaries}
    sizes = {binary.size for binary in binaries}
    for entry in _cached_files():
        with contextlib.suppress(OSError):
            facts, path = entry.stat(), Path(entry.path)
            if facts.st_size in sizes and entry.is_file():
                key = xxhash.xxh64_hexdigest(path.read_bytes()), facts.st_size
                if key in missing:
                    yield path, missing.pop(key), facts.st_mtime
        if not missing:
            return


def outdated(binaries: Collection[Binary], output: str | None, is_capturing: bool) -> list[Diagnostic]:
    """One finding for each folder whose binaries are in the way of the capture, or of the table in `output`."""
    table = Path(output or "", "clspec.c")
    generated = table.stat().st_mtime if output and table.exists() else 0
    causes = {}
    for path, binary, written in _found(binaries) if generated or is_capturing else ():
        if is_capturing and not binary.has_source:
            causes[str(path.parent)] = "which give the capture no source"
        elif written < generated:
            causes.setdefault(str(path.parent), f"which are older than {table} and hold none of its new copies")
    return [
        Diagnostic(
            "binaries-cached",
            "warning",
            Location(folder),
            f"the program loaded binaries that it had cached here, {cause}",
            fix=f"delete the cached binaries in {folder}, and run the command again"
            + (" with a new folder for the capture" if is_capturing else ""),
        )
        for folder, cause in causes.items()
    ]
