"""Keeps OpenCV's cache of binaries from hiding its kernels' source.

A binary from before the migration holds no copies, and gives no source to capture or to build a variant from.
"""

import hashlib
import os
import sys
from pathlib import Path

from clspec import user_cache
from clspec.runtime import libraries

# OpenCV reads the first when it is loaded, and the second at its first build. It appends to that with no separator.
_ENABLE, _DIRECTORY = "OPENCV_OPENCL_CACHE_ENABLE", "OPENCV_OPENCL_CACHE_DIR"


def variables(layer: Path, *, capturing: bool) -> dict[str, str]:
    """Where nothing is built on demand, a binary needs only its table's copies, so each table gets its own cache."""
    needs_source = capturing or os.environ.get("CLSPEC_ON_DEMAND") != "never"
    if not needs_source and (caches := user_cache.directory("opencv")):
        return {_DIRECTORY: os.path.join(caches, hashlib.sha256(layer.read_bytes()).hexdigest()[:16], "")}
    return {_ENABLE: "0"} | ({_DIRECTORY: os.path.join(libraries.scratch(), "")} if "cv2" in sys.modules else {})
