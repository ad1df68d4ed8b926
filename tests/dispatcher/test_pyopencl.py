"""pyopencl programs, through `clspec.enable()` and `clspec run`. pyopencl_app.py has the steps."""

import os
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.dispatcher.harness import HERE, RUN, SOURCE, generate, loader_without_layers

APP = (sys.executable, HERE / "pyopencl_app.py")
COPY = "group_clspec_517x1x1"
TOO_LATE = "clspec.enable() had no effect"


@pytest.fixture
def capped(capped, layers):
    return capped.sharing(layers)


@pytest.fixture
def caching(grinding, layers):
    """pyopencl caches binaries on Oclgrind, as it does on AMD."""
    grinding.env["XDG_CACHE_HOME"] = grinding.directory / "home"
    return grinding.sharing(layers)


def test_the_bare_program_is_refused_and_run_serves_it(capped, out):
    steps = ("launch=517", "launch=300")
    assert capped(*APP, *steps).lines == ["-54", "-54"]
    assert capped(*RUN, "--", *APP, *steps).lines == ["517", "300"]
    assert capped(*RUN, "-b", out, "--", *APP, *steps).ran == [COPY, "group"]


def test_enable_takes_a_table_and_a_profile(capped, out):
    result = capped(*APP, f"enable={out},profile", "launch=517", "launch=300")
    assert (result.lines, result.ran) == (["517", "300"], [COPY, "group"])
    assert "group local=300x1x1" in (capped.directory / "profile").read_text()


@pytest.mark.parametrize("step", ["lookup", "calls", "local_memory", "svm", "linking", "own_headers"])
def test_each_use_holds_on_the_bare_driver_and_under_the_cap(capped, out, step):
    capped(*APP, step, CAP_LAYER_LIMIT=0)
    result = capped(*APP, f"enable={out}", step)
    assert any(kernel.endswith("_clspec_517x1x1") for kernel in result.ran)
    assert "clspec: " not in result.stderr


@pytest.mark.parametrize("step", ["arrays", "reduction_and_scan"])
def test_pyopencls_own_kernels_run_as_they_did(capped, out, step):
    capped.env["PYOPENCL_NO_CACHE"] = 1
    capped(*APP, step)  # PoCL prints its warnings only while its cache is cold.
    bare, served = capped(*APP, step), capped(*APP, f"enable={out}", step)
    assert bare.ran
    assert (served.launches, served.builds, served.stderr) == (bare.launches, bare.builds, bare.stderr)


def test_options_from_the_environment_reach_copies_and_variants(capped, out):
    result = capped(*APP, f"enable={out}", "launch=517", "launch=300", PYOPENCL_BUILD_OPTIONS="-DBIAS=4")
    assert (result.lines, result.ran) == (["521", "304"], [COPY, "group"])


@pytest.mark.parametrize("env", [{}, {"PYOPENCL_NO_CACHE": 0}], ids=["unset", "0"])
@pytest.mark.parametrize("table", [False, True], ids=["no table", "table"])
def test_pyopencls_cache_stays_on_and_its_binaries_get_variants(caching, out, table, env):
    assert [caching(*APP, "launch=64").builds for _ in range(2)] == [1, 0]  # It is filled before clspec comes.
    enable = f"enable={out if table else ''}"
    assert caching(*APP, enable, "launch=64", **env).builds == 1
    steps = (enable, "launch=517", "launch=300")
    first, second = caching(*APP, *steps, **env), caching(*APP, *steps, **env)
    assert first.lines == second.lines == ["517", "300"]
    assert (first.ran[0] == COPY, first.builds, second.builds) == (table, 1 if table else 2, 0)


def test_a_variant_outlasts_the_constant_that_pyopencl_appends(caching):
    assert [caching(*APP, "enable", "launch=300").builds for _ in range(2)] == [2, 0]


@pytest.mark.parametrize("step", ["lookup", "calls", "own_headers"])
def test_uses_of_a_cached_binary(caching, out, step):
    assert [bool(caching(*APP, f"enable={out}", step).builds) for _ in range(2)] == [True, False]


def test_cached_binaries_follow_the_table_and_never_reach_a_bare_run(caching, out):
    caching(*APP, f"enable={out}", "launch=517")
    other = generate(caching.directory, config="[kernels.group]\nsizes = [300]\n")
    assert caching(*APP, f"enable={other}", "launch=300").ran == ["group_clspec_300x1x1"]
    assert caching(*APP, "names").lines == ["count group mixed pinned range skipped"]


