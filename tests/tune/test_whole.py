"""From a real run to a tuned one. The kernel idles unless `n` is folded, so its gain is far above any noise."""

import re
import sys
from pathlib import Path

import pytest

from tests.support import clspec, drivers, run, write_tree

APP = [sys.executable, Path(__file__).with_name("app.py")]
SOURCE = """
kernel void weigh(global float *out, global const float *in, int n)
{
    uint noise = get_global_id(0) | 1;
    for (int i = 0; i < ROUNDS; i++)
        noise += noise * noise * (n - 7);
    out[get_global_id(0)] += in[get_global_id(0) + 1] * n + (noise == (uint)-n);
}
"""
# Rounds of idling, and seconds of tuning.
EFFORT = {"pocl": (300_000, 2), "oclgrind": (300, 2), "amd": (3000, 2), "nvidia": (300_000, 8)}


def tune(directory, env, driver):
    rounds, budget = EFFORT[driver.name]
    write_tree(directory, {"k.cl": SOURCE.replace("ROUNDS", str(rounds))})
    options = {"env": env | {"CLSPEC_LOG": "launches"}, "cwd": directory}
    clspec("run", "--capture", "app.capture", "--", *APP, 7, **options)
    clspec("tune", "app.capture", "-o", "tuning.toml", "--budget", budget, **options)
    return options


def is_tuned(result):
    launched = set(re.findall(r"ran=(\w+)", result.stderr))
    assert len(launched) == 1, result.stderr
    return "_clspec_tuned_" in launched.pop()


def check(options, source):
    clspec("gen", source, "--tuning", "tuning.toml", "-o", "out", **options)
    for n in (7, 8):
        result = clspec("run", "-b", "out", "--", *APP, n, **options)
        assert result.stdout == run([*APP, n], **options).stdout
        assert is_tuned(result) or n == 8


def test_a_tree_is_tuned_from_its_capture(tmp_path, driver, driver_env):
    options = tune(tmp_path, driver_env, driver)
    check(options, "k.cl")
    assert is_tuned(run([*APP, 7, "tuning.toml"], **options))
    write_tree(tmp_path, {"k.cl": (tmp_path / "k.cl").read_text().replace("* n", "* 2 * n")})
    edited = clspec("run", "-b", "out", "--", *APP, 7, **options)
    assert not is_tuned(edited)
    assert edited.stdout == run([*APP, 7], **options).stdout


@pytest.mark.driver("pocl")
def test_a_capture_is_tuned_on_oclgrind(tmp_path, oclgrind_env):
    check(tune(tmp_path, oclgrind_env, drivers.OCLGRIND), "app.capture")


def test_a_program_that_is_compiled_and_then_linked_is_tuned_for_its_input(tmp_path, driver, driver_env):
    env = driver_env | {"APP_LINKS": "1", "PYTHONWARNINGS": "ignore"}
    options = tune(tmp_path, env, driver)
    check(options, "k.cl")
    assert "tuning-unused" not in clspec("verify", "app.capture", "-b", "out", **options).stderr
    write_tree(tmp_path, {"k.cl": (tmp_path / "k.cl").read_text() + "typedef int makes_it_another_program;\n"})
    clspec("run", "--capture", "other.capture", "--", *APP, 7, **options)
    assert "tuned copies of 'weigh' served none" in clspec("verify", "other.capture", "-b", "out", **options).stderr


@pytest.mark.driver("pocl")
def test_a_kernel_in_an_included_file_is_tuned_if_that_comes_from_the_output(tmp_path, oclgrind_env):
    write_tree(tmp_path, {"k.cl": '#include "weigh.cl"\n', "src/weigh.cl": SOURCE.replace("ROUNDS", "300")})
    options = {"env": oclgrind_env | {"CLSPEC_LOG": "launches", "APP_OPTIONS": "-I src"}, "cwd": tmp_path}
    bare = clspec("run", "--capture", "app.capture", "--", *APP, 7, **options)
    assert "from OUT/kernels/" in clspec("tune", "app.capture", "-o", "tuning.toml", "--budget", 2, **options).stdout
    clspec("gen", "src", "--tuning", "tuning.toml", "-o", "out", **options)
    for directory in ("src", "out/kernels"):
        options["env"]["APP_OPTIONS"] = f"-I {directory}"
        result = clspec("run", "-b", "out", "--", *APP, 7, **options)
        assert (result.stdout, is_tuned(result)) == (bare.stdout, directory != "src")
