"""`check --device`, on real drivers."""

import re
from types import SimpleNamespace

import pyopencl as cl
import pytest

from clspec.device import Device
from tests.check.projects import BROKEN, DEVICE, HEAVY, PLAIN, calling, checked, found, host, sizes, tiled
from tests.support import clspec, write_tree


def test_every_copy_is_built(tmp_path, capped_env):
    files = {"my kérnels/k.cl": tiled("N", before='#include "n.h"\n'), "my kérnels/n.h": "#define N 1024\n"}
    document = checked(
        tmp_path, files | {"clspec.toml": sizes([64, 1024])}, *DEVICE, "-I", tmp_path / "my kérnels", env=capped_env
    )
    # NVIDIA's driver adds a few bytes of its own.
    assert [(copy["compiled"], copy["local_bytes"] // 64) for copy in document["copies"]] == [(True, 4096 // 64)] * 2
    assert document["diagnostics"] == []


@pytest.mark.parametrize(
    ("files", "where"),
    [
        ({"k.cl": PLAIN + "\n" + BROKEN}, ("k.cl", 5)),
        ({"k.cl": PLAIN + '#include "lib/h.h"\n', "lib/h.h": "\nint f(void) { return missing; }\n"}, ("lib/h.h", 2)),
        ({"main.cpp": f'// host\n\nconst char *source = R"(\n{BROKEN})";\n'}, ("main.cpp", 6)),
        ({"a.cl": PLAIN, "b.cl": BROKEN, "clspec.toml": '[programs.p]\nfiles = ["a.cl", "b.cl"]\n'}, ("b.cl", 3)),
    ],
)
def test_build_errors_are_on_the_users_lines(tmp_path, driver_env, files, where):
    files = files | {"clspec.toml": files.get("clspec.toml", "") + sizes([64, 512])}
    document = checked(tmp_path, files, *DEVICE, env=driver_env)
    assert found(document, "build-failed") == [("error", *where)]
    assert "missing" in document["diagnostics"][0]["message"]
    assert not any(copy["compiled"] for copy in document["copies"])


def test_another_driver(tmp_path, oclgrind_env):
    document = checked(
        tmp_path, {"k.cl": BROKEN, "clspec.toml": sizes([512])}, "--device", "oclgrind", env=oclgrind_env
    )
    assert found(document, "build-failed") == [("error", "k.cl", 3)]


def test_missing_devices(tmp_path, driver_env):
    write_tree(tmp_path, {"k.cl": PLAIN})
    assert "the devices are [0] " in clspec("check", tmp_path, "--device", "7", env=driver_env, status=1).stderr
    none = clspec("check", tmp_path, "--device", env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": ""}, status=1)
    assert "no OpenCL device was found [device-missing]" in none.stderr


def test_an_error_in_a_header_outside_the_sources(tmp_path, driver_env):
    headers = write_tree(tmp_path / "headers", {"h.h": "\nint f(void) { return missing; }\n"})
    files = {"k.cl": '#include "h.h"\n' + PLAIN, "clspec.toml": sizes([64])}
    document = checked(tmp_path / "src", files, *DEVICE, "-I", headers, env=driver_env)
    assert found(document, "build-failed") == [("error", str(headers / "h.h"), 2)]


def test_an_amd_card_is_known_by_its_own_name(monkeypatch):
    common = {"type": cl.device_type.GPU, "platform": SimpleNamespace(name="OpenCL"), "driver_version": "1"}
    other = SimpleNamespace(name="Iris", extensions="", **common)
    card = SimpleNamespace(
        name="gfx1012:xnack-", board_name_amd="Radeon Pro W5500", extensions="cl_amd_device_attribute_query", **common
    )
    monkeypatch.setattr(cl, "get_platforms", lambda: [SimpleNamespace(get_devices=lambda: [other, card])])
    monkeypatch.setattr(cl, "Context", list)
    assert Device("w5500").name == "gfx1012:xnack-"


@pytest.mark.driver("amd")
def test_registers_and_spills_are_those_in_amds_binary(tmp_path, driver_env):
    document = checked(tmp_path, {"k.cl": HEAVY, "clspec.toml": sizes([256, 1024])}, *DEVICE, env=driver_env)
    small, large = document["copies"]
    assert small["registers"] > 150 > large["registers"] == large["register_limit"] == 128
    assert large["spills"] > small["spills"] == small["scratch_bytes"] == 0
    assert (large["occupancy"], large["occupancy_is_bound"]) == (0.4, False)
    assert found(document, "copy-spills") == [("warning", "k.cl", 1)]
    assert "those in the driver's binary" in clspec("check", tmp_path, *DEVICE, env=driver_env).stdout


@pytest.mark.driver("amd")
@pytest.mark.parametrize(("live", "size", "spills"), [(150, 1024, True), (150, 256, False), (60, 1024, False)])
def test_spills_in_a_callee_are_told_from_private_arrays(tmp_path, driver_env, live, size, spills):
    document = checked(tmp_path, {"k.cl": calling(live), "clspec.toml": sizes([size])}, *DEVICE, env=driver_env)
    (copy,) = document["copies"]
    assert (copy["spills"] > 0, copy["scratch_bytes"] > 0) == (spills, True)


INCLUDING = {"cl/k.cl": '\n#include "n.h"\n' + PLAIN, "cl/n.h": "", "clspec.toml": sizes([512])}


@pytest.mark.driver("amd")
@pytest.mark.parametrize("program", ["", '[programs.p]\nfiles = ["cl/k.cl"]\n'], ids=["alone", "described"])
def test_an_include_that_amd_would_not_find_is_rejected_until_the_advice_is_followed(tmp_path, driver_env, program):
    files = INCLUDING | {"main.c": host("512"), "clspec.toml": sizes([512]) + program}
    document = checked(tmp_path, files, *DEVICE, env=driver_env)
    assert found(document, "include-unreachable") == [("error", "cl/k.cl", 2)]
    (advice,) = re.findall(r"`(-I) (.*?)`", document["diagnostics"][0]["fix"])
    assert checked(tmp_path, {}, *DEVICE, *advice, env=driver_env)["diagnostics"] == []


@pytest.mark.parametrize(
    "files",
    [
        {"main.c": 'const char *options = "-I cl";\n'},
        {"clspec.toml": sizes([512]) + '[programs.p]\nfiles = ["cl/k.cl"]\noptions = "-I cl"\n'},
        {"cl/k.cl": '#ifdef NEVER\n#include "n.h"\n#endif\n' + PLAIN},
    ],
    ids=["host code", "config", "dead branch"],
)
def test_an_include_that_the_driver_may_find_passes(tmp_path, driver_env, files):
    assert checked(tmp_path, INCLUDING | files, *DEVICE, env=driver_env)["diagnostics"] == []


@pytest.mark.parametrize(
    ("breaks", "named"),
    [
        ("_1024x", "the copy of 'k' for 1024x1x1, the copy of 'other' for 1024x1x1 each break"),
        ("other_clspec_512x", "the copy of 'other' for 512x1x1 breaks"),
        ("k_clspec_remap", "the remapped copy of 'k' breaks"),
    ],
)
def test_a_copy_that_breaks_the_build_is_named_and_the_advice_works(tmp_path, capped_env, breaks, named):
    config = sizes([64, 512, 1024]) + "guard = true\n"
    files = {"k.cl": PLAIN + PLAIN.replace(" k(", " other("), "clspec.toml": config}
    env = capped_env | {"CAP_LAYER_BREAKS": breaks}
    (finding,) = checked(tmp_path, files, *DEVICE, env=env)["diagnostics"]
    assert (finding["code"], finding["message"][: len(named)]) == ("build-failed", named)
    advice = "".join(re.findall(r"`(.*)`", finding["fix"])) or finding["fix"].partition(":")[2]
    followed = checked(tmp_path, {"clspec.toml": f"{advice}\n{config}"}, *DEVICE, env=env)
    assert not found(followed, "build-failed")
    assert any(copy["compiled"] for copy in followed["copies"])
