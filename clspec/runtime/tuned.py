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
    """The arguments that make `gen` read what it read for `output`."""
    document = json.loads(Path(output, "clspec.json").read_bytes())
    return [
        *(os.path.abspath(os.path.join(output, root)) for root in document["roots"]),
        *(f"-I{os.path.abspath(os.path.join(output, each))}" for each in document["include_dirs"]),
        *(f"-D{define}" for define in document["defines"]),
    ]


def generate(tuning: Sequence[str], sources: Sequence[str], output: str | None) -> str:
    """Returns the directory of a table that is made from `sources`, or with none, from those of `output`."""
    inputs = _inputs_of(output) if output and not sources else [*map(os.path.abspath, sources), "--no-host"]
    arguments = [*inputs, *(f"--tuning={os.path.abspath(path)}" for path in tuning)]
    table = (user_cache.directory("tables") or libraries.scratch()) / prebuilt.digest(ascii(arguments).encode())
    table.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "clspec", "gen", *arguments, "--quiet", "-o", str(table)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise RuntimeError(f"clspec.enable() could not apply the tuning:\n{result.stderr.strip()}")
    sys.stderr.write(result.stderr)
    return str(table)
