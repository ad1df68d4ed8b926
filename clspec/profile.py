"""Reads the profiles that the dispatcher records. docs/dispatcher.md describes the format."""

import re
from collections.abc import Iterator, Sequence

from clspec.files import text_lines
from clspec.model import InputError, Location, Recorded, Size

_TAG = "clspec/1 "
_SIZE = r"[1-9]\d{0,19}x[1-9]\d{0,19}x[1-9]\d{0,19}"
_RECORD = re.compile(
    rf"(\S+) local=(null|{_SIZE}) global=(other|{_SIZE}) run=(\d{{1,20}}) refused=(\d{{1,20}})(?: \w+=\S+)*;",
    re.ASCII,
)
_BLANKS = "\0\ufeff \t\r\n"
_VERSION = re.compile(r"clspec/(\d+) ")


def read_profiles(paths: Sequence[str]) -> tuple[Recorded, ...]:
    """The profiles added up, and sorted."""
    totals: dict[tuple[str, Size | None, Size], Recorded] = {}
    first: dict[tuple[str, Size | None], Size] = {}
    for path in paths:
        for where, record in _records(path):
            kernel, local, global_text, run, refused = record.groups()
            size = None if local == "null" else _size(local)
            if global_text == "other":  # Ranges past the recorder's limit count with the first one.
                global_size = first.get((kernel, size), size or (1, 1, 1))
            else:
                global_size = _size(global_text)
                first.setdefault((kernel, size), global_size)
            known = totals.get((kernel, size, global_size)) or Recorded(kernel, size, global_size, 0, 0, where)
            totals[kernel, size, global_size] = known._replace(
                count_run=known.count_run + int(run), count_refused=known.count_refused + int(refused)
            )
    return tuple(sorted(totals.values(), key=lambda r: (r.kernel, r.size or (0, 0, 0), r.global_size)))


def is_profile(path: str) -> bool:
    """Whether records may be added to it. `record.c` has the same rule.

    The first line that is no comment decides. A header may have no other lines, so then `#word` is no comment.
    """
    has_directive = False
    for line in filter(None, (line.strip(_BLANKS) for line in text_lines(path))):
        if not line.startswith("#"):
            return _TAG.startswith(line.partition(_TAG)[0].rstrip("\0"))
        has_directive |= line[1:2].isalpha()
    return not has_directive


def _size(text: str) -> Size:
    x, y, z = map(int, text.split("x"))
    return x, y, z


def _records(path: str) -> Iterator[tuple[Location, re.Match[str]]]:
    try:
        for number, line in enumerate(text_lines(path), 1):
            where = Location(path, number)
            yield from ((where, record) for record in _parse(line, where))
    except OSError as error:
        message = f"cannot read the profile: {error.strerror}"
        raise InputError("profile-unreadable", Location(path), message) from None


def _parse(line: str, where: Location) -> Iterator[re.Match[str]]:
    """A write that was cut short leaves a record without its `;`, and the next one follows on the same line."""
    line = line.strip(_BLANKS)
    if line.startswith("#"):
        return
    if (version := _VERSION.match(line)) and version[0] != _TAG:
        message = f"the profile has format {version[1]}, and this clspec reads format 1"
        raise InputError("profile-invalid", where, message)
    lead, *pieces = line.split(_TAG)
    if not _TAG.startswith(lead.rstrip("\0")):
        message = "this is not a line of a profile written by CLSPEC_RECORD or `clspec run --record`"
        raise InputError("profile-invalid", where, message)
    for piece in pieces:
        if record := _RECORD.match(piece):
            yield record
        elif ";" in piece:
            message = "expected `clspec/1 KERNEL local=XxYxZ global=XxYxZ run=N refused=N;` with sizes above 0"
            raise InputError("profile-invalid", where, message)
