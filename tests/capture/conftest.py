import pytest

from tests.capture.recorder import APP, Recorder
from tests.support import cc, clspec, write_tree


@pytest.fixture(scope="package")
def out(tmp_path_factory):
    """A dispatcher with an empty table."""
    directory = write_tree(tmp_path_factory.mktemp("empty"), {"src/none.cl": "kernel void none(void) {}\n"})
    clspec("gen", directory / "src", "-o", directory / "out")
    return directory / "out"


@pytest.fixture(scope="package")
def bare(out):
    cc(*APP, "-o", out / "bare", "-lOpenCL", "-pthread")
    return out / "bare"


@pytest.fixture(scope="package")
def linked(out):
    cc(*APP, out / "clspec.c", "-o", out / "linked", "-lOpenCL", "-pthread")
    return out / "linked"


@pytest.fixture
def app(linked, tmp_path, capped_env):
    """PoCL 3.1 can abort when one kernel runs in two of its own specializations at once, so it makes none."""
    return Recorder([linked], tmp_path, capped_env | {"POCL_WORK_GROUP_SPECIALIZATION": 0})


@pytest.fixture
def grinding(linked, tmp_path, oclgrind_env):
    return Recorder([linked], tmp_path, oclgrind_env)
