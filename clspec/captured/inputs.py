"""Reads captures into what the plan is made from."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clspec import stamp
from clspec.capture.model import Kind
from clspec.capture.reader import read_captures
from clspec.captured.layout import lay_out
from clspec.captured.library import ProgramLibrary, Texts
from clspec.ctext.options import option_text
from clspec.model import DEFAULT_CAP, Diagnostic, Location, Program, Recorded, items
from clspec.workspace import Workspace


class Captured(NamedTuple):
    libraries: list[ProgramLibrary]
    programs: tuple[Program, ...]  # how to build each from the mirror
    recorded: tuple[Recorded, ...]
    diagnostics: tuple[Diagnostic, ...]
    watched: stamp.Watched
    sized_by_limit: tuple[Diagnostic, ...]  # one for each kernel; they hold unless the config raises the limit


def _watched(roots: Sequence[str]) -> stamp.Watched:
    """A run adds a log, or adds to one."""
    folders = [os.path.abspath(os.path.join(root, "runs")) for root in roots]
    logs = [path for folder in folders for path in glob.glob(os.path.join(glob.escape(folder), "*.log"))]
    return {path: stamp.signature(path) for path in (*folders, *logs)}


def _capture_of(kind: Kind) -> Location:
    return Location(os.path.dirname(os.path.dirname(kind.where.file)) or ".")


def _sized_by_limit(kinds: Sequence[Kind]) -> tuple[Diagnostic, ...]:
    found = {}
    for kind in kinds:
        if kind.totals.asked_limit and kind.size and items(kind.size) > DEFAULT_CAP:
            message = (
                f"the program asked for the largest group of '{kind.kernel}' and then launched {items(kind.size)} "
                f"work-items; told {DEFAULT_CAP}, it may stop or compute in another order"
            )
            found[kind.kernel] = Diagnostic("sized-by-limit", "warning", _capture_of(kind), message, kernel=kind.kernel)
    return tuple(found[name] for name in sorted(found))


def _recorded(kind: Kind, files: tuple[str, ...]) -> Iterator[Recorded]:
    """Ranges past the recorder's limit count with the highest one."""
    totals = kind.totals
    ranges = defaultdict(int, totals.ranges)
    if (rest := totals.launches - sum(ranges.values())) > 0:
        ranges[totals.highest] += rest
    is_refused = bool(totals.error or totals.refused or totals.rescued)
    local_bytes = tuple(
        (number, seen.size)
        for number, (parameter, seen) in enumerate(zip(kind.parameters, totals.arguments, strict=True))
        if parameter.kind == "local" and seen.size
    )
    where = _capture_of(kind)
    for whole, count in ranges.items():
        ran = count if totals.refused < totals.launches else 0
        yield Recorded(kind.kernel, kind.size, whole, ran, count * is_refused, where, files, local_bytes)


def _limits(library: ProgramLibrary, is_complete: bool) -> Iterator[Diagnostic]:
    where = Location(library.main)
    if dropped := library.layout.dropped:
        message = f"`check` and `compile` build this program without the options {' '.join(dropped)}"
        yield Diagnostic("capture-partial", "note", where, message)
    if not is_complete:
        yield Diagnostic("capture-partial", "note", where, "an #include of this program could not be followed")


def _files(kind: Kind, libraries: Mapping[str, ProgramLibrary]) -> tuple[str, ...]:
    """A launch from a binary may be that of any definition with its name, as a profile's is."""
    return tuple(name for unit in kind.program.units for name in libraries[unit.name].files)


def read(roots: Sequence[str], workspace: Workspace) -> Captured:
    watched = _watched(roots)
    capture, texts = read_captures(roots), Texts()
    distinct: dict[str, ProgramLibrary] = {}
    by_object: dict[str, ProgramLibrary] = {}
    diagnostics = list(capture.diagnostics)
    for program in capture.programs:
        if program.source:
            layout = lay_out(program, texts.text)
            if layout.name not in distinct:
                distinct[layout.name] = ProgramLibrary(layout, texts, workspace)
                diagnostics += _limits(distinct[layout.name], program.complete)
            by_object[program.name] = distinct[layout.name]
    libraries = [distinct[name] for name in sorted(distinct)]
    programs = tuple(
        Program(each.layout.name, Location(each.main), (each.main,), option_text(each.layout.options), is_captured=True)
        for each in libraries
    )
    recorded = tuple(row for kind in capture.kinds for row in _recorded(kind, _files(kind, by_object)))
    return Captured(libraries, programs, recorded, tuple(diagnostics), watched, _sized_by_limit(capture.kinds))
