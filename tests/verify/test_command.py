"""What `verify`, and `tune` with it, make of their options, their environment and signals."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from tests.support import clspec, write_tree
from tests.verify.forged import Forged
from tests.verify.harness import verify

SOURCE = "kernel void blur(global int *a) { a[0] = 7; }\nkernel void sharpen(global int *a) { a[0] = 7; }\n"
MEMORY = np.zeros(1, "i4"), np.full(1, 7, "i4")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    forged = Forged(directory / "capture")
    program = forged.program(SOURCE, identity="0123456789abcdef")
    forged.launch(program, "blur", [2, 2], [2, 2], MEMORY).launch(program, "sharpen", [2], [2], MEMORY).write()
    clspec("gen", write_tree(directory / "src", {"k.cl": SOURCE}), "-o", "build", cwd=directory)
    return directory


@pytest.mark.parametrize(("pattern", "left"), [("blur@2x2", "sharpen"), ("*@2", "blur"), ("blur@2x2x1", "sharpen")])
def test_a_size_is_named_as_tune_prints_it(project, pocl_env, pattern, left):
    found = verify("capture", "-b", "build", "--kernel", pattern, "--strict", env=pocl_env, cwd=project)
    assert set(found.results) == {"blur", "sharpen"} - {left}
    assert found.document["verdict"].endswith(f"1 kernel of build was left out: {left}.")


def test_a_pattern_that_matches_nothing_is_named(project, pocl_env):
    used = "--kernel=blur", "--type=blur.a=uint", "--type=*.0=uint"
    unused = "--kernel=blurr", "--skip=blur@3", "--type=blur.dst=float", "--type=blur.1=float"
    found = verify("capture", *used, *unused, "--strict", env=pocl_env, cwd=project, status=1)
    assert found.codes == ["filter-unused"] * len(unused)
    assert "--kernel 'blurr' matches nothing in the capture; did you mean 'blur'?" in found.stderr


@pytest.mark.parametrize("value", ["Never", "no", "0"])
def test_a_mistyped_on_demand_is_an_error(project, value):
    result = clspec("verify", "capture", env={"CLSPEC_ON_DEMAND": value}, cwd=project, status=1)
    assert f"CLSPEC_ON_DEMAND={value} is not refused, always or never" in result.stderr


@pytest.mark.parametrize("words", [("verify", "--timeout"), ("tune", "-o", "t.toml", "--budget")])
def test_nan_seconds(project, words):
    assert "nan is not a number" in clspec(*words, "nan", "capture", cwd=project, status=2).stderr


@pytest.mark.parametrize(("home", "temporary"), [("my project", "tmp"), ("project", "t m p")])
def test_spaces_in_the_paths_of_headers(tmp_path, pocl_env, home, temporary):
    forged, source = Forged(tmp_path / "capture"), '#include "a.h"\nkernel void k(global int *a) { a[0] = A; }'
    files = {f"/{home}/src/a.h": '#include "../b.h"\n', f"/{home}/b.h": "#define A 7\n"}
    program = forged.program(source, files, directory=f"/{home}", options="-I src", identity="0123456789abcdef")
    root, env = forged.launch(program, "k", [1], [1], MEMORY).write(), pocl_env | {"TMPDIR": tmp_path / temporary}
    (tmp_path / temporary).mkdir()
    assert verify(root, "--strict", env=env).results == {"k": "identical"}
    tuned = clspec("tune", root, "-o", tmp_path / "t.toml", "--budget", "2", env=env)
    assert "k at 1" in tuned.stdout and "not tuned" not in tuned.stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("words", [("verify",), ("tune", "-o", "t.toml")])
def test_a_signal_during_the_start_leaves_nothing(project, pocl_env, tmp_path, words, number):
    env = os.environ | {name: str(value) for name, value in (pocl_env | {"TMPDIR": tmp_path}).items()}
    command = [sys.executable, "-m", "clspec", *words, "capture"]
    with subprocess.Popen(
        command, env=env, cwd=project, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not any(tmp_path.glob("clspec-*/output")):
            time.sleep(0.01)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, list(tmp_path.iterdir())) == (128 + number, [])
