"""Reads captures, whose format docs/capture.md gives. A capture is untrusted input, and reading it runs nothing.

`clspec.capture.reader` is the way in, and `clspec.capture.model` has what it returns.
"""

import os

MARKER = "clspec-capture"


def is_capture(path: str) -> bool:
    return os.path.lexists(os.path.join(path, MARKER))
