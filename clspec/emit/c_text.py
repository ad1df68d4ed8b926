"""Writes Python values as C."""

import re
from collections.abc import Iterable

_UNSAFE = re.compile(r"[^\n -~]|[\\?]")  # A question mark can start a trigraph.


def _escaped(match: re.Match[str]) -> str:
    return f"\\{ord(match[0]):03o}"


def c_string(text: str) -> str:
    return '"' + _UNSAFE.sub(_escaped, text).replace('"', '\\"').replace("\n", "\\n") + '"'


def c_array(declaration: str, items: Iterable[str], last: str) -> str:
    return f"\nstatic const {declaration}[] = {{\n    " + ",\n    ".join([*items, last]) + "};\n"
