"""`clspec run`: starts a command with the dispatcher in it."""

import contextlib
import ctypes
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from clspec.model import InputError, Location
from clspec.runtime import environment, libraries, loader, origins
from clspec.runtime.machines import machine_of, own_machine
from clspec.runtime.report import Report


def _layer(program: str, output: str | None) -> Path:
    """A program loads only code for its own machine, but it may be a launcher, as Windows' 32-bit py.exe is."""
    machine = machine_of(program) or own_machine()
    layer = libraries.find(libraries.LAYER, output, machine)
    if machine_of(layer) not in (machine, own_machine()) and machine_of(program) and not os.getenv("CC"):
        raise libraries.wrong_machine(layer, program, machine)
    return layer


def _undo_locale_coercion() -> None:
    """In the C locale, Python sets LC_CTYPE for itself as it starts. Linux still has the environment from before."""
    with contextlib.suppress(OSError):
        given = [each for each in Path("/proc/self/environ").read_bytes().split(b"\0") if each.startswith(b"LC_CTYPE=")]
        if given:
            os.environ["LC_CTYPE"] = os.fsdecode(given[0].partition(b"=")[2])
        else:
            os.environ.pop("LC_CTYPE", None)


def run(command: Sequence[str], output: str | None, settings: environment.Settings) -> tuple[int, Report]:
    """Returns the command's status, as a shell gives it."""
    program = shutil.which(command[0]) or command[0]
    layer, report, outer = _layer(program, output), libraries.scratch() / "report", os.getenv("CLSPEC_RUN_REPORT")
    report.touch()
    _undo_locale_coercion()
    os.environ.update(
        environment.loading(layer, settings)
        | settings.variables()
        | loader.drop_in_environment(program, output, machine_of(layer))
        | {"CLSPEC_RUN_REPORT": str(report)}
    )
    if sys.platform == "win32":
        command = [program, *command[1:]]  # Windows itself would not find a batch file without its suffix.
        if machine_of(layer) == own_machine():
            ctypes.CDLL(str(layer))  # It goes on into each process that this one starts.
    capture = os.getenv("CLSPEC_CAPTURE")
    note_origins = origins.watch(capture, [program, *command[1:]]) if capture and settings.data else None
    try:
        child = subprocess.Popen(command, close_fds=False)
    except OSError as error:
        raise InputError("command-not-run", Location(command[0]), f"cannot run it: {error.strerror}") from None
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to the command as well.
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    if note_origins:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        note_origins()
    lines = report.read_bytes()
    if outer:
        with contextlib.suppress(OSError), open(outer, "ab") as stream:
            stream.write(lines)
    return 128 - status if status < 0 else status, Report(lines.decode(errors="replace"))
