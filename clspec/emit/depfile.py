"""The make rule that lists what an output depends on."""

import glob
import os
import re
from collections.abc import Iterable

from clspec.sources import display_name

_UNSPELLABLE = re.compile(r"[\n\r\t;=%|]|[\\)]$")


def _escaped(path: str) -> str:
    """A path as make, Ninja and CMake read it. A drive's colon needs no escape.

    Only make knows an escaped bracket, and needs it only if the path, taken as a pattern, matches other files.
    """
    drive, rest = os.path.splitdrive(path)
    special = r"[ #:\[]" if "[" in path and glob.glob(path) else "[ #:]"
    return drive + re.sub(special, r"\\\g<0>", rest.replace(os.sep, "/")).replace("$", "$$")


def _spelled(path: str) -> str | None:
    """make has no spelling for some characters. A relative path avoids those in the directories above."""
    if path.endswith(")") and os.path.isdir(path):  # make would take it for a member of an archive.
        path = os.path.join(path, ".")
    name = display_name(path, os.getcwd()) if _UNSPELLABLE.search(path) else path
    return None if _UNSPELLABLE.search(name) else _escaped(name)


def depfile(target: str, paths: Iterable[str]) -> bytes:
    """An empty rule for each input lets make go on when one is deleted. CMake 3.21 needs a blank after its colon.

    A path that cannot be spelled is left to the directory that holds it.
    """
    inputs = list(filter(None, map(_spelled, sorted(paths))))
    rule = " \\\n  ".join([f"{_escaped(target)}:", *inputs])
    return os.fsencode(rule + "\n" + "".join(f"{path}: \n" for path in inputs))
