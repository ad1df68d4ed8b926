"""What the front end says about a source, with no flags given. tests/splice runs the copies of each shape."""

import pytest

from clspec.cli.console import summary
from clspec.emit import Emitter
from clspec.model import InputError, Inputs
from clspec.pipeline import load
from tests.support import write_tree

REQUIRED = "__attribute__((reqd_work_group_size({})))"


def plan(directory, files, **options):
    return load(Inputs((str(write_tree(directory, files)),), jobs=1, **options)).plan


def found(directory, files, **options):
    kernels = [entry.kernel for entry in plan(directory, files, **options).entries]
    return [(kernel.name, *kernel.where[:2]) for kernel in kernels]


def test_a_kernel_is_placed_at_its_name(tmp_path):
    text = "#define MAKE(n) kernel void n() {}\nkernel void\n/* x */\nfirst\n(int a)\n{\n}\n\nMAKE(second)\n"
    kernels = [entry.kernel for entry in plan(tmp_path, {"k.cl": text}).entries]
    assert [(k.name, k.where.line, k.end_line) for k in kernels] == [("first", 4, 7), ("second", 9, 9)]


@pytest.mark.parametrize(
    "text",
    [
        "kernel void declared(int a);",
        "void convolve(float *kernel) { kernel[0] = 1; }\nint kernel_size(void) { return 3; }",
        "struct job { cl_kernel kernel; };",
        "#if 1\n#else\nkernel void dead() {}\n#endif",
        "#define UNUSED kernel void never() {}\n",
        'const char *message = "the kernel failed (badly)", *other = "kernel void";',
        "__global__ void cuda(float *a) {}",
        "#include <linux/kernel.h>\n__kernel_size_t length(void) { return 0; }",
    ],
)
@pytest.mark.parametrize("name", ["k.cl", "k.cpp"])
def test_nothing_is_invented(tmp_path, name, text):
    result = plan(tmp_path, {name: text})
    assert (result.entries, result.diagnostics) == ((), ())


@pytest.mark.parametrize(
    ("head", "required"),
    [
        (REQUIRED.format("8, 4, 1"), (8, 4, 1)),
        ("#define N (2 * 8)\n" + REQUIRED.format("N, N / 2, 1"), (16, 8, 1)),
        ("#define SIZE(n) " + REQUIRED.format("n, 1, 1") + "\nSIZE(64)", (64, 1, 1)),
        ("__attribute__((vec_type_hint(int), reqd_work_group_size(2, 2, 2)))", (2, 2, 2)),
        (REQUIRED.format("8, 1, 1") + " kernel void f();\n", (8, 1, 1)),
        (REQUIRED.format("GIVEN_AT_RUN_TIME, 1, 1"), None),
        ("#ifndef N\n#define N 8\n#endif\n" + REQUIRED.format("N, 1, 1"), None),
        ("#if A\n" + REQUIRED.format("8, 1, 1") + "\n#endif\n", None),
    ],
)
def test_a_required_size_is_seen_and_known_only_if_constant(tmp_path, head, required):
    (entry,) = plan(tmp_path, {"k.cl": head + " kernel void f() {}"}).entries
    assert (entry.kernel.has_required, entry.kernel.required) == (True, required)


def test_a_hint_is_not_a_required_size(tmp_path):
    (entry,) = plan(tmp_path, {"k.cl": "kernel __attribute__((work_group_size_hint(8, 1, 1))) void f() {}"}).entries
    assert not entry.kernel.has_required


@pytest.mark.parametrize(
    "include",
    ['"../inc/deep/defs.h"', "<deep/defs.h>", '"deep\\Defs.H"', "QUOTE(DIRECTORY/defs.h)", "HEADER"],
)
def test_a_header_is_found_without_its_directory(tmp_path, include):
    files = {
        "gpu/k.cl": f'#define HEADER "defs.h"\n#include {include}\nkernel void name() {{}}',
        "inc/deep/defs.h": "#define name renamed\n",
    }
    assert found(tmp_path, files) == [("renamed", "gpu/k.cl", 3)]


