"""Tells whether a difference is the device's doing, or that of a copy or an edit."""

from typing import NamedTuple

from clspec.capture.model import Kind, Sample
from clspec.replay.worker import WorkerLost
from clspec.verify.session import Attempt, Sessions


class Cause(NamedTuple):
    note: str
    is_suspect: bool = False  # the captured original does better on this device than what was served


def _agrees(attempt: Attempt) -> bool:
    return bool(attempt.trial and not attempt.trial.mismatches)


def find_cause(sessions: Sessions, kind: Kind, sample: Sample, served: Attempt, edits: str) -> Cause:
    """Runs the captured original here: bare or, where that is refused, with nothing but its size allowed."""
    if served.route in (None, "original") and not edits:
        return Cause("no copy was involved")
    suspect = f"the edit at {edits}" if edits else f"the {served.route} {served.ran}"
    judged = all(block.after for block in sample.memory)
    session, original = sessions.bare, "the captured original"
    control = session.attempt(kind, sample, judged, thorough=True)
    if control.refusal and (edits or served.route == "copy"):
        session, original = sessions.uncopied, "a variant of the captured original"
        control = session.attempt(kind, sample, judged, thorough=True)
    if control.failure:
        return Cause(f"with {original}, the driver {control.failure}")
    if not control.trial or (control.route == "copy" and not edits):
        return Cause(f"the original cannot run here, so the cause may be the device or {suspect}")
    if _agrees(control):
        return Cause(f"{original} gives the right result on this device, so the cause is {suspect}", True)
    if control.trial.result == "unstable":
        return Cause(f"{original} varies on this device too")
    try:
        is_alike = _agrees(sessions.served.attempt(kind, session.with_results(sample)))
    except WorkerLost:
        is_alike = False
    if is_alike:
        return Cause(f"{original} gives the same result on this device, so the cause is not {suspect}")
    return Cause(f"{original} gives yet another result on this device")
