"""The options that several commands share."""

import math
import os
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from clspec.model import Inputs

if TYPE_CHECKING:
    from clspec.targets.known import Target

_Paths = str | tuple[str, ...] | None


def not_empty(_: click.Context, __: click.Parameter, value: _Paths) -> _Paths:
    """An unset variable in a script must not stand for the current directory, nor let the next word be the path."""
    for path in value if isinstance(value, tuple) else [value]:
        if path == "":
            raise click.BadParameter("the path is empty")
        if path and path.startswith("--"):
            raise click.BadParameter(f"the path is missing before '{path}'")
    return value


def not_nan(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    """A range lets it through."""
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not a number")
    return value


_PARAMETERS = (
    click.argument("roots", metavar="SRC...", nargs=-1, required=True, callback=not_empty),
    click.option("--config", metavar="FILE", help="The config to read instead of SRC/clspec.toml."),
    click.option("--profile", "profiles", metavar="FILE", multiple=True, help="Add the sizes of a recorded run."),
    click.option("--tuning", metavar="FILE", multiple=True, help="Add the copies that `clspec tune` found."),
    click.option("-D", "defines", metavar="NAME[=VALUE]", multiple=True, help="A macro that the build defines."),
    click.option("-I", "include_dirs", metavar="DIR", multiple=True, help="Another directory of headers."),
    click.option("--compile-commands", metavar="FILE", help="Take -D and -I from a compile_commands.json."),
    click.option("--include", metavar="GLOB", multiple=True, help="Scan only these files or directories."),
    click.option("--exclude", metavar="GLOB", multiple=True, help="Do not scan these files or directories."),
    click.option("--no-host", is_flag=True, help="Do not look for launches; take sizes from the config and runs."),
    click.option("--state", metavar="DIR", help="Share the host analysis with other runs on the same sources."),
    click.option("-j", "--jobs", metavar="N", type=click.IntRange(0), default=0, help="Use at most N processes."),
)


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes their values as `inputs`."""

    @wraps(command)
    def with_inputs(**values: Any) -> None:
        inputs = Inputs(**{field: values.pop(field) for field in Inputs._fields})
        click.get_current_context().meta["inputs"] = inputs  # for the paths in an error that stops the command
        command(inputs=inputs, **values)

    for parameter in reversed(_PARAMETERS):
        with_inputs = parameter(with_inputs)
    return with_inputs


def refuse_input(output: str, read: Iterable[str], option: str) -> None:
    """An output must not replace a file that was read, under any spelling of its path."""
    if os.path.exists(output):
        name = os.path.basename(output).lower()
        namesakes = (path for path in read if os.path.basename(path).lower() == name and os.path.exists(path))
        if any(os.path.samefile(path, output) for path in namesakes):
            raise click.BadParameter(f"{output} is one of the inputs", param_hint=option)


def _find_target(_: click.Context, __: click.Parameter, name: str | None) -> "Target | None":
    from clspec.targets.known import find_target

    try:
        return None if name is None else find_target(name)
    except LookupError as error:
        raise click.BadParameter(str(error)) from None


target_option = click.option(
    "--target", metavar="GPU", callback=_find_target, help="A chip or card, such as gfx1012, 'RX 570' or sm_86."
)
no_compile_option = click.option("--no-compile", is_flag=True, help="Use only the target's limits, and no compiler.")
strict_option = click.option("--strict", is_flag=True, help="Fail on warnings too.")
