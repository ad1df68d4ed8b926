"""Guarded copies: equal results on a padded range, and none for a kernel that can reach its group."""

import json
import math
import random
import re
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.splice.harness import Generated, launch
from tests.support import clspec, run, write_tree

CONFIG = '[kernels."*"]\nguard = true\n'
PLACE = (
    "size_t at = get_global_id(0) - get_global_offset(0) + get_global_size(0) * (get_global_id(1) - "
    "get_global_offset(1) + get_global_size(1) * (get_global_id(2) - get_global_offset(2)));"
)
FREE_TERMS = ["get_global_id(0)", "get_global_size(1)", "get_global_offset(0)", "get_work_dim()", "get_global_size(2)"]
FREE_TERMS += ["min(3, 4)", "convert_int(2.5f)", "get_global_size(0) * 3"]
GROUP_TERMS = ["get_local_id(0)", "get_local_size(1)", "get_group_id(0)", "get_num_groups(0)", "get_sub_group_id()"]
GROUP_TERMS += ["(barrier(0), 1)", "work_group_reduce_add(1)", "mystery(1)", "get_global_linear_id()"]


def hidden(rng, name, term):
    """A kernel's files, with `term` behind a random chain of helpers, macros and headers."""
    parts = []
    for level in range(rng.randrange(4)):
        step = f"{name}_{level}"
        text, term = rng.choice(
            [
                (f"int {step}(void) {{ return {term}; }}", f"{step}()"),
                (f"static inline int {step}(int k,\n int j) {{ return k + {term}; }}", f"{step}(1, 2)"),
                (f"#define {step} ({term})", step),
                (f"#define {step}(k) (k * {term})", f"{step}(2)"),
                (f"#ifdef NEVER\n#define {step} 0\n#else\n#define {step} {term}\n#endif", step),
                (f"int {step}_f(int k) {{ return {term}; }}\n#define {step} {step}_f", f"{step}(1)"),
            ]
        )
        parts.append(text + "\n")
    cut = rng.randrange(len(parts) + 1)
    kernel = f"kernel void {name}(global int *out) {{ {PLACE}\n out[at] = at + 1000 * {term}; }}\n"
    return {f"{name}.h": "".join(parts[:cut]), f"{name}.cl": f'#include "{name}.h"\n' + "".join(parts[cut:]) + kernel}


@pytest.fixture(scope="module")
def population(tmp_path_factory):
    rng, files = random.Random(6), {}
    for number in range(12):
        files |= hidden(rng, f"free{number}", rng.choice(FREE_TERMS))
    for number in range(80):
        files |= hidden(rng, f"tied{number}", rng.choice(GROUP_TERMS))
    return Generated(tmp_path_factory.mktemp("guards"), files, CONFIG)


