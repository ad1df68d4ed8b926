"""What the items of a file declare, as far as their text shows without a parse."""

import re
import sys
from collections import defaultdict
from collections.abc import Sequence

from clspec.host.c.skim import Item, Skim
from clspec.host.c.text import without_braced_values

_DECLARED = re.compile(
    r"\(\s*(?:\w+\s*)?[*&]\s*(\w+)\s*\)|\((?:[^()]|\([^()]*\))*\)|=[^,;{]*"
    r"|\b(\w++)(?=\s*[=;,\[({:])(?!\s*\(\s*\*\s*\w+\s*\)\s*\()"  # not the result of a pointer to a function
)
_SPECIALIZED = re.compile(r"(?<=\w)<[^<>=;()]*>\s*=")
_OPERATOR = re.compile(r"operator\s*(?:\(\s*\)|[^\w\s(]+)")
_PROTOTYPE = re.compile(
    r"(?!typedef|[^(>]*<[^(>]*\()[\w\s:*&<>,~\"]+"
    r"\(\s*(?:void\s*\)|\)|(?:const|struct|unsigned)\s|[\w:]+[\s*&]+\w+\s*[,)\[=])"
)


def _names(item: Item, code: str) -> list[str]:
    if item.kind not in ("enum", "declaration"):
        return [item.name]
    text = code[item.start : item.end]
    if item.kind == "enum":
        return re.findall(r"[{,]\s*(\w+)", text)
    text = _SPECIALIZED.sub("=", text, 1) if text.startswith("template") else text
    names = [pointer or plain for pointer, plain in _DECLARED.findall(without_braced_values(text[:4000]))]
    return names + ["".join(found.split()) for found in _OPERATOR.findall(text)]


def by_name(skim: Skim, code: str) -> dict[str, Sequence[Item]]:
    """The items that may declare each name."""
    found: dict[str, list[Item]] = defaultdict(list)
    for item in (*skim.items, *skim.classes):
        for name in dict.fromkeys(_names(item, code)):
            found[sys.intern(name)].append(item)
    return {name: tuple(items) for name, items in found.items()}


def is_prototype(item: Item, code: str) -> bool:
    """Plainly so, which saves parsing it."""
    return item.kind == "declaration" and bool(_PROTOTYPE.match(code, item.start, item.end))
