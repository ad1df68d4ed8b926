"""Seeded properties of the front end. `CLSPEC_FUZZ_ROUNDS` sets the number of seeds."""

import os
import random
import re

import pytest

from clspec.cli.findings import render
from clspec.generate import Generation
from clspec.model import Inputs
from tests.splice.harness import without_copies
from tests.splice.shapes import SHAPES
from tests.splice.test_shapes import EMBEDDED
from tests.support import need, run, write_tree

SEEDS = range(int(os.environ.get("CLSPEC_FUZZ_ROUNDS", 8)))
CONFIG = '[kernels."*"]\nsizes = [517]\nguard = true\n'
NOISE = [
    *"(){}[];,#\"'\\\n\r\t=*<>",
    *("/*", "*/", "//", "##", "\\\n", 'R"(', ')"', "\xff", "\xb2", "\x85", "...", "kernel", "void", "static", "local"),
    *(f"\n#{word} " for word in ("if", "if 0", "ifdef", "elif", "define", "undef", "include", "line", "pragma", "")),
    *("\n#else\n", "\n#endif\n", "__attribute__((reqd_work_group_size(", "template", 'extern "C" {', "typedef"),
]


def generate(directory, files):
    source = write_tree(directory / "src", files | {"clspec.toml": CONFIG})
    generation = Generation(Inputs((str(source),), jobs=1), str(directory / "out"))
    generation.write(None)
    plan = generation.project.plan
    render(plan.diagnostics, plan.files)
    return plan


def damaged(chooser, text):
    parts = re.findall(r"\w+|\W", text)
    for _ in range(chooser.randint(1, 4)):
        at = chooser.randrange(len(parts) + 1)
        other = chooser.randrange(len(parts) + 1)
        new = chooser.choice([[], [chooser.choice(NOISE)], parts[other : other + chooser.randint(1, 20)]])
        parts[at : at + chooser.choice([0, 0, 1, 1, 5])] = new
    return "".join(parts).encode("latin-1")


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_sources_give_no_traceback_and_lose_no_byte(tmp_path, seed):
    chooser = random.Random(seed)
    samples = [shape.others | {"k.cl": shape.text} for shape in SHAPES.values()]
    samples += [{name: texts[0]} for name, texts in EMBEDDED.items()]
    copied = 0
    for batch in range(10):
        files = {
            f"{number}/{name}": damaged(chooser, text)
            for number, sample in enumerate(chooser.choices(samples, k=25))
            for name, text in sample.items()
        }
        plan = generate(tmp_path / str(batch), files)
        copied += sum(bool(entry.copies) for entry in plan.entries)
        mirror = tmp_path / str(batch) / "out/kernels"
        for path in mirror.glob("*/*"):
            assert without_copies(path.read_bytes()) == files[path.relative_to(mirror).as_posix()]
    assert copied > 50


class Program:
    """A random valid program in which `#if A` and `#if B` may stand between any two parts."""

    def __init__(self, chooser):
        self.chooser, self.count = chooser, 0

    def gap(self):
        return self.chooser.choice([" ", " ", "\n", "\r\n", " /* { ' */ ", ' // } "\n', " \\\n ", "\n#define Z\n"])

    def branched(self, make, is_optional=False):
        if self.chooser.random() < 0.7:
            return make()
        test = self.chooser.choice(["if A", "ifdef B", "ifndef A", "if A && !B", "if 0", "if 1"])
        rest = "" if is_optional and self.chooser.random() < 0.5 else f"#else\n{self.branched(make)}\n"
        return f"\n#{test}\n{self.branched(make)}\n{rest}#endif\n"

    def one_of(self, *texts):
        return self.branched(lambda: self.chooser.choice(texts))

    def head(self, name):
        start = self.one_of("kernel void", "void __kernel", "ENTRY void", "HINT kernel void", "kernel HINT void")
        named = self.one_of(name, f"CAT({name[0]}, {name[1:]})")
        listed = self.one_of("(global int *out)", "(OUT)", "(global int *out, local float *tile)")
        return self.gap().join([start, named, listed])

    def statement(self):
        return self.chooser.choice(
            ["out[0] = get_local_size(0);", "if (out) { out[1] = '}'; }", "out[2] = size();", "\n#undef Z\n"]
        )

    def item(self):
        self.count += 1
        name = f"k{self.count}"
        kind = self.chooser.random()
        if kind < 0.15:
            return f"MAKE({name})"
        if kind < 0.35:
            return self.chooser.choice([f"typedef struct {{ int a; }} {name};", f"int {name}(void) {{ return 1; }}"])
        opening = self.branched(lambda: self.head(name) + self.gap() + "{")
        body = [self.branched(self.statement, is_optional=True) for _ in range(self.chooser.randint(0, 2))]
        return self.gap().join([opening, *body, self.one_of("}", "out[3] = 1; }")])

    def text(self):
        return '#include "defs.h"\n' + self.gap().join(self.branched(self.item, is_optional=True) for _ in range(4))


DEFS = """\
#pragma once
#define ENTRY __kernel
#define HINT __attribute__((vec_type_hint(int)))
#define CAT(a, b) a##b
#define OUT global int *out
#define MAKE(n) kernel void n(OUT) { out[0] = get_local_size(0); }
int size(void) { return get_local_size(0) + get_global_size(0); }
"""


def compiled_kernels(path, options):
    result = run(
        [need("clang-19", "clang"), "-target", "spir64", "-O0", "-w", "-S", "-emit-llvm", "-o-", path, *options]
    )
    return set(re.findall(r"spir_kernel void @(\w+)", result.stdout))


@pytest.mark.parametrize("seed", SEEDS)
def test_every_kernel_that_clang_finds_gets_copies_that_compile(tmp_path, seed):
    program = Program(random.Random(seed))
    files = {f"{number}.cl": program.text() for number in range(15)}
    everything = "".join(f'#include "{name}"\n' for name in files)
    plan = generate(tmp_path, files | {"defs.h": DEFS, "all.cl": everything})
    assert [finding for finding in plan.diagnostics if finding.severity != "note"] == []
    switches = [f"-D{copy.proof}" for entry in plan.entries for copy in entry.copies if copy.proof]
    for options in ([], ["-DA"], ["-DA", "-DB"]):
        before = compiled_kernels(tmp_path / "src/all.cl", options)
        copies = {copy.name for entry in plan.entries if entry.kernel.name in before for copy in entry.copies}
        assert {f"{name}_clspec_517x1x1" for name in before} <= copies
        assert compiled_kernels(tmp_path / "out/kernels/all.cl", options + switches) == before | copies
