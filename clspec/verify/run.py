"""Verifies captures: shares their programs among worker processes, and gathers the outcomes."""

import os
import queue
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from clspec.advice import command_line
from clspec.capture.model import Kind
from clspec.capture.reader import read_captures
from clspec.model import Diagnostic, InputError, Location, Size, items
from clspec.replay.worker import WorkerLost
from clspec.runtime import environment, libraries
from clspec.runtime.machines import own_machine
from clspec.targets.table import Listed, Table
from clspec.verify import oclgrind, patterns
from clspec.verify.examine import Examiner, combined
from clspec.verify.mirror import Mirror
from clspec.verify.replayer import Facts
from clspec.verify.results import Outcome, Request, Row, Verification
from clspec.verify.session import Session, Sessions
from clspec.workspace import Progress

_MOST_JOBS = 4
_MEMORY_PER_JOB = 8  # times the largest sample: two workers, each with copies to compare
# A replay is no run of the user's, whatever their shell has set.
_UNSET = dict.fromkeys(("CLSPEC_CAPTURE", "CLSPEC_RECORD", "CLSPEC_RUN_REPORT", "CLSPEC_DISABLE", "OCLGRIND_LOG"))


def _rows(kinds: Sequence[Kind], outcomes: Sequence[Outcome]) -> tuple[Row, ...]:
    """Each program that has the kernel must be verified, but one captured device is enough for it."""
    groups: dict[tuple[str, Size | None], list[tuple[Kind, Outcome]]] = defaultdict(list)
    for kind, outcome in zip(kinds, outcomes, strict=True):
        groups[kind.kernel, kind.size].append((kind, outcome))
    rows = []
    for (kernel, size), group in groups.items():
        by_program = defaultdict(list)
        for kind, outcome in group:
            by_program[kind.program.name, kind.uneven].append(outcome)
        outcome = combined([combined(each, True) for each in by_program.values()], False)
        totals = [kind.totals for kind, _ in group]
        rows.append(Row(kernel, size, sum(t.launches for t in totals), sum(t.nanoseconds for t in totals), outcome))
    return tuple(sorted(rows, key=lambda row: (row.kernel, items(row.size or (0, 0, 0)), row.size)))


def _tuning_unused(rows: Sequence[Row], table: Table | None, request: Request) -> list[Diagnostic]:
    """A tuned copy that does not fit costs only its gain, so nothing else would show it."""
    tuned = {each.name for each in table.kernels if each.is_tuned} if table else set()
    served = {row.kernel for row in rows if "_clspec_tuned_" in row.outcome.ran}
    if not (unused := sorted((tuned - served) & {row.kernel for row in rows if row.outcome.ran})):
        return []
    message = f"its tuned copies of {', '.join(map(repr, unused))} served none of the replayed launches"
    again = command_line(["clspec", "tune", *request.captures, "-o", "tuning.toml", "--fresh"])
    fix = f"unless they are meant for another device or input, run `{again}` here, and give that file to `clspec gen`"
    return [Diagnostic("tuning-unused", "note", Location(request.build or ""), message, fix=fix)]


def _limit_unraised(rows: Sequence[Row], kinds: Sequence[Kind], table: Table | None, build: str) -> list[Diagnostic]:
    """A replay makes the captured launch. The program itself asks first, and this device would tell it less."""
    asking = {(kind.kernel, kind.size) for kind in kinds if kind.totals.asked_limit}
    lowered = [row.title for row in rows if row.outcome.is_refused_bare and (row.kernel, row.size) in asking]
    if not (lowered and table and table.limit_advice):
        return []
    message = (
        f"the program asks for the largest group before it launches {', '.join(lowered)}; "
        "told less by this device, it may stop, or make other launches than were verified"
    )
    fix = f"{table.limit_advice}, and run `clspec gen` again"
    return [Diagnostic("sized-by-limit", "warning", Location(build), message, fix=fix)]


