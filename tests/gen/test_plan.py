"""Which kernels get which copies."""

import json

import pytest

from tests.gen.trees import ALL_517, copies, findings, kernel, scan_files
from tests.support import clspec, write_tree


def host(*launches):
    """A C file that launches each (kernel, local size) once."""
    blocks = [
        f'  {{ cl_kernel k = clCreateKernel(p, "{name}", 0); size_t g = {size} * 4, l = {size};\n'
        "    clEnqueueNDRangeKernel(q, k, 1, 0, &g, &l, 0, 0, 0); }\n"
        for name, size in launches
    ]
    return "void run(cl_program p, cl_command_queue q) {\n" + "".join(blocks) + "}\n"


def profile(*runs):
    return "".join(
        f"clspec/1 {name} local={size}x1x1 global={size * 4}x1x1 run={1 - refused} refused={refused};\n"
        for name, size, refused in runs
    )


def test_launches_call_for_copies_at_several_sizes_or_above_256(tmp_path):
    launches = [("small", 256), ("several", 64), ("several", 128), ("large", 257), ("huge", 2048), ("pinned", 512)]
    source = "".join(map(kernel, ["small", "several", "large", "idle"])) + kernel("huge", "barrier(0);")
    source += "__attribute__((reqd_work_group_size(512, 1, 1))) " + kernel("pinned")
    document = scan_files(tmp_path, {"k.cl": source, "main.c": host(*launches)})
    assert copies(document) == {
        "small": [],
        "several": ["64x1x1", "128x1x1"],
        "large": ["257x1x1"],
        "huge": [],
        "idle": [],
        "pinned": [],
    }
    assert findings(document) == [("size-too-large", "main.c", 11)]
    assert {key: document["launches"][0][key] for key in ("file", "line", "kernel", "sizes", "null", "complete")} == {
        "file": "main.c",
        "line": 3,
        "kernel": "small",
        "sizes": [[256, 1, 1]],
        "null": False,
        "complete": True,
    }


def test_a_large_launch_of_a_kernel_that_was_not_found_is_reported(tmp_path):
    document = scan_files(tmp_path, {"k.txt": kernel("f"), "main.c": host(("f", 64), ("f", 517))})
    assert findings(document) == [("kernel-undefined", "main.c", 5)]


def test_the_config_adds_to_what_was_found(tmp_path):
    config = '[kernels."re*"]\nsizes = [64, [32, 32]]\n[kernels.reduce]\nsizes = [[2, 3, 4], 64]\n'
    files = {"k.cl": kernel("reduce") + kernel("rest") + kernel("Reduce"), "clspec.toml": config}
    assert copies(scan_files(tmp_path, files | {"main.c": host(("reduce", 517))})) == {
        "reduce": ["2x3x4", "32x32x1", "64x1x1", "517x1x1"],
        "rest": ["32x32x1", "64x1x1"],
        "Reduce": [],
    }


def test_one_small_size_gets_a_copy_from_the_config_or_after_a_refusal(tmp_path):
    files = {
        "k.cl": kernel("listed") + kernel("ran") + kernel("refused") + kernel("large"),
        "clspec.toml": "[kernels.listed]\nsizes = [64]\n",
        "runs": profile(("ran", 128, 0), ("refused", 128, 1), ("large", 300, 0), ("elsewhere", 512, 1)),
    }
    document = scan_files(tmp_path, files, "--profile", tmp_path / "runs")
    assert copies(document) == {"listed": ["64x1x1"], "ran": [], "refused": ["128x1x1"], "large": ["300x1x1"]}
    assert findings(document) == [("launch-unserved", str(tmp_path / "runs"), 4)]


@pytest.mark.parametrize(("limit", "kept"), [("", ["32x32x1"]), ("max_size = 2048\n", ["32x32x1", "33x32x1"])])
def test_max_size_counts_items(tmp_path, limit, kept):
    files = {"k.cl": kernel("f", "barrier(0);"), "clspec.toml": f"{limit}[kernels.f]\nsizes = [[32, 32], [33, 32]]\n"}
    document = scan_files(tmp_path, files)
    assert copies(document) == {"f": kept}
    assert findings(document) == ([] if limit else [("size-too-large", "clspec.toml", 1)])


