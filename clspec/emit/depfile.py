"""The make rule that lists what an output depends on."""

import os
import re
from collections.abc import Iterable


def _escaped(path: str) -> str:
    """A path as make and Ninja read it. A drive's colon needs no escape."""
    drive, rest = os.path.splitdrive(path)
    return drive + re.sub(r"[ #:*?\[]", r"\\\g<0>", rest.replace(os.sep, "/")).replace("$", "$$")


def depfile(target: str, paths: Iterable[str]) -> bytes:
    """An empty rule for each input lets make go on when one is deleted.

    make has no spelling for some characters; such a path is left to the directory that holds it.
    """
    inputs = [
        _escaped(path) for path in sorted(paths) if not re.search(r"[\n\r\t;=%|()]|\\$", path.replace(os.sep, "/"))
    ]
    rule = " \\\n  ".join([f"{_escaped(target)}:", *inputs])
    return os.fsencode(rule + "\n" + "".join(f"{path}:\n" for path in inputs))
