"""What `verify` makes of results that are planted in a capture."""

from xml.etree import ElementTree

import numpy as np
import pytest

from clspec.verify.oclgrind import FOR_UNWRITTEN_MEMORY
from tests.support import clspec, write_tree
from tests.verify.forged import Forged
from tests.verify.harness import verify

SOURCE = """\
#define SCALE(name, type, at) kernel void name(global type *data) { ((global float *)data)[at] *= 3; }
SCALE(same, float, get_global_id(0))
SCALE(rounded, float, get_global_id(0))
SCALE(wrong, float4, get_global_id(0))
SCALE(untyped, uchar, get_global_id(0))
typedef struct { int id; float mass[3]; } body;
SCALE(nested, body, get_global_id(0) | 1)
"""
DATA = np.arange(1, 9, dtype="f4")
ROUNDED = np.nextafter(DATA * 3, np.float32(0))


@pytest.fixture
def planted(tmp_path):
    forged = Forged(tmp_path / "capture")
    program, wrong = forged.program(SOURCE), DATA * 3
    wrong[[5, 7]] += 0.01
    for kernel, after in {"same": DATA * 3, "rounded": ROUNDED, "wrong": wrong, "untyped": ROUNDED}.items():
        forged.launch(program, kernel, [8], [4], (DATA, after))
    return forged.launch(program, "nested", [1], None, (DATA, np.array([1, ROUNDED[1], *DATA[2:]], "f4"))).write()


def test_bits_then_types_and_the_advice_works(planted, driver_env):
    found = verify(planted, env=driver_env, status=1)
    assert found.results == {
        **{"same": "identical", "rounded": "close", "nested": "close"},
        **{"wrong": "differs", "untyped": "differs"},
    }
    assert (
        "'wrong' at 4x1x1 differs in argument 0 'data' (float4), 2 of 8 values; "
        "the first is data[1].s1, which is 18.0 and should be 18.01 [result-differs]"
    ) in found.stderr
    assert found.launches["nested"]["size"] is None
    assert found.document["verdict"].startswith("Failed: 2 results differ. The capture has 50 launches of 5 kernels")

    advice = [word for line in found.stderr.splitlines() if ", pass --" in line for word in line.split()[-2:]]
    assert advice == ["--type", "untyped.data=float", "--tolerance", "float=0.001"]
    assert verify(planted, *advice, env=driver_env).document["passed"]


def test_text_and_junit(planted, pocl_env):
    text = clspec("verify", planted, "--kernel", "same", "--kernel", "rounded@4x1x1", env=pocl_env).stdout
    assert [line.split() for line in text.splitlines()[1:3]] == [
        ["rounded", "4x1x1", "10", "runs", "original", "close", "(1e-07)"],
        ["same", "4x1x1", "10", "runs", "original", "identical"],
    ]
    assert "Passed. " in text and "besides 3 left out" in text and "2 of 2 results agree: 1 bit for bit" in text

    result = clspec("verify", planted, "--format", "junit", "--skip", "untyped", env=pocl_env, status=1)
    suite = ElementTree.fromstring(result.stdout).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("5", "2")
    assert [case.get("name") for case in suite.findall("*[failure]")] == ["wrong@4x1x1", "verdict"]


def test_nothing_compared_fails(planted, pocl_env):
    found = verify(planted, "--kernel", "absent", env=pocl_env, status=1)
    assert found.document["verdict"].startswith("Failed: nothing was compared.")


def test_a_crash_a_hang_and_a_broken_program_leave_the_verdict(tmp_path, pocl_env):
    source = """
        kernel void crash(global long *a) { *(global int *)a[0] = 1; }
        kernel void hang(volatile global long *a) { while (a[0]) {} }
        kernel void works(global long *a) { printf("chatter\\n"); a[0] += 1; }
    """
    forged, memory = Forged(tmp_path), (np.array([8]), np.array([9]))
    for kernel in ("crash", "hang", "works"):
        forged.launch(forged.program(source), kernel, [1], [1], memory)
    forged.launch(forged.program("kernel void broken(global long *a) { a[0] = absent; }"), "broken", [1], [1], memory)
    found = verify(forged.write(), "--timeout", "10", env=pocl_env, status=1)
    assert found.results == {"works": "identical"} | dict.fromkeys(("crash", "hang", "broken"), "not-replayed")
    assert found.codes == ["replay-failed"] * 3
    for words in ("crashed (Segmentation fault)", "did not finish in 10 s", "undeclared identifier 'absent'"):
        assert words in found.stderr


def test_damaged_memory_costs_only_its_launch(planted, pocl_env):
    (planted / "objects" / Forged(planted).store((DATA * 3).tobytes())).write_bytes(bytes(32))
    found = verify(planted, "--kernel", "same", "--kernel", "rounded", env=pocl_env, status=1)
    assert (found.results, found.codes) == ({"same": "not-replayed", "rounded": "close"}, ["capture-damaged"])


