"""Scores `clspec scan` against labelled launch sites. PROJECTS holds a checkout of each project, under its name."""

import csv
import json
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks.tables import heading, row

Label = Mapping[str, str]
Record = Mapping[str, Any]
_COLUMNS = ("Sites", "Constant", "Exact", "Pairs", "Found", "False", "Falsely complete", "No record")


def _scan(tree: Path) -> dict[str, list[Record]]:
    command = [sys.executable, "-m", "clspec", "scan", "--json", str(tree)]
    sites = defaultdict(list)
    for record in json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["launches"]:
        sites[f"{record['file']}:{record['line']}"].append(record)
    return sites


def _labelled(labels: Sequence[Label]) -> set[tuple[str, str]]:
    return {(one["kernel"], size) for one in labels for size in one["local_sizes"].split(";") if size != "-"}


def _scanned(records: Sequence[Record]) -> set[tuple[str, str]]:
    sized = {(one["kernel"] or "-", ",".join(map(str, size))) for one in records for size in one["sizes"]}
    return sized | {(one["kernel"] or "-", "NULL") for one in records if one["null"]}


def _is_falsely_complete(label: Label, records: Sequence[Record]) -> bool:
    own = [one for one in records if one["kernel"] == label["kernel"]] or records
    is_missed = label["class"] == "OPEN" or (label["class"] == "CONST" and not _labelled([label]) <= _scanned(own))
    return bool(own) and all(one["complete"] for one in own) and is_missed


def _score(site: str, labels: Sequence[Label], records: Sequence[Record], explains: bool) -> Counter[str]:
    """A site is constant if all its kernels are. A pair that lacks its kernel is false."""
    wanted, found = _labelled([one for one in labels if one["class"] == "CONST"]), _scanned(records)
    others = {one["kernel"] for one in labels if one["class"] != "CONST"}
    false = {pair for pair in found - wanted if wanted and pair[0] not in others}
    is_wrong = any(_is_falsely_complete(one, records) for one in labels)
    is_lost = not records and any(one["class"] != "DEAD" for one in labels)
    if explains and (false or wanted - found or is_wrong or is_lost):
        print(f"{site}: missed {sorted(wanted - found)}, false {sorted(false)}", is_wrong * "complete", file=sys.stderr)
    is_constant = not others
    counts = 1, is_constant, is_constant and found == wanted, len(wanted), len(wanted & found), len(false), is_wrong
    return Counter(dict(zip(_COLUMNS, map(int, (*counts, is_lost)), strict=True)))


@click.command(help=__doc__)
@click.argument("labels", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("projects", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--explain", is_flag=True, help="Also print each site that differs from its label.")
def main(labels: Path, projects: Path, explain: bool) -> None:
    sites: dict[str, dict[str, list[Label]]] = defaultdict(lambda: defaultdict(list))
    for label in csv.DictReader(labels.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        sites[label["project"]][label["site"]].append(label)
    heading(labels.name, ["Project", *_COLUMNS])
    total = Counter[str]()
    for project, listed in sites.items():
        records = _scan(projects / project.partition("/")[2])
        scores = sum((_score(site, own, records[site], explain) for site, own in listed.items()), Counter[str]())
        row(project, *map(scores.__getitem__, _COLUMNS))
        total += scores
    row("All", *map(total.__getitem__, _COLUMNS))


if __name__ == "__main__":
    main()
