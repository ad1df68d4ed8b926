"""Stands in for cl and link: `cl.py ITEMS PROGRAM` builds the ClCompile items with the host's compiler."""

import subprocess
import sys
from pathlib import Path

WARNINGS = {"TurnOffAllWarnings": ["-w"], "Level1": [], "EnableAllWarnings": ["-Wall", "-Wextra", "-Wpadded"]}


def each(option, values):
    return [option + value for value in values.split(";") if value]


items, program = map(Path, sys.argv[1:])
objects = []
for line in items.read_text().splitlines():
    source, precompiled, forced, level, fatal, defines, directories = line.split("|")
    if precompiled == "Use" and "pch.h" not in forced and '#include "pch.h"' not in Path(source).read_text():
        sys.exit(f"{source}(1): error C1010: the precompiled header is not included")
    objects.append(program.with_name(Path(source).stem + ".o"))
    options = [*WARNINGS[level], *each("-include", forced), *each("-D", defines), *each("-I", directories)]
    subprocess.run(["cc", "-c", source, "-o", objects[-1], *options, *["-Werror"] * (fatal == "true")], check=True)
subprocess.run(["c++", *objects, "-lOpenCL", "-pthread", "-o", program], check=True)
