"""Finds out what a kernel's memory holds: the names of its parameters, and the layout of each element type."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clspec.capture.model import Image, Kind, Parameter, Program
from clspec.ctext import lex
from clspec.ctext.constant import evaluate
from clspec.ctext.options import build_options
from clspec.device import BuildError, Device, cl
from clspec.replay.builds import build
from clspec.replay.compare import BYTES, SCALARS, Field, Layout

_VECTOR = re.compile(rf"({'|'.join(SCALARS)})(2|3|4|8|16)?")
_QUALIFIERS = re.compile(r"\b(?:const|volatile|restrict|signed|struct|(?:__)?(?:global|constant|private))\b")
_ALIAS = re.compile(r"\btypedef\s+([\w\s]+?)\s+(\w+)\s*;")
_DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+(.+)", re.M)
_STRUCT = re.compile(r"\bstruct\s*(\w*)\s*\{([^{}#]*)\}\s*(\w*)\s*;")
_MEMBER = re.compile(r"\s*(\w+)\s*((?:\[[^\]]+\]\s*)*)")
_MOST_READINGS = 16
_MOST_FIELDS = 1024
_DEEPEST = 6
# Each cl_channel_type whose channels are whole scalars.
_CHANNELS = {
    **{0x10D0: "char", 0x10D1: "short", 0x10D2: "uchar", 0x10D3: "ushort", 0x10D7: "char", 0x10D8: "short"},
    **{0x10D9: "int", 0x10DA: "uchar", 0x10DB: "ushort", 0x10DC: "uint", 0x10DD: "half", 0x10DE: "float"},
}


def _plain(name: str) -> str:
    name = " ".join(_QUALIFIERS.sub(" ", name).split())
    return re.sub(r"^unsigned(?: |$)(.*)", lambda match: "u" + (match[1] or "int"), name)


def builtin_layout(name: str) -> Layout | None:
    """Of a type such as `float4` or `unsigned int`."""
    match = _VECTOR.fullmatch(_plain(name))
    return Layout.vector(match[1], int(match[2] or 1)) if match else None


def image_layout(image: Image) -> Layout:
    """Of one pixel."""
    if image.channel_type not in _CHANNELS:
        return BYTES
    channels = 1
    with contextlib.suppress(cl.Error):
        channels = cl.ImageFormat(image.order, image.channel_type).channel_count
    return Layout.vector(_CHANNELS[image.channel_type], 1 if channels == 3 else channels)


class _Declarations:
    """The typedefs, structs and macros of unpreprocessed text. `#if` may give a name several readings."""

    def __init__(self, texts: Sequence[str], defines: Sequence[str]) -> None:
        self._aliases: dict[str, list[str]] = defaultdict(list)
        self._structs: dict[str, list[str]] = defaultdict(list)
        for name, _, value in (define.partition("=") for define in defines):
            self._aliases[name].append(value)
        for text in map(lex.uncommented, texts):
            for name, meaning in (*(pair[::-1] for pair in _ALIAS.findall(text)), *_DEFINE.findall(text)):
                self._aliases[name].append(meaning.strip())
            for tag, body, alias in _STRUCT.findall(text):
                for name in {tag, alias} - {""}:
                    self._structs[name].append(body)

    def readings(self, name: str, depth: int = 0) -> list[tuple[Layout, int]]:
        """Each layout that the name may have, with its alignment."""
        if layout := builtin_layout(name):
            return [(layout, layout.size)]
        name, found = _plain(name), list[tuple[Layout, int]]()
        if depth < _DEEPEST:
            for meaning in dict.fromkeys(self._aliases.get(name, ())):
                found += self.readings(meaning, depth + 1) if _plain(meaning) != name else []
            for body in self._structs.get(name, ()):
                found += self._struct(name, body, depth + 1)
        return list(dict.fromkeys(found))[:_MOST_READINGS]

    def _members(self, body: str) -> Iterator[tuple[str, str, int]]:
        """Each member's type, name and length, which is 0 if the member is beyond this reader."""
        for declaration in filter(str.strip, body.split(";")):
            head = re.match(r"\s*([\w\s]+?)\s+(?=\w+\s*(?:[\[,]|$))", declaration)
            for declarator in declaration[head.end() if head else 0 :].split(","):
                if not (head and (member := _MEMBER.fullmatch(declarator))):
                    yield "", "", 0
                    return
                bounds = "*".join(f"({each})" for each in re.findall(r"\[([^\]]+)\]", member[2])) or "1"
                bounds = re.sub(r"\b[A-Za-z_]\w*", lambda word: f"({self._aliases.get(word[0], '?')[0]})", bounds)
                yield head[1], member[1], max(evaluate(bounds) or 0, 0)

    def _struct(self, name: str, body: str, depth: int) -> Iterator[tuple[Layout, int]]:
        members = list(self._members(body))
        if not members or not all(length for _, _, length in members):
            return
        types = list(dict.fromkeys(kind for kind, _, _ in members))
        for choice in itertools.islice(itertools.product(*(self.readings(t, depth) for t in types)), _MOST_READINGS):
            fields, size, widest = list[Field](), 0, 1
            for kind, member, length in members:
                layout, alignment = choice[types.index(kind)]
                size, widest = size + -size % alignment, max(widest, alignment)
                if layout.name in SCALARS:
                    fields.append(Field(f".{member}", size, layout.name, length))
                elif len(fields) + length * len(layout.fields) > _MOST_FIELDS:
                    return
                else:
                    for n, inner in itertools.product(range(length), layout.fields):
                        path = f".{member}{f'[{n}]' * (length > 1)}{inner.path}"
                        fields.append(inner._replace(path=path, offset=size + n * layout.size + inner.offset))
                size += length * layout.size
            yield Layout(name, size + -size % widest, tuple(fields)), widest


