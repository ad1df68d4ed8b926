"""Reads the clspec.json that gen wrote, and keeps its list of binaries."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from clspec.emit.documents import FORMAT, dumps
from clspec.files import write_if_changed
from clspec.model import InputError, Location, Program, SourceFile
from clspec.targets.units import Settings


class Listed(NamedTuple):
    """One kernel of the table."""

    name: str
    where: Location
    embedded: bool
    copies: dict[str, str]  # those that every build should hold, each with the macro of its proof if it needs one
    is_captured: bool  # a captured program holds the same text
    is_tuned: bool


class UserFile(NamedTuple):
    """A file of the user's that gen saw."""

    path: str
    checksum: int | None  # of one that is not mirrored


class Table:
    """OUT/clspec.json."""

    def __init__(self, output: str) -> None:
        self.output = os.path.abspath(output)
        self.mirror = os.path.join(self.output, "kernels")
        self.path = os.path.join(output, "clspec.json")
        try:
            self._read()
        except OSError as error:
            raise InputError("table-unreadable", Location(self.path), f"{error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            message = "this is not a table that this version of clspec wrote"
            raise InputError("table-unreadable", Location(self.path), message) from None

    def _read(self) -> None:
        self._document = document = json.loads(Path(self.path).read_bytes())
        if document["format"] != FORMAT or not document["roots"]:
            raise ValueError
        self.files: list[str] = list(document["files"])
        self.binaries: dict[str, dict[str, Any]] = {each["path"]: each for each in document["binaries"]}
        self.limit_advice: str | None = document.get("limit_advice")
        self.kernels = [
            Listed(
                k["name"],
                Location(k["file"], k["line"]),
                k["embedded"],
                {c["name"]: c["guard"] for c in k["copies"] if c["need"] == "always"},
                k.get("captured", False),
                any("_clspec_tuned_" in c["name"] for c in k["copies"]),
            )
            for k in document["kernels"]
        ]
        self.sources = {
            s["name"]: UserFile(self._absolute(s["path"]), int(s["checksum"], 16) if "checksum" in s else None)
            for s in document["sources"]
        }
        roots, include_dirs = (list(map(self._absolute, document[key])) for key in ("roots", "include_dirs"))
        programs = [
            Program(p["name"], Location(self.path), tuple(p["files"]), p["options"], p.get("captured", False))
            for p in document["programs"]
        ]
        self.settings = Settings(roots, programs, document["defines"], include_dirs)

    def _absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.output, path))

    def write(self) -> None:
        binaries = [self.binaries[path] for path in sorted(self.binaries)]
        write_if_changed(self.path, dumps(self._document | {"binaries": binaries}).encode())

    def source_files(self) -> dict[str, SourceFile]:
        """The user's files where they still exist, for excerpts."""
        paths = ((name, each.path) for name, each in self.sources.items())
        return {name: SourceFile(name, path, "kernel", 0, 0) for name, path in paths if os.path.isfile(path)}
