import pytest

from tests.dispatcher.harness import APP, HERE, Runner, generate, link
from tests.support import cc, drivers


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """What gen writes for the test project."""
    return generate(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="session")
def objects(out):
    """The application, compiled with no knowledge of clspec."""
    cc("-r", *APP, "-o", out / "app.o")
    return out / "app.o"


@pytest.fixture(scope="session")
def dispatcher(out):
    cc("-c", "-fPIC", out / "clspec.c", "-o", out / "clspec.o")
    return out / "clspec.o"


@pytest.fixture(scope="session")
def bare(out, objects):
    return link(out / "bare", objects)


@pytest.fixture(scope="session")
def app(out, objects, dispatcher):
    return link(out / "app", objects, dispatcher)


@pytest.fixture(scope="session")
def layers(tmp_path_factory):
    return tmp_path_factory.mktemp("layers")


@pytest.fixture
def capped(tmp_path, capped_env, driver):
    """PoCL 3.1 can abort when one kernel runs in two of its own specializations at once, so it makes none."""
    return Runner(tmp_path, capped_env | {"POCL_WORK_GROUP_SPECIALIZATION": 0}, driver)


@pytest.fixture
def grinding(tmp_path, oclgrind_env, cap_layer):
    """The same on Oclgrind, which has partial groups, reports bad accesses, and compiles fast."""
    return Runner(tmp_path, oclgrind_env | {"OPENCL_LAYERS": cap_layer}, drivers.OCLGRIND)


@pytest.fixture
def quick(request, driver, capped):
    """The selected driver, with Oclgrind in place of PoCL, for tests that build many programs."""
    return request.getfixturevalue("grinding") if driver is drivers.POCL else capped


@pytest.fixture(scope="session")
def quirks_layer(tmp_path_factory):
    path = tmp_path_factory.mktemp("quirks") / "quirks.so"
    cc("-shared", "-fPIC", HERE / "quirks_layer.c", "-o", path, "-pthread")
    return path
