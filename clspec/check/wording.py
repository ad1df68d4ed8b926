"""How findings write amounts."""

from collections.abc import Iterable

from clspec.model import Size, label

_MOST_LISTED = 6


def amount(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:,.1f}".removesuffix(".0") + f" {unit}"
    return f"{size} B"


def listed(words: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(words))
    more = len(distinct) - _MOST_LISTED
    return ", ".join(distinct[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def sizes(values: Iterable[Size]) -> str:
    return listed(label(size) for size in sorted(values))
