"""Captures and tunes unmodified programs, then times their kernels as they are, tuned, and at their best local size."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.gpu.programs.best_size import write_best_sizes
from benchmarks.gpu.programs.runs import Program, Run, execute, read_list, timed
from benchmarks.tables import heading, row

_HERE = Path(__file__).resolve().parent
_CLSPEC = [sys.executable, "-m", "clspec"]
_WORST_SHOWN = 5


class Runs(NamedTuple):
    original: Run
    peer: Run
    tuned: Run
    other_original: Run
    other_tuned: Run

    @property
    def gains(self) -> tuple[float, float, float]:
        """Of the peer, of tuning, and of tuning on the other input."""
        pairs = (self.original, self.peer), (self.original, self.tuned), (self.other_original, self.other_tuned)
        peer, tuned, other = (before.milliseconds / after.milliseconds for before, after in pairs)
        return peer, tuned, other

    @property
    def is_identical(self) -> bool:
        return (self.original.output, self.other_original.output) == (self.tuned.output, self.other_tuned.output)


class Benchmark:
    def __init__(self, programs: list[Program], work: Path, jobs: int) -> None:
        self._programs, self._work, self._jobs = programs, work, jobs
        self._captures = [work / f"{program.name}.capture" for program in programs]

    def _capture(self, program: Program, capture: Path) -> None:
        execute([*_CLSPEC, "run", "--capture", str(capture), "--", *program.command], program.directory, {})

    def prepare(self) -> None:
        work, start = self._work, time.monotonic()
        work.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["cc", "-O2", "-w", "-shared", "-fPIC", _HERE / "kernel_time.c", "-o", work / "timer.so"], check=True
        )
        execute([*_CLSPEC, "run", "--", "true"], work, {})  # It builds the layer, once for all.
        with ThreadPoolExecutor(self._jobs) as threads:
            list(threads.map(self._capture, self._programs, self._captures))
        click.echo(f"Captured in {time.monotonic() - start:.0f} s", err=True)
        tune = [*_CLSPEC, "tune", *self._captures, "-o", work / "tuning.toml", "--format", "json"]
        (work / "tune.json").write_bytes(subprocess.run(tune, stdout=subprocess.PIPE, check=True).stdout)
        found = json.loads((work / "tune.json").read_bytes())
        searched = sum(each["result"] != "not-tuned" for each in found["kernels"])
        print(f"{found['device']}: {searched} of {len(found['kernels'])} kernels searched in {found['seconds']} s")
        gen = [*_CLSPEC, "gen", *self._captures, "--tuning", work / "tuning.toml", "-o", work / "out", "--layer", "-q"]
        with subprocess.Popen(gen, stdout=sys.stderr) as generating:
            write_best_sizes({capture: capture.with_suffix(".sizes") for capture in self._captures}, self._jobs)
        if generating.returncode:
            raise click.ClickException("gen failed")
        click.echo(f"Prepared in {time.monotonic() - start:.0f} s", err=True)

    def _round(self, jobs: int, is_locked: bool) -> list[Runs]:
        timer = self._work / "timer.so"
        bare = {"OPENCL_LAYERS": str(timer)} | ({"KERNEL_TIME_LOCK": str(self._work / "lock")} if is_locked else {})
        tuned = bare | {"OPENCL_LAYERS": f"{timer}:{self._work / 'out/clspec-layer.so'}"}

        def run(program: Program, number: int) -> Run:
            peer = bare | {"KERNEL_TIME_SIZES": str(self._work / f"{program.name}.sizes")}
            command, variables = (
                *((program.command, each) for each in (bare, peer, tuned)),
                *((program.other, each) for each in (bare, tuned)),
            )[number]
            caches = dict.fromkeys(["CUDA_CACHE_PATH", "POCL_CACHE_DIR"], str(self._work / f"cache{number}"))
            return timed(command, program.directory, variables | caches, self._work / f"{program.name}.{number}")

        with ThreadPoolExecutor(jobs) as threads:
            started = [[threads.submit(run, each, n) for n in range(len(Runs._fields))] for each in self._programs]
        return [Runs(*(future.result() for future in futures)) for futures in started]

    def measure(self, rounds: int, is_serial: bool) -> dict[str, Runs]:
        """A first round fills the driver's cache, and gives the time to build. Of the others, the median run counts."""
        first = self._round(self._jobs, is_locked=False)
        results = [self._round(1 if is_serial else self._jobs, is_locked=True) for _ in range(rounds)]
        return {
            program.name: Runs(*map(_median, *own))
            for program, *own in zip(self._programs, first, *results, strict=True)
        }


