"""`clspec check`."""

import json
import sys
from typing import TYPE_CHECKING

import click

from clspec.cli import console
from clspec.cli.options import input_options, no_compile_option, strict_option, target_option
from clspec.model import Inputs

if TYPE_CHECKING:
    from clspec.targets.known import Target


def _list_targets(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from clspec.targets.known import listing

        click.echo(listing())
        ctx.exit()


@click.command(short_help="Find what will fail or be slow on a GPU.")
@input_options
@target_option
@click.option(
    "--device",
    metavar="[D]",
    is_flag=False,
    flag_value="",
    help="Build the copies on a device: its number, part of its name, or with no D the first GPU.",
)
@no_compile_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "sarif"]),
    default="text",
    help="What to print. Default: text.",
)
@strict_option
@click.option(
    "--list-targets",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_targets,
    help="List the known GPUs and exit.",
)
def command(
    inputs: Inputs, target: "Target | None", device: str | None, no_compile: bool, form: str, strict: bool
) -> None:
    """Find what will fail or be slow on a GPU, and what each copy costs there."""
    if target and device is not None:
        raise click.UsageError("give --target or --device, not both")
    from clspec.check import output
    from clspec.check.run import check
    from clspec.pipeline import load
    from clspec.workspace import Workspace

    progress = console.ProgressBar()
    project = load(inputs, Workspace(inputs.jobs, progress=progress))
    result = check(project, target, device, not no_compile, progress)
    if form == "json":
        from clspec.emit.documents import dumps

        click.echo(dumps(output.as_document(result)), nl=False)
    elif form == "sarif":
        from clspec.check.sarif import sarif_log

        click.echo(json.dumps(sarif_log(result.diagnostics, project.plan.files), indent=1))
    else:
        console.say(output.cost_table(result))
        console.show(result.diagnostics, project.plan.files, inputs)
        console.say(f"clspec: {output.summary(result, project.plan)}\n")
    sys.exit(console.status(result.diagnostics, strict))
