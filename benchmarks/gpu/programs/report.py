"""Prints what the rounds have measured so far."""

import statistics
from collections.abc import Iterable, Sequence

from benchmarks.gpu.programs.rounds import Case
from benchmarks.tables import heading, row

_GAINS = ["Best size", "Tuned", "Tuned, other input"]
_WORST_SHOWN = 10
_MOST_LOSS = 1.02


def _cells(gains: Iterable[float]) -> list[str]:
    return [f"{gain:.2f}×" for gain in gains]


def _gains(own: Sequence[Case]) -> tuple[float, ...]:
    """For a program's cases."""
    return own[0].total("peer").gain, *(case.total("tuned").gain for case in own[:2])


def _programs(programs: Sequence[Sequence[Case]]) -> None:
    heading("Programs", ["Program", "Kernel time, ms", *_GAINS, "Wall time, s", "First build, s", "Output"])
    for own in programs:
        case = own[0]
        wall = " → ".join(f"{seconds:.2f}" for seconds in case.alone.values())
        build = f"{case.runs['original'][0].building:.1f} → {case.runs['tuned'][0].building:.1f}"
        same = "identical" if all(each.is_identical for each in own) else "DIFFERS"
        row(case.title, f"{case.total('tuned').before:,.2f}", *_cells(_gains(own)), wall, build, same)


def _suites(programs: Sequence[Sequence[Case]]) -> None:
    heading("Geometric means", ["Suite", "Programs", *_GAINS, "Worst program", "Best program", "Tuned, by kernel"])
    for suite in [*dict.fromkeys(own[0].program.suite for own in programs), "All"]:
        members = [own for own in programs if suite in (own[0].program.suite, "All")]
        peer, tuned, other = zip(*map(_gains, members), strict=True)
        kernels = [times.gain for own in members for times in own[0].compared("tuned").values()]
        *means, by_kernel = map(statistics.geometric_mean, (peer, tuned, other, kernels))
        row(suite, len(members), *_cells([*means, min(tuned), max(tuned), by_kernel]))


def _kernels(cases: Sequence[Case]) -> None:
    kernels = [(times, case, name) for case in cases for name, times in case.compared("tuned").items()]
    copied = sorted((each for each in kernels if each[0].has_copy), key=lambda each: each[0].gain)
    heading("The kernels that gain least from a copy", ["Program", "Kernel", "Rounds", "Gain"])
    for times, case, name in copied[:_WORST_SHOWN]:
        row(case.title, name, len(case.runs["tuned"]), f"{times.gain:.3f}×")
    slower = sum(times.gain * _MOST_LOSS < 1 for times, _, _ in copied)
    print(f"\nOf {len(copied)} pairs of a kernel and an input that ran a copy, {slower} are over 2% slower.")
    for title, is_repeated in (("the other", False), ("the repeated", True)):
        noise = [abs(t.gain - 1) for t, case, _ in kernels if not t.has_copy and case.is_repeated == is_repeated]
        if noise:
            spread = f"{statistics.median(noise):.1%} in the median, and {max(noise):.1%} at most"
            print(f"On {title} inputs, {len(noise)} kernels ran no copy. Their times differ by {spread}.")


def show(cases: Sequence[Case]) -> None:
    programs = [[each for each in cases if each.program is case.program] for case in cases if not case.number]
    _programs(programs)
    _suites(programs)
    _kernels(cases)
