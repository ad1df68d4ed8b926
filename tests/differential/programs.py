"""Seeded OpenCL programs that hide what a kernel uses from gen, and launches for them.

A term, such as `get_num_groups(0)`, is wrapped in a chain of helpers and macros. Each link is written in one of the
ways that real code has, stands in one of the places that real code uses, and may have a harmless twin that gen sees
in its place.
"""

import math
import random
from typing import NamedTuple

FREE = ["get_global_id(0)", "get_global_size(0)", "get_global_size(0) * 3", "get_global_size(1)", "get_work_dim()"]
FREE += ["get_global_offset(0)", "min(3, 4)", "__COUNTER__", "get_global_size(0) + get_global_id(1)"]
GROUP = ["get_local_id(0)", "get_local_size(0)", "get_group_id(0)", "get_num_groups(0)", "get_local_id(1)"]
GROUP += ["get_local_size(0) * get_group_id(1)"]
BARRIER = "(barrier(CLK_LOCAL_MEM_FENCE), 1)"

# Each defines NAME(k) as TERM plus something of k.
LINKS = [
    "int NAME(int k) { return k + TERM; }",
    "static inline int NAME(int k)\n{\n    return 2 * k + TERM;\n}",
    "int NAME(int k);\nint NAME(int k) { return k + TERM; }",
    "typedef int NAME_t;\nNAME_t NAME(NAME_t k) { return k + TERM; }",
    "int NAME_0(void) { return TERM; }\nint NAME(int k) { return k + NAME_0(); }",
    "#define NAME(k) ((k) + TERM)",
    "#define NAME_value (TERM)\n#define NAME(k) (k + NAME_value)",
    "int NAME_f(int k) { return k + TERM; }\n#define NAME NAME_f",
    "int NAME_f(int k) { return k + TERM; }\n#define APPLY_NAME(f, k) f(k)\n#define NAME(k) APPLY_NAME(NAME_f, k)",
    "int NAME_int(int k) { return k + TERM; }\n#define GLUE_NAME(a, b) a##b\n#define NAME(k) GLUE_NAME(NAME_, int)(k)",
    "int (NAME)(int k) { return k + TERM; }",
    "#define MAKE_NAME(name, term) int name(int k) { return k + (term); }\nMAKE_NAME(NAME, TERM)",
    "#define MAKE_NAME int NAME(int k) { return k + TERM; }\nMAKE_NAME",
    "#define MAKE_NAME(n) int step##n(int k) { return k + TERM; }\nMAKE_NAME(NUMBER)",
    "#define TITLE_NAME NAME\nint TITLE_NAME(int k) { return k + TERM; }",
    "#define HEAD_NAME(name) int name(int k)\nHEAD_NAME(NAME) { return k + TERM; }",
    "#ifdef NEVER\nint other_NAME(int k) {\n#else\nint NAME(int k) {\n#endif\n    return k + TERM;\n}",
    "OVERLOAD int NAME(float k) { return 5 + TERM; }\nOVERLOAD int NAME(int k) { return k + TERM; }",
    "OVERLOAD int NAME(int k) { return k + TERM; }\nOVERLOAD int NAME(float k) { return get_local_size(0) * 0; }",
]
PLAIN_LINKS = LINKS[:8]
TWINS = ["int NAME(int k) { return k; }", "#define NAME(k) (k)", "static int NAME(int k) { return get_global_id(0); }"]

SIZES = [[32, 1, 1], [300, 1, 1], [20, 15, 1]]


class Launch(NamedTuple):
    whole: list
    size: list | None
    offset: list | None
    n: int
    memory: str  # "distinct", or how the two buffers are one: "handle", "sub-buffers" or "host"


class Program(NamedTuple):
    """Paths start with src/, which gen scans, or sdk/, which it does not."""

    kernel: str
    before: dict  # the files as gen sees them
    after: dict  # as the application finds them
    joined: list
    options: str
    config: str
    uses_group: bool
    launches: list


