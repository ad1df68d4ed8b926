"""Times `clspec gen` on source trees, in processor time, beside tree-sitter merely parsing the same files."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import tree_sitter_cpp
from tree_sitter import Language, Parser

from benchmarks.tables import heading, row
from clspec.ctext.cxx import masked
from clspec.ctext.lex import read_text
from clspec.host.words import Asked, Words
from clspec.sources import Tree
from clspec.workspace import Workspace

_LEAST_PARSE_S = 0.25
# A small process starts `gen`, because a child's peak memory starts at that of its parent.
_MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"""
_LAUNCH = re.compile(r"nqueue(?:NDRangeKernel|_nd_range_kernel|Args)\s*[(,](?!\s*cl_command_queue)")
_GOES_ON = re.compile(r"\s*else\b|[^(]*\)")  # No statement may stand before it.
_PYTHON_LAUNCH = re.compile(r"(?m)^( +)(?:\w+ = |return )?[\w.]+\(\s*[\w.]*queue, *[\w(]")


def _gen(tree: Path, output: Path) -> tuple[float, float]:
    """Its seconds and megabytes, in one process."""
    command = [sys.executable, "-m", "clspec", "gen", "-q", "-j", "1", str(tree), "-o", str(output)]
    measured = subprocess.run([sys.executable, "-c", _MEASURE, *command], capture_output=True, check=False)
    if measured.returncode:
        raise click.ClickException(f"{' '.join(command)} failed")
    seconds, kilobytes = map(float, measured.stdout.split()[-2:])
    return seconds, kilobytes / 1024


def _parse(paths: list[Path]) -> tuple[float, int]:
    """tree-sitter's seconds, and the number of lines."""
    parser, seconds, lines = Parser(Language(tree_sitter_cpp.language())), 0.0, 0
    for text in map(Path.read_bytes, paths):
        start = time.process_time()
        parser.parse(text)
        seconds, lines = seconds + time.process_time() - start, lines + text.count(b"\n")
    return seconds, lines


def _after_edit(tree: Path, output: Path, sources: Tree) -> float:
    """With a statement added before the middle launch of the host file that names most launches."""
    scanned = Words(sources, Workspace(1), Asked()).files.values()  # with no library's headers
    texts = {Path(file.path): read_text(file.path) for file in scanned}
    launches = {path: _launches(path, text) for path, text in texts.items()}
    path = max(launches, key=lambda path: len(launches[path]))
    text, appended = texts[path], "\nedited = 1\n" if path.suffix == ".py" else "\nint edited = 1;"
    found = launches[path] or [(len(text), appended)]  # Some trees have none.
    at, statement = found[len(found) // 2]
    path.unlink()  # It is a link to the user's file.
    path.write_bytes((text[:at] + statement + text[at:]).encode("latin-1"))
    return _gen(tree, output)[0]


def _launches(path: Path, text: str) -> list[tuple[int, str]]:
    """Where the statement of each starts, and one to put before it."""
    if path.suffix == ".py":
        return [(match.start(), f"{match[1]}edited = 1\n") for match in _PYTHON_LAUNCH.finditer(text)]
    code = masked(text) if "nqueue" in text else ""
    starts = (max(code.rfind(mark, 0, match.start()) for mark in ";{}") + 1 for match in _LAUNCH.finditer(code))
    return [(start, "\nint edited = 1;") for start in starts if not _GOES_ON.match(code, start)]


@click.command(help=__doc__)
@click.argument("trees", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path))
def main(trees: tuple[Path, ...]) -> None:
    columns = ["Tree", "Lines", "Kernels", "Cold", "tree-sitter", "Ratio", "Memory", "After an edit"]
    heading(f"Python {sys.version.split()[0]}", columns)
    ratios = []
    for source in trees:
        with tempfile.TemporaryDirectory() as scratch:
            tree, output = Path(scratch, "src"), Path(scratch, "out")
            shutil.copytree(source, tree, True, shutil.ignore_patterns(".git"), os.symlink)
            sources = Tree([str(tree)], (), (), None, Workspace(1))
            paths = [Path(file.path) for file in sources.files.values()]
            (cold, megabytes), (peer, lines) = _gen(tree, output), _parse(paths)
            kernels = len(json.loads((output / "clspec.json").read_bytes())["kernels"])
            ratios.append(cold / max(peer, _LEAST_PARSE_S))
            times = (f"{cold:.2f} s", f"{peer:.2f} s", f"{ratios[-1]:.1f}×", f"{megabytes:.0f} MB")
            row(source.name, f"{lines:,}", kernels, *times, f"{_after_edit(tree, output, sources):.2f} s")
    print(f"\nMedian {statistics.median(ratios):.1f}×, worst {max(ratios):.1f}×")


if __name__ == "__main__":
    main()
