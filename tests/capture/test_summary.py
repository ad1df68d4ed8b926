"""The last line of `clspec run`, and --strict."""

import signal
import sys

import pytest

from tests.capture.recorder import Recorder


@pytest.fixture(scope="module")
def layer(out, tmp_path_factory):
    """A cache that keeps the compiled layer between these tests."""
    return {"CLSPEC_CACHE_DIR": tmp_path_factory.mktemp("layer")}


@pytest.fixture
def strict(app, bare, layer):
    command = [sys.executable, "-m", "clspec", "run", "--strict", "--", bare]
    recorder = Recorder(command, app.directory, app.env | layer)
    return lambda *words, **options: recorder.run(*words, CLSPEC_CAPTURE="", **options).stderr.splitlines()[-1]


def test_it_counts_launches_and_names_what_it_rescued(strict):
    assert strict("add=512", "add=512", "repeat=9") == "clspec: 11 launches: 2 rescued (add at 512x1x1), 0 refused"


def test_a_launch_that_stays_refused_fails_a_program_that_ignores_it(strict):
    line = strict("add=512", "add=64", "add=512", status=1, CLSPEC_ON_DEMAND="never")
    assert line == "clspec: 3 launches: 0 rescued, 2 refused (add at 512x1x1)"


def test_a_crash_does_not_lose_a_refusal(strict):
    line = strict("add=512", "crash=4", status=128 + signal.SIGABRT, CLSPEC_ON_DEMAND="never")
    assert line == "clspec: 5 launches: 0 rescued, 1 refused (add at 512x1x1)"
