"""Parses a preprocessed kernel with pycparser, and reads the types in its declarations."""

import functools
import re
from collections.abc import Iterator
from typing import Any

from pycparser import c_ast, c_parser

from clspec.ctext.constant import fold
from clspec.ctext.scalars import numeric
from clspec.overruns.values import BOOL, IntType

Node = Any  # pycparser's nodes have no static types.

# `volatile` has no bearing on the findings, so it is free to stand for `__local`.
_LOCAL = "volatile"
_DROPPED = "kernel global constant private read_only write_only read_write restrict inline const volatile"
_WORDS = dict.fromkeys(_DROPPED.split(), "") | {"local": _LOCAL}
_WORD = re.compile(rf"\b(?:__)?({'|'.join(_WORDS)})(?:__)?\b")
_ANNOTATION = re.compile(r"\b(?:__attribute__|_Pragma|(?:__)?asm(?:__)?(?:\s+\w+)?)\s*\(")
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_HALF_LITERAL = re.compile(r"(\d\.\d*(?:[eE][-+]?\d+)?)[hH]\b")

_POINTER_SIZED = {"size_t": False, "uintptr_t": False, "ptrdiff_t": True, "intptr_t": True}
KEYWORD = re.compile(
    "auto|break|case|char|continue|default|do|double|else|enum|extern|float|for|goto|if|int|long|register"
    "|return|short|signed|sizeof|static|struct|switch|typedef|union|unsigned|void|volatile|while"
)
# Matched against text with single spaces, and none before a parenthesis.
_TYPE_USES = [
    re.compile(pattern)
    for pattern in (
        r"\b(u?(?:char|short|int|long|half|float|double)\d*|bool|size_t)\b",
        r"\b([A-Za-z_]\w*) (?=[A-Za-z_])",  # T x
        r"(?:[;{}]|\bvolatile|\bfor\() ?([A-Za-z_]\w*) ?\*(?!=)",  # T *x
        r"\( ?([A-Za-z_]\w*) ?\*[* ]*\)",  # (T *)
        r"(?<!\bif)(?<!\bwhile)\( ?([A-Za-z_]\w*) ?\)(?= ?[\w(])",  # (T)x
    )
]
_PARAMETER_TYPE = re.compile(r"[(,] ?([A-Za-z_]\w*) ?\*")


def _without_annotations(text: str) -> str:
    while found := _ANNOTATION.search(text):
        depth, end = 1, found.end()
        while depth and end < len(text):
            depth += (text[end] == "(") - (text[end] == ")")
            end += 1
        text = text[: found.start()] + "\n" * text.count("\n", found.start(), end) + " " + text[end:]
    return text


def _type_names(text: str) -> set[str]:
    """The names that `text` uses in places where only a type can stand."""
    text = " ".join(text.split()).replace(" (", "(")
    found = {name for pattern in _TYPE_USES for name in pattern.findall(text)}
    found.update(_PARAMETER_TYPE.findall(text.partition("{")[0]))
    return {name for name in found if not KEYWORD.fullmatch(name)}


@functools.lru_cache(maxsize=256)
def parse(text: str) -> Node | None:
    """The last declaration in `text`, with its line numbers. None if it is not C."""
    text = _without_annotations(_DIRECTIVE.sub("", text))
    text = _HALF_LITERAL.sub(r"\1f", _WORD.sub(lambda word: _WORDS[word[1]], text))
    body = text.lstrip("\n")
    typedefs = "".join(f"typedef int {name};" for name in sorted(_type_names(body)))
    try:
        unit = c_parser.CParser().parse(f"{typedefs}\n#line {len(text) - len(body) + 1}\n{body}")
    except (c_parser.ParseError, RecursionError):
        return None
    return unit.ext[-1] if unit.ext else None


def constants(text: str) -> Iterator[tuple[str, int | None]]:
    """The names that an enum or a scalar's declaration defines, with their values."""
    node = parse(text)
    if isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.Enum):
        value: int | None = -1
        for member in node.type.values:
            value = fold(member.value) if member.value else None if value is None else value + 1
            yield member.name, value
    elif isinstance(node, c_ast.Decl) and integer_type(base_name(node.type) or ""):
        yield node.name, fold(node.init)


def variable_of(place: Node) -> set[str]:
    """The variable that a store to `place` changes, unless the store goes through a pointer or into an array."""
    while isinstance(place, c_ast.StructRef) and place.type == ".":
        place = place.name
    return {place.name} if isinstance(place, c_ast.ID) else set()


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (each := pending.pop())
        pending.extend(each)


def array_shape(declared: Node) -> tuple[list[Node], Node]:
    """The expressions that give an array type's dimensions, and its element type."""
    dimensions = []
    while isinstance(declared, c_ast.ArrayDecl):
        dimensions.append(declared.dim)
        declared = declared.type
    return dimensions, declared


def is_local_variable(node: Node) -> bool:
    """Whether `node` declares something that lives in local memory, rather than a pointer to it."""
    if not isinstance(node, c_ast.Decl) or _LOCAL not in node.quals:
        return False
    return isinstance(array_shape(node.type)[1], c_ast.TypeDecl)


def is_local_pointer(parameter: Node) -> bool:
    declared = parameter.type
    is_pointer = isinstance(declared, c_ast.PtrDecl | c_ast.ArrayDecl) and isinstance(declared.type, c_ast.TypeDecl)
    return is_pointer and _LOCAL in parameter.quals


@functools.lru_cache(maxsize=4096)
def base_name(declared: Node) -> str | None:
    """A plain type's name in OpenCL's spelling: `unsigned long int` is `ulong`."""
    if not isinstance(declared, c_ast.TypeDecl) or not isinstance(declared.type, c_ast.IdentifierType):
        return None
    words: list[str] = declared.type.names
    base = next((word for word in words if word not in ("signed", "unsigned", "int")), "int")
    return "u" + base if "unsigned" in words else base


def numeric_bytes(name: str) -> int | None:
    found = numeric(name)
    return found.size if found else None


def integer_vector(declared: Node) -> tuple[IntType | None, int]:
    """The type and the number of a vector's lanes. There are none unless they are integers."""
    found = numeric(base_name(declared) or "")
    if found and found.is_integer and found.lanes > 1:
        return IntType(8 * found.lane_bytes, found.is_signed), found.lanes
    return None, 0


def integer_type(name: str) -> IntType | None:
    if name in _POINTER_SIZED:
        return IntType(64, _POINTER_SIZED[name])
    found = numeric(name)
    if found and found.is_integer and found.lanes == 1:
        return IntType(8 * found.lane_bytes, found.is_signed)
    return BOOL if name == "bool" else None
