"""After any sequence of changes, `gen` gives what a clean run does."""

import random
import re
import shutil
import sys

import pytest

from benchmarks.synthetic.project import generate
from tests.gen.trees import ALL_517, kernel
from tests.integration.projects import outputs
from tests.support import clspec, run, write_tree

HOST = """\
#include "sizes.h"
void run(cl_program p, cl_command_queue q) {
    cl_kernel k = clCreateKernel(p, "%s", 0);
    size_t l = SIZE;
    clEnqueueNDRangeKernel(q, k, 1, 0, &l, %s, 0, 0, 0);
}
"""
WIDTH = "int width(void) { return %s; }\n"

# What each file can hold. Many of these change the result for a file that stays as it is.
VERSIONS = {
    "src/a.cl": [
        '#include "defs.h"\n#include <far.h>\nENTRY void NAME(global int *out) { out[0] = width() + EXTRA; }\n',
        '#include "defs.h"\n' + kernel("a", "out[get_global_id(0)] = EXTRA;"),
        "\n\n" + kernel("a", "out[get_global_id(0)] = width();"),
        None,
    ],
    "src/b.cl": [kernel("b", '\n#include "step.inc"\n'), kernel("b", "out[0] = width() + EXTRA;"), "ENTRY void b() {}"],
    "src/c.cl": ['#include "defs.h"\n' + kernel("c", "out[0] = width();"), "#define EXTRA __COUNTER__\n", "/*", None],
    "src/defs.h": [
        "#define ENTRY kernel\n#define NAME a\n#define EXTRA 1\n" + WIDTH % "get_local_size(0)",
        "#define ENTRY __kernel\n#define NAME renamed\n#define EXTRA get_local_id(0)\n" + WIDTH % "1",
        "\n#define ENTRY kernel\n#define NAME a\n#define EXTRA 1\n" + WIDTH % "get_global_size(0)",
        "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void a(global int *out);\n",
        None,
    ],
    "src/step.inc": ["out[0] = 1;\n", "#undef K\n#define K 2\n", "#pragma once\n", None],
    "src/lib/width.cl": [WIDTH % "get_local_size(1)", WIDTH % "get_global_size(1)", WIDTH % "2", None],
    "outside/far.h": ["#define NAME far\n", "#define FAR\n", None],
    "src/main.c": [HOST % ("a", "&l"), HOST % ("b", "&l"), HOST % ("a", "0"), f'auto s = R"({kernel("d")})";', None],
    "src/sizes.h": ["#define SIZE 300\n", "#define SIZE 64\n", None],
    "src/clspec.toml": [
        ALL_517,
        ALL_517 + "guard = true\n",
        "[kernels.c]\nsizes = [64]\n",
        'exclude = ["lib"]\n',
        None,
    ],
    "runs": ["", "clspec/1 b local=400x1x1 global=800x1x1 run=0 refused=1;\n"],
}


def assert_clean(directory, *options):
    shutil.rmtree(directory / "clean", ignore_errors=True)
    again, clean = (clspec("gen", "src", "-o", name, *options, cwd=directory) for name in ("out", "clean"))
    assert (again.stdout, again.stderr) == (clean.stdout, clean.stderr)
    assert outputs(directory / "out") == outputs(directory / "clean")


@pytest.mark.parametrize("seed", range(3))
def test_random_changes(tmp_path, seed):
    chooser = random.Random(seed)
    write_tree(tmp_path, {name: versions[0] for name, versions in VERSIONS.items()})
    defines = []
    for _ in range(20):
        assert_clean(tmp_path, "-I", "outside", "--profile", "runs", *defines)
        for name in chooser.sample(sorted(VERSIONS), chooser.randint(1, 2)):
            (tmp_path / name).unlink(missing_ok=True)
            if (text := chooser.choice(VERSIONS[name])) is not None:
                write_tree(tmp_path, {name: text})
        if chooser.random() < 0.15:
            defines = [] if defines else ["-DNAME=given"]


def test_a_damaged_state_only_costs_time(tmp_path):
    write_tree(tmp_path, {name: versions[0] for name, versions in VERSIONS.items()})
    assert_clean(tmp_path)
    for keep in (0.5, 0):
        for path in (tmp_path / "out/.clspec").iterdir():
            if path.name != "written":
                path.write_bytes(path.read_bytes()[: int(path.stat().st_size * keep)])
        assert_clean(tmp_path)


def test_workers_give_what_one_process_does(tmp_path):
    generate(tmp_path / "src", 60_000)
    write_tree(tmp_path, {"all.toml": ALL_517})
    alone, pooled = (clspec("gen", "src", "-o", n, "-j", n, "--config", "all.toml", cwd=tmp_path) for n in "13")
    assert (alone.stdout, alone.stderr) == (pooled.stdout, pooled.stderr)
    assert outputs(tmp_path / "1") == outputs(tmp_path / "3")


# Runs the command, and prints the sources that it opens.
OPENED = """
import runpy, sys
sys.addaudithook(lambda event, args: event == "open" and "/src/" in str(args[0]) and print("opened", args[0]))
runpy.run_module("clspec", run_name="__main__")
"""


def test_an_edit_to_a_kernel_reads_no_other_kernel_file(tmp_path):
    files = {f"src/{name}.cl": kernel(name) for name in "abc"} | {"src/clspec.toml": ALL_517}
    clspec("gen", "src", "-o", "out", cwd=write_tree(tmp_path, files))
    write_tree(tmp_path, {"src/b.cl": "// A new line.\n" + kernel("b", "out[0] = 2;")})

    def opened():
        result = run([sys.executable, "-c", OPENED, "gen", "src", "-o", "out"], cwd=tmp_path)
        return set(re.findall(r"opened .*/(\w+\.cl)\n", result.stdout))

    assert opened() == {"b.cl"}
    assert opened() == set()
    assert_clean(tmp_path)


LIBRARY = kernel("own", "out[0] = %s;") + "int width(void)\n{\n#define W 0\n    return get_local_size(W);\n}\n"


def test_a_clone_follows_its_helper_when_an_edit_moves_it(tmp_path):
    """The two files are only joined at run time."""
    files = {"src/user.cl": kernel("user", "out[0] = width();"), "src/clspec.toml": ALL_517}
    for value in ("1", "1 +\n\n get_global_id(0)", "width()"):
        write_tree(tmp_path, files | {"src/library.cl": LIBRARY % value})
        files = {}
        assert_clean(tmp_path)
        assert b"CLSPEC_NAME(width, _clspec_517x1x1)" in outputs(tmp_path / "out")["kernels/library.cl"]
