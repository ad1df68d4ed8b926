"""Searches the host code under SRC, which is the only witness to what a program adds to a file with no origin."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from clspec.ctext import lex
from clspec.ctext.statements import INCLUDE
from clspec.runtime.nearby import files_under
from clspec.sources import kind_of

_SEARCH_SECONDS = 2.0


def changed_at(path: str) -> float:
    """A file that was moved into place keeps its time of writing."""
    status = os.stat(path)
    return max(status.st_mtime, status.st_ctime)


def _text(path: str) -> str:
    """Less its own `#include` lines, unless a string could hold such a line."""
    text = lex.read_text(path)
    return text if 'R"' in text or kind_of(path) not in ("c", "header") else INCLUDE.sub("", text)


class HostCode:
    def __init__(self, roots: Sequence[str], kernel_files: Iterable[str]) -> None:
        others = set(map(os.path.realpath, kernel_files))
        paths = (
            each.path for each in files_under(roots, _SEARCH_SECONDS) if kind_of(each.name) not in (None, "kernel")
        )
        self._paths = [path for path in paths if path not in others and os.access(path, os.R_OK)]
        self._text = "\n".join(map(_text, self._paths))
        self.has = cache(lambda pattern: bool(re.search(pattern, self._text)))

    def names(self, word: str) -> bool:
        return self.has(rf"(?:(?<!\w)|\\[nt]){re.escape(word)}\b")

    @cached_property
    def file_names(self) -> set[str]:
        """Those that end its strings."""
        return set(re.findall(r"""["'/\\]([\w.-]+\.\w+)["']""", self._text))

    def is_newer(self, than: float) -> bool:
        """Whether all of it is, as in a fresh checkout."""
        return bool(self._paths) and min(map(changed_at, self._paths)) >= than
