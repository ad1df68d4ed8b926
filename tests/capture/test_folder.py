"""The capture as a whole: counts, bounds, several writers, crashes and full disks."""

import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clspec.runtime.report import Report
from tests.capture.recorder import COUNT
from tests.support import cc, write_tree

MB = 1 << 20


def size_of(app):
    return sum(path.stat().st_size for path in app.files())


def test_a_changing_range_and_argument_make_one_kind_with_samples_spread_over_the_run(app):
    app.run("repeat=600")
    (kind,) = app.read().kinds
    totals = kind.totals
    assert (totals.launches, totals.lowest, totals.highest) == (600, (4, 1, 1), (COUNT, 1, 1))
    assert totals.ranges == {(4 * i, 1, 1): 3 for i in range(1, 17)}
    assert [(seen.constant, seen.value) for seen in totals.arguments] == [(True, None), (True, None), (False, None)]
    assert [sample.launch for sample in kind.samples] == [1, 2, 8, 33, 64, 512]


def test_processes_add_to_one_capture_and_equal_contents_are_stored_once(app):
    app.run("add=64")
    objects = sorted(app.files("objects"))
    with ThreadPoolExecutor() as pool:
        assert [result.stderr for result in pool.map(app.run, ["add=64"] * 3)] == [""] * 3
    capture = app.read()
    assert ([kind.totals.launches for kind in capture.kinds], capture.diagnostics) == ([4], ())
    assert sorted(app.files("objects")) == objects


def test_a_forked_child_does_not_repeat_its_parents_counts(grinding):
    grinding.run("forking=7", CLSPEC_RUN_REPORT="report")
    assert [kind.totals.launches for kind in grinding.read().kinds] == [7]
    assert len(grinding.files("runs")) == 1
    assert Report((grinding.directory / "report").read_text()).launches == 7


def test_only_its_owner_can_read_it(app):
    app.run("add=64", before=["sh", "-c", 'umask 0; exec "$@"', "-"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in [app.folder, *app.folder.rglob("*")]} == {0o700, 0o600}


def test_a_crash_keeps_what_was_saved(app):
    app.run("crash=100", status=-signal.SIGABRT)
    (kind,) = app.read().kinds
    assert (kind.totals.launches, kind.samples[-1].launch) == (64, 64)
    assert not kind.totals.arguments[2].constant


def test_a_sample_that_passes_the_bound_leaves_nothing_and_later_kernels_are_saved(app):
    app.run("noise=32", "add=64", CLSPEC_CAPTURE_MB=16)
    noisy, small = app.read().kinds
    assert (noisy.samples, len(small.samples)) == ((), 1)
    assert "raise CLSPEC_CAPTURE_MB" in noisy.unsampled[0]
    assert size_of(app) < MB


def test_many_runs_stay_within_the_bound(app):
    for megabytes in (1, 2, 3, 4):
        app.run(f"noise={megabytes}", CLSPEC_CAPTURE_MB=8)
    (kind,) = app.read().kinds
    assert (kind.totals.launches, len(kind.samples)) == (4, 2)
    assert 6 * MB <= size_of(app) <= 8 * MB


@pytest.fixture(scope="module")
def full_disk(tmp_path_factory):
    path = tmp_path_factory.mktemp("disk") / "full_disk.so"
    cc("-shared", "-fPIC", Path(__file__).parent / "full_disk.c", "-o", path)
    return path


@pytest.mark.parametrize(("limit", "readable"), [(MB, True), (1500, True), (0, False)])
def test_a_full_disk_costs_the_capture_and_never_the_program(app, limit, readable, full_disk):
    result = app.run("noise=8", "repeat=40", LD_PRELOAD=full_disk, FULL_DISK_BYTES=limit)
    assert result.stdout.split()[:2] == app.run("noise=8", "repeat=40", CLSPEC_CAPTURE="").stdout.split()[:2]
    assert "cannot be written" in result.stderr or "could not be written" in result.stderr
    assert not app.files("pending")
    if readable:
        assert "the disk may be full" in app.read().kinds[0].unsampled[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [({"notes.txt": "mine"}, "it holds other files"), ({"clspec-capture": "clspec capture 2\n"}, "another format")],
)
def test_a_folder_that_is_something_else_is_left_alone(app, files, message):
    write_tree(app.folder, files)
    assert message in app.run("add=64").stderr
    assert {path.name: path.read_text() for path in app.folder.iterdir()} == files


def peak_kilobytes(app, scenario, **env):
    return int(app.run(scenario, **env).stdout.split()[-1])


@pytest.mark.driver("pocl", "nvidia")
def test_memory_and_the_capture_stay_flat_over_many_launches(app, driver):
    app.run("repeat=1")  # The compiler's memory is not the capture's.
    counts = (100_000, 300_000) if driver.name == "nvidia" else (2000, 100_000)  # Its queue takes long to fill.
    few, many = (peak_kilobytes(app, f"repeat={launches}") for launches in counts)
    assert many - few < 1000
    assert size_of(app) < MB


@pytest.mark.driver("pocl", "nvidia")
def test_a_large_buffer_needs_no_large_copy(app):
    app.run("large=1")
    assert peak_kilobytes(app, "large=256") - peak_kilobytes(app, "large=256", CLSPEC_CAPTURE="") < 16_000
    assert app.read().kinds[0].samples[1].memory[0].size == 256 * MB
