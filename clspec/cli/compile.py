"""`clspec compile`."""

import os
import sys

import click

from clspec.cli import console
from clspec.cli.options import not_empty, strict_option
from clspec.model import Inputs


@click.command()
@click.argument("output", metavar="OUT")
@click.option(
    "--device", metavar="D", default="", help="A device's number or part of its name. Default: the first GPU."
)
@click.option(
    "--into", metavar="DIR", callback=not_empty, help="Write the binaries here instead of OUT/binaries/DEVICE."
)
@strict_option
def command(output: str, device: str, into: str | None, strict: bool) -> None:
    """Build gen's output into device binaries that hold the copies."""
    from clspec.device import Device
    from clspec.diagnostics import count
    from clspec.targets.binaries import Compilation
    from clspec.targets.table import Table

    table = Table(output)
    chosen = Device(device)
    compilation = Compilation(table, chosen, console.ProgressBar())
    diagnostics = list(compilation.diagnostics())
    console.show(diagnostics, table.source_files(), Inputs(tuple(map(os.path.relpath, table.settings.roots))))
    if console.status(diagnostics, strict):
        click.echo("clspec: no binaries were written")
        sys.exit(1)
    binaries = compilation.write(into)
    for binary in binaries:
        path = os.path.normpath(os.path.join(output, binary["path"]))
        console.say(f"{path}: {count(len(binary['kernels']), 'kernel')}, with the copies\n")
    click.echo(f"clspec: {count(len(binaries), 'binary', 'binaries')} for {chosen.name}")
