"""Runs the application in app/ under a capture, and reads what it saved."""

from pathlib import Path

import numpy as np

from clspec.capture.reader import read_captures
from tests.support import run

APP = sorted((Path(__file__).parent / "app").glob("*.c"))
COUNT = 1024


class Recorder:
    """Every run adds to one capture."""

    def __init__(self, command, directory, env):
        self.command, self.directory, self.env = command, directory, env
        self.folder = directory / "app.capture"

    def run(self, *scenarios, status=0, before=(), **env):
        env = self.env | {"CLSPEC_CAPTURE": self.folder.name} | env
        return run([*before, *self.command, *scenarios], env=env, cwd=self.directory, status=status, timeout=120)

    def read(self):
        return read_captures([str(self.folder)])

    def kind(self, *scenarios, **env):
        """Also holds the run to what it prints with no capture."""
        assert self.run(*scenarios, **env).stdout == self.run(*scenarios, **env, CLSPEC_CAPTURE="").stdout
        (kind,) = self.read().kinds
        return kind

    def files(self, part=""):
        return [path for path in (self.folder / part).rglob("*") if path.is_file()]


def ints(contents):
    return np.frombuffer(b"".join(piece.read() for piece in contents.pieces), np.int32).tolist()


def counting(first, count=COUNT):
    return list(range(first, first + count))
