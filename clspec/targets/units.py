"""The programs to build, and what came of each build."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clspec.ctext.options import build_options
from clspec.model import Copy, InputError, Program, without_insertions
from clspec.workspace import Progress


class Unit(NamedTuple):
    """One program. Its files are named relative to a directory that mirrors SRC, where the compiler runs."""

    name: str
    files: tuple[str, ...]
    options: tuple[str, ...]
    reach: frozenset[str]  # its files, and all that they include
    described: bool  # by a [programs] table
    given: tuple[str, ...] = ()  # the options that the application is known to pass: without the directories we guess
    is_captured: bool = False

    def with_options(self, options: Iterable[str]) -> "Unit":
        return self._replace(options=(*self.options, *sorted(set(options).difference(self.options))))

    def with_macros(self, names: Iterable[str]) -> "Unit":
        return self.with_options(f"-D{name}" for name in names)


class Usage(NamedTuple):
    """What a compiler says that one kernel needs."""

    local_bytes: int
    scratch_bytes: int
    registers: int | None = None
    spills: int | None = None
    scalar_registers: int | None = None
    scalar_spills: int | None = None
    rough: bool = False  # it calls a function that was not linked, which distorts the register count


class Build(NamedTuple):
    unit: Unit
    kernels: dict[str, Usage] | None  # None: the build failed
    log: str = ""
    binary: bytes = b""

    @property
    def failed(self) -> bool:
        return self.kernels is None


class Settings(NamedTuple):
    """What gen was told about the application's builds."""

    roots: Sequence[str]
    programs: Sequence[Program]
    defines: Sequence[str]
    include_dirs: Sequence[str]

    def macros(self, options: str) -> list[str]:
        """The `-D` values of a build with these options."""
        return [*self.defines, *build_options(options).defines]

    def directories(self, options: str) -> list[str]:
        """The `-I` values of a build with these options, whose own are relative to SRC."""
        own = build_options(options).within(self.roots[0]).directories
        return [*self.include_dirs, *own, *self.roots]

    def homes(self, files: Iterable[str]) -> list[Path]:
        """Where the originals of mirrored files lie. An include that leaves SRC by `../` is found only from there."""
        paths = (Path(root, folder) for folder in sorted(set(map(posixpath.dirname, files))) for root in self.roots)
        return [path.resolve() for path in paths if path.is_dir()]

    def own_options(self, program: Program) -> tuple[str, ...]:
        """Those of a captured program, whose directories are all in the mirror."""
        own = build_options(program.options)
        return (*(f"-I{each}" for each in (".", *own.directories)), *(f"-D{each}" for each in own.defines), *own.others)

    def options(self, files: Sequence[str], reach: Iterable[str], options: str) -> tuple[str, ...]:
        """A directory under SRC is searched in the mirror first, where its files have their copies."""
        real = [Path(directory).resolve() for directory in self.directories(options)]
        tops = [Path(root).resolve() for root in self.roots]
        mirrored = [path.relative_to(top) for path in real for top in tops if path.is_relative_to(top)]
        folders = dict.fromkeys([Path(), *(Path(file).parent for file in files), *mirrored, *real, *self.homes(reach)])
        return self._options(folders, options)

    def given(self, options: str) -> tuple[str, ...]:
        """With no directory but those that the command line and the options name."""
        named = self.directories(options)[: -len(self.roots)]
        return self._options((Path(directory).resolve() for directory in named), options)

    def _options(self, folders: Iterable[Path], options: str) -> tuple[str, ...]:
        defines = (f"-D{each}" for each in self.macros(options))
        return (*(f"-I{folder.as_posix()}" for folder in folders), *defines, *build_options(options).others)


def program_file(written: str) -> str:
    """The name of a file that a [programs] table lists."""
    return posixpath.normpath(written.replace("\\", "/"))


def write_files(directory: str, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def without_copies(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {name: without_insertions(content.decode("latin-1")).encode("latin-1") for name, content in files.items()}


def joined(files: Iterable[str]) -> str:
    """Joins files by including them, so that a compiler's messages name the user's own lines."""
    return "".join(f'#include "{name}"\n' for name in files)


def switches(copies: Collection[Copy]) -> set[str]:
    """The macros under which these copies are compiled with no proof. Such a build must never be run."""
    exact = {f"CLSPEC_EXACT_{copy.assumes.program}" for copy in copies if copy.is_tuned}
    return {"CLSPEC_PAD", *exact, *(copy.proof for copy in copies if copy.proof)}


def gathered(builds: Iterable[Build], total: int, progress: Progress) -> list[Build]:
    done = []
    for build in builds:
        done.append(build)
        progress("compiling", len(done), total)
    return done


class Units:
    """Chooses how to build each kernel file."""

    def __init__(self, settings: Settings, reaches: Mapping[str, Iterable[str]]) -> None:
        """`reaches` gives what each file of the mirror includes."""
        self._settings, self._reaches = settings, reaches
        self._programs = list(map(self._program, settings.programs))

    def _program(self, program: Program) -> Unit:
        """A file that no kernel source includes is not in the mirror, and the compiler finds it under SRC."""
        files = list(map(program_file, program.files))
        for name in files:
            if name not in self._reaches and not any(Path(root, name).is_file() for root in self._settings.roots):
                message = f"the program '{program.name}' lists '{name}', which is not a file under SRC"
                raise InputError("config-invalid", program.where, message)
        unit = self._unit(program.name, files, "" if program.is_captured else program.options, described=True)
        return (
            unit._replace(options=self._settings.own_options(program), is_captured=True)
            if program.is_captured
            else unit
        )

    def _unit(self, name: str, files: Sequence[str], options: str = "", described: bool = False) -> Unit:
        reach = frozenset(files).union(*(self._reaches.get(file, ()) for file in files))
        settings = self._settings
        return Unit(
            name, tuple(files), settings.options(files, reach, options), reach, described, settings.given(options)
        )

    def build(self, wanted: Collection[str], run: Callable[[list[Unit]], list[Build]]) -> list[Build]:
        """Builds the programs that hold the `wanted` files, and alone each such file that is in none.

        A file that fails alone is not a failure if it builds as part of one that includes it.
        """
        programs = [unit for unit in self._programs if not unit.reach.isdisjoint(wanted)]
        alone = set(wanted).difference(*(unit.reach for unit in programs))
        builds = run([*programs, *(self._unit(name, [name]) for name in sorted(alone))])
        stranded = alone - _reached(builds)
        if stranded:
            others = [self._unit(name, [name]) for name in sorted(self._reaches.keys() - wanted)]
            others.sort(key=lambda unit: -len(unit.reach))  # The outermost includer defines the most.
            hosts = {next((unit for unit in others if name in unit.reach), None) for name in stranded}
            builds += [build for build in run(sorted(filter(None, hosts))) if not build.failed]
        reached = _reached(builds)
        return [build for build in builds if not build.failed or build.unit.described or build.unit.name not in reached]


def _reached(builds: Iterable[Build]) -> set[str]:
    return {name for build in builds if not build.failed for name in build.unit.reach}
