"""Edits of a captured kernel that change only what OpenCL leaves unspecified.

A sound kernel gives one result under all of them, so a result that changes shows a fault of the kernel's own.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from clspec.capture.model import Kind, Local, Sample
from clspec.captured.library import program_library
from clspec.ctext import lex
from clspec.kernels.definitions import Definition
from clspec.model import items

_MOST_ARRAYS = 6
_LEFTOVER = 0x47  # As any integer or floating-point type, these bytes are a large and ordinary number.
_ARRAY = re.compile(r"\b(?:__)?local\s[\w\s]*?\b(\w+)\s*(?:\[[^;\]]*\]\s*)+;")
_POINTER = re.compile(r"\b(?:__)?local\s[^,]*?\b(\w+)\s*(?:\[[^,]*\]\s*)?[,)]")
_JUMP = re.compile(r"\b(?:return|goto)\b")
_FILL = (
    " for (size_t clspec_at = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1)"
    " * get_local_id(2)); clspec_at < {size}; clspec_at += get_local_size(0) * get_local_size(1) * get_local_size(2))"
    " ((volatile __local uchar *){name})[clspec_at] = {byte}; barrier(CLK_LOCAL_MEM_FENCE);"
)
# Groups keep their order, since one may wait for an earlier one.
_REVERSED = (
    b"size_t clspec_own_id(uint d) { return get_local_id(d); }\n"
    b"#define get_global_id(d) (get_global_id(d) + get_local_size(d) - 1 - 2 * clspec_own_id(d))\n"
    b"#define get_local_id(d) (get_local_size(d) - 1 - clspec_own_id(d))\n"
    b"#line 1\n"
)
_KNOWS_TRUE_ORDER = re.compile(r"sub_group|_linear_id|work_group_(?:scan|broadcast)|__builtin_|\b_*asm_*\b")


class Probe(NamedTuple):
    """Two forms of a program, as other text for the objects of the capture."""

    first: Mapping[str, bytes]
    second: Mapping[str, bytes]
    array: str = ""  # the `__local` array that they start differently; if none, they differ in the order of work-items


class _Array(NamedTuple):
    name: str
    size: str  # an expression for its bytes
    place: int  # the first in the source at which all work-items can fill it


def _arrays(definition: Definition, sample: Sample) -> Iterator[_Array]:
    start, opening, code = definition.span[0], definition.opens[0], definition.code
    pointers = _POINTER.findall(code, 0, opening - start)
    sizes = [each.size for each in sample.arguments if isinstance(each, Local)]
    if len(pointers) == len(sizes):
        yield from (_Array(name, str(size), opening + 1) for name, size in zip(pointers, sizes, strict=True))
    jump = _JUMP.search(code, opening - start)
    for match in _ARRAY.finditer(code, opening - start, jump.start() if jump else len(code)):
        if code.count("{", 0, match.start()) - code.count("}", 0, match.start()) == 1:
            yield _Array(match[1], f"sizeof({match[1]})", start + match.end())


def _filled(text: str, arrays: list[_Array], chosen: str) -> bytes:
    for array in reversed(arrays):
        fill = _FILL.format(name=array.name, size=array.size, byte=_LEFTOVER if array.name == chosen else 0)
        text = text[: array.place] + fill + text[array.place :]
    return text.encode("latin-1")


def probes(kind: Kind, sample: Sample, plain: Mapping[str, bytes]) -> Iterator[Probe]:
    """`plain` has the program's text where that is not the captured one."""
    unit = kind.program.only_unit
    if not unit or not unit.source:
        return
    library = program_library(unit)
    for kernel in library.kernels:
        definition, blob = library.definitions[kernel], library.layout.files[kernel.where.file]
        if kernel.name == kind.kernel and blob and len(definition.opens) == 1 and not definition.expansions:
            text, arrays = definition.source.text, list(_arrays(definition, sample))[:_MOST_ARRAYS]
            zeroed = {**plain, blob.name: _filled(text, arrays, "")}
            for array in arrays:
                yield Probe(zeroed, {**plain, blob.name: _filled(text, arrays, array.name)}, array.name)
    has_fixed_order = any(_KNOWS_TRUE_ORDER.search(lex.blank(source.text)) for source in library.sources)
    if not (has_fixed_order or kind.uneven or (kind.size and items(kind.size) == 1)):
        source = (plain.get(unit.source.name) or unit.source.read()).removeprefix(lex.BOM.encode("latin-1"))
        yield Probe(plain, {**plain, unit.source.name: _REVERSED + source})
