"""Reads the head of a top-level statement: expands its macros, and finds the names that it declares."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from clspec.kernels import lex
from clspec.kernels.macros import Branches, Macro, Variant, compatible, variants
from clspec.kernels.outline import Token

KEYWORDS = frozenset({"kernel", "__kernel"})
ATTRIBUTES = frozenset(
    {
        "__attribute__",
        "__attribute",
        "__declspec",
        "_Pragma",
        "__launch_bounds__",
        "__kernel_exec",
        "kernel_exec",
    }
)
SPECIFIERS = KEYWORDS | ATTRIBUTES | {"void", "static", "inline", "extern", '"', "[", "]"}

# A name like this, which nothing in the project defines, is a keyword that comes from -D.
OPTION_KEYWORD = re.compile(r"_*(?:[A-Z]+_)?KERNEL(?:_FQ|_FUNC|_FUNCTION|_DECL|_QUALIFIER|_KEYWORD)?_*")

Candidates = Callable[[Token, str], Sequence[Macro | None]]


class Phrase(NamedTuple):
    """A token of a head. If it is a macro: with the groups that it takes, and what it can become."""

    tokens: tuple[Token, ...]
    variants: Sequence[Variant] = ()

    @property
    def is_statement(self) -> bool:
        return any("{" in v.tokens or ";" in v.tokens for v in self.variants)


class Atom(NamedTuple):
    """A word, punctuator or group of a head whose macros are expanded."""

    text: str
    phrase: Phrase
    branches: Branches
    variant: Variant | None = None


class Declarator(NamedTuple):
    name: str
    first: Token  # with `last`, the text that the name comes from
    last: Token
    is_whole: bool  # that text expands to the name and nothing else
    parameters: tuple[Token, ...]  # the list in each branch, unless a macro holds it


class _Expansion(NamedTuple):
    looked_up: dict[str, Sequence[Macro | None]]
    variants: list[Variant]


@lru_cache(maxsize=64)
def _last_expansion(text: str) -> _Expansion:
    return _Expansion({}, [])


def phrases(head: Sequence[Token], is_macro: Callable[[str], bool], candidates: Candidates) -> Iterator[Phrase]:
    index = 0
    while index < len(head):
        first, end = head[index], index + 1
        found: list[Variant] = []
        if is_macro(first.text):
            while True:
                found = _variants(head[index:end], candidates)
                wants_more = any(v.tokens and _takes_arguments(v) for v in found)
                if not (wants_more and end < len(head) and head[end].text[0] == "("):
                    break
                end += 1
            if all(variant.tokens == [first.text] for variant in found):
                found = []
        yield Phrase(tuple(head[index:end]), found)
        index = end


def _variants(tokens: Sequence[Token], candidates: Candidates) -> list[Variant]:
    """Most heads begin with the same macros, so the last expansion of a text is kept with what it looked up."""
    text = " ".join([token.text for token in tokens]).replace("\n", " ")
    last = _last_expansion(text)
    if not last.variants or any(candidates(tokens[0], name) != found for name, found in last.looked_up.items()):
        last.variants.clear()
        last.looked_up.clear()

        def look_up(name: str) -> Sequence[Macro | None]:
            if name not in last.looked_up:
                last.looked_up[name] = candidates(tokens[0], name)
            return last.looked_up[name]

        last.variants.extend(variants(lex.tokenize(text), look_up))
    return last.variants.copy()


def _takes_arguments(variant: Variant) -> bool:
    macro = variant.chosen.get(variant.tokens[-1])
    return macro is not None and macro.parameters is not None


def _grouped(tokens: Sequence[str]) -> Iterator[str]:
    depth, start = 0, 0
    for index, token in enumerate(tokens):
        if not depth:
            start = index
        depth = max(0, depth + (token == "(") - (token == ")"))
        if not depth:
            yield " ".join(tokens[start : index + 1])


def atoms(head: Sequence[Phrase]) -> list[Atom]:
    """The variants of one macro become the branches of an `#if` that is not written."""
    found = []
    for phrase in head:
        token = phrase.tokens[0]
        if not phrase.variants:
            found.append(Atom(token.text, phrase, token.branches))
        for number, variant in enumerate(phrase.variants):
            branches = (*token.branches, (token.start, number))
            found += [Atom(text, phrase, branches, variant) for text in _grouped(variant.tokens)]
    return found


def _groups_after(head: Sequence[Atom], index: int) -> list[Atom]:
    groups = []
    for atom in head[index + 1 :]:
        if compatible(atom.branches, head[index].branches):
            if atom.text[0] == "(":
                groups.append(atom)
            elif all(compatible(atom.branches, group.branches) for group in groups):
                break
    return groups


def declarators(head: Sequence[Atom]) -> list[Declarator]:
    """The function's name in each branch: the last word before a group that is no attribute."""
    found: list[tuple[Atom, Declarator]] = []
    for index, atom in enumerate(head):
        if atom.text in SPECIFIERS or not atom.text.isidentifier() or not (groups := _groups_after(head, index)):
            continue
        name, first, last = atom.text, atom.phrase.tokens[0], atom.phrase.tokens[-1]
        lists = [group.phrase.tokens[0] for group in groups if not group.variant]
        if (
            not atom.variant
            and len(lists) > 1
            and lists[0].end <= lists[1].start
            and lists[0].branches == first.branches
        ):
            last, *lists = lists  # A macro that the project does not define makes the name.
            name += "".join(last.text.split())
        is_whole = all(len(variant.tokens) == 1 for variant in atom.phrase.variants)
        found = [(other, kept) for other, kept in found if not compatible(other.branches, atom.branches)]
        parameters = tuple(lists) if all(not group.variant for group in groups) else ()
        found.append((atom, Declarator(name, first, last, is_whole, parameters)))
    return [declarator for _, declarator in found]


def own_part(head: Sequence[Phrase], is_kernel: bool) -> Sequence[Phrase]:
    """The head without what precedes it: uses of unknown macros that need no semicolon."""
    start = 0
    for index, phrase in enumerate(head):
        text = phrase.tokens[0].text
        after_attribute = index > 0 and head[index - 1].tokens[0].text in ATTRIBUTES
        words = {text}.union(*(variant.tokens for variant in phrase.variants))
        if "void" in words or words & KEYWORDS or OPTION_KEYWORD.fullmatch(text):
            break
        if is_kernel:
            if not (phrase.variants or text in SPECIFIERS or after_attribute or _in_brackets(head[start:index])):
                start = index + 1
        elif text[0] == "(" and not after_attribute:
            if index == start + 1 and index + 1 < len(head):
                start = index + 1
            else:
                break
    return head[start:]


def _in_brackets(head: Sequence[Phrase]) -> bool:
    texts = [phrase.tokens[0].text for phrase in head]
    return texts.count("[") > texts.count("]")
