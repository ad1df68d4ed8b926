"""`clspec run` names the folder of a program's own cache, and deleting that cures what it warns of."""

import os
import shutil
import sys

import pytest

from tests.capture.recorder import Recorder
from tests.support import write_tree


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    return tmp_path_factory.mktemp("layers")


@pytest.fixture
def folder(app):
    """Where the program keeps its binary, beside another program's file of the same size."""
    app.run("cached=64", CLSPEC_CAPTURE="")
    binary = app.directory / "fill.bin"
    caches = write_tree(app.directory / "caches", {"a/other.bin": bytes(binary.stat().st_size), "app/v1/log": ""})
    binary.symlink_to(binary.rename(caches / "app/v1/fill.bin"))
    return caches / "app/v1"


@pytest.fixture
def run(app, bare, layers):
    def stderr(*options):
        env = app.env | {"CLSPEC_CACHE_DIR": layers, "XDG_CACHE_HOME": app.directory / "caches"}
        recorder = Recorder([sys.executable, "-m", "clspec", "run", *options, "--", bare], app.directory, env)
        return recorder.run("cached=64", CLSPEC_CAPTURE="").stderr

    return stderr


def test_a_capture_that_gets_no_source(folder, run):
    assert f"delete the cached binaries in {folder}," in run("--capture", "first")
    assert "binaries" not in run()
    (folder / "fill.bin").unlink()
    assert "binaries" not in run("--capture", "second")


def test_binaries_from_before_gen(app, out, folder, run):
    table = shutil.copy(out / "clspec.c", write_tree(app.directory / "later", {"note": ""}))
    os.utime(folder / "fill.bin", (0, os.path.getmtime(table) - 1))
    assert f"delete the cached binaries in {folder}," in run("-b", "later")
    (folder / "fill.bin").unlink()
    assert "binaries" not in run("-b", "later") + run("-b", "later")


@pytest.mark.parametrize("way", ["program", "variable", "directory", "home"])
def test_a_cache_elsewhere_is_found_and_its_files_are_not_called_disposable(app, bare, layers, tmp_path_factory, way):
    """A script starts the program, so that `run` sees neither its directory nor its words."""
    app.run("cached=64", CLSPEC_CAPTURE="")
    far, start = tmp_path_factory.mktemp("far"), tmp_path_factory.mktemp("start")
    folder = app.directory / "deep" if way == "directory" else far / ".app/kernels"
    binary = app.directory / "fill.bin"
    binary.symlink_to(binary.rename(write_tree(folder, {"log": ""}) / "kept.bin"))
    script = f"cd '{app.directory}' && exec '{shutil.copy(bare, far) if way == 'program' else bare}' cached=64"
    env = app.env | {"CLSPEC_CACHE_DIR": layers, "TMPDIR": start, "HOME": far if way == "home" else start}
    env |= {"XDG_CACHE_HOME": start} | ({"APP_CACHE": far} if way == "variable" else {})
    write_tree(start, {"app.sh": script})
    command = [sys.executable, "-m", "clspec", "run", "--capture", "capture", "--", "sh", "app.sh"]
    said = Recorder(command, start, env).run(CLSPEC_CAPTURE="").stderr
    assert f"{folder}: warning: the program loaded binaries from here (kept.bin)" in said
    assert f"move them out of {folder}," in said
