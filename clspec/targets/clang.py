"""Register and memory figures from clang's AMDGPU back end, which needs no GPU."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clspec.targets.cache import Cache
from clspec.targets.code_object import read_assembly
from clspec.targets.units import Build, Unit, Usage, joined

_VERSIONS = range(30, 14, -1)
_LIBCLC = "amdgcn--amdhsa.bc"
_STAND_INS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "stand_ins.cl")
_STAND_INS_BITCODE = "clspec-stand-ins.bc"
_TIME_LIMIT_S = 900
# The config lies in the scanned tree, so it may pass only options that cannot make clang run or write anything.
_HARMLESS = re.compile(
    r"-[DUI].+|-cl-(std=\w+|single-precision-constant|denorms-are-zero|opt-disable|mad-enable|no-signed-zeros"
    r"|unsafe-math-optimizations|finite-math-only|fast-relaxed-math|uniform-work-group-size"
    r"|fp32-correctly-rounded-divide-sqrt)",
    re.DOTALL,
)
_INCLUDED = re.compile(r"^\.+ (.*?)\r?$", re.MULTILINE)


class Clang(NamedTuple):
    path: str
    libclc: str | None


def find_clang() -> Clang | None:
    chosen = os.environ.get("CLSPEC_CLANG")
    names = [chosen] if chosen else [*(f"clang-{version}" for version in _VERSIONS), "clang"]
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        return None
    places = [
        str(prefix / folder / "clc" / _LIBCLC)
        for prefix in Path(path).resolve().parents[1:4]
        for folder in ("lib", "share", "lib64")
    ]
    if chosen := os.environ.get("CLSPEC_LIBCLC"):
        places = [os.path.abspath(chosen)]
    return Clang(os.path.abspath(path), next(filter(os.path.isfile, places), None))


def _linking(library: str | None) -> list[str]:
    return ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", library] if library else []


class Unusable(Exception):
    """This clang cannot compile for the chip."""


class ClangBuilder:
    """Compiles units that lie under `directory`. It may be called from several threads."""

    def __init__(self, clang: Clang, chip: str, directory: str, names: Sequence[str]) -> None:
        self._directory = directory
        self._cache = Cache(directory)
        self._command = [clang.path, "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={chip}", "-nogpulib"]
        self._command += ["-O3", "-w", "-fno-caret-diagnostics", "-fno-color-diagnostics"]
        self.libclc = clang.libclc if clang.libclc and not self._stand_ins_fault(clang.libclc) else None
        if not self.libclc and (fault := self._stand_ins_fault(None)):
            raise Unusable(fault)
        self._command += ["-S", "-H", "-D__OPENCL_VERSION__=200", "-D__IMAGE_SUPPORT__=1"]  # as AMD's driver does
        self._command += ["-mllvm", "-amdgpu-internalize-symbols"]  # likewise: a callee gets its callers' registers
        self._command += [*_linking(self.libclc), *_linking(_STAND_INS_BITCODE)]  # The first definition counts.
        tools = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, filter(None, (*clang, _STAND_INS)))]
        # A new file can hide a header that an earlier compile found further along the path.
        self._identity = [self._command, tools, sorted(names)]

    def _run(self, arguments: Sequence[str], source: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self._command, *arguments],
            input=source,
            cwd=self._directory,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=_TIME_LIMIT_S,
        )

    def _stand_ins_fault(self, libclc: str | None) -> str:
        """Compiles the stand-ins. That also shows whether this clang can read `libclc`, which may be newer."""
        done = self._run([*_linking(libclc), "-cl-no-stdinc", "-c", "-emit-llvm", _STAND_INS, "-o", _STAND_INS_BITCODE])
        return (done.stderr.strip().partition("\n")[0] or f"exit status {done.returncode}") if done.returncode else ""

    def build(self, unit: Unit) -> Build:
        options = [option for option in unit.options if _HARMLESS.fullmatch(option)]
        key = hashlib.sha256(json.dumps([self._identity, options, unit.files]).encode()).hexdigest()
        if (known := self._cache.get(key)) is not None:
            return Build(unit, {name: Usage(*figures) for name, figures in known.items()})
        try:
            done = self._run([*options, "-o", "-", "-"], joined(unit.files))
        except subprocess.TimeoutExpired:
            return Build(unit, None, f"error: clang did not finish in {_TIME_LIMIT_S} s")
        if done.returncode:
            return Build(unit, None, _INCLUDED.sub("", done.stderr))
        usages = read_assembly(done.stdout)
        # -H writes a path as a C string would.
        included = [path.replace("\\\\", "\\") for path in _INCLUDED.findall(done.stderr)]
        self._cache.put(key, included, usages)
        return Build(unit, usages)
