"""The make rule that lists what an output depends on."""

import glob
import os
import re
from collections.abc import Iterable


def _escaped(path: str) -> str:
    """A path as make, Ninja and CMake read it. A drive's colon needs no escape.

    Only make knows an escaped bracket, and needs it only if the path, taken as a pattern, matches other files.
    """
    drive, rest = os.path.splitdrive(path)
    special = r"[ #:\[]" if "[" in path and glob.glob(path) else "[ #:]"
    return drive + re.sub(special, r"\\\g<0>", rest.replace(os.sep, "/")).replace("$", "$$")


def depfile(target: str, paths: Iterable[str]) -> bytes:
    """An empty rule for each input lets make go on when one is deleted. CMake 3.21 needs a blank after its colon.

    make has no spelling for some characters; such a path is left to the directory that holds it.
    """
    inputs = [
        _escaped(path) for path in sorted(paths) if not re.search(r"[\n\r\t;=%|()]|\\$", path.replace(os.sep, "/"))
    ]
    rule = " \\\n  ".join([f"{_escaped(target)}:", *inputs])
    return os.fsencode(rule + "\n" + "".join(f"{path}: \n" for path in inputs))
