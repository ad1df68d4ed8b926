"""clspec itself in Windows' Python under Wine, as an administrator whose name is not ASCII."""

import json
import shutil

import pytest

from tests.dispatcher.harness import HERE, added, generate
from tests.dispatcher.windows.programs import COPY, STEPS, windows
from tests.support import ROOT, clspec
from tests.support.windows_tools import tool

RUN = ("-m", "clspec", "run")
APP = HERE / "pyopencl_app.py"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("users") / "Żółć 倉庫"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """OUT from a cross build."""
    out = generate(tmp_path_factory.mktemp("vendor"))
    clspec("gen", "src", "-o", "out", "--layer", cwd=out.parent, env={"CC": "x86_64-w64-mingw32-gcc"})
    return out


@pytest.fixture(scope="module")
def shipped(home, built):
    """Only the library."""
    (home / "product").mkdir(parents=True)
    shutil.copy(built / "OpenCL.dll", home / "product")
    return windows(home / "product")


@pytest.fixture
def python(wine, prefix, khronos, home):
    env = {
        "PYTHONPATH": windows(ROOT),
        "PYTHONPYCACHEPREFIX": windows(home.parent / "pycache"),
        "CLSPEC_CACHE_DIR": "",
        "WINEDLLOVERRIDES": f"{prefix['WINEDLLOVERRIDES']};ucrtbase=n,b",  # Wine's lacks functions that numpy calls.
        "CC": "",
    }
    return lambda *words, **options: wine(tool("python/python.exe"), *words, **env | options)


def test_pyopencl_is_refused_and_enable_serves_it_with_no_compiler(python, shipped):
    assert python(APP, "launch=517").lines == ["-54"]
    result = python(APP, f"enable={shipped}", "launch=517", "launch=300", "workers=spawn")
    assert (result.lines, result.ran, result.stderr) == (["517", "300"] * 2, [COPY, "group"] * 2, "")


def test_enable_cannot_change_what_has_started(python, shipped):
    (line,) = python(APP, f"enable={shipped}", "lookup", "enable", "enable=,profile").lines
    assert line.startswith("clspec.enable() had no effect")


@pytest.mark.parametrize("program", ["bare", "beside_khronos", "not_elevated"])
def test_run_serves_with_and_without_layers(request, python, shipped, program):
    result = python(*RUN, "-b", shipped, "--", windows(request.getfixturevalue(program)), *STEPS)
    assert (result.lines, result.ran, result.stderr) == (added(517, 300), [COPY, "group"], "")


def test_run_follows_a_batch_file_into_python(python, shipped, tmp_path):
    (tmp_path / "start here.bat").write_text(f'@"{windows(tool("python/python.exe"))}" "{windows(APP)}" launch=517\n')
    result = python(*RUN, "-b", shipped, "--", "start here")
    assert (result.lines, result.ran, result.stderr) == (["517"], [COPY], "")


def test_run_gives_the_whole_status_and_reports_silence(python, shipped):
    script = "import subprocess, sys; print(hex(subprocess.call([sys.executable, *sys.argv[1:]])))"
    result = python("-c", script, *RUN, "-b", shipped, "--", "cmd", "/c", "exit -1073741819")
    assert (result.lines, "nothing was intercepted" in result.stderr) == (["0xc0000005"], True)


def test_run_compiles_the_library_with_a_compiler_for_windows(python, bare):
    compiler = windows(tool("python/Library/mingw-w64/bin"))
    assert "cannot run the C compiler" in python(*RUN, "--", windows(bare), status=1).stderr
    assert python(*RUN, "--", windows(bare), *STEPS, WINEPATH=compiler).lines == added(517, 300)
    assert python(APP, "enable", "launch=517").lines == ["517"]  # The next prompt has no compiler.


def test_a_capture_is_made_and_verified(python, shipped, built, bare):
    """It is made with no cap, as on the old card, and verified under the cap."""
    capturing = (*RUN, "-b", shipped, "--strict", "--capture", "zapis 記録", "--")
    assert python(*capturing, windows(bare), *STEPS, CAP_LAYER_LIMIT=0).summary == "2 launches: 0 rescued, 0 refused"
    document = json.loads("".join(python("-m", "clspec", "verify", "zapis 記録", "-b", built, "--format=json").lines))
    verdicts = [(each["size"][0], each["route"], each["result"]) for each in document["launches"]]
    assert verdicts == [(300, "variant", "identical"), (517, "copy", "identical")]


def test_compile_builds_a_binary_with_the_copies(python, built):
    python("-m", "clspec", "compile", windows(built), "--strict")
    (binary,) = built.glob("binaries/*/kernels.cl.bin")
    assert COPY.encode() in binary.read_bytes()
