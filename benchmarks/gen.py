"""Times `clspec gen` beside its peers. Every figure is wall time, and a peer uses all cores unless it says not."""

import contextlib
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import click
import psutil

from benchmarks.packages import unpacked
from benchmarks.synthetic.project import generate
from benchmarks.tables import heading, row
from clspec.targets.clang import find_clang

Command = Sequence[str | Path]

_IDLE_RUNS = 21
# What hashcat passes when it builds a module.
_HASHCAT_OPTIONS = (
    "-DKERNEL_STATIC -DINCLUDE_PATH=. -DXM2S(x)=#x -DM2S(x)=XM2S(x) -DVENDOR_ID=64 -DDEVICE_TYPE=4 "
    "-DVECT_SIZE=1 -DDGST_R0=0 -DDGST_R1=1 -DDGST_R2=2 -DDGST_R3=3 -DDGST_ELEM=4 -DKERN_TYPE=0 "
    "-DATTACK_EXEC=11 -DATTACK_KERN=0"
)


def _run(command: Command, cwd: Path | None = None) -> None:
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise click.ClickException(f"{command} failed:\n{done.stderr.decode(errors='replace')[-2000:]}")


def _run_all(commands: Sequence[Command], cwd: Path, workers: int) -> None:
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(partial(_run, cwd=cwd), commands))


def _seconds(work: Callable[[], object], runs: int, prepare: Callable[[], object] = lambda: None) -> float:
    times = []
    for _ in range(runs):
        prepare()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Gen:
    """The installed `clspec` command on one tree."""

    def __init__(self, source: Path, output: Path, *options: str | Path) -> None:
        self._output = output
        self._command = [Path(sysconfig.get_path("scripts"), "clspec"), "gen", source, "-o", output, *options]

    def cold(self, runs: int) -> float:
        return self.after(self._clean, runs)

    def after(self, change: Callable[[], object], runs: int) -> float:
        return _seconds(partial(_run, self._command), runs, change)

    def counts(self) -> str:
        kernels = json.loads((self._output / "clspec.json").read_bytes())["kernels"]
        return f"{len(kernels):,} kernels, {sum(len(kernel['copies']) for kernel in kernels):,} copies"

    def peak_megabytes(self) -> float:
        """Of a cold run with its worker processes, counting shared pages once."""
        self._clean()
        peak = 0
        process = psutil.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):  # One of them has just ended.
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            time.sleep(0.01)
        return peak / 1e6

    def _clean(self) -> None:
        shutil.rmtree(self._output, ignore_errors=True)


def _faster(case: str, own: float, peer: str, theirs: float, target: str) -> None:
    row(case, f"{own:.3f} s", f"{peer}: {theirs:.2f} s", f"{theirs / own:.1f}× faster", target)


def _share(case: str, own: float, peer: str, theirs: float, target: str) -> None:
    row(case, f"{own:.3f} s", f"{peer}: {theirs:.3f} s", f"{own / theirs:.2f}× the time", target)


def _idle(tree: str, gen: Gen) -> None:
    gen.after(lambda: None, 1)
    python = _seconds(partial(_run, [sys.executable, "-c", "pass"]), _IDLE_RUNS)
    _share(f"Nothing changed, {tree}", gen.after(lambda: None, _IDLE_RUNS), "bare Python", python, "3× at most")


def _edit(files: Sequence[Path], old: bytes, chooser: random.Random) -> None:
    """Changes code, and moves every later line, in one of the files that hold `old`."""
    path = chooser.choice([path for path in files if old in path.read_bytes()])
    path.write_bytes(path.read_bytes().replace(old, old + b"\n    (void)count;", 1))


def _synthetic(scratch: Path, clang: str, runs: int, seed: int) -> None:
    gens = {}
    for lines in (10_000, 100_000, 1_000_000):
        generate(scratch / str(lines), lines, seed)
        gens[lines] = Gen(scratch / str(lines), scratch / f"out{lines}")
    row("Cold, 10k lines", f"{gens[10_000].cold(runs):.3f} s", "", "", "")

    gen, tree = gens[100_000], scratch / "100000"
    cold = gen.cold(runs)
    resources = subprocess.check_output([clang, "-print-resource-dir"], text=True).strip()
    parse = [sys.executable, Path(__file__).with_name("libclang_parse.py"), tree, resources]
    with_headers = _seconds(partial(_run, [*parse, "headers"]), 1)
    _faster(f"Cold, 100k lines ({gen.counts()})", cold, "libclang", with_headers, "under 1 s; 2× faster")
    _faster("", cold, "libclang with no #include read", _seconds(partial(_run, [*parse, "alone"]), runs), "")
    _idle("100k lines", gen)
    for kind, pattern, old in (
        ("kernel", "*.cl", b"const int i = get_global_id(0);\n    if (i >= count)\n        return;"),
        ("host", "*.c", b"float factor = options->factor;"),
    ):
        edit = partial(_edit, sorted(tree.rglob(pattern)), old, random.Random(seed))
        _share(f"One {kind} file changed, 100k lines", gen.after(edit, runs), "cold", cold, "0.33× at most")

    gen = gens[1_000_000]
    _share("Cold, 1M lines", gen.cold(min(runs, 3)), "100k lines", cold, "11× at most")
    row("Peak memory, 1M lines", f"{gen.peak_megabytes():.0f} MB", "", "", "under 300 MB")


def _hashcat(scratch: Path, tree: Path, clang: str, runs: int, sample: int | None, seed: int) -> None:
    config = scratch / "hashcat.toml"
    config.write_text('[kernels."*"]\nsizes = [256, 512]\n')
    gen = Gen(tree, scratch / "hashcat", "--config", config)
    cold = gen.cold(runs)

    modules = sorted(tree.glob("m[0-9]*.cl"))
    chosen = random.Random(seed).sample(modules, min(sample or len(modules), len(modules)))
    commands = [[clang, "-E", "-w", "-I.", *_HASHCAT_OPTIONS.split(), module] for module in chosen]
    case = f"Cold, hashcat-data ({gen.counts()})"
    for workers, how in ((1, "one at a time"), (os.cpu_count() or 1, "on all cores")):
        peer = _seconds(partial(_run_all, commands, tree, workers), 1)
        name = f"`clang -E` {how}, from {len(chosen):,} of {len(modules):,} modules"
        _faster(case if workers == 1 else "", cold, name, peer * len(modules) / len(chosen), "40× faster")
    _idle("hashcat-data", gen)


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(["synthetic", "hashcat"]), help="Time one kind of tree.")
@click.option("--runs", type=click.IntRange(min=1), default=5, help="Runs to take the median of.")
@click.option("--seed", default=1, help="Seed of the projects and of the sample.")
@click.option("--sample", type=click.IntRange(min=1), help="Time `clang -E` on so many modules, and scale up.")
@click.option(
    "--hashcat",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="hashcat's OpenCL directory. By default Debian's hashcat-data is downloaded.",
)
def main(only: str | None, runs: int, seed: int, sample: int | None, hashcat: Path | None) -> None:
    clang = find_clang()
    if clang is None:
        raise click.ClickException("clang is not installed")
    title = f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, median of {runs}"
    heading(title, ["Case", "clspec", "Beside", "Result", "Goal"])
    with tempfile.TemporaryDirectory() as scratch:
        if only != "hashcat":
            _synthetic(Path(scratch), clang.path, runs, seed)
        if only != "synthetic":
            tree = hashcat or unpacked("hashcat-data") / "usr/share/hashcat/OpenCL"
            _hashcat(Path(scratch), tree, clang.path, runs, sample, seed)


if __name__ == "__main__":
    main()
