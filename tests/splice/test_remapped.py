"""Remapped copies: every work-item function answers as the application asked, in whatever groups they run."""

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
GROUP_TERMS = ["get_local_id(0)", "get_local_size(1)", "get_group_id(0)", "get_num_groups(2)", "get_local_id(2)"]
GROUP_TERMS += ["get_group_id(1)"]
TIED_TERMS = ["get_sub_group_id()", "(barrier(0), 1)", "work_group_reduce_add(1)", "mystery(1)", "(mem_fence(0), 1)"]
TIED_TERMS += ["*(volatile global int *)0", "amd_bfe(1, 2, 3)", "__builtin_amdgcn_workitem_id_x()"]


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
        files |= hidden(rng, f"tied{number}", rng.choice(TIED_TERMS))
    for number, term in enumerate(GROUP_TERMS):
        files |= hidden(rng, f"grouped{number}", term)
    return Generated(tmp_path_factory.mktemp("guards"), files, CONFIG)


@pytest.mark.parametrize("number", range(12))
def test_a_remapped_copy_on_a_padded_range_equals_the_original(population, number):
    rng, name = random.Random(number), f"free{number}"
    kernels = population.build(population.mirrored(f"{name}.cl"), f"-I {population.output / 'kernels'}")
    dimensions = rng.randint(1, 3)
    size = [rng.choice([2, 4]) for _ in range(dimensions)]
    for _ in range(3):
        true, offset = ([rng.randint(1, 9) for _ in size] for _ in range(2))
        padded = [-(-extent // step) * step for extent, step in zip(true, size, strict=True)]
        expected = launch(kernels[name], [1] * dimensions, true, offset, length=2000)
        assert launch(kernels[f"{name}_clspec_remap"], size, padded, offset, true, length=2000) == expected


@pytest.mark.parametrize("number", range(len(GROUP_TERMS)))
def test_a_kernel_that_reads_its_group_sees_the_applications(population, number):
    name, whole, size, offset = f"grouped{number}", (9, 4, 6), (3, 2, 3), (5, 0, 1)
    kernels = population.build(population.mirrored(f"{name}.cl"), f"-I {population.output / 'kernels'}")
    expected = launch(kernels[name], size, whole, offset, length=300)
    assert set(kernels) == {name, f"{name}_clspec_remap_sized"}
    assert launch(kernels[f"{name}_clspec_remap_sized"], (4, 1, 4), (12, 4, 8), offset, whole, 300, size) == expected


def test_linear_ids_and_a_pragma_that_must_open_the_body(tmp_path):
    text = """kernel void linear(global int *out) {
        #pragma OPENCL FP_CONTRACT OFF
        out[get_global_linear_id()] = 100 * get_local_linear_id() + get_enqueued_local_size(1); }"""
    kernels = Generated(tmp_path, {"k.cl": text}, CONFIG).build(text, "-cl-std=CL3.0")
    expected = [100 * (y % 2 * 3 + x % 3) + 2 for y in range(4) for x in range(6)]
    assert launch(kernels["linear_clspec_remap_sized"], (4, 1), (8, 4), (7, 1), (6, 4), 24, (3, 2)) == expected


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
    env = oclgrind_env | {"OPENCL_LAYERS": cap_layer, "CAP_LAYER_VENDOR": 0x1002}  # An unknown driver is not padded.
    rng, names = random.Random(7), [f"k{n}" for n in range(12)]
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
    assert [kernel for kernel, _ in seen] == ["image_clspec_remap"] * 2
    assert re.findall(r"Invalid \w+.*?Global\((.*?)\)", stderr, re.S) == ["4,5,0"]


def test_a_global_size_above_32_bits_is_not_cut(tmp_path):
    """Only the first groups of the range run, since all of it takes a CPU most of a minute."""
    text = "kernel void wide(global int *out) { out[get_global_id(0)] = get_global_size(0) >> 30; }"
    kernels = Generated(tmp_path, {"k.cl": text}, CONFIG).build(text)
    assert launch(kernels["wide_clspec_remap"], (4,), (8,), true_size=(2**32 + 3,), length=8) == [4] * 8


def test_a_kernel_that_may_cooperate_is_never_remapped(population):
    tied = [kernel for kernel in population.kernels if kernel["name"].startswith("tied")]
    assert len(tied) == 80
    assert not any(kernel["copies"] for kernel in tied)
    assert population.result.stderr.count("[not-guarded]") == 80 + len(GROUP_TERMS)
