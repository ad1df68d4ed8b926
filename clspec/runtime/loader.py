"""Finds out whether an OpenCL loader takes layers, and on Linux stands in for one that does not, such as CUDA's."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from clspec.runtime import libraries
from clspec.runtime.compiler import NEXT_LIBRARY

_MAPS = Path("/proc/self/maps")


def loaded_function(library: str, name: str) -> Any:
    """A function of a library that is loaded already, or of one that it needs; else None."""
    try:
        return getattr(ctypes.CDLL(library, getattr(os, "RTLD_NOLOAD", 0)), name, None)
    except OSError:
        return None


def _loaded_opencl_libraries() -> list[str]:
    """The files of this Linux process's loaders and drivers, which all define one function."""
    found = []
    for start, end, name in re.findall(rb"^(\w+)-(\w+) ..x[^/\n]*(/.*)", _MAPS.read_bytes(), re.M):
        function = loaded_function(os.fsdecode(name), "clGetExtensionFunctionAddress")
        if function and ctypes.cast(function, ctypes.c_void_p).value in range(int(start, 16), int(end, 16)):
            found.append(os.fsdecode(name))
    return found


def _takes_layers(library: str) -> bool:
    return b"OPENCL_LAYERS" in Path(library).read_bytes()


def awaits_layers() -> bool:
    """Whether it is certain that the loaders in this process take layers, and that none has loaded a driver yet."""
    loaded = _loaded_opencl_libraries() if _MAPS.exists() else []
    return bool(loaded) and all(map(_takes_layers, loaded))


def _linked_loader(program: str) -> str | None:
    path, ldd = shutil.which(program), shutil.which("ldd")
    if not path or not ldd:
        return None
    listing = subprocess.run([ldd, path], capture_output=True, text=True, errors="surrogateescape").stdout
    found = dict(re.findall(r"^\s*(\S+) => (/.*) \(0x", listing, re.M))
    return found.get(NEXT_LIBRARY) or found.get("libOpenCL.so.1")


def _default_loader() -> str | None:
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        return None
    found = re.search(rb" (/.*/libOpenCL\.so[.\d]*)$", _MAPS.read_bytes(), re.M)
    return os.fsdecode(found[1]) if found else None


def drop_in_environment(program: str, output: str | None, machine: str | None) -> dict[str, str]:
    """The variables that put the dispatcher in the place of the program's loader; none if that takes layers."""
    loader = (_linked_loader(program) or _default_loader()) if sys.platform == "linux" else None
    if not loader or _takes_layers(loader):
        return {}
    directory = libraries.scratch() / "loader"
    directory.mkdir()
    drop_in = libraries.find("drop-in", output, machine)
    (directory / "libOpenCL.so.1").symlink_to(drop_in)
    (directory / "libOpenCL.so").symlink_to(drop_in)
    (directory / NEXT_LIBRARY).symlink_to(os.path.realpath(loader))
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(directory), os.environ.get("LD_LIBRARY_PATH")]))}