def test_a_race_is_unstable_and_excuses_no_other_argument(tmp_path, pocl_env):
    """A counter of runs stands in for a race, which no driver shows on demand."""
    source = """
        global int runs;
        kernel void varies(global int *a, global int *b) { a[0] = ++runs; b[0] = 1; }
        kernel void also_wrong(global int *a, global int *b) { a[0] = ++runs; b[0] = 2; }
    """
    forged, zero, one = Forged(tmp_path), np.zeros(1, "i4"), np.ones(1, "i4")
    for kernel in ("varies", "also_wrong"):
        forged.launch(forged.program(source, options="-cl-std=CL2.0"), kernel, [1], [1], (zero, -one), (zero, one))
    found = verify(forged.write(), env=pocl_env, status=1)
    assert found.results == {"varies": "unstable", "also_wrong": "differs"}
    assert "'varies' at 1x1x1 varies from run to run in argument 0 'a'" in found.stderr
    assert "'also_wrong' at 1x1x1 differs in argument 1 'b'" in found.stderr


def test_a_device_that_computes_otherwise_clears_the_copy(tmp_path, capped_env):
    forged, zeros = Forged(tmp_path / "capture"), np.zeros(512, "i4")
    program = forged.program("kernel void k(global uchar *a) { ((global int *)a)[get_global_id(0)] = 1; }")
    root = forged.launch(program, "k", [512], [512], (zeros, zeros + 2)).write()
    clspec("gen", root, "-o", tmp_path / "build")
    found = verify(root, "-b", tmp_path / "build", env=capped_env | {"CLSPEC_ON_DEMAND": "never"}, status=1)
    assert "a variant of the captured original gives the same result on this device" in found.stderr
    assert "--type" not in found.stderr
    assert "Different on this device with or without clspec: k@512x1x1." in found.document["verdict"]


def test_another_devices_rounding_does_not_hide_a_wrong_copy(tmp_path, capped_env):
    """Most values are large and were rounded otherwise. The copy gets the small ones wrong."""
    source = """kernel void k(global float *a) {
        a[get_global_id(0)] = get_global_id(0) < 400 ? 1e9f : get_local_size(0);
    }"""
    forged, after = Forged(tmp_path / "capture"), np.array([1e9 + 64] * 400 + [512] * 112, "f4")
    root = forged.launch(forged.program(source), "k", [512], [512], (after * 0, after)).write()
    clspec("gen", root, "-o", tmp_path / "build")
    assert verify(root, "-b", tmp_path / "build", env=capped_env).results == {"k": "close"}
    table = tmp_path / "build/clspec.c"
    table.write_text(table.read_text().replace(" clspec_x : ", " clspec_x / 2 : ", 1))
    found = verify(root, "-b", tmp_path / "build", env=capped_env, status=1)
    assert "112 of 512 values; the first is a[400], which is 256.0 and should be 512.0" in found.stderr
    assert "so the cause is the copy" in found.stderr


def test_a_copy_that_varies_fails_also_where_the_original_differs(tmp_path, pocl_env):
    """A counter of runs stands in for a race, and only the planted copy reaches it."""
    source = "global int runs;\nkernel void k(global int *a) { a[0] = get_local_size(0) == 2 ? 1 : ++runs + 9; }"
    forged, zero = Forged(tmp_path / "capture"), np.zeros(1, "i4")
    root = forged.launch(forged.program(source, options="-cl-std=CL2.0"), "k", [2], [2], (zero, zero + 2)).write()
    config = write_tree(tmp_path, {"clspec.toml": "[kernels.k]\nsizes = [2]\n"}) / "clspec.toml"
    clspec("gen", root, "-o", tmp_path / "build", "--config", config)
    table = tmp_path / "build/clspec.c"
    table.write_text(table.read_text().replace(" clspec_x : ", " clspec_x / 2 : ", 1))
    found = verify(root, "-b", tmp_path / "build", env=pocl_env, status=1)
    assert (found.results, found.launches["k"]["differences"][0]["varies"]) == ({"k": "differs"}, True)


def test_a_launch_that_changes_no_memory_proves_nothing(tmp_path, pocl_env):
    forged, zero = Forged(tmp_path), np.zeros(1, "i4")
    program = forged.program("kernel void k(global int *a) { if (a[0]) a[0] = 2; }")
    verdict = verify(forged.launch(program, "k", [1], [1], (zero, zero)).write(), env=pocl_env, status=1)
    assert "Failed: nothing was compared." in verdict.stderr
    assert "on samples that change no memory: k@1x1x1." in verdict.stderr
    assert (
        "no memory"
        not in verify(forged.launch(program, "k", [1], [1], (zero + 1, zero + 2)).write(), env=pocl_env).stderr
    )


@pytest.mark.driver("amd")
def test_what_amd_needs_to_build_is_said(tmp_path, driver_env):
    forged, source = Forged(tmp_path), '#include "a.h"\nkernel void k(global int *a) { a[0] = A; }'
    program = forged.program(source, {"/app/a.h": "#define A 7"}, directory="/app", options="-cl-std=CL3.0")
    forged.launch(program, "k", [1], [1], (np.zeros(1, "i4"), np.full(1, 7, "i4")))
    found = verify(forged.write(), env=driver_env, status=1)
    assert (found.results, found.codes) == ({"k": "identical"}, ["include-unreachable", "language-lowered"])


