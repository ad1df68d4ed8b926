"""`clspec report`."""

import sys
from typing import TYPE_CHECKING

import click

from clspec.cli import console
from clspec.cli.options import input_options, no_compile_option, not_empty, refuse_input, strict_option, target_option
from clspec.model import Inputs

if TYPE_CHECKING:
    from clspec.targets.known import Target

_DEFAULT_TARGET = "gfx1012"
_MOST_COPIES_UNASKED = 200


@click.command(short_help="Write one HTML page about the migration.")
@input_options
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, readable=False),
    callback=not_empty,
    help="The HTML file to write.",
)
@click.option("--verification", metavar="FILE", help="What `clspec verify --format json` printed.")
@target_option
@no_compile_option
@strict_option
def command(
    inputs: Inputs, output: str, verification: str | None, target: "Target | None", no_compile: bool, strict: bool
) -> None:
    """Write one HTML page: the verdict, what to do, where the time goes, and each copy.

    With no --target the page is for gfx1012, and the copies are compiled only if there are at most 200.
    """
    from clspec.check.output import summary
    from clspec.check.run import check
    from clspec.files import write_if_changed
    from clspec.inputs import gather
    from clspec.pipeline import load
    from clspec.report.evidence import Evidence, read_verification
    from clspec.report.page import render
    from clspec.targets.known import find_target
    from clspec.workspace import Workspace

    progress = console.ProgressBar()
    project = load(inputs, Workspace(inputs.jobs, progress=progress))
    refuse_input(output, [*project.tree.watched, *filter(None, [verification])], "-o")
    evidence = Evidence(gather(inputs), project.plan, read_verification(verification) if verification else None)
    copies = sum(len(entry.copies) for entry in project.plan.entries)
    too_many = not target and copies > _MOST_COPIES_UNASKED
    result = check(project, target or find_target(_DEFAULT_TARGET), None, not (no_compile or too_many), progress)
    write_if_changed(output, render(project, result, evidence))
    if too_many and not no_compile:
        click.echo(f"clspec: pass --target to compile the {copies:,} copies for registers and spills")
    console.say(f"clspec: wrote {output}; {summary(result, project.plan)}\n")
    if evidence.verification and not evidence.verification.passed:
        console.say(f"clspec: the verification in {verification} failed\n")
        sys.exit(1)
    sys.exit(console.status(result.diagnostics, strict))
