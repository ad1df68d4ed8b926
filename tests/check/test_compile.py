"""`compile`, on real drivers."""

import hashlib
import json
import re
import shutil
import sys

import pytest

from clspec.capture.reader import read_captures
from clspec.ctext import lex
from clspec.model import Assumptions, Copy
from clspec.tuning import Result, Tuning, render
from tests.check.projects import BROKEN, DEVICE, PLAIN, checked, sizes, tiled
from tests.support import ROOT, cc, clspec, run, write_tree


def compiled(tmp_path, files, env, *options, status=0):
    clspec("gen", write_tree(tmp_path / "src", files), "-o", tmp_path / "out")
    result = clspec("compile", tmp_path / "out", *options, env=env, status=status)
    return result, json.loads((tmp_path / "out/clspec.json").read_text())["binaries"]


def test_the_example_runs_from_binaries_alone(tmp_path, capped_env):
    source, out = shutil.copytree(ROOT / "examples/make/src", tmp_path / "src"), tmp_path / "out"
    clspec("gen", source, "-o", out)
    clspec("compile", out, env=capped_env)
    cc(source / "main.c", out / "clspec.c", "-lOpenCL", "-pthread", "-o", tmp_path / "app")
    cc(source / "main.c", "-lOpenCL", "-o", tmp_path / "plain")
    (listed,) = json.loads((out / "clspec.json").read_text())["binaries"]
    binary = shutil.move(out / listed["path"], tmp_path / "enhance.bin")
    assert hashlib.sha256(binary.read_bytes()).hexdigest() == listed["sha256"]
    shutil.rmtree(source)
    shutil.rmtree(out)

    log = tmp_path / "log"
    env = capped_env | {"CLSPEC_ON_DEMAND": "never", "CAP_LAYER_LOG": log}
    assert "all results are right" in run([tmp_path / "app", binary, 8], env, cwd=tmp_path).stdout
    assert "_clspec_517x1x1 517x1x1" in log.read_text()
    refused = run([tmp_path / "plain", binary, 8], env, cwd=tmp_path, status=1)
    assert "-54" in refused.stdout + refused.stderr


def test_binaries_follow_the_sources(tmp_path, driver_env):
    files = {"a.cl": PLAIN, "sub/b.cl": PLAIN.replace(" k(", " other("), "clspec.toml": sizes([512], "k")}
    _, (first, second) = compiled(tmp_path, files, driver_env)
    assert (first["kernels"], second["kernels"]) == (["k", "k_clspec_512x1x1"], ["other"])
    assert compiled(tmp_path, files, driver_env, "--device", "none such", status=1)[1] == [first, second]

    (tmp_path / "src/sub/b.cl").unlink()
    _, (only,) = compiled(tmp_path, {}, driver_env, "--into", tmp_path / "ship")
    assert only["path"] == "../ship/a.cl.bin"
    assert (tmp_path / "ship/a.cl.bin").stat().st_size


def test_a_program_may_list_a_header_that_nothing_includes(tmp_path, driver_env):
    config = sizes([64]) + '[programs.p]\nfiles = ["n.h", "./k.cl"]\n'
    files = {"n.h": "#define N 64\n", "k.cl": tiled("N"), "clspec.toml": config}
    _, (binary,) = compiled(tmp_path, files, driver_env, "--strict")
    assert (binary["files"], binary["kernels"]) == (["n.h", "k.cl"], ["k", "k_clspec_64x1x1"])
    assert checked(tmp_path / "src", files, *DEVICE, env=driver_env)["copies"][0]["local_bytes"] // 64 == 256 // 64


def test_a_program_that_lists_a_missing_file(tmp_path, driver_env):
    files = {"k.cl": PLAIN, "clspec.toml": sizes([64]) + '[programs.p]\nfiles = ["typo.cl", "k.cl"]\n'}
    message = "the program 'p' lists 'typo.cl', which is not a file under SRC"
    assert message in compiled(tmp_path, files, driver_env, status=1)[0].stderr
    assert (
        f"clspec.toml:3: error: {message}"
        in clspec("check", tmp_path / "src", *DEVICE, env=driver_env, status=1).stderr
    )


def test_an_include_that_leaves_src_by_a_relative_path(tmp_path, driver_env):
    write_tree(tmp_path, {"shared/n.h": "#define N 1\n"})
    files = {
        "k.cl": '#include "gpu/local.h"\n' + PLAIN.replace("= 1", "= N"),
        "gpu/local.h": '#include "../../shared/n.h"',
    }
    files["clspec.toml"] = sizes([64]) + "guard = true\n"
    _, (binary,) = compiled(tmp_path, files, driver_env, "--strict")
    assert binary["kernels"] == ["k", "k_clspec_64x1x1", "k_clspec_remap"]
    for options in (DEVICE, ("--target", "gfx1012")):
        assert checked(tmp_path / "src", {}, *options, "-I", tmp_path / "src", env=driver_env)["copies"][0]["compiled"]


def test_a_failed_build_writes_nothing(tmp_path, driver_env):
    result, binaries = compiled(tmp_path, {"a.cl": PLAIN, "b.cl": BROKEN}, driver_env, status=1)
    assert "b.cl:3:12: error:" in result.stderr
    assert binaries == []
    assert not (tmp_path / "out/binaries").exists()


