"""Builds copies in several processes at once. Threads would not do: NVIDIA's compiler takes one build at a time."""

import queue
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from clspec.capture.model import Program
from clspec.device import BuildError
from clspec.model import Copy, Kernel
from clspec.replay.worker import Worker, WorkerLost
from clspec.tune.builder import Binary, Builder

LONGEST_BUILD_S = 300
_LARGEST_BATCH = 8
# A worker must not load the dispatcher, nor add to a capture.
BARE = {"OPENCL_LAYERS": None, "CLSPEC_CAPTURE": None, "CLSPEC_RECORD": None, "OPENBLAS_NUM_THREADS": "1"}


class Builders:
    """Any thread may call it. A process starts when it is first needed."""

    def __init__(self, wanted: str) -> None:
        self._wanted = wanted
        self._workers: list[Worker] = []
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        self.grow(1)

    def grow(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count)
        while len(self._workers) < count:
            self._workers.append(Worker(Builder, self._wanted, env=BARE))
            self._idle.put(self._workers[-1])

    def call(self, method: str, *arguments: object, timeout: float = LONGEST_BUILD_S) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(method, *arguments, timeout=timeout)
        finally:
            self._idle.put(worker)

    def build(
        self, program: Program, definition: Kernel, copies: Sequence[Copy], timeout: float
    ) -> dict[Copy, Binary | Exception]:
        """Each copy's binary, or why it has none. A build costs less for each copy the more it holds."""

        def built(batch: Sequence[Copy]) -> dict[Copy, Binary | Exception]:
            try:
                return dict.fromkeys(batch, self.call("build", program, definition, batch, timeout=timeout))
            except (BuildError, WorkerLost) as error:
                if len(batch) == 1:
                    return {batch[0]: error}
                # Halving would wait for the same hang again and again.
                count = len(batch) if isinstance(error, WorkerLost) and error.hung else 2
            return {copy: binary for start in range(count) for copy, binary in built(batch[start::count]).items()}

        count = max(min(len(copies), self._idle.qsize()), -(-len(copies) // _LARGEST_BATCH))
        results = self._threads.map(lambda start: built(copies[start::count]), range(count))
        return {copy: binary for result in results for copy, binary in result.items()}

    def close(self) -> None:
        for worker in self._workers:
            worker.end()
