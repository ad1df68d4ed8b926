"""The JSON documents: what `scan` finds, and the table for tools.

clspec.json
-----------

    version: The clspec that wrote it
    kernels: One item for each definition, as below. `captured` marks one whose text is also in a captured program
    files, digest: The files under `kernels/`, and a value that changes when any of them does
    sources: The user's among those, and the other headers that `gen` saw: for each, its `name`, its `path` relative
        to OUT and, if it is not under `kernels/`, the `checksum` of its text
    roots, include_dirs: SRC and the `-I` directories, relative to OUT
    defines, programs: The `-D` options, and the config's `[programs]` and the captured ones, with their options
    limit_advice: The help of gen's `sized-by-limit` warning, which `verify` repeats, or null
    binaries: What `clspec compile` built from these files: for each, its `path`, `program`, `files`, `device`,
        `platform`, `driver`, `options`, `sha256` and `kernels`. `gen` empties it when the kernels change

scan --json
-----------

It has `kernels`, `launches` and `diagnostics`.

kernels
-------

    name, file, line: Where its name is written, or the macro that makes it is used
    embedded: It stands in a string of a host file
    required: Its own `reqd_work_group_size`, if that is the same constant in every build
    sizes: Every size from launches, the config, profiles and captures, with or without a copy
    copies: `name` and `size` of each. `guard` is the macro that compiles a remapped copy, and empty for a plain one.
        A copy with a null size runs at any size. `need` is `always`, or `optional` or `padding` for a copy that the
        dispatcher leaves out of a build that it would not repay
    skipped: Why it has no copies though its sizes call for them, or null

launches
--------

There is one item for each API call and each kernel that can reach it.

    file, line: Where the API call is written
    kernel: The name, or null if it is not known
    sizes: The local sizes that were found
    null: The call can pass no local size
    complete: No other size can reach this call
    observed: A capture or a profile covers it
    reason: Why it is not complete, or null

diagnostics
-----------

    code: As `clspec explain` lists them
    severity: `error`, `warning` or `note`
    file, line, column: Its place. The column counts bytes, and 0 means not known
    message, notes: The text, and a list of further lines
    kernel: The kernel that it concerns, or null
    fix: The advice of its help line
"""

import json
import os
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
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


def _launch(parts: Sequence[Launch]) -> dict[str, Any]:
    """A site's launches of one kernel, which differ in the definitions that they mean."""
    launch = min(parts, key=lambda part: part.complete)._replace(shapes=sum((part.shapes for part in parts), ()))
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
        "launches": [_launch(list(parts)) for _, parts in groupby(plan.launches, attrgetter("where", "kernel"))],
        "diagnostics": [as_json(diagnostic) for diagnostic in plan.diagnostics],
    }


def table_document(
    project: Project, output: str, mirrored: list[str], digest: str, binaries: Any, checksums: dict[str, int]
) -> dict[str, Any]:
    """`checksums` are those of the files that are not mirrored, by name."""
    users = project.tree.files | project.tree.foreign | project.tree.extra

    def from_output(path: str) -> str:
        return display_name(os.path.abspath(path), os.path.abspath(output))

    def source(name: str) -> dict[str, str]:
        found = {"name": name, "path": from_output(users[name].path)}
        return found | {"checksum": f"{checksums[name]:016x}"} if name in checksums else found

    programs = project.plan.config.programs
    captured = {kernel for twins in project.plan.twins.values() for kernel in twins}
    return {
        "format": FORMAT,
        "version": __version__,
        "kernels": [_kernel(e) | ({"captured": True} if e.kernel in captured else {}) for e in project.plan.entries],
        "files": mirrored,
        "digest": digest,
        "sources": [source(name) for name in (*mirrored, *checksums) if name in users],
        "roots": [from_output(directory) for directory in project.tree.directories],
        "programs": [
            {"name": p.name, "files": p.files, "options": p.options, "captured": p.is_captured} for p in programs
        ],
        "defines": list(project.inputs.defines),
        "include_dirs": [from_output(directory) for directory in project.inputs.include_dirs],
        "limit_advice": next((each.fix for each in project.plan.diagnostics if each.code == "sized-by-limit"), None),
        "binaries": binaries,
    }
