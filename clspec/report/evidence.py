"""What runs have shown, by kernel name: a capture's times, a verification's results and a tuning file's gains."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from clspec.diagnostics import catalogue
from clspec.inputs import Given
from clspec.model import Diagnostic, InputError, Location, Plan, Size, items

if TYPE_CHECKING:
    from clspec.capture.model import Kind

Json = dict[str, Any]
_RESULTS = ("identical", "close", "not-replayed", "unstable", "differs")  # from best to worst


class Verification(NamedTuple):
    """What `clspec verify --format json` printed."""

    passed: bool
    verdict: str
    device: str
    launches: dict[tuple[str, Size | None], Json]
    diagnostics: tuple[Diagnostic, ...]
    has_table: bool
    written: float  # when, in Unix seconds
    unverified_files: int  # for which OUT had other text than was replayed

    def results(self) -> dict[str, str]:
        """The worst of each kernel."""
        ordered = sorted(self.launches.items(), key=lambda each: _RESULTS.index(each[1]["result"]))
        return {kernel: launch["result"] for (kernel, _), launch in ordered}


def _finding(fields: Json) -> Diagnostic:
    where = Location(str(fields["file"]), int(fields["line"]))
    notes, kernel = tuple(map(str, fields["notes"])), fields["kernel"] and str(fields["kernel"])
    if fields["code"] not in catalogue() or fields["severity"] not in ("error", "warning", "note"):
        raise ValueError
    return Diagnostic(
        fields["code"], fields["severity"], where, str(fields["message"]), notes, kernel, str(fields["fix"] or "")
    )


def read_verification(path: str) -> Verification:
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] != 1:
            raise ValueError
        launches: dict[tuple[str, Size | None], Json] = {}
        for each in document["launches"]:
            x, y, z = map(int, each["size"] or (0, 0, 0))
            shown = {key: str(each[key] or "") for key in ("route", "ran", "reason")}
            launches[str(each["kernel"]), (x, y, z) if x else None] = shown | {
                "result": _RESULTS[_RESULTS.index(each["result"])],
                "count": int(each["count"]),
            }
        verdict, device = str(document["verdict"]), str(document["device"]["device"])
        findings = tuple(map(_finding, document["diagnostics"]))
        has_table, written = bool(document["build"]), os.path.getmtime(path)
        passed, unverified = document["passed"] is True, len(document.get("unverified_files", ()))
        return Verification(passed, verdict, device, launches, findings, has_table, written, unverified)
    except OSError as error:
        raise InputError("verification-unreadable", Location(path), f"{error.strerror}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        message = "this is not what `clspec verify --format json` prints in this version of clspec"
        raise InputError("verification-unreadable", Location(path), message) from None


class Gain(NamedTuple):
    """Time before and after tuning, in any one unit."""

    before: float = 0.0
    after: float = 0.0

    def plus(self, weight: float, factor: float) -> "Gain":
        return Gain(self.before + weight, self.after + weight / factor)

    @property
    def factor(self) -> float:
        return self.before / self.after if self.after else 1.0


class Evidence:
    def __init__(self, given: Given, plan: Plan, verification: Verification | None) -> None:
        self.captures, self.verification = given.captures, verification
        self.results = verification.results() if verification else {}
        self.kinds: Sequence[Kind] = ()
        if given.captures:
            from clspec.capture.reader import read_captures

            self.kinds = read_captures(given.captures).kinds
        self.nanoseconds = sum(kind.totals.nanoseconds for kind in self.kinds)
        self.gains: dict[str, Gain] = {}  # by device: of the whole capture
        self._sizes: dict[str, dict[Size | None, Json]] = defaultdict(dict)
        self._kernel_gains: dict[str, dict[str, Gain]] = defaultdict(dict)
        for kind in self.kinds:
            row = self._row(kind.kernel, kind.size)
            row["count"] += kind.totals.launches
            row["nanoseconds"] += kind.totals.nanoseconds
        for key, launch in verification.launches.items() if verification else ():
            row = self._row(*key)
            row |= launch | {"count": row["count"] or launch["count"]}
        planned = {copy.name for entry in plan.entries for copy in entry.copies if copy.is_tuned}
        for path in given.tuning:
            self._add_tuning(path, planned)

    def _row(self, kernel: str, size: Size | None) -> Json:
        return self._sizes[kernel].setdefault(size, {"size": size, "count": 0, "nanoseconds": 0.0, "tuned": []})

    def _add_tuning(self, path: str, planned: Collection[str]) -> None:
        """Only `planned` copies count. Sizes weigh by their captured time or, with no capture, by one launch's."""
        from clspec.tuning import read_tuning

        tuning = read_tuning(path)
        timed: dict[object, list[tuple[float, float]]] = defaultdict(list)
        for result in tuning.results:
            after = next((time for copy, time in result.copies if copy.name in planned), result.microseconds)
            timed[result.kernel, result.program, result.size].append((result.microseconds, after))
            facts = {"device": tuning.device, "before": result.microseconds, "after": after, "note": result.note}
            self._row(result.kernel, result.size)["tuned"].append(facts)
        gains = {key: Gain(*map(sum, zip(*times, strict=True))) for key, times in timed.items()}
        weights: list[tuple[Any, float]] = [(key, gain.before) for key, gain in gains.items()]
        if self.nanoseconds:
            weights = [((k.kernel, k.program.identity, k.size), k.totals.nanoseconds) for k in self.kinds]
        tuned = {result.kernel for result in tuning.results}
        for key, weight in weights:
            factor = gains.get(key, Gain()).factor or 1.0
            for totals in [self.gains, *([self._kernel_gains[key[0]]] if key[0] in tuned else [])]:
                totals[tuning.device] = totals.get(tuning.device, Gain()).plus(weight, factor)

    def runs(self) -> list[Json]:
        """For each kernel name, the slowest first."""
        found: list[Json] = [
            {
                "name": name,
                "nanoseconds": sum(row["nanoseconds"] for row in sizes.values()),
                "count": sum(row["count"] for row in sizes.values()),
                "result": self.results.get(name),
                "gains": {device: gain.factor for device, gain in self._kernel_gains[name].items()},
                "sizes": [sizes[size] for size in sorted(sizes, key=lambda size: items(size or (0, 0, 0)))],
            }
            for name, sizes in self._sizes.items()
        ]
        return sorted(found, key=lambda run: (-run["nanoseconds"], run["name"]))
