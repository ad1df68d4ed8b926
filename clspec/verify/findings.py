"""Words for what a verification finds about one kind of launch."""

import math
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping

from clspec.capture.model import Kind, Sample
from clspec.diagnostics import count
from clspec.model import Diagnostic, Location, Severity, label
from clspec.verify import oclgrind
from clspec.verify.causes import Cause, Fault
from clspec.verify.replayer import Concessions
from clspec.verify.results import Mismatch, Request, size_label
from clspec.verify.session import Attempt

_ADVICE = re.compile(r"^clspec: (kernel '.*)", re.M)
_LOG_LINES = 6
_MOST_ROUNDING = 1e-2


def _argument(mismatch: Mismatch) -> str:
    if mismatch.argument is None:
        return "shared virtual memory that no argument points to"
    return f"argument {mismatch.argument}" + (f" '{mismatch.name}'" if mismatch.name else "")


def _described(mismatch: Mismatch) -> str:
    first = f"{mismatch.name or mismatch.type}[{mismatch.element}]{mismatch.field}"
    return (
        f"{_argument(mismatch)} ({mismatch.type}), {mismatch.wrong:,} of {mismatch.total:,} values; "
        f"the first is {first}, which is {mismatch.actual} and should be {mismatch.expected}"
    )


def _last_words(output: str) -> list[str]:
    """The errors in a log, or else its end."""
    lines = [line.strip() for line in output.splitlines() if line.strip() and not line.startswith("clspec: ")]
    return [line for line in lines if "error" in line.lower()][:_LOG_LINES] or lines[-_LOG_LINES:]


def edited(where: Location) -> Diagnostic:
    return Diagnostic(
        "source-edited", "note", where, "this file is not what was captured, and is replayed as it is now"
    )


def not_verified(where: Location, reason: str) -> Diagnostic:
    message = f"this file is not verified: {reason}"
    return Diagnostic("source-unverified", "warning", where, message, ("the captured text was replayed instead",))


def not_building(where: Location, log: str) -> Diagnostic:
    found = not_verified(where, "it is not what was captured, and the program does not build as it is now")
    fix = "correct what the compiler names and run `clspec gen` again; if the host code has changed too, capture anew"
    fix += ", and if it rewrites this text when it loads it, pass --as-captured"
    return found._replace(severity="error", notes=(*_last_words(log), *found.notes), fix=fix)


