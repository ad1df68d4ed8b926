"""Each finding: a project that triggers it, and near misses."""

import sys

import pytest

from clspec.check.run import check
from clspec.model import Inputs
from clspec.pipeline import load
from clspec.targets.known import find_target
from tests.check.projects import LAUNCH_LINE, PLAIN, checked, found, host, sizes, tiled
from tests.support import clspec, write_tree

SITE = ("main.c", LAUNCH_LINE)
PINNED = "__attribute__((reqd_work_group_size(64, 1, 1))) " + PLAIN
DEFAULT = "#ifndef N\n#define N {}\n#endif\n"
CAPPED = "size_t most; clGetDeviceInfo(0, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most, &most, NULL);"
CAPPED += "size_t size = most < {0} ? most : {0};"


def project(kernel, main="", config=""):
    return {"k.cl": kernel, "main.c": main, "clspec.toml": config}


def buffer(flags, size):
    return project(PLAIN, host("64", before=f"clCreateBuffer(c, {flags}, {size}, NULL, NULL);"))


# (code, target): [(files, severity or None, file and line)]
CASES = {
    ("size-unrunnable", None): [
        (project(PLAIN, host("128, 128")), "error", SITE),
        (project(PLAIN, host("32, 32")), None, None),
        (project(PLAIN, host("2048"), "max_size = 2048"), None, None),
        (project(PLAIN, config=sizes([64, 2048])), "error", ("clspec.toml", 1)),
        (project(PINNED.replace("64", "2048")), "error", ("k.cl", 1)),
    ],
    ("size-unrunnable", "evergreen"): [
        (project(PLAIN, host("257")), "error", SITE),
        (project(PLAIN, host("256")), None, None),
        (project(PLAIN, host("size", before=CAPPED.format(512))), "warning", SITE),
    ],
    ("size-unrunnable", "sm_86"): [
        (project(PLAIN, host("1, 1, 128")), "error", SITE),
        (project(PLAIN, host("2, 1, 64")), None, None),
    ],
    ("required-mismatch", None): [
        (project(PINNED, host("128")), "error", SITE),
        (project(PINNED, host("8, 8")), "error", SITE),
        (project(PINNED, host("64")), None, None),
        (project(PINNED, host(None, "n")), "warning", SITE),
        (project(DEFAULT.format(64) + PINNED.replace("64", "N"), host("128")), None, None),
        (project(f"#ifdef SMALL\n{PINNED}#else\n{PINNED.replace('64', '128')}#endif\n", host("128")), None, None),
    ],
    ("size-indivisible", None): [
        (project(tiled(64), host("64", "1000")), "error", SITE),
        (project(tiled(64), host("64", "1024")), None, None),
        (project(PLAIN, host("64", "1000")), None, None),
        (project(PLAIN, host("4, 64", "640, 480"), "[kernels.k]\nguard = false"), "error", SITE),
        (project(tiled(64), host("64", "(1000 + 63) / 64 * 64")), None, None),
        (project(tiled(64), host("64", "1000", 'clBuildProgram(p, 0, 0, "-cl-std=CL2.0", 0, 0);')), "warning", SITE),
    ],
    ("local-overrun", None): [
        (project(tiled(256), host("517")), "error", ("k.cl", 3)),
        (project(tiled(256), host("256")), None, None),
        (project(tiled(256), config=sizes([64, 257])), "error", ("k.cl", 3)),
        (project(tiled(256, "get_local_id(0) & 255"), host("517")), None, None),
        (project(tiled("N", before="#define N (16 * 16)\n"), host("517")), "error", ("k.cl", 4)),
        (project(tiled(256), host("size", before=CAPPED.format(512))), "warning", ("k.cl", 3)),
        (project(tiled("N", before=DEFAULT.format(256)), host("517")), "warning", ("k.cl", 6)),
        (project(tiled("N", before=DEFAULT.format(256)), host("517", before='puts("-DN=517");')), None, None),
        (
            project(
                tiled("N", before=DEFAULT.format(1024)),
                host("517"),
                '[programs.p]\nfiles = ["k.cl"]\noptions = "-D N=256"',
            ),
            "error",
            ("k.cl", 6),
        ),
        (project(tiled("N"), host("517")), None, None),
        (project(f"#if 0\n{tiled(256)}#endif\n{PLAIN}", host("517")), None, None),
        (
            project(
                tiled(256).replace("    tile[get", "#if 0\n tile[get").replace("    barrier", "#endif\n barrier"),
                host("517"),
            ),
            None,
            None,
        ),
        (project("__attribute__((reqd_work_group_size(64, 1, 1))) " + tiled(32)), "error", ("k.cl", 3)),
        ({"main.cpp": f'\n\nconst char *source = R"({tiled(256)})";\n' + host("517")}, "error", ("main.cpp", 5)),
        (
            project(b"\xef\xbb\xbf// caf\xe9\r\n" + tiled(256).replace("\n", "\r\n").encode(), host("517")),
            "error",
            ("k.cl", 4),
        ),
    ],
    ("local-too-large", None): [
        (project(tiled(16385)), "error", ("k.cl", 2)),
        (project(tiled(16384)), None, None),
        (project(tiled("N", before=DEFAULT.format(16385))), "warning", ("k.cl", 5)),
        (project("#define SHARED __local\n" + tiled(16385).replace("__local", "SHARED")), "error", ("k.cl", 3)),
    ],
    ("local-too-large", "RTX 3080"): [
        (project(tiled(12289)), "error", ("k.cl", 2)),
        (project(tiled(12288)), None, None),
    ],
    ("size-unknown", None): [
        (project(PLAIN, host("n")), "warning", SITE),
        (project(PLAIN, host("64")), None, None),
    ],
    ("wave-waste", "RX 570"): [
        (project(PLAIN, host("16, 2")), "note", SITE),
        (project(PLAIN, host("16, 4")), None, None),
        (project(PLAIN, host("1", "1")), None, None),
        (project(PLAIN, host("size", before=CAPPED.format(100))), None, None),
    ],
    ("wave-waste", "W5500"): [(project(PLAIN, host("16, 2")), None, None)],
    ("few-groups", "RX 570"): [
        (project(PLAIN, host("256", "256 * 31")), "note", SITE),
        (project(PLAIN, host("256", "256 * 32")), None, None),
        (project(PLAIN, host("256", "all", "size_t all = 256; if (n) all = n * 256;")), None, None),
    ],
    ("poor-divisor", None): [
        (project(tiled(256), host(None, "524289")), "warning", SITE),
        (project(PLAIN, host(None, "524289")), "note", SITE),
        (project(tiled(256), host(None, "524288")), None, None),
        (project(tiled(256), host(None, "1009, 512")), None, None),
    ],
    ("status-dropped", None): [
        (project(PLAIN, host("64", result="")), "warning", SITE),
        (project(PLAIN, host("64")), None, None),
    ],
    ("allocation-too-large", "W5500"): [
        (buffer("CL_MEM_READ_WRITE", "7ull << 30"), "warning", ("main.c", 4)),
        (buffer("CL_MEM_READ_WRITE", "6ull << 30"), None, None),
    ],
    ("pinned-too-large", None): [
        (buffer("CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR", "3ull << 30"), "warning", ("main.c", 4)),
        (buffer("CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR", "256 << 20"), None, None),
        (buffer("CL_MEM_READ_WRITE", "3ull << 30"), None, None),
    ],
}


