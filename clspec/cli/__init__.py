"""The command line. Each command is a module here, imported only when it is asked for."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

import click

from clspec import __version__
from clspec.resources import TEMPLATES

_COMMANDS = ("gen", "scan", "run", "verify", "tune", "check", "report", "compile", "explain")


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        from clspec.cli import console
        from clspec.model import InputError

        try:
            return super().invoke(ctx)
        except InputError as error:
            from clspec.paths import reworded

            console.show([reworded(error.diagnostic)], {}, ctx.meta.get("inputs"))
        except BrokenPipeError:
            raise
        except OSError as error:
            click.echo(f"{error.filename2 or error.filename or 'clspec'}: error: {error.strerror or error}", err=True)
        ctx.exit(1)


def _path_option(name: str, what: str, *parts: str) -> Callable[[Callable[[], None]], Callable[[], None]]:
    def show(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
        if wanted:
            click.echo(os.path.join(TEMPLATES, *parts))
            ctx.exit()

    text = f"Print {what} and exit."
    return click.option(name, is_flag=True, is_eager=True, expose_value=False, callback=show, help=text)


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="clspec %(version)s")
@_path_option("--cmake-dir", "the directory of the CMake package", "cmake")
@_path_option("--msbuild-props", "the path of the property sheet for Visual Studio", "msbuild", "clspec.props")
def group() -> None:
    """Specialize OpenCL kernels by work-group size, with no edit to any source file."""
