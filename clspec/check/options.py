"""What is known about the options that the application builds its kernels with."""

import functools
import re

from clspec.ctext.lex import read_text
from clspec.ctext.options import build_options, defined_macros
from clspec.pipeline import Project
from clspec.targets.units import program_file

_NON_UNIFORM = re.compile(r"-cl-std=(?!CL1)", re.IGNORECASE)
_DIRECTORY = re.compile(r"""["' ]-I""")
_DEFINED = re.compile(r"-D *(\w+)")


class BuildOptions:
    def __init__(self, project: Project) -> None:
        self._project = project

    def given(self, file: str) -> set[str]:
        """The macros that have one known value whenever `file` is built."""
        library = self._project.library.of(file)
        if library is not self._project.library.tree:
            return set(library.macros.options)
        defines = list(self._project.inputs.defines)
        for program in self._project.plan.config.programs:
            known = library.by_file.keys() & set(map(program_file, program.files))
            if file in known or any(file in library.includes(name) for name in known):
                defines += build_options(program.options).defines
        names = {macro.name for macro in defined_macros(defines)}
        return {name for name in names if len({macro.body for macro in library.macros.options.get(name, ())}) == 1}

    @functools.cached_property
    def _host_texts(self) -> list[str]:
        return [read_text(file.path) for file in self._project.plan.files.values() if file.kind != "kernel"]

    @functools.cached_property
    def may_add_directories(self) -> bool:
        """Whether the host code holds an -I."""
        return any(map(_DIRECTORY.search, self._host_texts))

    @functools.cached_property
    def _mentioned(self) -> tuple[bool, set[str]]:
        """Searches the config and all host code, so it is left until a finding depends on it."""
        texts = [*(program.options for program in self._project.plan.config.programs), *self._host_texts]
        return any(map(_NON_UNIFORM.search, texts)), {name for text in texts for name in _DEFINED.findall(text)}

    def may_allow_partial_groups(self) -> bool:
        return self._mentioned[0]

    def may_set(self, macro: str) -> bool:
        """Whether some option in the project sets `macro`, so that its default says little."""
        return macro in self._mentioned[1]
