"""What the test directories share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
WARNINGS = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def need(*names):
    """The path of the first of these tools that is installed. A missing tool fails the test."""
    for name in names:
        if path := shutil.which(name):
            return path
    pytest.fail(f"{names[0]} is not installed; `make test` installs it")


def run(command, env=None, cwd=None, status=0, timeout=300):
    """Runs a command with `env` added, and checks its exit status unless that is None."""
    result = subprocess.run(
        [str(word) for word in command],
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
    )
    output = f"exit {result.returncode}\n{result.stdout[-4000:]}\n{result.stderr[-8000:]}"
    assert status in (None, result.returncode), output
    return result


def clspec(*args, **options):
    result = run([sys.executable, "-m", "clspec", *args], **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


def cc(*args):
    return run([need("cc"), "-DCL_TARGET_OPENCL_VERSION=300", *args])


def write_tree(directory, files):
    """Writes {name: text or bytes} under `directory`, byte for byte, and returns it."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory
