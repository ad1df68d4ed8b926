"""The table for `enable(tuning=...)`, which `gen` keeps in the user's cache."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from clspec import user_cache
from clspec.runtime import libraries, prebuilt


def _inputs_of(output: str) -> list[str]:
    """The source trees of `output`, with their options."""
    try:
        document = json.loads(Path(output, "clspec.json").read_bytes())
        roots = [os.path.abspath(os.path.join(output, root)) for root in document["roots"]]
    except (OSError, ValueError, KeyError):
        roots = []
    if not roots or not all(map(os.path.exists, roots)):
        raise RuntimeError(f"the sources of {output} are not here: pass `sources`, or run `clspec gen --tuning`")
    return [
        *roots,
        *(f"-I{os.path.abspath(os.path.join(output, each))}" for each in document["include_dirs"]),
        *(f"-D{define}" for define in document["defines"]),
    ]


def generate(tuning: Sequence[str], sources: Sequence[str], output: str | None) -> str:
    """Returns the directory of a table that is made from `sources`, or else from those of `output`."""
    if sources and output:
        raise RuntimeError("clspec.enable() takes `build` or `sources`, but not both")
    inputs = _inputs_of(output) if output else [*map(os.path.abspath, sources), "--no-host"]
    arguments = [*inputs, *(f"--tuning={os.path.abspath(path)}" for path in tuning)]
    table = (user_cache.directory("tables") or libraries.scratch()) / prebuilt.digest(ascii(arguments).encode())
    table.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "clspec", "gen", *arguments, "--quiet", "-o", str(table)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RuntimeError(f"clspec.enable() could not make its table:\n{result.stderr.strip()}")
    if sys.stderr:
        sys.stderr.write(result.stderr)
    return str(table)
