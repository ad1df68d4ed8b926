"""Copies for one size trust nothing that gen did not see, and those that no launch needs stay few."""

import re

import pyopencl as cl
import pytest

from tests.splice.harness import Generated, build, launch
from tests.splice.shapes import STORE
from tests.support import need, run

CONFIG = '[kernels."*"]\nsizes = [48]\n'
KERNEL = f"kernel void f(global int *out) {{ FIRST; {STORE}width(); }}\n"
SOURCE = "int width(void) { SECOND; return get_local_size(0); }\n" + KERNEL
CHILD = """kernel void parent(global int *out) {
    START(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(64, 16), ^{ *out = get_local_size(0); }); }"""
OVERLOADED = "OVERLOAD int part(int n) { return n / get_local_size(0); }\n"
OVERLOADED += f"kernel void g(global int *out) {{ {STORE}part(96.f); }}\n"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    seen = CHILD.replace("START", "enqueue_kernel").replace("parent", "seen")
    files = {"k.cl": SOURCE, "child.cl": CHILD, "seen.cl": seen, "overloaded.cl": OVERLOADED}
    return Generated(tmp_path_factory.mktemp("unseen"), files, CONFIG)


def compiled(path, *options):
    command = [need("clang-19", "clang"), "-cl-std=CL2.0", "-target", "spir64", "-O2", "-w", "-S", "-emit-llvm"]
    return run([*command, "-o", "-", *options, path], status=None)


@pytest.mark.parametrize("macro", ["FIRST", "SECOND"])
@pytest.mark.parametrize("text", ["(void)__COUNTER__", "static global int n; n++", "(void)__PRETTY_FUNCTION__"])
def test_an_unseen_macro_that_a_copy_cannot_repeat_is_a_compile_error(generated, macro, text):
    path, options = generated.output / "kernels/k.cl", ["-DFIRST=", "-DSECOND="]
    assert "f_clspec_48x1x1" in compiled(path, *options).stdout
    options += [f"-U{macro}", f"-D{macro}={text}"]
    assert "clspec_cannot_copy" in compiled(path, *options).stderr
    assert compiled(path, *options, "-DCLSPEC_NO_COPIES").returncode == 0


def test_the_originals_after_a_copy_count_on(generated):
    text = f"{SOURCE}kernel void later(global int *out) {{ {STORE}__COUNTER__ + __COUNTER__; }}"
    assert launch(generated.build(text, "-DFIRST= -DSECOND=")["later"], (48,)) == [1] * 96


def test_a_macro_that_uses_the_macro_stack_withholds_the_copies(generated):
    text = '#define FIRST _Pragma("push_macro(\\"A\\")")\n#define SECOND\n' + SOURCE
    assert set(generated.build(text)) == {"f"}


def test_a_child_block_asks_for_its_own_size(generated):
    code = compiled(generated.output / "kernels/seen.cl").stdout
    blocks = re.findall(r"^define [^\n]*clspec[^\n]*block_invoke.*?^}", code, re.M | re.S)
    assert blocks
    assert all("get_local_size" in block and "store i32 48" not in block for block in blocks)
    assert "clspec_cannot_copy" in compiled(generated.output / "kernels/child.cl", "-DSTART=enqueue_kernel").stderr


def test_a_copy_reaches_an_overload_that_gen_did_not_see(generated):
    text = "#define OVERLOAD __attribute__((overloadable))\nOVERLOAD int part(float x) { return 7; }\n" + OVERLOADED
    assert launch(generated.build(text)["g_clspec_48x1x1"], (48,)) == [7] * 96


def test_a_helper_is_not_cloned_while_an_include_is_missing(tmp_path):
    mirrored = Generated(tmp_path, {"k.cl": '#include "platform.h"\n' + OVERLOADED}, CONFIG).mirrored("k.cl")
    assert b"CLSPEC_NAME(g," in mirrored
    assert b"CLSPEC_NAME(part" not in mirrored


def test_a_kernel_that_is_skipped_gets_no_copy_from_its_twin_in_another_file(tmp_path):
    text = f"kernel void twin(global int *out) {{ {STORE}NEXT; }}"
    files = {"a.cl": f"#define NEXT __COUNTER__\n{text}", "b.cl": f"#define NEXT 1\n{text}"}
    generated = Generated(tmp_path, files, CONFIG)
    assert "twin_clspec_48x1x1" in generated.build(files["b.cl"])
    with pytest.raises(cl.Error, match="clspec_cannot_copy"):
        generated.build(files["a.cl"])


def sized(tmp_path, sizes):
    """The copies that a build compiles, for kernels that a profile shows at these sizes."""
    text = "".join(f"kernel void {name}(global int *out) {{ barrier(0); }}\n" for name in sizes)
    lines = [f"clspec/1 {k} local={n}x1x1 global={n}x1x1 run=1 refused=0;\n" for k in sizes for n in sizes[k]]
    generated = Generated(tmp_path, {"k.cl": text, "runs": "".join(lines)}, 'profiles = ["runs"]')
    assert len(build(generated.mirrored("k.cl"))) == len(sizes) + sum(map(len, sizes.values()))
    return sorted(name.replace("_clspec", "").removesuffix("x1x1") for name in generated.build(text) if "_" in name)


def test_small_sizes_are_compiled_only_for_a_kernel_that_has_few(tmp_path):
    sizes = {"few": [8, 16, 32, 64], "many": [1, 2, 4, 8, 16, 512]}
    assert sized(tmp_path, sizes) == ["few_16", "few_32", "few_64", "few_8", "many_512"]


def test_small_sizes_are_not_compiled_where_they_would_multiply_the_build(tmp_path):
    sizes = {f"k{n}": [32, 64, 128, 300] for n in range(10)}
    assert sized(tmp_path, sizes) == [f"k{n}_300" for n in range(10)]
