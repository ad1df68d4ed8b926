"""A limit blocks only what really overruns: random kernels are run as C, beside the dispatcher's formulas."""

import random

from clspec.emit.overruns import limit_lists
from clspec.kernels.keys import unpacked
from clspec.model import Inputs
from clspec.pipeline import load
from clspec.resources import TEMPLATES
from tests.support import need, run, write_tree

SEEDS = range(150)
TYPES = ["int", "int", "uint", "size_t", "uchar", "short"]
LEAVES = ["get_local_id(0)"] * 3 + ["get_local_id(1)", "get_local_size(0)", "get_global_id(0)", "n", "x", "x", "y"]
NUMBERS = [0, 1, 2, 3, 16, 100, 255, 256, 300, -1, -40]
SIDE_EFFECTS = [
    "--x;",
    "x -= 200, sum++;",
    "sum += @x-- / 2$;",
    "*&y = 0;",
    "{ int x = 0; sum += @x$; }",
    "{ float f = x; if (f > 200) return; }",
    "do x /= 2; while (x > 200);",
    "switch (n) { case 100: return; case 280: x = 0; }",
    "sum = x < 256 ? @x$ : 0;",
]

HOST = """
#include <stdio.h>
#include "source/formula.c"
typedef unsigned uint;
typedef unsigned char uchar;
static size_t id[2], size[3], offset;
static int count, overran, cell;
#define get_local_id(d) id[d]
#define get_local_size(d) size[d]
#define get_global_id(d) (offset + id[d])
#define min(a, b) ((a) < (b) ? (a) : (b))
static int *at(long long index) { overran |= index >= 256; return &cell; }
static int64_t read_leaf(const void *launch, uint32_t word) {
    if (CLSPEC_TERM_CODE(word) == CLSPEC_TERM_OFFSET) return CLSPEC_TERM_OPERAND(word) ? 0 : offset;
    return CLSPEC_TERM_CODE(word) == CLSPEC_TERM_ARGUMENT ? count : -1;
}
static void compare(int seed, void (*kernel)(int *, int), const uint32_t *accesses) {
    static const uint32_t sizes[][3] = {{64, 1, 1}, {256, 1, 1}, {257, 1, 1}, {517, 1, 1}, {16, 8, 1}, {300, 2, 1}};
    static const int counts[] = {0, 1, 100, 280, 5000, -3};
    int out[1] = {0};
    for (int s = 0; s < 6; s++) for (int c = 0; c < 6; c++) for (offset = 0; offset < 300; offset += 200) {
        int blocked = overran = 0;
        count = counts[c], size[0] = sizes[s][0], size[1] = sizes[s][1];
        for (id[1] = 0; id[1] < size[1]; id[1]++) for (id[0] = 0; id[0] < size[0]; id[0]++) kernel(out, count);
        for (const uint32_t *a = accesses + 1; a < accesses + 1 + accesses[0]; a = clspec_after_access(a))
            blocked |= clspec_judge_access(a, sizes[s], read_leaf, NULL) == CLSPEC_OVERRUNS;
        printf("%d %d %d\\n", seed, blocked, overran);
    }
}
"""


class Generator:
    """`@` and `$` stand for the brackets of an access to the local array."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def value(self, depth=2):
        pick = self.random.choice
        if not depth or self.random.random() < 0.35:
            return pick(LEAVES) if self.random.random() < 0.75 else f"({pick(NUMBERS)})"
        left, right = self.value(depth - 1), self.value(depth - 1)
        return pick(
            [
                *(f"({left} {op} {right})" for op in "++-&|^"),
                *(f"({left} {op})" for op in ("* 2", "/ 2", "% 300", ">> 1", "& ~3")),
                f"min((int){left}, (int){right})",
                f"({pick(TYPES)}){left}",
                f"({self.test(0)} ? {left} : {right})",
            ]
        )

    def test(self, depth=1):
        if depth and self.random.random() < 0.3:
            return f"({self.test(0)} {self.random.choice(['&&', '||', '&& !'])} {self.test(0)})"
        return f"({self.value(depth)} {self.random.choice(['<', '<', '>=', '==', '!=', '>'])} {self.value(0)})"

    def statement(self, depth, in_loop=False):
        pick, name = self.random.choice, f"i{depth}"
        simple = [f"@{self.value()}$ = 1;", f"sum += @{self.value(1)}$;", f"{pick('xy')} = {self.value()};"]
        simple.append(pick(SIDE_EFFECTS))
        jump = f"if {self.test()} {pick(['break', 'continue']) if in_loop else 'return'};"
        if not depth or self.random.random() < 0.55:
            return pick([*simple, *simple, jump])
        kind = self.random.randrange(4)
        block = " ".join(self.statement(depth - 1, in_loop or kind > 1) for _ in range(self.random.randint(1, 2)))
        if kind < 2:
            return f"if {self.test()} {{ {block} }}" + f" else {self.statement(depth - 1, in_loop)}" * kind
        bound = pick(["4", "n / 100", "(int)get_local_size(0) / 50", "(int)get_local_id(0) % 5"])
        head = pick([f"{name} = 0; {name} < {bound}; {name}++", f"{name} = {bound}; {name} > 0; {name} /= 2"])
        return f"for (int {head}) {{ {pick(['', f'x = {name} + y;'])} {block} }}"

    def body(self):
        pick = self.random.choice
        start = f"{pick(TYPES)} x = get_local_id(0); {pick(TYPES)} y = {pick(NUMBERS)}; int sum = 0;\n"
        return start + "\n".join(self.statement(2) for _ in range(self.random.randint(1, 4))) + "\no[0] = sum;"


def outcomes(directory, seeds):
    """For each kernel and launch: its seed, whether a limit blocks it, and whether it overruns."""
    bodies = {seed: Generator(seed).body() for seed in seeds}
    kernels = (f"kernel void k{n}(global int *o, int n) {{ local int a[256];\n{b}\n}}\n" for n, b in bodies.items())
    write_tree(directory, {"src/k.cl": "".join(kernels).replace("@", "a[").replace("$", "]")})
    host, calls = [HOST], []
    for kernel, limit in load(Inputs((str(directory / "src"),))).limits.items():
        seed, words = int(kernel.name[1:]), unpacked(limit_lists({kernel: limit})[-1])
        text = bodies[seed].replace("@", "*at(").replace("$", ")")
        host += [f"static void k{seed}(int *o, int n) {{ {text} }}"]
        host += [f"static const uint32_t w{seed}[] = {{{', '.join(map(str, [len(words), *words]))}}};"]
        calls.append(f"compare({seed}, k{seed}, w{seed});")
    write_tree(directory, {"host.c": "\n".join([*host, "int main(void) {", *calls, "}"])})
    run([need("cc"), "-w", "-fwrapv", f"-I{TEMPLATES}/dispatcher", "host.c", "-o", "host"], cwd=directory)
    return [tuple(map(int, line.split())) for line in run([directory / "host"]).stdout.splitlines()]


def test_no_launch_is_blocked_unless_it_overruns(tmp_path):
    found = outcomes(tmp_path, SEEDS)
    assert {seed for seed, blocked, overran in found if blocked and not overran} == set()
    assert sum(blocked for _, blocked, _ in found) > 0.6 * sum(overran for _, _, overran in found) > 1000