def test_a_header_that_pyopencl_does_not_track_is_the_same_in_binary_and_variant(caching):
    for bias in (1, 2):
        caching.write({"k.cl": f'#define NAME "bias.h"\n#include NAME\n{SOURCE}', "bias.h": f"#define BIAS {bias}\n"})
        assert caching(*APP, "enable", "launch=64 -I.", "launch=300 -I.").lines == [str(64 + bias), str(300 + bias)]


def test_the_appended_constant_is_not_taken_for_a_variable(caching):
    assert caching(*APP, "enable", "launch=300 -cl-std=CL2.0").lines == ["300"]


def test_pyopencl_no_cache_is_obeyed(caching):
    assert [caching(*APP, "enable", "launch=300", PYOPENCL_NO_CACHE="true").builds for _ in range(2)] == [2, 1]


def test_run_passes_a_cache_by_that_was_filled_before(caching):
    caching(*APP, "launch=64")
    assert caching(*RUN, "--", *APP, "launch=300").lines == ["300"]
    result = caching(*RUN, "--", *APP, "launch=300", PYOPENCL_NO_CACHE=0)
    assert result.lines == ["-54"]
    assert "did not see its program built from source" in result.stderr
    assert caching(*RUN, "--", *APP, "enable", "launch=300", PYOPENCL_NO_CACHE=0).lines == ["300"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_are_served_and_recorded(caching, out, method):
    caching(*APP, "launch=64")
    result = caching(*APP, f"enable={out},profile", f"workers={method}")
    assert (result.lines, result.ran) == (["517", "300"], [COPY, "group"])
    assert re.findall(r"local=(\d+)", (caching.directory / "profile").read_text()) == ["517", "300"]


def test_enable_starts_no_driver(capped):
    """A program may choose its driver, or fork, after its imports."""
    steps = ("enable", f"setenv=OCL_ICD_VENDORS={capped.env['OCL_ICD_VENDORS']}", "launch=300")
    assert capped(*APP, *steps, OCL_ICD_VENDORS=capped.directory).lines == ["300"]


def test_a_later_call_may_ask_for_what_is_in_place(capped, out):
    for steps in ([f"enable={out}", "enable"], [f"enable={out},profile", "start", "enable", f"enable={out},profile"]):
        result = capped(*APP, *steps, "launch=517")
        assert (result.lines, result.ran) == (["517"], [COPY])
    assert capped(*RUN, "-b", out, "--", *APP, "start", "enable", "launch=517").ran == [COPY]


@pytest.mark.parametrize(
    ("early", "late"), [([], "enable"), (["enable"], "enable=,profile"), (["enable"], "enable={}")]
)
def test_a_call_that_is_too_late_says_so_and_changes_nothing(capped, out, early, late):
    variables = [f"getenv={name}" for name in ("OPENCL_LAYERS", "CLSPEC_RECORD", "PYOPENCL_NO_CACHE")]
    lines = capped(*APP, *early, "start", *variables, late.format(out), *variables).lines
    assert lines[3].startswith(TOO_LATE)
    assert lines[:3] == lines[4:]


@pytest.fixture(scope="module")
def unbundled(tmp_path_factory):
    """A PYTHONPATH with a pyopencl that needs the system's loader, as one that was built from source does."""
    directory = tmp_path_factory.mktemp("unbundled")
    package = shutil.copytree(Path(find_spec("pyopencl").origin).parent, directory / "pyopencl")
    (module,) = package.glob("_cl.*.so")
    name = rb"libOpenCL-\w+\.so[.\d]*"
    module.write_bytes(re.sub(name, lambda found: b"libOpenCL.so.1".ljust(len(found[0]), b"\0"), module.read_bytes()))
    return os.pathsep.join([str(directory), *sys.path])


def test_the_systems_loader(capped, out, unbundled):
    result = capped(*APP, f"enable={out}", "launch=517", "launch=300", PYTHONPATH=unbundled)
    assert (result.lines, result.ran) == (["517", "300"], [COPY, "group"])


def test_a_loader_that_ignores_layers_needs_run(capped, out, unbundled):
    env = loader_without_layers(capped) | {"PYTHONPATH": unbundled}
    assert capped(*APP, "enable", **env).lines[0].startswith(TOO_LATE)
    result = capped(*RUN, "--", *APP, f"enable={out}", "enable", "launch=517", "launch=300", **env)
    assert (result.lines, result.ran) == (["517", "300"], [COPY, "group"])
