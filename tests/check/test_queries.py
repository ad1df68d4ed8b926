"""What `check` says about limits that the host asks for, `__local` arguments, and launches that it cannot see."""

import json

import pytest

from clspec.check.launches import limit_of
from clspec.targets.known import Target
from tests.check.projects import PLAIN, checked, found, host
from tests.support import clspec, write_tree
from tests.verify.forged import Forged

QUERY = "size_t most; clGetKernelWorkGroupInfo(k, 0, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, 0);"


def test_a_query_beside_a_large_launch_names_the_key_that_makes_it_go(tmp_path):
    files = {"k.cl": PLAIN, "main.c": host("512", before=QUERY)}
    assert found(checked(tmp_path, files), "limit-queried") == [("note", "main.c", 4)]
    assert "raise_kernel_limit = true" in clspec("check", tmp_path).stderr
    assert not found(checked(tmp_path, files | {"main.c": host("256", before=QUERY)}), "limit-queried")
    assert not found(checked(tmp_path, files | {"clspec.toml": "raise_kernel_limit = true"}), "limit-queried")


def test_a_check_that_saw_no_launch_says_so(tmp_path):
    assert "no launch or size was found" in clspec("check", write_tree(tmp_path, {"k.cl": PLAIN})).stdout
    assert found(checked(tmp_path, {"main.rs": "fn main() { kernel.enq(); }"}), "host-unread") == [
        ("note", "main.rs", 0)
    ]


def test_each_dimension_has_its_own_limit():
    target = Target("it", 1024, max_depth=1, max_plane=(1024, 4))
    assert [target.runs(size) for size in ((1024, 1, 1), (8, 4, 1), (8, 8, 1), (8, 1, 2))] == [True, True, False, False]
    assert limit_of(target, (8, 8, 1)) == "a height of 8, and it allows at most 4"


def test_local_arguments_count(tmp_path):
    forged = Forged(tmp_path)
    program = forged.program("kernel void k(local int *a) { local int b[8192]; b[a[0]] = 1; a[1] = b[1]; }")
    forged.launch(program, "k", [512], [512], arguments=[{"kind": "local", "size": 40000}])
    forged.records[-2]["arguments"][0]["size"] = 40000
    document = json.loads(clspec("check", forged.write(), "--format", "json", status=1).stdout)
    assert [each["code"] for each in document["diagnostics"] if each["severity"] == "error"] == ["local-too-large"]
    assert [copy["local_bytes"] for copy in document["copies"]] == [72768]


SCRATCH = "kernel void k(local float *a, global float *o) { a[get_local_id(0)] = 1; o[0] = a[0]; }"


@pytest.mark.parametrize(
    ("setting", "codes"),
    [
        ("clSetKernelArg(k, 0, ROWS * sizeof(cl_float), NULL);", ["local-overrun"]),
        ("clSetKernelArg(k, 0, sizeof(float) * (ROWS + ROWS), 0);", []),
        ("CHECK(clSetKernelArg(k, 0, ROWS << 9, NULL));", ["local-too-large"]),
        ("if (n) clSetKernelArg(k, 0, 4, NULL); else clSetKernelArg(k, 0, 4096, NULL);", []),
        ("clSetKernelArg(k, 0, 4 * n, NULL); clSetKernelArg(other, 0, 4, NULL);", []),
    ],
)
def test_a_constant_local_argument_at_the_launch_site(tmp_path, setting, codes):
    files = {"k.cl": SCRATCH, "rows.h": "#define ROWS 256 /* each */\n", "main.c": host("512", before=setting)}
    assert [d["code"] for d in checked(tmp_path, files)["diagnostics"] if d["code"].startswith("local-")] == codes
