"""`clspec verify`."""

import math
import sys
import textwrap
from typing import Any

import click

from clspec.cli import console
from clspec.cli.findings import defused
from clspec.cli.options import not_empty, not_nan

_WIDTH = 100


def _tolerance(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, float]:
    from clspec.replay.compare import DEFAULT_TOLERANCE, SCALARS

    tolerance = dict(DEFAULT_TOLERANCE)
    for value in values:
        scalar, text = value.rpartition("=")[::2]
        number = click.FLOAT(text)
        if (scalar and scalar not in SCALARS) or not 0 <= number < math.inf:
            raise click.BadParameter(f"'{value}' is not like 1e-4, float=1e-4 or uchar=1")
        tolerance |= dict.fromkeys([scalar] if scalar else DEFAULT_TOLERANCE, number)
    return tolerance


def _types(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    from clspec.ctext.scalars import numeric

    pairs = [value.partition("=")[::2] for value in values]
    for value, (pattern, name) in zip(values, pairs, strict=True):
        if "." not in pattern or not numeric(name):
            raise click.BadParameter(f"'{value}' is not like blur.dst=float or 'blur*.2=float4'")
    return tuple(pairs)


@click.command(short_help="Replay a capture on this device, and compare the results.")
@click.argument("captures", metavar="CAPTURE...", nargs=-1, required=True, callback=not_empty)
@click.option(
    "-b", "--build", metavar="OUT", callback=not_empty, help="Use the table that `clspec gen` wrote into OUT."
)
@click.option(
    "--device", metavar="D", default="", help="A device's number or part of its name. Default: the first GPU."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "junit"]),
    default="text",
    help="What to print. Default: text.",
)
@click.option(
    "--tolerance",
    metavar="[TYPE=]X",
    multiple=True,
    callback=_tolerance,
    help="Relative for half (2e-3), float (5e-5) and double (1e-12); absolute for an integer type (0).",
)
@click.option(
    "--type", "types", metavar="KERNEL.ARG=TYPE", multiple=True, callback=_types, help="Compare an argument as TYPE."
)
@click.option("--kernel", "only", metavar="GLOB", multiple=True, help="Verify only these: KERNEL or KERNEL@SIZE.")
@click.option("--skip", metavar="GLOB", multiple=True, help="Leave these out.")
@click.option("--as-captured", is_flag=True, help="Replay the captured source, without later edits that OUT has.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, 1e5, min_open=True),
    default=60.0,
    callback=not_nan,
    help="When to take a launch for hung. Default: 60.",
)
@click.option("-j", "--jobs", metavar="N", type=click.IntRange(0), default=0, help="Replay N programs at once.")
@click.option("--strict", is_flag=True, help="Fail on warnings too, and if anything was not replayed.")
def command(
    form: str, tolerance: dict[str, float], types: tuple[tuple[str, str], ...], strict: bool, **options: Any
) -> None:
    """Replay a capture's samples on this device through the dispatcher, and compare the results.

    It fails if a result differs, a launch stays refused, or nothing was compared. It runs the capture's kernels, so
    verify only captures that you trust.
    """
    from clspec.emit.documents import dumps
    from clspec.targets.table import Table
    from clspec.verify import output, verdict
    from clspec.verify.results import Criteria, Request
    from clspec.verify.run import verify

    request = Request(criteria=Criteria(tolerance, types), **options)
    table = Table(request.build) if request.build else None
    verification = verify(request, table, console.ProgressBar())
    if form == "json":
        click.echo(dumps(output.as_document(verification, strict)), nl=False)
    elif form == "junit":
        click.echo(output.as_junit(verification, strict), nl=False)
    else:
        console.say(console.table(output.TITLES, list(map(output.cells, verification.rows))))
    console.show(dict.fromkeys(verification.all_diagnostics), table.source_files() if table else {})
    text = f"clspec: {verdict.paragraph(verification, strict)}"
    if sys.stdout.isatty():
        text = textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    click.echo(defused(text), err=form != "text")
    sys.exit(1 if verdict.failures(verification, strict) else 0)
