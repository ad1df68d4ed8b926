"""Compiles `clspec.c` as a shared library."""

import functools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Literal

from clspec.model import InputError, Location
from clspec.runtime.machines import ansi_path

# A layer of the loader; a stand-in for Linux's libOpenCL.so.1; Windows' OpenCL.dll, which is a layer too.
Kind = Literal["layer", "drop-in", "dll"]

# The drop-in needs the real library under this name, so that both can be loaded.
NEXT_LIBRARY = "libclspec-next.so"
_SYMBOL_VERSIONS = ("1.0", "1.1", "1.2", "2.0", "2.1", "2.2", "3.0", "3.1")

_MARK = """
#ifdef _WIN32
__declspec(dllexport)
#endif
const char clspec_library_mark[] = "%s";
"""


def _words() -> list[str]:
    if named := os.environ.get("CC", "").strip():
        return [named] if shutil.which(named) else shlex.split(named.replace(os.sep, "/"))
    return [next((name for name in ("cc", "gcc", "clang", "cl") if shutil.which(name)), "cc")]


class Compiler:
    """The one that CC names, or else the first on PATH."""

    def __init__(self) -> None:
        self._name, *options = _words()
        found = shutil.which(self._name)
        self.command = [os.path.abspath(found) if found else self._name, *options]
        self._is_microsoft = bool(re.fullmatch(r"cl|clang-cl(-\d+)?", Path(self._name).stem.lower()))

    @functools.cached_property
    def _target(self) -> str:
        return "windows-msvc" if self._is_microsoft else self._call(["-dumpmachine"], Path.cwd())

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """The libraries that the system which it compiles for can use."""
        if "windows" in self._target or "mingw" in self._target:
            return ("dll",)
        return ("layer", "drop-in") if "linux" in self._target else ("layer",)

    def build(self, kind: Kind, source: bytes, mark: str, directory: Path) -> Path:
        """Builds in an empty directory. The library holds `mark` as text."""
        (directory / "clspec.c").write_bytes(source + (_MARK % mark).encode())
        if kind == "dll":
            is_gnu = "mingw" in self._target or "gnu" in self._target
            options = ["-static-libgcc", "-Wl,--kill-at"] if is_gnu else []
            return self._link(directory, "clspec.c", "OpenCL.dll", "-DCLSPEC_DROP_IN", *options)
        posix = ("-fPIC", "-pthread", "-ldl")
        if kind == "layer":
            return self._link(directory, "clspec.c", "clspec.so", "-DCLSPEC_LAYER", *posix)
        (directory / "next.c").write_text("int clspec_next;\n")
        (directory / "versions").write_text("".join(f"OPENCL_{version} {{}};\n" for version in _SYMBOL_VERSIONS))
        self._link(directory, "next.c", "next.so", f"-Wl,-soname,{NEXT_LIBRARY}", *posix)
        linking = "-Wl,-soname,libOpenCL.so.1,--version-script=versions,--no-as-needed"
        return self._link(directory, "clspec.c", "clspec.so", "-DCLSPEC_DROP_IN", *posix, linking, "next.so")

    def _link(self, directory: Path, source: str, output: str, *options: str) -> Path:
        shared = ["-nologo", "-LD", f"-Fe{output}"] if self._is_microsoft else ["-shared", "-o", output]
        level = ["-O2"] if self._is_microsoft else ["-O1", "-DCLSPEC_OPTIMIZE_LAUNCHES"]
        self._call([*level, source, *shared, *options], directory)
        return directory / output

    def _call(self, arguments: list[str], directory: Path) -> str:
        where = ansi_path(directory)
        env = os.environ | {"TMP": where, "TEMP": where}
        try:
            result = subprocess.run(
                [*self.command, *arguments], cwd=where, env=env, capture_output=True, text=True, errors="replace"
            )
        except OSError as error:
            message = f"cannot run the C compiler: {error.strerror}"
            raise InputError("layer-build-failed", Location(self._name), message) from None
        if result.returncode:
            message = f"the dispatcher did not compile:\n{(result.stdout + result.stderr).strip()[-2000:]}"
            raise InputError("layer-build-failed", Location(self._name), message)
        return result.stdout
