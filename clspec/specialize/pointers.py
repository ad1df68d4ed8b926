"""Tells whether memory may hold pointers. One that a kernel loads could reach a buffer that `restrict` has claimed."""

import re
from collections.abc import Iterable, Iterator

from clspec.ctext import lex
from clspec.ctext.macros import Macro
from clspec.kernels.scope import Source

_QUALIFIER = r"(?:__)?(?:const|volatile|restrict|global|constant|local|private|generic)(?:__)?"
_ONLY_WORDS = re.compile(r"(?:\s*[A-Za-z_]\w*\b)*\s*")
_POINTER_TYPE = re.compile(r"\btypedef\b[^;{}()]*\*[\w\s]*?(\w+)\s*;")
_ENDS_IN_STAR = re.compile(rf"\*(?:\s*{_QUALIFIER})*\s*")
_SUBSCRIPT = re.compile(r"\[[^][]*\]")
_ATTRIBUTE = re.compile(r"\b__attribute__\s*\(\(.*\)\)")
_GROUP = r"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"
_AGGREGATE = re.compile(rf"\b(?:struct|union)\b\s*+(?:\w++\s*+{_GROUP}\s*+)*+[\w\s]*+\{{")
_BRACE = re.compile(r"[{}]")
_POINTER_CAST = re.compile(rf"\*(?:\s*{_QUALIFIER})*\s*\)|\b__builtin_astype\b")
_WIDE_INTEGER = re.compile(r"\b(?:(?:as_|convert_)?u?long\d*|u?intptr_t|upsample)\b")
_ADDRESS_SIZED = re.compile(r"\b(?:size_t|ptrdiff_t)\b")
_POINTS_TO_ADDRESS_SIZED = re.compile(rf"{_ADDRESS_SIZED.pattern}[\w\s]*\*|\btypedef\b[^;]*{_ADDRESS_SIZED.pattern}")


def _any_of(words: Iterable[str]) -> str:
    return "|".join([*map(re.escape, sorted(words)), "(?!)"])


def _declarations(source: Source) -> Iterator[str]:
    """Of its variables at program scope, each up to its initializer."""
    for statement in source.outline.statements:
        if statement.end and statement.head and statement.head[0].text != "typedef":
            text = lex.blank(source.text[statement.head[0].start : min(statement.opens, default=statement.end)])
            declared = _ATTRIBUTE.sub("", text).partition("=")[0]
            if "(" not in declared:
                yield _SUBSCRIPT.sub("", declared)


def _members(code: str) -> Iterator[str]:
    """The body of each struct and union."""
    for head in _AGGREGATE.finditer(code):
        depth, end = 1, len(code)
        for brace in _BRACE.finditer(code, head.end()):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                end = brace.start()
                break
        yield _SUBSCRIPT.sub("", code[head.end() : end])


def may_load_pointers(reached: Iterable[str], sources: Iterable[Source], options: Iterable[Macro]) -> bool:
    """Whether memory may hold a pointer, or an integer that the `reached` code could cast to one.

    A pointer is stored in a program-scope variable, in a member or behind another pointer. `a * b * c` is none.
    """
    sources = list(sources)
    macros = [*options, *(macro for source in sources for macro in source.outline.macros)]
    code = "\n".join(lex.blank(source.text) for source in sources)
    aliases = set(_POINTER_TYPE.findall(code))
    aliases |= {m.name for m in macros if "*" in m.body and _ENDS_IN_STAR.fullmatch(m.body, m.body.rindex("*"))}
    if any(re.search(rf"\*|\b(?:{_any_of(aliases)})\b", text) for each in sources for text in _declarations(each)):
        return True
    # Each use of a name for a pointer type becomes a star. Where it is defined, a semicolon or a `define` marks it.
    alias = re.compile(rf"(?<!define )\b(?:{_any_of(aliases)})\b(?!\s*;)(?:\([^()]*\))?")
    code, own = alias.sub("*", code), alias.sub("*", "\n".join(reached))
    qualifiers = _any_of(macro.name for macro in macros if _ONLY_WORDS.fullmatch(macro.body))
    to_pointer = rf"\*(?:\s*\b(?:{_QUALIFIER}|{qualifiers})\b)*\s*\*"
    members = "\n".join(_members(code))
    if re.search(to_pointer, code) or "*" in members:
        return True
    has_address = _WIDE_INTEGER.search(own + members) or _ADDRESS_SIZED.search(members)
    return bool((has_address or _POINTS_TO_ADDRESS_SIZED.search(code)) and _POINTER_CAST.search(own))
