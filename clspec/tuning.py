"""Reads and writes tuning files. docs/tuning.md has an example, and these are the keys:

program, fingerprint: Hashes of the exact program, and of the kernel's own text
size: The application's local size, or `"none"`
captured: The lowest and highest global size in the capture
time: Microseconds for one launch: of the baseline, or of the copy
parameters: The kernel's, each a `buffer`, a `value`, an `image`, a `sampler` or `opaque`
note: Why there is no copy
global, or ranges: The folded global size, or the lowest and highest that the copy serves
integers: Each folded argument's value, as a signed number, and its size in bytes
restrict, aligned, unroll: Those steps. The last is a count for the innermost loops, or `"all"`
group, coarsening, adjacent: The copy's own group; how many items each of its items plays; whether those are
    neighbours, and not a group apart
reads_group: The kernel asks for local or group ids, so the application's size must divide the range
whole_groups: The copy keeps the application's group, which plays `coarsening` whole groups in turn
proved: `tune` proved the steps for the exact program, where `gen` and the dispatcher cannot
seal: A hash that ties those two keys to the kernel and the steps for which `tune` set them
[contents]: For each program, a short hash of each function, declaration and macro, by which `gen` finds stale
    entries
"""

import json
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

from clspec.files import text_lines
from clspec.model import UNROLL_ALL, Assumptions, Copy, InputError, Integer, Location, Parameter, Remap, Size, TunedCopy
from clspec.toml_reader import Keys, TomlReader

FORMAT = 1

_HEADING = "# Written by `clspec tune`, for `clspec gen --tuning`. Times are in microseconds for one launch."
_NO_SIZE = "none"
_ALL = "all"
_LARGEST_RANGE = (1 << 63) - 1
_MOST_UNROLL = 1024
_MOST_COARSENING = 1024
# These become text of the generated C and OpenCL C.
_NAME = r"[A-Za-z_$][A-Za-z0-9_$]*"
_PARAMETER = rf"(buffer|value|image|sampler|opaque) ({_NAME})"


class Result(NamedTuple):
    """What the search found for one kind of launch."""

    kernel: str
    program: str
    size: Size | None
    ranges: tuple[Size, Size]  # the lowest and highest global size of the capture
    fingerprint: str
    microseconds: float  # of the baseline
    copies: tuple[tuple[Copy, float], ...]  # each with its microseconds, the most particular first
    note: str = ""
    contents: str = ""  # hashes of the parts of its program
    where: Location = Location("")


class Tuning(NamedTuple):
    device: str
    driver: str
    results: tuple[Result, ...] = ()


def _line(key: str, value: object) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _key(name: str) -> str:
    return json.dumps(name) if "$" in name else name


def _seal(copy: Copy) -> str:
    """Empty for a copy that rests on no proof of `tune`'s own. It guards against slips, as in a merge."""
    remap, assumes = copy.remap, copy.assumes
    if not (copy.is_proved or (remap and remap.whole_groups)):
        return ""
    shape = remap and [remap.is_coarsened, remap.reads_group, remap.whole_groups and [remap.group, remap.adjacent]]
    facts = [copy.kernel, assumes.program, assumes.size, assumes.disjoint, copy.is_proved, shape]
    return f"{zlib.crc32(json.dumps(facts).encode()):08x}"


def _copy_lines(copy: Copy, microseconds: float) -> Iterator[str]:
    assumes, remap = copy.assumes, copy.remap or Remap()
    yield from ("", "[[kernel.copy]]", _line("time", round(microseconds, 2)))
    yield from (
        _line(key, value) for key, value in (("global", assumes.global_size), ("ranges", assumes.ranges)) if value
    )
    if assumes.integers:
        # TOML has no unsigned 64-bit numbers, so each is written as the signed number with the same bits.
        values = (
            (each, each.value - (each.value >> (8 * each.size - 1) << 8 * each.size)) for each in assumes.integers
        )
        pairs = (f"{_key(copy.parameters[each.number].name)} = [{value}, {each.size}]" for each, value in values)
        yield f"integers = {{ {', '.join(pairs)} }}"
    steps = {
        "restrict": assumes.disjoint,
        "aligned": assumes.aligned,
        "group": remap.group,
        "coarsening": remap.is_coarsened and remap.coarsening,
        "adjacent": remap.adjacent,
        "reads_group": remap.reads_group,
        "whole_groups": remap.whole_groups,
        "unroll": _ALL if copy.unroll == UNROLL_ALL else copy.unroll,
        "proved": copy.is_proved,
        "seal": _seal(copy),
    }
    yield from (_line(key, value) for key, value in steps.items() if value)


