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
_POINTER_MEMBER = re.compile(r"\b(?:struct|union)\b[\w\s]*\{[^}]*\*")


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


def may_store_pointers(sources: Iterable[Source], options: Iterable[Macro]) -> bool:
    """Whether a program-scope variable, a member or what a pointer points to is a pointer. `a * b * c` is none."""
    sources = list(sources)
    macros = [*options, *(macro for source in sources for macro in source.outline.macros)]
    code = "\n".join(lex.blank(source.text) for source in sources)
    aliases = set(_POINTER_TYPE.findall(code))
    aliases |= {m.name for m in macros if "*" in m.body and _ENDS_IN_STAR.fullmatch(m.body, m.body.rindex("*"))}
    if any(re.search(rf"\*|\b(?:{_any_of(aliases)})\b", text) for each in sources for text in _declarations(each)):
        return True
    # Each use of a name for a pointer type becomes a star. Where it is defined, a semicolon or a `define` marks it.
    code = re.sub(rf"(?<!define )\b(?:{_any_of(aliases)})\b(?!\s*;)(?:\([^()]*\))?", "*", code)
    qualifiers = _any_of(macro.name for macro in macros if _ONLY_WORDS.fullmatch(macro.body))
    to_pointer = rf"\*(?:\s*\b(?:{_QUALIFIER}|{qualifiers})\b)*\s*\*"
    return bool(re.search(to_pointer, code) or _POINTER_MEMBER.search(_SUBSCRIPT.sub("", code)))