@pytest.mark.parametrize(
    ("code", "target", "files", "severity", "where"),
    [
        pytest.param(code, target, *case, id=f"{code}-{target}-{number}")
        for (code, target), cases in CASES.items()
        for number, case in enumerate(cases)
    ],
)
def test_finding(tmp_path, code, target, files, severity, where):
    loaded = load(Inputs((str(write_tree(tmp_path, files)),)))
    assert loaded.plan.entries
    diagnostics = check(loaded, target and find_target(target), None, False, print).diagnostics
    mine = [(each.severity, *each.where[:2]) for each in diagnostics if each.code == code]
    assert mine == ([(severity, *where)] if severity else [])
    assert [each for each in diagnostics if each.severity == "error" and each.code != code] == []


def test_a_define_makes_a_default_sure(tmp_path):
    files = project(tiled("N", before=DEFAULT.format(64)), host("517"))
    assert found(checked(tmp_path, files, "-D", "N=256"), "local-overrun") == [("error", "k.cl", 6)]
    assert found(checked(tmp_path, files, "-D", "N=517"), "local-overrun") == []


def test_recorded_sizes_are_checked(tmp_path, pocl_env):
    program = f"""
import pyopencl as cl
context = cl.create_some_context(False)
queue = cl.CommandQueue(context)
kernel = cl.Program(context, {PLAIN!r}).build().k
for size in (100, 2048):
    kernel(queue, (size,), (size,), cl.Buffer(context, cl.mem_flags.READ_WRITE, 8192)).wait()"""
    profile = tmp_path / "run.profile"
    clspec("run", "--record", profile, "--", sys.executable, "-c", program, env=pocl_env)
    document = checked(tmp_path / "src", project(PLAIN, host("100")), "--profile", profile)
    ((severity, _, line),) = found(document, "size-unrunnable")
    assert (severity, "2048" in profile.read_text().splitlines()[line - 1]) == ("warning", True)
    assert found(document, "wave-waste") == [("note", *SITE)]


@pytest.mark.parametrize(
    "files",
    [
        project(PLAIN, host("128, 128", after=" // clspec: ignore[size-unrunnable]")),
        project(PLAIN, host("128, 128"), 'ignore = ["size-unrunnable"]'),
        project(PLAIN, host("128, 128"), '[kernels.k]\nignore = ["size-unrunnable"]'),
    ],
)
def test_silencing(tmp_path, files):
    assert checked(tmp_path, files)["diagnostics"] == []


def test_text_has_code_excerpt_and_fix(tmp_path):
    result = clspec("check", write_tree(tmp_path, project(tiled(256), host("517"))), status=1)
    assert "k.cl:3:5: error: 'k' at 517x1x1 overruns __local tile[256]" in result.stderr
    assert "work-item (516, 0, 0) uses tile[516] [local-overrun]" in result.stderr
    assert "3 |     tile[get_local_id(0)] =" in result.stderr
    assert "help: give the array room for the largest group" in result.stderr
    assert "1 error, 0 warnings, 1 note" in result.stdout


def test_strict_fails_on_warnings_and_not_on_notes(tmp_path):
    clspec("check", write_tree(tmp_path, project(PLAIN, host("517"))), "--strict")
    clspec("check", write_tree(tmp_path, project(PLAIN, host("517", result=""))))
    clspec("check", tmp_path, "--strict", status=1)
