"""`clspec run`: the dispatcher in programs that were not linked with it."""

import os
import signal
import subprocess
import sys

import pytest

from tests.dispatcher.harness import BUILT, GROUP, RUN, added, launch, loader_without_layers
from tests.support import clspec, run


@pytest.fixture
def capped(capped, layers):
    return capped.sharing(layers)


def test_without_a_table_every_size_is_built_on_demand(capped, bare):
    result = capped(*RUN, "--", bare, *GROUP, *launch(64, 517))
    assert (result.lines, result.ran, result.builds, result.stderr) == (added(64, 517), ["group"] * 2, 2, "")


def test_with_a_table_launches_land_on_copies(capped, bare, out):
    result = capped(*RUN, "-b", out, "--", bare, *GROUP, *launch(517), "arguments", "clones", "enumeration", "linking")
    assert (result.lines, result.ran[0]) == (added(517), "group_clspec_517x1x1")
    unset = 2 if capped.driver.name == "amd" else 0  # There `arguments` leaves one unset, at two sizes above the cap.
    assert len(result.stderr.splitlines()) == result.stderr.count("not all of its arguments were set") == unset


def test_pointers_from_dlopen_are_served(capped, bare):
    steps = (BUILT[0], "open=libOpenCL.so.1", "build-there", "create-there=group", "launch-there=517", "share")
    assert capped(*RUN, "--", bare, *steps).lines == ["517"]


def test_a_program_that_has_the_dispatcher_linked_in_keeps_one(capped, app):
    result = capped(*RUN, "--record", "profile", "--", app, *GROUP, *launch(517, 300), "references")
    assert (result.lines, result.ran[0], result.stderr) == (added(517, 300), "group_clspec_517x1x1", "")
    assert (capped.directory / "profile").read_text().startswith("clspec/1 group local=517x1x1 global=1034x1x1 run=1")


def test_one_run_inside_another(capped, bare, out):
    result = capped(*RUN, "--", *RUN, "-b", out, "--", bare, *GROUP, *launch(517, 300))
    assert (result.lines, result.ran, result.stderr) == (added(517, 300), ["group_clspec_517x1x1", "group"], "")


def test_a_loader_that_ignores_layers_is_stood_in_for(capped, bare, out):
    env = loader_without_layers(capped)
    assert capped(bare, *GROUP, *launch(517), **env).lines == ["-54"]
    steps = (*GROUP, *launch(517, 300), "open=libOpenCL.so.1", "launch-there=301", "share")
    result = capped(*RUN, "-b", out, "--", bare, *steps, **env)
    assert (result.lines, result.ran[0], result.stderr) == ([*added(517, 300), "301"], "group_clspec_517x1x1", "")


def test_the_layer_is_compiled_once_and_again_if_damaged(capped, bare, tmp_path):
    compiler = capped.write({"cc": '#!/bin/sh\necho >>"$0.calls"\nexec cc "$@" -O0\n'}) / "cc"
    compiler.chmod(0o755)
    env = {"CC": compiler, "CLSPEC_CACHE_DIR": tmp_path / "own"}
    for damage, calls in ((False, 1), (False, 1), (True, 2)):
        if damage:
            next(tmp_path.glob("own/layers/*.so")).write_bytes(b"\x7fELF")
        assert capped(*RUN, "--", bare, *GROUP, *launch(517), **env).lines == added(517)
        assert len((tmp_path / "cc.calls").read_text()) == calls


def test_the_status_is_the_commands_and_silence_is_reported(capped):
    assert "nothing was intercepted" in capped(*RUN, "--", "sh", "-c", "exit 7", status=7).stderr
    capped(*RUN, "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)
    assert "cannot run it" in capped(*RUN, "--", "./absent", status=127).stderr


def test_termination_reaches_the_command(capped):
    script = "import signal, sys, time; signal.signal(signal.SIGTERM, lambda *_: sys.exit(5)); print(); time.sleep(60)"
    env = os.environ | {"CLSPEC_CACHE_DIR": str(capped.cache)}
    with subprocess.Popen([*RUN, "--", sys.executable, "-uc", script], env=env, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == 5


@pytest.mark.parametrize(
    ("options", "env", "message"),
    [
        (["-b", "absent"], {}, "there is no clspec.c"),
        (["--record", "absent/profile"], {}, "absent/profile"),
        ([], {"CC": "/absent/cc"}, "cannot run the C compiler"),
        ([], {"CC": "false"}, "did not compile"),
    ],
)
def test_bad_input_stops_before_the_command(capped, options, env, message):
    result = clspec("run", *options, "--", "touch", "ran", env=capped.env | env, cwd=capped.directory, status=1)
    assert message in result.stderr
    assert not (capped.directory / "ran").exists()


def test_raise_limits_lifts_the_query_and_is_named_when_a_program_stops_after_it(capped, bare):
    asked = capped(*RUN, "--", bare, *GROUP, "limit")
    assert asked.lines == ["256"]
    assert f"try `clspec run --raise-limits -- {bare} " in asked.stderr
    assert "raise-limits" not in capped(*RUN, "--", bare, *GROUP, "limit", *launch(64)).stderr
    raised = capped(*RUN, "--raise-limits", "--", bare, *GROUP, "limit", *launch(1024))
    assert (raised.lines, raised.stderr) == (["1024", *added(1024)], "")


def test_no_data_alone_is_bad_usage():
    assert "needs --capture" in clspec("run", "--no-data", "--", "true", status=2).stderr


@pytest.mark.parametrize("setting", ["LANG=C", "LC_CTYPE=C", "LC_CTYPE=C.UTF-8"])
def test_the_command_gets_the_locale_that_was_given(capped, setting):
    given = "env", "-u", "LANG", "-u", "LC_ALL", "-u", "LC_CTYPE", setting
    result = run([*given, *RUN, "--", "sh", "-c", "echo ${LC_CTYPE-unset}"], capped.env)
    assert result.stdout.strip() == (setting.partition("LC_CTYPE=")[2] or "unset")


@pytest.mark.parametrize("descriptor", [1, 2])
def test_a_closed_stream_stays_closed(capped, descriptor):
    command = "sh", "-c", f"test -e /proc/$$/fd/{descriptor} || exit 7"
    result = run(["sh", "-c", f'"$@" {descriptor}>&-', "sh", *RUN, "--", *command], capped.env, status=7)
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("option", ["--capture", "--record", "-b"])
def test_an_option_does_not_take_the_separator_for_its_path(tmp_path, option):
    assert "the path is missing before '--'" in clspec("run", option, "--", "true", cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []
