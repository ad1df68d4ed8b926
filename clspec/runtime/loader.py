"""Serves Linux programs whose OpenCL loader ignores layers, as the CUDA toolkit's does."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from clspec.runtime import libraries


def _linked_loader(program: str) -> str | None:
    path, ldd = shutil.which(program), shutil.which("ldd")
    if not path or not ldd:
        return None
    listing = subprocess.run([ldd, path], capture_output=True, text=True, errors="surrogateescape").stdout
    found = dict(re.findall(r"^\s*(\S+) => (/.*) \(0x", listing, re.M))
    return found.get(libraries.NEXT_LIBRARY) or found.get("libOpenCL.so.1")


def _default_loader() -> str | None:
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        return None
    found = re.search(rb" (/.*/libOpenCL\.so[.\d]*)$", Path("/proc/self/maps").read_bytes(), re.M)
    return os.fsdecode(found[1]) if found else None


def drop_in_environment(program: str, source: bytes) -> dict[str, str]:
    """The variables that put the dispatcher in the place of the program's loader; none if that takes layers."""
    loader = (_linked_loader(program) or _default_loader()) if sys.platform == "linux" else None
    if not loader or b"OPENCL_LAYERS" in Path(loader).read_bytes():
        return {}
    directory = libraries.scratch() / "loader"
    directory.mkdir()
    drop_in = libraries.drop_in(source)
    (directory / "libOpenCL.so.1").symlink_to(drop_in)
    (directory / "libOpenCL.so").symlink_to(drop_in)
    (directory / libraries.NEXT_LIBRARY).symlink_to(os.path.realpath(loader))
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(directory), os.environ.get("LD_LIBRARY_PATH")]))}
