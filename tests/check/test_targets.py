"""Known GPUs, occupancy, and clang's estimates."""

import re

import pytest

from clspec.targets.clang import find_clang
from clspec.targets.families import FAMILIES, occupancy, register_limit
from clspec.targets.known import find_target, targets
from tests.check.projects import HEAVY, PLAIN, calling, checked, found, sizes, tiled
from tests.support import clspec, need, run, write_tree

TARGET = ("--target", "gfx1012")


@pytest.fixture
def env(tmp_path_factory):
    need("clang-19", "clang")
    return {"CLSPEC_CACHE_DIR": tmp_path_factory.mktemp("cache")}


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("W5500", "gfx1012"),
        ("AMD Radeon Pro W5500", "gfx1012"),
        ("rx570", "gfx803"),
        ("Radeon RX Vega 64", "gfx900"),
        ("gfx90a:xnack-", "gfx90a"),
        ("RDNA4", "gfx1201"),
        ("NVIDIA GeForce RTX 3080", "sm_86"),
        ("nvidia", "sm_86"),
        ("AMD Instinct MI355X", "gfx950"),
        ("gfx1153", "gfx1153"),
        ("AMD Radeon 780M", "gfx1103"),
        ("GeForce RTX 5060", "sm_120"),
        ("Jetson AGX Orin", "sm_87"),
        ("B300", "sm_103"),
        ("NVIDIA GB10", "sm_121"),
    ],
)
def test_names(name, chip):
    assert find_target(name).chip == chip


def test_no_name_hides_another():
    assert all(find_target(name) == target for name, target in targets().items())
    with pytest.raises(LookupError):
        find_target("GTX 580")


def test_an_unknown_target_is_bad_usage(tmp_path):
    assert "W5500" in clspec("check", tmp_path, "--target", "W550", status=2).stderr
    assert re.search(r"gfx1012 +RDNA1 +W5500", clspec("check", "--list-targets").stdout)


@pytest.mark.parametrize(
    ("chip", "items", "limit"),
    [("gfx1012", 256, 256), ("gfx1012", 517, 200), ("gfx1012", 1024, 128), ("sm_90", 517, 96), ("sm_90", 1024, 64)],
)
def test_register_limits(chip, items, limit):
    assert register_limit(FAMILIES[chip], (items, 1, 1)) == limit


@pytest.mark.parametrize(
    ("chip", "items", "resources", "expected"),
    [
        ("gfx1012", 256, (32, 0, 0), (10, 1.0, None)),
        ("gfx1012", 1024, (32, 0, 0), (2, 0.8, "wave slots")),
        ("gfx1012", 1024, (96, 0, 0), (1, 0.4, "registers")),  # 10 waves fit a SIMD, and whole groups fill 8
        ("gfx1012", 256, (32, 0, 65536), (2, 0.2, "local memory")),
        ("gfx803", 64, (24, 0, 0), (40, 1.0, None)),
        ("gfx803", 128, (24, 0, 0), (16, 0.8, "group slots")),
        ("gfx803", 256, (24, 100, 0), (8, 0.8, "scalar registers")),
        ("sm_86", 32, (0, 0, 0), (16, 1 / 3, "group slots")),
        ("sm_90", 1024, (65, 0, 0), (0, 0.0, "registers")),
    ],
)
def test_occupancy_counts_whole_groups(chip, items, resources, expected):
    assert occupancy(FAMILIES[chip], (items, 1, 1), *resources) == expected


