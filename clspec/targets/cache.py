"""Remembers clang's figures between runs. An entry holds digests and numbers, never source."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from clspec import user_cache
from clspec.files import write_if_changed


class Cache:
    """An entry is valid while the files that its compile read, relative to `sources`, are unchanged."""

    def __init__(self, sources: str) -> None:
        self._directory = user_cache.directory("estimates")
        self._sources = Path(sources)
        self._digests: dict[str, str] = {}

    def _digest(self, name: str) -> str:
        if name not in self._digests:
            self._digests[name] = hashlib.sha256((self._sources / name).read_bytes()).hexdigest()
        return self._digests[name]

    def get(self, key: str) -> Any:
        if self._directory:
            with contextlib.suppress(OSError, ValueError, TypeError):  # A damaged entry only costs time.
                digests, value = json.loads((self._directory / key).read_bytes())
                if all(self._digest(name) == digest for name, digest in digests):
                    return value
        return None

    def put(self, key: str, read: Iterable[str], value: object) -> None:
        if self._directory:
            with contextlib.suppress(OSError):  # So does a cache that cannot be written.
                entry = json.dumps([[(name, self._digest(name)) for name in sorted(set(read))], value])
                write_if_changed(str(self._directory / key), entry.encode())
