"""Tells whether memory may hold pointers. One that a kernel loads could reach a buffer that `restrict` has claimed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from clspec.ctext import lex
from clspec.ctext.brackets import closing
from clspec.ctext.macros import Macro
from clspec.kernels.outline import outline
from clspec.kernels.scope import MacroTable, Source
from clspec.specialize.hazards import Hazard

_SPACE = "(?:__)?(?:global|constant|local)"
# After a pointer's star: another star, a pointer to an array, or the address space that holds the pointer.
_IN_MEMORY = rf"(?:\*|\(\s*\*\s*\w*\s*\)\s*\[|\b{_SPACE}\b|\(\s*{_SPACE}\s*\*)"
_QUALIFIER = r"(?:__)?(?:const|volatile|restrict|global|constant|local|private|generic)(?:__)?"
_GROUP = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"
_STATIC_POINTER = re.compile(r"\bstatic\b[\w\s]*\(?\s*\*[\w\s*]*[=;,)]")
_INITIALIZER = re.compile(rf"=(?:[^(),;]|{_GROUP})*")
_POINTER_TO_ARRAY = re.compile(r"\(\s*(\*[\w\s*]*)\)\s*(?=[;,=]|\Z)")
_SUBSCRIPT = re.compile(r"\[[^][]*\]")
_ARRAY = re.compile(r"(\w+)\s*\[[^][]*\]")
_ATTRIBUTE = re.compile(rf"\b__attribute__\s*{_GROUP}")
_AGGREGATE = re.compile(rf"\b(?:struct|union)\b\s*+(?:\w++\s*+{_GROUP}\s*+)*+[\w\s]*+\{{")
_TYPEDEF = re.compile(r"\btypedef\b(?:[^;{}]|\{[^{}]*\})*;")
_TYPEDEF_NAME = re.compile(r"(\w+)\s*(?:[,;]|\)\s*;)")
_POINTER_CAST = re.compile(rf"\*(?:\s*{_QUALIFIER})*\s*\)|\b(?:__builtin_astype|(?:__)?typeof(?:__)?)\b")
_DECLARED_POINTER = re.compile(rf"\b{_SPACE}\b[\w\s]*\*(?:\s*{_QUALIFIER}\b)*\s*(\w+)")
# An address, or a name with nothing taken from it, alone or first in a sum.
_OPERAND = re.compile(rf"[\s(]*&|\s*(?:(\w++)|\(\s*(\w++)\s*(?:[+-](?!>)(?:[^()?,]|{_GROUP})*+)?\))(?!\s*(?:[\[.]|->))")
_WIDE_INTEGER = re.compile(r"\b(?:(?:as_|convert_)?u?long\d*|u?intptr_t|upsample)\b|<<=?\s*32")
_ADDRESS_SIZED = re.compile(r"\b(?:as_)?(?:size_t|ptrdiff_t)\b")
_STORES_ADDRESS_SIZED = re.compile(rf"{_ADDRESS_SIZED.pattern}[\w\s]*\*|\btypedef\b[^;]*{_ADDRESS_SIZED.pattern}")


def _any_of(words: Iterable[str]) -> str:
    return "|".join([*map(re.escape, sorted(words)), "(?!)"])


def _variables(code: str) -> Iterator[str]:
    """The declarations of those at program scope, less their initializers."""
    for statement in outline(code).statements:
        if statement.end and statement.head[0].text != "typedef":
            text = code[statement.head[0].start : min(statement.opens, default=statement.end)]
            if "(" not in (declared := _POINTER_TO_ARRAY.sub(r"\1", _INITIALIZER.sub("", _ATTRIBUTE.sub("", text)))):
                yield declared


def _members(code: str) -> Iterator[str]:
    """The body of each struct and union."""
    return (code[head.end() : closing(code, head.end() - 1)] for head in _AGGREGATE.finditer(code))


def _array_parameters(code: str) -> Iterator[str]:
    """Each function's head that has one, with a star for its brackets."""
    for statement in outline(code).statements:
        if "[" in (head := code[statement.head[0].start : statement.opens[0]] if statement.opens else ""):
            yield _ARRAY.sub(r"*\1", head)


