"""Names that carry facts through macro expansion and the parser."""

import re

from clspec.host.nodes import At

TEST = "__clspec_test_"  # with a number, it stands for the condition of an `#if`
_PLACE = "__at_"
_MARK = re.compile(rf"{_PLACE}[\da-f]*(?:_\d*)?")


def marked(text: str, at: At, launches: re.Pattern[str]) -> str:
    """The text, which starts at `at`, with the place of each launch in its name. Its length is the same at any line."""
    file, newline = at[0].encode(errors="surrogateescape").hex(), "\n"
    return launches.sub(lambda m: f"{m[0]}{_PLACE}{file}_{at[1] + text.count(newline, 0, m.start()):07}", text)


def marks_in(text: str) -> list[At]:
    return [unmarked(mark, ("", 0))[1] for mark in _MARK.findall(text)]


def without_marks(text: str) -> str:
    """For a message."""
    return _MARK.sub("", text) if _PLACE in text else text


def unmarked(name: str, at: At) -> tuple[str, At]:
    """The plain name, and its own place if it carries one."""
    name, _, mark = name.partition(_PLACE)
    place = re.match(r"([\da-f]+)_(\d+)", mark) if mark else None
    return name, (bytes.fromhex(place[1]).decode(errors="surrogateescape"), int(place[2])) if place else at