def _median(first: Run, *runs: Run) -> Run:
    return sorted(runs, key=lambda run: run.milliseconds)[(len(runs) - 1) // 2]._replace(building=first.building)


def _gains(gains: tuple[float, ...]) -> list[str]:
    return [f"{gain:.2f}×" for gain in gains]


def _show(programs: list[Program], results: dict[str, Runs]) -> None:
    gains = ["Best size", "Tuned", "Tuned, other input"]
    heading("Programs", ["Program", "Kernel time, ms", *gains, "Wall time, s", "First build, s", "Output"])
    for name, runs in results.items():
        before, after = runs.original, runs.tuned
        walls = f"{before.seconds:.2f} → {after.seconds:.2f}", f"{before.building:.1f} → {after.building:.1f}"
        same = "identical" if runs.is_identical else "DIFFERS"
        row(name, f"{before.milliseconds:,.2f}", *_gains(runs.gains), *walls, same)
    heading("Geometric means", ["Suite", "Programs", *gains, "Worst program", "Tuned, by kernel"])
    for suite in [*dict.fromkeys(program.suite for program in programs), "All"]:
        own = [results[program.name] for program in programs if suite in (program.suite, "All")]
        means = map(statistics.geometric_mean, zip(*(runs.gains for runs in own), strict=True))
        by_kernel = (time / runs.tuned.kernels[name] for runs in own for name, time in runs.original.kernels.items())
        row(
            suite, len(own), *_gains((*means, min(runs.gains[1] for runs in own), statistics.geometric_mean(by_kernel)))
        )
    heading("The tuned kernels that gain least", ["Program", "Kernel", "Input", "Gain"])
    kernels = sorted(
        (before.kernels[kernel] / after.kernels[kernel], name, kernel, label)
        for name, runs in results.items()
        for label, before, after in (("tuned", runs.original, runs.tuned), ("other", *runs[-2:]))
        for kernel in after.tuned
    )
    for label in ("tuned", "other"):
        for gain, *cells in [each for each in kernels if each[3] == label][:_WORST_SHOWN]:
            row(*cells, f"{gain:.2f}×")


@click.command(help=__doc__)
@click.argument("lists", nargs=-1, type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--only", multiple=True, help="A program's name. The default is all that the lists have.")
@click.option(
    "--work",
    type=click.Path(resolve_path=True, path_type=Path),
    help="A folder to keep the files in. If it has them, only the timing is done.",
)
@click.option("--rounds", default=3, help="How often each variant runs.")
@click.option("--jobs", default=4, help="How many programs start up at once. Their kernels take turns.")
@click.option("--serial", is_flag=True, help="Time one program at a time, which wall times need.")
def main(
    lists: tuple[Path, ...], only: tuple[str, ...], work: Path | None, rounds: int, jobs: int, serial: bool
) -> None:
    listed = [program for path in lists or [_HERE / "packaged.toml"] for program in read_list(path)]
    programs = [program for program in listed if not only or program.name in only]
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(programs, work or Path(scratch), jobs)
        if not (work and (work / "out").exists()):
            benchmark.prepare()
        results = benchmark.measure(rounds, serial)
    if work:
        kept = {name: {key: run.kernels for key, run in runs._asdict().items()} for name, runs in results.items()}
        (work / "kernels.json").write_text(json.dumps(kept))
    _show(programs, results)
    if not all(runs.is_identical for runs in results.values()):
        raise click.ClickException("a program's output differs")


if __name__ == "__main__":
    main()
