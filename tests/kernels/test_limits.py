"""Past a limit there is a diagnostic for that file, and below it no input takes more than linear work.

Each case runs under caps on memory and CPU time that only work of a higher order would reach.
"""

import json
import sys

import pytest

from tests.gen.trees import ALL_517, copies, kernel
from tests.support import run, write_tree

CAPPED = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
runpy.run_module("clspec", run_name="__main__")
"""
N = 10_000


def lines(pattern, count=N):
    return "".join(pattern.replace("@", str(n)).replace("$", str(n + 1)) for n in range(count))


def gen(directory, files):
    source = write_tree(directory / "src", {"clspec.toml": ALL_517, "other.cl": kernel("other")} | files)
    result = run([sys.executable, "-c", CAPPED, "gen", source, "-o", directory / "out", "-j1"])
    made = copies(json.loads((directory / "out/clspec.json").read_text()))
    assert made.pop("other")
    return made, result.stderr


PAST = {
    "file size": (lambda: " " * (64 << 20) + kernel("f"), "larger than 64 MiB"),
    "nested if": (lambda: "#if A\n" * N + kernel("f") + "#endif\n" * N, "nests more than 256 deep"),
    "doubling macros": (lambda: lines("#define M@ M$ M$\n", 60) + "M0 " + kernel("f"), "more than 2,000,000 tokens"),
    "doubling pastes": (
        lambda: "#define P(a) a##a\n#define D(a) P(a)\n" + kernel("D(" * 60 + "f" + ")" * 60),
        "more than 2,000,000 tokens",
    ),
    "nested arguments": (lambda: "#define I(a) a\n" + kernel("I(" * 300 + "f" + ")" * 300), "nest more than 200 deep"),
    "many doubling uses": (
        lambda: lines("#define M@ M$ M$\n", 60) + lines("M0 " + kernel("f@"), 500),
        "more than 2,000,000 tokens",
    ),
}


@pytest.mark.parametrize("case", PAST)
def test_past_a_limit(tmp_path, case):
    text, cause = PAST[case]
    made, errors = gen(tmp_path, {"k.cl": text()})
    assert made == {}
    assert "k.cl" in errors.splitlines()[0]
    assert cause in errors.splitlines()[0]


def test_copies_per_kernel(tmp_path):
    made, errors = gen(tmp_path, {"clspec.toml": f'[kernels."*"]\nsizes = {[*range(200, 321)]}', "k.cl": kernel("f")})
    assert made == {"f": [f"{size}x1x1" for size in range(257, 321)]}
    assert "[too-many-sizes]" in errors


def test_definitions_that_multiply(tmp_path):
    choices = lines("#if A@\n#define M@ static\n#else\n#define M@\n#endif\n", 40)
    made, _ = gen(tmp_path, {"k.cl": choices + f"#define ALL {lines('M@ ', 40)}\nALL " + kernel("f")})
    assert made == {"f": ["517x1x1"]}


# The text, and the number of kernels in it.
BELOW = {
    "many kernels": (lambda: lines(kernel("f@")), N),
    "many kernels on one line": (lambda: lines(kernel("f@")).replace("\n", " "), N),
    "many kernels in branches": (lambda: "#if A\n" + lines(f"#elif N == @\n{kernel('f@')}") + "#endif\n", N),
    "many made by a macro": (lambda: "#define K(n) kernel void n() {}\n" + lines("K(f@)\n"), N),
    "many renamed": (lambda: lines(f"#undef NAME\n#define NAME f@\n{kernel('NAME')}"), N),
    "many with a helper each": (lambda: lines("int h@() { return get_local_id(0); }\n" + kernel("f@", "h@();")), N),
    "many with a local macro": (lambda: lines(kernel("f@", "\n#define L get_local_id(@)\nL;\n#undef L\n")), N),
    "many on one chain of helpers": (
        lambda: (
            "int h0() { return get_local_size(0); }\n"
            + lines("int h$() { return h@(); }\n")
            + lines(kernel("f@", f"h{N}();"))
        ),
        N,
    ),
    "many prototypes": (lambda: lines("kernel void f(global int *out);\n") + kernel("f"), 1),
    "one huge line": (lambda: kernel("f", "out[0] += 1; " * 500_000), 1),
    "a huge table": (lambda: "constant int t[] = {" + "1, " * 2_000_000 + "};\n" + kernel("f"), 1),
    "deep braces": (lambda: kernel("f", "{" * 100_000 + "}" * 100_000), 1),
    "deep parentheses": (lambda: "int a = " + "(" * 100_000 + "1" + ")" * 100_000 + ";\n" + kernel("f"), 1),
    "many parameters": (lambda: f"kernel void f({lines('local int *p@, ')} int n) {{}}", 1),
    "branches in a parameter list": (lambda: "kernel void f(\n" + lines("#if A@\nint p@,\n#endif\n") + "int n) {}", 1),
    "branches in a body": (lambda: kernel("f", lines("\n#if A@\n#define D@\nout[@] = 1;\n#endif\n")), 1),
    "a chain of macros": (lambda: lines("#define M@ M$\n") + f"#define M{N} kernel\nM0 void f() {{}}", 1),
    "a chain of helpers": (
        lambda: (
            "int h0() { return get_local_size(0); }\n" + lines("int h$() { return h@(); }\n") + kernel("f", f"h{N}();")
        ),
        1,
    ),
    "many raw strings": (lambda: lines('source += R"x(kernel void f@() {})x"; next();\n'), N),
    "a computed include in circles": (
        lambda: lines("#define A " + "A B " * 30 + "@\n#define B A B @\n", 30) + "#include A\n" + kernel("f"),
        1,
    ),
    "null directives": (lambda: kernel("f", "\n#\n" * N), 1),
    "many statics": (lambda: kernel("f", "static constant " * 100_000 + "int a = 1;"), 1),
    "unclosed quotes": (lambda: "#if 0\n" + "it's \"\n" * 100_000 + "#endif\n" + kernel("f"), 1),
}


@pytest.mark.parametrize("case", BELOW)
def test_below_the_limits(tmp_path, case):
    text, count = BELOW[case]
    made, errors = gen(tmp_path, {"k.cl": text()})
    assert errors == ""
    assert list(made.values()) == [["517x1x1"]] * count


GUARDED = {
    "one macro redefined": lambda: {"k.cl": lines("#undef S\n#define S (n + @)\n" + kernel("f@", "int n = S;"))},
    "and one of their own": lambda: {
        "k.cl": lines("#undef S\n#define S @\n#define P@ 1\n" + kernel("f@", "out[0] = S + P@;"))
    },
    "braces in a redefined macro": lambda: {
        "k.cl": "#define END }\n" + lines("#undef B\n#define B { @;\n" + kernel("f@", "B END"))
    },
    "a glob each": lambda: {
        "k.cl": lines(kernel("f@_a", "")),
        "clspec.toml": ALL_517 + "guard = true\n" + lines('[kernels."f@_*"]\nsizes = [517]\n'),
    },
}


@pytest.mark.parametrize("case", GUARDED)
def test_many_guarded_kernels(tmp_path, case):
    made, errors = gen(
        tmp_path, {"clspec.toml": ALL_517 + "guard = true\n", "other.cl": kernel("other", "")} | GUARDED[case]()
    )
    assert (list(made.values()), errors) == ([["517x1x1"]] * N, "")


def test_many_strings_and_a_long_chain_of_includes(tmp_path):
    files = {f"h{n}.h": f'#include "h{n + 1}.h"\n' for n in range(2000)} | {"h2000.h": "#define NAME deep\n"}
    files["k.cl"] = '#include "h0.h"\n' + kernel("NAME")
    files["main.c"] = lines('const char *s@ = "kernel void f@() {}";\n')
    made, errors = gen(tmp_path, files)
    assert (len(made), made["deep"], errors) == (N + 1, ["517x1x1"], "")


def test_many_files_in_one_program_with_a_rule_each(tmp_path):
    count = 5000
    files = {f"k{n}.cl": kernel(f"f{n}") for n in range(count)} | {"all.cl": lines('#include "k@.cl"\n', count)}
    made, errors = gen(tmp_path, files | {"clspec.toml": ALL_517 + lines("[kernels.f@]\nsizes = [64]\n", count)})
    assert (list(made.values()), errors) == ([["64x1x1", "517x1x1"]] * count, "")
