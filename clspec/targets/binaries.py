"""Builds gen's output into device binaries, and lists them in its table."""

import hashlib
import os
import posixpath
import re
import shlex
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
from clspec.targets.device import DeviceBuilder
from clspec.targets.dispatched import DispatchedBuilder
from clspec.targets.logs import Failure
from clspec.targets.table import Listed, Table
from clspec.targets.units import Build, Unit, Units, gathered, without_copies, write_files
from clspec.workspace import Progress, Workspace


def _reaches(table: Table, originals: str) -> dict[str, list[str]]:
    """What each file of the mirror includes."""
    settings = table.settings._replace(programs=[p for p in table.settings.programs if not p.is_captured])
    options = " ".join(program.options for program in settings.programs)
    workspace = Workspace()
    tree = Tree([originals], (), (), None, workspace)
    directories = [*settings.directories(options), *map(str, settings.homes(table.files))]
    library = Library(tree, settings.macros(options), directories, workspace)
    reaches = {name: library.includes(name) if name in library.by_file else [] for name in table.files}
    for main in (program.files[0] for program in table.settings.programs if program.is_captured):
        reaches[main] = [name for name in table.files if name.startswith(posixpath.dirname(main) + "/")]
    return reaches


def _file_name(text: str) -> str:
    return re.sub(r'[\\/:*?"<>|\s()]+', "-", text).strip("-.") or "-"


class Compilation:
    def __init__(self, table: Table, device: Device, progress: Progress) -> None:
        self._table, self._device = table, device
        self._by_file: dict[str, list[Listed]] = defaultdict(list)
        for kernel in table.kernels:
            if not kernel.embedded:
                self._by_file[kernel.where.file].append(kernel)
        files = without_copies({name: Path(table.mirror, name).read_bytes() for name in table.files})
        with (
            tempfile.TemporaryDirectory(prefix="clspec-") as originals,
            DispatchedBuilder(device, table.output) as builder,
        ):

            def run(units: list[Unit]) -> list[Build]:
                return gathered((self._checked(builder.build(u, table.mirror)) for u in units), len(units), progress)

            write_files(originals, {name: text for name, text in files.items() if not is_captured(name)})
            units = Units(table.settings, _reaches(table, originals))
            write_files(originals, {name: text for name, text in files.items() if is_captured(name)})
            self._builds = list(filter(self._matters, units.build(self._by_file, run)))
            failed = (build for build in self._builds if build.failed)
            self._failures = [self._failure(DeviceBuilder(device).failure(build, originals)) for build in failed]
            self._obstacle = builder.obstacle

    def _matters(self, build: Build) -> bool:
        """A file that does not build alone is no failure if a captured program has each of its kernels."""
        kernels = self._by_file.get(build.unit.name, ())
        return not build.failed or build.unit.described or not all(kernel.is_captured for kernel in kernels)

    def _checked(self, build: Build) -> Build:
        """Where copies break a build, the dispatcher builds it again without them. A binary must not hide that."""
        names = build.kernels or {}
        kernels = [
            kernel for file in build.unit.reach for kernel in self._by_file.get(file, ()) if kernel.name in names
        ]
        expected = {name: proof for kernel in kernels for name, proof in kernel.copies.items()}
        if not expected or not names.keys().isdisjoint(expected):
            return build
        unproved = DeviceBuilder(self._device).build(
            build.unit.with_macros(filter(None, expected.values())), self._table.mirror
        )
        return unproved if unproved.failed else build

    def _failure(self, failure: Failure) -> Diagnostic:
        command = shlex.join(["clspec", "check", *map(os.path.relpath, self._table.settings.roots), "--device"])
        fix = f"find the copy that is to blame with `{command} {shlex.quote(self._device.name)}`"
        return failure.diagnostic()._replace(fix=fix if failure.blames_copies else "")

    def _withheld(self, kernel: Listed, absent: list[str]) -> str:
        why = f"'{kernel.name}' is built without {', '.join(absent)}"
        if self._obstacle:
            return f"{why}: only the dispatcher can tell whether that is safe, and it was not loaded: {self._obstacle}"
        if all("_clspec_tuned_" in name for name in absent):
            return f"{why}: a tuned copy is only in the binary of its captured program, so give gen the capture too"
        if all(kernel.copies[name] for name in absent):
            return f"{why}: the proof that its work-items are independent does not hold for this build"
        return why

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
                why = self._withheld(kernel, absent)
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
