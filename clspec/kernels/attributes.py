"""What the attributes in a kernel's head say about its size."""

import re
from collections.abc import Sequence
from itertools import pairwise

from clspec.ctext import lex
from clspec.ctext.constant import evaluate
from clspec.ctext.macros import Variant, variants
from clspec.kernels.heads import Atom, Candidates
from clspec.model import Size

_REQUIRED = re.compile(r"reqd_work_group_size_*\s*\(")


def _arguments(text: str) -> list[str]:
    """The arguments of the list that was opened just before `text`."""
    arguments, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
        if character == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += character
    return arguments


def _size(text: str, used: Sequence[Variant]) -> Size | None:
    """A macro under `#if` is a default that the build may replace, so it gives no size."""
    if any(macro and macro.branches for variant in used for macro in variant.chosen.values()):
        return None
    match [evaluate(argument) for argument in _arguments(text)]:
        case [int(x), int(y), int(z)]:
            return (x, y, z)
    return None


def required_sizes(head: Sequence[Atom], candidates: Candidates) -> list[Size | None]:
    """One entry for each `reqd_work_group_size` that the head can have: its size, if that is constant."""
    sizes = []
    for before, atom in pairwise(head):
        if before.text.startswith("__attribute"):
            token = atom.phrase.tokens[0]
            for variant in variants(lex.tokenize(atom.text), lambda name, at=token: candidates(at, name)):  # type: ignore[misc]
                text = " ".join(variant.tokens)
                if match := _REQUIRED.search(text):
                    is_always = len(atom.phrase.variants) < 2 and token.branches == head[-1].phrase.tokens[0].branches
                    used = [variant, atom.variant] if atom.variant else [variant]
                    sizes.append(_size(text[match.end() :], used) if is_always else None)
    return sizes
