"""`check --device` and `compile`, on real drivers."""

import hashlib
import json
import shutil
from types import SimpleNamespace

import pyopencl as cl
import pytest

from clspec.device import Device
from tests.check.projects import PLAIN, checked, found, sizes, tiled
from tests.support import ROOT, cc, clspec, run, write_tree

DEVICE = ("--device", "0")


def compiled(tmp_path, files, env, *options, status=0):
    clspec("gen", write_tree(tmp_path / "src", files), "-o", tmp_path / "out")
    result = clspec("compile", tmp_path / "out", *options, env=env, status=status)
    return result, json.loads((tmp_path / "out/clspec.json").read_text())["binaries"]


def test_every_copy_is_built(tmp_path, capped_env):
    files = {"my kérnels/k.cl": tiled("N", before='#include "n.h"\n'), "my kérnels/n.h": "#define N 1024\n"}
    document = checked(tmp_path, files | {"clspec.toml": sizes([64, 1024])}, *DEVICE, env=capped_env)
    assert [(copy["compiled"], copy["local_bytes"]) for copy in document["copies"]] == [(True, 4096)] * 2
    assert document["diagnostics"] == []


BROKEN = "__kernel void b(__global int *a) {\n    a[0] = 1;\n    a[1] = missing;\n}\n"


@pytest.mark.parametrize(
    ("files", "where"),
    [
        ({"k.cl": PLAIN + "\n" + BROKEN}, ("k.cl", 5)),
        ({"k.cl": PLAIN + '#include "lib/h.h"\n', "lib/h.h": "\nint f(void) { return missing; }\n"}, ("lib/h.h", 2)),
        ({"main.cpp": f'// host\n\nconst char *source = R"(\n{BROKEN})";\n'}, ("main.cpp", 6)),
        ({"a.cl": PLAIN, "b.cl": BROKEN, "clspec.toml": '[programs.p]\nfiles = ["a.cl", "b.cl"]\n'}, ("b.cl", 3)),
    ],
)
def test_build_errors_are_on_the_users_lines(tmp_path, pocl_env, files, where):
    files = files | {"clspec.toml": files.get("clspec.toml", "") + sizes([64, 512])}
    document = checked(tmp_path, files, *DEVICE, env=pocl_env)
    assert found(document, "build-failed") == [("error", *where)]
    assert "missing" in document["diagnostics"][0]["message"]
    assert not any(copy["compiled"] for copy in document["copies"])


def test_another_driver(tmp_path, oclgrind_env):
    document = checked(
        tmp_path, {"k.cl": BROKEN, "clspec.toml": sizes([512])}, "--device", "oclgrind", env=oclgrind_env
    )
    assert found(document, "build-failed") == [("error", "k.cl", 3)]


def test_missing_devices(tmp_path, pocl_env):
    write_tree(tmp_path, {"k.cl": PLAIN})
    assert "the devices are [0] " in clspec("check", tmp_path, "--device", "7", env=pocl_env, status=1).stderr
    none = clspec("check", tmp_path, "--device", env={"OCL_ICD_VENDORS": tmp_path}, status=1)
    assert "no OpenCL device was found [device-missing]" in none.stderr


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


def test_binaries_follow_the_sources(tmp_path, pocl_env):
    files = {"a.cl": PLAIN, "sub/b.cl": PLAIN.replace(" k(", " other("), "clspec.toml": sizes([512], "k")}
    _, (first, second) = compiled(tmp_path, files, pocl_env)
    assert (first["kernels"], second["kernels"]) == (["k", "k_clspec_512x1x1"], ["other"])
    assert compiled(tmp_path, files, pocl_env, "--device", "none such", status=1)[1] == [first, second]

    (tmp_path / "src/sub/b.cl").unlink()
    _, (only,) = compiled(tmp_path, {}, pocl_env, "--into", tmp_path / "ship")
    assert only["path"] == "../ship/a.cl.bin"
    assert (tmp_path / "ship/a.cl.bin").stat().st_size


def test_a_program_may_list_a_header_that_nothing_includes(tmp_path, pocl_env):
    config = sizes([64]) + '[programs.p]\nfiles = ["n.h", "./k.cl"]\n'
    files = {"n.h": "#define N 64\n", "k.cl": tiled("N"), "clspec.toml": config}
    _, (binary,) = compiled(tmp_path, files, pocl_env, "--strict")
    assert (binary["files"], binary["kernels"]) == (["n.h", "k.cl"], ["k", "k_clspec_64x1x1"])
    assert checked(tmp_path / "src", files, *DEVICE, env=pocl_env)["copies"][0]["local_bytes"] == 256