class Findings:
    def __init__(self, request: Request, kind: Kind, where: Location) -> None:
        self._request, self._kind, self._where, self._units = request, kind, where, kind.program.units
        self._subject = f"'{kind.kernel}' " + (f"at {label(kind.size)}" if kind.size else "with no local size")
        self._pattern = shlex.quote(f"{kind.kernel}@{size_label(kind.size)}")
        self._captures, self._table = shlex.join(request.captures), shlex.quote(request.build or "build")
        table = f" -b {self._table}" if request.build else ""
        self._simulate = f"clspec verify {self._captures}{table} --kernel {self._pattern} --device oclgrind"
        self._find_unwritten = f"{oclgrind.FOR_UNWRITTEN_MEMORY} {self._simulate}"

    def _finding(
        self, code: str, severity: Severity, rest: str, notes: Iterable[str] = (), fix: str = ""
    ) -> Diagnostic:
        return Diagnostic(code, severity, self._where, f"{self._subject} {rest}", tuple(notes), self._kind.kernel, fix)

    def _remedies(self, mismatch: Mismatch) -> Iterator[str]:
        if mismatch.is_reordered and mismatch.wrong > 1:
            yield f"the same values are there in another order; if atomics explain that, pass --skip {self._pattern}"
        if mismatch.close_as:
            option = f"--type {self._kind.kernel}.{mismatch.name or mismatch.argument}={mismatch.close_as}"
            yield f"read as {mismatch.close_as} it is within the tolerance; if that is what it holds, pass {option}"
        elif mismatch.scalar in ("half", "float", "double") and mismatch.error < _MOST_ROUNDING:
            enough = 10 ** math.ceil(math.log10(mismatch.error) + 1e-9)
            option = f"--tolerance {mismatch.scalar}={enough:g}"
            yield f"the largest relative error is {mismatch.error:.1e}; if rounding explains that, pass {option}"
        elif mismatch.error == 1 and mismatch.type != "byte" and mismatch.scalar in ("uchar", "ushort"):
            yield f"no value is off by more than 1; if rounding explains that, pass --tolerance {mismatch.scalar}=1"

    def _origin(self, sample: Sample, attempt: Attempt) -> str:
        served = "the original" if attempt.route == "original" else f"the {attempt.route} {attempt.ran}"
        launch = f"this is launch {sample.launch:,} of its kind, over {label(sample.global_size)}"
        return f"{launch}, run by {served}" if attempt.route else launch

    def _of_fault(self, fault: Fault) -> tuple[str, str]:
        """The evidence, and the advice."""
        changes = f"the original changes {count(fault.changed.wrong, 'value')} of {_argument(fault.changed)}"
        if fault.array:
            return (
                f"the kernel reads __local {fault.array} where it has not written it: "
                f"with other bytes left there, {changes}",
                f"write all of {fault.array} that the kernel reads; `{self._find_unwritten}` looks for the line",
            )
        return (
            "the kernel depends on the order of its work-items, through atomics or a race: "
            f"with each group's in reverse order, {changes}",
            f"if any order will do, pass --skip {self._pattern}; `{self._simulate}` looks for a race",
        )

    def differs(self, sample: Sample, attempt: Attempt, cause: Cause) -> Diagnostic:
        assert attempt.trial
        first, *others = sorted(attempt.trial.mismatches, key=lambda each: each.varies)
        notes = [*(f"also {_described(each)}" for each in others), self._origin(sample, attempt), cause.note]
        fix = f"look for a race or an access out of bounds with `{self._simulate}`"
        is_reported = oclgrind.has_reports(attempt.output)
        is_explained = is_reported or (cause.fault and not others)
        if is_reported:
            fix = "correct the fault that Oclgrind has found in it, and capture it again"
        if cause.is_device and not is_explained:
            notes.append(
                f"the kernel itself gave another result on {self._kind.device.name}: it may depend on rounding, which "
                "also moves an integer that is converted from a float or chosen by one, on converting a float that is "
                "out of an integer's range, on the order of atomics, or on memory that it has not written"
            )
            fix = (
                f"look for a race or a read of unwritten memory with `{self._find_unwritten}`, "
                f"or leave it out with --skip {self._pattern}"
            )
        if cause.fault:
            evidence, fix = self._of_fault(cause.fault)
            notes.append(evidence)
        if not is_explained:
            notes += self._remedies(first)
        return self._finding("result-differs", "error", f"differs in {_described(first)}", notes, fix)

    def unstable(self, sample: Sample, attempt: Attempt) -> Diagnostic:
        assert attempt.trial
        first, *others = attempt.trial.mismatches
        notes = [*(f"also {_described(each)}" for each in others), self._origin(sample, attempt)]
        fix = f"unless the order of atomics explains it, find the race with `{self._simulate}`"
        return self._finding("result-unstable", "warning", f"varies from run to run in {_described(first)}", notes, fix)

    def refused(self, attempt: Attempt) -> Diagnostic:
        notes = _ADVICE.findall(attempt.output)
        if self._kind.totals.refused:
            notes.append(
                f"{self._kind.device.name} refused it too; if the program only tries this size and goes on, "
                f"pass --skip {self._pattern}"
            )
        fix = (
            f"run `clspec gen {self._captures} -o {self._table}` and verify with `-b {self._table}`; "
            "if it stays refused, launch the kernel at a size that the device can run"
        )
        return self._finding("launch-refused", "error", f"stays refused, with {attempt.refusal}", notes, fix)

    def failed(self, sample: Sample, attempt: Attempt, cause: str) -> Diagnostic:
        notes = [self._origin(sample, attempt), cause, *_last_words(attempt.output)]
        if "did not finish" in attempt.failure:
            notes.append(f"if this device is only slow, pass --timeout {self._request.timeout * 10:g}")
        fix = f"look for an access out of bounds or a divergent barrier with `{self._simulate}`"
        return self._finding("replay-failed", "error", f"was not replayed: the driver {attempt.failure}", notes, fix)

    def reported(self, attempt: Attempt, replaced: Mapping[str, bytes]) -> list[Diagnostic]:
        """What Oclgrind saw. `replaced` is the text that was built in place of the captured one."""
        unit = self._kind.program.only_unit
        blob = unit.source if unit and oclgrind.has_reports(attempt.output) else None
        source = (replaced.get(blob.name) or blob.read()).splitlines() if blob else []
        reports = oclgrind.reports(attempt.output, [line.decode(errors="replace") for line in source])
        return [self._finding(each.code, "error", f"has a fault: {each.headline}", each.lines) for each in reports]

    def copy_unused(self, name: str, attempt: Attempt) -> Diagnostic:
        served = "the original" if attempt.route == "original" else "a variant"
        rest = f"was served by {served}, although {self._request.build} has the copy {name}"
        fix = f"add {self._captures} to the SRC of `clspec gen`, so that it reads the text that the program builds"
        return self._finding("copy-unused", "warning", rest, _ADVICE.findall(attempt.output), fix)

    def _of_program(self, code: str, severity: Severity, rest: str, notes: Iterable[str], fix: str = "") -> Diagnostic:
        message = f"the program that holds '{self._kind.kernel}' {rest}"
        return Diagnostic(code, severity, self._where, message, tuple(notes), self._kind.kernel, fix)

    def not_built(self, log: str) -> Diagnostic:
        fix = "correct what the compiler names or, if the program is not meant for this device, capture a run on it"
        notes = [*_last_words(log), *(f"its options are {unit.options}" for unit in self._units if unit.options)]
        return self._of_program("replay-failed", "error", "does not build here", notes, fix)

    def conceded(self, concessions: Concessions) -> Iterator[Diagnostic]:
        if concessions.directory:
            rest = f"builds here only with -I {self._units[0].directory}, the captured working directory"
            fix = "add `-I .` to the options that the application gives clBuildProgram"
            yield self._of_program("include-unreachable", "error", rest, (), fix)
        if concessions.language:
            notes = (f"its options are {unit.options}" for unit in self._units)
            rest = "asks for a later OpenCL C than this device has, and was built for the device's own"
            yield self._of_program("language-lowered", "warning", rest, notes)
