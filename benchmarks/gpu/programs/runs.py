"""Runs a listed program under the layer that times its kernels."""

import os
import shlex
import subprocess
import sys
import time
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import click


class Program(NamedTuple):
    name: str
    suite: str
    directory: Path
    command: list[str]
    other: list[str]


class Run(NamedTuple):
    kernels: dict[str, float]  # milliseconds, by the name of the original
    tuned: frozenset[str]  # those of which a tuned copy ran
    output: str  # a hash of all that the program read back
    seconds: float  # from start to exit
    building: float  # seconds of those in clBuildProgram

    @property
    def milliseconds(self) -> float:
        return sum(self.kernels.values())


def read_list(path: Path) -> list[Program]:
    def words(command: str) -> list[str]:
        return [sys.executable if word == "python" else word for word in shlex.split(command)]

    tables = tomllib.loads(path.read_text()).items()
    return [
        Program(
            name, each["suite"], path.parent / each.get("directory", ""), words(each["command"]), words(each["other"])
        )
        for name, each in tables
    ]


def execute(command: list[str], directory: Path, variables: dict[str, str]) -> None:
    # With its own cache of binaries, a program would not show its source to clspec.
    environment = os.environ | {"OPENCV_OPENCL_CACHE_ENABLE": "0", "PYOPENCL_NO_CACHE": "1"} | variables
    done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise click.ClickException(f"{shlex.join(command)} failed with {done.returncode}:\n{done.stderr[-2000:]}")


def timed(command: list[str], directory: Path, variables: dict[str, str], report: Path) -> Run:
    start = time.monotonic()
    execute(command, directory, variables | {"KERNEL_TIME_REPORT": str(report)})
    seconds = time.monotonic() - start
    *lines, (_, output), (_, waited), (_, building) = map(str.split, report.read_text().splitlines())
    report.unlink()
    kernels, tuned = defaultdict[str, float](float), set()
    for _, name, _, nanoseconds in lines:
        original, _, suffix = name.partition("_clspec_")
        kernels[original] += int(nanoseconds) / 1e6
        tuned |= {original} if suffix.startswith("tuned") else set()
    return Run(kernels, frozenset(tuned), output, seconds - float(waited), float(building))
