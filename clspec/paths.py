"""Tells what a path really is, when a command was given it as something else.

The usual advice for an input that cannot be read is to make it again, which here would destroy another file.
"""

import contextlib
import os
from itertools import islice

from clspec.advice import command_line
from clspec.capture import is_capture
from clspec.config import FILE_NAME
from clspec.files import text_lines
from clspec.model import Diagnostic, Location
from clspec.profile import is_profile
from clspec.runtime.nearby import files_under
from clspec.sources import kind_of

_CAPTURE, _OUTPUT, _TABLE = "a capture", "the output of `clspec gen`", "the table of `clspec gen`"
_PROFILE, _TUNING, _VERIFICATION, _CONFIG = "a profile", "a tuning file", "a verification", "a config"
_SOURCES, _SOURCE, _FOLDER, _FILE = "a folder of sources", "a source file", "a folder", "another file"

# By code: what the path should have been, and how to name that.
_WANTED = {
    "capture-unreadable": (_CAPTURE, "name the folder that `clspec run --capture` wrote"),
    "table-unreadable": (_OUTPUT, "name the folder that `clspec gen` wrote"),
    "output-missing": (_OUTPUT, "name the folder that `clspec gen` wrote"),
    "profile-unreadable": (_PROFILE, "name the file that `clspec run --record` wrote"),
    "profile-invalid": (_PROFILE, "name the file that `clspec run --record` wrote"),
    "profile-occupied": (_PROFILE, "name a new file, such as app.profile"),
    "tuning-invalid": (_TUNING, "name a file of `clspec tune`'s own, such as tuning.toml"),
    "verification-unreadable": (_VERIFICATION, "name a file that holds what `clspec verify --format json` printed"),
}
_USES = {
    _CAPTURE: "is a SRC of `gen` and `report`, and the CAPTURE of `verify` and `tune`",
    _OUTPUT: "goes after -b",
    _PROFILE: "goes after --profile",
    _TUNING: "goes after --tuning",
    _VERIFICATION: "goes after --verification",
    _CONFIG: "goes after --config",
}
# How a line near the start of such a file begins.
_MARKS = {
    _TUNING: ("# Written by `clspec tune`", "[[kernel]]", "device = "),
    _VERIFICATION: ('"verdict":',),
    _PROFILE: ("clspec/",),
}
_FIRST_LINES = 50
_SEARCH_SECONDS = 0.2


def _folder(path: str) -> str:
    if is_capture(path):
        return _CAPTURE
    if any(os.path.isfile(os.path.join(path, name)) for name in ("clspec.json", "clspec.c")):
        return _OUTPUT
    is_build = "build" in os.path.basename(os.path.abspath(path)) or os.path.exists(f"{path}/CMakeCache.txt")
    has_sources = not is_build and any(kind_of(each.name) for each in files_under([path], _SEARCH_SECONDS))
    return _SOURCES if has_sources else _FOLDER


def _file(path: str) -> str:
    if by_name := {"clspec.json": _TABLE, FILE_NAME: _CONFIG}.get(os.path.basename(path)):
        return by_name
    if kind_of(path):
        return _SOURCE
    lines = [line.lstrip() for line in islice(text_lines(path), _FIRST_LINES)]
    marked = (what for what, marks in _MARKS.items() if any(line.startswith(marks) for line in lines))
    return next(marked, _PROFILE if is_profile(path) else _FILE)


def _what_is(path: str) -> str | None:
    """None if there is nothing to lose."""
    with contextlib.suppress(OSError):
        if os.path.isdir(path):
            return _folder(path)
        if os.path.isfile(path) and os.path.getsize(path):
            return _file(path)
    return None


def reworded(found: Diagnostic) -> Diagnostic:
    """The error as it is, unless its path is not the kind of thing that the command wanted."""
    if found.code not in _WANTED:
        return found
    (wanted, fix), path = _WANTED[found.code], found.where.file
    if found.code == "table-unreadable":
        path = os.path.dirname(path)
    actual = _what_is(path)
    if actual in (None, wanted) or (actual == _FOLDER and wanted in (_CAPTURE, _OUTPUT)):
        return found
    if actual == _FILE and wanted not in (_CAPTURE, _OUTPUT):  # The reader's own words say more.
        return found._replace(fix=fix)
    if wanted == _OUTPUT and actual == _TABLE:
        fix = f"name its folder, {command_line([os.path.dirname(path) or '.'])}"
    elif wanted == _OUTPUT and actual in (_SOURCES, _SOURCE):
        fix = f"run `{command_line(['clspec', 'gen', path, '-o', 'build'])}`, and name build in its place"
    elif actual in _USES:
        fix += f"; {command_line([path])} {_USES[actual]}"
    shown = "a file" if actual == _FILE else actual
    return found._replace(where=Location(path), message=f"this is {shown}, not {wanted}", fix=fix)
