"""Findings as a SARIF 2.1.0 log."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from clspec import __version__
from clspec.advice import general_fix
from clspec.diagnostics import catalogue
from clspec.model import Diagnostic, Location, SourceFile

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def _message(text: str) -> dict[str, str]:
    """Even plain text has placeholders in braces and links in brackets, and source code can look like either."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _rule(name: str) -> dict[str, Any]:
    code = catalogue()[name]
    return {
        "id": name,
        "shortDescription": _message(code.cause.partition(". ")[0].removesuffix(".") + "."),
        "fullDescription": _message(code.cause),
        "help": _message(general_fix(name)),
        "defaultConfiguration": {"level": code.severity},
    }


class _Places:
    """Gives paths relative to SRC, with a base id for each SRC that says where it is."""

    def __init__(self, files: Mapping[str, SourceFile]) -> None:
        self._files = files
        self.bases: dict[str, str] = {}

    def _artifact(self, name: str) -> dict[str, str]:
        if os.path.isabs(name):
            return {"uri": Path(name).as_uri()}
        artifact = {"uri": quote(os.fsencode(name.replace(os.sep, "/")))}
        if file := self._files.get(name):
            root = Path(file.path).as_uri().removesuffix(artifact["uri"])
            if root.endswith("/"):
                artifact["uriBaseId"] = self.bases.setdefault(root, f"SRCROOT{len(self.bases) or ''}")
        return artifact

    def locations(self, where: Location) -> list[dict[str, Any]]:
        if not where.file:
            return []
        physical: dict[str, Any] = {"artifactLocation": self._artifact(where.file)}
        if where.line:  # SARIF counts columns in characters, and ours are bytes.
            physical["region"] = {"startLine": where.line}
        return [{"physicalLocation": physical}]


def sarif_log(diagnostics: Sequence[Diagnostic], files: Mapping[str, SourceFile]) -> dict[str, Any]:
    codes = sorted({diagnostic.code for diagnostic in diagnostics})
    places = _Places(files)
    results = [
        {
            "ruleId": each.code,
            "ruleIndex": codes.index(each.code),
            "level": each.severity,
            "message": _message("\n".join((each.message, *each.notes))),
            "locations": places.locations(each.where),
        }
        for each in diagnostics
    ]
    run = {
        "tool": {"driver": {"name": "clspec", "version": __version__, "rules": list(map(_rule, codes))}},
        "originalUriBaseIds": {base: {"uri": root} for root, base in places.bases.items()},
        "results": results,
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
