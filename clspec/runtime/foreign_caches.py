"""Keeps OpenCV's cache of binaries from hiding its kernels' source.

A binary from before the migration holds no copies, and gives no source to capture or to build a variant from.
"""

import hashlib
import os
from pathlib import Path

from clspec import user_cache

_DIRECTORY = "OPENCV_OPENCL_CACHE_DIR"  # OpenCV reads it at its first build, so also after it was imported.


def variables(layer: Path, *, capturing: bool) -> dict[str, str]:
    """Where nothing is built on demand, a binary needs only its table's copies, so each table gets its own cache."""
    needs_source = capturing or os.environ.get("CLSPEC_ON_DEMAND") != "never"
    caches = None if needs_source or os.environ.get(_DIRECTORY) == "disabled" else user_cache.directory("opencv")
    if caches is None:
        return {_DIRECTORY: "disabled"}
    return {_DIRECTORY: str(caches / hashlib.sha256(layer.read_bytes()).hexdigest()[:16])}
