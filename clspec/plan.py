"""Merges the sizes from launches, the config and profiles, and chooses the copies."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence, Set
from fnmatch import translate
from typing import NamedTuple

from clspec.kernels.libraries import Libraries
from clspec.model import (
    DEFAULT_CAP,
    Assumptions,
    Config,
    Copy,
    Diagnostic,
    Entry,
    Kernel,
    Launch,
    Location,
    Origin,
    Recorded,
    Remap,
    Rule,
    Severity,
    Shape,
    Size,
    items,
    label,
)
from clspec.specialize.copier import place_orders
from clspec.specialize.orders import Batch, Outcome, Wish
from clspec.toml_reader import suggestion
from clspec.workspace import Workspace

MAX_COPIES = 64

_MAX_NAME = 230  # PoCL aborts on a kernel name near 300 characters, and a copy's is up to 25 longer.
_GOOD_DIVISOR = 64
_MAX_SUGGESTIONS = 20  # Each compares a pattern with every name.
_WILDCARD = re.compile(r"[*?\[]")


class Choices(NamedTuple):
    entries: tuple[Entry, ...]
    batches: dict[str, Batch]
    diagnostics: tuple[Diagnostic, ...]


def _is_awkward(shape: Shape) -> bool:
    """Whether the launch leaves its size to the driver, or is known not to divide, where that can hurt."""
    if shape.size is None:
        return shape.global_size is None or (
            items(shape.global_size) > DEFAULT_CAP and shape.global_size[0] % _GOOD_DIVISOR != 0
        )
    return shape.global_size is not None and any(g % s for g, s in zip(shape.global_size, shape.size, strict=True) if s)


def _shape(run: Recorded) -> Shape:
    return Shape(run.size, run.global_size)


def _is_uncertain(shape: Shape) -> bool:
    """Whether the launch is awkward, or may be for all that is known."""
    return _is_awkward(shape) or not (shape.divides or shape.global_size)


def _may_be_awkward(launch: Launch) -> bool:
    return not launch.complete or any(map(_is_uncertain, launch.shapes))


def _rules_by_name(rules: Sequence[Rule], names: Set[str]) -> dict[str, list[Rule]]:
    """The rules for each name, with the globs first. A glob is tried only on the names that start as it does."""
    found, ordered = defaultdict(list), sorted(names)
    for rule in rules:
        if wildcard := _WILDCARD.search(rule.pattern):
            start = rule.pattern[: wildcard.start()]
            near = ordered[bisect_left(ordered, start) : bisect_left(ordered, start + "\U0010ffff")]
            for name in filter(re.compile(translate(rule.pattern)).match, near):
                found[name].append(rule)
    for rule in rules:
        if rule.pattern in names:
            found[rule.pattern].append(rule)
    return found


class _Planner:
    def __init__(
        self, config: Config, names: Set[str], launches: Sequence[Launch], recorded: Sequence[Recorded]
    ) -> None:
        self.config, self.names = config, names
        self.rules = _rules_by_name(config.rules, names)
        self.wishes: dict[Kernel, Wish] = {}
        self.needs_guard: dict[Kernel, list[Location]] = {}  # where to say so if it gets none
        self.diagnostics: list[Diagnostic] = []
        self.launches: dict[str | None, list[Launch]] = defaultdict(list)
        self.recorded: dict[str, list[Recorded]] = defaultdict(list)
        for launch in launches:
            self.launches[launch.kernel].append(launch)
        for run in recorded:
            self.recorded[run.kernel].append(run)
        self.any_may_be_awkward = any(map(_may_be_awkward, self.launches[None]))

    def report(self, code: str, severity: Severity, where: Location, message: str, kernel: str | None = None) -> None:
        self.diagnostics.append(Diagnostic(code, severity, where, message, kernel=kernel))

    def runs(self, kernel: Kernel) -> list[Recorded]:
        return [run for run in self.recorded.get(kernel.name, ()) if run.reaches(kernel)]

    def entry(self, kernel: Kernel) -> Entry:
        """The entry without its copies, which it adds to the wishes."""
        name, rules = kernel.name, self.rules.get(kernel.name, ())
        launches = tuple(x for x in self.launches.get(name, ()) if not x.files or kernel.where.file in x.files)
        origins = (
            *(Origin(size, "launch", launch.where) for launch in launches for size in launch.sizes),
            *(Origin(size, "config", rule.where) for rule in rules for size in rule.sizes),
            *{run.size: Origin(run.size, run.kind, run.where) for run in self.runs(kernel) if run.size}.values(),
        )
        entry = Entry(kernel, origins, launches)
        if any(rule.skip for rule in rules):
            return entry._replace(skipped="the config skips it", is_opted_out=True)
        if kernel.has_required:
            if set(entry.sizes) - {kernel.required} and self.calls_for_copies(entry):
                message = f"'{name}' has a required size, so it gets no copies"
                self.report("kernel-pinned", "note", kernel.where, message, name)
            return entry
        sizes = self.sizes(entry) if self.calls_for_copies(entry) else []
        if len(name) > _MAX_NAME:
            return self.skipped(entry, "its name is too long for some drivers") if sizes else entry
        asked = next((rule.guard for rule in reversed(rules) if rule.guard is not None), None)
        guarded = None if asked is False else self.guarded_sizes(entry, sizes, bool(asked))
        if sizes or guarded is not None:
            self.wishes[kernel] = (tuple(sizes), guarded)
        return entry

    def skipped(self, entry: Entry, cause: str) -> Entry:
        name, where = entry.kernel.name, entry.kernel.where
        self.report("kernel-skipped", "warning", where, f"'{name}' gets no copies: {cause}", name)
        return entry._replace(skipped=cause)

    def with_copies(self, entry: Entry, outcome: Outcome) -> Entry:
        if outcome.skipped:
            return self.skipped(entry, outcome.skipped)
        name, (sizes, guarded) = entry.kernel.name, self.wishes[entry.kernel]
        copies = [Copy(name, Assumptions(size)) for size in sizes]
        if outcome.unguarded:
            message = f"'{name}' cannot run on a padded range: {outcome.unguarded}"
            for where in self.needs_guard[entry.kernel]:
                self.report("not-guarded", "note", where, message, name)
        elif guarded is not None:
            copies += [Copy(name, Assumptions(size), Remap(), proof=outcome.switch) for size in (None, *guarded)]
        return entry._replace(copies=tuple(copies), unguarded=outcome.unguarded)

    def calls_for_copies(self, entry: Entry) -> bool:
        return (
            any(origin.kind == "config" or items(origin.size) > DEFAULT_CAP for origin in entry.origins)
            or len(entry.sizes) > 1
            or any(run.count_refused and run.size and not _is_awkward(_shape(run)) for run in self.runs(entry.kernel))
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
        if len(ranks) <= MAX_COPIES:
            return sorted(ranks)
        message = f"'{name}' has {len(ranks)} sizes, and only {MAX_COPIES} get a copy"
        self.report("too-many-sizes", "warning", entry.kernel.where, message, name)
        ranked = sorted(ranks, key=lambda size: (ranks[size], items(size) % _GOOD_DIVISOR != 0, size))
        return sorted(ranked[:MAX_COPIES])

    def guarded_sizes(self, entry: Entry, sizes: Sequence[Size], is_asked_for: bool) -> tuple[Size, ...] | None:
        """Those of `sizes` that need a guarded copy too, or None if the kernel needs no guarded copy at all."""
        kernel = entry.kernel
        places = [(shape, launch.where) for launch in entry.launches for shape in launch.shapes]
        places += [(_shape(run), run.where) for run in self.runs(kernel)]
        awkward = [where for shape, where in places if _is_awkward(shape)]
        # A kernel that no launch names may be the one at a site whose kernel is not known.
        is_in_doubt = any(map(_may_be_awkward, entry.launches)) if entry.launches else self.any_may_be_awkward
        if not (is_asked_for or awkward or is_in_doubt):
            return None
        dividing = {shape.size for shape, _ in places} - {shape.size for shape, _ in places if _is_uncertain(shape)}
        self.needs_guard[kernel] = sorted(set(awkward)) or [kernel.where] * is_asked_for
        return tuple(size for size in sizes if items(size) > DEFAULT_CAP and size not in dividing)

    def report_unused(self) -> None:
        names, used = self.names, {rule.pattern for rules in self.rules.values() for rule in rules}
        for number, rule in enumerate(rule for rule in self.config.rules if rule.pattern not in used):
            hint = suggestion(rule.pattern, names) if number < _MAX_SUGGESTIONS else ""
            self.report("pattern-unused", "warning", rule.where, f"'{rule.pattern}' matches no kernel{hint}")
        for called, launches in self.launches.items():
            large = [x for x in launches if any(items(size) > DEFAULT_CAP for size in x.sizes)]
            if called and called not in names and large:
                message = f"'{called}' is launched above {DEFAULT_CAP} items and is not defined in the sources"
                self.report("kernel-undefined", "note", large[0].where, message, called)
        for name, runs in self.recorded.items():
            if name not in names and any(run.size and items(run.size) > DEFAULT_CAP for run in runs):
                self.report("profile-unused", "note", runs[0].where, f"'{name}' is not defined in the sources", name)


def choose(
    library: Libraries, config: Config, launches: Sequence[Launch], recorded: Sequence[Recorded], workspace: Workspace
) -> Choices:
    planner = _Planner(config, {kernel.name for kernel in library.kernels}, launches, recorded)
    entries = list(map(planner.entry, library.kernels))
    outcomes, batches = place_orders(library, planner.wishes, workspace)
    entries = [planner.with_copies(e, outcomes[e.kernel]) if e.kernel in outcomes else e for e in entries]
    planner.report_unused()
    return Choices(tuple(entries), batches, tuple(planner.diagnostics))