def test_spills_are_those_in_clangs_metadata(tmp_path, env):
    document = checked(tmp_path / "src", {"k.cl": HEAVY, "clspec.toml": sizes([256, 1024])}, *TARGET, env=env)
    small, large = document["copies"]
    assert (small["size"], large["size"]) == ([256, 1, 1], [1024, 1, 1])
    assert large["spills"] > small["spills"] == 0
    assert (large["groups_per_unit"], large["occupancy"], large["limited_by"]) == (1, 0.4, "registers")
    assert found(document, "copy-spills") == [("warning", "k.cl", 1)]

    clspec("gen", tmp_path / "src", "-o", tmp_path / "out")
    clang = find_clang()
    options = "-x cl -target amdgcn-amd-amdhsa -mcpu=gfx1012 -nogpulib -O3 -S -o - -Xclang -mlink-builtin-bitcode"
    assembly = run([clang.path, *options.split(), "-Xclang", clang.libclc, tmp_path / "out/kernels/k.cl"]).stdout
    for copy in (small, large):
        counts = re.search(
            rf"\.name: +{copy['name']}\n.*?vgpr_count: +(\d+).*?vgpr_spill_count: +(\d+)", assembly, re.S
        )
        assert (copy["registers"], copy["spills"]) == (int(counts[1]), int(counts[2]))

    text = clspec("check", tmp_path / "src", *TARGET, env=env).stdout
    assert text.startswith("Estimates from clang")
    assert re.search(rf"heavy +1024x1x1 +{large['registers']} +{large['spills']} +0 B +1 +40% +registers", text)


@pytest.mark.parametrize(("live", "size", "spills"), [(150, 1024, True), (150, 256, False), (60, 1024, False)])
def test_spills_in_a_callee_count_and_the_registers_that_it_saves_do_not(tmp_path, env, live, size, spills):
    document = checked(tmp_path, {"k.cl": calling(live), "clspec.toml": sizes([size])}, *TARGET, env=env)
    (copy,) = document["copies"]
    assert (copy["spills"] > 0, copy["scratch_bytes"] > 0) == (spills, True)
    assert bool(found(document, "copy-spills")) == spills


def test_a_light_kernel_does_not_spill(tmp_path, env):
    document = checked(tmp_path, {"k.cl": tiled(1024), "clspec.toml": sizes([1024])}, *TARGET, env=env)
    assert [(copy["spills"], copy["local_bytes"]) for copy in document["copies"]] == [(0, 4096)]
    assert document["diagnostics"] == []


IMAGES = """__kernel void k(read_only image2d_t in, write_only image2d_t out) {
    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_FILTER_NEAREST;
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, nearest, at) * get_image_width(in));
}
"""


@pytest.mark.parametrize("libclc", [{}, {"CLSPEC_LIBCLC": "none"}, {"CLSPEC_LIBCLC": __file__}])
def test_built_ins_do_not_inflate_the_count(tmp_path, env, libclc):
    document = checked(tmp_path, {"k.cl": IMAGES, "clspec.toml": sizes([[32, 32]])}, *TARGET, env=env | libclc)
    assert [(copy["rough"], copy["registers"] < 16) for copy in document["copies"]] == [(False, True)]
    assert bool(found(document, "compiler-missing")) == bool(libclc)


def test_a_call_that_is_not_linked_is_marked_rough(tmp_path, env):
    files = {"k.cl": "float elsewhere(void);\n" + PLAIN.replace("1", "elsewhere()"), "clspec.toml": sizes([512])}
    assert checked(tmp_path, files, *TARGET, env=env)["copies"][0]["rough"]


