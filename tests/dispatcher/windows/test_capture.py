"""A capture made by a Windows executable, and read here."""

import stat

import pytest

from tests.capture.recorder import APP, Recorder, counting, ints
from tests.support import need, write_tree


@pytest.fixture(scope="module")
def scenarios(mingw, dispatcher):
    return mingw("scenarios.exe", *APP, dispatcher, mingw.library, "-static", "-pthread")


@pytest.fixture
def recorder(scenarios, tmp_path, pocl_env, cap_layer, prefix):
    env = pocl_env | prefix | {"OPENCL_LAYERS": cap_layer, "POCL_WORK_GROUP_SPECIALIZATION": 0}
    return Recorder([need("wine"), scenarios], tmp_path, env)


def test_programs_and_samples(recorder):
    write_tree(recorder.directory, {"inc/value.h": "#define VALUE 5\n"})
    recorder.run("add=512", "includes", "overlaps=1", "images=32", "arguments")
    capture = recorder.read()
    assert capture.diagnostics == ()
    assert [(kind.kernel, len(kind.samples)) for kind in capture.kinds] == [
        (name, 1) for name in ("add", "fill", "parts", "look", "odd")
    ]
    rescued, filled = capture.kinds[:2]
    assert (rescued.samples[0].route, ints(rescued.samples[0].memory[0].after)) == ("variant", counting(107))
    assert [file.path for file in filled.program.files] == [f"Z:{recorder.directory}/inc/value.h"]
    assert not stat.S_IMODE(recorder.folder.stat().st_mode) & 0o007  # Wine gives the group what the user has.


def test_events_and_threads(recorder):
    kind = recorder.kind("profiling", "user_event=3", "threads=20")
    assert kind.totals.launches == 2 + 3 + 80
    assert kind.totals.nanoseconds > 0
    assert len(kind.samples) >= 3
