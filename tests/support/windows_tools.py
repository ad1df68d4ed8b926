"""What scripts/windows_tools.sh installs."""

import os
from pathlib import Path

import pytest


def tool(pattern):
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    directory = Path(os.environ.get("CLSPEC_WINDOWS_DIR") or Path(cache, "clspec-windows"))
    return next(directory.glob(pattern), None) or pytest.fail(f"{pattern} is not installed; `make test` installs it")
