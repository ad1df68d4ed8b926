"""What `gen` makes of a size that overruns local memory."""

import pytest

from tests.check.projects import sizes, tiled
from tests.gen.trees import copies, scan, scan_files
from tests.support import clspec, write_tree
from tests.verify.forged import Forged

DEFAULT = "#ifndef N\n#define N 256\n#endif\n"


def planned(directory, text, *options, config="", listed="[256, 512]"):
    document = scan_files(directory, {"k.cl": text, "clspec.toml": config + sizes(listed)}, *options)
    return copies(document)["k"], [(each["code"], each["severity"]) for each in document["diagnostics"]]


def body(statements, parameters="", before=""):
    return f"{before}kernel void k(global int *o, int n{parameters}) {{\nint t = get_local_id(0);\n{statements}\n}}\n"


@pytest.mark.parametrize(
    "text",
    [
        tiled(256),
        tiled("N", before="#define N 256\n"),
        tiled("N", before="enum { N = 256 };\n"),
        tiled(512, "2 * get_local_id(0)"),
        tiled(256, "own()", before="int own(void) { return get_local_id(0); }\n"),
        body("local int a[256]; if (t < 300) a[t] = 1;"),
        body("local int a[16][16]; a[t / 16][t % 16] = 1;"),
        body("local int a[256]; for (int i = 0; i < get_local_size(0); i++) o[t] += a[i];"),
        body("local int a[256]; async_work_group_copy(a, o, get_local_size(0), 0);"),
        body("LOCAL int a[256]; a[t] = 1;", before="#ifdef __OPENCL_VERSION__\n#define LOCAL __local\n#endif\n"),
    ],
)
def test_a_size_that_certainly_overruns_gets_a_warning_and_no_copy(tmp_path, text):
    assert planned(tmp_path, text) == (["256x1x1"], [("local-overrun", "warning")])


@pytest.mark.parametrize(
    "text",
    [
        tiled(512),
        tiled(256, "get_local_id(0) % 256"),
        tiled("N"),
        body("local int a[256]; if (t < n) a[t] = 1;"),
        body("local int a[256]; if (o[t]) a[t] = 1;"),
        body("local int a[256]; if (t >= 256) return; a[t] = 1;"),
        body("local int a[256]; for (int i = t; i < 256; i += get_local_size(0)) a[i] = 1;"),
        body("local int a[256]; uchar i = t; a[i] = 1;"),
        body("local int a[256], s; s = t; barrier(CLK_LOCAL_MEM_FENCE); a[s] = 1;"),
        tiled("N", before="#ifdef __AMD__\n#define N 1024\n#else\n#define N 256\n#endif\n"),
    ],
)
def test_any_doubt_keeps_the_copy(tmp_path, text):
    assert planned(tmp_path, text) == (["256x1x1", "512x1x1"], [])


def test_an_overrun_that_the_data_decides_keeps_its_copy_for_the_dispatcher(tmp_path):
    text = body("local int a[256]; if (get_global_id(0) < n) a[t] = 1;")
    assert planned(tmp_path, text) == (["256x1x1", "512x1x1"], [("local-overrun", "warning")])


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ((), (["256x1x1", "512x1x1"], [("local-overrun", "note")])),
        (("-DN=256",), (["256x1x1"], [("local-overrun", "warning")])),
        (("-DN=512",), (["256x1x1", "512x1x1"], [])),
    ],
)
def test_an_array_that_an_option_can_size(tmp_path, options, expected):
    assert planned(tmp_path, tiled("N", before=DEFAULT), *options) == expected


@pytest.mark.parametrize(
    ("text", "config"),
    [
        (tiled(256), 'ignore = ["local-overrun"]\n'),
        (tiled(256), '[kernels.k]\nignore = ["local-overrun"]\n'),
        (tiled(256).replace("(0)];\n", "(0)]; // clspec: ignore[local-overrun]\n", 1), ""),
    ],
    ids=["everywhere", "kernel", "comment"],
)
def test_ignoring_the_code_lifts_the_limit(tmp_path, text, config):
    assert planned(tmp_path, text, config=config) == (["256x1x1", "512x1x1"], [])


def test_a_constant_copy_that_is_too_long_is_found_by_check(tmp_path):
    files = {"k.cl": body("local int a[40]; async_work_group_copy(a, o, 96, 0);"), "clspec.toml": sizes([64])}
    assert "overruns __local a[40]" in clspec("check", write_tree(tmp_path, files), status=1).stderr


def test_a_captured_local_argument_that_is_too_small(tmp_path):
    forged = Forged(tmp_path)
    text = "kernel void k(local float4 *a) { a[get_local_id(0)] = 1; }"
    forged.launch(forged.program(text), "k", [4096], [512], arguments=[{"kind": "local", "size": 4096}])
    forged.records[-2]["arguments"][0]["size"] = 4096
    (finding,) = scan(forged.write())["diagnostics"]
    assert "at 512x1x1 overruns the 4,096 bytes of argument 0" in finding["message"]


HALVING = "local int a[1024]; a[t] = 1; int size = get_local_size(0); %s o[0] = a[0];"


@pytest.mark.parametrize(
    ("loop", "is_reported"),
    [
        ("for (int s = size / 2; s > 0; s /= 2) { if (t < s) a[t] += a[t + s]; }", True),
        ("while (size > 1) { size >>= 1; if (t < size) a[t] = max(a[t], a[size + t]); }", True),
        ("for (int s = size; s > 1; s = (s + 1) / 2) if (t + (s + 1) / 2 < s) a[t] += a[t + (s + 1) / 2];", False),
        (
            "for (int s = size; s > 1; s /= 2) { if (t < s / 2) a[t] += a[t + s / 2]; if (s & 1) a[0] += a[s - 1]; }",
            False,
        ),
        ("for (int s = 512; s > 0; s /= 2) if (t < s && t + s < size) a[t] += a[t + s];", False),
    ],
)
def test_a_halving_reduction_at_an_odd_size_gets_a_warning_and_its_copy(tmp_path, loop, is_reported):
    expected = [("reduction-odd-size", "warning")] * is_reported
    assert planned(tmp_path, body(HALVING % loop), listed="[512, 517]") == (["512x1x1", "517x1x1"], expected)
    assert planned(tmp_path, body(HALVING % loop))[1] == []
