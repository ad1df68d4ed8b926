"""The source text that the report shows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from clspec.emit import Emitter
from clspec.model import Entry, Location, SourceFile
from clspec.pipeline import Project

_MOST_LINES = 2000  # of one kernel; the page compares a copy with its original in quadratic time
_EXCERPT_WIDTH = 200


class Excerpts:
    """The source lines at some places, reading each file once."""

    def __init__(self, files: Mapping[str, SourceFile], places: Iterable[Location]) -> None:
        wanted = defaultdict(set)
        for where in places:
            if where.file in files and where.line:
                wanted[where.file].add(where.line)
        self._lines: dict[tuple[str, int], bytes] = {}
        for name, numbers in wanted.items():
            with open(files[name].path, "rb") as stream:
                lines = stream.read().splitlines()
            self._lines |= {(name, number): lines[number - 1] for number in numbers if number <= len(lines)}

    def at(self, where: Location) -> str:
        return self._lines.get((where.file, where.line), b"").decode("utf-8-sig", "replace").strip()[:_EXCERPT_WIDTH]


class SourcePool:
    """Stores each distinct line and text once, since copies are mostly their original's lines."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._emitter = Emitter(project)
        self._lines: dict[str, int] = {}
        self._texts: dict[str, int] = {}

    def copies(self, entry: Entry) -> list[dict[str, Any]]:
        found = []
        for copy in sorted(entry.copies, key=lambda copy: bool(copy.proof)):
            original, text = self._emitter.copy_text(entry.kernel, copy)
            definition = self._project.library.definitions[entry.kernel]
            above = definition.source.text.count("\n", definition.span[0], definition.anchor.start)
            indexes = {"original": self._index(original), "text": self._index(text)}
            found.append({"name": copy.name, "line": entry.kernel.where.line - above, **indexes})
        return found

    def _index(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def _encoded(self, text: str) -> list[int]:
        lines = text.strip("\r\n").replace("\r\n", "\n").split("\n")
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = ["[the rest is not shown]"]
        return [self._lines.setdefault(line, len(self._lines)) for line in lines]

    def content(self) -> dict[str, Any]:
        texts = [self._encoded(text) for text in self._texts]
        return {"texts": texts, "lines": list(self._lines)}
