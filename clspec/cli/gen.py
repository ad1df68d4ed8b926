"""`clspec gen`."""

import sys

import click

from clspec.cli import console
from clspec.cli.options import input_options
from clspec.diagnostics import render
from clspec.model import Inputs


@click.command()
@input_options
@click.option("-o", "--output", metavar="OUT", required=True, help="The directory to write into.")
@click.option("--depfile", metavar="FILE", help="Write a make rule that lists the inputs.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("-q", "--quiet", is_flag=True, help="Print no notes, and nothing at all when nothing has changed.")
def command(inputs: Inputs, output: str, depfile: str | None, strict: bool, quiet: bool) -> None:
    """Write the copies, the table and the dispatcher."""
    from clspec.generate import Generation

    generation = Generation(inputs, output, console.ProgressBar())
    plan = generation.project.plan
    errors = render([d for d in plan.diagnostics if not (quiet and d.severity == "note")], plan.files)
    summary = f"clspec: {console.summary(plan)}\n"
    click.echo(errors, err=True, nl=False)
    if console.status(plan.diagnostics, strict):
        click.echo(f"{summary}clspec: nothing was written to {output}")
        sys.exit(1)
    generation.write(depfile)
    click.echo(summary, nl=False)
    generation.seal(sys.argv[1:], *(("", "") if quiet else (summary, errors)))
