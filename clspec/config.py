"""Reads `clspec.toml`."""

import os
import re
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from clspec.model import Config, InputError, Location, Program, Rule, Size

FILE_NAME = "clspec.toml"

_LARGEST = 1 << 20

_Keys = tuple[str, ...]


def suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""


class _Reader:
    def __init__(self, name: str, text: str, directory: str) -> None:
        self.name, self.directory, self.lines = name, directory, text.split("\n")

    def locate(self, keys: _Keys, after: int = 0) -> Location:
        """tomllib keeps no positions, so this looks for each key after the one before, from a line on."""
        lines, at = self.lines, max(0, after - 1)
        for key in keys:
            pattern = rf"""[^#]*?(?<![\w*?-])["']?{re.escape(key)}["']?\s*[=.\]]"""
            at = next((n for n in range(at, len(lines)) if key in lines[n] and re.match(pattern, lines[n])), at)
        return Location(self.name, at + 1)

    def fail(self, keys: _Keys, message: str) -> NoReturn:
        raise InputError("config-invalid", self.locate(keys), message)

    def fields(self, keys: _Keys, table: Any, readers: dict[str, Callable[[_Keys, Any], Any]]) -> dict[str, Any]:
        for key in self.table(keys, table):
            if key not in readers:
                hint = suggestion(key, readers) or f"; the keys here are {', '.join(readers)}"
                self.fail((*keys, key), f"unknown key '{key}'{hint}")
        return {key: readers[key]((*keys, key), value) for key, value in table.items()}

    def typed(self, kind: type, wanted: str) -> Callable[[_Keys, Any], Any]:
        def read(keys: _Keys, value: Any) -> Any:
            if type(value) is not kind:
                self.fail(keys, f"'{keys[-1]}' must be {wanted}, not {value!r}")
            return value

        return read

    def table(self, keys: _Keys, value: Any) -> Any:
        return self.typed(dict, "a table")(keys, value)

    def strings(self, keys: _Keys, value: Any) -> tuple[str, ...]:
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            self.fail(keys, f"'{keys[-1]}' must be a list of strings, not {value!r}")
        return tuple(value)

    def paths(self, keys: _Keys, value: Any) -> tuple[str, ...]:
        """They start at the config's own directory."""
        written = self.strings(keys, value)
        if not all(path and "\0" not in path for path in written):
            self.fail(keys, f"'{keys[-1]}' must be a list of paths, not {value!r}")
        return tuple(os.path.abspath(os.path.join(self.directory, path.replace("\\", "/"))) for path in written)

    def codes(self, keys: _Keys, value: Any) -> tuple[str, ...]:
        from clspec.diagnostics import catalogue

        for code in self.strings(keys, value):
            if code not in catalogue():
                self.fail(keys, f"no diagnostic has the code '{code}'{suggestion(code, catalogue())}")
        return tuple(value)

    def extent(self, keys: _Keys, value: Any) -> int:
        if type(value) is not int or not 0 < value <= _LARGEST:
            self.fail(keys, f"a size must be a whole number from 1 to {_LARGEST}, not {value!r}")
        return value

    def size(self, keys: _Keys, value: Any) -> Size:
        extents = [self.extent(keys, extent) for extent in (value if isinstance(value, list) else [value])]
        if not 1 <= len(extents) <= 3:
            self.fail(keys, f"a size has 1 to 3 dimensions, not {value!r}")
        x, y, z = [*extents, 1, 1][:3]
        return (x, y, z)

    def sizes(self, keys: _Keys, value: Any) -> tuple[Size, ...]:
        return tuple(self.size(keys, size) for size in self.typed(list, "a list such as [64, [32, 32]]")(keys, value))

    def rules(self, keys: _Keys, value: Any) -> tuple[Rule, ...]:
        flag = self.typed(bool, "true or false")
        readers = {"sizes": self.sizes, "skip": flag, "guard": flag, "ignore": self.codes}
        rules, where = [], self.locate(keys)
        for pattern, table in self.table(keys, value).items():
            where = self.locate((pattern,), where.line)
            rules.append(Rule(pattern, where, **self.fields((*keys, pattern), table, readers)))
        return tuple(rules)

    def programs(self, keys: _Keys, value: Any) -> tuple[Program, ...]:
        programs = []
        for name, table in self.table(keys, value).items():
            fields = self.fields((*keys, name), table, {"files": self.strings, "options": self.typed(str, "a string")})
            if not fields.get("files"):
                self.fail((*keys, name), f"the program '{name}' needs a list of 'files'")
            programs.append(Program(name, self.locate((*keys, name)), **fields))
        return tuple(programs)

    def config(self, table: Any, base: Config) -> Config:
        readers = {
            "max_size": self.extent,
            "raise_kernel_limit": self.typed(bool, "true or false"),
            "include": self.strings,
            "exclude": self.strings,
            "ignore": self.codes,
            "profiles": self.paths,
            "captures": self.paths,
            "tuning": self.paths,
            "kernels": self.rules,
            "programs": self.programs,
        }
        for key, value in self.fields((), table, readers).items():
            field = "rules" if key == "kernels" else key
            base = base._replace(**{field: getattr(base, field) + value if isinstance(value, tuple) else value})
        return base


def read_config(path: str, name: str, base: Config) -> Config:
    """`base` with the file's lists added and its other values set. `name` is the file's name in messages."""
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as stream:
            text = stream.read()
        return _Reader(name, text, os.path.dirname(path)).config(tomllib.loads(text), base)
    except OSError as error:
        raise InputError("config-invalid", Location(name), f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        where = Location(name, error.object.count(b"\n", 0, error.start) + 1)
        raise InputError(
            "config-invalid", where, "this is not UTF-8 text, which TOML must be; save it as UTF-8"
        ) from None
    except (ValueError, RecursionError) as error:
        cause, _, place = str(error).partition(" (at ")
        line = int(match[0]) if (match := re.search(r"\d+", place)) else text.rstrip().count("\n") + 1
        raise InputError("config-invalid", Location(name, line), f"this is not valid TOML: {cause}") from None
