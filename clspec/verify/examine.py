"""Verifies the launches of one captured program, and looks for the cause of each difference."""

from collections.abc import Callable, Mapping, Sequence
from typing import get_args

from clspec.capture.model import Kind, Program, Sample
from clspec.device import BuildError
from clspec.model import Assumptions, Copy, Diagnostic, InputError, Location
from clspec.replay.worker import WorkerLost
from clspec.targets.table import Listed
from clspec.verify.causes import Cause, find_cause, find_hidden_difference
from clspec.verify.edits import edits, without_copies
from clspec.verify.findings import Findings, edited, not_building, not_verified
from clspec.verify.mirror import Mirror
from clspec.verify.replayer import Concessions
from clspec.verify.results import Outcome, Request, Result, Route
from clspec.verify.session import Attempt, Sessions, Unserved

_NO_REFERENCE = "the original ran neither in the capture nor here, so there is nothing to compare with"


def has_failed(outcome: Outcome) -> bool:
    return any(each.severity == "error" for each in outcome.diagnostics)


def combined(outcomes: Sequence[Outcome], are_alternatives: bool) -> Outcome:
    """The worst of them. If they `are_alternatives`, as samples are, one that was compared is enough."""
    counted = [each for each in outcomes if each.result != "not-replayed" or has_failed(each)]
    worst = max((are_alternatives and counted) or outcomes, key=lambda each: get_args(Result).index(each.result))
    served = max(outcomes, key=lambda each: ((None, *get_args(Route)).index(each.route), len(each.ran)))
    bare = {each.is_refused_bare for each in outcomes}
    found = (diagnostic for each in (worst, *outcomes) for diagnostic in each.diagnostics)
    idle = [each.is_idle for each in outcomes if each.samples]
    # One finding of a kind says it all, but for Oclgrind's, which name different lines.
    distinct: dict[object, Diagnostic] = {}
    for each in found:
        distinct.setdefault(each if each.code in ("data-race", "kernel-fault") else each.code, each)
    return worst._replace(
        route=served.route,
        ran=served.ran,
        is_refused_bare=True if True in bare else False if False in bare else None,
        samples=sum(each.samples for each in outcomes),
        error=max(each.error for each in outcomes),
        diagnostics=tuple(distinct.values()),
        is_idle=bool(idle) and all(idle),
        is_device=worst.is_device and all(each.is_device for each in outcomes if each.result == "differs"),
    )


def distinct_samples(kind: Kind) -> list[Sample]:
    """Runs that repeat each other leave equal samples. The original's own come first."""

    def key(sample: Sample) -> object:
        memory = tuple((block.before.names, block.after and block.after.names) for block in sample.memory)
        return sample.global_size, sample.offset, sample.route, sample.arguments, memory

    return sorted(
        {key(each): each for each in kind.samples[::-1]}.values(), key=lambda s: (s.route != "original", s.launch)
    )


