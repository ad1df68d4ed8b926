"""Runs samples in a worker process, and tells what became of each, also when the driver crashes or hangs."""

import contextlib
import re
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, cast

from clspec.capture.model import Kind, Program, Sample
from clspec.device import BuildError
from clspec.model import InputError, Location
from clspec.replay.launch import LaunchError
from clspec.replay.storage import NotReplayable
from clspec.replay.worker import Worker, WorkerLost
from clspec.verify import oclgrind
from clspec.verify.replayer import Concessions, Facts, Replayer, Trial
from clspec.verify.results import Request, Route

_ROUTE = re.compile(r"^clspec: launch '.*' route=(original|copy|variant|refused) ran=(\S*)", re.M)
_SLOWER = 100  # than the captured device this one may be, on top of the timeout
_SLOWER_SIMULATED = 100_000
_PATIENCE = 10  # timeouts, for a build or a comparison
_SPARE_S = 1.0  # for runs that are not needed, but may show a race
_FEWEST_RUNS, _MOST_RUNS = 3, 50  # of a sample that does not agree


class Unserved(InputError):
    """Launches do not go through a dispatcher that says how it serves them, so nothing can be verified."""


class Attempt(NamedTuple):
    """At most one of `refusal`, `failure` and `obstacle` is set."""

    route: Route | None = None
    ran: str = ""
    trial: Trial | None = None
    refusal: str = ""  # the driver's error
    failure: str = ""  # how the driver crashed, hung or faulted
    obstacle: str = ""  # why it could not be tried
    output: str = ""  # of the driver and the dispatcher, during the first launch

    @property
    def was_taken(self) -> bool | None:
        """Whether the driver accepted the launch; None if it was never asked."""
        return None if self.obstacle or self.route is None else not self.refusal


class Session:
    """One program at a time on the requested device: through the dispatcher or, as `bare`, without it."""

    def __init__(self, request: Request, environment: Mapping[str, str | None], bare: bool) -> None:
        self._timeout, self._build, self._is_bare = request.timeout, request.build, bare
        self.is_simulated = oclgrind.is_named(request.device)
        self._worker = Worker(Replayer, request.device, request.criteria, not bare, env=environment)
        self._wanted: tuple[Program, Mapping[str, bytes], str] | None = None
        self._built: object = None

    def close(self) -> None:
        self._worker.close()

    def end(self) -> None:
        self._worker.end()

    def facts(self) -> Facts:
        facts: Facts = self._worker.call("facts")
        return facts

    def choose(self, program: Program, replaced: Mapping[str, bytes], options: str = "") -> None:
        """It is built when it is first needed, and again after the worker was lost."""
        self._wanted = program, replaced, options

    @property
    def replaced(self) -> Mapping[str, bytes]:
        assert self._wanted
        return self._wanted[1]

    @contextlib.contextmanager
    def edited(self, replaced: Mapping[str, bytes]) -> Iterator[None]:
        """For a while, the chosen program has this text."""
        assert self._wanted
        chosen, self._wanted = self._wanted, (self._wanted[0], replaced, self._wanted[2])
        try:
            yield
        finally:
            self._wanted = chosen

    def build(self) -> Concessions:
        """As `Replayer.build`. Raises BuildError or WorkerLost."""
        assert self._wanted
        if self._built is not self._wanted or not self._worker.is_running:
            self._built = None
            self._concessions: Concessions = self._slowly("build", *self._wanted)
            self._built = self._wanted
        return self._concessions

    def _slowly(self, method: str, *arguments: object) -> Any:
        return self._worker.call(method, *arguments, timeout=self._timeout * _PATIENCE)

    def _served(self, output: str, kind: Kind) -> Attempt:
        """A launch that the dispatcher did not log is one that never came back."""
        if found := _ROUTE.findall(output):
            return Attempt(cast(Route, found[-1][0]), found[-1][1], output=output)
        return Attempt("original" if self._is_bare else None, kind.kernel, output=output)

    def _launch(self, kind: Kind, timeout: float, *call: Any) -> Attempt:
        try:
            self._worker.call(*call, timeout=timeout)
        except LaunchError as error:
            attempt = self._served(self._worker.output, kind)
            if not error.has_started:
                return attempt._replace(route="refused", ran="", refusal=str(error))
            self.close()
            return attempt._replace(failure=f"reported {error}")
        except WorkerLost as lost:
            return self._served(lost.output, kind)._replace(failure=str(lost))
        attempt = self._served(self._worker.output, kind)
        if attempt.route is None:
            message = "the dispatcher did not report a launch; an older `clspec gen` may have written it"
            raise Unserved("table-unreadable", Location(self._build or ""), message)
        return attempt

    def offer(self, kind: Kind) -> Attempt:
        """Finds out how a launch would be served, and does not run it."""
        try:
            self.build()
            return self._launch(kind, self._timeout * _PATIENCE, "offer", kind)
        except (NotReplayable, BuildError, WorkerLost) as error:
            return Attempt(obstacle=str(error))

    def attempt(self, kind: Kind, sample: Sample, judged: bool = True, thorough: bool = False) -> Attempt:
        """Runs a sample once, or if it is `judged` as often as it takes to tell whether it varies."""
        slower = _SLOWER_SIMULATED if self.is_simulated else _SLOWER
        timeout = self._timeout + round(slower * (sample.nanoseconds or 0) / 1e9)
        first = Attempt()
        try:
            self.build()
            self._slowly("load", kind, sample)
            first = self._launch(kind, timeout, "run")
            if limitation := oclgrind.limitation(first.output):
                return Attempt(obstacle=limitation)
            if first.refusal or first.failure or not judged:
                return first
            trial, runs, deadline = self._slowly("judge"), 1, time.monotonic() + _SPARE_S
            while _calls_for_more(trial, runs, time.monotonic() < deadline, thorough):
                again = self._launch(kind, timeout, "run")
                if again.refusal or again.failure:
                    return again
                trial, runs = self._slowly("judge"), runs + 1
            return first._replace(trial=trial)
        except (NotReplayable, BuildError) as error:
            return Attempt(obstacle=str(error))
        except WorkerLost as lost:
            return first._replace(failure=str(lost), output=lost.output)

    def with_results(self, sample: Sample) -> Sample:
        """The sample with the memory that the last attempt left as its `after`. Valid until the next is asked for."""
        saved = self._slowly("save")
        return sample._replace(memory=tuple(b._replace(after=s) for b, s in zip(sample.memory, saved, strict=True)))


class Sessions(NamedTuple):
    """Each starts its worker only if it is used."""

    served: Session  # as the application would run
    bare: Session  # without the dispatcher
    uncopied: Session  # through the dispatcher, with variants and no copies


def _calls_for_more(trial: Trial, runs: int, has_time: bool, thorough: bool) -> bool:
    if trial.result == "differs" or (thorough and trial.result != "unstable"):
        return runs < _FEWEST_RUNS or (has_time and runs < _MOST_RUNS)
    return trial.result != "unstable" and runs < 2
