"""Merges the sizes from launches, the config and profiles, and chooses the copies."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence, Set
from fnmatch import translate
from functools import cache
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
    Need,
    Origin,
    Recorded,
    Remap,
    Rule,
    Severity,
    Shape,
    Size,
    TunedCopy,
    items,
    label,
)
from clspec.specialize.additions import FileAdditions, Outcome
from clspec.specialize.freshness import current, stale
from clspec.specialize.specializer import specialize
from clspec.toml_reader import suggestion
from clspec.workspace import Workspace

MAX_COPIES = 64

_MAX_NAME = 230  # PoCL aborts on a kernel name near 300 characters, and a copy's is up to 25 longer.
_GOOD_DIVISOR = 64
_MAX_SUGGESTIONS = 20  # Each compares a pattern with every name.
_ANY_GROUP = Remap()
_WILDCARD = re.compile(r"[*?\[]")

Overrunning = Callable[[Kernel, Size], bool]  # whether a size certainly overruns a kernel's local memory


class Choices(NamedTuple):
    entries: tuple[Entry, ...]
    additions: dict[str, FileAdditions]
    diagnostics: tuple[Diagnostic, ...]


@cache
def _at(size: Size) -> Assumptions:
    """Thousands of copies share one value, which is then stored once."""
    return Assumptions(size)


def _is_uneven(shape: Shape) -> bool:
    """Whether its local size is known not to divide its range."""
    size, whole = shape.size, shape.global_size
    return bool(size and whole and any(g % s for g, s in zip(whole, size, strict=True) if s))


def _gains_from_padding(shape: Shape) -> bool:
    """Whether it leaves the size to the driver, on a range that may have no good divisor."""
    whole = shape.global_size
    return shape.size is None and (whole is None or (items(whole) > DEFAULT_CAP and whole[0] % _GOOD_DIVISOR != 0))


def _shape(run: Recorded) -> Shape:
    return Shape(run.size, run.global_size)


def _need(launches: Sequence[Launch], shapes: Sequence[Shape]) -> Need | None:
    """Which builds should compile a remapped copy for launches of these shapes."""
    if any(map(_is_uneven, shapes)):
        return "always"
    if any(map(_gains_from_padding, shapes)):
        return "padding"
    if not all(x.complete for x in launches) or not all(shape.divides or shape.global_size for shape in shapes):
        return "optional"
    return "on-demand" if any(s.size and items(s.size) > min(s.size[0], DEFAULT_CAP) for s in shapes) else None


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
        self,
        config: Config,
        names: Set[str],
        launches: Sequence[Launch],
        recorded: Sequence[Recorded],
        overruns: Overrunning,
    ) -> None:
        self.config, self.names, self.overruns = config, names, overruns
        self.rules = _rules_by_name(config.rules, names)
        self.requests: dict[Kernel, list[Copy]] = defaultdict(list)
        self.padded_at: dict[Kernel, list[Location]] = {}  # where to say so if it cannot be padded
        self.tuned_at: dict[Copy, Location] = {}
        self.diagnostics: list[Diagnostic] = []
        self.launches: dict[str | None, list[Launch]] = defaultdict(list)
        self.recorded: dict[str, list[Recorded]] = defaultdict(list)
        for launch in launches:
            self.launches[launch.kernel].append(launch)
        for run in recorded:
            self.recorded[run.kernel].append(run)
        unnamed = self.launches[None]
        self.unnamed_need = _need(unnamed, [shape for launch in unnamed for shape in launch.shapes])

    def report(self, code: str, severity: Severity, where: Location, message: str, kernel: str | None = None) -> None:
        self.diagnostics.append(Diagnostic(code, severity, where, message, kernel=kernel))

    def runs(self, kernel: Kernel) -> list[Recorded]:
        return [run for run in self.recorded.get(kernel.name, ()) if run.reaches(kernel)]

    def entry(self, kernel: Kernel) -> Entry:
        """The entry without its copies, which it adds to the requests."""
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
        is_guarded = next((rule.guard for rule in reversed(rules) if rule.guard is not None), None)
        needed = self.needed_sizes(entry)
        copies = [Copy(name, _at(size), need="always" if size in needed else "optional") for size in sizes]
        if is_guarded is not False and (need := self.remap_need(entry, bool(is_guarded))):
            copies.append(Copy(name, remap=_ANY_GROUP, need=need))
        if copies:
            self.requests[kernel] = copies
        return entry

    def skipped(self, entry: Entry, cause: str) -> Entry:
        name, where = entry.kernel.name, entry.kernel.where
        self.report("kernel-skipped", "warning", where, f"'{name}' gets no copies: {cause}", name)
        return entry._replace(skipped=cause)

    def add_tuned(self, entries: Sequence[Entry], tuned: Sequence[TunedCopy], library: Libraries) -> None:
        by_name, wanted = defaultdict(list), {each.copy.kernel for each in tuned}
        for entry in entries:
            if entry.kernel.name in wanted and not entry.is_opted_out:
                is_captured = library.of(entry.kernel.where.file) is not library.tree
                by_name[entry.kernel.name].append(current(entry.kernel, library.definitions[entry.kernel], is_captured))
        for each in tuned:
            self.tuned_at[each.copy] = each.where
            definitions = by_name[each.copy.kernel]
            for definition in definitions:
                if definition.fingerprint == each.fingerprint:
                    self.requests[definition.kernel].append(each.copy)
            self.diagnostics += stale(each, definitions)

    def with_copies(self, entry: Entry, outcome: Outcome) -> Entry:
        kernel, name = entry.kernel, entry.kernel.name
        if outcome.skipped:
            return self.skipped(entry, outcome.skipped)
        for copy, cause in outcome.untuned:
            self.report("tuning-stale", "warning", self.tuned_at[copy], f"'{name}' gets no tuned copy: {cause}", name)
        copies, cause, reserve = [copy for copy in self.requests[kernel] if copy.is_plain], outcome.not_remapped, None
        for copy in outcome.copies:
            if copy.remap and copy.remap.reads_group and not copy.is_tuned:
                cause = "it reads its group, which a padded range would change"
            if copy.need == "on-demand":
                reserve = copy
            else:
                copies.append(copy)
        for where in self.padded_at.get(kernel, ()) if cause else ():
            self.report("not-guarded", "note", where, f"'{name}' cannot run on a padded range: {cause}", name)
        return entry._replace(copies=tuple(copies), not_remapped=cause, reserve=reserve)

    def too_large(self, entry: Entry) -> list[Origin]:
        return [origin for origin in entry.origins if items(origin.size) > self.config.max_size]

    def report_too_large(self, entry: Entry) -> None:
        name, limit = entry.kernel.name, self.config.max_size
        if not (entry.is_opted_out or entry.kernel.has_required or any(copy.remap for copy in entry.copies)):
            cause = f", and cannot run in smaller groups: {entry.not_remapped}" * bool(entry.not_remapped)
            for size, _, where in self.too_large(entry):
                message = f"'{name}' gets no copy for {label(size)}, which is above max_size, {limit}{cause}"
                self.report("size-too-large", "warning", where, message, name)

    def needed_sizes(self, entry: Entry) -> set[Size]:
        """Those that are listed or can be refused. The copies for the others are only quicker."""
        refused = {run.size for run in self.runs(entry.kernel) if run.size and run.count_refused}
        return refused | {size for size, kind, _ in entry.origins if kind == "config" or items(size) > DEFAULT_CAP}

    def calls_for_copies(self, entry: Entry) -> bool:
        return (
            any(origin.kind == "config" or items(origin.size) > DEFAULT_CAP for origin in entry.origins)
            or len(entry.sizes) > 1
            or any(run.count_refused and run.size and not _is_uneven(_shape(run)) for run in self.runs(entry.kernel))
        )

    def sizes(self, entry: Entry) -> list[Size]:
        name, limit = entry.kernel.name, self.config.max_size
        ranks: dict[Size, tuple[bool, bool]] = {}
        for size, kind, _ in entry.origins:
            if 0 < items(size) <= limit and not self.overruns(entry.kernel, size):
                ranks[size] = min(ranks.get(size, (True, True)), (kind != "config", items(size) <= DEFAULT_CAP))
        if len(ranks) <= MAX_COPIES:
            return sorted(ranks)
        message = f"'{name}' has {len(ranks)} sizes, and only {MAX_COPIES} get a copy"
        self.report("too-many-sizes", "warning", entry.kernel.where, message, name)
        ranked = sorted(ranks, key=lambda size: (ranks[size], items(size) % _GOOD_DIVISOR != 0, size))
        return sorted(ranked[:MAX_COPIES])

    def remap_need(self, entry: Entry, is_guarded: bool) -> Need | None:
        kernel = entry.kernel
        places = [(shape, launch.where) for launch in entry.launches for shape in launch.shapes]
        places += [(_shape(run), run.where) for run in self.runs(kernel)]
        awkward = {where for shape, where in places if _is_uneven(shape) or _gains_from_padding(shape)}
        self.padded_at[kernel] = sorted(awkward) or [kernel.where] * is_guarded
        if is_guarded or self.too_large(entry):
            return "always"
        listed = [Shape(origin.size, None, divides=True) for origin in entry.origins if origin.kind == "config"]
        need = _need(entry.launches, [shape for shape, _ in places] + listed)
        if not places and need in (None, "on-demand"):  # It may be the one at a site whose kernel is not known.
            return ("optional" if self.unnamed_need == "always" else self.unnamed_need) or need
        return need or (self.unnamed_need and "on-demand")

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
    library: Libraries,
    config: Config,
    launches: Sequence[Launch],
    recorded: Sequence[Recorded],
    workspace: Workspace,
    tuned: Sequence[TunedCopy] = (),
    overruns: Overrunning = lambda _, __: False,
) -> Choices:
    planner = _Planner(config, {kernel.name for kernel in library.kernels}, launches, recorded, overruns)
    entries = list(map(planner.entry, library.kernels))
    planner.add_tuned(entries, tuned, library)
    outcomes, additions = specialize(library, planner.requests, workspace)
    entries = [planner.with_copies(e, outcomes[e.kernel]) if e.kernel in outcomes else e for e in entries]
    for entry in entries:
        planner.report_too_large(entry)
    planner.report_unused()
    return Choices(tuple(entries), additions, tuple(planner.diagnostics))
