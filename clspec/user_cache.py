"""The user's cache, which the dispatcher's variants share with layers and clang's estimates."""

import os
from pathlib import Path

import platformdirs


def directory(name: str) -> Path | None:
    """A directory in the cache, made private to the user. None if the cache is off or cannot be made."""
    root = os.environ.get("CLSPEC_CACHE_DIR") or platformdirs.user_cache_dir("clspec", appauthor=False, opinion=False)
    if root == "off":
        return None
    path = Path(root, name).absolute()
    try:
        for each in (path.parent, path):
            each.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return path
