"""What the commands print in common."""

import sys
import time
from collections.abc import Iterable, Mapping

import click

from clspec.cli.findings import defused, render
from clspec.diagnostics import count
from clspec.model import Diagnostic, Inputs, Plan, SourceFile
from clspec.observed import launches_seen

_PATIENCE_S = 1.0
_BAR_WIDTH = 30
_MAX_COLUMN = 44
_UNSEEN_CODES = ("kernel-unread", "kernel-outside", "kernel-assembled")
_UNREAD_FILE_CODES = ("file-skipped", "source-unparsable", "python-unparsable", "analysis-failed")


def show(diagnostics: Iterable[Diagnostic], files: Mapping[str, SourceFile], inputs: Inputs | None = None) -> None:
    click.echo(render(diagnostics, files, inputs), err=True, nl=False)


def say(text: str) -> None:
    """Prints lines that may quote the user's names or source."""
    click.echo(defused(text), nl=False)


def table(titles: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    widths = [min(_MAX_COLUMN, max(map(len, column))) for column in zip(titles, *rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in (titles, *rows)]
    return "".join(lines) + "\n" if rows else ""


def failing(diagnostics: Iterable[Diagnostic], strict: bool) -> list[Diagnostic]:
    return [each for each in diagnostics if each.severity == "error" or (strict and each.severity == "warning")]


def status(diagnostics: Iterable[Diagnostic], strict: bool) -> int:
    return 1 if failing(diagnostics, strict) else 0


def summary(plan: Plan) -> str:
    listed = plan.listed
    copies = [copy for entry in listed for copy in entry.copies]
    tuned = sum(copy.is_tuned for copy in copies)
    remapped = sum(bool(copy.remap) and not copy.is_tuned for copy in copies)
    settled = sum(launch.settled for launch in plan.launches)
    observed = sum(launch.observed and not launch.settled for launch in plan.launches)
    sites = (
        f"{count(settled, 'launch', 'launches')} settled, "
        + (f"{observed:,} observed, " if observed else "")
        + f"{len(plan.launches) - settled - observed:,} not settled"
    )
    skipped = sum(bool(entry.skipped) for entry in listed) + sum(d.code in _UNSEEN_CODES for d in plan.diagnostics)
    unread = {d.where.file for d in plan.diagnostics if d.code in _UNREAD_FILE_CODES}
    return (
        f"{count(len(listed), 'kernel')}, {count(len(copies) - remapped - tuned, 'copy', 'copies')}"
        + (f" and {remapped:,} remapped" if remapped else "")
        + (f" and {tuned:,} tuned" if tuned else "")
        + f"; {launches_seen(plan) or sites}"
        + f"; {count(skipped, 'kernel')} skipped"
        + (f"; {count(len(unread), 'file')} not read in full" if unread else "")
    )


class ProgressBar:
    """Appears on a terminal once a run has taken a while, and leaves nothing behind."""

    def __init__(self) -> None:
        self._next = time.monotonic() + _PATIENCE_S if sys.stderr.isatty() else float("inf")
        self._shown = 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if done == total and self._shown:
            click.echo("\r" + " " * self._shown + "\r", err=True, nl=False)
            self._shown = 0
        elif done < total and time.monotonic() > self._next:
            line = f"{stage} [{'#' * (_BAR_WIDTH * done // total):-<{_BAR_WIDTH}}] {done}/{total}"
            click.echo("\r" + line, err=True, nl=False)
            self._shown, self._next = len(line), time.monotonic() + 0.1
