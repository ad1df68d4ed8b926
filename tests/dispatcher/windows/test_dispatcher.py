"""The dispatcher in MinGW executables under Wine."""

import re
import shutil
from functools import partial

import pytest

from clspec.profile import read_profiles
from clspec.runtime.machines import machine_of
from tests.dispatcher.harness import APP, BUILT, GROUP, PART, added, launch
from tests.dispatcher.windows.programs import DLLIMPORT, FUNCTIONS, SERVED, STEPS, windows
from tests.support import WARNINGS, need, run


def test_the_bare_program_is_refused_and_the_linked_one_is_not(wine, bare, app):
    assert wine(bare, *GROUP, *launch(517, 300)).lines == ["-54", "-54"]
    result = wine(app, *GROUP, *launch(517, 300))
    assert (result.lines, result.ran, result.stderr) == (added(517, 300), ["group_clspec_517x1x1", "group"], "")


def test_the_api_and_random_sequences(wine, bare, app):
    steps = "arguments references events threads enumeration rebuilds".split()  # Wine has no link or callbacks.
    assert "group_clspec_517x1x1" in wine(app, *BUILT, *steps).ran
    expected, found = (  # tmpfile() cannot spell the user's name.
        wine("cmd", "/c", f"set TMP=.&& {windows(program)} {BUILT[0]} sequences=3", CAP_LAYER_LIMIT=0).lines
        for program in (bare, app)
    )
    assert "launch 0" in expected
    assert found == expected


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


@pytest.mark.parametrize("kind", ["LAYER", "DROP_IN"])
def test_khronoss_loader_takes_the_layer(wine, mingw, out, not_elevated, kind):
    layer = mingw("layer.dll", "-shared", *WARNINGS, f"-DCLSPEC_{kind}", out / "clspec.c")
    result = wine("cmd", "/c", f"set OPENCL_LAYERS={windows(layer)}&& {windows(not_elevated)} {' '.join(STEPS)}")
    assert (result.lines, result.ran, result.stderr) == SERVED


def test_it_builds_as_cpp(mingw, objects, out, wine):
    dispatcher = mingw("cpp.o", "-xc++", *WARNINGS, "-c", out / "clspec.c", compiler="x86_64-w64-mingw32-g++")
    assert wine(mingw("cpp.exe", *objects, dispatcher, mingw.library), *GROUP, *launch(517)).lines == added(517)


def test_32_bit_entry_points_take_the_bytes_that_opencls_headers_say(mingw, out, tmp_path):
    """A __stdcall function pops its own arguments, and its symbol says how many bytes."""

    def symbols(source, *options):
        path = mingw("32.o", "-c", *options, source, compiler="i686-w64-mingw32-gcc", version=300)
        return dict(re.findall(r" _(cl[A-Z]\w+)@(\d+)", run([need("i686-w64-mingw32-nm"), path]).stdout))

    layer = {"clGetLayerInfo", "clInitLayer", "clInitLayerWithProperties"}
    assert set(symbols(out / "clspec.c", *WARNINGS, "-DCLSPEC_LAYER")) == layer
    ours = symbols(out / "clspec.c", *WARNINGS, "-DCLSPEC_DROP_IN")
    names = {*FUNCTIONS, *ours} - layer
    (tmp_path / "all.c").write_text(
        "#include <CL/opencl.h>\n"
        "cl_int CL_API_CALL clGetKernelSuggestedLocalWorkSize(cl_command_queue, cl_kernel, cl_uint, const size_t *,"
        " const size_t *, size_t *);\n"  # Debian's headers are older than this function.
        f"void *all[] = {{clGetKernelSuggestedLocalWorkSize, {', '.join(names)}}};\n"
    )
    declared = symbols(tmp_path / "all.c", "-w", "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS")
    assert {name: size for name, size in ours.items() if name not in layer} == declared


def test_32_bit_code_that_declares_dllimport_links(mingw, out):
    """With no OpenCL.lib at all, so each name that it imports is one that clspec.c defines."""
    build = partial(mingw, compiler="i686-w64-mingw32-gcc")
    program = build("32.exe", DLLIMPORT, *APP, build("clspec32.o", *WARNINGS, "-c", out / "clspec.c"))
    assert machine_of(program) == "x86"
