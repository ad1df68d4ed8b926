"""Fetches the Debian packages that serve as real inputs. None of their files belongs in the repository."""

import subprocess
import tempfile
from pathlib import Path

_STORE = Path(__file__).resolve().parents[1] / "build" / "packages"


def unpacked(name: str) -> Path:
    """The root of the package's files, downloaded on first use."""
    if not (_STORE / name).is_dir():
        _STORE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_STORE) as scratch:
            subprocess.run(["apt-get", "download", "-qq", name], cwd=scratch, check=True)
            subprocess.run(["dpkg", "-x", *Path(scratch).glob("*.deb"), name], cwd=scratch, check=True)
            Path(scratch, name).rename(_STORE / name)
    return _STORE / name