class Examiner:
    def __init__(
        self,
        request: Request,
        sessions: Sessions,
        mirror: Mirror | None,
        listed: Mapping[str, Sequence[Listed]],
        advance: Callable[[], None],
    ) -> None:
        self._request, self._sessions, self._served, self._bare = request, sessions, sessions.served, sessions.bare
        self._mirror, self._listed, self._advance = mirror, listed, advance
        self._edits: tuple[Location, ...] = ()  # those that the served program has
        self.left_out: set[str] = set()  # the files whose present text is not shown to be the one replayed
        self._accepts_bare: dict[object, bool | None] = {}

    def _findings(self, kind: Kind) -> Findings:
        listed = self._listed.get(kind.kernel, ())
        places = {each.where for each in listed if not each.where.file.startswith("captured/")}
        return Findings(self._request, kind, places.pop() if len(places) == 1 else Location(""))

    def _build(self, program: Program, kinds: Sequence[Kind]) -> tuple[Concessions, list[Diagnostic]]:
        """With the edits since the capture, if those build. The findings are about those edits."""
        plain = without_copies(program) if self._mirror else {}
        self._bare.choose(program, plain)
        self._sessions.uncopied.choose(program, plain, "-DCLSPEC_NO_COPIES")
        self._served.choose(program, plain)
        self._edits = ()
        if not self._mirror:
            return self._served.build(), []
        found = edits(self._mirror, program, {kind.kernel for kind in kinds}, min(kind.started for kind in kinds))
        if self._request.as_captured:
            self.left_out.update(where.file for where in (*found.places, *found.doubts))
            return self._served.build(), []
        self.left_out.update(where.file for where in found.doubts)
        findings = [not_verified(where, doubt) for where, doubt in found.doubts.items()]
        if found.places:
            self._served.choose(found.program, plain | found.replaced)
            try:
                concessions, self._edits = self._served.build(), found.places
            except BuildError as error:
                self.left_out.update(where.file for where in found.places)
                findings += [not_building(where, error.log) for where in found.places]
                self._served.choose(program, plain)
            else:
                return concessions, [*findings, *map(edited, found.places)]
        return self._served.build(), findings

    def program(self, kinds: Sequence[Kind]) -> tuple[list[Outcome], list[Diagnostic]]:
        """An outcome for each kind of one program, and findings about the program."""
        program = kinds[0].program
        try:
            concessions, notes = self._build(program, kinds)
        except (BuildError, WorkerLost, InputError) as error:
            for _ in kinds:
                self._advance()
            return [self._unbuilt(kinds[0], error)] * len(kinds), []
        notes += self._findings(kinds[0]).conceded(concessions)
        return [self._kind(kind) for kind in kinds], notes

    def _unbuilt(self, kind: Kind, error: BuildError | WorkerLost | InputError) -> Outcome:
        program = kind.program
        if isinstance(error, InputError):
            return Outcome(None, "not-replayed", reason="the capture is damaged", diagnostics=(error.diagnostic,))
        if not program.units:
            return Outcome(None, "not-replayed", reason=f"its program has no source: {program.reason}")
        log = error.log if isinstance(error, BuildError) else f"error: the compiler {error}\n{error.output}"
        if not all(unit.complete for unit in program.units):
            log = f"error: the capture may lack a file that the program includes\n{log}"
        finding = self._findings(kind).not_built(log)
        return Outcome("refused", "not-replayed", reason="its program does not build", diagnostics=(finding,))

    def _kind(self, kind: Kind) -> Outcome:
        self._accepts_bare.clear()
        outcomes: list[Outcome] = []
        for sample in distinct_samples(kind):
            try:
                outcomes.append(self._sample(kind, sample))
            except Unserved:
                raise
            except InputError as error:
                reason = "the capture is damaged"
                outcomes.append(Outcome(None, "not-replayed", reason=reason, diagnostics=(error.diagnostic,)))
            if has_failed(outcomes[-1]):
                break
        if not any(each.route for each in outcomes):
            outcomes.append(self._offered(kind))
        self._advance()
        return combined(outcomes, are_alternatives=True)

    def _offered(self, kind: Kind) -> Outcome:
        attempt = self._served.offer(kind)
        reason = attempt.obstacle if not kind.unsampled else "; ".join(kind.unsampled)
        outcome = self._outcome(kind, attempt, lambda: self._bare.offer(kind).was_taken)
        return outcome if attempt.refusal else outcome._replace(reason=reason or "the capture has no sample of it")

    def _outcome(self, kind: Kind, attempt: Attempt, is_taken_bare: Callable[[], bool | None]) -> Outcome:
        """How it was served, with no result yet."""
        findings = self._findings(kind)
        if attempt.refusal:
            return Outcome(
                "refused", "not-replayed", "", True, "it is refused", diagnostics=(findings.refused(attempt),)
            )
        if attempt.route is None:
            return Outcome(None, "not-replayed", reason=attempt.obstacle)
        taken = attempt.route == "original" or is_taken_bare()
        name = Copy(kind.kernel, Assumptions(kind.size)).name
        has_copy = (
            attempt.route != "copy"
            and not kind.uneven
            and any(name in each.copies for each in self._listed.get(kind.kernel, ()))
        )
        unused = (findings.copy_unused(name, attempt),) if has_copy else ()
        return Outcome(
            attempt.route, "not-replayed", attempt.ran, None if taken is None else not taken, diagnostics=unused
        )

    def _is_taken_bare(self, kind: Kind, sample: Sample) -> bool | None:
        if sample.global_size not in self._accepts_bare:
            attempt = self._bare.attempt(kind, sample, judged=False)
            self._accepts_bare[sample.global_size] = attempt.was_taken
        return self._accepts_bare[sample.global_size]

    def _reference(self, kind: Kind, sample: Sample) -> Sample | None:
        """A sample whose `after` is the work of the original: on the captured device, or else on this one."""
        if sample.route == "original" and all(block.after for block in sample.memory):
            return sample
        attempt = self._bare.attempt(kind, sample, judged=False)
        self._accepts_bare[sample.global_size] = attempt.was_taken
        if attempt.was_taken and not attempt.failure:
            try:
                return self._bare.with_results(sample)
            except WorkerLost:
                pass
        return None

    def _sample(self, kind: Kind, captured: Sample) -> Outcome:
        reference = self._reference(kind, captured)
        sample = reference or captured
        attempt = self._served.attempt(kind, sample, judged=all(block.after for block in sample.memory))
        findings, trial = self._findings(kind), attempt.trial
        reported = findings.reported(attempt, self._served.replaced)
        if reported:
            self._served.close()  # Oclgrind says no more after a thousand reports.
        outcome = self._outcome(kind, attempt, lambda: self._is_taken_bare(kind, sample))
        found = [*outcome.diagnostics, *reported]
        if attempt.failure:
            found.append(findings.failed(sample, attempt, self._cause(kind, sample, attempt).note))
            return outcome._replace(reason=f"the driver {attempt.failure}", diagnostics=tuple(found))
        if not trial or (not reference and trial.result in ("identical", "close")):
            return outcome._replace(reason=outcome.reason or _NO_REFERENCE, diagnostics=tuple(found))
        cause = Cause(f"the captured result is that of a {captured.route} launch, since the original was refused")
        if trial.mismatches and reference:
            cause = self._cause(kind, sample, attempt)
        elif trial.result == "close" and attempt.route == "copy" and reference is captured and not self._edits:
            attempt, cause = find_hidden_difference(self._sessions, kind, sample) or (attempt, cause)
            trial = attempt.trial or trial
        result = "differs" if cause.is_suspect else trial.result
        if trial.mismatches:
            found.append(
                findings.differs(sample, attempt, cause) if result == "differs" else findings.unstable(sample, attempt)
            )
        elif any(each.code == "data-race" for each in reported):
            result = "unstable"
        return outcome._replace(
            result=result,
            samples=1,
            error=trial.error,
            mismatches=trial.mismatches,
            diagnostics=tuple(found),
            is_idle=not any(block.was_written for block in sample.memory),
            is_device=cause.is_device,
        )

    def _cause(self, kind: Kind, sample: Sample, attempt: Attempt) -> Cause:
        return find_cause(self._sessions, kind, sample, attempt, " and ".join(where.place for where in self._edits))
