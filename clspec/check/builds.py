"""Compiles the plan's copies, with clang or on a device, and says which were not compiled."""

import posixpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from clspec import pool
from clspec.check import wording
from clspec.check.costs import Compiled
from clspec.check.launches import checked_entries
from clspec.emit import Emitter
from clspec.kernels.scope import Source
from clspec.model import Diagnostic, Entry, Kernel, Location
from clspec.pipeline import Project
from clspec.targets.clang import ClangBuilder, Unusable, find_clang
from clspec.targets.known import Target
from clspec.targets.logs import Error, Failure, lacks_local_memory
from clspec.targets.units import Build, Settings, Unit, Units, Usage, gathered, without_copies, write_files
from clspec.workspace import Progress

if TYPE_CHECKING:
    from clspec.device import Device

_Run = Callable[[list[Unit]], list[Build]]


class _Mirror:
    """The sources with their copies. Each embedded source becomes a file."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._entries: dict[str, list[Entry]] = defaultdict(list)  # those with copies
        self._embedded: dict[str, Source] = {}
        emitter = Emitter(project)
        self.files = dict(emitter.mirror())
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

        def with_guards(unit: Unit) -> Unit:
            """Nothing built here ever runs, so the guarded copies need no proof."""
            return unit.with_macros(c.proof for entry in self._within(unit) for c in entry.copies if c.proof)

        def weight(unit: Unit) -> int:
            return -sum(len(self.files.get(name, b"")) for name in unit.reach)

        units = Units(settings, {name: self._includes(name) for name in self.files})
        return units.build(self._entries, lambda chosen: run(sorted(map(with_guards, chosen), key=weight)))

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

    def _diagnostic(self, failure: Failure) -> Diagnostic:
        unit = failure.build.unit
        found = failure.diagnostic(partial(self._place, unit))
        names = {entry.kernel.where: entry.kernel.name for entry in self._within(unit)}
        return found._replace(kernel=names.get(found.where))

    def outcome(self, builds: list[Build], failures: Iterable[Failure], compiler: str) -> Compiled:
        usages: dict[Kernel, dict[str, Usage]] = defaultdict(dict)
        for build in builds:
            for entry in self._within(build.unit):
                for copy in entry.copies:
                    if build.kernels and copy.name in build.kernels:
                        usages[entry.kernel].setdefault(copy.name, build.kernels[copy.name])
        diagnostics = list(map(self._diagnostic, failures))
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

    mirror, builder = _Mirror(project), DeviceBuilder(device)
    with tempfile.TemporaryDirectory(prefix="clspec-") as directory:
        write_files(directory, mirror.files)
        builds = mirror.build(
            lambda units: gathered((builder.build(u, directory) for u in units), len(units), progress)
        )
        if failed := _failed(builds):
            write_files(directory, without_copies(mirror.files))
        return mirror.outcome(builds, [builder.failure(build, directory) for build in failed], device.name)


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
            yield Failure(build, "build-failed", "error", "compiles only without its copies")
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
    mirror = _Mirror(project)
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

        builds = mirror.build(run)
        compiled = mirror.outcome(builds, _clang_failures(_failed(builds), run, target), Path(clang.path).name)
    if builder.libclc:
        return compiled
    cause = f"{clang.path} cannot read {clang.libclc}" if clang.libclc else "libclc was not found"
    lacking = _missing(f"{cause}, so the figures of kernels that call math built-ins are rough")
    return compiled._replace(diagnostics=(*compiled.diagnostics, lacking))
