"""Parses with tree-sitter, and reads the types and names in declarations."""

import re
import sys
from functools import cache
from typing import NamedTuple

import tree_sitter_cpp
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax

from clspec.host.nodes import Type

LIBRARIES = {"std", "cl", "boost", "compute", "cv"}
_INTEGER = re.compile(r"(0[xX][\da-fA-F]+|0[bB][01]+|\d+)[uUlLzZ]*(?:i64)?")
# The grammar takes `(a = b, c)` for a broken fold expression, unless something comes before the assignment.
_ASSIGNS_FIRST = re.compile(r"[(=,]\s*\((?=\s*\w+(?:\s*(?:->|\.)\s*\w+|\s*\[[^\]]*\])*\s*=[^=])")
# The grammar lacks `throw` as an operand. `delete` gives no value either.
_THROWN = re.compile(r"(\?(?:[^;?]*:)?\s*)throw\b")
_EACH = re.compile(r"\b(?:BOOST_FOREACH|Q_FOREACH|foreach)\s*\((\s*\w[\w\s:]*[\s*&]\w+\s*),")
_LOOP_MACRO = re.compile(r"([;{}]\s*+)(\w*(?:each|EACH)\w*\s*\([^;{}]*\))(?=\s*\{)")  # that no scanned file defines
_RESULT = re.compile(r"\b(?:(\w+) ?:: ?)?(\w+) ?(?:const\b ?)?([*&]*)[ *&]*(?:\w+ ?:: ?)*$")
_MAX_TYPE_WORDS = 24
_FORMS = {"pointer_declarator": "*", "reference_declarator": "&", "array_declarator": "[]", "function_declarator": "()"}
_NAMES = {"identifier", "field_identifier", "type_identifier", "primitive_type", "structured_binding_declarator"}


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_cpp.language()))


def parse(text: str) -> Syntax:
    text = _ASSIGNS_FIRST.sub(r"\g<0>0,", text)
    text = _THROWN.sub(r"\1delete", text) if "throw" in text else text
    if "EACH" in text or "each" in text:
        text = _LOOP_MACRO.sub(r"\1while(\2)", _EACH.sub(r"for(\1:", text))
    return _parser().parse(text.encode("latin-1")).root_node


def spelling(node: Syntax) -> str:
    return sys.intern((node.text or b"").decode("latin-1"))


def child(node: Syntax, field: str) -> Syntax:
    """The node itself stands in for a part that bad syntax has left out."""
    return node.child_by_field_name(field) or node


def number(text: str) -> int | float | None:
    if text.startswith("-"):
        value = number(text[1:])
        return value and -value
    if match := _INTEGER.fullmatch(text):
        digits = match[1]
        is_octal = digits[0] == "0" and digits.isdigit() and not set(digits) & {"8", "9"}
        return int(digits[:40], 8 if is_octal else 10 if digits.isdigit() else 0)
    try:
        return float(text.rstrip("fFlL"))
    except ValueError:
        return None


class Declarator(NamedTuple):
    name: Syntax | None
    form: str = ""
    is_double: bool = False
    length: Syntax | None = None
    value: Syntax | None = None  # an expression or an argument list
    parameters: Syntax | None = None  # it declares a function, or looks as if it does


def declarator(node: Syntax | None) -> Declarator:
    """The form is that of the part nearest to the name."""
    found = Declarator(None)
    while node is not None:
        kind = node.type
        if kind in _NAMES or kind in ("qualified_identifier", "template_function"):
            return found._replace(name=node)
        form = _FORMS.get(kind.removeprefix("abstract_"))
        if kind == "init_declarator":
            found = found._replace(value=node.child_by_field_name("value"))
        elif form == "()":
            found = found._replace(parameters=node.child_by_field_name("parameters"))
        elif form:
            length = node.child_by_field_name("size") if form == "[]" else None
            found = found._replace(form=form, is_double=found.form == "*", length=length, parameters=None)
        inner = node.child_by_field_name("declarator")
        wraps = kind in ("reference_declarator", "parenthesized_declarator", "variadic_declarator")
        node = inner or (node.named_children[-1] if wraps and node.named_children else None)
    return found


def written_type(text: str) -> Type:
    """The type in the text before a function's name."""
    text = re.sub(r"<.*>|\b(?:static|inline|virtual|extern|constexpr|explicit)\b", " ", text, flags=re.S)
    match = _RESULT.search(" ".join(text.split()[-_MAX_TYPE_WORDS:]))
    return Type(match[2], (), match[3][:1], "const" in text, None, match[1] in LIBRARIES) if match else Type()
