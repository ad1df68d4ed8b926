"""Reads the head of a top-level statement: expands its macros, and finds the names that it declares."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from clspec.ctext import lex
from clspec.ctext.conditionals import Branches, compatible
from clspec.ctext.macros import Macro, Variant, variants
from clspec.kernels.outline import Token

_WITH_HINTS = frozenset({"kernel_exec", "__kernel_exec"})
KEYWORDS = _WITH_HINTS | {"kernel", "__kernel"}
ATTRIBUTES = _WITH_HINTS | {"__attribute__", "__attribute", "__declspec", "_Pragma", "__launch_bounds__"}
SPECIFIERS = KEYWORDS | ATTRIBUTES | {"void", "static", "inline", "extern", '"', "[", "]"}

# A name like this, which nothing in the project defines, is a keyword that comes from -D.
OPTION_KEYWORD = re.compile(r"_*(?:[A-Z]+_)?KERNEL(?:_FQ|_FUNC|_FUNCTION|_DECL|_QUALIFIER|_KEYWORD)?_*")

# Two words in a row tell a parameter list from the arguments of an unknown macro.
_DECLARES = re.compile(r"\w\s++\w")

Candidates = Callable[[Token, str], Sequence[Macro | None]]


class Expansion:
    """What a macro and its arguments can become. Most heads share theirs, so what is asked of it is kept."""

    def __init__(self, text: str, found: Sequence[Variant], looked_up: dict[str, Sequence[Macro | None]]) -> None:
        self.looked_up = looked_up
        self.takes_arguments = any(variant.tokens and _takes_arguments(variant) for variant in found)
        self.variants = () if all(variant.tokens == [text.partition(" ")[0]] for variant in found) else found
        self.words = frozenset(token for variant in self.variants for token in variant.tokens)
        self.is_statement = not self.words.isdisjoint("{};")

    @cached_property
    def groups(self) -> list[list[str]]:
        return [list(_grouped(variant.tokens)) for variant in self.variants]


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


def joined(head: Sequence[Phrase], candidates: Candidates) -> Phrase:
    """Several phrases as one, as if a single macro made them all."""
    tokens = tuple([token for phrase in head for token in phrase.tokens])
    return Phrase(tokens, _expansion(tokens, candidates))


@lru_cache(maxsize=64)
def _last_expansion(text: str) -> list[Expansion]:
    """A place for the last one of this text."""
    return []


def _expansion(tokens: Sequence[Token], candidates: Candidates) -> Expansion:
    text = " ".join([token.text for token in tokens]).replace("\n", " ")
    last, at = _last_expansion(text), tokens[0]
    if not last or any(candidates(at, name) != found for name, found in last[0].looked_up.items()):
        looked_up: dict[str, Sequence[Macro | None]] = {}

        def remembered(name: str) -> Sequence[Macro | None]:
            if name not in looked_up:
                looked_up[name] = candidates(at, name)
            return looked_up[name]

        found = variants(lex.tokenize(text), remembered)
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


def _is_within(inner: Branches, outer: Branches) -> bool:
    return inner[: len(outer)] == outer


def declarators(head: Sequence[Atom]) -> list[Declarator]:
    """The function's name in each branch: the last word before a group that is no attribute."""
    found: list[tuple[Branches, bool, Declarator]] = []  # each with whether its list plainly declares something
    for index, atom in enumerate(head):
        name = atom.text
        if name in SPECIFIERS or not (name.isidentifier() and name.isascii()):
            continue
        if not (groups := _groups_after(head, index)):
            continue
        declares = any(_DECLARES.search(group.text) for group in groups)
        if not declares and any(plain and _is_within(atom.branches, where) for where, plain, _ in found):
            continue  # An unknown macro follows the parameters.
        found = [
            (where, plain, earlier)
            for where, plain, earlier in found
            if not (_is_within(atom.branches, where) if plain else compatible(atom.branches, where))
        ]
        found.append((atom.branches, declares, _declarator(atom, groups)))
    return [declarator for _, _, declarator in found]


def _declarator(atom: Atom, groups: Sequence[Atom]) -> Declarator:
    name, first, last = atom.text, atom.phrase.tokens[0], atom.phrase.tokens[-1]
    lists = [group.phrase.tokens[0] for group in groups if not group.variant]
    is_written = len(lists) == len(groups)
    if not atom.variant and len(lists) > 1 and lists[0].end <= lists[1].start and lists[0].branches == first.branches:
        last, *lists = lists  # A macro that the project does not define makes the name.
        name += "".join(last.text.split())
    is_whole = all(len(variant.tokens) == 1 for variant in atom.phrase.variants)
    return Declarator(name, first, last, is_whole, tuple(lists) if is_written else ())


def bodiless(head: Sequence[Phrase], has_body: bool) -> int:
    """The length of a kernel's head at the start, if what follows it is neither attributes nor its body.

    An unknown macro or an included file holds that body. `has_body` says whether a brace follows the whole.
    """
    for length in range(2, len(head)):
        before, group = head[length - 2].tokens[0], head[length - 1].tokens[0]
        is_list = group.text[0] == "(" and before.text not in ATTRIBUTES and _DECLARES.search(group.text)
        if is_list and any(atom.text == "void" for atom in atoms(head[:length])):
            rest = [phrase for phrase in head[length:] if _is_within(phrase.tokens[0].branches, group.branches)]
            texts = [atom.text for atom in atoms(rest)]
            is_followed = _starts_function(texts) if has_body else any(map(_is_unknown, texts))
            return length if is_followed else 0
    return 0


def _is_unknown(text: str) -> bool:
    return text.isidentifier() and text not in ATTRIBUTES


def _starts_function(texts: Sequence[str]) -> bool:
    return "void" in texts or any(
        (result == "*" or _is_unknown(result)) and _is_unknown(name) and group[0] == "("
        for result, name, group in zip(texts, texts[1:], texts[2:], strict=False)
    )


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
