"""Runs each program's variants in turns, and compares them launch by launch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from benchmarks.gpu.programs.runs import Program, Run, timed

Variant = Literal["original", "tuned", "peer"]

_SUSPECT_GAIN = 1.05
_PAIR: tuple[Variant, ...] = ("original", "tuned")


class Times(NamedTuple):
    """A kernel's milliseconds, over all of its launches."""

    before: float = 0
    after: float = 0
    has_copy: bool = False  # otherwise the original ran in both, and their ratio is noise

    @property
    def gain(self) -> float:
        return self.before / self.after


def _least(runs: Sequence[Run]) -> Iterator[float]:
    """The least time of each launch, since whatever else uses the device can only add to it."""
    return (min(each.milliseconds for each in same) for same in zip(*(run.launches for run in runs), strict=True))


class Case:
    """A program on one of its inputs."""

    def __init__(self, program: Program, number: int) -> None:
        self.program, self.number = program, number
        self.title = program.name + f", other input {number}" * bool(number)
        self.runs: dict[Variant, list[Run]] = defaultdict(list)
        self.alone: dict[Variant, float] = {}  # wall seconds, with no other program running
        self.is_repeated = False

    def compared(self, variant: Variant) -> dict[str, Times]:
        """With the original, over as many rounds of each. A variant that did not run is the original."""
        after = self.runs[variant] or self.runs["original"]
        before, kernels = self.runs["original"][: len(after)], defaultdict[str, Times](Times)
        for launch, ran, old, new in zip(
            before[0].launches, after[0].launches, *map(_least, (before, after)), strict=True
        ):
            sums = kernels[launch.kernel]
            kernels[launch.kernel] = Times(sums.before + old, sums.after + new, sums.has_copy or ran.is_copy)
        return kernels

    def total(self, variant: Variant) -> Times:
        kernels = self.compared(variant).values()
        return Times(sum(each.before for each in kernels), sum(each.after for each in kernels))

    @property
    def is_suspect(self) -> bool:
        return any(each.has_copy and each.gain < _SUSPECT_GAIN for each in self.compared("tuned").values())

    @property
    def is_identical(self) -> bool:
        return len({run.output for variant in _PAIR for run in self.runs[variant]}) == 1


class Rounds:
    def __init__(self, programs: Sequence[Program], work: Path, jobs: int) -> None:
        self._work, self._jobs = work, jobs
        self.cases = [Case(program, number) for program in programs for number in range(len(program.commands))]

    def _sizes(self, case: Case) -> Path:
        return self._work / f"{case.program.name}.sizes"

    def _time(self, case: Case, variant: Variant, **variables: str) -> Run:
        """Each variant has a cache of the driver's to itself, so its first run gives the time to build."""
        work, program, name = self._work, case.program, f"{variant}{case.number}"
        variables |= dict.fromkeys(["CUDA_CACHE_PATH", "POCL_CACHE_DIR"], str(work / f"{name}.cache"))
        layers = [work / "timer.so", *[work / "out/clspec-layer.so"] * (variant == "tuned")]
        variables |= {"OPENCL_LAYERS": ":".join(map(str, layers)), "KERNEL_TIME_LOCK": str(work / "lock")}
        variables |= {"KERNEL_TIME_SIZES": str(self._sizes(case))} if variant == "peer" else {}
        report = work / f"{program.name}.{name}"
        return timed(program.commands[case.number], program.directory, variables, report)

    def _round(self, cases: Sequence[Case], jobs: int, with_peer: bool = False) -> None:
        """The variants start in the opposite order each time."""
        with ThreadPoolExecutor(jobs) as threads:
            started = []
            for case in cases:
                has_peer = with_peer and not case.number and bool(self._sizes(case).read_text())
                variants: tuple[Variant, ...] = (*_PAIR, "peer") if has_peer else _PAIR
                for variant in variants[:: -1 if len(case.runs["original"]) % 2 else 1]:
                    started.append((case, variant, threads.submit(self._time, case, variant, KERNEL_TIME_BUSY="1")))
        for case, variant, future in started:
            case.runs[variant].append(future.result())

    def run(self, rounds: int, repeats: int) -> Iterator[str]:
        """Yields the title of each round as it ends."""
        for number in range(rounds):
            self._round(self.cases, self._jobs, with_peer=True)
            yield f"Round {number + 1}"
        for case in self.cases:
            case.alone = {variant: self._time(case, variant).seconds for variant in _PAIR if not case.number}
        yield "The round for wall times"
        # These run one at a time. All are made, since stopping at the first good result would favour the copies.
        suspects = [case for case in self.cases if case.is_suspect]
        for number in range(repeats if suspects else 0):
            self._round(suspects, 1)
            for case in suspects:
                case.is_repeated = True
            yield f"Repeat {number + 1} of {len(suspects)} inputs"
