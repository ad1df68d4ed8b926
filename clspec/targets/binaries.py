"""Builds gen's output into device binaries, and lists them in its table."""

import contextlib
import hashlib
import os
import posixpath
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clspec.captured.layout import is_captured
from clspec.device import Device
from clspec.files import write_if_changed
from clspec.kernels.library import Library
from clspec.model import Diagnostic
from clspec.sources import Tree, display_name
from clspec.specialize.hazards import Hazard
from clspec.specialize.proof import Proof
from clspec.targets.device import DeviceBuilder
from clspec.targets.table import Listed, Table
from clspec.targets.units import Build, Unit, Units, gathered, joined, without_copies, write_files
from clspec.workspace import Progress, Workspace


def _analyse(table: Table, directory: str) -> Library:
    """The originals as this build sees them: each program's files joined, with today's outside headers."""
    settings = table.settings._replace(programs=[p for p in table.settings.programs if not p.is_captured])
    files = without_copies(
        {name: Path(table.mirror, name).read_bytes() for name in table.files if not is_captured(name)}
    )
    files |= {f"clspec-program-{n}.cl": os.fsencode(joined(p.files)) for n, p in enumerate(settings.programs)}
    write_files(directory, files)
    options = " ".join(program.options for program in settings.programs)
    workspace = Workspace()
    tree = Tree([directory], (), (), None, workspace)
    directories = [*settings.directories(options), *map(str, settings.homes(table.files))]
    return Library(tree, settings.macros(options), directories, workspace)


def _proved(table: Table, library: Library) -> set[tuple[str, str]]:
    """(file, macro) for each guard whose proof still holds. The macro is a digest of all that it rests on."""
    guarded = {(kernel.where.file, kernel.name) for kernel in table.kernels if any(kernel.copies.values())}
    # gen analysed a captured program with the very files and options that it is built with here.
    found = {(k.where.file, guard) for k in table.kernels if is_captured(k.where.file) for guard in k.copies.values()}
    for kernel in library.kernels:
        if (kernel.where.file, kernel.name) in guarded:
            with contextlib.suppress(Hazard):
                found.add((kernel.where.file, Proof(library.definitions[kernel], library.uses).switch))
    return found


def _file_name(text: str) -> str:
    return re.sub(r'[\\/:*?"<>|\s()]+', "-", text).strip("-.") or "-"


class Compilation:
    def __init__(self, table: Table, device: Device, progress: Progress) -> None:
        self._table, self._device, self._progress = table, device, progress
        self._builder = DeviceBuilder(device)
        self._by_file: dict[str, list[Listed]] = defaultdict(list)
        for kernel in table.kernels:
            if not kernel.embedded:
                self._by_file[kernel.where.file].append(kernel)
        with tempfile.TemporaryDirectory(prefix="clspec-") as directory:
            library = _analyse(table, directory)
            self._proved = _proved(table, library)
            reaches = {name: library.includes(name) if name in library.by_file else [] for name in table.files}
            for main in (program.files[0] for program in table.settings.programs if program.is_captured):
                reaches[main] = [name for name in table.files if name.startswith(posixpath.dirname(main) + "/")]
            units = Units(table.settings, reaches)
            self._builds = list(filter(self._matters, units.build(self._by_file, self._build_all)))
            self._failures = [
                self._builder.failure(build, directory).diagnostic() for build in self._builds if build.failed
            ]

    def _matters(self, build: Build) -> bool:
        """A file that does not build alone is no failure if a captured program has each of its kernels."""
        kernels = self._by_file.get(build.unit.name, ())
        return not build.failed or build.unit.described or not all(kernel.is_captured for kernel in kernels)

    def _build_all(self, units: list[Unit]) -> list[Build]:
        return gathered(map(self._build, units), len(units), self._progress)

    def _build(self, unit: Unit) -> Build:
        kernels = [kernel for name in unit.reach for kernel in self._by_file.get(name, ())]
        guards = {(kernel.where.file, guard) for kernel in kernels for guard in kernel.copies.values() if guard}
        macros = {guard for _, guard in guards} - {guard for _, guard in guards - self._proved}
        return self._builder.build(unit.with_macros(macros), self._table.mirror, keep_binary=True)

    def diagnostics(self) -> Iterator[Diagnostic]:
        yield from self._failures
        built: dict[str, set[str]] = defaultdict(set)
        for build in self._builds:
            for name in () if build.failed else build.unit.reach:
                built[name].update(build.kernels or ())
        for kernel in self._table.kernels:
            names = built.get(kernel.where.file)
            if kernel.is_captured:
                continue
            if kernel.embedded:
                why = f"'{kernel.name}' is in no binary: it stands in a string of the host's source"
            elif names is None:  # Its build failed, which is reported.
                continue
            elif kernel.name not in names:
                why = f"'{kernel.name}' is in no binary: under the known options, #if leaves it out"
            elif absent := [name for name in kernel.copies if name not in names]:
                cause = "the proof that it ignores its group does not hold for this build"
                why = f"'{kernel.name}' is built without {', '.join(absent)}"
                why += f": {cause}" if all(kernel.copies[name] for name in absent) else ""
            else:
                continue
            yield Diagnostic("not-compiled", "warning", kernel.where, why, (), kernel.name)

    def write(self, into: str | None) -> list[dict[str, Any]]:
        """Writes the binaries and lists them. Those of other devices stay; this device's old ones go."""
        table, identity = self._table, self._device.identity
        own = os.path.join(table.output, "binaries")
        directory = os.path.abspath(into or os.path.join(own, _file_name(self._device.name)))
        written = {}
        for build in self._builds:
            unit = build.unit
            path = os.path.join(directory, (_file_name(unit.name) if unit.described else unit.name) + ".bin")
            write_if_changed(path, build.binary)
            written[display_name(path, table.output)] = {
                "path": display_name(path, table.output),
                "program": unit.name,
                "files": unit.files,
                **identity,
                "options": [option for option in unit.options if not option.startswith("-I")],
                "sha256": hashlib.sha256(build.binary).hexdigest(),
                "kernels": sorted(build.kernels or ()),
            }
        for name, old in list(table.binaries.items()):
            stale = Path(table.output, name).resolve()
            if old.get("device") == identity["device"] and name not in written:
                del table.binaries[name]
                if stale.is_relative_to(Path(own).resolve()):
                    stale.unlink(missing_ok=True)
        table.binaries |= written
        table.write()
        return list(written.values())
