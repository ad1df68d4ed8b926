"""The paragraph and the exit status with which a verification ends."""

from collections import Counter
from collections.abc import Iterable, Sequence

from clspec.diagnostics import count
from clspec.verify.results import Route, Row, Verification

_MOST_NAMED = 5
_ROUTES: dict[Route, str] = {
    "original": "by the original",
    "copy": "by a copy",
    "variant": "by a variant built on demand",
}


def _named(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _titles(rows: Iterable[Row]) -> str:
    return _named([row.title for row in rows])


def _with(verification: Verification, result: str) -> list[Row]:
    return [row for row in verification.rows if row.outcome.result == result]


def _agreeing(verification: Verification) -> list[Row]:
    return [row for row in verification.rows if row.outcome.result in ("identical", "close")]


def _refused(verification: Verification) -> list[Row]:
    return [row for row in verification.rows if row.outcome.route == "refused"]


def failures(verification: Verification, strict: bool) -> list[str]:
    """Why it fails. None means that it passes."""
    differing, refused = _with(verification, "differs"), _refused(verification)
    told = ("result-differs", "launch-refused")
    found = [each for each in verification.all_diagnostics if each.code not in told]
    errors = sorted(
        {each.code for each in found if each.severity == "error" or (strict and each.severity == "warning")}
    )
    was_compared = bool(differing) or any(not row.outcome.is_idle for row in _agreeing(verification))
    reasons = (
        differing and count(len(differing), "result differs", "results differ"),
        refused and count(len(refused), "launch stays refused", "launches stay refused"),
        errors and f"it found {_named(errors)}",
        not was_compared and "nothing was compared",
        strict and was_compared and _with(verification, "not-replayed") and "not everything was replayed",
    )
    return [reason for reason in reasons if isinstance(reason, str)]


def _observed(verification: Verification) -> str:
    rows = verification.rows
    skipped = f", besides {verification.skipped:,} left out as asked" if verification.skipped else ""
    if not rows:
        return f"The capture has no launch to verify{skipped}."
    launches = count(sum(row.launches for row in rows), "launch", "launches")
    kernels = count(len({row.kernel for row in rows}), "kernel")
    pairs, devices = count(len(rows), "pair"), _named(verification.captured_on)
    return f"The capture has {launches} of {kernels} on {devices}, in {pairs} of kernel and size{skipped}."


def _service(verification: Verification) -> str:
    rows, refused = verification.rows, _refused(verification)
    bare = sum(bool(row.outcome.is_refused_bare) for row in rows)
    routes = Counter(row.outcome.route for row in rows)
    served = ", ".join(f"{routes[route]:,} {words}" for route, words in _ROUTES.items() if routes[route])
    sentences = (
        f"Without clspec, {verification.device['device']} refuses {bare:,} of them.",
        served and f"Served: {served}.",
        refused and f"Still refused: {_titles(refused)}.",
    )
    return " ".join(each for each in sentences if isinstance(each, str) and each)


def _agreement(verification: Verification) -> str:
    identical, close = _with(verification, "identical"), _with(verification, "close")
    worst = max((row.outcome.error for row in close), default=0)
    within = f", {len(close):,} within the tolerance" + f" (largest error {worst:.1e})" * bool(worst) if close else ""
    agreeing = len(identical) + len(close)
    detail = f": {len(identical):,} bit for bit{within}" if agreeing else ""
    verb = "agrees" if 1 in (agreeing, len(verification.rows)) else "agree"
    sentences = [f"{agreeing:,} of {count(len(verification.rows), 'result')} {verb}{detail}."]
    idle, differing = [row for row in _agreeing(verification) if row.outcome.is_idle], _with(verification, "differs")
    groups = {
        "Agreeing, but on samples that change no memory": idle,
        "Different": [row for row in differing if not row.outcome.is_device],
        "Different on this device with or without clspec": [row for row in differing if row.outcome.is_device],
        "Varying from run to run": _with(verification, "unstable"),
    }
    sentences += [f"{lead}: {_titles(rows)}." for lead, rows in groups.items() if rows]
    left = [row for row in _with(verification, "not-replayed") if row.outcome.route != "refused"]
    for reason, _ in Counter(row.outcome.reason for row in left).most_common(_MOST_NAMED):
        rows = [row for row in left if row.outcome.reason == reason]
        sentences.append(f"Not replayed, because {reason}: {_titles(rows)}.")
    return " ".join(sentences)


def _coverage(verification: Verification) -> str:
    build, idle = verification.request.build, verification.never_ran
    if build is None:
        return "No table was used; to verify the copies, give `-b` the folder that `clspec gen` wrote."
    left, files = verification.not_chosen, verification.unverified_files
    sentences = (
        idle and f"{count(len(idle), 'kernel')} of {build} never ran: {_named(idle)}.",
        left
        and f"{count(len(left), 'kernel')} of {build} {'was' if len(left) == 1 else 'were'} left out: {_named(left)}.",
        files and f"Not verified, since other text was replayed: {_named(files)}.",
    )
    chosen = " at the chosen sizes" * bool(verification.skipped)
    return " ".join(each for each in sentences if isinstance(each, str)) or f"Every kernel of {build} ran{chosen}."


def paragraph(verification: Verification, strict: bool) -> str:
    reasons = failures(verification, strict)
    uncompared = len(_with(verification, "unstable") + _with(verification, "not-replayed"))
    files = len(verification.unverified_files)
    gaps = [f"{count(uncompared, 'result')} not compared"] * bool(uncompared)
    gaps += [f"{count(files, 'file')} not verified"] * bool(files)
    passed = f"Passed, with {' and '.join(gaps)}." if gaps else "Passed."
    verdict = f"Failed: {'; '.join(reasons)}." if reasons else passed
    middle = [_service(verification), _agreement(verification)] if verification.rows else []
    return " ".join([verdict, _observed(verification), *middle, _coverage(verification)])
