"""`python -m benchmarks.dispatch`: times one program with and without clspec.c, on the first OpenCL device."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import heading, row
from clspec.ctext import lex
from clspec.model import Assumptions, Copy, Integer, Parameter, Remap
from clspec.tuning import Result, Tuning, render

ROUNDS = 3
TIMER = Path(__file__).with_name("timer.c")
SOURCE_KERNELS = (1, 100, 5000)

SCALE = """\
kernel void scale(global int *out, int a, int b, int c)
{
    out[get_global_id(0)] = a * b + c * get_local_size(0);
}
"""

TUNED = """\
kernel void scale(global int *out, int a, int b, int c,
                  global int *p, global int *q, global int *r, global int *s, global int *t)
{
    size_t i = get_global_id(0);
    out[i] = a * b + c + p[i] + q[i] + r[i] + s[i] + t[i];
}
"""

SUM = """\
/* Adds up one group's share of the input. */
kernel void sum_{n}(global const float *in, global float *out, local float *part, uint count)
{{
    size_t item = get_local_id(0);
    float total = 0;
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        total += in[i] * {n}.5f;
    part[item] = total;
    for (size_t step = 1; step < get_local_size(0); step *= 2) {{
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item % (2 * step) == 0 && item + step < get_local_size(0))
            part[item] += part[item + step];
    }}
    if (item == 0)
        out[get_group_id(0)] = part[0];
}}

"""

# What is launched: its size, kernels alive, kernels in use, and the environment.
LAUNCHES = {
    "a copy": (64, 1, 1, {}),
    "a copy, 10,000 kernels alive": (64, 10000, 1, {}),
    "a copy, 10,000 kernels in turn": (64, 10000, 10000, {}),
    "a variant": (128, 1, 1, {"CLSPEC_ON_DEMAND": "always"}),
    "the original": (128, 1, 1, {}),
}


def tuning(work: Path) -> Path:
    """A tuning file for TUNED, with a remapped copy that makes every kind of assumption."""
    command = [sys.executable, "-m", "clspec", "run", "--", work / "bare", "launch", work / "src/tuned.cl"]
    run = subprocess.run(
        [*command, "64", "1", "1", "stub"],
        env=os.environ | {"CLSPEC_LOG": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    identity, device = re.findall(r"building program (\w+)", run.stderr)[0], run.stdout.strip("\n").split(" ", 1)[1]
    size = (64, 1, 1)
    assumes = Assumptions(size, ranges=(size, size), integers=(Integer(2, 4, 0), Integer(3, 4, 0)), disjoint=True)
    parameters = tuple(Parameter(name, "value" if name in "abc" else "buffer") for name in ("out", *"abcpqrst"))
    copy = Copy("scale", assumes, Remap((32, 1, 1), (2, 1, 1)), parameters=parameters)
    fingerprint = f"{lex.fingerprint(lex.significant(TUNED)):016x}"
    result = Result("scale", identity, size, (size, size), fingerprint, 2, ((copy, 1),))
    (work / "tuning.toml").write_bytes(render(Tuning(device, "", (result,))))
    return work / "tuning.toml"


def build(work: Path) -> None:
    src = work / "src"
    src.mkdir()
    (src / "scale.cl").write_text(SCALE)
    (src / "clspec.toml").write_text('[kernels."*"]\nsizes = [32, 64, 256, 517, 1024]\n')
    (work / "plain.cl").write_text(SCALE.replace("a * b", "a - b"))
    (src / "sums.cl").write_text("".join(SUM.format(n=n) for n in range(max(SOURCE_KERNELS))))
    (src / "tuned.cl").write_text(TUNED)
    subprocess.run(["cc", "-O2", TIMER, "-o", work / "bare", "-lOpenCL"], check=True)
    gen = [sys.executable, "-m", "clspec", "gen", src, "-o", work, "--tuning", tuning(work)]
    subprocess.run(gen, check=True, capture_output=True)
    subprocess.run(["cc", "-c", work / "clspec.c", "-o", work / "unoptimized.o"], check=True)
    for name, sources in {"linked": [work / "clspec.c"], "unoptimized": [work / "unoptimized.o"]}.items():
        subprocess.run(["cc", "-O2", TIMER, *sources, "-o", work / name, "-lOpenCL", "-pthread"], check=True)


def compare(commands: list[list[object]], words: list[object], env: dict[str, str]) -> tuple[list[float], str]:
    """The best time of each command, which take turns, and the device's name."""
    best, device = [float("inf")] * len(commands), ""
    for _ in range(ROUNDS):
        for index, command in enumerate(commands):
            arguments = [str(word) for word in command + words]
            output = subprocess.run(arguments, env=os.environ | env, text=True, capture_output=True, check=True).stdout
            taken, device = output.strip().split(" ", 1)
            best[index] = min(best[index], float(taken))
    return best, device


