"""The environment variables that load the dispatcher and tell it what to do."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from clspec.capture import is_capture
from clspec.model import InputError, Location
from clspec.profile import is_profile
from clspec.runtime import foreign_caches, prebuilt
from clspec.runtime.machines import ansi_path


def check_on_demand() -> None:
    """The dispatcher goes on with `refused`, which would turn off the check that `never` asks for."""
    if (value := os.environ.get("CLSPEC_ON_DEMAND", "")) not in ("", "refused", "always", "never"):
        raise InputError("setting-invalid", Location(""), f"CLSPEC_ON_DEMAND={value} is not refused, always or never")


def _make_profile(path: str) -> None:
    if os.path.isdir(path) or (os.path.isfile(path) and not is_profile(path)):
        raise InputError("profile-occupied", Location(path), "this is not a profile, so nothing is added to it")
    open(path, "ab").close()


def _make_capture_folder(path: str) -> None:
    os.makedirs(path, 0o700, exist_ok=True)
    if any(each.is_file() and not each.name.startswith(".") for each in Path(path).iterdir()) and not is_capture(path):
        raise InputError("capture-occupied", Location(path), "this folder holds other files, and is not a capture")


class Settings(NamedTuple):
    record: str | None = None
    capture: str | None = None
    data: bool = True
    raise_limits: bool = False

    def variables(self) -> dict[str, str]:
        """Also makes the files, since a bad path should fail before the run and not during it."""
        variables = {}
        if self.record is not None:
            _make_profile(self.record)
            variables["CLSPEC_RECORD"] = os.path.abspath(self.record)
        if self.capture is not None:
            _make_capture_folder(self.capture)
            variables["CLSPEC_CAPTURE"] = os.path.abspath(self.capture)
        if not self.data:
            variables["CLSPEC_CAPTURE_DATA"] = "0"
        if self.raise_limits:
            variables["CLSPEC_RAISE_LIMITS"] = "1"
        return variables


def _layers() -> list[str]:
    return [path for path in os.environ.get("OPENCL_LAYERS", "").split(os.pathsep) if path]


def present_layer() -> Path | None:
    """The one that an earlier `enable()`, a `clspec run` or the user has named."""
    return next((Path(path) for path in reversed(_layers()) if prebuilt.mark_of(path)), None)


def loading(layer: Path, settings: Settings) -> dict[str, str]:
    """A later layer is nearer the application, so those that are set already stay nearer the driver."""
    name = ansi_path(layer)
    variables = {"OPENCL_LAYERS": os.pathsep.join([*(path for path in _layers() if path != name), name])}
    # In a process that does not call enable(), pyopencl's cache would hide the source from the dispatcher.
    variables["PYOPENCL_NO_CACHE"] = "1" if settings.capture else os.environ.get("PYOPENCL_NO_CACHE", "1")
    if sys.platform == "win32":
        variables["CLSPEC_FOLLOW_CHILDREN"] = "1"
    return variables | foreign_caches.variables(layer, capturing=settings.capture is not None)
