"""One suite for every driver. `--driver` selects it, and a test that needs one driver names it.

    driver_env, capped_env            the selected driver, bare or under AMD's cap
    @pytest.mark.driver("amd", ...)   the test runs only when one of these is selected
    pocl_env, oclgrind_env            that driver always; such a test belongs to the default run

With another driver than PoCL selected, only the tests that use the selected driver run.
"""

import compileall

import pytest

from tests.support import ROOT, cc, drivers, write_tree


def pytest_addoption(parser):
    parser.addoption("--driver", choices=drivers.SELECTABLE, default="pocl", help="the OpenCL driver to test on")


def pytest_configure(config):
    config.addinivalue_line("markers", "driver(*names): runs only when --driver is one of these")
    compileall.compile_dir(ROOT / "clspec", quiet=1)  # Thousands of commands would each compile it, where none is kept.


def pytest_report_header(config):
    return f"OpenCL driver: {config.getoption('driver')}"


def _belongs(item, name):
    if marker := item.get_closest_marker("driver"):
        if not set(marker.args) <= drivers.SELECTABLE.keys():
            raise pytest.UsageError(f"{item.nodeid} names an unknown driver")
        return name in marker.args
    taken = set(item.fixturenames)
    return name == "pocl" or ("driver" in taken and taken.isdisjoint(["pocl_env", "oclgrind_env"]))


def pytest_collection_modifyitems(config, items):
    name = config.getoption("driver")
    config.hook.pytest_deselected(items=[item for item in items if not _belongs(item, name)])
    items[:] = [item for item in items if _belongs(item, name)]


@pytest.fixture(scope="session")
def driver(request):
    return drivers.SELECTABLE[request.config.getoption("driver")]


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """Makes the variables for one driver as the only one, and a new, empty dispatcher cache."""

    def make(driver):
        vendors = write_tree(tmp_path_factory.mktemp("vendors"), {f"{driver.name}.icd": f"{driver.library()}\n"})
        own = driver.settings(tmp_path_factory.mktemp("home"))
        return {"OCL_ICD_VENDORS": vendors, "CLSPEC_CACHE_DIR": tmp_path_factory.mktemp("cache")} | own

    return make


@pytest.fixture(scope="session")
def cap_layer(tmp_path_factory):
    """A loader layer that imposes AMD's cap of 256 items, and logs builds and launches."""
    path = tmp_path_factory.mktemp("cap") / "cap_layer.so"
    cc("-shared", "-fPIC", "-O1", ROOT / "tests/support/cap_layer.c", "-o", path)
    return path


@pytest.fixture
def driver_env(environment, driver):
    return environment(driver)


@pytest.fixture
def capped_env(driver, driver_env, cap_layer):
    """On AMD's runtime the cap is its own, and the layer only logs."""
    return driver_env | {"OPENCL_LAYERS": cap_layer} | driver.capped()


@pytest.fixture
def pocl_env(environment):
    return environment(drivers.POCL)


@pytest.fixture
def oclgrind_env(environment):
    return environment(drivers.OCLGRIND)
