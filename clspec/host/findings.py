"""Turns outcomes into the launches and diagnostics that the later stages read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from clspec.host.nodes import At
from clspec.host.solve.launches import Gap, Outcome
from clspec.host.solve.worlds import MAX_LIKELY, MAX_VALUES, PARTLY_KNOWN
from clspec.model import DEFAULT_CAP, Diagnostic, Launch, Location, Severity, Shape, Step, items

_MAX_STEP_TEXT = 160
_MAX_SHAPES_A_SIZE = 8
_LAUNCH_WORDS = ("clEnqueue", "enqueue")


class Findings:
    def __init__(self, lines: Callable[[At], str]) -> None:
        self.lines = lines
        self.diagnostics: list[Diagnostic] = []
        self._made: dict[At, Step] = {}

    def location(self, at: At) -> Location:
        line = self.lines(at)
        starts = [line.find(word) for word in _LAUNCH_WORDS if word in line]
        start = starts[0] if starts else len(line) - len(line.lstrip())
        length = (line.find("(", start) if "(" in line[start:] else len(line.rstrip())) - start
        return Location(at[0], at[1], start + 1, length)

    def _steps(self, places: Iterable[At]) -> tuple[Step, ...]:
        return tuple(self._made.get(at) or self._step(at) for at in dict.fromkeys(places))

    def _step(self, at: At) -> Step:
        text = self.lines(at).encode("latin-1").decode(errors="replace")
        self._made[at] = Step(Location(*at), " ".join(text.split())[:_MAX_STEP_TEXT])
        return self._made[at]

    def launches(self, outcomes: Sequence[Outcome]) -> list[Launch]:
        """One for each site, kernel and set of definitions."""
        sites: dict[At, dict[tuple[str, tuple[str, ...]], list[Outcome]]] = defaultdict(lambda: defaultdict(list))
        live = {outcome.chain[0] for outcome in outcomes if not outcome.is_uncalled}
        for outcome in outcomes:
            at = outcome.chain[0]
            if not outcome.is_uncalled or at not in live:
                sites[at][outcome.kernel or "", outcome.files].append(outcome)
        launches: list[Launch] = []
        for at, found in sorted(sites.items()):
            doubtful = [one for listed in found.values() for one in listed if _may_be_any_kernel(one)]
            launches += (self._launch(at, found[key], doubtful) for key in sorted(found))
        return launches

    def _launch(self, at: At, outcomes: Sequence[Outcome], doubtful: Sequence[Outcome]) -> Launch:
        """`doubtful` holds the site's outcomes that may be of any kernel. Their sizes keep the others open too."""
        first = outcomes[0]
        if len({outcome.size for outcome in outcomes}) > MAX_VALUES:
            outcomes = [first._replace(size=None, size_gap=Gap(f"a set of more than {MAX_VALUES} sizes", None))]
        sizes = {outcome.size for outcome in outcomes if not outcome.size_gap}
        strays = islice((one for one in doubtful if one.size_gap or one.size not in sizes), 1)
        own = [(o, gap) for o in outcomes if (gap := (o.size_gap or o.kernel_gap) if first.kernel else o.kernel_gap)]
        own.sort(key=lambda found: (found[1].is_small, not found[0].size_gap))
        gaps = own or [(stray, stray.kernel_gap) for stray in strays if stray.kernel_gap]
        shapes = self._shapes(outcomes, any(outcome.size_gap for outcome in outcomes), bool(gaps))
        dropped = any(outcome.status_dropped for outcome in outcomes)
        launch = Launch(self.location(at), first.kernel, shapes, not gaps, first.files, status_dropped=dropped)
        if gaps:
            outcome, gap = gaps[0]
            subject = (
                "the kernel of another call"
                if not own
                else "the size"
                if first.kernel and outcome.size_gap
                else "the kernel"
            )
            dead_end = self._steps([*outcome.chain, *filter(None, [gap.at])])
            launch = launch._replace(reason=f"{subject} depends on {gap.what}", dead_end=dead_end)
            if own:  # Otherwise the other call has a finding at the same place.
                self.diagnostics.append(_finding(launch, outcomes))
        return launch

    def _shapes(self, outcomes: Sequence[Outcome], is_open: bool, has_gaps: bool) -> tuple[Shape, ...]:
        found: dict[object, dict[object, Shape]] = defaultdict(dict)
        for outcome in sorted(outcomes, key=lambda outcome: (bool(outcome.size_gap), outcome.is_assumed)):
            size, likely = outcome.size, bool(outcome.size_gap) or (is_open and outcome.is_assumed)
            is_guess = likely or (has_gaps and outcome.is_assumed)
            if (size or not outcome.size_gap) and not (is_guess and size and items(size) > MAX_LIKELY):
                whole = outcome.whole if len(found[size]) < _MAX_SHAPES_A_SIZE else None
                if (whole, outcome.divides) not in found[size]:
                    trail = self._steps([*outcome.chain, *reversed(outcome.trail)])
                    found[size][whole, outcome.divides] = Shape(size, whole, outcome.divides, trail, likely)
        shapes = [shape for listed in found.values() for shape in listed.values()]
        return tuple(sorted(shapes, key=lambda shape: (shape.size or (), shape.global_size or (), shape.divides)))


def _may_be_any_kernel(outcome: Outcome) -> bool:
    gap = outcome.kernel_gap
    return bool(gap and not outcome.is_uncalled and not gap.what.startswith(PARTLY_KNOWN))


def _needs_action(outcome: Outcome) -> bool:
    """Whether the driver may refuse the launch, and no copy is there for it."""
    if outcome.is_uncalled:
        return False
    if outcome.size_gap:
        return not outcome.size_gap.is_small
    return not outcome.kernel and outcome.size is not None and items(outcome.size) > DEFAULT_CAP


def _finding(launch: Launch, outcomes: Sequence[Outcome]) -> Diagnostic:
    notes = tuple(f"{step.where.place}: {step.text}" for step in launch.dead_end[1:][-1:])
    severity: Severity = "warning" if any(map(_needs_action, outcomes)) else "note"
    if launch.kernel:
        message = f"{launch.kernel}: {launch.reason}"
        return Diagnostic("size-unknown", severity, launch.where, message, notes, launch.kernel)
    return Diagnostic("kernel-unknown", severity, launch.where, launch.reason, notes)