class _Writer:
    def __init__(self, seed):
        self.rng, self.seed = random.Random(seed), seed
        self.extras = random.Random(f"extras {seed}")
        self.before, self.after, self.joined, self.options = {}, {}, [], []
        self.seen = self.real = ""  # the file that is being written

    def path(self, root, suffix):
        return f"{root}/p{self.seed}/f{self.seed}_{len(self.after)}{suffix}"

    def save(self, path, seen, real):
        self.before[path], self.after[path] = seen + "\n", real + "\n"

    def end_file(self, root="src"):
        self.joined.append(self.path(root, ".cl"))
        self.save(self.joined[-1], self.seen, self.real)
        self.seen = self.real = ""

    def add(self, seen, real, place):
        if place in ("src", "sdk"):
            path = self.path(place, ".h")
            self.save(path, seen, real)
            seen = real = f'#include "{path.rpartition("/")[2]}"'
        self.seen, self.real = f"{self.seen}{seen}\n", f"{self.real}{real}\n"
        if place.startswith("joined"):
            self.end_file(place.removeprefix("joined "))

    def place(self, is_hidden):
        hidden = ["src", "sdk", "joined src", "joined sdk"]
        return self.rng.choice(["inline", "inline", *hidden] if is_hidden else ["inline"] * 5 + ["src", "joined src"])

    def link(self, number, term, is_hidden):
        rng, name = self.rng, f"step{number}"

        def filled(text):
            return text.replace("NUMBER", str(number)).replace("NAME", name).replace("TERM", term)

        real, twin = filled(rng.choice(LINKS if is_hidden else PLAIN_LINKS)), filled(rng.choice(TWINS))
        if "OVERLOAD" in real:
            overload = "#undef OVERLOAD\n#define OVERLOAD __attribute__((overloadable))"
            self.add(overload, overload, rng.choice(["sdk", "sdk", "inline"]))
            first, real = real.split("\n")
            self.add(first, first, self.place(True))
            self.add(real, real, self.place(True))
            return f"{name}(1)"
        how = rng.choice(["only", "branch", "edited", "default", "option"]) if is_hidden else "only"
        if how == "option":
            self.options.append(f"-DBIAS{number}={term.replace(' ', '')}")
            real = f"#ifndef BIAS{number}\n#define BIAS{number} 1\n#endif\nint {name}(int k) {{ return BIAS{number}; }}"
        elif how == "branch":
            self.options.append(f"-DREAL{number}")
            real = f"#ifdef REAL{number}\n{real}\n#else\n{twin}\n#endif"
        elif how == "default":
            real = f"#define HAVE{number}\n{real}"
            self.add(real, real, self.place(True))
            real = f"#ifndef HAVE{number}\n{twin}\n#endif"
        self.add(twin if how == "edited" else real, real, self.place(is_hidden))
        return f"{name}({rng.randrange(3)})"

    def exchange(self):
        """Lines in which the items of a group pass `v` on to their neighbours."""
        turn = "if (l < m) t[l] = v; barrier(CLK_LOCAL_MEM_FENCE); v += t[(l + 1) % m];"
        again = f"barrier(CLK_LOCAL_MEM_FENCE); {turn}"
        choices = [
            f"for (int i = 0; i < n; i++) {{ {again} }}",
            f"while (n--) {{ if (get_group_id(0) % 3 == n) break; {again} }}",
            "if (get_group_id(0) == 1) return;",
            f"if (get_group_id(1) == 0) {{ {again} }}",
        ]
        return [
            "local char t[64];",
            "uint l = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));",
            "uint m = min(64, (int)(get_local_size(0) * get_local_size(1) * get_local_size(2)));",
            turn,
            *[line for line in choices if self.extras.random() < 0.4],
        ]

    def body(self, term, has_barrier, cooperates):
        rng = self.rng
        lines = [
            "size_t at = get_global_id(0) - get_global_offset(0) +",
            "    get_global_size(0) * (get_global_id(1) - get_global_offset(1) +",
            "    get_global_size(1) * (get_global_id(2) - get_global_offset(2)));",
            "int v = in[at];",
        ]
        if has_barrier:
            self.add("#define SPACE", "#define SPACE local", self.place(True))
            lines += ["SPACE char t[1024];", "t[at % 1024] = v;", f"(void){term};", "v += t[at % 1024] * 3;"]
            return [*lines, "out[at] = v + get_local_size(0);"]
        choices = [
            "if (at % 7 == 3) return;",
            "n += at % 3;",
            "out[at] = v + 1; v += in[at];",
            "for (int i = 0; i < n; i++) v += i * v % 5;",
            "atomic_add(out - 1, 1 + (int)at);",
            "in += 0; if (n == 2) { out[at] = 7; return; }",
        ]
        lines += self.exchange() if cooperates else []
        lines += [line for line in choices if rng.random() < 0.5]
        return ["out += 1; in += 1;", *lines, f"out[at] = v + n + 1000 * {term};"]

    def launches(self):
        rng, found = self.rng, []
        shapes = [([64], [32]), ([600], [300]), ([40, 30], [20, 15]), ([48, 48], [48, 48]), ([520], [260])]
        shapes += [([rng.choice([263, 269, 331, 1009])], None), ([37, 11], None), ([13], [8]), ([9, 5, 3], [4, 2, 2])]
        for whole, size in [shapes[0], *rng.sample(shapes[1:], 5)]:
            offset = rng.choice([None, None, [rng.choice([0, 7, 1000]) for _ in whole]])
            found.append(Launch(whole, size, offset, 3, "distinct"))
        whole, size = found[0][:2]
        found += [Launch(whole, size, None, 3, memory) for memory in ("handle", "sub-buffers", "host")]
        return [*found, Launch(whole, size, None, 2, "distinct"), Launch([96], size, None, 3, "distinct")]


def length(launch):
    return math.prod(launch.whole) + 1


def program(seed):
    writer = _Writer(seed)
    rng, name = writer.rng, f"k{seed}"
    term = first = rng.choice([*FREE, *FREE, *GROUP, *GROUP, BARRIER, BARRIER])
    cooperates = first != BARRIER and writer.extras.random() < 0.25
    uses_group = cooperates or first not in FREE
    count = rng.randrange(4)
    hidden = rng.choice([None, *range(count), *range(count)])
    for number in range(count):
        term = writer.link(number, term, number == hidden or (hidden is not None and rng.random() < 0.2))
    body = "\n    ".join(writer.body(term, first == BARRIER, cooperates))
    required = "__attribute__((reqd_work_group_size(32, 1, 1))) " * (not uses_group and writer.extras.random() < 0.15)
    kernel = f"kernel {required}void {name}(global int *out, global const int *in, int n)\n{{\n    {body}\n}}"
    writer.add(kernel, kernel.replace("1000 *", "2000 *") if rng.random() < 0.05 else kernel, "inline")
    writer.end_file()
    options = " ".join([*writer.options, f"-I src/p{seed} -I sdk/p{seed}"])
    config = f"[kernels.{name}]\nsizes = {SIZES}\n" + rng.choice(["", "guard = true\n", "guard = true\n"])
    return Program(name, writer.before, writer.after, writer.joined, options, config, uses_group, writer.launches())