def _result_lines(result: Result) -> Iterator[str]:
    fields = {
        "name": result.kernel,
        "program": result.program,
        "fingerprint": result.fingerprint,
        "size": result.size or _NO_SIZE,
        "captured": result.ranges,
        "time": round(result.microseconds, 2),
        "parameters": [" ".join(each[::-1]) for each in result.copies[0][0].parameters] if result.copies else "",
        "note": result.note,
    }
    yield from ("", "[[kernel]]", *(_line(key, value) for key, value in fields.items() if value != ""))
    for copy, microseconds in result.copies:
        yield from _copy_lines(copy, microseconds)


def render(tuning: Tuning) -> bytes:
    lines = [_HEADING, _line("format", FORMAT), _line("device", tuning.device), _line("driver", tuning.driver)]
    for result in sorted(tuning.results, key=lambda each: (each.kernel, each.program, each.size or (), each.ranges)):
        lines += _result_lines(result)
    if programs := {each.program: each.contents for each in tuning.results if each.copies and each.contents}:
        lines += ["", "[contents]", *(_line(*pair) for pair in sorted(programs.items()))]
    return "\n".join([*lines, ""]).encode(errors="replace")


class _Reader(TomlReader):
    code = "tuning-invalid"

    def _wrong(self, keys: Keys, wanted: str, value: Any) -> NoReturn:
        self.fail(keys[-1:], f"'{keys[-1]}' must be {wanted}, not {value!r}")

    def _matching(self, pattern: str, wanted: str) -> Any:
        def read(keys: Keys, value: Any) -> str:
            return (
                value if isinstance(value, str) and re.fullmatch(pattern, value) else self._wrong(keys, wanted, value)
            )

        return read

    def _time(self, keys: Keys, value: Any) -> float:
        return (
            float(value) if type(value) in (int, float) and 0 <= value < 1e15 else self._wrong(keys, "a number", value)
        )

    def _range(self, keys: Keys, value: Any) -> Size:
        return self.size(keys, value, _LARGEST_RANGE)

    def _ranges(self, keys: Keys, value: Any) -> tuple[Size, Size]:
        if not isinstance(value, list) or len(value) != 2:
            self._wrong(keys, "the lowest and the highest global size, such as [[64, 64], [4096, 4096]]", value)
        return self._range(keys, value[0]), self._range(keys, value[1])

    def _unroll(self, keys: Keys, value: Any) -> int:
        if value != _ALL and not (type(value) is int and 0 <= value <= _MOST_UNROLL):
            self._wrong(keys, f'from 0 to {_MOST_UNROLL}, or "{_ALL}"', value)
        return UNROLL_ALL if value == _ALL else int(value)

    def _parameters(self, keys: Keys, value: Any) -> tuple[Parameter, ...]:
        read = self._matching(_PARAMETER, "a list such as ['buffer data', 'value count']")
        return tuple(Parameter(*read(keys, each).split()[::-1]) for each in self.strings(keys, value))

    def _contents(self, keys: Keys, value: Any) -> dict[str, str]:
        return self.fields(keys, value, dict.fromkeys(self.table(keys, value), self.typed(str, "a string")))

    def _integers(self, table: dict[str, Any], parameters: tuple[Parameter, ...]) -> Iterator[Integer]:
        for name, pair in table.items():
            if Parameter(name, "value") not in parameters:
                self.fail(("integers",), f"'{name}' is not a value among the kernel's 'parameters'")
            match pair:
                case [int(value), 1 | 2 | 4 | 8 as size] if -(1 << 8 * size - 1) <= value < 1 << 8 * size:
                    yield Integer(parameters.index(Parameter(name, "value")), size, value % (1 << 8 * size))
                case _:
                    self.fail(
                        ("integers",), f"'{name}' must be a value and its size in bytes, such as [512, 4], not {pair!r}"
                    )

    def _complete(self, table: Any, readers: dict[str, Any], *needed: str) -> dict[str, Any]:
        fields = self.fields((), table, readers)
        for key in needed:
            if key not in fields:
                self.fail((), f"'{key}' is missing")
        return fields

    def _tables(self, header: str, value: Any) -> Iterator[dict[str, Any]]:
        """While each is read, errors point into it."""
        if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
            self._wrong((header.split(".")[-1],), f"written as [[{header}]] tables", value)
        for table in value:
            later = (n + 1 for n in range(self.start, len(self.lines)) if self.lines[n].strip() == f"[[{header}]]")
            self.start = next(later, self.start)
            yield table

    def _copy(self, table: dict[str, Any], base: Copy) -> tuple[Copy, float]:
        flag = self.typed(bool, "true or false")
        readers: dict[str, Any] = {
            "time": self._time,
            "global": self._range,
            "ranges": self._ranges,
            "integers": self.table,
        }
        readers |= dict.fromkeys(["restrict", "aligned", "reads_group", "adjacent", "whole_groups", "proved"], flag)
        readers |= {"group": self.size, "coarsening": lambda keys, value: self.size(keys, value, _MOST_COARSENING)}
        fields = self._complete(table, readers | {"unroll": self._unroll, "seal": self.typed(str, "a string")}, "time")
        if fields.get("aligned") and not fields.get("restrict"):
            self.fail(("aligned",), "'aligned' needs 'restrict'")
        shape = {key: fields[key] for key in Remap._fields if key in fields}
        if shape and "group" not in shape:
            self.fail((), f"'{next(iter(shape))}' needs a 'group'")
        assumes = base.assumes._replace(
            global_size=fields.get("global"),
            ranges=fields.get("ranges"),
            integers=tuple(sorted(self._integers(fields.get("integers", {}), base.parameters))),
            disjoint=fields.get("restrict", False),
            aligned=fields.get("aligned", False),
        )
        copy = base._replace(assumes=assumes, remap=Remap(**shape) if shape else None, unroll=fields.get("unroll", 0))
        copy = copy._replace(is_proved=fields.get("proved", False))
        if fields.get("seal", "") != _seal(copy):
            self.fail(("seal",), "this copy is not the one that `clspec tune` proved and sealed; delete its table")
        return copy, fields["time"]

    def _result(self, table: dict[str, Any], device: str, contents: dict[str, str]) -> Result:
        where, text = Location(self.name, self.start), self.typed(str, "a string")
        readers = {
            "name": self._matching(_NAME, "a kernel's name"),
            "program": self._matching("[0-9a-f]{16}", "16 hex digits"),
            "fingerprint": text,
            "size": lambda keys, value: None if value == _NO_SIZE else self.size(keys, value),
            "captured": self._ranges,
            "time": self._time,
            "parameters": self._parameters,
            "note": text,
            "copy": lambda _, value: value,
        }
        fields = self._complete(table, readers, "name", "program", "fingerprint", "size", "captured", "time")
        if "copy" in fields and "parameters" not in fields:
            self.fail((), "'parameters' is missing")
        name, program, size = fields["name"], fields["program"], fields["size"]
        assumes = Assumptions(size, not size, program=program, device=device)
        base = Copy(name, assumes, parameters=fields.get("parameters", ()))
        copies = tuple(self._copy(each, base) for each in self._tables("kernel.copy", fields.get("copy", [])))
        facts = fields["captured"], fields["fingerprint"], fields["time"]
        return Result(name, program, size, *facts, copies, fields.get("note", ""), contents.get(program, ""), where)

    def tuning(self) -> Tuning:
        version = self.document.get("format")
        if type(version) is not int:
            self.fail((), "this is not a tuning file: it has no 'format'")
        if version != FORMAT:
            message = f"the file has format {version}, and this clspec reads format {FORMAT}"
            raise InputError("tuning-newer", self.locate(("format",)), message)
        readers = {"format": self.typed(int, "a number"), "device": self._matching(r"[^\0]+", "a device's name")}
        readers |= {"driver": self.typed(str, "a string"), "kernel": lambda _, value: value}
        fields = self._complete(self.document, readers | {"contents": self._contents}, "device")
        tables = self._tables("kernel", fields.get("kernel", []))
        results = (self._result(each, fields["device"], fields.get("contents", {})) for each in tables)
        return Tuning(fields["device"], fields.get("driver", ""), tuple(results))


def is_tuning_file(path: str) -> bool:
    """Whether `tune` wrote it, whatever has become of the rest, as in a merge."""
    return any(line.startswith("# Written by `clspec tune`") for line in text_lines(path))


def read_tuning(path: str) -> Tuning:
    return _Reader(path, path).tuning()


def tuned_copies(paths: Iterable[str]) -> list[TunedCopy]:
    """A launch gets the first that fits, so those with something folded come before the general ones."""
    results = (result for path in paths for result in read_tuning(path).results)
    found: dict[Copy, TunedCopy] = {}
    for result in results:
        for copy, _ in result.copies:
            found.setdefault(copy, TunedCopy(copy, result.fingerprint, result.where, result.contents))
    return sorted(
        found.values(), key=lambda each: (not each.copy.assumes.global_size, -len(each.copy.assumes.integers))
    )
