"""Guarded copies: equal results on a padded range, and none for a kernel that can reach its group."""

import random

import pytest

from tests.splice.harness import Generated, launch
from tests.support import write_tree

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
        assert launch(kernels[f"{name}_clspec_guard"], size, padded, offset, true, length=2000) == expected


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
    assert launch(kernels["f_clspec_guard"], (8,), (16,), true_size=(13,)) == expected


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
