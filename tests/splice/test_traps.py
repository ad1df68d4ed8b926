"""The text that the application loads is what runs, however it differs from the text that gen saw."""

import re

import pytest

from tests.splice.harness import Generated, assert_copies_agree, build, launch, required_size
from tests.splice.shapes import BODY, STORE
from tests.support import need, run, write_tree

KERNEL = f"kernel void f(global int *out)\n{BODY}\n"
HELPER = "int width(int k) { return k * get_local_size(0); }\n"
CALLER = f"kernel void caller(global int *out) {{ {STORE}width(2) + width(1.5f); }}\n"
INCLUDER = f'kernel void includer(global int *out) {{\n{STORE}1;\n#include "step.h"\n}}\n'
STEP = "out[get_global_id(0)] += 5;\n"
SECRET = (
    "int secret_helper(void) { return get_local_size(0) * 31337; }\nkernel void vault(global int *secret_out) {\n"
    "#define SECRET_MACRO 1\nsecret_out[0] = secret_helper(); }\n"
)
UNSAFE = {
    "counter": (f"#define NEXT __COUNTER__\nkernel void counter(global int *out) {{ {STORE}NEXT; }}", "__COUNTER__"),
    "once": ('kernel void once(global int *out) {\n#include "once.h"\n}', "#pragma once"),
    "lost": ('kernel void lost(global int *out) {\n#include "nowhere.h"\n}', "was not found"),
    "stateful": ("kernel void stateful(global int *out) { static global int n; out[0] = n++; }", "static variable"),
    "structure": ("kernel void structure() { static global struct { int n; } s; }", "static variable"),
    "attributed": ("kernel void attributed() { static global int n __attribute__((aligned(4))); }", "static variable"),
    "pointer": ("kernel void pointer() { static constant int *global p; }", "static variable"),
    "kept": ("#define KEPT static\nkernel void kept() { KEPT global int n; }", "static variable"),
    "own_name": ("kernel void own_name(global int *out) { out[0] = *__builtin_FUNCTION(); }", "__builtin_FUNCTION"),
    "imported": ('kernel void imported(global int *out) {\n#import "../step.h"\n}', "#import"),
    "popped": ('kernel void popped() { _Pragma("pop_macro(\\"A\\")") }', "_Pragma"),
    "popping": ('#define PRAGMA(x) _Pragma(#x)\nkernel void popping() { PRAGMA(pop_macro("A")) }', "_Pragma"),
    "made": ('#define MAKE kernel void made() { _Pragma("pop_macro(\\"A\\")") }\nMAKE', "_Pragma"),
    "typed_int": (
        "#define MAKE(T) typedef T t_##T; kernel void typed_##T(global T *out) {}\nMAKE(int)",
        "declares types",
    ),
    "opened": (
        "#define LOOP for (int i = 0; i < 2; i++) {\nkernel void opened(global int *out) { LOOP out[i] = 1; } }",
        "braces",
    ),
    "old": ("kernel void old(out, n)\nglobal int *out;\nint n;\n{ out[0] = n; }", "K&R"),
    "numbered": ("#if A\n#line 9\n#endif\nkernel void numbered(global int *out) {}", "#line"),
    "flat": ("kernel __attribute__((amdgpu_flat_work_group_size(1, 64))) void flat() {}", "override"),
    "long" + "n" * 300: (f"kernel void long{'n' * 300}() {{}}", "too long"),
}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    files = {"k.cl": KERNEL, "helper.cl": HELPER + CALLER, "includer.cl": INCLUDER, "step.h": STEP, "secret.cl": SECRET}
    files |= {f"unsafe/{name[:20]}.cl": text for name, (text, _) in UNSAFE.items()} | {
        "unsafe/once.h": "#pragma once\n"
    }
    files["table.cl"] = "#define HEAD static\nHEAD kernel void table() { static constant int t[2] = {1, 2}; }"
    return Generated(tmp_path_factory.mktemp("traps"), files, '[kernels."*"]\nsizes = [32, 48]\n')


@pytest.mark.parametrize(
    "old",
    [
        "// " + KERNEL.replace("\n", " ") + "\n",
        f"/* {KERNEL} */\n",
        "// a continued comment \\\n" + KERNEL.replace("\n", " ") + "\n",
        "#define OLD " + KERNEL.replace("\n", " \\\n") + "\n",
        'constant char old[] = "' + KERNEL.replace("\n", " ") + '";\n',
        "#define K " + KERNEL.replace("kernel", "kernel\n"),
        "__" + KERNEL,
    ],
)
def test_only_whole_definitions_in_code_match(generated, old):
    text = old + f"kernel void g(global int *out) {{ {STORE}1; }}\n"
    assert generated.load(text).text == text.encode()


def test_an_edited_kernel_gets_no_stale_copy(generated):
    assert set(generated.build(KERNEL.replace("1000", "2000"))) == {"f"}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "#define A 1\n#define B 2\n\n" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" * ", " /* caf\xe9\n */ *\t"),
        lambda text: "#if 1\n" + text + "#endif",
    ],
)
def test_a_definition_is_found_after_changes_that_do_not_touch_its_code(generated, change):
    text = change(KERNEL).encode("latin-1")
    kernels = generated.build(text)
    assert_copies_agree(kernels, ["f"], sizes=(48,))
    assert launch(kernels["f"], (48,)) == launch(build(text)["f"], (48,))


