"""Oclgrind as the device: how to reach it, and what it reports."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from clspec.runtime.libraries import scratch

_REPORT = re.compile(r"^(\S.*)\n((?:\t.*\n|\n(?=\t))+)", re.M)
_ADDRESS = re.compile(r" address 0x[0-9a-f]+")
_LINE = re.compile(r"At line (\d+)(?: \(column \d+\))? of (.*):\n\s*(.*)")
_LIMIT = re.compile(r"^OCLGRIND FATAL ERROR.*\n((?:Unsupported|Unhandled|Undefined external) .*?)\r?$", re.M)
_MOST_REPORTS = 5
# These also find reads of unwritten memory. They are not the default, since that search fails on optimised code.
FOR_UNWRITTEN_MEMORY = "OCLGRIND_UNINITIALIZED=1 OCLGRIND_BUILD_OPTIONS=-cl-opt-disable"
_SETTINGS = {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_GLOBAL_MEM_SIZE": str(2**31 - 1), "OCLGRIND_LOCAL_MEM_SIZE": "65536"}


class Report(NamedTuple):
    code: str
    headline: str
    lines: tuple[str, ...]  # the source lines that it names


def environment(device: str) -> dict[str, str]:
    """Other drivers ignore these. Distributions do not register Oclgrind as a driver, so asking for it does that."""
    variables = {name: os.environ.get(name, value) for name, value in _SETTINGS.items()}
    if device.lower() == "oclgrind" and (program := shutil.which("oclgrind")):
        for library in Path(program).resolve().parents[1].glob("lib*/oclgrind/liboclgrind-rt-icd.so"):
            (vendors := scratch() / "oclgrind").mkdir(exist_ok=True)
            (vendors / "oclgrind.icd").write_text(f"{library}\n")
            return variables | {"OCL_ICD_VENDORS": str(vendors)}
    return variables


def limitation(output: str) -> str:
    """Why the simulator gave up on a kernel that may be sound; empty if it did not."""
    return f"Oclgrind cannot run it ({found[1]})" if (found := _LIMIT.search(output)) else ""


def reports(output: str) -> list[Report]:
    """One for each kind of fault and place in the source."""
    found: dict[Report, None] = {}
    for headline, body in _REPORT.findall(output.replace("\r\n", "\n")):
        if "\tKernel: " in body:
            lines = (f"line {line} of {os.path.basename(file)}: {text}" for line, file, text in _LINE.findall(body))
            code = "data-race" if "data race" in headline else "kernel-fault"
            headline = _ADDRESS.sub("", headline)
            found[Report(code, headline[0].lower() + headline[1:], tuple(sorted(set(lines))))] = None
    return list(found)[:_MOST_REPORTS]
