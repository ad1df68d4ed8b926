"""What a search found, as a table and as JSON.

`--format json` prints `format` (1), `device`, `seconds`, `total`, `captures` and `kernels`. The last three have
`before_us`, `after_us` and `speedup`. A kernel also has `kernel`, `size`, `program`, `capture`, `launches`, `result`
(`tuned`, `unchanged` or `not-tuned`), `why`, its `copies` (`name`, `launch_us`, `steps`), how many were `tried`, and
their `failures`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from clspec.capture.model import Kind
from clspec.diagnostics import count
from clspec.model import UNROLL_ALL, Copy, Size
from clspec.tune.session import BUDGET_SPENT, Outcome
from clspec.tune.space import Limits
from clspec.tune.workloads import Workload

_PROGRAM_DIGITS = 8


def _extents(size: Size, dimensions: int) -> str:
    return "x".join(map(str, size[:dimensions]))


def _steps(copy: Copy, dimensions: int) -> list[str]:
    assumes, remap = copy.assumes, copy.remap
    folded = [copy.parameters[each.number].name for each in assumes.integers] + ["the range"] * bool(
        assumes.global_size
    )
    steps = ["restrict"] * assumes.disjoint + ["aligned buffers"] * assumes.aligned
    if remap and remap.whole_groups:
        steps.append(f"{_extents(remap.coarsening, dimensions)} groups each")
    elif remap and remap.group:
        steps.append(f"groups of {_extents(remap.group, dimensions)}")
        if remap.is_coarsened:
            steps.append(f"{_extents(remap.coarsening, dimensions)} {'adjacent ' * remap.adjacent}items each")
    if copy.unroll:
        steps.append("fully unrolled" if copy.unroll == UNROLL_ALL else f"unrolled by {copy.unroll}")
    steps += [f"folded {', '.join(folded)}"] * bool(folded)
    return steps or ["folded the local size"]


def _launch(kind: Kind) -> str:
    return f"{kind.kernel} at {_extents(kind.size, kind.dimensions)}" if kind.size else kind.kernel


def _program(kind: Kind) -> str:
    """As the tuning file's `program` starts."""
    return (kind.program.identity or kind.program.name)[:_PROGRAM_DIGITS]


class Titles:
    """Each names a kernel and its size, and whatever else tells it from the others."""

    def __init__(self, workloads: Iterable[Workload]) -> None:
        self._alike: dict[str, list[Kind]] = defaultdict(list)
        for each in workloads:
            self._alike[_launch(each.kind)].append(each.kind)

    def of(self, workload: Workload) -> str:
        kind = workload.kind
        programs = list(map(_program, self._alike[_launch(kind)]))
        program = f" in program {_program(kind)}" * (len(set(programs)) > 1)
        return _launch(kind) + program + ", uneven" * (kind.uneven and programs.count(_program(kind)) > 1)


class Row(NamedTuple):
    """Times are in microseconds for all of a kind's launches: by replay if it was searched, else as captured."""

    outcome: Outcome
    before: float
    after: float
    why: str

    @property
    def speedup(self) -> float:
        return _ratio(self.before, self.after)


def _ratio(before: float, after: float) -> float:
    return before / after if after else 1.0


def row(outcome: Outcome) -> Row:
    kind, result = outcome.workload.kind, outcome.result
    if result is None:
        return Row(
            outcome, kind.totals.nanoseconds / 1e3, kind.totals.nanoseconds / 1e3, f"not tuned: {outcome.reason}"
        )
    after = result.copies[0][1] if result.copies else result.microseconds
    words = [*(step for copy, _ in result.copies[:1] for step in _steps(copy, kind.dimensions)), result.note]
    words += [f"{_ratio(result.microseconds, time):.2f}x with nothing folded" for _, time in result.copies[1:]]
    launches = kind.totals.launches
    return Row(outcome, result.microseconds * launches, after * launches, "; ".join(filter(None, words)))


def _by_capture(outcomes: Sequence[Outcome]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for each in sorted(map(row, outcomes), key=lambda each: (each.outcome.workload.capture, -each.before)):
        groups.setdefault(each.outcome.workload.capture, []).append(each)
    return groups


def _total(rows: Sequence[Row]) -> tuple[float, float]:
    return sum(each.before for each in rows), sum(each.after for each in rows)


def table(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """Its lines."""
    cells = [("Kernel", "Launches", "Before, ms", "After, ms", "Gain", "Why")]
    titles = Titles(each.workload for each in outcomes)

    def add(title: str, rows: Sequence[Row], why: str) -> None:
        launches, (before, after) = sum(each.outcome.workload.kind.totals.launches for each in rows), _total(rows)
        times = (f"{time / 1e3:,.3f}" for time in (before, after))
        cells.append((title, f"{launches:,}", next(times), next(times), f"{_ratio(before, after):.2f}x", why))

    for capture, rows in _by_capture(outcomes).items():
        for each in rows:
            if each.outcome.reason != BUDGET_SPENT:
                add(titles.of(each.outcome.workload), [each], each.why)
        if left := [each for each in rows if each.outcome.reason == BUDGET_SPENT]:
            add(count(len(left), "kernel"), left, left[0].why)
        add("Total", rows, f"of {capture}")
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for title, *numbers, why in cells:
        yield "  ".join([title.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), why])


def _times(before: float, after: float) -> dict[str, float]:
    return {"before_us": round(before, 2), "after_us": round(after, 2), "speedup": round(_ratio(before, after), 3)}


def _copy(copy: Copy, microseconds: float, dimensions: int) -> dict[str, Any]:
    return {"name": copy.name, "launch_us": round(microseconds, 2), "steps": _steps(copy, dimensions)}


def _kernel(each: Row) -> dict[str, Any]:
    outcome, kind = each.outcome, each.outcome.workload.kind
    copies = outcome.result.copies if outcome.result else ()
    return {
        "kernel": kind.kernel,
        "size": kind.size,
        "program": kind.program.identity,
        "capture": outcome.workload.capture,
        "launches": kind.totals.launches,
        "result": "tuned" if copies else "unchanged" if outcome.result else "not-tuned",
        **_times(each.before, each.after),
        "why": each.why,
        "copies": [_copy(*pair, kind.dimensions) for pair in copies],
        "tried": outcome.tried,
        "failures": outcome.failures,
    }


def document(outcomes: Sequence[Outcome], limits: Limits, seconds: float) -> dict[str, Any]:
    groups = _by_capture(outcomes)
    rows = [each for rows in groups.values() for each in rows]
    return {
        "format": 1,
        "device": limits.name,
        "seconds": round(seconds, 1),
        "total": _times(*_total(rows)),
        "captures": [{"capture": capture, **_times(*_total(rows))} for capture, rows in groups.items()],
        "kernels": list(map(_kernel, rows)),
    }
