"""`clspec gen`."""

import os
import sys

import click

from clspec import stamp
from clspec.cli import console
from clspec.cli.findings import render
from clspec.cli.options import input_options, not_empty, refuse_input, strict_option
from clspec.files import text_lines
from clspec.model import Inputs


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Puts the lines of a leading @FILE in its place. The context's object is what to watch for that."""
        ctx.obj = {}
        if args and args[0].startswith("@"):
            path = os.path.abspath(args[0][1:])
            ctx.obj = {path: stamp.signature(path)}
            args = [*filter(None, map(str.strip, text_lines(path))), *args[1:]]
            if "\0" in "".join(args):
                raise click.UsageError(f"{path} is not a text file; save it as UTF-8", ctx)
        return super().parse_args(ctx, args)


@click.command(cls=_Command)
@input_options
@click.option("-o", "--output", metavar="OUT", required=True, callback=not_empty, help="The directory to write into.")
@click.option("--depfile", metavar="FILE", help="Write a make rule that lists the inputs.")
@click.option("--layer", is_flag=True, help="Also build the dispatcher as a library, for machines with no compiler.")
@click.option(
    "--msvc-format",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, wanted: context.meta.update(msvc_format=wanted),
    help="Print findings as Visual Studio's Error List reads them.",
)
@strict_option
@click.option("-q", "--quiet", is_flag=True, help="Print no notes, and nothing at all when nothing has changed.")
@click.pass_obj
def command(
    argument_file: stamp.Watched,
    inputs: Inputs,
    output: str,
    depfile: str | None,
    layer: bool,
    strict: bool,
    quiet: bool,
) -> None:
    """Write the copies, the table and the dispatcher.

    A first argument of @FILE stands for the lines of that file, one argument on each.
    """
    from clspec.generate import Generation
    from clspec.observed import UNSETTLED
    from clspec.runtime import prebuilt

    generation = Generation(inputs, output, console.ProgressBar())
    generation.project.tree.watched |= argument_file
    if depfile:
        refuse_input(depfile, generation.project.tree.watched, "--depfile")
    plan = generation.project.plan
    shown = (d for d in plan.diagnostics if d.severity != "note" or not (quiet or d.code in UNSETTLED))
    errors = render(shown, plan.files, inputs)
    summary = f"clspec: {console.summary(plan)}\n"
    click.echo(errors, err=True, nl=False)
    if console.status(plan.diagnostics, strict):
        click.echo(f"{summary}clspec: nothing was written to {output}")
        sys.exit(1)
    console.show(generation.write(depfile), {})
    prebuilt.remove_stale(output)
    click.echo(summary, nl=False)
    if layer:  # No stamp is left, since it would not notice another compiler.
        prebuilt.write(output)
        return
    generation.seal(sys.argv[1:], *(("", "") if quiet else (summary, errors)))
