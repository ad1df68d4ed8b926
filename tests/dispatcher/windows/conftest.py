"""MinGW, and Wine, whose opencl.dll passes calls to the host's loader."""

import shutil
from pathlib import Path

import pytest

from tests.dispatcher.harness import APP, Runner
from tests.dispatcher.windows.programs import HERE, windows
from tests.support import WARNINGS, need, run
from tests.support.windows_tools import tool


class Toolchain:
    def __init__(self, directory):
        self.directory = directory
        shutil.copytree("/usr/include/CL", directory / "include/CL")
        self.library = next(Path("/usr/lib").glob("*/wine/x86_64-windows/opencl.dll"))

    def __call__(self, name, *words, compiler="x86_64-w64-mingw32-gcc", version=120):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        run(
            [need(compiler), f"-I{self.directory}/include", f"-DCL_TARGET_OPENCL_VERSION={version}", *words, "-o", path]
        )
        return path


@pytest.fixture(scope="session")
def mingw(tmp_path_factory):
    return Toolchain(tmp_path_factory.mktemp("windows"))


@pytest.fixture(scope="session")
def objects(mingw):
    return [mingw(f"{path.stem}.o", "-c", path) for path in APP]


@pytest.fixture(scope="session")
def dispatcher(mingw, out):
    return mingw("clspec.o", "-std=c99", *WARNINGS, "-c", out / "clspec.c")


@pytest.fixture(scope="session")
def app(mingw, objects, dispatcher):
    return mingw("app.exe", *objects, dispatcher, mingw.library)


@pytest.fixture(scope="session")
def bare(mingw, objects):
    return mingw("bare.exe", *objects, mingw.library)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("wine")
    env = {
        "WINEPREFIX": path,
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=;opencl=n,b",
        "USER": "Żółć 倉庫",
        "LC_ALL": "C.UTF-8",
    }
    run(["sh", "-c", f"({need('wineserver')} -p600; wine wineboot -i; wine winecfg -v win10) >/dev/null 2>&1"], env=env)
    yield env
    run(["wineserver", "-k"], env=env, status=None)
    run(["wineserver", "-w"], env=env)
    shutil.rmtree(path)


@pytest.fixture
def wine(tmp_path, pocl_env, cap_layer, prefix):
    runner = Runner(tmp_path, pocl_env | prefix | {"OPENCL_LAYERS": cap_layer, "POCL_WORK_GROUP_SPECIALIZATION": 0})
    return lambda *command, **options: runner(need("wine"), *command, **options)


@pytest.fixture(scope="session")
def khronos(mingw, prefix):
    """Khronos's loader, from pyopencl's wheel, with a driver. Wine's processes are elevated, so it ignores layers."""
    driver = mingw("icd.dll", "-shared", "-O1", HERE / "icd.c", version=300)
    key = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors"
    run([need("wine"), "reg", "add", key, "/v", windows(driver), "/t", "REG_DWORD", "/d", "0"], prefix)
    return tool("python/Lib/site-packages/pyopencl.libs/opencl-*.dll")


@pytest.fixture
def beside_khronos(bare, khronos, tmp_path):
    shutil.copy(khronos, tmp_path / "OpenCL.dll")
    return shutil.copy(bare, tmp_path)


@pytest.fixture
def not_elevated(beside_khronos, tmp_path):
    """The loader's test for elevation calls a function that fails, so it takes layers, as for an ordinary user."""
    loader = tmp_path / "OpenCL.dll"
    loader.write_bytes(loader.read_bytes().replace(b"OpenProcessToken", b"GetThreadId".ljust(16, b"\0")))
    return beside_khronos
