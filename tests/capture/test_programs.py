"""Programs are saved as the application gave them, and an application's own cache of binaries is no obstacle."""

import shutil
import sys

import pytest

from tests.capture.recorder import COUNT, Recorder
from tests.support import clspec, run, write_tree

RUN = (sys.executable, "-m", "clspec", "run")


def test_included_files_are_saved_and_so_is_a_program_that_never_ran(app):
    headers = {"inc/value.h": b'#include "../deep/five.h"\r\n// \xff\n', "deep/five.h": b"#define VALUE 5\n"}
    write_tree(app.directory, headers)
    program = app.kind("includes").program
    assert (program.step, program.options, program.complete) == ("build", "-I inc", True)
    assert program.directory == str(app.directory)
    saved = {file.path: file.content.read() for file in program.files}
    assert saved == {f"{app.directory}/{name}": text for name, text in headers.items()}
    assert len(program.identity) == 16
    assert app.read().programs[1].source.read() == b"kernel void unused(void) {}\n"


@pytest.mark.driver("pocl")
def test_options_that_only_the_driver_sees_are_saved(app):
    assert app.kind("add=64", POCL_EXTRA_BUILD_FLAGS="-DEXTRA=1").program.driver_options.strip() == "-DEXTRA=1"


def test_a_link_keeps_its_steps(app):
    program = app.kind("linked").program
    first, second = program.inputs
    assert (program.step, first.step, second.step, second.options) == ("link", "compile", "compile", "-DN=3")
    assert [(header.path, header.content.read()) for header in first.headers] == [
        ("value.h", b"int value(void);\n#define VALUE value()\n")
    ]


def test_a_program_from_a_binary_says_which_cache_to_clear(app):
    app.run("cached=64", CLSPEC_CAPTURE="")
    assert "delete its cache of binaries" in app.run("cached=64").stderr
    capture = app.read()
    (kind,) = capture.kinds
    assert (kind.program.step, len(kind.samples)) == ("binary", 1)
    assert kind.program.binary.read() == (app.directory / "fill.bin").read_bytes()
    assert ["delete its cache of binaries" in note.message for note in capture.diagnostics] == [True]


def test_a_binary_that_this_process_built_has_its_source(app):
    assert app.run("cached=64", "cached=64").stderr == ""
    (kind,) = app.read().kinds
    assert (kind.program.step, kind.totals.launches) == ("build", 2)


def test_variants_that_cannot_be_built_again_outlast_the_others(app):
    app.run("cached=512", CLSPEC_CAPTURE="")
    newer = write_tree(app.env["CLSPEC_CACHE_DIR"], {f"{i:064x}.variant": bytes(1 << 12) for i in range(512)})
    app.run("add=512", CLSPEC_CAPTURE="", CLSPEC_CACHE_MB=1)
    assert len(list(newer.glob("00000000*.variant"))) < 256
    assert app.run("cached=512", CLSPEC_CAPTURE="").stdout == f"{2 * COUNT}\n"


def test_a_migrated_program_with_its_own_cache_does_not_need_clspecs(app, bare):
    app.run("cached=512")
    clspec("gen", app.folder, "-o", app.directory / "out", "--layer")
    (app.directory / "fill.bin").unlink()
    migrated = Recorder([*RUN, "--strict", "-b", "out", "--", bare], app.directory, app.env)
    for _ in range(2):
        shutil.rmtree(app.env["CLSPEC_CACHE_DIR"], ignore_errors=True)
        assert migrated.run("cached=512", CLSPEC_CAPTURE="", CLSPEC_ON_DEMAND="never").stdout == f"{2 * COUNT}\n"


def test_the_source_has_no_copies_and_a_sample_runs_the_original_where_it_can(app, bare):
    app.run("add=512", "add=64")
    source = app.read().programs[0].source.read()
    clspec("gen", app.folder, "-o", app.directory / "out")
    shutil.rmtree(app.folder)
    Recorder([*RUN, "-b", "out", "--", bare], app.directory, app.env).run("add=512", *["add=64"] * 3)
    large, small = app.read().kinds
    assert large.program.source.read() == source
    assert (large.samples[0].route, large.samples[0].error) == ("copy", -54)
    assert [sample.route for sample in small.samples] == ["original", "original"]
    assert small.totals.routes == {"original": 2, "copy": 1}


@pytest.mark.driver("pocl")
@pytest.mark.parametrize(
    ("captured", "config", "chosen", "warns"),
    [
        ("asking=512", "", 256, True),
        ("asking=512", "raise_kernel_limit = true", 512, False),
        ("add=512", "", 256, False),
    ],
)
def test_a_program_that_sized_a_launch_by_the_kernels_limit_is_warned_of(app, bare, captured, config, chosen, warns):
    app.run(captured, CAP_LAYER_LIMIT=0)
    settings = write_tree(app.directory, {"clspec.toml": config}) / "clspec.toml"
    generated = clspec("gen", app.folder, "-o", app.directory / "out", "--config", settings)
    migrated = Recorder([*RUN, "--strict", "-b", "out", "--", bare], app.directory, app.env)
    result = migrated.run("asking=512", CLSPEC_CAPTURE="", CLSPEC_ON_DEMAND="never")
    assert result.stdout == f"{chosen}\n"
    assert ["raise_kernel_limit = true" in each.stderr for each in (generated, result)] == [warns, warns]


COUNTING = "print(cv2.countNonZero(cv2.UMat(numpy.ones((480, 640), numpy.uint8))))"


@pytest.mark.driver("pocl")
@pytest.mark.parametrize(
    ("before", "script", "env"),
    [
        ([*RUN, "--capture", "app.capture", "--"], "", {}),
        ([], "import clspec; clspec.enable(capture='app.capture');", {}),
        ([*RUN, "--"], "", {"CLSPEC_ON_DEMAND": "never", "CLSPEC_CAPTURE": "app.capture", "CAP_LAYER_LIMIT": 0}),
    ],
    ids=["run", "enable after the import", "a cache for each table"],
)
def test_opencv_gives_its_source_although_it_has_cached_a_binary(app, before, script, env):
    own = {"OPENCV_OPENCL_DEVICE": ":ALL:0", "OPENCV_OPENCL_CACHE_DIR": f"{app.directory}/opencv/"}
    env = app.env | own | {"POCL_MAX_WORK_GROUP_SIZE": 1024} | env  # OpenCV takes the largest.
    run([sys.executable, "-c", f"import cv2, numpy; {COUNTING}"], env=env)
    assert list((app.directory / "opencv").rglob("*.bin"))
    result = run([*before, sys.executable, "-c", f"import cv2, numpy; {script} {COUNTING}"], env=env, cwd=app.directory)
    assert result.stdout == f"{480 * 640}\n"
    assert [(kind.program.step, kind.totals.refused) for kind in app.read().kinds] == [("build", 0)]
    assert {path.name for path in app.directory.iterdir()} == {"opencv", "app.capture"}
