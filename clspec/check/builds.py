"""Compiles the plan's copies, with clang or on a device, and says which were not compiled."""

import os
import posixpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from clspec import pool
from clspec.advice import Advisor
from clspec.check import culprits, wording
from clspec.check.costs import Compiled
from clspec.check.launches import checked_entries
from clspec.check.options import BuildOptions
from clspec.emit import Emitter
from clspec.kernels.scope import Source
from clspec.model import Copy, Diagnostic, Entry, Kernel, Location
from clspec.pipeline import Project
from clspec.targets.clang import ClangBuilder, Unusable, find_clang
from clspec.targets.known import Target
from clspec.targets.logs import Error, Failure, lacks_local_memory
from clspec.targets.units import Build, Settings, Unit, Units, Usage, gathered, switches, without_copies, write_files
from clspec.workspace import Progress

if TYPE_CHECKING:
    from clspec.device import Device

_Run = Callable[[list[Unit]], list[Build]]
_Rebuild = Callable[[Unit, dict[str, bytes]], Build]  # with other contents for these files


class _Mirror:
    """The sources with their copies. Each embedded source becomes a file."""

    def __init__(self, project: Project, only: Container[str] | None = None) -> None:
        self._project = project
        self._entries: dict[str, list[Entry]] = defaultdict(list)  # those with copies
        self._embedded: dict[str, Source] = {}
        emitter = Emitter(project)
        self.files = {name: emitter.content(name) for name in emitter.mirrored if only is None or name in only}
        for entry in (entry for entry in checked_entries(project.plan) if entry.copies):
            name, source = entry.kernel.where.file, project.library.definitions[entry.kernel].source
            if source.piece.form != "file":
                name += f" (string at line {source.piece.file_line(0, 1)})"
                if name not in self._embedded:
                    self._embedded[name] = source
                    self.files[name] = emitter.spliced(source).encode("latin-1")
            self._entries[name].append(entry)

    def _includes(self, name: str) -> list[str]:
        return self._project.library.includes(self._embedded[name].file.name if name in self._embedded else name)

    def _within(self, unit: Unit) -> list[Entry]:
        return [entry for name in sorted(unit.reach) for entry in self._entries.get(name, ())]

    def build(self, run: _Run) -> list[Build]:
        """Starts the largest first, so that parallel builds end together."""
        project = self._project
        inputs = project.inputs
        settings = Settings(project.tree.directories, project.plan.config.programs, inputs.defines, inputs.include_dirs)

        def with_all_copies(unit: Unit) -> Unit:
            return unit.with_macros(switches([copy for entry in self._within(unit) for copy in entry.copies]))

        def weight(unit: Unit) -> int:
            return -sum(len(self.files.get(name, b"")) for name in unit.reach)

        units = Units(settings, {name: self._includes(name) for name in self.files})
        return units.build(self._entries, lambda chosen: run(sorted(map(with_all_copies, chosen), key=weight)))

    def _place(self, unit: Unit, error: Error) -> Location:
        """In the string that holds the error's source, or if it has no line at the kernel that it names."""
        where = error.where
        if not where.line:
            words = set(re.findall(r"\w+", error.text))
            for entry in self._within(unit):
                if not words.isdisjoint((entry.kernel.name, *(copy.name for copy in entry.copies))):
                    return entry.kernel.where
        source = self._embedded.get(where.file)
        if source is None:
            return where
        line = max(where.line, 1)
        offset = sum(len(text) + 1 for text in source.text.split("\n")[: line - 1])
        return Location(source.file.name, source.piece.file_line(offset, line))

    def _include_advice(self, unit: Unit, message: str) -> str:
        """Names the directory in which the build with our own guesses found the file."""
        wanted = re.findall(r"'(.*)' file not found", message.rpartition(": ")[2])[0]
        guessed = [option[2:] for option in unit.options if option.startswith("-I")]
        folders = (
            os.path.normpath(os.path.join(root, each)) for root in self._project.tree.directories for each in guessed
        )
        folder = next((each for each in folders if os.path.isfile(os.path.join(each, wanted))), None)
        return f"pass `-I {folder}` to clBuildProgram in the application, and to clspec" if folder else ""

    def _diagnostic(self, failure: Failure, rebuild: _Rebuild) -> Diagnostic:
        unit = failure.build.unit
        found = failure.diagnostic(partial(self._place, unit))
        names = {entry.kernel.where: entry.kernel.name for entry in self._within(unit)}
        found = found._replace(kernel=names.get(found.where))
        if failure.code == "include-unreachable":
            return found._replace(fix=self._include_advice(unit, found.message))
        if not failure.blames_copies:
            return found

        def fails(copies: list[Copy]) -> bool:
            files = _Mirror(culprits.with_only(self._project, copies), unit.reach).files
            return rebuild(unit, files).failed

        plan, entries = self._project.plan, self._within(unit)
        advisor = Advisor(self._project.inputs, plan.files, plan)
        return culprits.blamed(found, culprits.find(entries, fails), entries, advisor)

    def outcome(self, builds: list[Build], failures: list[Failure], compiler: str, rebuild: _Rebuild) -> Compiled:
        usages: dict[Kernel, dict[str, Usage]] = defaultdict(dict)
        for build in builds:
            for entry in self._within(build.unit):
                for copy in entry.copies:
                    if build.kernels and copy.name in build.kernels:
                        usages[entry.kernel].setdefault(copy.name, build.kernels[copy.name])
        diagnostics = [self._diagnostic(failure, rebuild) for failure in failures]
        for name in self._entries.keys() - {name for build in _failed(builds) for name in build.unit.reach}:
            if absent := [entry.kernel for entry in self._entries[name] if not usages[entry.kernel]]:
                names = wording.listed(f"'{kernel.name}'" for kernel in absent)
                message = f"the copies of {names} were not compiled: under the known options, #if leaves them out"
                diagnostics.append(Diagnostic("not-compiled", "warning", absent[0].where, message, (), absent[0].name))
        return Compiled(usages, tuple(diagnostics), compiler)


