"""`clspec tune` as a user runs it. The kernel idles unless `n` is folded, so its gain is far above any noise."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib

import pytest

from tests.support import clspec, drivers, write_tree
from tests.tune.captures import buffer, forge, integer

SOURCE = """
#define SCALE 3
kernel void slow(global float *out, int n)
{
    volatile int idle = 0;
    while (!__builtin_constant_p(n) && idle < 20000)
        idle++;
    out[get_global_id(0)] = n * SCALE;
}
kernel void other(global float *out) { out[0] = 1; }
"""


def capture(root, source=SOURCE, n=7, **fields):
    return forge(root, source, "slow", (64,), (32,), [[0] * 64], [buffer(0, 256), integer(n)], **fields)


@pytest.fixture(scope="module")
def first(tmp_path_factory, environment):
    directory = tmp_path_factory.mktemp("tuned")
    env = environment(drivers.POCL)
    return directory, env, clspec("tune", capture(directory / "capture"), "-o", "t.toml", env=env, cwd=directory)


@pytest.fixture
def tuned(first, tmp_path):
    """Runs a command in a copy of the directory that `tune` has run in."""
    shutil.copytree(first[0], tmp_path, dirs_exist_ok=True)
    return lambda *words, **options: clspec(*words, env=first[1], cwd=tmp_path, **options)


def test_the_table_and_the_file(first):
    directory, _, result = first
    (kernel,) = tomllib.loads((directory / "t.toml").read_text())["kernel"]
    assert kernel["copy"][0]["integers"] == {"n": [7, 4]}
    assert "idle" not in (directory / "t.toml").read_text()
    _, row, total, last = result.stdout.splitlines()
    assert row.startswith("slow at 32") and "folded n" in row
    assert total.startswith("Total")
    assert "1 of 1 kernel got faster" in last and "--tuning t.toml" in last
    assert "[1/1] slow at 32" in result.stderr


def test_a_second_run_goes_on_from_the_file(tuned, tmp_path):
    before = (tmp_path / "t.toml").read_bytes()
    result = tuned("tune", "capture", "-o", "t.toml", "--format", "json")
    document = json.loads(result.stdout)
    assert "tuning 0 kernels" in result.stderr
    assert [(each["kernel"], each["result"], each["tried"]) for each in document["kernels"]] == [("slow", "tuned", 0)]
    assert document["total"]["speedup"] > 2
    assert (tmp_path / "t.toml").read_bytes() == before


@pytest.mark.parametrize(("options", "values"), [([], [7, 8]), (["--fresh"], [8])])
def test_another_input_adds_to_the_file(tuned, tmp_path, options, values):
    tuned("tune", capture(tmp_path / "second", n=8), "-o", "t.toml", *options)
    kernels = tomllib.loads((tmp_path / "t.toml").read_text())["kernel"]
    assert [kernel["copy"][0]["integers"]["n"][0] for kernel in kernels] == values


def test_an_interrupted_search_keeps_what_it_found(tmp_path, pocl_env):
    roots = [capture(tmp_path / digit, identity=digit * 16) for digit in "123"]
    command = ["tune", *roots, "-o", tmp_path / "t.toml"]
    env = os.environ | {name: str(value) for name, value in pocl_env.items()}
    with subprocess.Popen(
        [sys.executable, "-m", "clspec", *command], stderr=subprocess.PIPE, text=True, env=env
    ) as tune:
        next(line for line in tune.stderr if line.startswith("[1/3]"))
        tune.send_signal(signal.SIGINT)
        rest = tune.stderr.read()
    assert tune.returncode == 130 and "run the command again" in rest and "Traceback" not in rest
    assert "tuning 2 kernels" in clspec(*command, "--budget", "0.001", env=pocl_env).stderr


def test_a_spent_budget_leaves_kernels_for_the_next_run(tuned, tmp_path):
    result = tuned("tune", "capture", "-o", "new.toml", "--budget", "1e-9")
    assert "not tuned: the budget was spent" in result.stdout
    assert "kernel" not in tomllib.loads((tmp_path / "new.toml").read_text())


@pytest.mark.parametrize("options", [[], ["--fresh"]])
def test_a_file_of_the_user_s_is_never_replaced(tuned, tmp_path, options):
    write_tree(tmp_path, {"clspec.toml": "max_size = 512\n"})
    assert "not a tuning file" in tuned("tune", "capture", "-o", "clspec.toml", *options, status=1).stderr
    assert (tmp_path / "clspec.toml").read_text() == "max_size = 512\n"


def test_a_file_is_for_one_device(tuned, oclgrind_env, tmp_path):
    result = clspec("tune", "capture", "-o", "t.toml", env=oclgrind_env, cwd=tmp_path, status=1)
    assert "[tuning-other-device]" in result.stderr and "Oclgrind" in result.stderr


def test_a_new_driver_needs_a_fresh_start(tuned, tmp_path):
    path = tmp_path / "t.toml"
    path.write_text(path.read_text().replace('driver = "', 'driver = "old '))
    assert "[tuning-other-driver]" in tuned("tune", "capture", "-o", "t.toml", status=1).stderr


def test_a_kernel_that_this_device_s_build_lacks_is_left_alone(tmp_path, pocl_env):
    root = capture(tmp_path / "c", f"#ifdef OLD_CARD\n{SOURCE}\n#endif\nkernel void k(void) {{}}")
    assert "leaves it out on this device" in clspec("tune", root, "-o", tmp_path / "t.toml", env=pocl_env).stdout


def test_a_kernel_with_a_required_size_is_tuned_at_that_size_alone(tmp_path, pocl_env):
    source = SOURCE.replace("void slow", "__attribute__((reqd_work_group_size(SIZE, 1, 1))) void slow")
    roots = [capture(tmp_path / f"{n}", f"#define SIZE {n}{source}", identity=f"{n:016}") for n in (32, 64)]
    table = clspec("tune", *roots, "-o", tmp_path / "t.toml", env=pocl_env).stdout
    assert "folded n" in table and "not launched at the size that it requires" in table


def test_a_capture_with_nothing_to_replay_says_why(tmp_path):
    result = clspec("tune", capture(tmp_path / "c", identity=""), "-o", tmp_path / "t.toml", status=1)
    assert "[nothing-to-tune]" in result.stderr and "includes" in result.stderr
    assert not (tmp_path / "t.toml").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("int n)", "int n) /* A comment changes nothing. */\r\n", None),
        ("n * SCALE", "n + SCALE", "'slow' has changed since it was tuned"),
        ("SCALE 3", "SCALE 4", "k.cl or a file that it includes has changed since 'slow' was tuned"),
        ("out[0] = 1", "out[0] = 2", "k.cl or a file that it includes has changed since 'slow' was tuned"),
        ("void slow", "void quick", "'slow' is not among the kernels"),
    ],
)
def test_gen_names_stale_entries(tuned, tmp_path, old, new, message):
    write_tree(tmp_path, {"src/k.cl": SOURCE.replace(old, new)})
    result = tuned("gen", "src", "--tuning", "t.toml", "-o", "out", "--strict", status=int(bool(message)))
    if message:
        assert f"t.toml:6: warning: {message}" in result.stderr
    else:
        assert "_clspec_tuned_" in (tmp_path / "out/kernels/k.cl").read_text()


def test_an_old_capture_does_not_hide_an_edit(tuned, tmp_path):
    write_tree(tmp_path, {"src/k.cl": SOURCE.replace("n * SCALE", "n"), "src/clspec.toml": 'tuning = ["../t.toml"]'})
    assert "note: 'slow' has changed" in tuned("gen", "src", "capture", "-o", "out").stderr


def test_rows_of_two_programs_read_differently(tmp_path, pocl_env):
    roots = [capture(tmp_path / digit, f"{SOURCE}// {digit}\n", identity=digit * 16) for digit in "12"]
    result = clspec("tune", *roots, "-o", tmp_path / "t.toml", env=pocl_env)
    assert "slow at 32 in program 11111111" in result.stdout and "slow at 32 in program 22222222" in result.stdout
    assert "[1/2] slow at 32 in program " in result.stderr
