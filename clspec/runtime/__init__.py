"""Puts the dispatcher into programs that were not linked with it."""

import contextlib
import ctypes
import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from clspec.model import InputError, Location
from clspec.runtime import libraries, loader


class Outcome(NamedTuple):
    status: int
    intercepted: bool


def _source(output: str | None) -> bytes:
    if output is None:
        from clspec.emit import dispatcher_source

        return dispatcher_source().encode()
    try:
        return Path(output, "clspec.c").read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("output-missing", Location(output), "there is no clspec.c in this directory") from None


def _layers() -> list[str]:
    return [path for path in os.environ.get("OPENCL_LAYERS", "").split(os.pathsep) if path]


def _environment(layer: Path, record: str | None) -> dict[str, str]:
    """A later layer is nearer the application, so those that are set already stay nearer the driver."""
    others = [path for path in _layers() if path != str(layer)]
    variables = {
        "OPENCL_LAYERS": os.pathsep.join([*others, str(layer)]),
        # With its cache, pyopencl would load binaries, and the dispatcher would never see their source.
        "PYOPENCL_NO_CACHE": os.environ.get("PYOPENCL_NO_CACHE", "1"),
    }
    if record is not None:
        open(record, "ab").close()  # A bad path should fail before the run, not during it.
        variables["CLSPEC_RECORD"] = os.path.abspath(record)
    return variables


def run(command: Sequence[str], output: str | None, record: str | None) -> Outcome:
    source = _source(output)
    mark = libraries.scratch() / "mark"
    variables = _environment(libraries.layer(source), record) | loader.drop_in_environment(command[0], source)
    try:
        child = subprocess.Popen(command, env=os.environ | variables | {"CLSPEC_RUN_MARK": str(mark)}, close_fds=False)
    except OSError as error:
        raise InputError("command-not-run", Location(command[0]), f"cannot run it: {error.strerror}") from None
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to the command as well.
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    if mark.exists() and (outer := os.environ.get("CLSPEC_RUN_MARK")):
        with contextlib.suppress(OSError):
            Path(outer).touch()
    return Outcome(128 - status if status < 0 else status, mark.exists())


def _has_started(layer: str) -> bool:
    """Whether this is a layer of clspec's that a loader has taken. Where the system allows, asking loads nothing."""
    try:
        return bool(ctypes.CDLL(layer, getattr(os, "RTLD_NOLOAD", 0)).clspec_layer_started())
    except (OSError, AttributeError):
        return False


def enable(output: str | None, record: str | None) -> None:
    if output is None and record is None and any(map(_has_started, _layers())):
        return  # `clspec run` or an earlier call has done all that is asked.
    layer = libraries.layer(_source(output))
    variables = _environment(layer, record)
    os.environ.update(variables)
    import pyopencl

    if variables["PYOPENCL_NO_CACHE"] == "1":
        pyopencl._PYOPENCL_NO_CACHE = True  # It may have read the variable already.
    pyopencl.get_platforms()
    if not _has_started(str(layer)):
        raise RuntimeError(
            "clspec.enable() had no effect: call it before the first OpenCL call of the process, which some packages "
            "make when they are imported, or start the program with `clspec run -- python ...`, which also serves "
            "OpenCL loaders that ignore layers"
        )
