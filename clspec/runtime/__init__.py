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

_TOO_LATE = (
    "clspec.enable() had no effect: call it before the first OpenCL call of the process, which some packages make "
    "when they are imported, or start the program with `clspec run -- python ...`, which takes the same arguments "
    "and also serves OpenCL loaders that ignore layers"
)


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
        # In a process that does not call enable(), pyopencl's cache would hide the source from the dispatcher.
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


def _is_served(layer: Path) -> bool:
    """Whether a loader has taken the layer, or pyopencl's is the drop-in. Where the system allows, it loads nothing."""
    from pyopencl import _cl

    started = loader.loaded_function(str(layer), "clspec_layer_started")
    return bool((started and started()) or loader.loaded_function(_cl.__file__, "clspec_sizes"))


def _take_effect(layer: Path) -> bool:
    """It makes no OpenCL call while it can tell without: a driver that has started does not survive a fork."""
    import pyopencl

    if loader.awaits_layers():
        return True
    with contextlib.suppress(pyopencl.LogicError):  # There is no platform.
        pyopencl.get_platforms()
    return _is_served(layer)


def enable(output: str | None, record: str | None) -> None:
    from clspec.runtime import pyopencl_cache  # pyopencl reads PYOPENCL_NO_CACHE now, before it is set for children.

    present = [path for path in map(Path, _layers()) if libraries.is_layer(path)]
    layer = present[-1] if present and output is None else libraries.layer(_source(output))
    if record is not None and _is_served(layer) and os.path.abspath(record) != os.environ.get("CLSPEC_RECORD"):
        raise RuntimeError(_TOO_LATE)
    variables, before = _environment(layer, record), dict(os.environ)
    os.environ.update(variables)
    if not _take_effect(layer):
        for name in variables:
            del os.environ[name]
        os.environ.update({name: before[name] for name in variables if name in before})
        raise RuntimeError(_TOO_LATE)
    try:
        pyopencl_cache.connect(ctypes.CDLL(str(layer)))
    except OSError as error:
        raise RuntimeError(f"cannot load the dispatcher: {error}") from None
