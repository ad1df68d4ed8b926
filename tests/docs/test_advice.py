"""Following a finding's help, as it is printed, makes the finding go."""

import re
import shlex
import sys

import pytest

from clspec.advice import Advisor
from clspec.diagnostics import catalogue
from clspec.model import Diagnostic, Inputs, Location
from tests.docs.advice import commands, configure, help_for, run_program
from tests.docs.pages import DOCS, blocks
from tests.support import cc, clspec, run, write_tree

GEN = ("gen", "src", "-o", "out")
PLAIN = "kernel void fill(global int *out) { out[get_global_id(0)] = 1; }\n"
BARRIER = PLAIN.replace("{", "{ barrier(CLK_LOCAL_MEM_FENCE);")
LISTED = "[kernels.fill]\nsizes = [512]\n"
HOST = r"""
#include <CL/cl.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    const char *source = getenv("SOURCE");
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, @kernel, NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096 * sizeof(int), NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof out, &out);
    size_t whole = @whole, size = @size;
    @before
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &whole, &size, 0, NULL, NULL) || clFinish(queue);
}
"""
ASKS = """size_t most; clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
if (most < size) return 1;"""
PROGRAM = ("./app", "fill", "512")


def host(**changes):
    values = {"kernel": '"fill"', "whole": 4096, "size": 512, "before": ""} | changes
    return re.sub(r"@(\w+)", lambda match: str(values[match[1]]), HOST)


def said(directory, *words, env=None, status=0):
    return clspec(*words, cwd=directory, env=env, status=status).stderr


def built(directory, source):
    write_tree(directory, {"app.c": source})
    cc(directory / "app.c", "-lOpenCL", "-o", directory / "app")


OPEN_SIZE = {"k.cl": PLAIN, "main.c": host(size="atoi(argv[2])")}
OPEN_KERNEL = {"k.cl": PLAIN, "main.c": host(kernel="argv[1]")}
STATIC = PLAIN.replace("{", "{ static global int calls; calls++;")
SETTINGS = [
    ("size-unknown", 0, OPEN_SIZE),
    ("size-unknown", 0, OPEN_SIZE | {"clspec.toml": "[kernels.fill]\nguard = false\n"}),
    ("kernel-unknown", 1, OPEN_KERNEL | {"clspec.toml": 'ignore = ["few-groups"]\n' + LISTED}),
    ("size-too-large", 0, {"k.cl": BARRIER, "main.c": host(size=2048)}),
    ("too-many-sizes", 0, {"k.cl": PLAIN, "clspec.toml": LISTED.replace("[512]", str(list(range(1, 70))))}),
    ("not-guarded", 0, {"k.cl": BARRIER, "main.c": host(whole=1000)}),
    ("kernel-skipped", 0, {"k.cl": STATIC, "clspec.toml": LISTED + 'ignore = ["few-groups"]\n'}),
    ("kernel-pinned", 0, {"k.cl": "__attribute__((reqd_work_group_size(64, 1, 1))) " + PLAIN, "main.c": host()}),
    ("kernel-unread", 1, {"k.cl": PLAIN.replace("fill", "fi$ll")}),
    ("file-skipped", 0, {"a [1]/k.cl": PLAIN.encode("utf-16"), "clspec.toml": 'exclude = ["old"]\n'}),
    ("directory-skipped", 0, {"build/k.cl": PLAIN}),
    ("python-unparsable", 0, {"main.py": "import pyopencl\ncl.enqueue_nd_range_kernel(\n"}),
    ("local-overrun", 0, {"k.cl": PLAIN.replace("{", "{ local int t[8]; t[get_local_id(0)] = 1;"), "main.c": host()}),
]


@pytest.mark.parametrize(("code", "way", "files"), SETTINGS, ids=[case[0] for case in SETTINGS])
def test_a_setting_ends_the_finding(tmp_path, code, way, files):
    write_tree(tmp_path / "src", files)
    advice = help_for(code, said(tmp_path, *GEN))[way]
    assert configure(advice, tmp_path) == []
    assert f"[{code}]" not in said(tmp_path, *GEN)
    if old := re.search(r'= \["(.*)"\]', files.get("clspec.toml", "")):
        assert old[1] in (tmp_path / "src/clspec.toml").read_text()


