"""`clspec explain`."""

import click

from clspec.cli import manual
from clspec.diagnostics import catalogue
from clspec.toml_reader import suggestion


@click.command()
@click.argument("code", required=False)
@click.option("--markdown", is_flag=True, help="Print the codes as a Markdown page.")
def command(code: str | None, markdown: bool) -> None:
    """Give the cause and the fix of a diagnostic, or list the codes."""
    name = (code or "").strip("[]").lower()
    if markdown:
        click.echo(manual.markdown().encode(), nl=False)
    elif not code:
        click.echo(manual.index(), nl=False)
    elif name in catalogue():
        click.echo(manual.explanation(name), nl=False)
    else:
        raise click.UsageError(f"'{code}' is not a diagnostic code{suggestion(name, catalogue())}")
