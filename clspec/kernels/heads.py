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


class Expansion:
    """What a macro and its arguments can become. Most heads share theirs, so what is asked of it is kept."""

    def __init__(self, text: str, found: Sequence[Variant], looked_up: dict[str, Sequence[Macro | None]]) -> None:
        self.looked_up = looked_up
        self.takes_arguments = any(variant.tokens and _takes_arguments(variant) for variant in found)
        self.variants = () if all(variant.tokens == [text.partition(" ")[0]] for variant in found) else found
        self.words = frozenset(token for variant in self.variants for token in variant.tokens)
        self.is_statement = not self.words.isdisjoint("{;")
        self.groups = [list(_grouped(variant.tokens)) for variant in self.variants]


_NO_EXPANSION = Expansion("", (), {})


class Phrase(NamedTuple):
    """A token of a head. If it is a macro: with the groups that it takes, and what it can become."""

    tokens: tuple[Token, ...]
    expansion: Expansion = _NO_EXPANSION

    @property
    def variants(self) -> Sequence[Variant]:
        return self.expansion.variants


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


def phrases(head: Sequence[Token], is_macro: Callable[[str], bool], candidates: Candidates) -> Iterator[Phrase]:
    index = 0
    while index < len(head):
        end = index + 1
        found = _expansion(head[index:end], candidates) if is_macro(head[index].text) else _NO_EXPANSION
        while found.takes_arguments and end < len(head) and head[end].text[0] == "(":
            end += 1
            found = _expansion(head[index:end], candidates)
        yield Phrase(tuple(head[index:end]), found)
        index = end


@lru_cache(maxsize=64)
def _last_expansion(text: str) -> list[Expansion]:
    """A place for the last one of this text."""
    return []


def _expansion(tokens: Sequence[Token], candidates: Candidates) -> Expansion:
    text = " ".join([token.text for token in tokens]).replace("\n", " ")
    last, at = _last_expansion(text), tokens[0]
    if not last or any(candidates(at, name) != found for name, found in last[0].looked_up.items()):
        looked_up: dict[str, Sequence[Macro | None]] = {}
        found = variants(lex.tokenize(text), lambda name: looked_up.setdefault(name, candidates(at, name)))
        last[:] = [Expansion(text, found, looked_up)]
    return last[0]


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
        token, expansion = phrase.tokens[0], phrase.expansion
        if not expansion.variants:
            found.append(Atom(token.text, phrase, token.branches))
        for number, variant in enumerate(expansion.variants):
            branches = (*token.branches, (token.start, number))
            found += [Atom(text, phrase, branches, variant) for text in expansion.groups[number]]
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
        words = phrase.expansion.words | {text}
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