@pytest.mark.parametrize("chip", ["gfx600", "gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_every_amd_family_compiles(tmp_path, env, chip):
    document = checked(tmp_path, {"k.cl": tiled(1024), "clspec.toml": sizes([1024])}, "--target", chip, env=env)
    assert [(copy["local_bytes"], copy["groups_per_unit"]) for copy in document["copies"]] == [(4096, 2)]
    assert document["diagnostics"] == []


def test_a_header_in_a_folder_that_only_the_host_names(tmp_path, env):
    files = {"app/cl/k.cl": tiled("N", before='#include "n.h"\n'), "app/n.h": "#define N 64\n"}
    assert checked(tmp_path, files | {"clspec.toml": sizes([64])}, *TARGET, env=env)["copies"][0]["compiled"]


def test_estimates_are_cached_until_a_header_changes(tmp_path, env):
    clang, log = find_clang(), tmp_path / "log"
    wrapper = write_tree(tmp_path, {"clang": f'#!/bin/sh\necho >> "{log}"\nexec "{clang.path}" "$@"\n'}) / "clang"
    wrapper.chmod(0o755)
    env |= {"CLSPEC_CLANG": wrapper, "CLSPEC_LIBCLC": clang.libclc}
    files = {"k.cl": tiled("N", before='#include "n.h"\n'), "clspec.toml": sizes([64])}

    def measure(length):
        write_tree(tmp_path / "héad ers", {"n.h": f"#define N {length}\n"})
        document = checked(tmp_path / "src", files, *TARGET, "-I", tmp_path / "héad ers", env=env)
        return document["copies"][0]["local_bytes"], len(log.read_text())

    first = measure(64)
    assert first[0] == 256
    assert measure(64) == (256, first[1] + 1)  # Only the stand-ins are compiled again.
    assert measure(128) == (512, first[1] + 3)


@pytest.mark.parametrize(("target", "cause"), [("gfx1012", "clang was not found"), ("H100", "no figures")])
def test_without_clang_the_rest_still_runs(tmp_path, target, cause):
    files = {"k.cl": tiled(256), "clspec.toml": sizes([256, 517])}
    document = checked(tmp_path, files, "--target", target, env={"PATH": tmp_path})
    assert found(document, "local-overrun")
    assert cause in document["diagnostics"][-1]["message"]
    (copy,) = document["copies"]
    assert (copy["registers"], copy["spills"], copy["local_bytes"], copy["occupancy_is_bound"]) == (
        None,
        None,
        1024,
        True,
    )


def test_files_that_need_options_are_reported_until_described(tmp_path, env):
    files = {
        "types.cl": "typedef float real;\n",
        "k.cl": tiled("N").replace("float", "real"),
        "clspec.toml": sizes([64]),
    }
    document = checked(tmp_path, files, *TARGET, env=env)
    assert found(document, "not-compiled") == [("warning", "k.cl", 1)]
    assert not document["copies"][0]["compiled"]
    assert re.search(r"k \(not built\).*compiled 0 of 1 copy", clspec("check", tmp_path, *TARGET, env=env).stdout, re.S)

    # Options that could make clang load or write a file are not passed on.
    options = f"-D N=100 -cl-mad-enable -cl-nv-verbose -MD -MF {tmp_path}/written"
    files["clspec.toml"] += f'[programs.all]\nfiles = ["types.cl", "k.cl"]\noptions = "{options}"\n'
    document = checked(tmp_path, files, *TARGET, env=env)
    assert (document["diagnostics"], document["copies"][0]["local_bytes"]) == ([], 400)
    assert not (tmp_path / "written").exists()


def test_a_fragment_is_compiled_in_the_file_that_includes_it(tmp_path, env):
    files = {"part.cl": tiled("N"), "all.cl": '#define N 64\n#include "part.cl"\n', "clspec.toml": sizes([64])}
    document = checked(tmp_path, files, *TARGET, env=env)
    assert (document["diagnostics"], document["copies"][0]["compiled"]) == ([], True)


def test_embedded_kernels_are_compiled(tmp_path, env):
    files = {"main.py": f"\nSOURCE = '''\n{PLAIN}'''\n", "clspec.toml": sizes([517])}
    assert checked(tmp_path, files, *TARGET, env=env)["copies"][0]["registers"] > 0


def test_a_kernel_under_another_option_is_not_counted(tmp_path, env):
    files = {"k.cl": f"#ifdef EXTRA\n{PLAIN}#endif\n", "clspec.toml": sizes([517])}
    assert found(checked(tmp_path, files, *TARGET, env=env), "not-compiled") == [("warning", "k.cl", 2)]
    assert checked(tmp_path, files, *TARGET, "-DEXTRA", env=env)["diagnostics"] == []


def test_the_compiler_finds_local_memory_that_the_text_does_not_show(tmp_path, env):
    files = {"k.cl": tiled("N", before="enum { N = 20000 };\n"), "clspec.toml": sizes([64])}
    assert [each[:2] for each in found(checked(tmp_path, files, *TARGET, env=env), "local-too-large")] == [
        ("error", "k.cl")
    ]
