"""Tells whether a difference is the doing of the device, the kernel, a copy or an edit."""

import contextlib
from typing import NamedTuple

from clspec.capture.model import Kind, Sample
from clspec.replay.worker import WorkerLost
from clspec.verify.probes import Probe, probes
from clspec.verify.results import Mismatch
from clspec.verify.session import Attempt, Session, Sessions


class Fault(NamedTuple):
    """The original's result depends on something that OpenCL leaves unspecified."""

    array: str  # the `__local` array that it reads before writing; if none, it is the order of work-items
    changed: Mismatch


class Cause(NamedTuple):
    note: str
    is_suspect: bool = False  # the captured original does better on this device than what was served
    is_device: bool = False  # the captured original gives this result here too
    fault: Fault | None = None


class _Control(NamedTuple):
    session: Session
    title: str
    attempt: Attempt


def _agrees(attempt: Attempt) -> bool:
    return bool(attempt.trial and not attempt.trial.mismatches)


def _control(sessions: Sessions, kind: Kind, sample: Sample, judged: bool, may_use_variant: bool) -> _Control:
    """Runs the captured original here: bare or, where that is refused, with nothing but its size allowed."""
    attempt = sessions.bare.attempt(kind, sample, judged, thorough=True)
    if not (attempt.refusal and may_use_variant):
        return _Control(sessions.bare, "the captured original", attempt)
    attempt = sessions.uncopied.attempt(kind, sample, judged, thorough=True)
    return _Control(sessions.uncopied, "a variant of the captured original", attempt)


def _served_against(sessions: Sessions, kind: Kind, sample: Sample, control: _Control) -> Attempt:
    try:
        return sessions.served.attempt(kind, control.session.with_results(sample))
    except WorkerLost:
        return Attempt()


def _changed_by(probe: Probe, session: Session, kind: Kind, sample: Sample) -> tuple[Mismatch, ...]:
    """The arguments in which the probe's two forms differ, each of them steadily."""
    with session.edited(probe.first):
        attempt = session.attempt(kind, sample, judged=False)
        if not attempt.was_taken or attempt.failure:
            return ()
        reference = session.with_results(sample)
        if not _agrees(session.attempt(kind, reference)):
            return ()
    with session.edited(probe.second):
        trial = session.attempt(kind, reference).trial
    return tuple(each for each in trial.mismatches if not each.varies) if trial else ()


def _find_fault(session: Session, kind: Kind, sample: Sample, served: Attempt) -> Fault | None:
    """One that changes an argument in which the served launch differs. A simulator reports such faults itself."""
    if not served.trial or session.is_simulated:
        return None
    wrong = {each.argument for each in served.trial.mismatches}
    with contextlib.suppress(WorkerLost):
        for probe in probes(kind, sample, session.replaced):
            for changed in _changed_by(probe, session, kind, sample):
                if changed.argument in wrong:
                    return Fault(probe.array, changed)
    return None


def find_hidden_difference(sessions: Sessions, kind: Kind, sample: Sample) -> tuple[Attempt, Cause] | None:
    """Compares a copy whose result is only close with the original on this device.

    Another device's rounding moves the large values of a buffer by more than its small ones are worth, and so can hide
    a copy that gets those wrong.
    """
    control = _control(sessions, kind, sample, judged=False, may_use_variant=True)
    if control.attempt.route not in ("original", "variant") or control.attempt.failure:
        return None
    served = _served_against(sessions, kind, sample, control)
    if not served.trial or served.trial.result != "differs":
        return None
    return served, Cause(f"that is what {control.title} gives on this device, so the cause is the copy", True)


def find_cause(sessions: Sessions, kind: Kind, sample: Sample, served: Attempt, edits: str) -> Cause:
    is_original = served.route in (None, "original")
    if is_original and not edits and not (served.trial and served.trial.result == "differs"):
        return Cause("no copy was involved")
    own = "what clspec adds to its program" if is_original else f"the {served.route} {served.ran}"
    suspect = f"the edit at {edits}" if edits else own
    judged = all(block.after for block in sample.memory)
    control = _control(sessions, kind, sample, judged, may_use_variant=bool(edits) or served.route == "copy")
    _, original, attempt = control
    if attempt.failure:
        return Cause(f"with {original}, the driver {attempt.failure}")
    if not attempt.trial or (attempt.route == "copy" and not edits):
        return Cause(f"the original cannot run here, so the cause may be the device or {suspect}")
    if attempt.trial.result == "unstable":
        return Cause(f"{original} varies on this device too")
    is_same = not _agrees(attempt) and _agrees(_served_against(sessions, kind, sample, control))
    fault = None if edits and not is_same else _find_fault(control.session, kind, sample, served)
    if is_same:
        note = f"{original} gives the same result on this device, so the cause is not {suspect}"
        return Cause(note, is_device=True, fault=fault)
    if not _agrees(attempt):
        return Cause(f"{original} gives yet another result on this device, and does not vary", True, fault=fault)
    blame = f"the cause is {suspect}" + ", or a fault of the kernel's that it brings out" * bool(fault)
    return Cause(f"{original} gives the right result on this device, so {blame}", True, fault=fault)
