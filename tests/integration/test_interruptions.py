"""Whatever an interrupted or a concurrent `gen` leaves behind, the next run repairs."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks.synthetic.project import generate
from tests.integration.projects import KERNEL, outputs
from tests.support import clspec, run, write_tree

# Runs the command, and kills it just before its Nth rename or removal under the output directory.
KILLED_AT = """
import os, runpy, signal, sys
left, output = int(sys.argv.pop(1)), sys.argv[-1]

def watch(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and os.path.abspath(arguments[0]).startswith(output):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
runpy.run_module("clspec", run_name="__main__")
"""


def visible(directory):
    """Everything outside the private state, so that a stray temporary file shows."""
    return {
        path.relative_to(directory) for path in directory.rglob("*") if ".clspec" not in path.parts and path.is_file()
    }


def assert_repaired(source, output, clean, *options):
    clspec("gen", source, "-o", output, *options)
    assert outputs(output) == outputs(clean)
    assert visible(output) == visible(clean)


@pytest.mark.parametrize("undone", [False, True], ids=["change kept", "change undone"])
def test_killed_before_each_step_of_writing(tmp_path, undone):
    source, output, clean = tmp_path / "src", tmp_path / "out", tmp_path / "clean"
    write_tree(source, {f"{name}/{name}.cl": KERNEL.replace("fill", name) for name in "abc"})
    configs = write_tree(tmp_path, {"old": '[kernels."*"]\nsizes = [300]', "new": '[kernels."*"]\nsizes = [517]'})
    old = ["--config", configs / "old", "--exclude", "a.cl"]
    new = ["--config", configs / "new", "--exclude", "b.cl"]
    clspec("gen", source, "-o", clean, *(old if undone else new))
    for step in itertools.count():
        shutil.rmtree(output, ignore_errors=True)
        clspec("gen", source, "-o", output, *old)
        result = run([sys.executable, "-c", KILLED_AT, step, "gen", source, *new, "-o", output], status=None)
        if result.returncode != -signal.SIGKILL:
            break
        assert_repaired(source, output, clean, *(old if undone else new))
    assert result.returncode == 0, result.stderr
    assert step >= 4  # two mirrored files, the table and its JSON


def test_runs_with_different_options_at_once(tmp_path):
    source, output = tmp_path / "src", tmp_path / "out"
    generate(source, 5000)
    variants = []
    for size in (300, 517):
        write_tree(tmp_path, {f"{size}.toml": f'[kernels."*"]\nsizes = [{size}]'})
        options = ["--config", tmp_path / f"{size}.toml"]
        clspec("gen", source, "-o", tmp_path / f"clean{size}", *options)
        variants.append((tmp_path / f"clean{size}", options))
    for clean, options in variants * 2:
        shutil.rmtree(output, ignore_errors=True)
        command = [sys.executable, "-m", "clspec", "gen", source, "-o", output]
        racers = [subprocess.Popen([*command, *extra], stderr=subprocess.DEVNULL) for _, extra in variants]
        assert [racer.wait(120) for racer in racers] == [0, 0]
        assert_repaired(source, output, clean, *options)


@contextlib.contextmanager
def started_with_workers(directory):
    generate(directory / "src", 400_000)
    command = [sys.executable, "-m", "clspec", "gen", directory / "src", "-o", directory / "out", "-j2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as parent:
        children = Path(f"/proc/{parent.pid}/task/{parent.pid}/children")
        while len(workers := children.read_text().split()) < 2:
            assert parent.poll() is None, "no workers were started"
            time.sleep(0.002)
        yield parent, int(workers[0])


def test_workers_end_when_the_command_is_killed(tmp_path):
    with started_with_workers(tmp_path) as (parent, _):
        parent.kill()
        assert "Traceback" not in parent.communicate(timeout=60)[1]  # The pipe stays open while any worker lives.


def test_a_killed_worker_gets_a_message(tmp_path):
    with started_with_workers(tmp_path) as (parent, worker):
        os.kill(worker, signal.SIGKILL)
        errors = parent.communicate(timeout=60)[1]
    assert (parent.returncode, errors.count("\n")) == (1, 1)
    assert "a worker process was killed" in errors
