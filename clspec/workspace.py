"""Runs per-file work: remembered between runs, and in a process pool where that pays."""

import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from clspec.model import SourceFile

T = TypeVar("T")
Progress = Callable[[str, int, int], None]

# Starting a pool takes this long where processes are forked, and several times longer elsewhere.
_POOL_COST_S = 0.05 if os.name == "posix" else 0.4
_SAMPLE_S = 0.02


class _ValueUnpickler(pickle.Unpickler):
    """Loads plain data and clspec's named tuples. The state may lie in the scanned tree, so it runs nothing."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("clspec.") and name.isidentifier():
            found = super().find_class(module, name)
            if isinstance(found, type) and issubclass(found, tuple):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a clspec value")


class Workspace:
    """Results are plain data and named tuples defined in `clspec`."""

    def __init__(self, jobs: int = 0, state: str | None = None, progress: Progress | None = None) -> None:
        self._jobs = jobs or os.cpu_count() or 1
        self._progress = progress
        self._old: dict[tuple[str, str], tuple[object, Any]] = {}
        self._new: dict[tuple[str, str], tuple[object, Any]] = {}
        if state:
            try:
                with open(state, "rb") as stream:
                    self._old = dict(_ValueUnpickler(stream).load())
            except Exception:  # A missing or damaged state only costs time.
                self._old = {}

    def state(self) -> bytes:
        """What this run computed or reused, for the next run."""
        return pickle.dumps(self._new, pickle.HIGHEST_PROTOCOL)

    def remember(self, stage: str, name: str, key: object, compute: Callable[[], T]) -> T:
        """The last run's result for `stage` and `name` if its key was equal, else `compute()`."""
        if not self._reuse(stage, name, key):
            self._new[stage, name] = (key, compute())
        result: T = self._new[stage, name][1]
        return result

    def map(
        self, stage: str, work: Callable[[SourceFile], T], files: Sequence[SourceFile], key: object = None
    ) -> list[T]:
        """`work` on each file that changed. It must be picklable and depend only on the file and `key`."""
        todo = [file for file in files if not self._reuse(stage, file.name, (file, key))]
        for done, (file, result) in enumerate(zip(todo, self._run(work, todo), strict=True), 1):
            self._new[stage, file.name] = ((file, key), result)
            if self._progress:
                self._progress(stage, done, len(todo))
        return [self._new[stage, file.name][1] for file in files]

    def _reuse(self, stage: str, name: str, key: object) -> bool:
        known = self._new.get((stage, name)) or self._old.get((stage, name))
        if known is None or known[0] != key:
            return False
        self._new[stage, name] = known
        return True

    def _run(self, work: Callable[[SourceFile], T], files: Sequence[SourceFile]) -> Iterator[T]:
        """Works alone until the measured pace says that a pool would finish sooner."""
        left = sum(file.size for file in files)
        done, start = 0, 0.0
        for index, file in enumerate(files):
            spent = time.perf_counter() - start
            if done and spent > _SAMPLE_S and spent * left / done * (1 - 1 / self._jobs) > 2 * _POOL_COST_S:
                yield from self._pooled(work, files[index:])
                return
            yield work(file)
            left -= file.size
            if index:
                done += file.size
            else:  # The first file also pays for imports.
                start = time.perf_counter()

    def _pooled(self, work: Callable[[SourceFile], T], files: Sequence[SourceFile]) -> Iterator[T]:
        from concurrent.futures import ProcessPoolExecutor

        with ProcessPoolExecutor(min(self._jobs, len(files), 61)) as pool:  # Windows allows 61.
            yield from pool.map(work, files, chunksize=max(1, len(files) // (self._jobs * 8)))
