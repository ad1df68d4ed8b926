"""Decides whether a second copy of a definition means what the first does, and what it must restore."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from clspec.ctext import lex
from clspec.kernels.definitions import Definition
from clspec.kernels.outline import Directive
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses

FUNCTION_NAMES = ("__func__", "__FUNCTION__")

_UNREPEATABLE = ("__COUNTER__", "__PRETTY_FUNCTION__", "__builtin_FUNCTION")
_STATIC = re.compile(r"\bstatic\b(?=([^;={\[]{0,999}))")
_CONSTANT = re.compile(r"\b(?:const|(?:__)?constant)\b")
_STATEFUL_PRAGMA = re.compile(r"\b(?:once|push_macro|pop_macro|pack|poison)\b")
_STATEFUL_OPERATOR = re.compile(r"_Pragma[^)\n]{0,200}" + _STATEFUL_PRAGMA.pattern)
_ATTRIBUTE = ("__attribute__", "__attribute")
_STRINGIFIED = re.compile(r"(?<!#)#(?!#)")

_OPENING_PRAGMA = re.compile(r"FP_CONTRACT|FENV_|float_control|clang\s+fp\b")


class Hazard(Exception):
    """Why a definition cannot be copied."""


class Footprint(NamedTuple):
    """What a definition does to the preprocessor."""

    changed: dict[str, int | None]  # macros that it defines or undefines, and where it writes each name
    included: list[Source]
    words: frozenset[str]  # its own, and those of the files that it includes
    has_opening_pragma: bool = False  # it may have one that must come first in the body, so no code can be put there
    has_static: bool = False  # a body has `static`, for a constant or for a function that a macro makes
    prints_code: bool = False  # as an assertion does, so the macros of a copy could show in its output


class Subject(NamedTuple):
    """A definition that can be copied."""

    definition: Definition
    footprint: Footprint


def _name_in(directive: Directive) -> str:
    return (lex.tokenize(directive.text) or [""])[0]


def _directives(source: Source, directives: tuple[Directive, ...]) -> Iterator[Directive]:
    for directive in directives:
        if directive.dead:
            continue
        if directive.keyword == "pragma" and _STATEFUL_PRAGMA.match(directive.text):
            raise Hazard(f"`#pragma {directive.text}` in {source.file.name} would not act twice alike")
        if directive.keyword == "include" and not source.includes[directive.start]:
            raise Hazard(f"it includes {directive.text}, which was not found")
        if directive.keyword in ("import", "include_next"):
            raise Hazard(f"it holds an #{directive.keyword}, which is not followed")
        if directive.keyword in ("line", "") and directive.text:
            raise Hazard("it holds a #line directive")
        yield directive


def _footprint(definition: Definition) -> Footprint:
    source = definition.source
    changed: dict[str, int | None] = {}
    included: dict[Source, None] = {}
    for directive in _directives(source, definition.directives):
        if directive.keyword in ("define", "undef"):
            name = _name_in(directive)
            after_keyword = source.text.find(directive.keyword, directive.start) + len(directive.keyword)
            is_plain = not source.text[after_keyword : (at := source.text.find(name, after_keyword))].strip()
            changed.setdefault(name, at if is_plain else None)
        elif directive.keyword == "include":
            if not directive.in_body:
                raise Hazard("an #include shares the #if group that splits its head")
            for target in source.includes[directive.start]:
                included.update(target.included)
    words = definition.words
    for target in included:
        for directive in _directives(target, target.outline.directives):
            if directive.keyword in ("define", "undef"):
                changed.setdefault(_name_in(directive), None)
        words = words.union(lex.words(lex.blank(target.text)).split())
    return Footprint({name: at for name, at in changed.items() if name.isidentifier()}, list(included), words)


def _bodies(definition: Definition, footprint: Footprint) -> Iterator[str]:
    """The code inside the definition's functions."""
    if definition.expansions:
        for tokens in definition.expansions:
            depth, inside = 0, []
            for token in tokens:
                depth += (token == "{") - (token == "}")
                inside.append(token if depth else ";")
            yield " ".join(inside)
    else:
        yield definition.body
    for source in footprint.included:
        yield lex.blank(source.text)


def _has_static_variable(code: str) -> bool:
    """For code inside a function. A qualifier before a `*` is that of what a variable points to."""
    return any(not _CONSTANT.search(match[1].rpartition("*")[2]) for match in _STATIC.finditer(code))


