"""The macros and include directories that the build gives a file."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from clspec.ctext.macros import Macro
from clspec.ctext.options import command_options, command_words, defined_macros
from clspec.model import InputError, Inputs, Location


class Options(NamedTuple):
    macros: dict[str, Macro]
    directories: tuple[str, ...]
    is_closed: bool = False  # the build defines no other macro of the project's


def _macros(defines: Sequence[str]) -> dict[str, Macro]:
    return {macro.name: macro for macro in defined_macros(defines)}


class Build:
    def __init__(self, inputs: Inputs) -> None:
        self.common = Options(_macros(inputs.defines), tuple(map(os.path.abspath, inputs.include_dirs)))
        self._files: dict[str, list[Options]] = {}
        if inputs.compile_commands:
            try:
                self._read(inputs.compile_commands)
            except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
                cause = error.strerror if isinstance(error, OSError) else f"not a compilation database: {error}"
                raise InputError("compile-commands-invalid", Location(inputs.compile_commands), str(cause)) from None

    def _read(self, path: str) -> None:
        with open(path, "rb") as stream:
            entries = json.load(stream)
        for entry in entries:
            directory = os.path.join(os.path.dirname(os.path.abspath(path)), entry["directory"])
            given = command_options(entry.get("arguments") or command_words(entry["command"])).within(directory)
            macros = _macros(given.defines) | self.common.macros
            options = Options(macros, self.common.directories + given.directories, True)
            self._files.setdefault(_key(os.path.join(directory, entry["file"])), []).append(options)

    def of(self, path: str) -> Sequence[Options]:
        """One for each way that the file is compiled. A header gets those of all files."""
        if not self._files:
            return [self.common]
        return self._files.get(_key(path)) or [
            options._replace(is_closed=False) for listed in self._files.values() for options in listed
        ]


def _key(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))
