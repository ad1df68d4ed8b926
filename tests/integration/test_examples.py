"""Each example fails under AMD's cap as it stands, and works after its migration."""

import re
import sys

import pytest

from tests.integration.projects import ON_PATH, compile_, configure, example, observe
from tests.support import cc, clspec, need, run

ROWS = ["src/enhance.cl", "8"]


@pytest.fixture(scope="module")
def enhance(tmp_path_factory):
    """The C example, migrated with the two lines of the README."""
    directory = example("make", tmp_path_factory.mktemp("example"))
    clspec("gen", "src/", "-o", "build/", cwd=directory)
    run([need("cc"), "src/main.c", "build/clspec.c", "-lOpenCL", "-pthread"], cwd=directory)
    return directory


def test_the_c_example_alone_is_refused_above_256(enhance, capped_env, tmp_path):
    cc(enhance / "src/main.c", "-lOpenCL", "-o", tmp_path / "plain")
    seen = observe([tmp_path / "plain", *ROWS], capped_env, tmp_path / "log", cwd=enhance, status=1)
    assert {size: status for _, size, status in seen.launches} == {
        "64x1x1": 0,
        "256x1x1": 0,
        "16x16x1": 0,
        "517x1x1": -54,
        "1024x1x1": -54,
        "32x32x1": -54,
    }


@pytest.mark.parametrize("kernels", ["src/enhance.cl", "build/kernels/enhance.cl"])
def test_every_launch_lands_on_a_copy_after_one_compile(enhance, capped_env, tmp_path, kernels):
    seen = observe([enhance / "a.out", kernels, "40"], capped_env, tmp_path / "log", cwd=enhance)
    assert seen.stdout.count(" ok\n") == len(seen.launches) == 10
    assert seen.all_on_copies(), seen.launches
    assert (seen.builds, seen.stderr) == (1, "")


def test_amd_code_object_lifts_the_cap_for_copies_only(enhance):
    target = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1012", "-nogpulib"]
    assembly = run([need("clang-19", "clang"), *target, "-O1", "-S", "-o-", enhance / "build/kernels/enhance.cl"])
    limits = re.findall(r"\.max_flat_workgroup_size: (\d+)\s+\.name: +(\w+)", assembly.stdout)
    limit = {name: int(items) for items, name in limits}
    assert limit["level_rows"] == limit["histogram"] == limit["blur"] == 256
    assert limit["level_rows_clspec_517x1x1"] == limit["histogram_clspec_517x1x1"] == 517
    assert limit["blur_clspec_32x32x1"] == 1024


def test_oclgrind_finds_nothing_in_the_copies(enhance, oclgrind_env, cap_layer, tmp_path):
    checks = {"OCLGRIND_DATA_RACES": 1, "OCLGRIND_CHECK_API": 1, "OPENCL_LAYERS": cap_layer}
    seen = observe([enhance / "a.out", *ROWS], oclgrind_env | checks, tmp_path / "log", cwd=enhance)
    assert "Oclgrind" in seen.stdout
    assert seen.all_on_copies(), seen.launches
    assert seen.stderr == ""


def test_the_make_example(capped_env, tmp_path):
    directory = example("make", tmp_path)
    run([need("make"), "-j4", "CFLAGS=-O0"], ON_PATH, directory)
    assert observe(["build/enhance", *ROWS], capped_env, tmp_path / "log", cwd=directory).all_on_copies()


def test_the_cmake_example(capped_env, tmp_path):
    source = example("cmake", tmp_path)
    configure(source, source / "build")
    compile_(source / "build")
    program = source / "build/spectrum"
    assert "failed with -54" in run([program], capped_env | {"CLSPEC_DISABLE": 1}, status=1).stderr
    seen = observe([program], capped_env, tmp_path / "log")
    assert seen.stdout == "128 channels: ok\n517 channels: ok\n1024 channels: ok\n"
    assert seen.all_on_copies(), seen.launches
    assert seen.builds == 1


def test_the_pyopencl_example(capped_env, tmp_path):
    script = example("pyopencl", tmp_path) / "peaks.py"
    assert run([sys.executable, script], capped_env).stdout == "128 items: ok\n517 items: ok\n1024 items: ok\n"
    script.write_text(script.read_text().replace("clspec.enable()", ""))
    assert "INVALID_WORK_GROUP_SIZE" in run([sys.executable, script], capped_env, status=1).stderr
