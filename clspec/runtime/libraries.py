"""Finds the dispatcher as a shared library: in OUT, in the user's cache, or by compiling it."""

import atexit
import contextlib
import functools
import os
import platform
import shutil
import tempfile
from pathlib import Path

from clspec import user_cache
from clspec.files import write_if_changed
from clspec.model import InputError, Location
from clspec.runtime import prebuilt
from clspec.runtime.compiler import Compiler, Kind
from clspec.runtime.machines import machine_of

LAYER: Kind = "dll" if os.name == "nt" else "layer"
_KEPT = 16


@functools.cache
def scratch() -> Path:
    """A private directory that lasts as long as this process."""
    path, owner = tempfile.mkdtemp(prefix="clspec-"), os.getpid()
    atexit.register(lambda: shutil.rmtree(path, ignore_errors=True) if os.getpid() == owner else None)
    return Path(path)


def find(kind: Kind, output: str | None, machine: str | None) -> Path:
    """The library with the table of `output`, or with none.

    It is for `machine` if there is such a one. Otherwise it is for the compiler's target.
    """
    if output is None:
        from clspec.emit import dispatcher_source

        return _cached(kind, dispatcher_source().encode(), machine)
    source, path = prebuilt.source_in(output), Path(output, prebuilt.NAMES[kind]).absolute()
    is_current = prebuilt.is_built_from(str(path), source)
    if source is not None and not (is_current and machine_of(path) == machine):
        try:
            return _cached(kind, source, machine)
        except InputError:
            if not is_current:
                raise
    if not is_current:
        raise InputError("output-missing", Location(output), f"there is no clspec.c or {path.name} in this directory")
    # Loaded under its own name, OpenCL.dll would hide the program's. And a layer's path goes into a list.
    return _kept(path, "copy", _cache_directory()) if kind == "dll" or os.pathsep in str(path) else path


def _cached(kind: Kind, source: bytes, machine: str | None) -> Path:
    """A library's name holds the digests of its source and of itself, so a damaged one is never loaded.

    One compiler's name can stand for several targets, so the machine is read from the library itself.
    """
    stem = f"{kind}-{prebuilt.digest(source + ascii((platform.libc_ver(), os.getenv('CC'))).encode())}"
    cache, compiler = _cache_directory(), Compiler()
    mark = prebuilt.mark(source, compiler.command)
    for path in sorted(cache.glob(f"{stem}-*"), key=lambda path: machine_of(path) != machine):
        with contextlib.suppress(OSError):
            is_best = machine_of(path) == machine or prebuilt.mark_of(str(path)) == mark
            if is_best and path.stem == f"{stem}-{prebuilt.digest(path.read_bytes())}":
                with contextlib.suppress(OSError):
                    os.utime(path)
                return path
    return _kept(compiler.build(kind, source, mark, Path(tempfile.mkdtemp(dir=scratch()))), stem, cache)


def _kept(library: Path, stem: str, cache: Path) -> Path:
    data = library.read_bytes()
    name = f"{stem}-{prebuilt.digest(data)}{library.suffix}"
    try:
        write_if_changed(str(cache / name), data)
    except OSError:  # A cache that cannot be written only costs time.
        write_if_changed(str(scratch() / name), data)
        return scratch() / name
    with contextlib.suppress(OSError):
        os.utime(cache / name)
    with contextlib.suppress(OSError):
        for path in sorted(cache.glob("*-*"), key=os.path.getmtime)[:-_KEPT]:
            path.unlink()
    return cache / name


def _cache_directory() -> Path:
    """Code is loaded from here, so nobody else may be able to write to it."""
    cache = user_cache.directory("layers")
    if cache and os.pathsep not in str(cache):
        facts = cache.stat()
        if not hasattr(os, "geteuid") or (facts.st_uid == os.geteuid() and not facts.st_mode & 0o022):
            return cache
    return scratch()


def wrong_machine(library: Path, program: str, machine: str | None) -> InputError:
    message = f"this is {machine} code, and the dispatcher was compiled for {machine_of(library)}"
    return InputError("layer-wrong-machine", Location(program), message)
