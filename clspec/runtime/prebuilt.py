"""The libraries that `gen --layer` puts into OUT, for machines with no C compiler.

Each holds the digests of its source and of its compiler's command, so it needs no other file. `gen` imports this
module on every run, so what only a build needs is imported late.
"""

import hashlib
import os
import re

from clspec.files import write_if_changed
from clspec.model import InputError, Location

NAMES = {"layer": "clspec-layer.so", "drop-in": "clspec-drop-in.so", "dll": "OpenCL.dll"}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def mark(source: bytes, command: list[str]) -> str:
    return f"clspec-library {digest(source)} {digest(ascii(command).encode())}"


def mark_of(path: str) -> str:
    """Empty unless the file is a library that clspec built."""
    try:
        with open(path, "rb") as stream:
            found = re.search(rb"clspec-library [0-9a-f]{24} [0-9a-f]{24}", stream.read())
    except OSError:
        return ""
    return found[0].decode() if found else ""


def is_built_from(path: str, source: bytes | None) -> bool:
    """With None, from any source."""
    return mark_of(path).startswith(f"clspec-library {'' if source is None else digest(source)}")


def source_in(output: str) -> bytes | None:
    try:
        with open(os.path.join(output, "clspec.c"), "rb") as stream:
            return stream.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def remove_stale(output: str) -> None:
    """A library with an earlier table must not be shipped with this one."""
    for path in (os.path.join(output, name) for name in NAMES.values()):
        if mark_of(path) and not is_built_from(path, source_in(output)):
            os.remove(path)


def write(output: str) -> None:
    """Builds the libraries for the compiler's target from OUT's clspec.c, unless they are there."""
    import tempfile
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path

    from clspec.runtime.compiler import Compiler, Kind

    compiler, source = Compiler(), Path(output, "clspec.c").read_bytes()
    wanted = mark(source, compiler.command)

    def build(kind: Kind) -> None:
        path = os.path.join(output, NAMES[kind])
        found = mark_of(path)
        if os.path.lexists(path) and not found:
            raise InputError("output-unsafe", Location(path), "this file is in the way, and clspec did not write it")
        if found != wanted:
            with tempfile.TemporaryDirectory(prefix="clspec-") as directory:
                write_if_changed(path, compiler.build(kind, source, wanted, Path(directory)).read_bytes())

    with ThreadPoolExecutor() as pool:
        list(pool.map(build, compiler.kinds))
