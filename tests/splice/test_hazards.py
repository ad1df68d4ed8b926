"""What a build adds to a definition from outside its text withholds the copies, and nothing less does."""

import pytest

from tests.splice.harness import Generated, launch
from tests.splice.shapes import STORE
from tests.support import write_tree

CONFIG = '[kernels."*"]\nsizes = [48]\nguard = true\n'
OFF = "-DCLSPEC_NO_COPIES"
ATTRIBUTE = "__attribute__((intel_reqd_sub_group_size(8)))"
HEAD = "kernel void plain(global int *out)"
PLAIN = f"{HEAD} {{ {STORE}1; }}\n"
TABLE = f"kernel void table(global int *out) {{ static constant int t[1] = {{3}}; EXTRA; {STORE}t[0]; }}\n"
INCLUDER = f"""#ifndef STEP
#define STEP "step.inc"
#endif
kernel void includer(global int *out) {{ int v = 1;
#include STEP
{STORE}v; }}
"""
HELPED = f"int width(void) {{ return get_local_size(0); }}\nkernel void helped(global int *out) {{ {STORE}width(); }}\n"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    files = {"plain.cl": PLAIN, "table.cl": TABLE, "includer.cl": INCLUDER, "step.inc": "v += 1;\n", "h.cl": HELPED}
    return Generated(tmp_path_factory.mktemp("hazards"), files, CONFIG)


@pytest.mark.parametrize(
    ("before", "is_withheld"),
    [
        ("WIDE\n", True),
        ("#define WIDTH(n) WIDE\nWIDTH(8)\n", True),
        ("#define WIDTH(n) WI##n\nWIDTH(DE)\n", True),
        ("#ifdef A\nWIDE\n#else\nconstant int a = 1;\n#endif\n", True),
        ("WIDE\n#ifdef A\nint f(void) { return 1; }\n#endif\n", True),
        ("WIDE\n#ifdef A\nkernel void other(void) {}\n#else\n", True),
        ('#include "wide.h"\n', True),
        (f"WIDE {HEAD};\n", True),
        (f"{HEAD} {ATTRIBUTE};\n", True),
        (f"kernel void {ATTRIBUTE} plain(global int *);\n", True),
        ('#include "missing.h"\nUNKNOWN\n', True),
        (f"{HEAD};\n", False),
        (f"#if 0\n{ATTRIBUTE}\n#endif\n", False),
        ("WIDE\n#if 0\nint a;\n#endif\n", True),
        ("WIDE kernel void other(void) {}\n", False),
        ("#ifdef A\nWIDE\n#endif\nkernel void other(void) {}\n#ifdef B\n#endif\n", False),
        ("#define MAKE(name) WIDE kernel void name(void) {}\nMAKE(other)\n", False),
        ("#define MAKE(a, name) a kernel void name(void) {}\n#define ALL(a) MAKE(a, b)\nALL(WIDE)\n", False),
        ("#define MAKE(name) kernel void name(void) {}\nMAKE(other) WIDE\n", True),
        ("#define NOTHING\nNOTHING\n", False),
        ('#include "packed.h"\n', False),
        ('#include "missing.h"\n', False),
    ],
)
def test_an_attribute_from_outside_the_definition(generated, tmp_path, before, is_withheld):
    write_tree(tmp_path, {"wide.h": "WIDE\n", "packed.h": "struct s { int a; } __attribute__((packed));\n"})
    loaded = generated.load(before + PLAIN, f"-I {tmp_path} -DWIDE={ATTRIBUTE}")
    assert b"plain_clspec_48x1x1" in loaded.text
    assert (OFF in loaded.switches) == is_withheld


@pytest.mark.parametrize(
    "before",
    [
        "#define EACH(make, type) make(type) make(type##2)\nEACH(HELPER, float)\n",
        "#define U(n) n##u\nvoid call(global int *p) { if (*p > U(3)) plain(p); }\n",
    ],
)
def test_pasting_alone_is_no_attribute(generated, before):
    assert OFF not in generated.load(f"#define INLINE __attribute__((always_inline))\n{before}{PLAIN}").switches


