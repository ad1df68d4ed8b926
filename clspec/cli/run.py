"""`clspec run`."""

import os
import sys

import click

from clspec.advice import command_line
from clspec.cli import console
from clspec.cli.options import not_empty
from clspec.model import Diagnostic, InputError, Location

_NOT_RUN = 127  # as a shell reports it


def _asked_first(limit: int, words: tuple[str, ...]) -> Diagnostic:
    again = command_line(["clspec", "run", "--raise-limits", *sys.argv[2:]])
    message = f"this program asked for the largest work-group size, was told {limit}, and may have stopped for that"
    return Diagnostic("stopped-after-query", "note", Location(words[0]), message, fix=f"try `{again}`")


def _not_run(found: Diagnostic, words: tuple[str, ...]) -> Diagnostic:
    if os.path.dirname(words[0]) or not (os.path.isfile(words[0]) and os.access(words[0], os.X_OK)):
        return found
    again = command_line(["clspec", *sys.argv[1 : -len(words)], os.path.join(".", words[0]), *words[1:]])
    return found._replace(fix=f"for the program in this directory, run `{again}`")


@click.command(
    short_help="Run an unmodified program through the dispatcher.", context_settings={"allow_interspersed_args": False}
)
@click.option(
    "-b", "--build", "output", metavar="OUT", callback=not_empty, help="Use the table that `clspec gen` wrote into OUT."
)
@click.option(
    "--record", metavar="FILE", callback=not_empty, help="Add the launches to a profile, for `clspec gen --profile`."
)
@click.option("--capture", metavar="DIR", callback=not_empty, help="Add the programs, launches and data to a capture.")
@click.option("--no-data", is_flag=True, help="Leave buffer contents and argument values out of the capture.")
@click.option("--strict", is_flag=True, help="Fail if a launch stayed refused.")
@click.option("--raise-limits", is_flag=True, help="Raise the answers to queries for the largest work-group size.")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(
    output: str | None,
    record: str | None,
    capture: str | None,
    no_data: bool,
    strict: bool,
    raise_limits: bool,
    words: tuple[str, ...],
) -> None:
    """Run an unmodified program through the dispatcher, and exit with its status."""
    from clspec.runtime import cached_binaries
    from clspec.runtime.command import run
    from clspec.runtime.environment import Settings

    if no_data and capture is None:
        raise click.UsageError("--no-data needs --capture DIR")
    try:
        status, report = run(words, output, Settings(record, capture, not no_data, raise_limits))
    except InputError as error:
        if error.diagnostic.code != "command-not-run":
            raise
        console.show([_not_run(error.diagnostic, words)], {})
        sys.exit(_NOT_RUN)
    if not report.intercepted:
        message = "nothing was intercepted: no OpenCL call of this command reached clspec"
        console.show([Diagnostic("nothing-intercepted", "warning", Location(words[0]), message)], {})
    if report.lowest_limit and not raise_limits and (status or not report.launches):
        console.show([_asked_first(report.lowest_limit, words)], {})
    if report.binaries:
        processes = [*report.processes, cached_binaries.Process(os.getcwd(), words)]
        outdated = cached_binaries.outdated(
            report.binaries, processes, output, is_capturing=capture is not None, has_refusals=bool(report.refused)
        )
        console.show(outdated, {})
    for line in [*report.notes, *([report.summary()] if report.launches else [])]:
        click.echo(f"clspec: {line}", err=True)
    status = status or int(strict and bool(report.refused))
    sys.exit(status - (status >> 31 << 32))  # Windows' status has 32 bits, and Python takes it signed.
