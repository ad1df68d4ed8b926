"""Compiles the plan's copies, with clang or on a device, and says which were not compiled."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import TYPE_CHECKING

from clspec.check import wording
from clspec.check.costs import Compiled
from clspec.emit import Emitter
from clspec.kernels.scope import Source
from clspec.model import Diagnostic, Entry, Kernel, Location
from clspec.pipeline import Project
from clspec.targets.clang import ClangBuilder, find_clang
from clspec.targets.known import Target
from clspec.targets.logs import failure
from clspec.targets.units import Build, Settings, Unit, Units, Usage, write_files
from clspec.workspace import Progress

if TYPE_CHECKING:
    from clspec.targets.device import Device


class _Mirror:
    """The sources with their copies, in a directory. Each embedded source becomes a file there."""

    def __init__(self, project: Project, directory: str) -> None:
        self._project = project
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        self._embedded: dict[str, Source] = {}
        emitter = Emitter(project)
        files = dict(emitter.mirror())
        for entry in project.plan.entries:
            name, source = entry.kernel.where.file, project.library.definitions[entry.kernel].source
            if source.piece.form != "file":
                name += f" (string at line {source.piece.file_line(0, 1)})"
                self._embedded[name] = source
                if entry.copies and name not in files:
                    files[name] = emitter.spliced(source).encode("latin-1")
            self._entries[name] += [entry] if entry.copies else []
        write_files(directory, files)
        self.names = list(files)

    def _includes(self, name: str) -> list[str]:
        return self._project.library.includes(self._embedded[name].file.name if name in self._embedded else name)

    def build(self, run: Callable[[list[Unit]], list[Build]]) -> list[Build]:
        project = self._project
        inputs = project.inputs
        settings = Settings(project.tree.directories, project.plan.config.programs, inputs.defines, inputs.include_dirs)

        def with_guards(unit: Unit) -> Unit:
            """Nothing built here ever runs, so the guarded copies need no proof."""
            return unit.with_macros(c.guard for entry in self._within(unit) for c in entry.copies if c.guard)

        wanted = [name for name, entries in self._entries.items() if entries]
        units = Units(settings, self._entries.keys() - self._embedded.keys(), self._includes)
        return units.build(wanted, lambda chosen: run(list(map(with_guards, chosen))))

    def _within(self, unit: Unit) -> list[Entry]:
        return [entry for name in unit.reach for entry in self._entries.get(name, ())]

    def _placed(self, diagnostic: Diagnostic) -> Diagnostic:
        """Moves a finding from an embedded source's file to the string that holds it."""
        source = self._embedded.get(diagnostic.where.file)
        if source is None:
            return diagnostic
        line = max(diagnostic.where.line, 1)
        offset = sum(len(text) + 1 for text in source.text.split("\n")[: line - 1])
        return diagnostic._replace(where=Location(source.file.name, source.piece.file_line(offset, line)))

    def outcome(self, builds: list[Build], failures: Iterable[Diagnostic], compiler: str) -> Compiled:
        usages: dict[Kernel, dict[str, Usage]] = defaultdict(dict)
        failed = {name for build in builds if build.kernels is None for name in build.unit.reach}
        for build in builds:
            for entry in self._within(build.unit):
                built = build.kernels or {}
                usages[entry.kernel] = {c.name: built[c.name] for c in entry.copies if c.name in built} | usages[
                    entry.kernel
                ]
        diagnostics = list(map(self._placed, failures))
        for name, entries in self._entries.items():
            absent = [entry.kernel for entry in entries if not usages[entry.kernel]]
            if absent and name not in failed:
                names = wording.listed(f"'{kernel.name}'" for kernel in absent)
                message = f"the copies of {names} were not compiled: under the known options, #if leaves them out"
                diagnostics.append(Diagnostic("not-compiled", "warning", absent[0].where, message, (), absent[0].name))
        return Compiled(usages, tuple(diagnostics), compiler)


def _gathered(builds: Iterable[Build], total: int, progress: Progress) -> list[Build]:
    done = []
    for build in builds:
        done.append(build)
        progress("compiling", len(done), total)
    return done


def on_device(project: Project, device: "Device", progress: Progress) -> Compiled:
    with tempfile.TemporaryDirectory(prefix="clspec-") as directory:
        mirror = _Mirror(project, directory)
        builds = mirror.build(
            lambda units: _gathered((device.build(unit, directory) for unit in units), len(units), progress)
        )
    return mirror.outcome(builds, [device.failure(b) for b in builds if b.kernels is None], device.name)


def _missing(message: str) -> Diagnostic:
    return Diagnostic("compiler-missing", "note", Location(""), message)


def _clang_failures(
    builds: list[Build], run: Callable[[list[Unit]], list[Build]], target: Target
) -> Iterator[Diagnostic]:
    """clang is not the driver, so a file that it rejects is an error only if the copies are to blame."""
    failed = [build for build in builds if build.kernels is None]
    originals = run([build.unit.with_macros(["CLSPEC_NO_COPIES"]) for build in failed])
    for build, original in zip(failed, originals, strict=True):
        if "error: local memory (" in build.log or "local memory limit exceeded" in build.log:
            yield failure(build, "local-too-large", "error", f"does not fit {target.name}")
        elif original.kernels is not None:
            yield failure(build, "build-failed", "error", "compiles only without its copies")
        else:
            yield failure(original, "not-compiled", "warning", "does not compile with clang")


def with_clang(project: Project, target: Target, progress: Progress) -> Compiled:
    unknown = "registers and spills are not known"
    if not (target.chip and target.family and target.family.vendor == "amd"):
        return Compiled({}, (_missing(f"{unknown}: clang gives no figures for {target.name}"),))
    clang = find_clang()
    if clang is None:
        return Compiled({}, (_missing(f"{unknown}: clang was not found"),))
    with (
        tempfile.TemporaryDirectory(prefix="clspec-") as directory,
        ThreadPoolExecutor(project.inputs.jobs or cpu_count()) as pool,
    ):
        mirror = _Mirror(project, directory)
        builder = ClangBuilder(clang, target.chip, directory, mirror.names)
        if (probe := builder.build(Unit("", (), (), frozenset(), False))).kernels is None:
            reason = probe.log.strip().partition("\n")[0]
            return Compiled({}, (_missing(f"{unknown}: {clang.path} cannot compile for {target.chip}: {reason}"),))

        def run(units: list[Unit]) -> list[Build]:
            return _gathered(pool.map(builder.build, units), len(units), progress)

        builds = mirror.build(run)
        diagnostics = list(_clang_failures(builds, run, target))
    if not clang.libclc:
        diagnostics.append(_missing("libclc was not found, so the built-ins are not linked and the figures are rough"))
    return mirror.outcome(builds, diagnostics, Path(clang.path).name)
