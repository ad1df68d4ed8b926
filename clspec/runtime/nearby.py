"""Walks the folders around a program that has run."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest

from clspec.capture import is_capture


def _listings(root: str, seen: set[str]) -> Iterator[list[os.DirEntry[str]]]:
    """The files of each folder under `root`, the shallowest first."""
    pending = deque([os.path.realpath(root)])
    while pending:
        if (folder := pending.popleft()) in seen or is_capture(folder):
            continue
        seen.add(folder)
        with contextlib.suppress(OSError), os.scandir(folder) as scan:
            entries = list(scan)
            pending += (each.path for each in entries if each.is_dir(follow_symlinks=False) and each.name != "clspec")
            yield [each for each in entries if each.is_file(follow_symlinks=False)]


def files_under(roots: Iterable[str], seconds: float) -> Iterator[os.DirEntry[str]]:
    """The roots take turns, so that a large one does not use up the time."""
    deadline, seen = time.process_time() + seconds, set[str]()
    for turn in zip_longest(*(_listings(root, seen) for root in roots), fillvalue=[]):
        yield from chain.from_iterable(turn)
        if time.process_time() > deadline:
            return