def test_includes_from_another_system(tmp_path, driver_env):
    forged = Forged(tmp_path / "capture")
    files = {
        "C:/app/inc/sub/a.h": '#include "../b.h"\n',
        "C:/app/inc/b.h": "#define A 1\n",
        "D:/x y/c.h": "#define C 2\n",
    }
    files["/../../../../" + str(tmp_path / "escaped.h")] = ""
    source = '#include "sub\\a.h"\n#include "D:\\x y\\c.h"\nkernel void k(global int *a) { a[0] = A + C + D; }'
    options = '-I "..\\inc" -cl-nv-verbose'
    program = forged.program(source, files, directory="C:/app/bin", options=options, driver_options="-DD=4")
    forged.launch(program, "k", [1], [1], (np.zeros(1, "i4"), np.full(1, 7, "i4")))
    assert verify(forged.write(), env=driver_env).results == {"k": "identical"}
    assert not (tmp_path / "escaped.h").exists()


@pytest.mark.parametrize(
    "option", ["--tolerance=-1", "--tolerance=real=1", "--tolerance=x", "--type=k.a=real", "--build="]
)
def test_bad_usage(tmp_path, option):
    assert "Invalid value" in clspec("verify", tmp_path, option, status=2).stderr


def test_oclgrind_finds_unwritten_memory_as_advised_and_its_own_limits_are_no_faults(tmp_path, pocl_env):
    source = """kernel void k(global int *a) {
        local int tile[4];
        tile[a[1]] = 1;
        if (tile[a[2]] == 12345) a[3] = 1;
        a[0] = a[0] / a[1] + a[0] % a[1];
    }"""
    forged = Forged(tmp_path)
    root = forged.launch(forged.program(source), "k", [1], [1], np.array([[7, 2, 3, 0], [4, 2, 3, 0]], "i4")).write()
    env = pocl_env | dict(each.split("=") for each in FOR_UNWRITTEN_MEMORY.split())
    assert "depends on uninitialized value" in verify(root, "--device", "oclgrind", env=env, status=1).stderr
    found = verify(root, "--device", "oclgrind", env=env | {"OCLGRIND_BUILD_OPTIONS": ""}, status=1)
    assert (found.codes, found.launches["k"]["reason"]) == (
        [],
        "Oclgrind cannot run it (Unsupported instruction: freeze)",
    )


TILE = "int at = get_local_id(0); tile[at] = at; barrier(CLK_LOCAL_MEM_FENCE); a[at] = tile[at + %d];"


@pytest.mark.parametrize(
    ("rest", "local", "evidence"),
    [
        (") { local int spare[2]; local int tile[9]; " + TILE % 1, 0, "reads __local tile where it has not written"),
        (", local int *tile) {" + TILE % 1, 36, "left there, the original changes 1 value of argument 0 'a'"),
        (") { atomic_cmpxchg(a, 0, get_global_id(0) + 1);", 0, "depends on the order of its work-items"),
        (") { local int tile[9]; " + TILE % 0, 0, None),
    ],
)
def test_a_fault_of_the_kernel_is_shown_and_a_sound_one_is_not_blamed(tmp_path, pocl_env, rest, local, evidence):
    forged, zeros = Forged(tmp_path), np.zeros(8, "i4")
    arguments = [{"kind": "buffer", "memory": 0, "offset": 0, "size": 32}, {"kind": "local", "size": local}]
    program = forged.program(f"kernel void k(global int *a{rest} }}")
    forged.launch(program, "k", [8], [8], (zeros, zeros - 5), arguments=arguments[: 1 + bool(local)])
    found = verify(forged.write(), env=pocl_env, status=1)
    assert found.results == {"k": "differs"}
    assert (evidence or "the kernel itself gave another result on Old Card") in found.stderr
    assert ("the original changes" in found.stderr) == bool(evidence)


def test_oclgrind_quotes_the_users_line_where_a_copy_runs(tmp_path, pocl_env):
    source = "\n" * 20 + "kernel void k(global int *a) {\n    a[get_global_id(0) + 1] = 1;\n}"
    forged, zeros = Forged(tmp_path / "capture"), np.zeros(300, "i4")
    root = forged.launch(forged.program(source), "k", [300], [300], (zeros, np.arange(300, dtype="i4"))).write()
    clspec("gen", root, "-o", tmp_path / "build")
    found = verify(root, "-b", tmp_path / "build", "--device", "oclgrind", env=pocl_env, status=1)
    assert found.launches["k"]["route"] == "copy"
    assert "line 22 of input.cl: a[get_global_id(0) + 1] = 1;" in found.stderr
    assert "[result-differs]" in found.stderr and "--device oclgrind" not in found.stderr
