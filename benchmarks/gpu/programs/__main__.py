"""Captures and tunes unmodified programs, then times their kernels as they are, tuned, and at their best local size."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks.gpu.programs.best_size import write_best_sizes
from benchmarks.gpu.programs.report import show
from benchmarks.gpu.programs.rounds import Rounds
from benchmarks.gpu.programs.runs import Program, execute, read_list

_HERE = Path(__file__).resolve().parent
_CLSPEC = [sys.executable, "-m", "clspec"]


def _prepare(programs: list[Program], work: Path, jobs: int) -> None:
    """Leaves the timer, the tuned layer and the best sizes in `work`."""
    start, captures = time.monotonic(), [work / f"{program.name}.capture" for program in programs]

    def capture(program: Program, path: Path) -> None:
        execute([*_CLSPEC, "run", "--capture", str(path), "--", *program.commands[0]], program.directory, {})

    work.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["cc", "-O2", "-w", "-shared", "-fPIC", _HERE / "kernel_time.c", "-o", work / "timer.so"], check=True
    )
    execute([*_CLSPEC, "run", "--", "true"], work, {})  # It builds the layer, once for all.
    with ThreadPoolExecutor(jobs) as threads:
        list(threads.map(capture, programs, captures))
    click.echo(f"Captured in {time.monotonic() - start:.0f} s", err=True)
    tune = [*_CLSPEC, "tune", *captures, "-o", work / "tuning.toml", "--format", "json"]
    (work / "tune.json").write_bytes(subprocess.run(tune, stdout=subprocess.PIPE, check=True).stdout)
    found = json.loads((work / "tune.json").read_bytes())
    results = [each["result"] for each in found["kernels"]]
    counts = f"{len(results) - results.count('not-tuned')} of {len(results)} kernels searched in {found['seconds']} s"
    print(f"{found['device']}: {counts}, and {results.count('tuned')} tuned", flush=True)
    gen = [*_CLSPEC, "gen", *captures, "--tuning", work / "tuning.toml", "-o", work / "out", "--layer", "-q"]
    with subprocess.Popen(gen, stdout=sys.stderr) as generating:
        write_best_sizes({path: path.with_suffix(".sizes") for path in captures}, jobs)
    if generating.returncode:
        raise click.ClickException("gen failed")
    click.echo(f"Prepared in {time.monotonic() - start:.0f} s", err=True)


@click.command(help=__doc__)
@click.argument("lists", nargs=-1, type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--only", multiple=True, help="A program's name. The default is all that the lists have.")
@click.option(
    "--work",
    type=click.Path(resolve_path=True, path_type=Path),
    help="A folder to keep the files in, and results.md after each round. If it has them, only the timing is done.",
)
@click.option("--rounds", type=click.IntRange(1), default=3, help="How often each variant runs.")
@click.option("--repeats", default=4, help="Further rounds for each input on which a copy gains under 5%.")
@click.option("--jobs", default=4, help="How many programs run at once. Their kernels take turns.")
def main(
    lists: tuple[Path, ...], only: tuple[str, ...], work: Path | None, rounds: int, repeats: int, jobs: int
) -> None:
    listed = [program for path in lists or [_HERE / "packaged.toml"] for program in read_list(path)]
    programs = [program for program in listed if not only or program.name in only]
    with tempfile.TemporaryDirectory() as scratch:
        work = work or Path(scratch)
        if not (work / "out").exists():
            _prepare(programs, work, jobs)
        measured, start = Rounds(programs, work, jobs), time.monotonic()
        for title in measured.run(rounds, repeats):
            click.echo(f"{title} ended at {time.monotonic() - start:.0f} s", err=True)
            with (work / "results.md").open("w") as stream, contextlib.redirect_stdout(stream):
                show(measured.cases)
            kernels = {case.title: [case.compared("tuned"), case.compared("peer")] for case in measured.cases}
            (work / "kernels.json").write_text(json.dumps(kernels))
    show(measured.cases)
    if not all(case.is_identical for case in measured.cases):
        raise click.ClickException("a program's output differs")


if __name__ == "__main__":
    main()
