"""Runs independent tasks, in a process pool where that pays."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

T = TypeVar("T")

# A forked worker starts at once, with all that its parent knows. Only on Linux is forking safe.
CAN_FORK = sys.platform == "linux"

_START_S = 0.015 if CAN_FORK else 0.4
_SAMPLE_S = 0.015
_MAX_WORKERS = 61  # what Windows allows
_CHUNKS_PER_WORKER = 16

_work: Callable[[int], Any]


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker(work: Callable[[int], Any]) -> None:
    import multiprocessing
    import signal
    import threading

    def end_with_parent() -> None:
        """A worker would wait forever if its parent were killed, and hold the build's pipes open."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    threading.Thread(target=end_with_parent, daemon=True).start()


def _call(index: int) -> Any:
    return _work(index)


@contextlib.contextmanager
def meanwhile(work: Callable[[], None], jobs: int) -> Iterator[None]:
    """Does `work` in a forked process while the block runs. With none, or to learn why it failed, it does it after."""
    child = None
    if sys.platform == "linux" and jobs > 1:
        with contextlib.suppress(OSError):
            child = os.fork()
    if child == 0:
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    try:
        yield
    finally:
        is_done = child is not None and os.waitpid(child, 0)[1] == 0
    if not is_done:
        work()


def alone(work: Callable[[int], T], weights: Sequence[int], jobs: int) -> Iterator[T]:
    """`work(0)`, `work(1)` and so on, until the measured pace says that a pool would finish the rest sooner."""
    left, done, start = sum(weights), 0, 0.0
    for index, weight in enumerate(weights):
        if jobs > 1 and done and (spent := time.process_time() - start) > _SAMPLE_S:
            count = len(weights) - index
            ahead = spent * max(left / done, count / (index - 1))  # Time goes with size for some, for others not.
            if ahead * (1 - 1 / min(jobs, count)) > 2 * _START_S:
                return
        yield work(index)
        left -= weight
        if index:
            done += weight
        else:  # The first task also pays for imports and shared tables.
            start = time.process_time()


def pooled(work: Callable[[int], T], indexes: range, jobs: int) -> Iterator[T]:
    """`work` on each index. Unless workers are forked, it must be picklable."""
    import gc
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    workers = min(jobs, len(indexes), _MAX_WORKERS)
    context = multiprocessing.get_context("fork" if CAN_FORK else "spawn")
    try:
        pool = ProcessPoolExecutor(workers, context, _start_worker, (work,))
    except (OSError, NotImplementedError):  # Some build sandboxes have no semaphores.
        yield from map(work, indexes)
        return
    gc.freeze()  # A worker's collector would copy every page that it shares with its parent.
    with pool:
        try:
            yield from pool.map(_call, indexes, chunksize=max(1, len(indexes) // (workers * _CHUNKS_PER_WORKER)))
        except BrokenExecutor:
            raise OSError("a worker process was killed; if memory ran out, use fewer with -j") from None
