"""Runs per-file work: remembered between runs, and in a process pool where that pays."""

import io
import os
import pickle
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, Literal, TypeVar

from clspec import pool
from clspec.model import SourceFile

T = TypeVar("T")
_LENGTH_BYTES = 8
Progress = Callable[[str, int, int], None]

# Where work may run: in any process, in one that is forked from this one, or only here.
Reach = Literal["anywhere", "forked", "here"]


@cache
def _value_maker(module: str, name: str) -> Callable[[tuple[object, ...]], object]:
    if module.startswith("clspec.") and name.isidentifier():
        found = getattr(__import__(module, fromlist=[name]), name)
        if isinstance(found, type) and issubclass(found, tuple):
            return partial(tuple.__new__, found)
    raise pickle.UnpicklingError(f"{module}.{name} is not a clspec value")


class _ValueUnpickler(pickle.Unpickler):
    """Loads plain data and clspec's named tuples. The state may lie in the scanned tree, so it runs nothing."""

    def find_class(self, module: str, name: str) -> Any:
        return _value_maker(module, name)


class _ValuePickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """A named tuple goes as its class and a plain tuple, from which it is made again with no Python code."""
        return (type(value), (value[:],)) if isinstance(value, tuple) else NotImplemented


def _packed(value: object) -> bytes:
    stream = io.BytesIO()
    _ValuePickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


def _unpacked(packed: bytes) -> Any:
    return _ValueUnpickler(io.BytesIO(packed)).load()


def _work_packed(work: Callable[[SourceFile], object], files: Sequence[SourceFile], index: int) -> bytes:
    return _packed(work(files[index]))


def _file_name(stage: str) -> str:
    return "".join(c if c.isalnum() else "-" for c in stage) + ".pickle"


class _Result:
    """Each result is packed by itself, so that saving a stage costs little for those that did not change."""

    __slots__ = ("key", "packed", "value")

    def __init__(self, key: object, value: Any, packed: bytes = b"") -> None:
        self.key, self.value, self.packed = key, value, packed


class Workspace:
    """Keys and results are plain data and named tuples defined in `clspec`."""

    def __init__(
        self, jobs: int = 0, state: str | None = None, progress: Progress | None = None, edition: str = ""
    ) -> None:
        """`state` is a directory with what `changes` returned in earlier runs of the same `edition` of clspec."""
        self._edition = edition.encode()
        self._jobs = jobs or pool.cores()
        self._state = state
        self._progress = progress
        self._old: dict[str, dict[str, tuple[object, bytes]]] = {}
        self._new: dict[str, dict[str, _Result]] = defaultdict(dict)
        self._changed: set[str] = set()

    def beside(self, state: str) -> "Workspace":
        """One of the same edition that keeps its results in another directory."""
        return Workspace(self._jobs, state, self._progress, self._edition.decode())

    def changes(self) -> Iterator[tuple[str, bytes]]:
        """The files to put in the state directory, one for each stage that computed anything."""
        return ((_file_name(stage), self._sealed(stage)) for stage in sorted(self._changed))

    def _sealed(self, stage: str) -> bytes:
        """The names with their keys, then the results, and then a seal. It holds no second copy of a result."""
        stream, results = io.BytesIO(), self._new[stage]
        stream.write(_packed([(name, result.key) for name, result in results.items()]))
        for result in results.values():
            packed = result.packed or _packed(result.value)
            stream.writelines((len(packed).to_bytes(_LENGTH_BYTES), packed))
        stream.write(self._seal(stream.getvalue()))
        return stream.getvalue()

    def _seal(self, packed: bytes | memoryview) -> bytes:
        return self._edition + zlib.crc32(packed).to_bytes(4)

    def remember(
        self,
        stage: str,
        name: str,
        key: object,
        compute: Callable[[], T],
        is_valid: Callable[[T], bool] | None = None,
    ) -> T:
        """The last run's result for `stage` and `name` if its key was equal, else `compute()`."""
        if not self._reuse(stage, name, key, is_valid):
            self._keep(stage, name, _Result(key, compute()))
        result: T = self._new[stage][name].value
        return result

    def take(self, stage: str, key: object) -> Any:
        """What `put` got for the stage, if its key was equal. Otherwise None."""
        result = self._new[stage].pop("") if self._reuse(stage, "", key, None) else None
        return result and (result.value or _unpacked(result.packed))

    def put(self, stage: str, key: object, value: object) -> None:
        """For a large result, which is packed at once if it is to be saved."""
        self._keep(stage, "", _Result(key, None, _packed(value)) if self._state else _Result(key, value))

    def map(
        self, stage: str, work: Callable[[SourceFile], T], files: Sequence[SourceFile], key: object = None
    ) -> list[T]:
        """`work` on each file that changed. It must be picklable and depend only on the file and `key`."""
        return self.each(stage, work, files, [key] * len(files), "anywhere")

    def each(
        self,
        stage: str,
        work: Callable[[SourceFile], T],
        files: Sequence[SourceFile],
        keys: Sequence[object],
        reach: Reach,
        is_valid: Callable[[T], bool] | None = None,
    ) -> list[T]:
        """`work` on each file that changed, or whose key did. Its result must depend on nothing else."""
        todo, wanted = [], []
        for file, key in zip(files, keys, strict=True):
            if not self._reuse(stage, file.name, (*file, key), is_valid):
                todo.append(file)
                wanted.append((*file, key))
        jobs = self._jobs if reach == "anywhere" or (reach == "forked" and pool.CAN_FORK) else 1
        for index, (value, packed) in enumerate(_run(work, todo, jobs)):
            self._keep(stage, todo[index].name, _Result(wanted[index], value, packed))
            if self._progress:
                self._progress(stage, index + 1, len(todo))
        return [self._new[stage][file.name].value for file in files]

    def _keep(self, stage: str, name: str, result: _Result) -> None:
        self._new[stage][name] = result
        self._changed.add(stage)

    def _reuse(self, stage: str, name: str, key: object, is_valid: Callable[[Any], bool] | None) -> bool:
        if stage not in self._old:
            self._old[stage] = self._load(stage)
        known = self._new[stage].get(name)
        if known is None and (old := self._old[stage].pop(name, None)) and old[0] == key:
            try:
                known = _Result(key, _unpacked(old[1]), old[1])
            except Exception:  # A damaged state only costs time.
                return False
        if known is None or known.key != key or (is_valid and not is_valid(known.value)):
            return False
        self._new[stage][name] = known
        return True

    def _load(self, stage: str) -> dict[str, tuple[object, bytes]]:
        if not self._state:
            return {}
        try:
            with open(os.path.join(self._state, _file_name(stage)), "rb") as stream:
                data, end = stream.read(), -len(self._seal(b""))
            if data[end:] != self._seal(memoryview(data)[:end]):
                return {}
            keys = _ValueUnpickler(parts := io.BytesIO(data)).load()
            return {name: (key, parts.read(int.from_bytes(parts.read(_LENGTH_BYTES)))) for name, key in keys}
        except Exception:  # So does a missing one.
            return {}


def _run(work: Callable[[SourceFile], T], files: Sequence[SourceFile], jobs: int) -> Iterator[tuple[T, bytes]]:
    """Each result, with its packed form if it came from a worker."""
    done = 0
    for value in pool.alone(lambda index: work(files[index]), [file.size for file in files], jobs):
        done += 1
        yield value, b""
    if done < len(files):
        for packed in pool.pooled(partial(_work_packed, work, files), range(done, len(files)), jobs):
            yield _unpacked(packed), packed