@pytest.mark.parametrize(
    ("first", "options", "is_remapped"),
    [
        ("", "-Dbias=2", True),
        ("", "-Dbias=get_group_id(0)", False),
        ("#define bias get_group_id(0)\n", "", False),
    ],
)
def test_remapped_copies_need_their_proof(tmp_path, driver_env, first, options, is_remapped):
    config = f'[kernels.k]\nguard = true\n[programs.all]\nfiles = ["first.cl", "k.cl"]\noptions = "{options}"\n'
    files = {"first.cl": first, "k.cl": PLAIN.replace("= 1", "= bias"), "clspec.toml": config}
    _, (binary,) = compiled(tmp_path, files, driver_env)
    assert ("k_clspec_remap" in binary["kernels"]) == is_remapped


def test_a_header_edited_since_gen_voids_the_proof(tmp_path, driver_env):
    files = {
        "k.cl": '#include "bias.h"\n' + PLAIN.replace("= 1", "= BIAS"),
        "clspec.toml": "[kernels.k]\nguard = true\n",
    }
    headers = write_tree(tmp_path / "headers", {"bias.h": "#define BIAS 2\n"})
    clspec("gen", write_tree(tmp_path / "src", files), "-I", headers, "-o", tmp_path / "out")
    clspec("compile", tmp_path / "out", "--strict", env=driver_env)
    write_tree(headers, {"bias.h": "#define BIAS get_group_id(0)\n"})
    assert "'k' is built without k_clspec_remap" in clspec("compile", tmp_path / "out", env=driver_env).stderr


@pytest.mark.parametrize("table", [None, "{", "[]", '{"format": 2}', '{"format": 1, "roots": ["."], "files": 3}'])
def test_a_bad_table(tmp_path, table):
    write_tree(tmp_path, {} if table is None else {"clspec.json": table})
    assert "[table-unreadable]" in clspec("compile", tmp_path, status=1).stderr


def test_a_helper_that_gen_cannot_see_voids_the_proof(tmp_path, driver_env):
    """gen takes the helper of another file for the one that a macro makes."""
    first = "#define JOIN(a, b) a##b\nint JOIN(bi, as)(void) { return get_num_groups(0); }\n"
    config = '[kernels.k]\nguard = true\n[programs.all]\nfiles = ["first.cl", "k.cl"]\n'
    files = {"first.cl": first, "k.cl": PLAIN.replace("= 1", "= bias()"), "clspec.toml": config}
    files["unused.cl"] = "int bias(void) { return 1; }\n"
    assert compiled(tmp_path, files, driver_env)[1][0]["kernels"] == ["k"]


def test_without_a_c_compiler_no_copy_that_needs_a_proof_is_built(tmp_path, driver_env):
    files = {"k.cl": PLAIN, "clspec.toml": sizes([512]) + "guard = true\n"}
    result, (binary,) = compiled(tmp_path, files, driver_env | {"CC": "/absent/cc"})
    assert binary["kernels"] == ["k", "k_clspec_512x1x1"]
    assert re.search("without k_clspec_remap: only the dispatcher .* cannot run the C compiler", result.stderr)


def test_a_copy_that_breaks_the_build_is_not_left_out_in_silence(tmp_path, capped_env):
    env = capped_env | {"CAP_LAYER_BREAKS": "_1024x"}
    result, binaries = compiled(tmp_path, {"k.cl": PLAIN, "clspec.toml": sizes([512, 1024])}, env, status=1)
    assert binaries == []
    assert re.search("only without its copies.*`clspec check .*src --device", result.stderr, re.S)


TUNED = '#include "n.h"\nkernel void k(global int *out, int n) { out[get_global_id(0)] = n * N + M; }\n'
APPLICATION = """
import numpy, pyopencl as cl
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
out = cl.Buffer(queue.context, 0, 256)
kernel = cl.Program(queue.context, open("src/k.cl").read()).build("-I src/inc -D M=1").k
kernel(queue, (64,), (32,), out, numpy.int32(7)).wait()
"""


def test_the_binary_of_a_captured_program_has_its_tuned_copy(tmp_path, driver_env):
    write_tree(tmp_path, {"src/k.cl": TUNED, "src/inc/n.h": "#define N 3\n"})
    there = {"env": driver_env, "cwd": tmp_path}
    clspec("run", "--capture", "capture", "--", sys.executable, "-c", APPLICATION, **there)
    identity = read_captures([str(tmp_path / "capture")]).kinds[0].program.identity
    copy = Copy("k", Assumptions((32, 1, 1), global_size=(64, 1, 1)))
    fingerprint = f"{lex.fingerprint(lex.significant(TUNED.partition(chr(10))[2])):016x}"
    result = Result("k", identity, (32, 1, 1), ((64, 1, 1), (64, 1, 1)), fingerprint, 2, ((copy, 1),))
    write_tree(tmp_path, {"tuning.toml": render(Tuning("any", "", (result,)))})
    clspec("gen", "capture", "--tuning", "tuning.toml", "-o", "out", **there)
    clspec("compile", "out", "--strict", **there)
    (binary,) = json.loads((tmp_path / "out/clspec.json").read_text())["binaries"]
    assert [name for name in binary["kernels"] if name.startswith("k_clspec_tuned_")]
