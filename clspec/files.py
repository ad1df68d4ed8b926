"""Reading text that a shell wrote, and writing files so that a reader sees the old bytes or the new ones."""

import codecs
import contextlib
import io
import os
import time
from collections.abc import Iterator

_PAUSES_S = (0.01, 0.05, 0.2, 0.5, 1)


def text_lines(path: str) -> Iterator[str]:
    """Of a file in UTF-8, or in the UTF-16 that Windows PowerShell's `>` writes."""
    with open(path, "rb") as stream:
        is_wide = stream.peek(2).startswith(codecs.BOM_UTF16_LE)
        encoding, errors = ("utf-16", "replace") if is_wide else ("utf-8-sig", "surrogateescape")
        with io.TextIOWrapper(stream, encoding, errors) as lines:
            yield from lines


def _holding(path: str, data: bytes) -> os.stat_result | None:
    try:
        with open(path, "rb") as stream:
            status = os.fstat(stream.fileno())
            return status if status.st_size == len(data) and stream.read() == data else None
    except FileNotFoundError:
        return None


def has_content(path: str, data: bytes) -> bool:
    return _holding(path, data) is not None


def _replace(temporary: str, path: str) -> None:
    """Windows refuses while the file is open elsewhere, as it briefly is in a virus scanner, an IDE or another run."""
    for pause in _PAUSES_S:
        with contextlib.suppress(PermissionError):
            return os.replace(temporary, path)
        time.sleep(pause)
    os.replace(temporary, path)


def write_if_changed(path: str, data: bytes, scratch: str | None = None) -> os.stat_result:
    """Replaces a file atomically, unless it already holds `data`. Returns the status of the file that does.

    The temporary file goes into `scratch` or beside the file; a run that is killed leaves it there.
    """
    if status := _holding(path, data):
        return status
    if not os.path.isdir(directory := os.path.dirname(path) or "."):
        os.makedirs(directory, exist_ok=True)
    temporary = f"{os.path.join(scratch, 'output') if scratch else path}.{os.getpid()}.tmp"
    try:
        with open(temporary, "wb") as stream:
            stream.write(data)
        status = os.stat(temporary)
        _replace(temporary, path)
    except BaseException:
        if os.path.lexists(temporary):
            os.remove(temporary)
        raise
    return status
