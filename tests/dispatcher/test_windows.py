"""The dispatcher in MinGW executables under Wine, whose opencl.dll passes calls to the host's loader."""

import re
import shutil
from pathlib import Path

import pytest

from clspec.profile import read_profiles
from tests.dispatcher.harness import APP, BUILT, GROUP, HERE, KERNELS, PART, added, launch
from tests.support import WARNINGS, need, run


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


@pytest.fixture(scope="module")
def mingw(tmp_path_factory):
    return Toolchain(tmp_path_factory.mktemp("windows"))


@pytest.fixture(scope="module")
def objects(mingw):
    return [mingw(f"{path.stem}.o", "-c", path) for path in APP]


@pytest.fixture(scope="module")
def dispatcher(mingw, out):
    return mingw("clspec.o", "-std=c99", *WARNINGS, "-c", out / "clspec.c")


@pytest.fixture(scope="module")
def app(mingw, objects, dispatcher):
    return mingw("app.exe", *objects, dispatcher, mingw.library)


@pytest.fixture(scope="module")
def bare(mingw, objects):
    return mingw("bare.exe", *objects, mingw.library)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("wine")
    env = {
        "WINEPREFIX": path,
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=;opencl=n,b",
        "LC_ALL": "C.UTF-8",
    }
    run(["sh", "-c", f"({need('wineserver')} -p60; wine wineboot -i) >/dev/null 2>&1"], env=env)
    yield env
    run(["wineserver", "-k"], env=env, status=None)
    run(["wineserver", "-w"], env=env)
    shutil.rmtree(path)


@pytest.fixture
def wine(capped, prefix):
    return lambda *command, **env: capped(need("wine"), *command, **prefix | env)


def test_the_bare_program_is_refused_and_the_linked_one_is_not(wine, bare, app):
    assert wine(bare, *GROUP, *launch(517, 300)).lines == ["-54", "-54"]
    result = wine(app, *GROUP, *launch(517, 300))
    assert (result.lines, result.ran, result.stderr) == (added(517, 300), ["group_clspec_517x1x1", "group"], "")


def test_the_api_and_random_sequences(wine, bare, app):
    steps = "arguments references events threads enumeration rebuilds".split()  # Wine has no link or callbacks.
    assert "group_clspec_517x1x1" in wine(app, *BUILT, *steps).ran
    expected = wine(bare, BUILT[0], "sequences=3", CAP_LAYER_LIMIT=0).lines
    assert "launch 0" in expected
    assert wine(app, BUILT[0], "sequences=3", CAP_LAYER_LIMIT=0).lines == expected


def test_the_cache_and_profiles_with_names_outside_ascii(wine, app, tmp_path):
    env = {"CLSPEC_CACHE_DIR": "réserve 倉庫\\below", "CLSPEC_RECORD": "перечень"}
    assert [wine(app, *GROUP, *launch(300), **env).builds for _ in range(2)] == [2, 1]
    (entry,) = tmp_path.glob("réserve 倉庫/below/*")
    entry.write_bytes(entry.read_bytes()[:100])
    assert wine(app, *GROUP, *launch(300), **env).lines == added(300)
    assert [record.count_run for record in read_profiles([tmp_path / "перечень"])] == [3]


@pytest.mark.parametrize("kind", ["loaded later", "with its own clspec.c", "GetProcAddress"])
def test_a_dll_shares_handles(wine, mingw, app, dispatcher, kind):
    extra = [dispatcher] if "clspec.c" in kind else []
    part = "OpenCL.dll" if kind == "GetProcAddress" else mingw("part.dll", "-shared", PART, *extra, mingw.library)
    result = wine(app, *BUILT, f"open={part}", "share", "create-there=group", "launch-there=517", "launch-there=300")
    assert (result.lines, result.ran[-2:], result.stderr) == (["517", "300"], ["group_clspec_517x1x1", "group"], "")


def test_clspec_in_one_dll_serves_the_executable(wine, mingw, bare, dispatcher):
    part = mingw("part.dll", "-shared", PART, dispatcher, mingw.library)
    result = wine(bare, f"open={part}", *GROUP, *launch(517, 300), "share")
    assert (result.lines, result.ran[0]) == (added(517, 300), "group_clspec_517x1x1")


