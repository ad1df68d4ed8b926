"""A remapped copy is compiled only if all that its kernel reaches, in the text that the driver gets, was read."""

import pytest

from tests.splice.harness import Generated, launch
from tests.support import write_tree

CONFIG = '[kernels."*"]\nguard = true\n'
HEADER = "int scaled(int x) { return x * SCALE; }\n"
WIDTH = "int width(void) { return get_global_size(0); }\n"
SOURCE = (
    f'#include "scale.h"\n{WIDTH}kernel void f(global int *out) {{ out[get_global_id(0)] = scaled(BIAS) + width(); }}\n'
)
TIED = {
    "local_parameter": "kernel void local_parameter(local int *t) { t[0] = 1; }",
    "local_type": "typedef local int *tile;\nkernel void local_type(tile t) { t[0] = 1; }",
    "pasted": "#define ID(k) get_##k##_id(0)\nkernel void pasted(global int *o) { o[ID(group)] = 1; }",
    "applied": "#define APPLY(f) f(0)\nkernel void applied(global int *o) { o[APPLY(elsewhere)] = 1; }",
    "assembly": 'kernel void assembly(global int *o) { asm volatile("bar.sync 0;"); }',
    "digraph": "#define GLUE(a, b) a %:%: b\nkernel void digraph(global int *o) { o[GLUE(get_, group_id)(0)] = 1; }",
    "bracketed": "kernel void bracketed(global int *o) { o[0] = (get_global_size)(0); }",
    "bracketing": "#define EXTENT (get_global_size)\nkernel void bracketing(global int *o) { o[0] = EXTENT(0); }",
    "escaped": "int extent() { return get_global_size(0); }\nkernel void escaped(global int *o) { *o = (extent)(); }",
    "undefined": "kernel void undefined(global int *o) {\n#undef get_global_size\no[0] = get_global_size(0); }",
    "tested": "kernel void tested(global int *o) {\n#ifndef get_global_size\no[0] = get_global_size(0);\n#endif\n}",
    "pasted_barrier": "#define DO(a, b) a##b(0)\nkernel void pasted_barrier(global int *o) { DO(bar, rier); }",
    "included": 'kernel void included(global int *o) {\n#include "scale.h"\n}',
    "calls_kernel": "kernel void inner(global int *o) { barrier(0); }\n"
    "kernel void calls_kernel(global int *o) { inner(o); }",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"k.cl": SOURCE, "scale.h": HEADER} | {f"{name}.cl": text for name, text in TIED.items()}
    return Generated(tmp_path_factory.mktemp("proof"), files, CONFIG)


@pytest.mark.parametrize("name", TIED)
def test_what_cannot_be_followed_is_not_remapped(project, name):
    assert [kernel["copies"] for kernel in project.kernels if kernel["name"] == name] == [[]]


@pytest.mark.parametrize("options", ["-DSCALE=2 -DBIAS=3", "-D SCALE=(int)2.f -DBIAS=(1<<2) -DOTHER=get_group_id(0)"])
def test_the_proof_holds_under_harmless_options(project, options):
    kernels = project.build(SOURCE, f"-I {project.source} {options}")
    expected = launch(kernels["f"], (1,), (13,))
    assert launch(kernels["f_clspec_remap"], (8,), (16,), true_size=(13,)) == expected


@pytest.mark.parametrize(
    ("options", "source", "header"),
    [
        ("-DSCALE=2 -DBIAS=get_num_groups(0)", SOURCE, HEADER),
        ("-DSCALE=get_local_size(0) -DBIAS=1", SOURCE, HEADER),
        ("-DSCALE=get_global_size(0) -DBIAS=1", SOURCE, HEADER),
        ("-DSCALE=2 -DBIAS=NEXT -DNEXT=get_group_id(0)", SOURCE, HEADER),
        ("-DSCALE=2", "int group(void) { return get_group_id(0); }\n#define BIAS group()\n" + SOURCE, HEADER),
        ("-DSCALE=2 -DBIAS=1", SOURCE, HEADER.replace("x * SCALE", "get_group_id(0)")),
        (
            "-DSCALE=2 -DBIAS=1",
            SOURCE,
            f"#if 0\n{HEADER}#else\nint scaled(int x) {{ return get_group_id(0); }}\n#endif\n",
        ),
        ("-DBIAS=1", SOURCE, "#define SCALE get_group_id(0)\n" + HEADER),
        ("-DSCALE=2 -DBIAS=1", SOURCE.replace("get_global_size", "get_num_groups"), HEADER),
    ],
)
def test_the_proof_is_void_when_the_build_differs_from_the_analysis(project, tmp_path, options, source, header):
    write_tree(tmp_path, {"scale.h": header})
    assert set(project.build(source, f"-I {tmp_path} {options}")) == {"f"}


STRIDE = "int i) { return i + get_global_size(0); }"
SEEN = "#ifndef OTHER\nint next(int i) { return i + 13; }\n#endif\n"
LOOP = "kernel void loop(global int *out) { SPACE int i = get_global_id(0); out[i] = next(step(1.f, i)); }\n"
PASTING = "#define GLUE(a, b) a##b\n#define LOAD(n) GLUE(vload, n)\n"
PASTER = "kernel void paster(global int *out) { out[get_global_id(0)] = GLUE(ab, s)(LOAD(2)(0, out + 40).x); }\n"


