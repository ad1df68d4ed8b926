from pathlib import Path

import click

from benchmarks.synthetic.project import generate


@click.command()
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path))
@click.option("--lines", type=click.IntRange(min=1), default=100_000, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(directory: Path, lines: int, seed: int) -> None:
    """Write a synthetic project into DIRECTORY, which must be new or empty."""
    if directory.exists() and any(directory.iterdir()):
        raise click.UsageError(f"{directory} is not empty")
    made = generate(directory, lines, seed)
    click.echo(
        f"{made.files} files: {made.kernel_lines} lines of kernels, {made.host_lines} lines of hosts, "
        f"{made.kernels} kernels"
    )


main()
