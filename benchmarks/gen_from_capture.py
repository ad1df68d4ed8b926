"""`python -m benchmarks.gen_from_capture`: the CPU time of a cold `gen` from 100 programs of darktable."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.packages import unpacked
from benchmarks.tables import heading, row
from tests.verify import forged

PROGRAMS = 100
ROUNDS = 3


def _headers(text: str, directory: Path, found: dict[str, str]) -> dict[str, str]:
    for name in re.findall(r'#include "(.+)"', text):
        if f"/kernels/{name}" not in found and (directory / name).exists():
            found[f"/kernels/{name}"] = header = (directory / name).read_text()
            _headers(header, directory, found)
    return found


def _capture(root: Path, files: Sequence[Path]) -> None:
    """Each program has an option of its own, and launches its first two kernels at 32x16."""
    capture: Any = forged.Forged(root)
    for number in range(PROGRAMS):
        text = (path := files[number % len(files)]).read_text()
        program = capture.program(text, _headers(text, path.parent, {}), options=f"-I/kernels -DVARIANT={number}")
        for kernel in re.findall(r"kernel void\s+(\w+)", text)[:2]:
            capture.launch(program, kernel, [4096, 4096], [32, 16])
    capture.write()


def _seconds(capture: Path, output: Path) -> float:
    before = os.times()
    subprocess.run(
        [sys.executable, "-m", "clspec", "gen", capture, "-o", output, "-j1"], check=True, capture_output=True
    )
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main() -> None:
    directory = unpacked("darktable") / "usr/share/darktable/kernels"
    every = sorted(directory.glob("*.cl"))
    heading(f"Seconds of CPU for gen from {PROGRAMS} programs", ["Made of", "Best of three"])
    for title, files in (("one file", [directory / "gaussian.cl"]), (f"{len(every)} files", every)):
        with tempfile.TemporaryDirectory() as scratch:
            _capture(Path(scratch, "capture"), files)
            times = [_seconds(Path(scratch, "capture"), Path(scratch, f"out{n}")) for n in range(ROUNDS)]
        row(title, f"{min(times):.2f}")


if __name__ == "__main__":
    main()
