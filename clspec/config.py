"""Reads `clspec.toml`."""

import os
from typing import Any

from clspec.model import Config, Program, Rule, Size
from clspec.toml_reader import Keys, TomlReader, suggestion

FILE_NAME = "clspec.toml"


class _Reader(TomlReader):
    code = "config-invalid"

    def paths(self, keys: Keys, value: Any) -> tuple[str, ...]:
        """They start at the config's own directory."""
        written = self.strings(keys, value)
        if not all(path and "\0" not in path for path in written):
            self.fail(keys, f"'{keys[-1]}' must be a list of paths, not {value!r}")
        return tuple(
            os.path.abspath(os.path.join(os.path.dirname(self.path), path.replace("\\", "/"))) for path in written
        )

    def codes(self, keys: Keys, value: Any) -> tuple[str, ...]:
        from clspec.diagnostics import catalogue

        for code in self.strings(keys, value):
            if code not in catalogue():
                self.fail(keys, f"no diagnostic has the code '{code}'{suggestion(code, catalogue())}")
        return tuple(value)

    def sizes(self, keys: Keys, value: Any) -> tuple[Size, ...]:
        return tuple(self.size(keys, size) for size in self.typed(list, "a list such as [64, [32, 32]]")(keys, value))

    def rules(self, keys: Keys, value: Any) -> tuple[Rule, ...]:
        flag = self.typed(bool, "true or false")
        readers = {"sizes": self.sizes, "skip": flag, "guard": flag, "ignore": self.codes}
        rules, where = [], self.locate(keys)
        for pattern, table in self.table(keys, value).items():
            where = self.locate((pattern,), where.line)
            rules.append(Rule(pattern, where, **self.fields((*keys, pattern), table, readers)))
        return tuple(rules)

    def programs(self, keys: Keys, value: Any) -> tuple[Program, ...]:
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
            "host": self.typed(bool, "true or false"),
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
    reader = _Reader(path, name)
    return reader.config(reader.document, base)