def test_the_macro_that_hides_a_kernel_is_named(tmp_path):
    write_tree(tmp_path / "src", {"k.cl": "kernel void HEAD {}"})
    (advice,) = help_for("kernel-unread", said(tmp_path, *GEN))
    option = re.search(r"`(.*?)`", advice)[1].replace("TEXT", "fill()").split()
    assert "clspec: 1 kernel," in clspec(*GEN, *option, cwd=tmp_path).stdout


def test_the_trail_is_shown_with_the_same_inputs(tmp_path):
    write_tree(tmp_path / "my src", {"k.cl": PLAIN, "main.c": f"#ifdef ON\n{OPEN_SIZE['main.c']}#endif\n"})
    advice, _ = help_for("size-unknown", said(tmp_path, "gen", "my src", "-D", "ON", "-o", "out"))
    (words,) = commands(advice)
    assert "atoi(argv[2])" in clspec(*words, cwd=tmp_path).stdout


def test_each_kernel_gets_its_own_setting(tmp_path):
    other = host(kernel='"other"', size="atoi(argv[1])")
    write_tree(tmp_path / "src", OPEN_SIZE | {"other.cl": PLAIN.replace("fill", "other"), "other.c": other})
    output = said(tmp_path, *GEN)
    assert re.findall(r"\[kernels\.(\w+)\]", output) == ["fill", "other"]
    assert output.count("--capture") == 1


def test_a_config_that_nothing_reads_comes_with_its_option(tmp_path):
    write_tree(tmp_path, OPEN_SIZE)
    advice, _ = help_for("size-unknown", said(tmp_path, "scan", "k.cl", "main.c"))
    assert "[size-unknown]" not in said(tmp_path, "scan", "k.cl", "main.c", *configure(advice, tmp_path))


CAPTURES = [
    ("size-unknown", 1, OPEN_SIZE),
    ("kernel-unknown", 0, OPEN_KERNEL),
    ("kernel-undefined", 1, {"main.c": host()}),
    ("profile-unused", 1, {"p": "clspec/1 fill local=512x1x1 global=512x1x1 run=1 refused=0;\n"}),
    ("launch-unserved", 0, {"p": "clspec/1 fill local=512x1x1 global=512x1x1 run=1 refused=1;\n"}),
    ("kernel-assembled", 0, {"main.py": 'head = "__kernel void " + name + "(global int *out) {}"\n'}),
    ("host-unread", 0, {"k.cl": PLAIN, "main.rs": "fn main() { clEnqueueNDRangeKernel(queue, kernel); }\n"}),
]


@pytest.mark.parametrize(("code", "way", "files"), CAPTURES, ids=[case[0] for case in CAPTURES])
def test_a_capture_ends_the_finding(tmp_path, capped_env, code, way, files):
    write_tree(tmp_path / "src", files | ({"clspec.toml": 'profiles = ["p"]\n'} if "p" in files else {}))
    built(tmp_path, host())
    advice = help_for(code, said(tmp_path, *GEN))[way]
    run_program(advice, PROGRAM, tmp_path, capped_env | {"SOURCE": PLAIN})
    configure(advice, tmp_path)
    assert f"[{code}]" not in said(tmp_path, *GEN)
    assert "fill_clspec_512x1x1" in (tmp_path / "out/clspec.json").read_text()


def test_a_folder_that_is_added_ends_the_finding(tmp_path):
    write_tree(tmp_path, {"src/k.cl": '#include "../the lib/more.cl"\n', "the lib/more.cl": PLAIN})
    (advice,) = help_for("kernel-outside", said(tmp_path, *GEN))
    folder = shlex.split(re.match("add (.*) to the command's sources", advice)[1])
    assert "[kernel-outside]" not in said(tmp_path, *GEN, *folder)


def test_a_comment_ends_the_finding(tmp_path):
    write_tree(tmp_path / "src", {"k.cl": PLAIN + "#if A\n"})
    (advice,) = help_for("source-unparsable", said(tmp_path, *GEN))
    write_tree(tmp_path / "src", {"k.cl": PLAIN + f"#if A {advice.split('`')[1]}\n"})
    assert said(tmp_path, *GEN) == ""