def test_a_name_redefined_at_run_time_names_the_copy_too(generated):
    kernels = generated.build(f"#define f f_old\n{KERNEL}#undef f\nkernel void f(global int *out) {{ {STORE}1; }}\n")
    assert_copies_agree(kernels, ["f_old"], sizes=(48,))
    assert "f_clspec_48x1x1" not in kernels


def test_an_attribute_added_above_stays_with_the_original(generated):
    kernels = generated.build("__attribute__((reqd_work_group_size(8, 1, 1)))\n" + KERNEL)
    assert required_size(kernels["f"]) == [8, 1, 1]


def test_a_helper_is_cloned_and_folded(generated, tmp_path):
    """In the copy, clang finds no call to get_local_size, not even through the helper."""
    (tmp_path / "k.cl").write_bytes(generated.load(HELPER + CALLER).text)
    command = [
        need("clang-19", "clang"),
        "-target",
        "spir64",
        "-O2",
        "-w",
        "-S",
        "-emit-llvm",
        "-o",
        "-",
        tmp_path / "k.cl",
    ]
    bodies = dict(re.findall(r"spir_kernel void @(\w+)(.*?)\n}", run(command).stdout, re.S))
    assert "get_local_size" in bodies["caller"]
    assert "get_local_size" not in bodies["caller_clspec_48x1x1"]
    assert "store i32 144" in bodies["caller_clspec_48x1x1"]


@pytest.mark.parametrize(
    "helpers",
    [
        HELPER.replace("k *", "k +"),
        f"#if 0\n{HELPER}#else\n{HELPER.replace('k *', 'k +')}#endif\n",
        HELPER + "__attribute__((overloadable)) int width(float k) { return 1000; }\n",
        "#define width(k) 77\n",
    ],
)
def test_a_copy_calls_the_helper_that_the_original_calls(generated, helpers):
    assert_copies_agree(generated.build(helpers + CALLER, "-w"), ["caller"], sizes=(48,))


def test_copies_are_off_when_a_file_in_the_body_has_changed(generated, tmp_path):
    assert_copies_agree(generated.build(INCLUDER, f"-I {generated.source}"), ["includer"], sizes=(48,))
    write_tree(tmp_path, {"step.h": f"#ifndef STEP\n#define STEP\n{STEP}#endif\n"})
    assert set(generated.build(INCLUDER, f"-I {tmp_path}")) == {"includer"}


@pytest.mark.parametrize("name", UNSAFE, ids=lambda name: name[:20])
def test_a_kernel_that_cannot_be_copied_is_left_alone_and_reported(generated, name):
    (kernel,) = [kernel for kernel in generated.kernels if kernel["name"] == name]
    assert kernel["copies"] == []
    assert re.search(rf"{name[:20]}\.cl:\d+: warning: .*{UNSAFE[name][1]}.*\[kernel-skipped\]", generated.result.stderr)
    assert generated.mirrored(kernel["file"]) == UNSAFE[name][0].encode()


def test_a_constant_static_is_no_obstacle(generated):
    assert b"table_clspec_48x1x1" in generated.mirrored("table.cl")


def test_the_switch_turns_copies_off(generated):
    assert set(build(generated.mirrored("k.cl"), "-DCLSPEC_NO_COPIES")) == {"f"}


def test_compiler_messages_have_the_users_line_numbers(generated, tmp_path):
    (tmp_path / "k.cl").write_bytes(generated.load("\n\n" + KERNEL + "\nnonsense x;\n").text)
    result = run([need("clang-19", "clang"), "-fsyntax-only", tmp_path / "k.cl"], status=1)
    assert set(re.findall(r"k\.cl:(\d+):\d+: error: ", result.stderr)) == {"6"}


def test_the_table_holds_no_source(generated):
    assert b"CLSPEC_NAME(secret_helper" in generated.load(SECRET).text
    for name in ("clspec.c", "clspec.json", "clspec.h"):
        assert not re.search("secret_|SECRET_|31337", (generated.output / name).read_text())


def test_the_digest_follows_included_files(generated, tmp_path):
    text = '#include "a.h"\n#define TEXT(x) #x\n#define QUOTE(x) TEXT(x)\n#define NEXT QUOTE(DIR/c.h)\n#include NEXT\n'
    files = {"in clude/a.h": '#include "sub/b.h"\n', "in clude/sub/b.h": '#include "../a.h"\n', "other/c.h": ""}
    options = f'-I "{write_tree(tmp_path, files)}/in clude" -D DIR={tmp_path}/other'
    digests = [generated.load(text, options)]
    for name in files:
        write_tree(tmp_path, {name: files[name] + "// edited\n"})
        digests.append(generated.load(text, options))
    assert len({loaded.digest for loaded in digests}) == 4
    assert all(loaded.complete for loaded in digests)
    assert generated.load(text, options).digest == digests[-1].digest


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        ('#include "missing.h"\n', False),
        ("#include UNKNOWN\n", False),
        ("#ifdef CUDA\n#include <cuda.h>\n#endif\n", True),
    ],
)
def test_an_include_that_cannot_be_followed_is_noticed(generated, text, complete):
    assert generated.load(text).complete == complete
