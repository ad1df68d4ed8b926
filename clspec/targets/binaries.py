"""Builds gen's output into device binaries, and lists them in its table."""

import contextlib
import hashlib
import json
import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from clspec.check import wording
from clspec.emit.documents import FORMAT, dumps
from clspec.files import write_if_changed
from clspec.kernels.copier import Copier
from clspec.kernels.hazards import Hazard
from clspec.kernels.library import Library
from clspec.model import Diagnostic, InputError, Location, Program, SourceFile
from clspec.sources import Tree, display_name
from clspec.targets.units import Build, Settings, Unit, Units, gathered, joined, without_copies, write_files
from clspec.workspace import Progress, Workspace

if TYPE_CHECKING:
    from clspec.targets.device import Device


class _Listed(NamedTuple):
    """One kernel of the table."""

    name: str
    where: Location
    embedded: bool
    copies: dict[str, str]  # the macro that each needs, if it is guarded


class Table:
    """OUT/clspec.json."""

    def __init__(self, output: str) -> None:
        self.output = os.path.abspath(output)
        self.mirror = os.path.join(self.output, "kernels")
        self._path = os.path.join(output, "clspec.json")
        try:
            self._read()
        except OSError as error:
            raise InputError("table-unreadable", Location(self._path), f"{error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            message = "this is not a table that this version of clspec wrote"
            raise InputError("table-unreadable", Location(self._path), message) from None

    def _read(self) -> None:
        self._document = document = json.loads(Path(self._path).read_bytes())
        if document["format"] != FORMAT or not document["roots"]:
            raise ValueError
        self.files: list[str] = list(document["files"])
        self.binaries: dict[str, dict[str, Any]] = {each["path"]: each for each in document["binaries"]}
        self.kernels = [
            _Listed(
                k["name"], Location(k["file"], k["line"]), k["embedded"], {c["name"]: c["guard"] for c in k["copies"]}
            )
            for k in document["kernels"]
        ]
        roots, include_dirs = (
            [os.path.normpath(os.path.join(self.output, each)) for each in document[key]]
            for key in ("roots", "include_dirs")
        )
        programs = [Program(p["name"], Location(""), tuple(p["files"]), p["options"]) for p in document["programs"]]
        self.settings = Settings(roots, programs, document["defines"], include_dirs)

    def write(self) -> None:
        binaries = [self.binaries[path] for path in sorted(self.binaries)]
        write_if_changed(self._path, dumps(self._document | {"binaries": binaries}).encode())

    def source_files(self) -> dict[str, SourceFile]:
        """The user's files where they still exist, for excerpts."""
        paths = ((name, os.path.join(root, name)) for root in self.settings.roots[::-1] for name in self.files)
        return {name: SourceFile(name, path, "kernel", 0, 0) for name, path in paths if os.path.isfile(path)}


def _analyse(table: Table, directory: str) -> Library:
    """The originals as this build sees them: each program's files joined, with today's outside headers."""
    settings = table.settings
    files = without_copies({name: Path(table.mirror, name).read_bytes() for name in table.files})
    files |= {f"clspec-program-{n}.cl": os.fsencode(joined(p.files)) for n, p in enumerate(settings.programs)}
    write_files(directory, files)
    options = " ".join(program.options for program in settings.programs)
    workspace = Workspace()
    tree = Tree([directory], (), (), None, workspace)
    return Library(tree, settings.values("-D", options), settings.values("-I", options), workspace)


def _proved(table: Table, library: Library) -> set[tuple[str, str]]:
    """(file, macro) for each guard whose proof still holds. The macro is a digest of all that it rests on."""
    guarded = {(kernel.where.file, kernel.name) for kernel in table.kernels if any(kernel.copies.values())}
    copier, found = Copier(library), set()
    for kernel in library.kernels:
        if (kernel.where.file, kernel.name) in guarded:
            with contextlib.suppress(Hazard):
                found.add((kernel.where.file, copier.add_guard(kernel, ())))
    return found


def _file_name(text: str) -> str:
    return re.sub(r'[\\/:*?"<>|\s()]+', "-", text).strip("-.") or "-"


class Compilation:
    def __init__(self, table: Table, device: "Device", progress: Progress) -> None:
        self._table, self._device, self._progress = table, device, progress
        self._by_file: dict[str, list[_Listed]] = defaultdict(list)
        for kernel in table.kernels:
            if not kernel.embedded:
                self._by_file[kernel.where.file].append(kernel)
        with tempfile.TemporaryDirectory(prefix="clspec-") as directory:
            library = _analyse(table, directory)
            self._proved = _proved(table, library)
            units = Units(table.settings, table.files, library.includes)
            self._builds = units.build(self._by_file, self._build_all)
            self._failures = [device.failure(build, directory) for build in self._builds if build.kernels is None]

    def _build_all(self, units: list[Unit]) -> list[Build]:
        return gathered(map(self._build, units), len(units), self._progress)

    def _build(self, unit: Unit) -> Build:
        kernels = [kernel for name in unit.reach for kernel in self._by_file.get(name, ())]
        guards = {(kernel.where.file, guard) for kernel in kernels for guard in kernel.copies.values() if guard}
        macros = {guard for _, guard in guards} - {guard for _, guard in guards - self._proved}
        return self._device.build(unit.with_macros(macros), self._table.mirror, keep_binary=True)

    def diagnostics(self) -> Iterator[Diagnostic]:
        yield from self._failures
        built: dict[str, set[str]] = defaultdict(set)
        for build in self._builds:
            for name in () if build.kernels is None else build.unit.reach:
                built[name].update(build.kernels or ())
        for kernel in self._table.kernels:
            names = built.get(kernel.where.file)
            if kernel.embedded:
                why = f"'{kernel.name}' is in no binary: it stands in a string of the host's source"
            elif names is None:  # Its build failed, which is reported.
                continue
            elif kernel.name not in names:
                why = f"'{kernel.name}' is in no binary: under the known options, #if leaves it out"
            elif absent := [name for name in kernel.copies if name not in names]:
                cause = "the proof that it ignores its group does not hold for this build"
                why = f"'{kernel.name}' is built without {wording.listed(absent)}"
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
