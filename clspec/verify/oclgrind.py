"""Oclgrind as the device: how to reach it, and what it reports."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clspec.runtime.libraries import scratch

_REPORT = re.compile(r"^(\S.*)\n((?:\t.*\n|\n(?=\t))+)", re.M)
_ADDRESS = re.compile(r" address 0x[0-9a-f]+")
_LINE = re.compile(r"At line (\d+)(?: \(column \d+\))? of (.*):\n\s*(.*)")
_LIMIT = re.compile(r"^OCLGRIND FATAL ERROR.*\n((?:Unsupported|Unhandled|Undefined external) .*?)\r?$", re.M)
_MAIN_FILE = "input.cl"
_MOST_REPORTS = 5
# These also find reads of unwritten memory. They are not the default, since that search fails on optimised code.
FOR_UNWRITTEN_MEMORY = "OCLGRIND_UNINITIALIZED=1 OCLGRIND_BUILD_OPTIONS=-cl-opt-disable"
_SETTINGS = {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_GLOBAL_MEM_SIZE": str(2**31 - 1), "OCLGRIND_LOCAL_MEM_SIZE": "65536"}


class Report(NamedTuple):
    code: str
    headline: str
    lines: tuple[str, ...]  # the source lines that it names


def is_named(device: str) -> bool:
    return device.lower() == "oclgrind"


def environment(device: str) -> dict[str, str]:
    """Other drivers ignore these. Distributions do not register Oclgrind as a driver, so asking for it does that."""
    variables = {name: os.environ.get(name, value) for name, value in _SETTINGS.items()}
    if is_named(device) and (program := shutil.which("oclgrind")):
        for library in Path(program).resolve().parents[1].glob("lib*/oclgrind/liboclgrind-rt-icd.so"):
            (vendors := scratch() / "oclgrind").mkdir(exist_ok=True)
            (vendors / "oclgrind.icd").write_text(f"{library}\n")
            return variables | {"OCL_ICD_VENDORS": str(vendors)}
    return variables


def limitation(output: str) -> str:
    """Why the simulator gave up on a kernel that may be sound; empty if it did not."""
    return f"Oclgrind cannot run it ({found[1]})" if (found := _LIMIT.search(output)) else ""


def has_reports(output: str) -> bool:
    return "\tKernel: " in output


def _quoted(line: str, file: str, text: str, source: Sequence[str]) -> str:
    """Oclgrind's number follows `#line`, but it quotes the line of that number in the text that has the copies."""
    if file == _MAIN_FILE:
        text = source[int(line) - 1].strip() if 0 < int(line) <= len(source) else ""
    return f"line {line} of {os.path.basename(file)}: {text}".removesuffix(": ")


def reports(output: str, source: Sequence[str]) -> list[Report]:
    """One for each kind of fault and place. `source` has the lines that the application gave the driver."""
    found: dict[Report, None] = {}
    for headline, body in _REPORT.findall(output.replace("\r\n", "\n")):
        if has_reports(body):
            lines = (_quoted(line, file, text, source) for line, file, text in _LINE.findall(body))
            code = "data-race" if "data race" in headline else "kernel-fault"
            headline = _ADDRESS.sub("", headline)
            found[Report(code, headline[0].lower() + headline[1:], tuple(sorted(set(lines))))] = None
    return list(found)[:_MOST_REPORTS]