def test_each_file_sees_its_own_headers(tmp_path):
    files = {f"{name}/k.cl": '#include "defs.h"\nkernel void NAME() {}' for name in "ab"}
    files |= {f"{name}/inc/defs.h": f'#include "defs.h"\n#define NAME {name}' for name in "ab"}
    assert found(tmp_path, files) == [("a", "a/k.cl", 2), ("b", "b/k.cl", 2)]


def test_a_branch_with_an_error_does_not_decide_the_nesting(tmp_path):
    text = "#ifndef N\n#error N is needed\n#elif N\nkernel void f() {\n#else\nkernel void g() {\n#endif\n}"
    assert found(tmp_path, {"k.cl": text}) == [("f", "k.cl", 4), ("g", "k.cl", 6)]


def test_files_that_only_compile_joined(tmp_path):
    files = {
        "first.cl": "#define ENTRY(n) kernel void n\n",
        "second.cl": "ENTRY(f)(int a) {}",
        "third.h": "ENTRY(g)() {}",
    }
    assert found(tmp_path, files) == [("f", "second.cl", 1), ("g", "third.h", 1)]


def test_options_supply_what_the_tree_lacks(tmp_path):
    write_tree(tmp_path, {"far/defs.h": "#define NAME g\n"})
    files = {"k.cl": "#include <defs.h>\nEXPORT void f() {}\nkernel void NAME() {}"}
    options = {"defines": ("EXPORT=__kernel",), "include_dirs": (str(tmp_path / "far"),)}
    assert found(tmp_path / "src", files, **options) == [("f", "k.cl", 2), ("g", "k.cl", 3)]


@pytest.mark.parametrize("include", ["<more.h>", '"../far/more.h"'])
def test_a_kernel_that_is_included_from_outside_src_is_reported(tmp_path, include):
    write_tree(tmp_path, {"far/more.h": "kernel void declared();\nkernel void outside() {}\nkernel void HEAD {}"})
    result = plan(tmp_path / "src", {"k.cl": f"#include {include}\n"}, include_dirs=(str(tmp_path / "far"),))
    assert [(d.code, d.where.place) for d in result.diagnostics] == [
        ("kernel-outside", "../far/more.h:2"),
        ("kernel-unread", "../far/more.h:3"),
    ]
    assert summary(result).endswith("; 2 kernels skipped")


def test_options_may_hold_any_letter(tmp_path):
    write_tree(tmp_path, {"倉/ядро.h": "#define NAME f\n"})
    files = {"k.cl": "#include HEADER\n#include <ядро.h>\nkernel void NAME() { B; C; D; }"}
    files["clspec.toml"] = '[kernels.f]\nsizes = [517]\nguard = true\n[programs."倉"]\nfiles = ["k.cl"]\n'
    files["clspec.toml"] += 'options = "-DC=倉 -I ../倉"'
    result = plan(tmp_path / "src", files, defines=("B=倉", "D=\udcff", "倉=1", 'HEADER="é倉/a.h"'))
    assert [(entry.kernel.name, entry.copies[0].size) for entry in result.entries] == [("f", (517, 1, 1))]


def test_functions_in_k_and_r_style_are_seen_whole(tmp_path):
    text = "int lane(a, b) int a; int b; { return get_local_id(a); }\nkernel void f(o)\nglobal int *o;\n{\n}\n"
    text += "kernel void g(global int *o) { o[get_global_id(0)] = lane(0, 0); }"
    config = '[kernels."*"]\nsizes = [517]\nguard = true'
    old, caller = plan(tmp_path, {"k.cl": text, "clspec.toml": config}).entries
    assert (old.kernel.where.line, old.kernel.end_line, old.copies) == (2, 5, ())
    assert [copy.name for copy in caller.copies] == ["g_clspec_517x1x1"]
    assert "it calls lane" in caller.not_remapped


