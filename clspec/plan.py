"""Merges the sizes from launches, the config and profiles, and chooses the copies."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from clspec.config import suggestion
from clspec.kernels.copier import Copier, Job
from clspec.kernels.hazards import Hazard
from clspec.kernels.library import Library
from clspec.model import (
    DEFAULT_CAP,
    Config,
    Copy,
    Diagnostic,
    Entry,
    Kernel,
    Launch,
    Location,
    Origin,
    Recorded,
    Rule,
    Severity,
    Shape,
    Size,
    copy_suffix,
    items,
    label,
)

MAX_COPIES = 64
SKIPPED_BY_CONFIG = "the config skips it"

_MAX_NAME = 230  # PoCL aborts on a kernel name near 300 characters, and a copy's is up to 25 longer.
_GOOD_DIVISOR = 64


class Choices(NamedTuple):
    entries: tuple[Entry, ...]
    jobs: tuple[Job, ...]
    diagnostics: tuple[Diagnostic, ...]


def _is_awkward(shape: Shape) -> bool:
    """Whether the launch leaves its size to the driver, or is known not to divide, where that can hurt."""
    if shape.size is None:
        return shape.global_size is None or (
            items(shape.global_size) > DEFAULT_CAP and shape.global_size[0] % _GOOD_DIVISOR != 0
        )
    return shape.global_size is not None and any(g % s for g, s in zip(shape.global_size, shape.size, strict=True) if s)


def _may_be_awkward(launch: Launch) -> bool:
    return not launch.complete or any(_is_awkward(s) or not (s.divides or s.global_size) for s in launch.shapes)


def _shape(run: Recorded) -> Shape:
    return Shape(run.size, run.global_size)


class _Planner:
    def __init__(
        self, library: Library, config: Config, launches: Sequence[Launch], recorded: Sequence[Recorded]
    ) -> None:
        self.config = config
        self.copier = Copier(library)
        self.diagnostics: list[Diagnostic] = []
        self.used: set[Rule] = set()
        self.launches: dict[str | None, list[Launch]] = defaultdict(list)
        self.recorded: dict[str, list[Recorded]] = defaultdict(list)
        self.globs = [rule for rule in config.rules if set(rule.pattern) & set("*?[")]
        self.named: dict[str, list[Rule]] = defaultdict(list)
        for launch in launches:
            self.launches[launch.kernel].append(launch)
        for run in recorded:
            self.recorded[run.kernel].append(run)
        for rule in config.rules:
            self.named[rule.pattern].append(rule)
        self.any_may_be_awkward = any(map(_may_be_awkward, self.launches[None]))

    def report(self, code: str, severity: Severity, where: Location, message: str, kernel: str | None = None) -> None:
        self.diagnostics.append(Diagnostic(code, severity, where, message, kernel=kernel))

    def entry(self, kernel: Kernel) -> Entry:
        name = kernel.name
        rules = [rule for rule in self.globs if fnmatchcase(name, rule.pattern)] + self.named.get(name, [])
        self.used.update(rules)
        launches = tuple(x for x in self.launches.get(name, ()) if not x.files or kernel.where.file in x.files)
        origins = (
            *(Origin(size, "launch", launch.where) for launch in launches for size in launch.sizes),
            *(Origin(size, "config", rule.where) for rule in rules for size in rule.sizes),
            *{
                run.size: Origin(run.size, "profile", run.where) for run in self.recorded.get(name, ()) if run.size
            }.values(),
        )
        entry = Entry(kernel, origins, launches)
        if any(rule.skip for rule in rules):
            return entry._replace(skipped=SKIPPED_BY_CONFIG)
        if kernel.has_required:
            if set(entry.sizes) - {kernel.required} and self.calls_for_copies(entry):
                self.report(
                    "kernel-pinned",
                    "note",
                    kernel.where,
                    f"'{name}' has a required size, so it gets no copies",
                    name,
                )
            return entry
        sizes = self.sizes(entry) if self.calls_for_copies(entry) else []
        try:
            if sizes and len(name) > _MAX_NAME:
                raise Hazard("its name is too long for some drivers")
            self.copier.add_sizes(kernel, sizes)
        except Hazard as hazard:
            self.report("kernel-skipped", "warning", kernel.where, f"'{name}' gets no copies: {hazard}", name)
            return entry._replace(skipped=str(hazard))
        entry = entry._replace(copies=tuple(Copy(name + copy_suffix(size), size) for size in sizes))
        wish = next((rule.guard for rule in reversed(rules) if rule.guard is not None), None)
        return entry if wish is False or len(name) > _MAX_NAME else self.guarded(entry, bool(wish))

    def calls_for_copies(self, entry: Entry) -> bool:
        return (
            len(entry.sizes) > 1
            or any(origin.kind == "config" or items(origin.size) > DEFAULT_CAP for origin in entry.origins)
            or any(
                run.count_refused and run.size and not _is_awkward(_shape(run))
                for run in self.recorded.get(entry.kernel.name, ())
            )
        )

    def sizes(self, entry: Entry) -> list[Size]:
        name, limit = entry.kernel.name, self.config.max_size
        ranks: dict[Size, tuple[bool, bool]] = {}
        for size, kind, where in entry.origins:
            if items(size) > limit:
                message = f"'{name}' gets no copy for {label(size)}, which is above max_size, {limit}"
                self.report("size-too-large", "warning", where, message, name)
            elif items(size):
                ranks[size] = min(ranks.get(size, (True, True)), (kind != "config", items(size) <= DEFAULT_CAP))
        if len(ranks) > MAX_COPIES:
            message = f"'{name}' has {len(ranks)} sizes, and only {MAX_COPIES} get a copy"
            self.report("too-many-sizes", "warning", entry.kernel.where, message, name)
        return sorted(
            sorted(ranks, key=lambda size: (ranks[size], items(size) % _GOOD_DIVISOR != 0, size))[:MAX_COPIES]
        )

    def guarded(self, entry: Entry, is_asked_for: bool) -> Entry:
        kernel = entry.kernel
        places = [(shape, launch.where) for launch in entry.launches for shape in launch.shapes]
        places += [(_shape(run), run.where) for run in self.recorded.get(kernel.name, ())]
        awkward = [where for shape, where in places if _is_awkward(shape)]
        # A kernel that no launch names may be the one at a site whose kernel is not known.
        is_in_doubt = any(map(_may_be_awkward, entry.launches)) if entry.launches else self.any_may_be_awkward
        if not (is_asked_for or awkward or is_in_doubt):
            return entry
        dividing = {shape.size for shape, _ in places} - {
            s.size for s, _ in places if _is_awkward(s) or not (s.divides or s.global_size)
        }
        sizes = [c.size for c in entry.copies if c.size and items(c.size) > DEFAULT_CAP and c.size not in dividing]
        try:
            switch = self.copier.add_guard(kernel, sizes)
        except Hazard as hazard:
            for where in sorted(set(awkward)) or [kernel.where] * is_asked_for:
                self.report(
                    "not-guarded",
                    "note",
                    where,
                    f"'{kernel.name}' cannot run on a padded range: {hazard}",
                    kernel.name,
                )
            return entry._replace(unguarded=str(hazard))
        copies = [Copy(kernel.name + copy_suffix(size, guarded=True), size, switch) for size in (None, *sizes)]
        return entry._replace(copies=(*entry.copies, *copies))

    def report_unused(self, kernels: Iterable[Kernel]) -> None:
        names = {kernel.name for kernel in kernels}
        for rule in self.config.rules:
            if rule not in self.used:
                message = f"'{rule.pattern}' matches no kernel{suggestion(rule.pattern, names)}"
                self.report("pattern-unused", "warning", rule.where, message)
        for name, runs in self.recorded.items():
            if name not in names and any(run.size and items(run.size) > DEFAULT_CAP for run in runs):
                self.report("profile-unused", "note", runs[0].where, f"'{name}' is not defined in the sources", name)


def choose(library: Library, config: Config, launches: Sequence[Launch], recorded: Sequence[Recorded]) -> Choices:
    planner = _Planner(library, config, launches, recorded)
    entries = tuple(map(planner.entry, library.definitions))
    planner.report_unused(library.definitions)
    return Choices(entries, planner.copier.jobs(), tuple(planner.diagnostics))