def launches(work: Path) -> None:
    commands: list[list[object]] = [[work / "bare"], [work / "linked"], [work / "unoptimized"]]
    commands.append([sys.executable, "-m", "clspec", "run", "-b", work, "--", work / "bare"])
    heading(
        "Nanoseconds added to a changed argument and a launch",
        ["Launch of", "Linked, -O2", "Linked, -O0", "clspec run"],
    )
    cases = {name: (work / "src/scale.cl", *case) for name, case in LAUNCHES.items()}
    cases["a tuned copy with six buffers"] = (work / "src/tuned.cl", 64, 1, 1, {})
    cases["the same, and the argument is a buffer"] = (work / "src/tuned.cl", 64, 1, 1, {"SWAP": "1"})
    cases["a program without copies"] = (work / "plain.cl", 64, 1, 1, {})
    for name, (*words, env) in cases.items():
        (bare, *others), _ = compare(commands, ["launch", *words, "stub"], env)
        row(name, *(f"{taken - bare:.0f}" for taken in others))
    for name, size in (("a new kernel's tuned copy", 64), ("a new kernel that no copy fits", 128)):
        (bare, *others), _ = compare(commands, ["kernel", work / "src/tuned.cl", size], {})
        row(name, *(f"{taken - bare:.0f}" for taken in others))
    (bare,), device = compare(commands[:1], ["launch", work / "src/scale.cl", 64, 1, 1, "real"], {})
    print(f"\nThe driver's own launch takes {bare:.0f} ns on {device}.")


def programs(work: Path) -> None:
    heading(
        "Microseconds added to a program, with 5,000 kernels in the table", ["Source", "Create", "Create and build"]
    )
    for count in SOURCE_KERNELS:
        text = "".join(SUM.format(n=n) for n in range(count))
        for kind, content in (("five copies of each kernel", text), ("not in the table", text.replace("sum_", "add_"))):
            (work / "timed.cl").write_text(content)
            pairs = [
                compare([[work / "bare"], [work / "linked"]], ["program", work / "timed.cl", step], {})[0]
                for step in ("create", "build")
            ]
            lines = text.count("\n")
            row(f"{lines:,} lines, {kind}", *(f"{(linked - bare) / 1000:,.0f}" for bare, linked in pairs))


def starts(work: Path) -> None:
    heading("Milliseconds that clspec run adds to a command", ["Layer", "Without a table", "With 5,000 kernels"])
    os.environ["CLSPEC_CACHE_DIR"] = str(work / "empty")

    def start(*options: object) -> float:
        began = time.perf_counter()
        command = [sys.executable, "-m", "clspec", "run", *map(str, options), "--", "true"]
        subprocess.run(command, check=True, capture_output=True)
        return 1000 * (time.perf_counter() - began)

    for name, rounds in (("compiled, on first use", 1), ("from the cache", 10)):
        row(name, *(f"{min(start(*options) for _ in range(rounds)):,.0f}" for options in ([], ["-b", work])))


with tempfile.TemporaryDirectory() as directory:
    os.environ["CLSPEC_CACHE_DIR"] = str(Path(directory, "cache"))
    build(Path(directory))
    launches(Path(directory))
    programs(Path(directory))
    starts(Path(directory))
