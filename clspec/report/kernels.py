"""What the report shows of each kernel."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from clspec.check.costs import Cost
from clspec.check.run import Result
from clspec.model import Diagnostic, Entry, Kernel, Launch, Location, Origin, Recorded, Size, items, label
from clspec.pipeline import Project
from clspec.report.texts import SourcePool

Json = dict[str, Any]

# Worst first. Each has a label and a meaning.
STATES = {
    "error": ("needs a fix", "it has an error"),
    "uncompiled": ("not compiled", "its copies could not be compiled here, so nothing shows that they build"),
    "skipped": ("left alone", "its sizes call for copies, but it has none"),
    "open": ("not settled", "a launch has sizes that are known only at run time; those are built on demand"),
    "specialized": ("specialized", "each of its sizes has a copy"),
    "ready": ("fine as is", "its launches need no copy"),
    "unlaunched": ("no launch", "no launch of it was found; any size that it needs is built on demand"),
}
_BUILD_CODES = ("not-compiled", "build-failed", "local-too-large")
_COST_FIELDS = (
    "registers",
    "register_limit",
    "rough",
    "spills",
    "local_bytes",
    "groups_per_unit",
    "occupancy",
    "limited_by",
)
_SIZE = re.compile(r"\b\d+x\d+x\d+\b")


def _place(where: Location) -> Json:
    return {"file": where.file, "line": where.line}


def _state(entry: Entry, findings: Sequence[Diagnostic], compiled: int | None, has_run: bool) -> str:
    if any(finding.severity == "error" for finding in findings):
        return "error"
    if entry.copies and compiled == 0:
        return "uncompiled"
    if entry.skipped:
        return "skipped"
    if not entry.kernel.has_required and not all(launch.complete or launch.observed for launch in entry.launches):
        return "open"
    if any(copy.size for copy in entry.copies):
        return "specialized"
    return "ready" if has_run or entry.launches or entry.origins or entry.kernel.has_required else "unlaunched"


def _launch(launch: Launch) -> Json:
    known = [*map(label, launch.sizes), *(["no local size"] if launch.null else [])]
    doubt = "" if launch.complete else launch.reason or "not settled"
    text = "; ".join(filter(None, [", ".join(known), doubt, "a run has shown it" * launch.observed]))
    return {**_place(launch.where), "covered": launch.complete or launch.observed, "text": text}


def _origin(origin: Origin, entry: Entry) -> Json:
    shapes = (shape for launch in entry.launches if launch.where == origin.where for shape in launch.shapes)
    trail = next((shape.trail for shape in shapes if shape.size == origin.size), ())
    return {**_place(origin.where), "kind": origin.kind, "trail": [{**_place(s.where), "text": s.text} for s in trail]}


def _sizes(entry: Entry, costs: Mapping[Size, Cost]) -> list[Json]:
    return [
        {
            "size": size,
            "origins": [_origin(origin, entry) for origin in entry.origins if origin.size == size],
            "cost": {key: costs[size].as_json()[key] for key in _COST_FIELDS} if size in costs else None,
        }
        for size in sorted(entry.sizes, key=lambda size: (items(size), size))
    ]


def size_named(finding: Diagnostic) -> str:
    """The first size in its message, whose copy is shown with it."""
    match = _SIZE.search(finding.message)
    return match[0] if match else ""


class Kernels:
    def __init__(self, project: Project, result: Result, findings: Sequence[Diagnostic], sources: SourcePool) -> None:
        self._project, self._findings, self._sources = project, findings, sources
        self._was_compiled = bool(result.compiler)
        self._by_name: dict[str | None, list[int]] = defaultdict(list)
        self._of_builds: dict[str, list[int]] = defaultdict(list)  # by file
        for index, finding in enumerate(findings):
            self._by_name[finding.kernel].append(index)
            if finding.code in _BUILD_CODES:
                self._of_builds[finding.where.file].append(index)
        self._namesakes = Counter(entry.kernel.name for entry in project.plan.listed)
        self._runs: dict[str, list[Recorded]] = defaultdict(list)
        for run in project.plan.recorded:
            self._runs[run.kernel].append(run)
        self._costs: dict[Kernel, list[Cost]] = defaultdict(list)
        for cost in result.costs:
            self._costs[cost.kernel].append(cost)

    def _own_findings(self, entry: Entry, is_unbuilt: bool) -> list[int]:
        """A finding names its kernel; among definitions of one name, its place tells which. A failed build is a
        finding of every kernel that it left without compiled copies."""
        kernel = entry.kernel
        places = {each.where for each in entry.launches} | {each.where for each in entry.origins}

        def is_own(where: Location) -> bool:
            inside = where.file == kernel.where.file and kernel.where.line <= where.line <= kernel.end_line
            return inside or where in places or not where.file or self._namesakes[kernel.name] == 1

        own = {index for index in self._by_name.get(kernel.name, ()) if is_own(self._findings[index].where)}
        if is_unbuilt:
            own.update(index for name in self._reach(kernel.where.file) for index in self._of_builds.get(name, ()))
        return sorted(own)

    def _reach(self, name: str) -> set[str]:
        reached, waiting = set(), [name]
        while waiting:
            reached.add(name := waiting.pop())
            waiting += set(self._project.library.includes(name)) - reached
        return reached

    def describe(self, entry: Entry) -> Json:
        costs = self._costs.get(entry.kernel, [])
        compiled = sum(bool(cost.usage) for cost in costs) if self._was_compiled and costs else None
        own = self._own_findings(entry, compiled == 0)
        has_run = any(run.reaches(entry.kernel) for run in self._runs[entry.kernel.name])
        return {
            **_place(entry.kernel.where),
            "end": entry.kernel.end_line,
            "name": entry.kernel.name,
            "state": _state(entry, [self._findings[index] for index in own], compiled, has_run),
            "why": entry.skipped,
            "compiled": None if compiled is None else [compiled, len(costs)],
            "sizes": _sizes(entry, {cost.size: cost for cost in costs if cost.copy.is_plain}),
            "launches": [_launch(launch) for launch in entry.launches],
            "findings": own,
            "copies": self._sources.copies(entry),
        }