def test_gen_skips_only_the_kernel_whose_prototype_has_more_attributes(tmp_path):
    alike = f"__attribute__((vec_type_hint(int))) {HEAD.replace('plain', 'alike')}"
    text = f"__attribute__((vec_type_hint(int))) {HEAD};\n{PLAIN}{alike};\n{alike} {{ {STORE}2; }}\n"
    generated = Generated(tmp_path, {"k.cl": text}, CONFIG)
    assert "'plain' gets no copies: its prototype has attributes" in generated.result.stderr
    assert [name for name in generated.build(text) if name.endswith("48x1x1")] == ["alike_clspec_48x1x1"]


@pytest.mark.parametrize(
    ("extra", "is_withheld"),
    [
        ("static global int n", True),
        ("static int n; n++", True),
        ("static const global int *p = 0", True),
        ("static constant int n = 1", False),
        ("static const int n[1] = {1}", False),
    ],
)
def test_a_static_variable_beside_a_harmless_static(generated, extra, is_withheld):
    text = f"#define INNER {extra}\n#define EXTRA INNER\n#define UNUSED static int m;\n{TABLE}"
    assert (OFF in generated.load(text).switches) == is_withheld


@pytest.mark.parametrize("options", ["-DSTEP=<other.inc> -I {other} -I {own}", "-I {other} -I {own}"])
def test_a_body_that_includes_another_file_than_gen_read(generated, tmp_path, options):
    write_tree(tmp_path, dict.fromkeys(["other.inc", "step.inc"], "#pragma once\nv *= 100;\n"))
    kernels = generated.build(INCLUDER, options.format(other=tmp_path, own=generated.source))
    assert list(kernels) == ["includer"]
    assert launch(kernels["includer"], (48,)) == [100] * 96
    assert launch(generated.build(INCLUDER, f"-I {generated.source}")["includer_clspec_48x1x1"], (48,)) == [2] * 96


def test_a_kernel_that_a_macro_with_parameters_renames(generated):
    text = f"#define plain(...) base(__VA_ARGS__)\n{PLAIN}#undef plain\n{HEAD} {{ {STORE}7; }}"
    assert sorted(generated.build(text)) == ["base", "plain"]


@pytest.mark.parametrize("weak", ["__attribute__((weak)) int width(void);\n", "#pragma weak width\n"])
def test_a_helper_that_another_unit_may_replace_is_neither_cloned_nor_trusted(generated, weak):
    assert any(switch.startswith("-DCLSPEC_PROVED") for switch in generated.load(HELPED).switches)
    assert generated.load(weak + HELPED).switches == ["-DCLSPEC_NO_CLONES"]


def test_gen_clones_no_weak_helper(tmp_path):
    mirrored = Generated(tmp_path, {"k.cl": f"__attribute__((weak)) {HELPED}"}, CONFIG).mirrored("k.cl")
    assert b"CLSPEC_NAME(helped," in mirrored
    assert b"CLSPEC_NAME(width" not in mirrored


def test_an_assertion_prints_the_same_text_in_a_copy(tmp_path, capfd):
    macros = '#define SHOW(test) if (!(test)) printf("%s\\n", #test)\n#define CHECK(test) SHOW(test)\n'
    text = macros + HELPED.replace(STORE, f"CHECK(get_global_id(0) || width() > get_local_size(0)); {STORE}")
    kernels = Generated(tmp_path, {"k.cl": text}, CONFIG).build(text)
    assert sorted(kernels) == ["helped", "helped_clspec_48x1x1"]
    assert launch(kernels["helped_clspec_48x1x1"], (48,)) == [48] * 96
    assert capfd.readouterr().out == "get_global_id(0) || width() > get_local_size(0)\n"
