"""What `gen` writes, and what it must leave alone."""

import json
import os
import shutil
import sys
from unittest.mock import Mock

import pytest

from clspec.emit.directory import OutputDirectory
from clspec.files import write_if_changed
from tests.gen.trees import ALL_517, kernel, names, scan, snapshot
from tests.integration.projects import outputs
from tests.support import clspec, need, run, write_tree

FILES = {
    "gpu/a.cl": '#include "../common/defs.h"\n' + kernel("a"),
    "gpu/b.cl": kernel("b"),
    "common/defs.h": "#define N 4\n",
    "common/host.h": "void run(void);\n",
    "main.c": "int main(void) { return 0; }\n",
    "clspec.toml": ALL_517,
}


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "src", FILES)


@pytest.fixture
def output(source, tmp_path):
    clspec("gen", source, "-o", tmp_path / "out")
    return tmp_path / "out"


def test_the_mirror_holds_kernel_files_and_their_headers(output):
    mirrored = {"kernels/gpu/a.cl", "kernels/gpu/b.cl", "kernels/common/defs.h"}
    assert set(snapshot(output)) == {"clspec.c", "clspec.h", "clspec.json"} | mirrored
    assembly = run(
        [need("clang-19", "clang"), "-target", "spir64", "-S", "-emit-llvm", "-o-", output / "kernels/gpu/a.cl"]
    )
    assert "@a_clspec_517x1x1(" in assembly.stdout


def test_output_depends_on_neither_place_nor_hash_seed_nor_jobs(source, output, tmp_path):
    other = shutil.copytree(source, tmp_path / "else where/src").parent
    clspec("gen", "src", "-o", "out", "-j1", cwd=other, env={"PYTHONHASHSEED": 7})
    assert outputs(other / "out") == outputs(output)


def test_only_what_changed_is_written(source, output):
    before = snapshot(output)
    os.utime(source / "gpu/a.cl", (1, 1))
    clspec("gen", source, "-o", output)
    assert snapshot(output) == before
    write_tree(source, {"gpu/b.cl": kernel("b", "out[0] = 1;")})
    clspec("gen", source, "-o", output)
    assert {name for name, state in snapshot(output).items() if state != before[name]} == {
        "kernels/gpu/b.cl",
        "clspec.c",
        "clspec.json",
    }


def test_an_idle_run_repeats_its_findings(source, output):
    write_tree(source, {"broken.cl": "/*"})
    first, second = (clspec("gen", source, "-o", output) for _ in range(2))
    assert "never closed" in first.stderr
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr)


@pytest.mark.parametrize("name", ["build", "gpu/generated"])
def test_out_inside_src_is_never_scanned_and_src_is_never_written(source, name):
    before = snapshot(source)
    for _ in range(2):
        clspec("gen", source, "-o", source / name)
        shutil.rmtree(source / name / ".clspec")
        assert names(scan(source)) == ["a", "b"]
    assert {path: state for path, state in snapshot(source).items() if not path.startswith(name)} == before


def test_only_its_own_files_are_removed(source, output):
    write_tree(output, {"kernels/gpu/mine.cl": "mine", "main.o": "mine"})
    shutil.rmtree(source / "gpu")
    clspec("gen", source, "-o", output)
    assert set(snapshot(output)) == {"clspec.c", "clspec.h", "clspec.json", "kernels/gpu/mine.cl", "main.o"}
    assert not (output / "kernels/common").exists()


@pytest.mark.parametrize("name", ["gpu/a.cl", "common/defs.h"], ids=["with copies", "plain"])
@pytest.mark.parametrize("has_state", [True, False])
def test_an_edited_mirror_is_never_replaced(source, output, name, has_state):
    mirror = output / "kernels" / name
    mirror.write_text(mirror.read_text() + "// a day of work\n")
    if not has_state:
        shutil.rmtree(output / ".clspec")
    before = snapshot(output)
    for _ in range(2):
        assert "[output-unsafe]" in clspec("gen", source, "-o", output, status=1).stderr
    assert snapshot(output) == before


def test_deleting_an_edited_mirror_is_the_cure(source, output):
    good = outputs(output)
    write_tree(output, {"kernels/gpu/a.cl": "mine"})
    assert f"move the edit to {source / 'gpu/a.cl'}" in clspec("gen", source, "-o", output, status=1).stderr
    (output / "kernels/gpu/a.cl").unlink()
    clspec("gen", source, "-o", output)
    assert outputs(output) == good


def test_an_edited_mirror_outlives_its_source(source, output):
    write_tree(output, {"kernels/gpu/a.cl": "a day of work"})
    shutil.rmtree(source / "gpu")
    assert "[output-edited]" in clspec("gen", source, "-o", output).stderr
    assert not clspec("gen", source, "-o", output, "-j1").stderr.count("[output-edited]")
    assert [path.read_text() for path in (output / "kernels").rglob("*.*")] == ["a day of work"]


