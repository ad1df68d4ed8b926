"""`clspec.enable()`: puts the dispatcher into this process."""

import atexit
import contextlib
import ctypes
import os
import sys
from pathlib import Path

import pyopencl  # It reads PYOPENCL_NO_CACHE now, before that is set for children.

from clspec.runtime import environment, libraries, loader, origins, pyopencl_cache
from clspec.runtime.machines import machine_of, own_machine

_TOO_LATE = (
    "clspec.enable() had no effect: call it before the first OpenCL call of the process, which some packages make "
    "when they are imported, or start the program with `clspec run -- python ...`, which takes the same arguments "
    "and also serves OpenCL loaders that ignore layers"
)


def _has_started(layer: Path) -> bool:
    """Whether the layer is at work, or pyopencl's loader is the drop-in. Where the system allows, it loads nothing."""
    started = loader.loaded_function(str(layer), "clspec_layer_started")
    return bool((started and started()) or loader.loaded_function(pyopencl._cl.__file__, "clspec_sizes"))


def _take_effect(layer: Path) -> bool:
    """It makes no OpenCL call while it can tell without: a driver that has started does not survive a fork."""
    if sys.platform == "win32" or loader.awaits_layers():  # On Windows, loading the library is enough.
        return True
    with contextlib.suppress(pyopencl.LogicError):  # There is no platform.
        pyopencl.get_platforms()
    return _has_started(layer)


def enable(output: str | None, settings: environment.Settings) -> None:
    present = environment.present_layer()
    layer = present if present and output is None else libraries.find(libraries.LAYER, output, own_machine())
    if machine_of(layer) != own_machine():
        raise libraries.wrong_machine(layer, sys.executable, own_machine())
    asked = settings.variables()
    if present and not asked.items() <= os.environ.items() and _has_started(present):
        raise RuntimeError(_TOO_LATE)
    variables, before = environment.loading(layer, settings) | asked, dict(os.environ)
    os.environ.update(variables)
    if not _take_effect(layer):
        for name in variables:
            del os.environ[name]
        os.environ.update({name: before[name] for name in variables if name in before})
        raise RuntimeError(_TOO_LATE)
    if settings.capture is not None and settings.data:
        atexit.register(origins.watch(settings.capture, sys.argv))
    try:
        pyopencl_cache.connect(ctypes.CDLL(str(layer)))
    except OSError as error:
        raise RuntimeError(f"cannot load the dispatcher: {error}") from None
