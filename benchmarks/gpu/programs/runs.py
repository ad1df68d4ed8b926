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
    commands: list[list[str]]  # the first is tuned, and the others have inputs of other sizes


class Launch(NamedTuple):
    kernel: str  # the original's name, with a number from its second program on
    is_copy: bool
    milliseconds: float


class Run(NamedTuple):
    launches: list[Launch]
    output: str  # a hash of all that the program read back
    seconds: float  # from start to exit
    building: float  # seconds of those in clBuildProgram


def read_list(path: Path) -> list[Program]:
    def words(command: str) -> list[str]:
        return [sys.executable if word == "python" else word for word in shlex.split(command)]

    return [
        Program(
            name,
            each["suite"],
            path.parent / each.get("directory", ""),
            [words(command) for command in (each["command"], *each["others"])],
        )
        for name, each in tomllib.loads(path.read_text()).items()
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
    launches, programs = [], defaultdict[str, dict[str, int]](dict)
    for _, name, program, nanoseconds in lines:
        original, _, suffix = name.partition("_clspec_")
        number = programs[original].setdefault(program, len(programs[original]) + 1)
        launches.append(Launch(original + f" ({number})" * (number > 1), bool(suffix), int(nanoseconds) / 1e6))
    return Run(launches, output, seconds - float(waited), float(building))