def _failed(builds: list[Build]) -> list[Build]:
    return [build for build in builds if build.failed]


def on_device(project: Project, device: "Device", progress: Progress) -> Compiled:
    from clspec.targets.device import DeviceBuilder

    mirror, builder, options = _Mirror(project), DeviceBuilder(device), BuildOptions(project)
    with tempfile.TemporaryDirectory(prefix="clspec-") as directory:
        write_files(directory, mirror.files)
        builds = mirror.build(
            lambda units: gathered((builder.build(u, directory) for u in units), len(units), progress)
        )
        write_files(directory, without_copies(mirror.files))
        failures = [builder.failure(build, directory) for build in _failed(builds)]
        # Host code that has an -I of its own may name any directory.
        known = [b.unit for b in builds if not b.failed and (b.unit.described or not options.may_add_directories)]
        failures += filter(None, (builder.unfound_include(unit, directory, project.tree.directories) for unit in known))

        def rebuild(unit: Unit, files: dict[str, bytes]) -> Build:
            write_files(directory, files)
            return builder.build(unit, directory)

        return mirror.outcome(builds, failures, device.name, rebuild)


def _missing(message: str) -> Diagnostic:
    return Diagnostic("compiler-missing", "note", Location(""), message)


def _no_figures(cause: str) -> Compiled:
    return Compiled({}, (_missing(f"registers and spills are not known: {cause}"),))


def _clang_failures(failed: list[Build], run: _Run, target: Target) -> Iterator[Failure]:
    """clang is not the driver, so a file that it rejects is an error only if the copies are to blame."""
    originals = run([build.unit.with_macros(["CLSPEC_NO_COPIES"]) for build in failed])
    for build, original in zip(failed, originals, strict=True):
        if lacks_local_memory(build):
            yield Failure(build, "local-too-large", "error", f"does not fit {target.name}")
        elif not original.failed:
            yield Failure(build, "build-failed", "error", "compiles only without its copies", blames_copies=True)
        else:
            yield Failure(original, "not-compiled", "warning", "does not compile with clang")


def _with_header_folders(unit: Unit) -> Unit:
    """An estimate may use the headers that the scan found by name, whose `-I` only the application knows."""
    return unit.with_options(f"-I{posixpath.dirname(name) or '.'}" for name in unit.reach)


def with_clang(project: Project, target: Target, progress: Progress) -> Compiled:
    if not (target.chip and target.family and target.family.vendor == "amd"):
        return _no_figures(f"clang gives no figures for {target.name}")
    clang = find_clang()
    if clang is None:
        return _no_figures("clang was not found")
    mirror, chip = _Mirror(project), target.chip
    with (
        tempfile.TemporaryDirectory(prefix="clspec-") as directory,
        ThreadPoolExecutor(project.inputs.jobs or pool.cores()) as threads,
    ):
        try:
            builder = ClangBuilder(clang, target.chip, directory, list(mirror.files))
        except Unusable as error:
            return _no_figures(f"{clang.path} cannot compile for {target.chip}: {error}")
        write_files(directory, mirror.files)

        def run(units: list[Unit]) -> list[Build]:
            return gathered(threads.map(builder.build, map(_with_header_folders, units)), len(units), progress)

        def rebuild(unit: Unit, files: dict[str, bytes]) -> Build:
            write_files(directory, files)
            return ClangBuilder(clang, chip, directory, list(mirror.files)).build(_with_header_folders(unit))

        builds = mirror.build(run)
        failures = list(_clang_failures(_failed(builds), run, target))
        compiled = mirror.outcome(builds, failures, Path(clang.path).name, rebuild)
    if builder.libclc:
        return compiled
    cause = f"{clang.path} cannot read {clang.libclc}" if clang.libclc else "libclc was not found"
    lacking = _missing(f"{cause}, so the figures of kernels that call math built-ins are rough")
    return compiled._replace(diagnostics=(*compiled.diagnostics, lacking))
