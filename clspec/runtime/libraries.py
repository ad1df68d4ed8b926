"""Compiles the dispatcher as a shared library on first use, and keeps it in the user's cache."""

import atexit
import contextlib
import functools
import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from clspec import user_cache
from clspec.model import InputError, Location

_SUFFIX = ".dll" if os.name == "nt" else ".so"
_KEPT = 16

# The drop-in needs the real library under this name, so that both can be loaded.
NEXT_LIBRARY = "libclspec-next.so"
_SYMBOL_VERSIONS = ("1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "3.0", "3.1")


@functools.cache
def scratch() -> Path:
    """A private directory that lasts as long as this process."""
    path, owner = tempfile.mkdtemp(prefix="clspec-"), os.getpid()
    atexit.register(lambda: shutil.rmtree(path, ignore_errors=True) if os.getpid() == owner else None)
    return Path(path)


def layer(source: bytes) -> Path:
    return _cached("layer", source, lambda directory: _compile(directory, "clspec.c", "-DCLSPEC_LAYER"))


def is_layer(path: Path) -> bool:
    return bool(re.fullmatch(r"layer(-[0-9a-f]{24}){2}", path.stem)) and path.exists()


def drop_in(source: bytes) -> Path:
    """A libOpenCL.so.1 that defines the dispatcher's entry points and leaves the rest to NEXT_LIBRARY."""

    def build(directory: Path) -> Path:
        (directory / "next.c").write_text("int clspec_next;\n")
        (directory / "versions").write_text("".join(f"OPENCL_{version} {{}};\n" for version in _SYMBOL_VERSIONS))
        following = _compile(directory, "next.c", f"-Wl,-soname,{NEXT_LIBRARY}")
        linking = "-Wl,-soname,libOpenCL.so.1,--version-script=versions,--no-as-needed"
        return _compile(directory, "clspec.c", "-DCLSPEC_DROP_IN", linking, following.name)

    return _cached("drop-in", source, build)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _cached(kind: str, source: bytes, build: Callable[[Path], Path]) -> Path:
    """A library's name holds the digests of its source and of itself, so a damaged one is never loaded."""
    stem = f"{kind}-{_digest(source + repr((platform.machine(), platform.libc_ver(), os.getenv('CC'))).encode())}"
    cache = _cache_directory()
    for path in cache.glob(f"{stem}-*{_SUFFIX}"):
        with contextlib.suppress(OSError):
            if path.stem == f"{stem}-{_digest(path.read_bytes())}":
                with contextlib.suppress(OSError):
                    os.utime(path)
                return path
    directory = Path(tempfile.mkdtemp(dir=scratch()))
    (directory / "clspec.c").write_bytes(source)
    built = build(directory)
    name = f"{stem}-{_digest(built.read_bytes())}{_SUFFIX}"
    try:
        os.replace(shutil.copy(built, cache / f"{name}.{os.getpid()}"), cache / name)
    except OSError:  # A cache that cannot be written only costs time.
        return built.rename(directory / name)
    with contextlib.suppress(OSError):
        for path in sorted(cache.glob("*-*-*"), key=os.path.getmtime)[:-_KEPT]:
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


def _compiler() -> list[str]:
    if named := os.environ.get("CC"):
        return [named] if shutil.which(named) else shlex.split(named)
    return [next((name for name in ("cc", "gcc", "clang", "cl") if shutil.which(name)), "cc")]


def _compile(directory: Path, source: str, *options: str) -> Path:
    compiler, output = _compiler(), Path(source).with_suffix(_SUFFIX).name
    if Path(compiler[0]).stem.lower() in ("cl", "clang-cl"):
        common = ["-nologo", "-LD", f"-Fe{output}"]
    else:
        common = ["-shared", "-o", output, *([] if os.name == "nt" else ["-fPIC", "-pthread", "-ldl"])]
    command = [*compiler, "-O2", source, *common, *options]
    try:
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    except OSError as error:
        message = f"cannot run the C compiler: {error.strerror}"
        raise InputError("layer-build-failed", Location(compiler[0]), message) from None
    if result.returncode:
        message = f"the dispatcher did not compile:\n{(result.stdout + result.stderr).strip()[-2000:]}"
        raise InputError("layer-build-failed", Location(compiler[0]), message)
    return directory / output