def test_a_size_above_max_size_gets_a_remapped_copy_where_the_kernel_allows(tmp_path):
    source = kernel("grouped") + kernel("free", "out[get_global_id(0)] = 1;")
    document = scan_files(tmp_path, {"k.cl": source, "clspec.toml": '[kernels."*"]\nsizes = [[128, 128]]\n'})
    names = [copy["name"] for found in document["kernels"] for copy in found["copies"]]
    assert names == ["grouped_clspec_remap_sized", "free_clspec_remap"]
    assert findings(document) == []


def test_a_required_size_a_skip_and_an_unused_pattern(tmp_path):
    files = {
        "k.cl": kernel("skipped") + "__attribute__((reqd_work_group_size(8, 8, 1))) " + kernel("pinned"),
        "clspec.toml": '[kernels."*"]\nsizes = [517]\n[kernels.skipped]\nskip = true\n[kernels.pined]\nsizes = [1]\n',
    }
    document = scan_files(tmp_path, files)
    assert copies(document) == {"skipped": [], "pinned": []}
    assert findings(document) == [("pattern-unused", "clspec.toml", 5), ("kernel-pinned", "k.cl", 5)]
    assert "did you mean 'pinned'" in document["diagnostics"][0]["message"]


def test_every_definition_of_a_name_gets_copies(tmp_path):
    files = {"a.cl": kernel("f"), "b/a.cl": "\n" + kernel("f", ""), "clspec.toml": "[kernels.f]\nsizes = [517]"}
    document = scan_files(tmp_path, files)
    assert document["format"] == 1
    assert [(k["file"], k["line"], k["sizes"], len(k["copies"])) for k in document["kernels"]] == [
        ("a.cl", 1, [[517, 1, 1]], 1),
        ("b/a.cl", 2, [[517, 1, 1]], 1),
    ]


def test_the_summary_counts_what_failed(tmp_path):
    unknown = "void go(cl_command_queue q, cl_kernel k, size_t *l) { clEnqueueNDRangeKernel(q,k,1,0,l,l,0,0,0); }\n"
    files = {
        "k.cl": kernel("fine") + kernel("counter", "out[0] = __COUNTER__;"),
        "broken.cl": "/* never closed",
        "main.c": host(("fine", 517), ("counter", 517)) + unknown,
    }
    result = clspec("gen", write_tree(tmp_path / "src", files), "-o", tmp_path / "out")
    assert "2 kernels, 1 copy" in result.stdout
    assert "; 2 launches settled, 1 not settled; 1 kernel skipped; 1 file not read in full\n" in result.stdout
    for place in ("k.cl:5: warning:", "broken.cl:1: warning:", "main.c:7:"):
        assert place in result.stderr
    table = json.loads((tmp_path / "out/clspec.json").read_text())
    assert (table["format"], copies(table)) == (1, {"fine": ["517x1x1"], "counter": []})


@pytest.mark.parametrize(
    ("config", "comment"),
    [
        ('ignore = ["kernel-skipped"]\n', ""),
        ('[kernels."c*"]\nignore = ["kernel-skipped"]\n', ""),
        ("", "// clspec: ignore[kernel-skipped]"),
    ],
)
def test_a_finding_can_be_silenced(tmp_path, config, comment):
    files = {
        "k.cl": f"kernel void counter(global int *out) {{ out[0] = __COUNTER__; }} {comment}\n",
        "clspec.toml": config + "[kernels.counter]\nsizes = [517]\n",
    }
    document = scan_files(tmp_path, files, "--strict")
    assert (findings(document), copies(document)) == ([], {"counter": []})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_as_windows_tools_save_it(tmp_path, encoding):
    files = {
        "k.cl": kernel("f"),
        "runs": "clspec/1 f local=400x1x1 global=800x1x1 run=0 refused=1;\r\n".encode(encoding),
    }
    assert copies(scan_files(tmp_path, files, "--profile", tmp_path / "runs")) == {"f": ["400x1x1"]}


def test_each_comment_on_a_line_silences_its_codes(tmp_path):
    text = "kernel void f() { __COUNTER__; } /* clspec: ignore[kernel-pinned] */ // clspec: ignore[kernel-skipped]"
    assert findings(scan_files(tmp_path, {"k.cl": text, "clspec.toml": ALL_517})) == []