class _Run:
    def __init__(self, request: Request, kinds: Sequence[Kind], table: Table | None, progress: Progress) -> None:
        self._request, self._kinds, self._progress = request, kinds, progress
        self._mirror = Mirror(table) if table else None
        self._listed: dict[str, list[Listed]] = defaultdict(list)
        for each in table.kernels if table else ():
            self._listed[each.name].append(each)
        layer = libraries.find(libraries.LAYER, request.build, own_machine())
        common = _UNSET | oclgrind.environment(request.device)
        self._served = common | environment.loading(layer, environment.Settings()) | {"CLSPEC_LOG": "launches"}
        self._bare = common | {"CLSPEC_DISABLE": "1"}
        self._sessions: list[Session] = []
        self.examiners: list[Examiner] = []
        self._idle: queue.SimpleQueue[Examiner] = queue.SimpleQueue()
        self._done, self._lock = 0, threading.Lock()

    def _advance(self) -> None:
        with self._lock:
            self._done += 1
            self._progress("verifying", self._done, len(self._kinds))

    def _add_examiner(self) -> Session:
        sessions = Sessions(
            Session(self._request, self._served, bare=False),
            Session(self._request, self._bare, bare=True),
            Session(self._request, self._served | {"CLSPEC_ON_DEMAND": "refused"}, bare=False),
        )
        self._sessions += sessions
        self.examiners.append(Examiner(self._request, sessions, self._mirror, self._listed, self._advance))
        self._idle.put(self.examiners[-1])
        return sessions.served

    def start(self) -> Facts:
        try:
            return self._add_examiner().facts()
        except WorkerLost as lost:
            message = f"the driver {lost} while it started\n{lost.output[-2000:]}".strip()
            raise InputError("device-missing", Location(""), message) from None

    def _program(self, kinds: Sequence[Kind]) -> tuple[list[Outcome], list[Diagnostic]]:
        examiner = self._idle.get()
        try:
            return examiner.program(kinds)
        finally:
            self._idle.put(examiner)

    def _jobs(self, facts: Facts) -> int:
        """Compiling takes most of the time, and drivers compile in parallel only in separate processes."""
        largest = max((sum(b.size for b in s.memory) for kind in self._kinds for s in kind.samples), default=0)
        return self._request.jobs or min(
            _MOST_JOBS, os.cpu_count() or 1, facts.memory // (_MEMORY_PER_JOB * largest + 1)
        )

    def examine(self, facts: Facts) -> tuple[tuple[Row, ...], list[Diagnostic]]:
        programs = defaultdict(list)
        for kind in self._kinds:
            programs[kind.program.name].append(kind)
        jobs = max(1, min(self._jobs(facts), len(programs)))
        for _ in range(jobs - 1):
            self._add_examiner()
        pool = ThreadPoolExecutor(jobs)
        try:
            results = list(pool.map(self._program, programs.values()))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        kinds = [kind for group in programs.values() for kind in group]
        outcomes = [outcome for group, _ in results for outcome in group]
        return _rows(kinds, outcomes), list(dict.fromkeys(each for _, found in results for each in found))

    def close(self) -> None:
        for session in self._sessions:
            session.end()


def verify(request: Request, table: Table | None, progress: Progress) -> Verification:
    environment.check_on_demand()
    capture = read_captures(request.captures)
    kinds = [kind for kind in capture.kinds if patterns.is_wanted(kind, request)]
    run = _Run(request, kinds, table, progress)
    try:
        facts = run.start()
        rows, found = run.examine(facts)
    finally:
        run.close()
    launched, listed = (
        {kind.kernel for kind in capture.kinds},
        {each.name for each in table.kernels} if table else set(),
    )
    return Verification(
        request,
        facts.identity,
        tuple(dict.fromkeys(kind.device.name for kind in capture.kinds)),
        rows,
        len({(kind.kernel, kind.size) for kind in capture.kinds}) - len(rows),
        tuple(sorted(listed - launched)),
        (
            *capture.diagnostics,
            *patterns.unused(capture.kinds, request),
            *found,
            *_tuning_unused(rows, table, request),
            *_limit_unraised(rows, kinds, table, request.build or ""),
        ),
        tuple(sorted({name for each in run.examiners for name in each.left_out})),
        tuple(sorted(listed & launched - {row.kernel for row in rows})),
    )