def test_the_drop_in_serves_an_unmodified_executable(wine, mingw, bare, out):
    drop_in = mingw("beside/OpenCL.dll", "-shared", *WARNINGS, "-DCLSPEC_DROP_IN", out / "clspec.c")
    result = wine(shutil.copy(bare, drop_in.parent), *GROUP, *launch(517, 300), "arguments", "events")
    assert (result.lines, result.ran[0]) == (added(517, 300), "group_clspec_517x1x1")


def test_the_layer(wine, mingw, out):
    layer = mingw("layer.dll", "-shared", *WARNINGS, "-DCLSPEC_LAYER", out / "clspec.c")
    result = wine(mingw("host.exe", "-w", HERE / "layer_host.c", mingw.library), layer, KERNELS, 517, 300)
    assert (result.lines, result.ran) == (["517", "300"], ["group_clspec_517x1x1", "group"])


def test_it_builds_as_cpp(mingw, objects, out, wine):
    dispatcher = mingw("cpp.o", "-xc++", *WARNINGS, "-c", out / "clspec.c", compiler="x86_64-w64-mingw32-g++")
    assert wine(mingw("cpp.exe", *objects, dispatcher, mingw.library), *GROUP, *launch(517)).lines == added(517)


def test_the_branches_for_microsofts_compiler(mingw, objects, bare, out, wine):
    """clang stands in for it, with Wine's headers. Those lack two functions of the Windows SDK."""
    headers = Path("/usr/include/wine/wine")
    options = [
        *("--target=x86_64-pc-windows-msvc", "-mno-stack-arg-probe", "-U__clang__", "-Wall", "-Werror", "-O1", "-c"),
        *(f"-isystem{headers / name}" for name in ("msvcrt", "windows")),
        *(f"-D_crt_{name}=__builtin_{name}" for name in ("va_start", "va_end")),
        *("-DReadPointerAcquire(at)=*(at)", "-DWritePointerRelease(at,value)=(*(at)=(value))", out / "clspec.c"),
    ]
    runtimes = ("-lmsvcrt", "-lucrt")  # MinGW's, and the one that Wine's headers call
    dispatcher = mingw("cl.obj", *options, compiler="clang-19")
    app = mingw("cl.exe", *objects, dispatcher, mingw.library, *runtimes)
    part = mingw("part.dll", "-shared", PART, dispatcher, mingw.library, *runtimes)
    result = wine(app, *GROUP, *launch(517, 300, 300), f"open={part}", "share")
    assert (result.lines, result.ran[0], result.stderr) == (added(517, 300, 300), "group_clspec_517x1x1", "")
    dispatcher = mingw("cl.obj", "-DCLSPEC_DROP_IN", *options, compiler="clang-19")
    drop_in = mingw("cl/OpenCL.dll", "-shared", dispatcher, *runtimes)
    assert wine(shutil.copy(bare, drop_in.parent), *GROUP, *launch(517)).lines == added(517)


def test_32_bit_entry_points_take_the_bytes_that_opencls_headers_say(mingw, out, tmp_path):
    """A __stdcall function pops its own arguments, and its symbol says how many bytes."""

    def symbols(source, *options):
        path = mingw("32.o", "-c", *options, source, compiler="i686-w64-mingw32-gcc", version=300)
        return dict(re.findall(r" _(cl[A-Z]\w+)@(\d+)", run([need("i686-w64-mingw32-nm"), path]).stdout))

    assert set(symbols(out / "clspec.c", *WARNINGS, "-DCLSPEC_LAYER")) == {
        "clGetLayerInfo",
        "clInitLayer",
        "clInitLayerWithProperties",
    }
    ours = symbols(out / "clspec.c", *WARNINGS, "-DCLSPEC_DROP_IN")
    names = set(re.findall(r"^(cl[A-Z]\w+)\(", Path("/usr/include/CL/cl.h").read_text(), re.M)) | set(ours)
    (tmp_path / "all.c").write_text(f"#include <CL/opencl.h>\nvoid *all[] = {{{', '.join(names)}}};\n")
    assert ours == symbols(tmp_path / "all.c", "-w", "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS")