def test_each_edit_to_the_dispatcher_is_set_aside(source, output):
    good = (output / "clspec.c").read_text()
    for edit in ("/* one */", "/* two */"):
        (output / "clspec.c").write_text(good + edit)
        assert "clspec.c.edited" in clspec("gen", source, "-o", output).stderr
    texts = [path.read_text() for path in sorted(output.glob("clspec.c*"))]
    assert texts == [good, good + "/* one */", good + "/* two */"]


def test_its_own_mirror_is_known_without_the_state(source, output):
    shutil.rmtree(output / ".clspec")
    clspec("gen", write_tree(source, {"gpu/b.cl": kernel("new"), "common/defs.h": "\n"}), "-o", output)
    assert "new_clspec" not in (output / "kernels/gpu/a.cl").read_text()
    assert "void new(" in (output / "kernels/gpu/b.cl").read_text()


def test_a_file_and_a_directory_can_take_each_others_place(source, output):
    (source / "gpu/b.cl").unlink()
    clspec("gen", write_tree(source, {"gpu/b.cl/c.cl": kernel("c")}), "-o", output)
    assert "kernels/gpu/b.cl/c.cl" in snapshot(output)
    shutil.rmtree(source / "gpu/b.cl")
    clspec("gen", write_tree(source, FILES), "-o", output)
    assert "kernels/gpu/b.cl" in snapshot(output)


def test_a_new_directory_is_noticed_even_if_it_is_named_like_a_depfile(source, output):
    clspec("gen", write_tree(source, {"extra.d/c.cl": kernel("c")}), "-o", output)
    assert "kernels/extra.d/c.cl" in snapshot(output)


@pytest.mark.parametrize("name", ["clspec.c", "kernels/gpu/b.cl"])
def test_a_users_file_in_the_way_is_kept(source, tmp_path, name):
    before = snapshot(write_tree(tmp_path / "out", {name: "mine"}))
    assert "clspec did not write it" in clspec("gen", source, "-o", tmp_path / "out", status=1).stderr
    assert snapshot(tmp_path / "out") == before


def test_output_never_lands_in_the_sources(source, tmp_path):
    before = snapshot(source)
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/kernels").symlink_to(source / "common")
    kernels = shutil.copytree(source, tmp_path / "project/kernels")
    for root, target in [(source, source), (source, tmp_path / "linked"), (kernels, kernels.parent)]:
        assert "[output-unsafe]" in clspec("gen", root, "-o", target, status=1).stderr
    assert snapshot(source) == before


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"clspec.toml": "[kernels.a]\nsizes = [0]\n"}, [], "clspec.toml:2: error: a size must be"),
        ({"gpu/a.cl": "\n/* open"}, ["--strict"], "a.cl:2: warning: this comment is never closed"),
        ({}, ["missing"], "missing: error: no such file or directory"),
        ({}, ["--profile", "missing"], "missing: error: cannot read the profile"),
        ({}, ["--depfile", "/dev/null/d"], "error: "),
    ],
)
def test_a_failed_run_leaves_the_previous_output_whole(source, output, change, options, message):
    before = snapshot(output)
    write_tree(source, change | {"gpu/b.cl": kernel("renamed")})
    for _ in range(2):
        assert message in clspec("gen", source, "-o", output, *options, status=1).stderr
    assert snapshot(output) == before


