"""Programs that use the languages' less plain features are run, and a scan is held to what they launch."""

import re
from pathlib import Path

import pytest

from tests.host.behaviour import stub
from tests.host.programs import PYTHON_HEAD, cases, plan
from tests.support import need, run

DIRECTORY = Path(__file__).with_name("behaviour")
INPUTS = range(1, 14)
CPP_HEAD = """cl_command_queue q; cl_program p;
static cl_kernel make(const char *name) { return clCreateKernel(p, name, NULL); }
static void run(cl_kernel k, size_t x, size_t y = 1) {
  size_t l[2] = {x, y}; clEnqueueNDRangeKernel(q, k, 2, NULL, l, l, 0, NULL, NULL); }
static void go(size_t x, size_t y = 1) { run(make("a"), x, y); }
"""
GO = "def go(*size):\n    prg.a(queue, size, size)\n"
CPP, PYTHON = (list(cases((DIRECTORY / f"{name}.cases").read_text())) for name in ("cpp", "python"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """All C++ cases in one executable, which takes a case's number and a seed."""
    directory = tmp_path_factory.mktemp("behaviour")
    text = '#include "stub.hpp"\n' + CPP_HEAD
    for number, (_, source, _) in enumerate(CPP):
        text += f"namespace case{number} {{\n{source.replace('int main(', 'void start(')}\n}}\n"
        text += "".join(f"#undef {name}\n" for name in re.findall(r"#define (\w+)", source))
    text += f"void (*const starts[])() = {{{', '.join(f'case{number}::start' for number in range(len(CPP)))}}};\n"
    text += "int main(int, char **argv) { srand(atoi(argv[2])); starts[atoi(argv[1])](); }\n"
    (directory / "all.cpp").write_text(text)
    run([need("c++"), "-std=c++20", "-w", "-pthread", "-I", DIRECTORY, "all.cpp", "-o", "all"], cwd=directory)
    return directory / "all"


def check(directory, files, launched, goal):
    launches = [one for one in plan(directory, files).launches if "nothing calls" not in one.reason]
    predicted = {(one.kernel, x, y) for one in launches for x, y, _ in one.sizes}
    open_kernels = {one.kernel for one in launches if not one.complete}
    assert launched
    assert [one for one in launched - predicted if open_kernels.isdisjoint({one[0], None})] == []
    assert goal == "honest" or not open_kernels
    assert goal != "exact" or predicted == launched


@pytest.mark.parametrize("number", range(len(CPP)), ids=[title for title, _, _ in CPP])
def test_cpp(tmp_path, program, number):
    _, source, goal = CPP[number]
    script = f'for seed in {" ".join(map(str, INPUTS))}; do "$0" {number} $seed || exit; done'
    lines = run(["sh", "-c", script, program]).stdout.splitlines()
    launched = {(kernel, int(x), int(y)) for kernel, x, y in map(str.split, lines)}
    check(tmp_path, {"main.cpp": CPP_HEAD + source}, launched, goal)


@pytest.mark.parametrize(("source", "goal"), [case[1:] for case in PYTHON], ids=[title for title, _, _ in PYTHON])
def test_python(tmp_path, source, goal):
    source = PYTHON_HEAD + GO + source
    check(tmp_path, {"main.py": source}, {one for seed in INPUTS for one in stub.launches(source, seed)}, goal)
