"""Findings about the sizes that reach each launch."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from clspec.check import wording
from clspec.check.options import BuildOptions
from clspec.diagnostics import count
from clspec.model import (
    DEFAULT_CAP,
    Diagnostic,
    Entry,
    Launch,
    Location,
    Plan,
    Severity,
    Shape,
    Size,
    items,
    label,
)
from clspec.targets.families import ceil_div
from clspec.targets.known import Target

_POOR_GROUP = 16  # items or fewer
_Rows = Mapping[Shape, Location]  # where a profile has each shape
LIKELY = "run-time values decide whether this size is used"


def limit_of(target: Target, size: Size) -> str:
    if items(size) > target.max_items:
        return f"{items(size):,} work-items, and {target.name} runs at most {target.max_items:,} in a group"
    axis = next(axis for axis, most in enumerate(target.max_extents) if size[axis] > most)
    extent = ("width", "height", "depth")[axis]
    return f"a {extent} of {size[axis]}, and {target.name} allows at most {target.max_extents[axis]}"


def best_group(global_size: Size) -> int:
    """The most items in any group that a driver could pick by itself."""
    counts = {1}
    for extent in global_size:
        divisors = [each for each in range(1, DEFAULT_CAP + 1) if extent % each == 0]
        counts = {a * b for a, b in itertools.product(counts, divisors) if a * b <= DEFAULT_CAP}
    return max(counts)


def _can_be_padded(entry: Entry) -> bool:
    return any(copy.remap and not copy.is_tuned and not copy.remap.reads_group for copy in entry.copies)


class _Site:
    """One launch, with every definition that it can reach. An error must hold for all of them."""

    def __init__(
        self, launch: Launch, entries: Sequence[Entry], target: Target, options: BuildOptions, rows: _Rows
    ) -> None:
        """`rows` is empty unless the launch comes from a profile."""
        self._rows = rows
        self._launch, self._entries, self._target, self._options = launch, entries, target, options
        self._kernel = f"'{launch.kernel}'" if launch.kernel else "a kernel"
        # Sure shapes first: each check reports the first that it objects to.
        self._shapes = sorted(launch.shapes, key=lambda shape: shape.likely)
        self._sized = [(shape, shape.size) for shape in self._shapes if shape.size and items(shape.size)]
        self._unsized = [shape for shape in self._shapes if shape.size is None]
        self._runnable = [(shape, size) for shape, size in self._sized if target.runs(size)]
        # Advice on speed is only for sizes that do reach the site, which a run-time cap's fallback may not.
        self._sure = [(shape, size) for shape, size in self._runnable if shape in rows or not shape.likely]

    def findings(self) -> Iterator[Diagnostic]:
        for check in (self._too_large, self._mismatch, self._indivisible, self._waste, self._few, self._poor):
            yield from itertools.islice(check(), 1)

    def _say(self, code: str, severity: Severity, shape: Shape, message: str, *notes: str) -> Diagnostic:
        where, kernel = self._rows.get(shape, self._launch.where), self._launch.kernel
        return Diagnostic(code, severity, where, message, tuple(filter(None, notes)), kernel)

    def _fault(self, code: str, shape: Shape, message: str, note: str, doubt: str = "") -> Diagnostic:
        """An error, unless there is a doubt."""
        doubt = doubt or (LIKELY if shape.likely else "")
        return self._say(code, "warning" if doubt else "error", shape, message, note, doubt)

    def _too_large(self) -> Iterator[Diagnostic]:
        refused = [(shape, size) for shape, size in self._sized if not self._target.runs(size)]
        for shape, size in refused:
            others = {other for _, other in refused} - {size}
            message = f"{self._kernel} is launched at {label(size)}: {limit_of(self._target, size)}"
            note = f"also too large: {wording.sizes(others)}" if others else ""
            yield self._fault("size-unrunnable", shape, message, note)

    def _mismatch(self) -> Iterator[Diagnostic]:
        required = [entry.kernel.required for entry in self._entries if entry.kernel.required]
        if not required or len(required) < len(self._entries):
            return
        kernel = self._entries[0].kernel
        requires = f"{self._kernel} requires {wording.sizes(required)}"
        note = f"it is defined at {kernel.where.place}"
        for shape, size in self._sized:
            if size not in required:
                message = f"{requires} but is launched at {label(size)}"
                yield self._fault("required-mismatch", shape, message, note)
        for shape in self._unsized:
            yield self._say(
                "required-mismatch", "warning", shape, f"{requires} but is launched with no local size", note
            )

    def _indivisible(self) -> Iterator[Diagnostic]:
        for shape, size in self._runnable:
            whole = shape.global_size
            if not whole or shape.divides or not any(a % b for a, b in zip(whole, size, strict=True)):
                continue
            if any(map(_can_be_padded, self._entries)):
                continue
            doubt = "" if self._entries else "its definition was not found, so a remapped copy may exist"
            if self._options.may_allow_partial_groups():
                doubt = "the project mentions -cl-std=CL2.0 or later, under which the last group may be smaller"
            padded = "x".join(str(ceil_div(a, b) * b) for a, b in zip(whole, size, strict=True))
            message = f"{self._kernel} is launched over {label(whole)}, which {label(size)} does not divide"
            note = f"the next multiple is {padded}{self._why_not_remapped()}"
            yield self._fault("size-indivisible", shape, message, note, doubt)

    def _why_not_remapped(self) -> str:
        return next((f"; it cannot be padded: {each.not_remapped}" for each in self._entries if each.not_remapped), "")

    def _waste(self) -> Iterator[Diagnostic]:
        wave = self._target.wave
        # A launch of one item is a task; nobody expects it to fill a wave.
        partial = {size: shape for shape, size in self._sure if items(size) % wave and shape.global_size != (1, 1, 1)}
        lanes = {size: ceil_div(items(size), wave) * wave for size in partial}
        for size in sorted(partial, key=lambda size: (items(size) / lanes[size], size)):
            message = f"{self._kernel} at {label(size)} fills {items(size)} of {lanes[size]} lanes, in waves of {wave}"
            note = f"also partial: {wording.sizes(partial.keys() - {size})}" if len(partial) > 1 else ""
            yield self._say("wave-waste", "note", partial[size], message, note)

    def _few(self) -> Iterator[Diagnostic]:
        open_ended = {size for shape, size in self._runnable if not shape.global_size}  # Any known range is a default.
        for shape, size in self._sure:
            if shape.global_size and items(shape.global_size) > 1 and size not in open_ended:
                groups = math.prod(map(ceil_div, shape.global_size, size))
                if groups < self._target.units:
                    message = (
                        f"{self._kernel} at {label(size)} makes {count(groups, 'group')}, "
                        f"too few to fill {self._target.name}"
                    )
                    note = f"that takes at least {self._target.units}, one for each compute unit"
                    yield self._say("few-groups", "note", shape, message, note)

    def _poor(self) -> Iterator[Diagnostic]:
        for shape in self._unsized:
            whole = shape.global_size
            if whole and items(whole) > DEFAULT_CAP and (best := best_group(whole)) <= _POOR_GROUP:
                message = (
                    f"{self._kernel} is launched over {label(whole)} with no local size, "
                    f"so the driver can pick groups of at most {count(best, 'item')}"
                )
                if self._entries and all(map(_can_be_padded, self._entries)):
                    yield self._say(
                        "poor-divisor", "note", shape, message, "the dispatcher pads it, with a remapped copy"
                    )
                else:
                    yield self._say(
                        "poor-divisor", "warning", shape, message, self._why_not_remapped().removeprefix("; ")
                    )


def checked_entries(plan: Plan) -> list[Entry]:
    """A kernel of the tree that was captured is checked there, with its real options."""
    captured = {kernel for twins in plan.twins.values() for kernel in twins}
    return [entry for entry in plan.entries if entry.kernel not in captured]


def definitions_by_launch(plan: Plan) -> dict[tuple[Location, str | None], list[Entry]]:
    reached = defaultdict(list)
    for entry in plan.listed:
        for launch in entry.launches:
            reached[launch.where, launch.kernel].append(entry)
    return reached


def _check_recorded(plan: Plan, target: Target, options: BuildOptions) -> Iterator[Diagnostic]:
    """Each kernel in the profiles counts as one launch. What the recording device accepted may suit only it."""
    named = defaultdict(list)
    for entry in checked_entries(plan):
        named[entry.kernel.name].append(entry)
    by_kernel: dict[tuple[str, tuple[str, ...]], dict[Shape, Location]] = defaultdict(dict)
    for row in plan.recorded:
        was_accepted = not row.count_refused
        shape = Shape(row.size, row.global_size, was_accepted, likely=was_accepted)
        by_kernel[row.kernel, row.files][shape] = row.where
    for (kernel, files), rows in by_kernel.items():
        entries = [entry for entry in named[kernel] if not files or entry.kernel.where.file in files]
        if files and entries:  # A capture has no line to show, so its findings stand at the kernel.
            rows = dict.fromkeys(rows, entries[0].kernel.where)
        launch = Launch(min(rows.values()), kernel, tuple(rows), complete=False)
        yield from _Site(launch, entries, target, options, rows).findings()


def _check_statuses(launches: Sequence[Launch]) -> Iterator[Diagnostic]:
    dropped = defaultdict(list)
    for launch in launches:
        if launch.status_dropped:
            dropped[launch.where].append(launch.kernel)
    for where, kernels in dropped.items():
        kernel = kernels[0] if len(kernels) == 1 else None
        what = f"the launch of '{kernel}'" if kernel else "this launch"
        yield Diagnostic("status-dropped", "warning", where, f"the status of {what} is dropped", (), kernel)


def check_launches(plan: Plan, target: Target, options: BuildOptions) -> list[Diagnostic]:
    reached, found = definitions_by_launch(plan), list(_check_statuses(plan.launches))
    for launch in plan.launches:
        found += _Site(launch, reached.get((launch.where, launch.kernel), ()), target, options, {}).findings()
    # A profile adds nothing by saying what a launch site says already.
    said = {each._replace(where=Location("")) for each in found}
    recorded = _check_recorded(plan, target, options)
    return found + [each for each in recorded if each._replace(where=Location("")) not in said]
