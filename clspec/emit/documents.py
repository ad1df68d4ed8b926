"""The JSON documents: what `scan` finds, and the table for tools."""

import json
import os
from typing import Any

from clspec import __version__
from clspec.diagnostics import as_json
from clspec.model import Entry, Launch, Plan
from clspec.pipeline import Project
from clspec.sources import display_name

FORMAT = 1

_encode = json.JSONEncoder(check_circular=False).encode


def dumps(document: dict[str, Any]) -> str:
    """JSON with one line for each item of a list, so that a change makes a small diff."""
    rows = []
    for key, value in document.items():
        is_listed = isinstance(value, list) and value
        text = "[\n  " + ",\n  ".join(map(_encode, value)) + "\n ]" if is_listed else _encode(value)
        rows.append(f" {_encode(key)}: {text}")
    return "{\n" + ",\n".join(rows) + "\n}\n"


def _kernel(entry: Entry) -> dict[str, Any]:
    kernel = entry.kernel
    return {
        "name": kernel.name,
        "file": kernel.where.file,
        "line": kernel.where.line,
        "embedded": kernel.embedded,
        "required": kernel.required,
        "sizes": entry.sizes,
        "copies": [
            {"name": copy.name, "size": copy.size, "guard": copy.proof, "need": copy.need} for copy in entry.copies
        ],
        "skipped": entry.skipped or None,
    }


def _launch(launch: Launch) -> dict[str, Any]:
    return {
        "file": launch.where.file,
        "line": launch.where.line,
        "kernel": launch.kernel,
        "sizes": launch.sizes,
        "null": launch.null,
        "complete": launch.complete,
        "observed": launch.observed,
        "reason": launch.reason or None,
    }


def scan_document(plan: Plan) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "kernels": [_kernel(entry) for entry in plan.listed],
        "launches": [_launch(launch) for launch in plan.launches],
        "diagnostics": [as_json(diagnostic) for diagnostic in plan.diagnostics],
    }


def table_document(project: Project, output: str, mirrored: list[str], digest: str, binaries: Any) -> dict[str, Any]:
    def from_output(path: str) -> str:
        return display_name(os.path.abspath(path), os.path.abspath(output))

    programs = project.plan.config.programs
    captured = {kernel for twins in project.plan.twins.values() for kernel in twins}
    return {
        "format": FORMAT,
        "version": __version__,
        "kernels": [_kernel(e) | ({"captured": True} if e.kernel in captured else {}) for e in project.plan.entries],
        "files": mirrored,
        "digest": digest,
        "roots": [from_output(directory) for directory in project.tree.directories],
        "programs": [
            {"name": p.name, "files": p.files, "options": p.options, "captured": p.is_captured} for p in programs
        ],
        "defines": list(project.inputs.defines),
        "include_dirs": [from_output(directory) for directory in project.inputs.include_dirs],
        "binaries": binaries,
    }
