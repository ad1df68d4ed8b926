"""Holds an object in a child process, so that a driver that crashes or hangs takes only that process with it."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import IO, Any, Self

_START = "import sys; sys.path[:] = sys.argv[1:]; from clspec.replay.worker import serve; serve()"
_START_TIMEOUT_S = 300.0
_EXIT_TIMEOUT_S = 5.0
_MOST_OUTPUT = 1 << 20


class WorkerLost(Exception):
    """The child crashed or hung. Its text completes "the driver ...", and `output` is what the child last printed."""

    def __init__(self, reason: str, output: str, hung: bool) -> None:
        super().__init__(reason)
        self.output, self.hung = output, hung


def _receive(stream: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    """Passes on each message of a stream, and None at its end."""
    try:
        with stream, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(stream))
    finally:
        messages.put(None)


def _send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def _ending(status: int) -> str:
    if status < 0:
        return f"crashed ({signal.strsignal(-status)})"
    return f"ended the process with status {status:#x}" if status > 255 else f"ended the process with status {status}"


class _Child:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="clspec-", ignore_cleanup_errors=True)
        self._log, self._taken = os.path.join(self._scratch.name, "output"), 0
        # The child's temporary files go where they are removed even if it is killed.
        variables = {**environment, "TMPDIR": self._scratch.name}
        with open(self._log, "ab") as log:
            command = [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, env=variables
            )
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=_receive, args=(self._process.stdout, self._replies), daemon=True).start()

    def ask(self, request: object, timeout: float | None) -> tuple[bool, Any]:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # The missing reply tells that it has gone.
            _send(self._process.stdin, request)
        try:
            reply: tuple[bool, Any] | None = self._replies.get(timeout=timeout)
        except queue.Empty:
            raise WorkerLost(f"did not finish in {timeout:g} s", self.output(), hung=True) from None
        if reply is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_TIMEOUT_S)
            raise WorkerLost(_ending(self._process.returncode or 0), self.output(), hung=False)
        return reply

    def output(self) -> str:
        """What was printed since this was last asked; of a great deal, the start and the end."""
        with open(self._log, "rb") as log:
            start, self._taken = self._taken, log.seek(0, os.SEEK_END)
            log.seek(start)
            head = log.read(min(self._taken - start, _MOST_OUTPUT))
            log.seek(max(log.tell(), self._taken - _MOST_OUTPUT))
            return (head + log.read(self._taken - log.tell())).decode(errors="replace")

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):  # A process inside a hung GPU driver may not die.
            self._process.wait(_EXIT_TIMEOUT_S)
        self._scratch.cleanup()


class Worker:
    """Stands for `factory(*arguments)` in a child process, which starts at the first call and again after a loss.

    In `env`, None removes a variable. Arguments, results and exceptions are pickled. One thread may use it at a time.
    """

    def __init__(
        self, factory: Callable[..., object], *arguments: object, env: Mapping[str, str | None] | None = None
    ) -> None:
        self._construction = factory, arguments
        merged = {**os.environ, **(env or {})}
        self._environment = {name: value for name, value in merged.items() if value is not None}
        self._child: _Child | None = None
        self._has_ended = False
        self.output = ""  # what the child, its driver and its kernels printed during the last call

    @property
    def is_running(self) -> bool:
        return self._child is not None

    def call(self, method: str, *arguments: object, timeout: float | None = None) -> Any:
        """Returns the method's result, or raises its exception or WorkerLost."""
        if self._has_ended:
            raise RuntimeError("the worker has ended")
        if self._child is None:
            self._child = _Child(self._environment)
            try:
                self._ask(self._child, self._construction, _START_TIMEOUT_S)
            except Exception:
                self.close()
                raise
        return self._ask(self._child, (method, arguments), timeout)

    def _ask(self, child: _Child, request: object, timeout: float | None) -> Any:
        try:
            succeeded, result = child.ask(request, timeout)
        except BaseException:
            self.close()
            raise
        self.output = child.output()
        if not succeeded:
            raise result
        return result

    def close(self) -> None:
        """Ends the child. A later call starts another."""
        child, self._child = self._child, None
        if child:
            child.stop()

    def end(self) -> None:
        """Ends the child for good. Any thread may call this, to stop the one that uses the worker."""
        self._has_ended = True
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _portable(error: Exception) -> Exception:
    """The exception with the child's traceback as a note, in a form that the parent can unpickle."""
    trace = traceback.format_exc()
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(str(error))
    error.add_note(trace)
    return error


def _watch(stream: IO[bytes], requests: queue.SimpleQueue[Any]) -> None:
    """The child ends with its parent, even while a kernel hangs."""
    try:
        _receive(stream, requests)
    except Exception:
        traceback.print_exc()
    os._exit(1)


def serve() -> None:
    """The child's main function. The first request makes the object, and the others call its methods."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    stream, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, loading a DLL may wait for a read of standard input.
    os.dup2(2, 1)  # A kernel's printf must not land among the replies.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    watcher = threading.Thread(target=_watch, args=(stream, requests), daemon=True)
    watcher.start()
    held = None
    for what, arguments in iter(requests.get, None):
        try:
            if held is None:
                held, result = what(*arguments), None
            else:
                result = getattr(held, what)(*arguments)
            _send(replies, (True, result))
        except Exception as error:
            _send(replies, (False, _portable(error)))
    watcher.join()