class Elements:
    """For one program on one device. It builds the program again only for what it cannot tell otherwise."""

    def __init__(self, device: Device, program: Program, replaced: Mapping[str, bytes] | None = None) -> None:
        self._device, self._program, self._replaced = device, program, dict(replaced or {})
        self._described: Any = None
        self._layouts: dict[str, Layout] = {}

    def parameters(self, kind: Kind, kernel: Any = None) -> tuple[Parameter, ...]:
        """With names and types, where any driver tells them. `kernel` is one that is built already."""
        if all(each.name and each.type for each in kind.parameters):
            return kind.parameters
        if kernel is not None:
            with contextlib.suppress(cl.Error):
                return _described(kind, kernel)
        with contextlib.suppress(cl.Error, BuildError):
            # PoCL drops the names in a link, which by the standard cannot be given this option.
            unit = self._program.only_unit
            program = unit._replace(step="build") if unit and not unit.headers else self._program
            self._described = self._described or build(self._device, program, self._replaced, "-cl-kernel-arg-info")
            return _described(kind, self._described.kernel(kind.kernel))
        return kind.parameters

    def layout(self, type_name: str) -> Layout:
        """Of what a pointer type points to; BYTES if that is not known."""
        name = type_name.strip().removesuffix("*").strip()
        if name not in self._layouts:
            found = builtin_layout(name) or next(
                filter(None, (self._declared(u, name) for u in self._program.units)), None
            )
            self._layouts[name] = found or BYTES
        return self._layouts[name]

    def _declared(self, unit: Program, name: str) -> Layout | None:
        """The one reading of the text whose size is that which the compiler gives the type."""
        assert unit.source
        blobs = [unit.source, *(file.content for file in unit.files + unit.headers)]
        texts = [self._replaced.get(blob.name) or blob.read() for blob in blobs]
        declarations = _Declarations([text.decode("latin-1") for text in texts], build_options(unit.options).defines)
        if not (readings := {layout for layout, _ in declarations.readings(name)}):
            return None
        # Only the right size compiles.
        for layout in readings:
            if sum(other.size == layout.size for other in readings) == 1:
                probe = f"\ntypedef char clspec_size[sizeof({name}) == {layout.size} ? 1 : -1];\n".encode()
                with contextlib.suppress(BuildError):
                    build(self._device, unit, self._replaced | {unit.source.name: texts[0] + probe})
                    return layout
        return None


def _described(kind: Kind, kernel: Any) -> tuple[Parameter, ...]:
    queries = cl.kernel_arg_info.NAME, cl.kernel_arg_info.TYPE_NAME
    numbered = enumerate(kind.parameters)
    return tuple(Parameter(each.kind, *(kernel.get_arg_info(n, query) for query in queries)) for n, each in numbered)
