"""Runs per-file work: remembered between runs, and in a process pool where that pays."""

import os
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from clspec.model import SourceFile

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
_Results = dict[str, tuple[object, Any]]  # by name: the key and the result

# Starting a pool takes this long where processes are forked, and several times longer elsewhere.
_POOL_COST_S = 0.05 if os.name == "posix" else 0.4
_SAMPLE_S = 0.02
_MAX_WORKERS = 61  # what Windows allows


class _ValueUnpickler(pickle.Unpickler):
    """Loads plain data and clspec's named tuples. The state may lie in the scanned tree, so it runs nothing."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("clspec.") and name.isidentifier():
            found = super().find_class(module, name)
            if isinstance(found, type) and issubclass(found, tuple):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a clspec value")


def _file_name(stage: str) -> str:
    return "".join(c if c.isalnum() else "-" for c in stage) + ".pickle"


def _end_with_parent() -> None:
    """A worker would wait for work forever if its parent were killed, and hold the build's pipes open."""
    import multiprocessing
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Workspace:
    """Results are plain data and named tuples defined in `clspec`."""

    def __init__(
        self, jobs: int = 0, state: str | None = None, progress: Progress | None = None, edition: str = ""
    ) -> None:
        """`state` is a directory with what `changes` returned in earlier runs of the same `edition` of clspec."""
        self._edition = edition.encode()
        self._jobs = jobs or os.cpu_count() or 1
        self._state = state
        self._progress = progress
        self._old: dict[str, _Results] = {}
        self._new: dict[str, _Results] = {}
        self._changed: set[str] = set()

    def changes(self) -> dict[str, bytes]:
        """The files to put in the state directory, one for each stage that computed anything."""
        return {
            _file_name(stage): self._edition + pickle.dumps(self._new[stage], pickle.HIGHEST_PROTOCOL)
            for stage in self._changed
        }

    def remember(
        self,
        stage: str,
        name: str,
        key: object,
        compute: Callable[[], T],
        is_valid: Callable[[T], bool] | None = None,
    ) -> T:
        """The last run's result for `stage` and `name` if its key was equal, else `compute()`."""
        if not self._reuse(stage, name, key) or (is_valid and not is_valid(self._new[stage][name][1])):
            self._keep(stage, name, key, compute())
        result: T = self._new[stage][name][1]
        return result

    def map(
        self, stage: str, work: Callable[[SourceFile], T], files: Sequence[SourceFile], key: object = None
    ) -> list[T]:
        """`work` on each file that changed. It must be picklable and depend only on the file and `key`."""
        todo = [file for file in files if not self._reuse(stage, file.name, (file, key))]
        for done, (file, result) in enumerate(zip(todo, self._run(work, todo), strict=True), 1):
            self._keep(stage, file.name, (file, key), result)
            if self._progress:
                self._progress(stage, done, len(todo))
        return [self._new[stage][file.name][1] for file in files]

    def _keep(self, stage: str, name: str, key: object, result: object) -> None:
        self._new[stage][name] = (key, result)
        self._changed.add(stage)

    def _reuse(self, stage: str, name: str, key: object) -> bool:
        if stage not in self._old:
            self._old[stage], self._new[stage] = self._load(stage), {}
        known = self._new[stage].get(name) or self._old[stage].get(name)
        if known is None or known[0] != key:
            return False
        self._new[stage][name] = known
        return True

    def _load(self, stage: str) -> _Results:
        if not self._state:
            return {}
        try:
            with open(os.path.join(self._state, _file_name(stage)), "rb") as stream:
                return dict(_ValueUnpickler(stream).load()) if stream.read(len(self._edition)) == self._edition else {}
        except Exception:  # A missing or damaged state only costs time.
            return {}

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

        with ProcessPoolExecutor(min(self._jobs, len(files), _MAX_WORKERS), initializer=_end_with_parent) as pool:
            yield from pool.map(work, files, chunksize=max(1, len(files) // (self._jobs * 8)))
