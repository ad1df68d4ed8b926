"""Gathers what the report shows, and renders it."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import jinja2

from clspec.check.costs import Cost
from clspec.check.output import basis
from clspec.check.run import Result
from clspec.diagnostics import as_json, catalogue, count
from clspec.model import Diagnostic, Entry, Kernel, Launch, Location, Origin, Severity, Size, items, label
from clspec.pipeline import Project
from clspec.report.texts import Excerpts, SourcePool
from clspec.resources import TEMPLATES

Json = dict[str, Any]

_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
# Within a severity: what fails on the target, then what is not known, then the rest.
_WORST_CODES = (
    *("local-overrun", "size-unrunnable", "required-mismatch", "size-indivisible", "local-too-large", "build-failed"),
    *("kernel-skipped", "size-too-large", "size-unknown", "kernel-unknown", "not-compiled", "copy-spills"),
)
# Worst first.
_STATES = {
    "error": ("needs a fix", "it has an error"),
    "skipped": ("left alone", "its sizes call for copies, but it has none"),
    "open": ("not settled", "a launch has sizes that are known only at run time; those are built on demand"),
    "specialized": ("specialized", "each of its sizes has a copy"),
    "ready": ("fine as is", "its launches need no copy"),
    "unlaunched": ("no launch", "no launch of it was found; any size that it needs is built on demand"),
}


def _place(where: Location) -> Json:
    return {"file": where.file, "line": where.line}


def _state(entry: Entry, findings: list[Diagnostic]) -> str:
    if any(finding.severity == "error" for finding in findings):
        return "error"
    if entry.skipped:
        return "skipped"
    if not entry.kernel.has_required and not all(launch.complete or launch.observed for launch in entry.launches):
        return "open"
    if any(copy.size for copy in entry.copies):
        return "specialized"
    return "ready" if entry.launches or entry.origins or entry.kernel.has_required else "unlaunched"


def _launch(launch: Launch) -> Json:
    known = [*map(label, launch.sizes), *(["no local size"] if launch.null else [])]
    text = "; ".join(filter(None, [", ".join(known), "" if launch.complete else launch.reason or "not settled"]))
    return {**_place(launch.where), "complete": launch.complete, "text": text}


def _origin(origin: Origin, entry: Entry) -> Json:
    shapes = (shape for launch in entry.launches if launch.where == origin.where for shape in launch.shapes)
    trail = next((shape.trail for shape in shapes if shape.size == origin.size), ())
    return {**_place(origin.where), "kind": origin.kind, "trail": [{**_place(s.where), "text": s.text} for s in trail]}


def _cost(cost: Cost) -> Json:
    shown = ("registers", "spills", "local_bytes", "groups_per_unit", "occupancy", "limited_by")
    return {key: value for key, value in cost.as_json().items() if key in shown}


def _sizes(entry: Entry, costs: Mapping[Size, Cost]) -> list[Json]:
    return [
        {
            "size": size,
            "origins": [_origin(origin, entry) for origin in entry.origins if origin.size == size],
            "cost": _cost(costs[size]) if size in costs else None,
        }
        for size in sorted(entry.sizes, key=lambda size: (items(size), size))
    ]


def _meter(figure: int, caption: str, counts: Mapping[Any, int], labels: Mapping[str, str]) -> Json:
    parts = [{"state": state, "label": text, "count": counts.get(state, 0)} for state, text in labels.items()]
    return {"figure": figure, "caption": caption, "parts": parts}


class _Page:
    def __init__(self, project: Project, result: Result) -> None:
        self._project, self._result = project, result
        self._sources = SourcePool(project)
        ranks = {code: rank for rank, code in enumerate(_WORST_CODES)}
        self._findings = sorted(
            result.diagnostics, key=lambda each: (_SEVERITIES.index(each.severity), ranks.get(each.code, len(ranks)))
        )
        self._by_name: dict[str | None, list[int]] = defaultdict(list)
        for index, finding in enumerate(self._findings):
            self._by_name[finding.kernel].append(index)
        self._namesakes = Counter(entry.kernel.name for entry in project.plan.listed)
        self._costs: dict[Kernel, dict[Size, Cost]] = defaultdict(dict)
        for cost in result.costs:
            if not cost.copy.proof:
                self._costs[cost.kernel][cost.size] = cost

    def _own_findings(self, entry: Entry) -> list[int]:
        """A finding names its kernel; among definitions of one name, its place tells which."""
        kernel = entry.kernel
        places = {each.where for each in entry.launches} | {each.where for each in entry.origins}

        def is_own(where: Location) -> bool:
            inside = where.file == kernel.where.file and kernel.where.line <= where.line <= kernel.end_line
            return inside or where in places or self._namesakes[kernel.name] == 1

        return [index for index in self._by_name.get(kernel.name, ()) if is_own(self._findings[index].where)]

    def _kernel(self, entry: Entry) -> Json:
        own = self._own_findings(entry)
        return {
            **_place(entry.kernel.where),
            "name": entry.kernel.name,
            "state": _state(entry, [self._findings[index] for index in own]),
            "why": entry.skipped,
            "sizes": _sizes(entry, self._costs.get(entry.kernel, {})),
            "launches": [_launch(launch) for launch in entry.launches],
            "findings": own,
            "copies": self._sources.copies(entry),
        }

    def _meters(self, kernels: list[Json]) -> list[Json]:
        plan = self._project.plan
        copies = sum(len(entry.copies) for entry in plan.listed)
        launches = Counter("settled" if each.settled else "open" for each in plan.launches)
        return [
            _meter(
                len(kernels),
                f"{'kernel' if len(kernels) == 1 else 'kernels'}, with {count(copies, 'copy', 'copies')}",
                Counter(kernel["state"] for kernel in kernels),
                {state: text for state, (text, _) in _STATES.items()},
            ),
            _meter(
                launches["settled"],
                f"of {count(len(plan.launches), 'launch', 'launches')} settled",
                launches,
                {"settled": "with every size known", "open": "open"},
            ),
            _meter(
                len(self._findings),
                "finding" if len(self._findings) == 1 else "findings",
                severities := Counter(each.severity for each in self._findings),
                {each: each + "s" * (severities[each] != 1) for each in _SEVERITIES},
            ),
        ]

    def content(self) -> Json:
        plan = self._project.plan
        kernels = [self._kernel(entry) for entry in plan.listed]
        excerpts = Excerpts(plan.files, (each.where for each in self._findings))
        findings = [{**as_json(each), "text": excerpts.at(each.where)} for each in self._findings]
        data = {
            "kernels": kernels,
            "findings": findings,
            "codes": {each.code: catalogue()[each.code]._asdict() for each in self._findings},
            "states": {state: {"label": text, "meaning": meaning} for state, (text, meaning) in _STATES.items()},
        }
        return {
            "title": ", ".join(os.path.basename(os.path.abspath(root)) for root in self._project.inputs.roots),
            "target": self._result.target.name,
            "basis": basis(self._result),
            "meters": self._meters(kernels),
            "data": data,
            "sources": self._sources.content(),
        }


def render(project: Project, result: Result) -> bytes:
    loader = jinja2.FileSystemLoader(os.path.join(TEMPLATES, "report"))
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("report.html").render(page=_Page(project, result).content())
    return page.encode(errors="replace")
