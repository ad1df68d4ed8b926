"""`clspec run` and `clspec.enable()`: the dispatcher in programs that were not linked with it."""

import os
import signal
import subprocess
import sys

import pytest

from tests.dispatcher.harness import BUILT, GROUP, KERNELS, RUN, added, launch
from tests.support import cc, clspec


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    return tmp_path_factory.mktemp("layers")


@pytest.fixture
def capped(capped, layers):
    """Shares the compiled layers, and nothing else of the cache, among the tests."""
    (capped.cache / "layers").symlink_to(layers)
    return capped


def test_without_a_table_every_size_is_built_on_demand(capped, bare):
    result = capped(*RUN, "--", bare, *GROUP, *launch(64, 517))
    assert (result.lines, result.ran, result.builds, result.stderr) == (added(64, 517), ["group"] * 2, 2, "")


def test_with_a_table_launches_land_on_copies(capped, bare, out):
    result = capped(*RUN, "-b", out, "--", bare, *GROUP, *launch(517), "arguments", "clones", "enumeration", "linking")
    assert (result.lines, result.ran[0], result.stderr) == (added(517), "group_clspec_517x1x1", "")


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
    with open(cc("-print-file-name=libOpenCL.so.1").stdout.strip(), "rb") as stream:
        capped.write({"old/libOpenCL.so.1": stream.read().replace(b"OPENCL_LAYERS", b"HIDDEN_LAYERS")})
    env = {
        "LD_LIBRARY_PATH": capped.directory / "old",
        "HIDDEN_LAYERS": capped.env["OPENCL_LAYERS"],
        "OPENCL_LAYERS": "",
    }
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


PYOPENCL = f"""
import numpy, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, open({str(KERNELS)!r}).read()).build()
for size in (517, 300):
    values = numpy.zeros(size, numpy.uint32)
    out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    cl.Kernel(program, "group")(queue, (size,), (size,), out, numpy.uint32(1))
    cl.enqueue_copy(queue, values, out)
    print(values[0])
"""


def test_pyopencl_through_run(capped):
    assert "INVALID_WORK_GROUP_SIZE" in capped(sys.executable, "-c", PYOPENCL, status=1).stderr
    assert capped(*RUN, "--", sys.executable, "-c", PYOPENCL).lines == ["518", "301"]


def test_pyopencl_through_enable(capped, out):
    result = capped(sys.executable, "-c", f"import clspec; clspec.enable({str(out)!r}, record='profile'){PYOPENCL}")
    assert (result.lines, result.ran) == (["518", "301"], ["group_clspec_517x1x1", "group"])
    assert "group local=300x1x1" in (capped.directory / "profile").read_text()


def test_enable_with_no_arguments_accepts_a_dispatcher_that_already_serves(capped, out):
    late = f"import pyopencl, clspec; pyopencl.get_platforms(); clspec.enable(){PYOPENCL}"
    twice = f"import clspec; clspec.enable({str(out)!r}); {late}"
    for command in ((*RUN, "-b", out, "--", sys.executable, "-c", late), (sys.executable, "-c", twice)):
        assert capped(*command).ran == ["group_clspec_517x1x1", "group"]


def test_enable_after_the_first_call_says_that_it_is_too_late(capped):
    script = "import pyopencl, clspec; pyopencl.get_platforms(); clspec.enable()"
    assert "RuntimeError: clspec.enable() had no effect" in capped(sys.executable, "-c", script, status=1).stderr
