"""The input options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from clspec.model import Inputs

_PARAMETERS = (
    click.argument("roots", metavar="SRC...", nargs=-1, required=True),
    click.option("--config", metavar="FILE", help="The config to read instead of SRC/clspec.toml."),
    click.option("--profile", "profiles", metavar="FILE", multiple=True, help="Add the sizes of a recorded run."),
    click.option("-D", "defines", metavar="NAME[=VALUE]", multiple=True, help="A macro that the build defines."),
    click.option("-I", "include_dirs", metavar="DIR", multiple=True, help="Another directory of headers."),
    click.option("--compile-commands", metavar="FILE", help="Take -D and -I from a compile_commands.json."),
    click.option("--include", metavar="GLOB", multiple=True, help="Scan only these files or directories."),
    click.option("--exclude", metavar="GLOB", multiple=True, help="Do not scan these files or directories."),
    click.option("-j", "--jobs", metavar="N", type=click.IntRange(0), default=0, help="Use at most N processes."),
)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes their values as `inputs`."""

    @wraps(command)
    def with_inputs(**values: Any) -> None:
        inputs = Inputs(**{field: values.pop(field) for field in Inputs._fields})
        command(inputs=inputs, **values)

    for parameter in reversed(_PARAMETERS):
        with_inputs = parameter(with_inputs)
    return with_inputs