def _pointer_types(code: str, macros: Sequence[Macro]) -> set[str]:
    """The typedefs and macros that may stand for one."""
    typedefs = [_ATTRIBUTE.sub("", each) for each in _TYPEDEF.findall(code)]
    found, count = set[str](), -1
    while count < (count := len(found)):
        star = rf"(?:\*|\b(?:{_any_of(found)})\b(?:\s*{_GROUP})?)"
        found.update(name for each in typedefs if re.search(star, each) for name in _TYPEDEF_NAME.findall(each))
        found.update(macro.name for macro in macros if re.search(rf"{star}(?:\s*{_QUALIFIER})*\s*\Z", macro.body))
    return found


def _qualifier_macros(macros: Sequence[Macro]) -> set[str]:
    """Those that may stand for nothing but qualifiers."""
    found, count = set[str](), -1
    while count < (count := len(found)):
        qualifiers = re.compile(rf"(?:\s*(?:{_QUALIFIER}|{_any_of(found)})\b)*\s*")
        found.update(macro.name for macro in macros if qualifiers.fullmatch(macro.body))
    return found


def _casts_integer(code: str) -> bool:
    """Whether it casts to a pointer anything that is not plainly one already."""
    pointers = {None, *_DECLARED_POINTER.findall(code)}
    operands = (_OPERAND.match(code, cast.end()) for cast in _POINTER_CAST.finditer(code))
    return not all(operand and (operand[1] or operand[2]) in pointers for operand in operands)


def _may_load(reached: Iterable[str], texts: Iterable[str], macros: Sequence[Macro]) -> bool:
    """Whether a program may keep a pointer in memory, or an integer that the `reached` code could cast to one.

    A pointer is kept in a program-scope variable, in a member or behind another pointer. `a * b * c` is none.
    """
    whole = [lex.blank(text) for text in texts]
    codes = [_SUBSCRIPT.sub("", each) for each in whole]
    code = "\n".join(codes)
    types = _any_of(_pointer_types(code, macros))
    members = "\n".join(_members(code))
    stored = "\n".join([members, *(variable for each in codes for variable in _variables(each))])
    if re.search(rf"\*|\b(?:{types})\b", stored) or _STATIC_POINTER.search(code):
        return True
    # Each use of a name for a pointer type becomes a star. Where it is defined, a semicolon or a `define` marks it.
    used_type = re.compile(rf"(?<!define )\b(?:{types})\b(?!\s*[;,])(?:\((?!\s*\*)[^()]*\))?")
    qualifiers = _any_of(_qualifier_macros(macros))
    declared = used_type.sub("*", "\n".join([*whole, *(head for each in whole for head in _array_parameters(each))]))
    if re.search(rf"\*(?:\s*\b(?:{_QUALIFIER}|{qualifiers})\b)*\s*{_IN_MEMORY}", declared):
        return True
    own = used_type.sub("*", "\n".join(reached))
    is_stored = _ADDRESS_SIZED.search(members) or _STORES_ADDRESS_SIZED.search(code)
    is_wide = _WIDE_INTEGER.search("\n".join([own, members, *_TYPEDEF.findall(code)]))
    if is_stored or is_wide:
        return bool(_POINTER_CAST.search(own))
    return bool(_ADDRESS_SIZED.search(own)) and _casts_integer(own)


@lru_cache(maxsize=4)  # `tune` asks for each of a kernel's candidates.
def may_load_pointers(reached: tuple[str, ...], source: Source, table: MacroTable, main: Source | None) -> bool:
    """With `main`, the source of one whole program, it also sees what that program's macros make."""
    texts = [each.text for each in source.related]
    macros = [*chain(*table.options.values()), *(macro for each in source.related for macro in each.outline.macros)]
    if (is_written := _may_load(reached, texts, macros)) or not main:
        return is_written
    from clspec.specialize.expansion import expansions  # gen starts sooner without it.

    try:
        return any(_may_load(reached, [text], ()) for text in expansions(main, table).texts)
    except Hazard:  # Then any macro among the members may make a pointer.
        members = "\n".join(_members(_SUBSCRIPT.sub("", lex.blank("\n".join(texts)))))
        return bool(lex.among({macro.name for macro in macros}, members))
