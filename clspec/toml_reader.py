"""Reads a TOML file that a user may have edited, and points at the line of whatever is wrong in it."""

import re
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NoReturn

from clspec.model import InputError, Location, Size

Keys = tuple[str, ...]

_LARGEST = 1 << 20


def suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


def _parsed(path: str, name: str, code: str) -> tuple[str, dict[str, Any]]:
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as stream:
            text = stream.read()
        return text, tomllib.loads(text)
    except OSError as error:
        raise InputError(code, Location(name), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        where = Location(name, error.object.count(b"\n", 0, error.start) + 1)
        raise InputError(code, where, "this is not UTF-8 text, which TOML must be; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at ")
        line = int(match[0]) if (match := re.search(r"\d+", place)) else text.rstrip().count("\n") + 1
        raise InputError(code, Location(name, line), f"this is not valid TOML: {cause}") from None


class TomlReader:
    """`name` is the file's name in messages. Each method that takes keys and a value checks that value."""

    code: ClassVar[str]  # of its errors

    def __init__(self, path: str, name: str) -> None:
        text, self.document = _parsed(path, name, self.code)
        self.path, self.name, self.lines = path, name, text.split("\n")
        self.start = 0  # the line from which keys are looked for

    def locate(self, keys: Keys, after: int = 0) -> Location:
        """tomllib keeps no positions, so this looks for each key after the one before, from a line on."""
        lines, at = self.lines, max(0, (after or self.start) - 1)
        for key in keys:
            pattern = rf"""[^#]*?(?<![\w*?-])["']?{re.escape(key)}["']?\s*[=.\]]"""
            at = next((n for n in range(at, len(lines)) if key in lines[n] and re.match(pattern, lines[n])), at)
        return Location(self.name, at + 1)

    def fail(self, keys: Keys, message: str) -> NoReturn:
        raise InputError(self.code, self.locate(keys), message)

    def fields(self, keys: Keys, table: Any, readers: dict[str, Callable[[Keys, Any], Any]]) -> dict[str, Any]:
        for key in self.table(keys, table):
            if key not in readers:
                hint = suggestion(key, readers) or f"; the keys here are {', '.join(readers)}"
                self.fail((*keys, key), f"unknown key '{key}'{hint}")
        return {key: readers[key]((*keys, key), value) for key, value in table.items()}

    def typed(self, kind: type, wanted: str) -> Callable[[Keys, Any], Any]:
        def read(keys: Keys, value: Any) -> Any:
            if type(value) is not kind:
                self.fail(keys, f"'{keys[-1]}' must be {wanted}, not {value!r}")
            return value

        return read

    def table(self, keys: Keys, value: Any) -> Any:
        return self.typed(dict, "a table")(keys, value)

    def strings(self, keys: Keys, value: Any) -> tuple[str, ...]:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            self.fail(keys, f"'{keys[-1]}' must be a list of strings, not {value!r}")
        return tuple(value)

    def extent(self, keys: Keys, value: Any, largest: int = _LARGEST) -> int:
        if type(value) is not int or not 0 < value <= largest:
            self.fail(keys, f"a size must be a whole number from 1 to {largest}, not {value!r}")
        return value

    def size(self, keys: Keys, value: Any, largest: int = _LARGEST) -> Size:
        extents = [self.extent(keys, extent, largest) for extent in (value if isinstance(value, list) else [value])]
        if not 1 <= len(extents) <= 3:
            self.fail(keys, f"a size has 1 to 3 dimensions, not {value!r}")
        x, y, z = [*extents, 1, 1][:3]
        return (x, y, z)
