"""`clspec scan`."""

import sys

import click

from clspec.cli import console
from clspec.cli.options import input_options, strict_option
from clspec.model import Entry, Inputs, Launch, Size


def _sizes(sizes: tuple[Size, ...]) -> list[str]:
    return ["x".join(map(str, size)).removesuffix("x1").removesuffix("x1") for size in sizes]


def _kernel_row(entry: Entry) -> tuple[str, ...]:
    kernel = entry.kernel
    copies = "skipped" if entry.skipped else "has its size" if kernel.has_required else str(len(entry.copies))
    return (kernel.name, kernel.where.place, copies, " ".join(_sizes(entry.sizes)) or "-")


def _launch_row(launch: Launch) -> tuple[str, ...]:
    sizes = _sizes(launch.sizes) + ["NULL"] * launch.null
    return (
        launch.where.place,
        launch.kernel or "?",
        "yes" if launch.settled else "observed" if launch.observed else "no",
        " ".join(sizes) or "-",
    )


@click.command()
@input_options
@click.option("--json", "as_json", is_flag=True, help="Print a JSON document.")
@click.option("--explain", metavar="KERNEL", help="Show the source lines behind each size of one kernel.")
@strict_option
def command(inputs: Inputs, as_json: bool, explain: str | None, strict: bool) -> None:
    """Show the kernels and launches that gen would find."""
    if as_json and explain is not None:
        raise click.UsageError("give --json or --explain, not both")
    from clspec.pipeline import load
    from clspec.workspace import Workspace

    plan = load(inputs, Workspace(inputs.jobs, progress=console.ProgressBar()), thorough=False).plan
    if as_json:
        from clspec.emit.documents import dumps, scan_document

        click.echo(dumps(scan_document(plan)), nl=False)
    elif explain is not None:
        from clspec.cli.trail import explained

        console.say(explained(plan, explain) + "\n")
        console.show(console.failing(plan.diagnostics, strict), plan.files, inputs)
    else:
        console.say(console.table(("KERNEL", "DEFINED AT", "COPIES", "SIZES"), list(map(_kernel_row, plan.listed))))
        console.say(console.table(("LAUNCH", "KERNEL", "SETTLED", "SIZES"), list(map(_launch_row, plan.launches))))
        console.show(plan.diagnostics, plan.files, inputs)
        click.echo(console.summary(plan))
    sys.exit(console.status(plan.diagnostics, strict))
