"""Runs the real `gen` on the benchmark's kernels."""

import subprocess
import sys
from pathlib import Path

from benchmarks.gpu.cases import REGISTER_HEAVY, SIZED, UNGROUPED


def specialize(scratch: Path) -> Path:
    """Writes each kernel's source as KERNEL.cl, with a config of its sizes, and returns gen's output."""
    source, output = scratch / "src", scratch / "out"
    source.mkdir()
    config = [f"[kernels.{UNGROUPED.kernel}]\nguard = true\n"]
    for case in (*SIZED, REGISTER_HEAVY):
        config.append(f"[kernels.{case.kernel}]\nsizes = {[list(size) for size in case.sizes]}\n")
    (source / "clspec.toml").write_text("".join(config))
    for case in (*SIZED, REGISTER_HEAVY, UNGROUPED):
        (source / f"{case.kernel}.cl").write_text(case.source(), "utf-8")
    subprocess.run([sys.executable, "-m", "clspec", "gen", source, "-o", output], check=True)
    return output