@pytest.fixture(scope="module")
def loop(tmp_path_factory):
    files = {"k.cl": "#define SPACE\n" + SEEN + LOOP, "paster.cl": PASTING + PASTER}
    return Generated(tmp_path_factory.mktemp("loop"), files, CONFIG)


def is_proved(generated, text, options=""):
    return any("PROVED" in switch for switch in generated.load(text, options).switches)


@pytest.mark.parametrize(
    "unseen",
    [
        f"int next({STRIDE}",
        f"int (next)({STRIDE}",
        f"typedef int T;\nT (next)({STRIDE}",
        "typedef int T;\nT (next(int i)) { return 1; }",
        f"int __attribute__((noinline)) next({STRIDE}",
        f"#define MAKE(name) int name({STRIDE}\nMAKE(next)",
        f"#define MAKE(name, x) int name({STRIDE}\n#define OUTER MAKE\nOUTER(next, 1)",
        f"#define MAKE int next({STRIDE}\nMAKE",
        f"#define MAKE(a, b) int a##b({STRIDE}\nMAKE(ne, xt)",
        f"#define MAKE(...) __VA_ARGS__\nMAKE(int next({STRIDE})",
        f"#define NAME next\nint NAME({STRIDE}",
        "#define LIST (int i)\nint next LIST { return 1; }",
        "#define HEAD(name) int name(int i)\nHEAD(next) { return 1; }",
        f"int\n#if 1\nnext\n#else\nother\n#endif\n({STRIDE}",
        f"#if 0\n#elif 1\nint next({STRIDE}\n#endif",
        f"#if A\nvoid f() {{\n#endif\nint next({STRIDE}",
        f"#if A\n#else\nvoid f(int a,\n#endif\n#define NAME next\nint NAME({STRIDE}",
        f"#define END }}\nvoid f() {{ END\nint next({STRIDE}",
        f"void f() <% %>\nvoid g() {{ %>\nint next({STRIDE}",
        f'constant char c = \'{{\';\nconstant char s[] = "\\"{{";\nint next({STRIDE}',
        f"int ne\\\nxt({STRIDE}",
        f'extern "C" {{\nint next({STRIDE}\n}}',
        "float step(float a, int i) { return get_global_size(0); }",
        "float step(float a, int i);",
        "#define step(a, i) get_group_id(0)",
        "#define SPACE local",
        "#define OTHER_SPACE local\n#define SPACE OTHER_SPACE",
        "#define get_global_id(d) get_local_id(d)",
        '#include "nowhere.h"',
    ],
)
def test_any_other_way_to_define_a_reached_word_voids_the_proof(loop, unseen):
    assert not is_proved(loop, f"{unseen}\n{SEEN}{LOOP}")


@pytest.mark.parametrize(
    "unseen",
    [
        "#define SPACE",
        "#define SPACE const\n#define UNUSED barrier(0)",
        "int next(int);\nint other(int next, int step) { return get_group_id(next + step); }",
        "kernel void i(local int *out) { barrier(0); }",
        "#define SQUARE(x) ((x) * (x))\nconstant int table[] = {SQUARE(2)}, out = SQUARE(3);",
        "#define MAKE(T) kernel void fill_##T(local T *out) { out[get_local_id(0)] = step(1.f, 2.f); }\nMAKE(float)",
        "typedef struct { local int *out; } tile;",
        f"#if 0\nint next({STRIDE}\n#endif\n#if 1\n#else\nint next({STRIDE}\n#endif",
        "#ifdef A\nkernel void f(int a) {\n#else\nkernel void f(int a, int b) {\n#endif\nbarrier(0); }",
    ],
)
def test_text_that_the_kernel_cannot_reach_leaves_the_proof(loop, unseen):
    assert is_proved(loop, f"{unseen}\n{SEEN}{LOOP}")


@pytest.mark.parametrize(
    "declaration",
    [
        "typedef local int cell;",
        "typedef volatile int inner;\ntypedef inner cell;",
        "#define SHARED __local\ntypedef SHARED int cell;",
        "typedef struct { volatile int flag; } cell;",
    ],
)
def test_a_type_that_gen_did_not_see_cannot_hide_shared_memory(tmp_path_factory, declaration):
    text = "kernel void f(global int *out) { cell c; out[get_global_id(0)] = sizeof c; }"
    generated = Generated(tmp_path_factory.mktemp("types"), {"k.cl": text}, CONFIG)
    assert [is_proved(generated, f"{first}\n{text}") for first in ("typedef int cell;", declaration)] == [True, False]


def test_cxx_voids_every_proof(loop):
    assert not is_proved(loop, SEEN + LOOP, "-cl-std=CLC++")


def test_pasted_names_count_as_reached(loop):
    kernels = loop.build(PASTING + PASTER)
    assert launch(kernels["paster_clspec_remap"], (8,), (16,), true_size=(13,)) == [1] * 13 + [-1] * 83
    for unseen in ("#define abs(x) get_group_id(0)", "int2 vload2(int a, global int *b) { return get_group_id(0); }"):
        assert not is_proved(loop, f"{unseen}\n{PASTING}{PASTER}")