def test_a_program_that_lists_a_missing_file(tmp_path, pocl_env):
    files = {"k.cl": PLAIN, "clspec.toml": sizes([64]) + '[programs.p]\nfiles = ["typo.cl", "k.cl"]\n'}
    message = "the program 'p' lists 'typo.cl', which is not a file under SRC"
    assert message in compiled(tmp_path, files, pocl_env, status=1)[0].stderr
    assert (
        f"clspec.toml:3: error: {message}" in clspec("check", tmp_path / "src", *DEVICE, env=pocl_env, status=1).stderr
    )


def test_an_error_in_a_header_outside_the_sources(tmp_path, pocl_env):
    headers = write_tree(tmp_path / "headers", {"h.h": "\nint f(void) { return missing; }\n"})
    files = {"k.cl": '#include "h.h"\n' + PLAIN, "clspec.toml": sizes([64])}
    document = checked(tmp_path / "src", files, *DEVICE, "-I", headers, env=pocl_env)
    assert found(document, "build-failed") == [("error", str(headers / "h.h"), 2)]


def test_an_include_that_leaves_src_by_a_relative_path(tmp_path, pocl_env):
    write_tree(tmp_path, {"shared/n.h": "#define N 1\n"})
    files = {
        "k.cl": '#include "gpu/local.h"\n' + PLAIN.replace("= 1", "= N"),
        "gpu/local.h": '#include "../../shared/n.h"',
    }
    files["clspec.toml"] = sizes([64]) + "guard = true\n"
    _, (binary,) = compiled(tmp_path, files, pocl_env, "--strict")
    assert binary["kernels"] == ["k", "k_clspec_64x1x1", "k_clspec_guard"]
    for options in (DEVICE, ("--target", "gfx1012")):
        assert checked(tmp_path / "src", {}, *options, env=pocl_env)["copies"][0]["compiled"]


def test_an_amd_card_is_known_by_its_own_name(monkeypatch):
    common = {"type": cl.device_type.GPU, "platform": SimpleNamespace(name="OpenCL"), "driver_version": "1"}
    other = SimpleNamespace(name="Iris", extensions="", **common)
    card = SimpleNamespace(
        name="gfx1012:xnack-", board_name_amd="Radeon Pro W5500", extensions="cl_amd_device_attribute_query", **common
    )
    monkeypatch.setattr(cl, "get_platforms", lambda: [SimpleNamespace(get_devices=lambda: [other, card])])
    monkeypatch.setattr(cl, "Context", list)
    assert Device("w5500").name == "gfx1012:xnack-"


def test_a_failed_build_writes_nothing(tmp_path, pocl_env):
    result, binaries = compiled(tmp_path, {"a.cl": PLAIN, "b.cl": BROKEN}, pocl_env, status=1)
    assert "b.cl:3:12: error:" in result.stderr
    assert binaries == []
    assert not (tmp_path / "out/binaries").exists()


@pytest.mark.parametrize(
    ("first", "options", "is_guarded"),
    [
        ("", "-Dbias=2", True),
        ("", "-Dbias=get_group_id(0)", False),
        ("#define bias get_group_id(0)\n", "", False),
    ],
)
def test_guarded_copies_need_their_proof(tmp_path, pocl_env, first, options, is_guarded):
    config = f'[kernels.k]\nguard = true\n[programs.all]\nfiles = ["first.cl", "k.cl"]\noptions = "{options}"\n'
    files = {"first.cl": first, "k.cl": PLAIN.replace("= 1", "= bias"), "clspec.toml": config}
    _, (binary,) = compiled(tmp_path, files, pocl_env)
    assert ("k_clspec_guard" in binary["kernels"]) == is_guarded


def test_a_header_edited_since_gen_voids_the_proof(tmp_path, pocl_env):
    files = {
        "k.cl": '#include "bias.h"\n' + PLAIN.replace("= 1", "= BIAS"),
        "clspec.toml": "[kernels.k]\nguard = true\n",
    }
    headers = write_tree(tmp_path / "headers", {"bias.h": "#define BIAS 2\n"})
    clspec("gen", write_tree(tmp_path / "src", files), "-I", headers, "-o", tmp_path / "out")
    clspec("compile", tmp_path / "out", "--strict", env=pocl_env)
    write_tree(headers, {"bias.h": "#define BIAS get_group_id(0)\n"})
    assert "'k' is built without k_clspec_guard" in clspec("compile", tmp_path / "out", env=pocl_env).stderr


@pytest.mark.parametrize("table", [None, "{", "[]", '{"format": 2}', '{"format": 1, "roots": ["."], "files": 3}'])
def test_a_bad_table(tmp_path, table):
    write_tree(tmp_path, {} if table is None else {"clspec.json": table})
    assert "[table-unreadable]" in clspec("compile", tmp_path, status=1).stderr