@pytest.mark.parametrize("number", range(12))
def test_a_guarded_copy_on_a_padded_range_equals_the_original(population, number):
    rng, name = random.Random(number), f"free{number}"
    kernels = population.build(population.mirrored(f"{name}.cl"), f"-I {population.output / 'kernels'}")
    dimensions = rng.randint(1, 3)
    size = [rng.choice([2, 4]) for _ in range(dimensions)]
    for _ in range(3):
        true, offset = ([rng.randint(1, 9) for _ in size] for _ in range(2))
        padded = [-(-extent // step) * step for extent, step in zip(true, size, strict=True)]
        expected = launch(kernels[name], [1] * dimensions, true, offset, length=2000)
        assert launch(kernels[f"{name}_clspec_remap"], size, padded, offset, true, length=2000) == expected


def application(directory, source, launches, env, output=None):
    """Runs launcher.py, through the dispatcher if `output` is given. Returns arrays, the driver's launches, stderr."""
    directory.mkdir()
    (directory / "launches").write_text(json.dumps(launches))
    command = [sys.executable, Path(__file__).with_name("launcher.py"), source, "launches", "results.npz"]
    options = {"env": env | {"CAP_LAYER_LOG": directory / "log", "PYOPENCL_NO_CACHE": 1}, "cwd": directory}
    result = clspec("run", "-b", output, "--", *command, **options) if output else run(command, **options)
    seen = [line.split()[1:] for line in (directory / "log").read_text().splitlines() if line.startswith("launch")]
    accepted = [(kernel, size) for kernel, size, _, status in seen if status == "0"]
    return list(np.load(directory / "results.npz").values()), accepted, result.stderr


def awkward_launch(rng, name):
    """A prime range with no local size, or a range that the local size does not divide."""
    dimensions = rng.randint(1, 3)
    size = rng.choice([None, [rng.choice([2, 3, 4]) for _ in range(dimensions)]])
    whole = [rng.choice([263, 269, 331]), *(rng.randint(1, 3) for _ in range(dimensions - 1))]
    offset = rng.choice([None, [rng.choice([0, 7, 2**32 - 5, 2**40]) for _ in whole]])
    return [name, math.prod(whole), whole, size, offset]


def test_through_the_dispatcher_awkward_launches_equal_the_original(tmp_path, oclgrind_env, cap_layer):
    rng, env, names = random.Random(7), oclgrind_env | {"OPENCL_LAYERS": cap_layer}, [f"k{n}" for n in range(12)]
    text = "".join(part for name in names for part in hidden(rng, name, rng.choice(FREE_TERMS)).values())
    source = write_tree(tmp_path / "src", {"k.cl": re.sub("#include.*", "", text), "clspec.toml": CONFIG}) / "k.cl"
    clspec("gen", source.parent, "-o", tmp_path / "out")
    launches = [awkward_launch(rng, name) for name in names * 5]
    unsized = [[name, length, whole, None, offset] for name, length, whole, _, offset in launches]
    expected, _, _ = application(tmp_path / "bare", source, unsized, env)
    results, seen, stderr = application(tmp_path / "served", source, launches, env, tmp_path / "out")
    assert [result.tolist() for result in results] == [each.tolist() for each in expected]
    assert [kernel for kernel, _ in seen] == [f"{name}_clspec_remap" for name in names * 5]
    assert "null" not in {size for _, size in seen}
    assert "Invalid" not in stderr


IMAGE = """kernel void image(global int *out)
{
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_global_id(0) + 1000 * get_global_id(1);
}
"""


def test_an_image_runs_at_a_tile_that_does_not_divide_it(tmp_path, oclgrind_env, cap_layer):
    """The second launch has a buffer that is one pixel short, to show that Oclgrind would report an access."""
    source, env = write_tree(tmp_path / "src", {"k.cl": IMAGE, "clspec.toml": CONFIG}), {"OPENCL_LAYERS": cap_layer}
    clspec("gen", source, "-o", tmp_path / "out")
    launches = [["image", 640 * 480, [640, 480], [4, 64], None], ["image", 29, [5, 6], [4, 64], None]]
    (image, _), seen, stderr = application(
        tmp_path / "served", source / "k.cl", launches, oclgrind_env | env, tmp_path / "out"
    )
    assert np.array_equal(image.reshape(480, 640), np.arange(640) + 1000 * np.arange(480)[:, None])
    assert seen == [("image_clspec_remap", "4x64x1")] * 2
    assert re.findall(r"Invalid \w+.*?Global\((.*?)\)", stderr, re.S) == ["4,5,0"]


def test_a_global_size_above_32_bits_is_not_cut(tmp_path):
    """Only the first groups of the range run, since all of it takes a CPU most of a minute."""
    text = "kernel void wide(global int *out) { out[get_global_id(0)] = get_global_size(0) >> 30; }"
    kernels = Generated(tmp_path, {"k.cl": text}, CONFIG).build(text)
    assert launch(kernels["wide_clspec_remap"], (4,), (8,), true_size=(2**32 + 3,), length=8) == [4] * 8


def test_a_kernel_that_reaches_its_group_is_never_guarded(population):
    tied = [kernel for kernel in population.kernels if kernel["name"].startswith("tied")]
    assert len(tied) == 80
    assert not any(kernel["copies"] for kernel in tied)
    assert population.result.stderr.count("[not-guarded]") == 80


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
    "strict": "kernel void strict(global float *o) {\n#pragma OPENCL FP_CONTRACT OFF\no[0] += o[1] * o[2]; }",
    "included": 'kernel void included(global int *o) {\n#include "scale.h"\n}',
    "calls_kernel": "kernel void inner(global int *o) { barrier(0); }\n"
    "kernel void calls_kernel(global int *o) { inner(o); }",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"k.cl": SOURCE, "scale.h": HEADER} | {f"{name}.cl": text for name, text in TIED.items()}
    return Generated(tmp_path_factory.mktemp("proof"), files, CONFIG)


@pytest.mark.parametrize("name", TIED)
def test_what_cannot_be_followed_is_not_guarded(project, name):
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