def test_a_missing_profile_is_recorded(tmp_path, capped_env):
    write_tree(tmp_path / "src", OPEN_SIZE)
    built(tmp_path, host())
    (advice,) = help_for("profile-unreadable", said(tmp_path, *GEN, "--profile", "my run", status=1))
    run_program(advice, PROGRAM, tmp_path, capped_env | {"SOURCE": PLAIN})
    assert said(tmp_path, *GEN, "--profile", "my run") == ""


@pytest.mark.parametrize(
    ("code", "words"),
    [("output-missing", ("run", "-b", "out", "--", *PROGRAM)), ("table-unreadable", ("compile", "out"))],
)
def test_a_missing_table_is_generated(tmp_path, capped_env, code, words):
    built(write_tree(tmp_path, {"k.cl": PLAIN}), host())
    env = capped_env | {"SOURCE": PLAIN}
    (advice,) = help_for(code, said(tmp_path, *words, env=env, status=1))
    run_program(advice, (), tmp_path, env)
    assert f"[{code}]" not in said(tmp_path, *words, env=env)


@pytest.mark.parametrize(
    ("code", "program", "status"), [("command-not-run", "app", 127), ("stopped-after-query", "./app", 1)]
)
def test_run_gives_the_command_that_works(tmp_path, capped_env, code, program, status):
    built(tmp_path, host(before=ASKS * (code == "stopped-after-query")))
    env = capped_env | {"SOURCE": PLAIN}
    (advice,) = help_for(code, said(tmp_path, "run", "--", program, "an argument", env=env, status=status))
    (words,) = commands(advice)
    assert words[-2:] == ["./app", "an argument"]
    assert "1 rescued" in said(tmp_path, *words, env=env)


def test_the_dispatcher_says_how_to_get_a_copy(tmp_path, capped_env):
    built(write_tree(tmp_path, {"k.cl": PLAIN}), host())
    env = capped_env | {"SOURCE": PLAIN, "CLSPEC_ON_DEMAND": "never"}
    advice = said(tmp_path, "run", "--", *PROGRAM, env=env, status=1)
    name, line, table = re.search(r"add the size to (\S+), as `(.*?)` under `(.*?)`", advice).groups()
    write_tree(tmp_path, {name: f"{table}\n{line}\n"})
    generate, start = commands(advice)
    said(tmp_path, *generate)
    assert "1 launch: " in said(tmp_path, *start, *PROGRAM, env=env)


def test_a_captured_query_is_answered_by_a_setting(tmp_path, pocl_env, capped_env):
    write_tree(tmp_path / "src", {"k.cl": PLAIN})
    built(tmp_path, host(before=ASKS))
    said(tmp_path, "run", "--capture", "run", "--", *PROGRAM, env=pocl_env | {"SOURCE": PLAIN})
    (advice,) = help_for("sized-by-limit", said(tmp_path, *GEN, "run"))
    (again,) = help_for("sized-by-limit", said(tmp_path, "verify", "run", "-b", "out", env=capped_env))
    assert again.startswith(advice)
    configure(advice, tmp_path)
    assert said(tmp_path, *GEN, "run") == ""
    assert said(tmp_path, "verify", "run", "-b", "out", env=capped_env) == ""


def test_a_stale_entry_is_tuned_again(tmp_path, pocl_env):
    (example,) = (text for language, text in blocks(DOCS / "tuning.md") if language == "toml")
    script = "import pyopencl; print(pyopencl.get_platforms()[0].get_devices()[0].name)"
    device = run([sys.executable, "-c", script], pocl_env).stdout.strip()
    write_tree(tmp_path, {"src/k.cl": PLAIN, "my card.toml": example.replace("NVIDIA H200", device)})
    built(tmp_path, host())
    (advice,) = help_for("tuning-stale", said(tmp_path, *GEN, "--tuning", "my card.toml"))
    run_program(advice, PROGRAM, tmp_path, pocl_env | {"SOURCE": PLAIN})
    assert said(tmp_path, *GEN, "--tuning", "my card.toml") == ""
    assert 'name = "fill"' in (tmp_path / "my card.toml").read_text()


@pytest.mark.parametrize("code", catalogue())
def test_no_advice_leaves_a_word_to_replace(code):
    fix = Advisor(Inputs(("src",)), {}).fix(Diagnostic(code, "note", Location("k.cl", 1), "", kernel="fill"))
    assert re.findall(r"[{}]|\b(?:KERNEL|NAME|DIR|FILE|SRC|OUT|COMMAND|CAPTURE)\b", fix) == []