@pytest.mark.parametrize(
    ("text", "code", "line", "cause"),
    [
        ("\n/* open\n", "source-unparsable", 2, "comment is never closed"),
        ("\nkernel void f() {\n if (1) {\n}\n", "source-unparsable", 2, "brace"),
        ("\nint f(int a {\n}\n", "source-unparsable", 2, "parenthesis"),
        ("\n#if A\n", "source-unparsable", 2, "no #endif"),
        ("\n\n#endif\n", "source-unparsable", 3, "no #if"),
        ("\nkernel void größe(int a) {}\n", "kernel-unread", 2, "plain ASCII"),
        ("\nkernel void my$kernel(int a) {}\n", "kernel-unread", 2, "plain ASCII"),
        ("\nkernel void SIGNATURE {}\n", "kernel-unread", 2, "SIGNATURE, a macro that is not defined"),
    ],
)
def test_what_cannot_be_read_is_reported(tmp_path, text, code, line, cause):
    (finding,) = plan(tmp_path, {"k.cl": text}).diagnostics
    assert (finding.code, *finding.where[:2]) == (code, "k.cl", line)
    assert cause in finding.message


@pytest.mark.parametrize(
    "body", ["UNKNOWN", "UNKNOWN(1)", '\n#include "body.inc"', "BEGIN a = 1; END", "BEGIN a = 1; }"]
)
@pytest.mark.parametrize("rest", ["", "kernel void g(int a) {}", "int helper(int a) { return a; }"])
def test_a_kernel_whose_body_is_out_of_sight_is_reported_and_spoils_no_other(tmp_path, body, rest):
    text = f"#define BEGIN {{\n#define END }}\nkernel void f(int a) {body}\n{rest}"
    result = plan(tmp_path, {"k.cl": text, "body.inc": "{}", "clspec.toml": '[kernels."*"]\nsizes = [517]'})
    assert [(e.kernel.name, len(e.copies)) for e in result.entries] == [("f", 0)] + [("g", 1)] * (" g(" in rest)
    assert [(d.code, d.where.line) for d in result.diagnostics] == [("kernel-skipped", 3)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("k.clcpp", "namespace a::b { kernel void f() {} }"),
        ("k.h", "kernel /* entry */ void f() {}"),
        ("k.py", 'source = b"kernel void f() {}"'),
    ],
)
def test_a_kernel_is_found_in_rare_surroundings(tmp_path, name, text):
    assert found(tmp_path, {name: text}) == [("f", name, 1)]


def test_kernels_in_python_that_does_not_parse_are_reported(tmp_path):
    files = {"old.py": 'SOURCE = "__kernel void f() {}"\nexec "done"\n', "other.py": 'exec "no kernel (yet)"\n'}
    (finding,) = plan(tmp_path, files).diagnostics
    assert (finding.code, *finding.where[:2]) == ("source-unparsable", "old.py", 2)
    assert "Missing parentheses" in finding.message


def test_kernels_in_python_2_are_found(tmp_path):
    result = plan(tmp_path, {"old.py": 'SOURCE = "__kernel void f() {}"\nprint "done"\n'})
    assert ([entry.kernel.name for entry in result.entries], result.diagnostics) == (["f"], ())


def test_a_file_that_changes_while_it_is_read_is_reported(tmp_path):
    project = load(Inputs((str(write_tree(tmp_path, {"k.cl": "\n\nkernel void f() {}"})),)))
    write_tree(tmp_path, {"k.cl": "kernel void f() {}"})
    with pytest.raises(InputError, match="source-changed"):
        Emitter(project).content("k.cl")


def test_a_macro_before_a_kernel_is_no_part_of_it(tmp_path):
    text = "#define MAKE(n) kernel void n() { __COUNTER__; }\nMAKE(made)\nkernel void written() {}"
    entries = plan(tmp_path, {"k.cl": text, "clspec.toml": '[kernels."*"]\nsizes = [517]'}).entries
    assert [(entry.kernel.name, len(entry.copies)) for entry in entries] == [("made", 0), ("written", 1)]
