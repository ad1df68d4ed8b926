"""The answer to "are we done?", and the steps of the migration that it rests on."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from clspec.check.output import basis
from clspec.check.run import Result
from clspec.diagnostics import count
from clspec.model import Diagnostic
from clspec.pipeline import Project
from clspec.report.evidence import Evidence

Tone = Literal["good", "warning", "error", "pending"]
_CAPTURE = "app.capture"


class Step(NamedTuple):
    title: str
    tone: Tone
    figure: str
    text: str = ""
    commands: tuple[str, ...] = ()  # that take the step


class Verdict(NamedTuple):
    tone: Tone
    headline: str
    text: str
    steps: tuple[Step, ...]


class _Judge:
    def __init__(self, project: Project, result: Result, findings: Sequence[Diagnostic], evidence: Evidence) -> None:
        self._plan, self._result, self._evidence = project.plan, result, evidence
        self._severities = Counter(each.severity for each in findings)
        self._open = sum(not (each.settled or each.observed) for each in self._plan.launches)
        self._is_launched = bool(self._plan.launches or self._plan.recorded)
        self._sources = shlex.join([*project.inputs.roots, *[_CAPTURE] * (not evidence.captures)])
        self._captures = shlex.join(evidence.captures or [_CAPTURE])
        agreeing = {name for name, result in evidence.results.items() if result in ("identical", "close")}
        self._unverified = {each.kernel.name for each in self._plan.listed} - agreeing

    def _launches(self) -> Step:
        plan, kinds = self._plan, self._evidence.kinds
        commands = () if kinds else (f"clspec run --capture {_CAPTURE} -- ./your-program",)
        if not self._is_launched:
            return Step("Launches", "warning", "None found", "Capture a run to see them.", commands)
        captured = (
            f"{count(sum(kind.totals.launches for kind in kinds), 'launch', 'launches')} captured" if kinds else ""
        )
        if not plan.launches:
            return Step("Launches", "good", captured or "From a profile", "No host code was scanned.", commands)
        figure = f"{len(plan.launches) - self._open:,} of {count(len(plan.launches), 'site')} covered"
        text = f"{captured}." if captured else "A site is covered when its sizes are known, or a run has shown them."
        return Step("Launches", "warning" if self._open else "good", figure, text, commands if self._open else ())

    def _checks(self) -> Step:
        errors, warnings = self._severities["error"], self._severities["warning"]
        figure = f"{count(errors, 'error')}, {count(warnings, 'warning')}"
        listed = self._plan.listed
        scope = f"{count(len(listed), 'kernel')} with {count(sum(len(e.copies) for e in listed), 'copy', 'copies')}."
        tone: Tone = "error" if errors else "warning" if warnings else "good" if listed else "pending"
        return Step("Findings", tone, figure, f"{scope} {basis(self._result) if listed else ''}")

    def _verified(self) -> Step:
        verification = self._evidence.verification
        if not verification:
            commands = (
                f"clspec gen {self._sources} -o build",
                f"clspec verify {self._captures} -b build --format json > verification.json",
            )
            text = "Replay a capture on the target, then give `report` the file with `--verification`."
            return Step("Results", "pending", "Not verified", text, commands)
        agreeing = sum(each["result"] in ("identical", "close") for each in verification.launches.values())
        has_gaps = self._unverified or verification.unverified_files
        tone: Tone = "error" if not verification.passed else "warning" if has_gaps else "good"
        return Step(
            "Results", tone, f"{agreeing:,} of {len(verification.launches):,} agree", f"On {verification.device}."
        )

    def _speed(self) -> Step:
        gains = self._evidence.gains
        if not gains:
            return Step(
                "Speed", "pending", "Not tuned", "This is optional.", (f"clspec tune {self._captures} -o tuning.toml",)
            )
        figure = ", ".join(f"{gain.factor:.2f}×" for gain in gains.values())
        what = "the captured kernel time" if self._evidence.nanoseconds else "one launch of each tuned kernel"
        tone: Tone = "good" if any(gain.factor > 1 for gain in gains.values()) else "pending"
        return Step("Speed", tone, f"{figure} as fast", f"For {what}, as tuned on {', '.join(gains)}.")

    def _answer(self) -> tuple[Tone, str, str]:
        verification = self._evidence.verification
        errors, warnings = self._severities["error"], self._severities["warning"]
        told = verification.verdict if verification else ""
        if errors:
            return "error", f"Not done: {count(errors, 'error')} to fix", told
        if verification and not verification.passed:
            return "error", "Not done: the verification failed", told
        if not self._plan.entries:
            text = "Give `report` the folder that holds the kernels. If the program generates them, give it a capture."
            return "warning", "Nothing was found: there are no kernels here", text
        if not self._is_launched and not verification:
            text = "Give `report` the host code as well, or a capture of a run. Until then their sizes are not known."
            return "warning", "No launch of these kernels was found", text
        left = [
            *[count(warnings, "warning")] * bool(warnings),
            *[f"{count(self._open, 'launch site')} not covered"] * bool(self._open),
        ]
        if not verification:
            text = "No error was found, but no result has been compared on the target."
            return "warning" if left else "pending", "Not verified yet" + (f": {', '.join(left)}" if left else ""), text
        left += [f"{count(len(self._unverified), 'kernel')} not verified"] * bool(self._unverified)
        if verification.unverified_files:
            left.append(f"{count(verification.unverified_files, 'file')} not verified")
        if not verification.has_table and any(entry.copies for entry in self._plan.entries):
            left.append("no copy verified")
        files = (file for file in self._plan.files.values() if file.kind == "kernel" and os.path.isfile(file.path))
        if edited := sum(os.path.getmtime(file.path) > verification.written for file in files):
            left.append(f"{count(edited, 'kernel file')} written since")
        if left:
            return "warning", f"Verified on {verification.device}, with {', '.join(left)}", told
        return "good", f"Done: every kernel is verified on {verification.device}", told

    def verdict(self) -> Verdict:
        return Verdict(*self._answer(), (self._launches(), self._checks(), self._verified(), self._speed()))


def verdict(project: Project, result: Result, findings: Sequence[Diagnostic], evidence: Evidence) -> Verdict:
    return _Judge(project, result, findings, evidence).verdict()
