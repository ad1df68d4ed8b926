"""Tells that a `gen` command has nothing to do.

This runs on every build, before the command line is parsed, so it imports only what Python starts with.
"""

import marshal
import os
import sys

from clspec import __version__

STATE_DIRECTORY = ".clspec"
FILE_NAME = "stamp"

Watched = dict[str, int | str | None]  # the signatures of paths

# Builds and editors leave such files beside the sources.
_LITTER = (".o", ".obj", ".d", ".a", ".so", ".pyc", ".swp", ".tmp", ".log", "~")


def file_signature(status: os.stat_result) -> int:
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def listing(directory: str, names: list[str]) -> str:
    """`directory` ends in a separator."""
    kept = [name for name in names if not name.endswith(_LITTER) or os.path.isdir(directory + name)]
    return "/".join(sorted([name for name in kept if name != "__pycache__"]))


def signature(path: str) -> int | str | None:
    """A value that changes when a file does, or when a directory's entries do. Its path ends in a separator."""
    try:
        return listing(path, os.listdir(path)) if path.endswith(os.sep) else file_signature(os.stat(path))
    except (OSError, ValueError):
        return None


def is_current(watched: Watched) -> bool:
    return all(signature(path) == old for path, old in watched.items())


def _identity(arguments: list[str]) -> tuple[str, ...]:
    return (__version__, __file__, os.getcwd(), *arguments)


def pack(arguments: list[str], watched: Watched, output: str, errors: str) -> bytes:
    return marshal.dumps((_identity(arguments), watched, output, errors))


def _unpack(directory: str) -> tuple[tuple[str, ...], Watched, str, str]:
    try:
        with open(os.path.join(directory, STATE_DIRECTORY, FILE_NAME), "rb") as stream:
            identity, watched, output, errors = marshal.loads(stream.read())
    except (OSError, ValueError, EOFError, TypeError):
        return (), {}, "", ""
    return identity, watched, output, errors


def last_watched(directory: str) -> Watched:
    """What the last run into this directory read and wrote, if it was complete."""
    return _unpack(directory)[1]


def replay(arguments: list[str]) -> bool:
    """If the same command last succeeded and nothing that it read or wrote has changed, prints what it did."""
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before in ("-o", "--output") or word.startswith(("-o", "--output=")):
            directory = word if before in ("-o", "--output") else word.removeprefix("-o").removeprefix("--output=")
            identity, watched, output, errors = _unpack(directory)
            if identity == _identity(arguments) and is_current(watched):
                sys.stderr.write(errors)
                sys.stdout.write(output)
                return True
    return False
