"""Findings as editors and build tools read them."""

import re

import pytest

from tests.gen.trees import ALL_517, scan
from tests.support import clspec, write_tree

# The two forms of line that fail a build step under MSBuild.
MSBUILD_ERROR = re.compile(
    r"\s*(?:(?:[a-z]?:)?[^:]*:)?(?:[^:]* )?error(?: \s*[^: ]*)?\s*:|.*:\d*:\d*: error:", re.IGNORECASE
)
HOST = """void run(cl_command_queue queue, cl_program program, char **argv) {
    size_t n = atoi(argv[1]); /* QUOTED */
    cl_kernel k = clCreateKernel(program, "error", 0);
    if (clEnqueueNDRangeKernel(queue, k, 1, 0, &n, &n, 0, 0, 0)) die("QUOTED");
}
int main(int argc, char **argv) { run(make_queue(), make_program(), argv); }
"""
UNSAFE = "__kernel void k(global int *k2) { *k2 = __COUNTER__; }"


@pytest.mark.parametrize("quoted", ["launch error: %d", "a ERROR C1234 : b", "k.cl:1:2: error: x"])
@pytest.mark.parametrize(
    "command",
    [
        "gen -o out",
        "scan",
        "scan --explain error",
        "check --target gfx1012 --no-compile",
        "report -o error.html --no-compile",
    ],
)
def test_a_run_that_succeeds_prints_no_line_that_msbuild_takes_for_an_error(tmp_path, command, quoted):
    assert MSBUILD_ERROR.match(f'    4 | die("{quoted}");')
    kernels = f"kernel void error(global int *o) {{}}\n{UNSAFE} // {quoted}\n"
    write_tree(tmp_path, {"main.c": HOST.replace("QUOTED", quoted), "on error paths/k.cl": kernels})
    write_tree(tmp_path, {"clspec.toml": ALL_517})
    for _ in range(2):  # The second gen repeats what the first printed.
        result = clspec(*command.split(), ".", cwd=tmp_path, env={"OS": "Windows_NT"})
        assert list(filter(MSBUILD_ERROR.match, (result.stdout + result.stderr).splitlines())) == []
    assert command.startswith("report") or "err*r" in (result.stdout + result.stderr).lower()


def test_elsewhere_quoted_source_stays_as_it_is(tmp_path):
    write_tree(tmp_path, {"main.c": HOST.replace("QUOTED", "launch error: %d"), "k.cl": "kernel void error() {}"})
    assert 'die("launch error: %d")' in clspec("scan", tmp_path).stderr


def test_a_real_error_is_one_for_msbuild_too(tmp_path):
    write_tree(tmp_path, {"src/k.cl": UNSAFE})
    assert MSBUILD_ERROR.match(clspec("scan", "src", "missing", cwd=tmp_path, status=1).stderr)


def test_the_caret_is_under_the_kernels_name(tmp_path):
    write_tree(tmp_path, {"k.cl": f"/* k */ {UNSAFE}", "clspec.toml": ALL_517})
    _, excerpt, caret, *_ = clspec("scan", tmp_path).stderr.splitlines()
    assert excerpt[caret.index("^") :].startswith("k(global")


def test_every_path_opens_from_the_working_directory_and_json_keeps_those_under_src(tmp_path):
    files = {"my app/main.c": HOST, "wide.cl": UNSAFE.encode("utf-16"), "clspec.toml": "[kernels.nothing]\n"}
    files["k.cl"] = "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void pinned() {}\nkernel void error() {}"
    files["other.c"] = HOST.replace('"error"', '"pinned"').replace("atoi(argv[1])", "16").replace("run", "other")
    source = write_tree(tmp_path / "src", files)
    text = clspec("check", "src", "--target", "gfx1012", "--no-compile", cwd=tmp_path, status=1).stderr
    for start in ("src/clspec.toml:1: ", "src/wide.cl: ", "  note: src/my app/main.c:2: "):
        assert f"\n{start}" in f"\n{text}"
    assert "defined at src/k.cl:1\n" in text
    assert any(note.startswith("my app/main.c:2: ") for d in scan(source)["diagnostics"] for note in d["notes"])
    write_tree(source, {"clspec.toml": "max_size = 0"})
    assert clspec("scan", "src", cwd=tmp_path, status=1).stderr.startswith("src/clspec.toml:1: error: ")