def test_an_output_that_windows_finds_open_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    attempts = iter([Mock(side_effect=PermissionError)] * 2 + [os.replace])
    monkeypatch.setattr(os, "replace", lambda *paths: next(attempts)(*paths))
    write_if_changed(str(write_tree(tmp_path, {"clspec.c": "old"}) / "clspec.c"), b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_out_may_hold_its_directories_in_another_case(source, output, monkeypatch):
    """Windows gives a path's real name in the case that its directory was made with."""
    realpath = os.path.realpath
    monkeypatch.setattr(os.path, "realpath", lambda path: realpath(path).replace("/kernels", "/Kernels"))
    monkeypatch.setattr(os.path, "normcase", str.lower)
    OutputDirectory(str(output), [str(source)]).announce(["kernels/gpu/a.cl"], {})
    assert [name for name in snapshot(output) if name.startswith("kernels/")] == ["kernels/gpu/a.cl"]


def test_out_that_is_a_file_gets_a_message(source, tmp_path):
    write_tree(tmp_path, {"out": "mine"})
    assert "error: " in clspec("gen", source, "-o", tmp_path / "out", status=1).stderr
    assert (tmp_path / "out").read_text() == "mine"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_argument_file_as_windows_shells_write_it(source, tmp_path, encoding):
    write_tree(source, {"ядро.cl": kernel("c")})
    write_tree(tmp_path, {"arguments": "src \r\n  \r\n--include \r\nядро.cl \r\n".encode(encoding)})
    assert "1 kernel," in clspec("gen", "@arguments", "-o", "out", cwd=tmp_path).stdout
    write_tree(tmp_path, {"arguments": b"s\0r\0c\0"})
    assert "not a text file" in clspec("gen", "@arguments", "-o", "out", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("command", ["gen -o out --depfile", "report --no-compile -o"])
@pytest.mark.parametrize("path", ["src/main.c", "link/clspec.toml"])
def test_no_option_replaces_an_input(source, tmp_path, command, path):
    before = snapshot(source)
    (tmp_path / "link").symlink_to(source)
    assert "one of the inputs" in clspec(*command.split(), path, "src", cwd=tmp_path, status=2).stderr
    assert snapshot(source) == before


@pytest.mark.parametrize(
    "arguments", [["gen", "."], ["gen", "-o", "out"], ["gen", "", "-o", "out"], ["gen", ".", "-o", "out", "-z"], ["no"]]
)
def test_bad_usage_exits_with_2(tmp_path, arguments):
    assert "Usage:" in clspec(*arguments, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_scanning_writes_nothing_runs_nothing_and_needs_no_tool(source, tmp_path):
    script = f'open({str(tmp_path / "ran")!r}, "w")\nimport pyopencl\nSOURCE = """{kernel("c")}"""\n'
    before = snapshot(write_tree(source, {"setup.py": script}))
    bare = {"PATH": "", "OCL_ICD_VENDORS": tmp_path / "none"}
    assert names(scan(source, env=bare)) == ["a", "b", "c"]
    assert not (source / ".clspec").exists()
    clspec("gen", source, "-o", tmp_path / "out", env=bare)
    assert snapshot(source) == before
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["a b.cl", "hash#dollar$.cl", "star*[x].cl", "gpu/[a].cl", "colon:.cl", "ядро.cl"])
def test_make_reads_any_name_in_the_depfile(source, tmp_path, name):
    write_tree(source, {name: kernel("odd")})
    write_tree(tmp_path, {"Makefile": "out/clspec.c:\n\t@echo stale\n-include out/clspec.d\n"})
    clspec("gen", "src", "-o", "out", "--depfile", "out/clspec.d", cwd=tmp_path)
    future = (tmp_path / "out/clspec.c").stat().st_mtime + 100
    assert "stale" not in run([need("make")], cwd=tmp_path).stdout
    os.utime(source / name, (future, future))
    assert "stale" in run([need("make")], cwd=tmp_path).stdout


@pytest.mark.parametrize(("top", "root"), [("Program Files (x86)", "src (old)"), ("a=b;100%", "src")])
def test_make_reads_the_depfile_wherever_the_project_lies(tmp_path, top, root):
    project = write_tree(tmp_path / top, {"Makefile": "out/clspec.c:\n\t@echo stale\n-include out/clspec.d\n"})
    source = write_tree(project / root, FILES)
    clspec("gen", root, "-o", "out", "--depfile", "out/clspec.d", cwd=project)
    for path in (source, source / "gpu/a.cl"):
        assert "stale" not in run([need("make")], cwd=project).stdout
        os.utime(path, (2**32, 2**32))
        assert "stale" in run([need("make")], cwd=project).stdout
        os.utime(path, (1, 1))


def test_a_pattern_is_not_expanded_on_windows(source):
    """click looks at `os.name` just before it reads the command line."""
    script = "import click.core, os, types; click.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'});"
    script += "from clspec.__main__ import main; main()"
    write_tree(source, {"b.cl": kernel("top")})
    result = run([sys.executable, "-c", script, "scan", ".", "--json", "--exclude", "*.cl"], cwd=source)
    assert names(json.loads(result.stdout)) == []
    result = run([sys.executable, "-c", script, "scan", ".", "--json", "--include", "*.cl"], cwd=source)
    assert names(json.loads(result.stdout)) == ["top", "a", "b"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_reads_the_depfile(source, tmp_path, generator):
    project = f"""
        cmake_minimum_required(VERSION 3.21)
        project(p NONE)
        add_custom_command(OUTPUT out/clspec.c DEPFILE out/clspec.d
            COMMAND "{sys.executable}" -m clspec gen "{source}" -o out --depfile out/clspec.d
            COMMAND "${{CMAKE_COMMAND}}" -E touch out/clspec.c)
        add_custom_target(generated ALL DEPENDS out/clspec.c)"""
    write_tree(tmp_path, {"CMakeLists.txt": project, "src/v [1]/ядро.cl": kernel("odd")})
    run([need("cmake"), "-G", generator, "-S", tmp_path, "-B", tmp_path / "build"])

    def runs_gen():
        return "clspec: " in run([need("cmake"), "--build", tmp_path / "build"]).stdout

    assert [runs_gen(), runs_gen()] == [True, False]
    write_tree(source, {"v [1]/ядро.cl": kernel("edited")})
    assert [runs_gen(), runs_gen()] == [True, False]
    shutil.rmtree(source / "gpu")
    assert runs_gen()
    assert ":\n" not in (tmp_path / "build/out/clspec.d").read_text()  # CMake 3.21 would drop the whole file.
