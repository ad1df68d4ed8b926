"""The cache of variants saves builds, and nothing that happens to it changes a result."""

import os
import resource
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.dispatcher.harness import BUILT, GROUP, SOURCE, added, launch
from tests.support import run

STEPS = (*GROUP, *launch(300))


def entries(runner):
    return sorted(runner.cache.glob("*.variant*"))


def test_a_second_process_compiles_nothing(capped, app):
    first, second = capped(app, *STEPS), capped(app, *STEPS)
    assert first.lines == second.lines == added(300)
    assert (first.builds, second.builds) == (2, 1)


@pytest.mark.driver("pocl")
def test_pocl_is_not_made_to_generate_every_kernel_of_a_large_program(capped, grinding, app):
    others = "".join(f"__kernel void other{n}(__global int *out) {{ *out = {n}; }}\n" for n in range(8))
    capped.write({"large.cl": SOURCE + others})
    steps = ("load=large.cl", "build", "kernel=group", *launch(300))
    assert (capped(app, *steps).lines, entries(capped)) == (added(300), [])

    # An application that keeps its own binary will need the variant without the source.
    capped(app, *steps[:2], "save=binary", *steps[2:])
    assert capped(app, "restore=binary", *steps[2:]).lines == added(300)
    assert [grinding(app, *steps).builds for _ in range(2)] == [2, 1]


def test_entries_are_private_and_hold_no_source(capped, app):
    home = capped.directory / "home"
    capped(app, *STEPS, CLSPEC_CACHE_DIR="", XDG_CACHE_HOME="", HOME=home, POCL_CACHE_DIR=capped.cache)
    (entry,) = (home / ".cache/clspec").iterdir()
    assert (stat.S_IMODE(entry.parent.stat().st_mode), stat.S_IMODE(entry.stat().st_mode)) == (0o700, 0o600)
    assert b"PLACE + salt" not in entry.read_bytes()


def test_source_options_includes_size_and_driver_are_all_in_the_key(grinding, capped, app):
    def attempt(runner=grinding, header=1, options="", size=300, source=SOURCE):
        runner.write(
            {"bias.h": f"#ifndef BIAS\n#define BIAS {header}\n#endif\n", "k.cl": f'#include "bias.h"\n{source}'}
        )
        result = runner(app, "load=k.cl", f"build=-I. {options}", "kernel=group", *launch(size))
        return result.lines, result.builds

    assert attempt() == (added(300, bias=1), 2)
    assert attempt(header=2) == (added(300, bias=2), 2)
    assert attempt(options="-DBIAS=3") == (added(300, bias=3), 2)
    assert attempt(size=301) == (added(301, bias=1), 2)
    assert attempt(source=SOURCE.replace("+ BIAS", "+ 4 * BIAS")) == (added(300, bias=4), 2)
    assert attempt(capped) == (added(300, bias=1), 2)
    assert attempt() == (added(300, bias=1), 1)


@pytest.mark.driver("amd")
def test_the_wave_width_is_in_the_key(capped, app):
    runs = [capped(app, *STEPS, FAKEHSA_EXEC=0, GPU_ENABLE_WAVE32_MODE=mode) for mode in (1, 0, 0)]
    assert [each.builds for each in runs] == [2, 2, 1]


def replace_by(make):
    return lambda entry: (entry.unlink(), make(entry))


DAMAGE = {
    "empty": lambda entry: entry.write_bytes(b""),
    "cut": lambda entry: entry.write_bytes(entry.read_bytes()[:-1]),
    "flipped": lambda entry: entry.write_bytes(entry.read_bytes()[:99] + b"\xa5\x5a" + entry.read_bytes()[101:]),
    "open to others": lambda entry: entry.chmod(0o666),
    "huge": lambda entry: os.truncate(entry, 1 << 36),
    "a directory": replace_by(os.mkdir),
    "a pipe": replace_by(os.mkfifo),
    "a link to itself": replace_by(lambda entry: entry.symlink_to(entry)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_costs_one_build(quick, app, damage):
    quick(app, *STEPS)
    DAMAGE[damage](*entries(quick))
    result = quick(app, *STEPS)
    assert (result.lines, result.builds, result.stderr) == (added(300), 2, "")
    assert len(entries(quick)) == 1


def test_an_entry_under_another_name_is_not_used(quick, app):
    quick(app, *STEPS)
    (first,) = entries(quick)
    biased = (BUILT[0], "build=-DBIAS=5", "kernel=group", *launch(300))
    quick(app, *biased)
    first.rename(*set(entries(quick)) - {first})
    assert quick(app, *biased).lines == added(300, bias=5)


@pytest.mark.parametrize("place", ["off", "/proc/clspec", "/dev/null/below", "x" * 5000], ids=lambda place: place[:20])
def test_a_cache_that_cannot_be_written_fails_nothing(quick, app, place):
    result = quick(app, *STEPS, CLSPEC_CACHE_DIR=place)
    assert (result.lines, result.stderr) == (added(300), "")
    assert not (quick.directory / "off").exists()


def test_a_full_disk_fails_nothing_and_leaves_nothing(grinding, app):
    result = subprocess.run(
        [app, *STEPS],
        env={name: str(value) for name, value in (os.environ | grinding.env).items()},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stdout.splitlines(), entries(grinding)) == (0, added(300), [])


def test_the_oldest_entries_make_room_and_other_files_stay(quick, app):
    old, recent, foreign = (quick.cache / name for name in (f"{'a' * 64}.variant", f"{'b' * 64}.variant", "notes"))
    for age, path in enumerate((foreign, old, recent)):
        path.write_bytes(bytes(600_000))
        os.utime(path, (age, age))
    quick(app, *STEPS, CLSPEC_CACHE_MB=1)
    assert (old.exists(), recent.exists(), foreign.exists(), len(entries(quick))) == (False, True, True, 2)


def test_processes_fill_one_cache_at_once(quick, app):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: run([app, *STEPS, *launch(700)], env=quick.env), range(6)))
    assert all(result.stdout.splitlines() == added(300, 700) for result in results)
    assert len(entries(quick)) == 2
    assert quick(app, *STEPS, *launch(700)).builds == 1
