"""A child process that crashes or hangs is reported and replaced."""

import ctypes
import os
import time

import pytest

from clspec.model import InputError, Location
from clspec.replay.worker import Worker, WorkerLost
from tests.verify.subject import Subject


def test_calls_results_errors_and_output(monkeypatch):
    monkeypatch.setenv("REMOVED", "1")
    with Worker(Subject, env={"ADDED": "2", "REMOVED": None}) as worker:
        assert [worker.call("apply", os.getenv, name) for name in ("ADDED", "REMOVED")] == ["2", None]
        worker.call("apply", os.write, 1, b"from a kernel")
        assert worker.output == "from a kernel"
        with pytest.raises(InputError) as raised:
            worker.call("fail", InputError("code", Location("file"), "message"))
        assert raised.value.diagnostic.message == "message"


def test_a_crash_and_a_hang_cost_one_call_each():
    with Worker(Subject) as worker:
        with pytest.raises(WorkerLost, match=r"crashed \(Segmentation fault\)"):
            worker.call("apply", ctypes.string_at, 1)
        hanging = worker.call("apply", os.getpid)
        with pytest.raises(WorkerLost, match=r"did not finish in 0\.1 s"):
            worker.call("apply", time.sleep, 100, timeout=0.1)
        with pytest.raises(ProcessLookupError):
            os.kill(hanging, 0)
        assert worker.call("apply", abs, -3) == 3
