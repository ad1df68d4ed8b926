"""`clspec run`."""

import sys

import click

from clspec.cli import console
from clspec.model import Diagnostic, InputError, Location

_NOT_RUN = 127  # as a shell reports it


@click.command(
    short_help="Run an unmodified program through the dispatcher.", context_settings={"allow_interspersed_args": False}
)
@click.option("-b", "--build", "output", metavar="OUT", help="Use the table that `clspec gen` wrote into OUT.")
@click.option("--record", metavar="FILE", help="Add the launches to a profile, for `clspec gen --profile`.")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(output: str | None, record: str | None, words: tuple[str, ...]) -> None:
    """Run an unmodified program through the dispatcher, and exit with its status."""
    from clspec import runtime

    try:
        outcome = runtime.run(words, output, record)
    except InputError as error:
        if error.diagnostic.code != "command-not-run":
            raise
        console.show([error.diagnostic], {})
        sys.exit(_NOT_RUN)
    if not outcome.intercepted:
        message = "nothing was intercepted: no OpenCL call of this command reached clspec"
        console.show([Diagnostic("nothing-intercepted", "warning", Location(words[0]), message)], {})
    sys.exit(outcome.status)
