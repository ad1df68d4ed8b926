"""The steps of a recipe, and the preprocessor text that every kind of copy uses.

A recipe names spans of the user's text and never holds it, so that the dispatcher can follow the same recipe on the
text that the application loads.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from clspec.kernels.keys import crc
from clspec.model import Size


class Kind(IntEnum):
    """`templates/dispatcher/source/table.h` says what each does."""

    TEXT = 0
    BYTES = 1
    NEWLINES = 2
    WORDS = 3
    LINE = 4
    HELPER = 5


class Cut(NamedTuple):
    """A step that takes something from the source, by the marks of a layout."""

    kind: Kind
    start: int
    end: int = 0


class Helper(NamedTuple):
    """A step that gives a helper's name, or a name that is always a macro if the source lacks the helper."""

    name: str


Step = str | Cut | Helper
Steps = list[Step]


class Edit(NamedTuple):
    """Steps that take the place of the text between two marks."""

    start: int
    end: int
    steps: Steps


class Override(NamedTuple):
    """A macro that is defined for the length of one copy, unless the user's code has it."""

    name: Step
    rest: tuple[Step, ...]
    marker: str = ""  # a macro that must be defined


def marker(name: str, suffix: str) -> str:
    """The macro that says that a clone or copy has been compiled."""
    return f"CLSPEC_HAS_{crc(name):08x}{suffix}"


@cache
def attribute(size: Size | None) -> str:
    return f"__attribute__((reqd_work_group_size({size[0]}, {size[1]}, {size[2]}))) " if size else ""


def merged(steps: Iterable[Step]) -> Steps:
    out: Steps = []
    for step in steps:
        if type(step) is str and out and type(last := out[-1]) is str:
            out[-1] = last + step
        else:
            out.append(step)
    return out


@lru_cache(maxsize=1024)
def overriding(overrides: tuple[Override, ...]) -> tuple[Steps, Steps]:
    """What defines the macros, and what restores them."""
    opening: Steps = []
    closing: Steps = []
    for name, rest, needed in overrides:
        test: Steps = [f"#if defined({needed}) && !defined(", name, ")"] if needed else ["#ifndef ", name]
        opening += ['#pragma push_macro("', name, '")\n', *test, "\n#define ", name, *rest, "\n#endif\n"]
        closing += ['#pragma pop_macro("', name, '")\n']
    return merged(opening), merged(closing)