def _check_statics(definition: Definition, footprint: Footprint, uses: Uses) -> bool:
    """Returns whether it has a harmless `static`. One in the head of a function that is written out does not count."""
    source = definition.source
    if not uses.mentions(source, footprint.words, ("static",)):
        return False
    is_found = bool(definition.expansions)
    for body in _bodies(definition, footprint):
        words = lex.words(body).split()
        if _has_static_variable(body) or uses.macros_matching(source, words, _has_static_variable):
            raise Hazard("each copy would have its own static variable")
        is_found = is_found or bool(uses.mentions(source, words, ("static",)))
    return is_found or definition.is_kernel


def _is_notable_pragma(text: str) -> bool:
    return bool(_STATEFUL_OPERATOR.search(text) or _OPENING_PRAGMA.search(text))


def _pragmas(definition: Definition, footprint: Footprint, uses: Uses) -> str:
    """Text that holds every pragma of the definition that matters, from its macros and included files too."""
    source, words = definition.source, footprint.words
    texts = [directive.text for directive in definition.directives if directive.keyword == "pragma"]
    texts += [included.text for included in footprint.included]
    if uses.mentions(source, words, ("_Pragma",)):
        texts += [source.text[slice(*definition.span)], *map(" ".join, definition.expansions)]
        texts += uses.macros_matching(source, words, _is_notable_pragma).values()
    return "\n".join(texts)


def _stringifies(body: str) -> bool:
    return bool(_STRINGIFIED.search(lex.blank(body)))


def _prints_code(source: Source, words: frozenset[str], uses: Uses) -> bool:
    if not uses.macros_matching(source, words, _stringifies):
        return False
    return bool(uses.through_macros(source, words, uses.leading_to(("printf",), through_calls=True)))


def _check_prototypes(definition: Definition, uses: Uses) -> None:
    """A definition inherits the attributes of its prototypes, and a copy, with its new name, does not."""
    own = {"".join(token.text.split()) for token in definition.head}
    for function in definition.functions:
        for holder, statement in uses.kernel_prototypes.get(function.name, ()):
            texts = ["".join(token.text.split()) for token in statement.head]
            added = [text for before, text in pairwise(["", *texts]) if text not in own and before != function.name]
            if (
                added
                and holder in definition.source.related
                and uses.mentions(holder, statement.words.split(), _ATTRIBUTE)
            ):
                raise Hazard("its prototype has attributes that a copy would not inherit")


def _surplus(text: str) -> int:
    code = lex.blank(text)
    return code.count("{") - code.count("}")


def _check_braces(definition: Definition, uses: Uses) -> None:
    """The outline counts only written braces, so those that macros hold must cancel out."""
    uneven = uses.macros_matching(definition.source, definition.words, _surplus)
    surplus = {name: _surplus(body) for name, body in uneven.items()}
    if surplus and sum(surplus.get(token, 0) for token in lex.tokenize(definition.code)):
        raise Hazard("macros open or close braces in it, so its end is not certain")


def examine(definition: Definition, uses: Uses) -> Footprint:
    """Raises Hazard if a copy could differ from the original, or break the build."""
    source = definition.source
    if definition.flaw:
        raise Hazard(definition.flaw)
    if source.piece.form == "template":
        raise Hazard("its text is completed at run time")
    if source.unnumbered_from < definition.span[1]:
        raise Hazard("an earlier #line directive leaves its line numbers open")
    footprint = _footprint(definition)
    words = footprint.words
    if unrepeatable := uses.mentions(source, words, _UNREPEATABLE):
        raise Hazard(f"it uses {min(unrepeatable)}, which differs in a copy")
    if uses.mentions(source, words, ("amdgpu_flat_work_group_size",)):
        raise Hazard("its amdgpu_flat_work_group_size would override a required size")
    if (
        len({function.name for function in definition.functions}) > 1
        and definition.name_span is None
        and uses.mentions(source, words, FUNCTION_NAMES)
    ):
        raise Hazard("it uses __func__ and has several names")
    if definition.expansions and "overloadable" in words:
        raise Hazard("the macro that makes it also defines overloads")
    _check_prototypes(definition, uses)
    has_static = _check_statics(definition, footprint, uses)
    pragmas = _pragmas(definition, footprint, uses)
    if _STATEFUL_OPERATOR.search(pragmas) or (pragmas and uses.mentions(source, words, ("push_macro", "pop_macro"))):
        raise Hazard("it uses a _Pragma that would not act twice alike")
    if not definition.expansions:
        _check_braces(definition, uses)
    return footprint._replace(
        has_opening_pragma=bool(_OPENING_PRAGMA.search(pragmas)),
        has_static=has_static,
        prints_code=_prints_code(source, words, uses),
    )
