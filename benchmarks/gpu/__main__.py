"""Times kernels through `gen` and the dispatcher, beside the original and a hand-added attribute."""

import os
import re
import statistics
import subprocess
import tempfile
from math import prod
from pathlib import Path

import click
import pyopencl as cl

import clspec
from benchmarks.gpu.cases import REGISTER_HEAVY, SIZED, UNGROUPED, Case, Extent, affine, times
from benchmarks.gpu.device import Timer, renamed, required
from benchmarks.gpu.specialize import specialize
from benchmarks.tables import heading, row
from clspec.device import Device
from clspec.model import DEFAULT_CAP

_LOGGER = Path(__file__).resolve().parents[2] / "tests/support/cap_layer.c"
_BUILD_ROUNDS = 3
_UNSIZED_RANGES: list[Extent] = [
    *[(524_288,), (524_289,), (16_777_216,), (16_777_213,)],
    *[(1024, 1024), (1021, 1021), (509, 2039), (1031, 1021), (16, 65_536)],
]
_SIZED_COLUMNS = ["Kernel", "Size", "Empty", "Original", "By hand", "clspec", "Over hand", "Over original"]


def _time(result: float) -> str:
    return f"{result:,.1f}" if result > 0 else f"refused, {result}"


def _ratio(peer: float, own: float) -> str:
    return f"{peer / own:.2f}×" if peer > 0 else ""


class Benchmark:
    def __init__(self, timer: Timer, log: Path, count: int) -> None:
        self._timer = timer
        self._log = log
        self._count = count
        self._build_seconds: dict[Case, tuple[float, float]] = {}

    def sized(self) -> None:
        heading("Kernels that use their local size, in µs", _SIZED_COLUMNS)
        results = [pair for case in SIZED for pair in zip(case.sizes, self._sizes(case), strict=True)]
        gains = [(prod(size), result["hand"] / result["clspec"]) for size, result in results]
        over_hand = statistics.geometric_mean(gain for _, gain in gains)
        above_cap = statistics.geometric_mean(gain for items, gain in gains if items > DEFAULT_CAP)
        worst = min(result["original"] / result["clspec"] for _, result in results if result["original"] > 0)
        print(f"\nGeometric mean over hand: {over_hand:.3f}×, and {above_cap:.3f}× at sizes above {DEFAULT_CAP}.")
        print(f"Worst over its original: {worst:.3f}×.")

    def register_heavy(self) -> None:
        heading("A kernel with 150 live values, in µs", _SIZED_COLUMNS)
        self._sizes(REGISTER_HEAVY)

    def ungrouped(self) -> None:
        columns = ["Global size", "Local size", "Original", "clspec", "Over original", "Kernel launched"]
        heading("`out[i] = 2 * in[i] + 1`, in µs", columns)
        kernels = self._build(UNGROUPED)
        shapes: list[tuple[Extent, Extent | None]] = [(global_size, None) for global_size in _UNSIZED_RANGES]
        for global_size, size in [*shapes, ((640, 480), UNGROUPED.sizes[0])]:
            result = self._timer.compare(kernels, affine(*global_size), size)
            original, own = result["original"], result["clspec"]
            launched = ", ".join(f"`{name}`" for name in self._take_launched())
            row(times(global_size), times(size) if size else "none", _time(original), _time(own),
                _ratio(original, own), launched)  # fmt: skip

    def build_times(self) -> None:
        columns = ["Program", "Copies", "Original", "With copies", "Added per copy"]
        heading("Program build time with the driver's cache off, in ms", columns)
        for case, (original, own) in self._build_seconds.items():
            copies = len(case.sizes)
            added = (own - original) / copies
            row(case.title, copies, *(f"{1e3 * seconds:.0f}" for seconds in (original, own, added)))

    def _build(self, case: Case) -> dict[str, cl.Kernel]:
        source = case.source()
        peer = renamed(source, case.kernel), f"{case.kernel}_peer"
        rounds = [(self._timer.build(*peer), self._timer.build(source, case.kernel)) for _ in range(_BUILD_ROUNDS)]
        originals, owns = zip(*rounds, strict=True)
        self._build_seconds[case] = (
            statistics.median(seconds for _, seconds in originals),
            statistics.median(seconds for _, seconds in owns),
        )
        return {"original": originals[0][0], "clspec": owns[0][0]}

    def _sizes(self, case: Case) -> list[dict[str, float]]:
        kernels = self._build(case)
        results = []
        for size in case.sizes:
            hand, _ = self._timer.build(renamed(case.source(), case.kernel, required(size)), f"{case.kernel}_peer")
            work = case.workload(self._count, *size)
            result = self._timer.compare({"hand": hand, **kernels}, work, size)
            if (launched := self._take_launched()) != [case.copy(size)]:
                raise click.ClickException(f"{case.copy(size)} should have run, not {launched}: {result}")
            original, by_hand, own = (result[name] for name in ("original", "hand", "clspec"))
            empty = self._timer.floor(work.global_size, size)
            row(case.title, times(size), *map(_time, (empty, original, by_hand, own)),
                _ratio(by_hand, own), _ratio(original, own))  # fmt: skip
            results.append(result)
        return results

    def _take_launched(self) -> list[str]:
        """The kernels that the driver accepted from the dispatcher since the last call, without the peers."""
        names = set(re.findall(r"^launch (\w+) .* 0$", self._log.read_text(), re.M))
        self._log.unlink()
        return sorted(name for name in names if not name.endswith("_peer"))


def _load_layers(scratch: Path, log: Path) -> None:
    """Puts a layer that logs launches under the dispatcher, and turns off what would blur the comparison."""
    logger = scratch / "logger.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", _LOGGER, "-o", logger], check=True)
    os.environ.update(OPENCL_LAYERS=str(logger), CAP_LAYER_LIMIT="0", CAP_LAYER_LOG=str(log))
    # The dispatcher would also cure the original's refusals.
    os.environ.update(CLSPEC_ON_DEMAND="never", CUDA_CACHE_DISABLE="1", POCL_KERNEL_CACHE="0")
    clspec.enable(specialize(scratch))


@click.command(help=__doc__)
@click.option("--small", is_flag=True, help="Use little data and one round, to check results on a CPU.")
@click.option("--ranges", is_flag=True, help="Time only the global sizes that divide badly.")
def main(small: bool, ranges: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "launches")
        _load_layers(Path(scratch), log)
        rounds = 1 if small else 21
        device = Device()
        print(f"{device.name}, driver {device.identity['driver']}, median of {rounds} event times")
        benchmark = Benchmark(Timer(device, rounds), log, 4**8 if small else 4**12)
        if not ranges:
            benchmark.sized()
            benchmark.register_heavy()
        benchmark.ungrouped()
        benchmark.build_times()


if __name__ == "__main__":
    main()
