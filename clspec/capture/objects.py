"""The files of a capture, opened so that none leads out of it, and checked against their names."""

import os
import stat
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from xxhash import xxh64_hexdigest

from clspec.model import InputError, Location


def damaged(where: Location, message: str) -> InputError:
    return InputError("capture-damaged", where, f"the capture is damaged: {message}")


def open_plain(path: str) -> BinaryIO:
    """A link could lead outside the capture, and a pipe would wait for ever."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise damaged(Location(path), "this is not a plain file")
        return open(path, "rb")
    except (FileNotFoundError, NotADirectoryError):
        raise damaged(Location(path), "this file is missing") from None
    except OSError as error:
        raise InputError("capture-unreadable", Location(path), f"cannot read the capture: {error.strerror}") from None


class Blob(NamedTuple):
    """An object of a capture. Equal names mean equal bytes."""

    name: str
    folder: str

    @property
    def size(self) -> int:
        return int(self.name[17:])

    @property
    def path(self) -> str:
        return os.path.join(self.folder, self.name)

    def read(self) -> bytes:
        with open_plain(self.path) as stream:
            if (size := os.fstat(stream.fileno()).st_size) != self.size:
                raise damaged(Location(self.path), f"this file has {size:,} bytes, and should have {self.size:,}")
            data = stream.read()
        if xxh64_hexdigest(data) != self.name[:16]:
            raise damaged(Location(self.path), "this file's bytes are not those that were saved")
        return data


def store(folder: str, data: memoryview) -> Blob:
    blob = Blob(f"{xxh64_hexdigest(data)}-{data.nbytes}", folder)
    with open(blob.path, "wb") as stream:
        stream.write(data)
    return blob


class Contents(NamedTuple):
    """A block of memory at one moment."""

    pieces: tuple[Blob, ...]

    @property
    def names(self) -> tuple[str, ...]:
        """Equal for equal contents, with nothing read."""
        return tuple(piece.name for piece in self.pieces)

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        """Each piece with its offset."""
        offset = 0
        for piece in self.pieces:
            yield offset, piece.read()
            offset += piece.size
