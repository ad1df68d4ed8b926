"""Fills the user's kernels, sizes and paths into the advice of `clspec/codes/`.

A `{name}` in a code's fix is the property of `Blanks` with that name.
"""

import glob
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from clspec.capture import is_capture
from clspec.config import FILE_NAME
from clspec.diagnostics import catalogue, typed_path
from clspec.model import Config, Diagnostic, Inputs, Location, Plan, Size, SourceFile, items

ALTERNATIVE = "\n  or "  # starts another way to the same end

_EXAMPLE_SIZE = (512, 1, 1)


def command_line(words: Iterable[str]) -> str:
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _toml(value: object) -> str:
    """JSON spells strings, numbers, truth values and lists as TOML does."""
    return json.dumps(value, ensure_ascii=False)


def _table(section: str, name: str) -> str:
    return f"[{section}.{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)}]"


def _written(size: Size) -> int | list[int]:
    return list(size) if size[2] > 1 else list(size[:2]) if size[1] > 1 else size[0]


class Advisor:
    """Words the advice for one command, from as much as that has read so far."""

    def __init__(self, inputs: Inputs | None, files: Mapping[str, SourceFile], plan: Plan | None = None) -> None:
        self.inputs, self.files, self._plan = inputs or Inputs(()), files, plan
        self.settings = plan.config if plan else Config()

    def fix(self, finding: Diagnostic) -> str:
        return finding.fix or catalogue()[finding.code].fix.format_map(Blanks(self, finding))

    def advised(self, findings: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
        return tuple(finding._replace(fix=self.fix(finding)) for finding in findings)

    @cached_property
    def sizes(self) -> Mapping[str | None, set[Size]]:
        """By kernel, all that are known."""
        found: dict[str | None, set[Size]] = defaultdict(set)
        for entry in self._plan.entries if self._plan else ():
            found[entry.kernel.name].update(entry.sizes)
        return found

    @cached_property
    def config_path(self) -> str | None:
        """The config that this command reads, or would read if it were there."""
        trees = [root for root in self.inputs.roots if not (os.path.isfile(root) or is_capture(root))]
        paths = [os.path.normpath(os.path.join(root, FILE_NAME)) for root in trees]
        return self.inputs.config or next(iter([*filter(os.path.isfile, paths), *paths]), None)

    @property
    def config(self) -> str:
        return self.config_path or f"{FILE_NAME} (and pass `--config {FILE_NAME}`)"

    def top_setting(self, key: str, value: object) -> str:
        return f"set `{key} = {_toml(value)}` at the top of {self.config}"

    def kernel_setting(self, kernel: str, key: str, value: object) -> str:
        """TOML allows a table only once, so one that is there gets the line alone."""
        table, line = _table("kernels", kernel), f"{key} = {_toml(value)}"
        if any(rule.pattern == kernel for rule in self.settings.rules):
            return f"set `{line}` under `{table}` in {self.config}"
        return f"add this to {self.config}:\n    {table}\n    {line}"


def advised(findings: Iterable[Diagnostic], inputs: Inputs, plan: Plan) -> tuple[Diagnostic, ...]:
    return Advisor(inputs, plan.files, plan).advised(findings)


def general_fix(code: str) -> str:
    """A code's advice with no finding at hand, and so with words in capitals for what one would supply."""
    return Advisor(Inputs(("SRC",)), {}).fix(Diagnostic(code, "note", Location("PATH"), "", kernel="KERNEL"))


class Blanks:
    """What the advice for one finding may name. A setting holds the values that the config has already."""

    def __init__(self, advisor: Advisor, finding: Diagnostic) -> None:
        self._advisor, self._finding, self._settings = advisor, finding, advisor.settings
        self._path = typed_path(finding.where.file, advisor.files, advisor.inputs)

    def __getitem__(self, name: str) -> str:
        return str(getattr(self, name))

    @property
    def kernel(self) -> str:
        return command_line([self._finding.kernel or "*"])

    @property
    def file(self) -> str:
        return command_line([self._path])

    @property
    def folder(self) -> str:
        return command_line([os.path.dirname(self._path) or "."])

    @property
    def output(self) -> str:
        """The output directory, where the finding is about that or its plan."""
        return self.folder if os.path.basename(self._path) == "clspec.json" else self.file

    @property
    def config(self) -> str:
        return self._advisor.config

    @property
    def scan(self) -> str:
        """The command that scans what this one reads."""
        inputs = self._advisor.inputs
        options = {
            "--config": [inputs.config],
            "--compile-commands": [inputs.compile_commands],
            "--profile": inputs.profiles,
            "--include": inputs.include,
            "--exclude": inputs.exclude,
            "-D": inputs.defines,
            "-I": inputs.include_dirs,
        }
        words = [word for flag, values in options.items() for value in values if value for word in (flag, value)]
        return command_line(["clspec", "scan", *inputs.roots, *words])

    @property
    def capture(self) -> str:
        """Makes a capture that later commands read."""
        known = self._settings.captures or [root for root in self._advisor.inputs.roots if is_capture(root)]
        folder = known[0].removeprefix(os.path.join(os.getcwd(), "")) if known else "app.capture"
        advice = f"put `{command_line(['clspec', 'run', '--capture', folder, '--'])}` before the program's command"
        if known:
            return f"{advice}, and run that once"
        home = os.path.realpath(os.path.dirname(self._advisor.config_path or ""))
        try:
            path = os.path.relpath(folder, home)
        except ValueError:  # They are on two drives.
            path = os.path.abspath(folder)
        return f"{advice}, run that once, and {self._advisor.top_setting('captures', [path.replace(os.sep, '/')])}"

    @property
    def list_sizes(self) -> str:
        sizes = sorted(self._advisor.sizes[self._finding.kernel]) or [_EXAMPLE_SIZE]
        return self._advisor.kernel_setting(self._finding.kernel or "*", "sizes", list(map(_written, sizes)))

    @property
    def skip(self) -> str:
        return self._advisor.kernel_setting(self._finding.kernel or "*", "skip", True)

    @property
    def ignore(self) -> str:
        """Silences the finding for its kernel, or else everywhere."""
        kernel, code = self._finding.kernel, self._finding.code
        if not kernel:
            return self._advisor.top_setting("ignore", [*self._settings.ignore, code])
        codes = [each for rule in self._settings.rules if rule.pattern == kernel for each in rule.ignore]
        return self._advisor.kernel_setting(kernel, "ignore", [*codes, code])

    @property
    def exclude(self) -> str:
        return self._advisor.top_setting(
            "exclude", [*self._settings.exclude, f"./{glob.escape(self._finding.where.file)}"]
        )

    @property
    def raise_max_size(self) -> str:
        largest = max(map(items, self._advisor.sizes[self._finding.kernel]), default=2 * self._settings.max_size)
        return self._advisor.top_setting("max_size", largest)

    @property
    def raise_limit(self) -> str:
        return self._advisor.top_setting("raise_kernel_limit", True)

    @property
    def describe_program(self) -> str:
        file = self._finding.where.file
        program = next((each for each in self._settings.programs if file in each.files), None)
        if program and not program.is_captured:
            return f"correct `files` and `options` under `{_table('programs', program.name)}` in {self.config}"
        table = _table("programs", os.path.splitext(os.path.basename(file))[0] or "app")
        return (
            f"add this to {self.config}, with the files that the application joins and its build options:"
            f'\n    {table}\n    files = {_toml([file])}\n    options = ""'
        )
