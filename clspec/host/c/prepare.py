"""Preprocesses one piece of a file, keeping its lines."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from clspec.ctext.brackets import closing
from clspec.ctext.cxx import masked
from clspec.host.budget import BYTES_A_STEP, roughly
from clspec.host.c.directives import Branch, Line
from clspec.host.c.expansion import MAX_VERSIONS, Expansion
from clspec.host.c.macros import both, negated
from clspec.host.c.marks import TEST
from clspec.host.c.prune import idle_statements, pruned
from clspec.host.c.text import cleaned
from clspec.host.memo import file_read
from clspec.host.nodes import FALSE, TRUE, Expression, Flag, Logical, Operation

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

Edit = tuple[int, int, str]
Arm = tuple[Expression, list[Edit]]  # its condition, and what drops the other arms

_CONTINUES = re.compile(r"\s*(?:else|catch)\b")
_LABELS = re.compile(r"\s*(?:else|catch|case|default)\b")
_PARSER_STEPS = 30
_MOST_WORK = 200_000  # tokens of macros, after which no further version is made
_COMMA_OR_NUMBER = re.compile(r",|\b\d+")
_CASE, _NO_CASE = re.compile(r"\bcase\b"), 1 << 62


class Version(NamedTuple):
    """The text under one choice among the `#if` arms and macro definitions that one text cannot hold."""

    text: str
    test: Expression
    lines: Sequence[int] = ()  # of a body, whose blank lines are left out: the number of each other


class Prepared(NamedTuple):
    versions: Sequence[Version]
    tests: Sequence[Expression]  # the conditions that `TEST` and a number stand for
    is_partial: bool  # some choices were left out
    cost: int  # the steps that it takes to prepare, parse and lower


def _is_whole_statements(code: str, group: Sequence[Branch], start: int, end: int) -> bool:
    before = code[max(start, group[0].line.start - 2000) : group[0].line.start].rstrip()
    if not before.endswith((";", "{", "}", ":")) or _CONTINUES.match(code, group[-1].closer.end, end):
        return False
    for branch in group:
        arm = code[branch.line.end : branch.closer.start].strip()
        is_balanced = arm.count("{") == arm.count("}") and arm.count("(") == arm.count(")")
        if arm and not (is_balanced and arm.endswith((";", "}", ")")) and arm[0] != "}" and not _LABELS.match(arm)):
            return False
    return True


def _is_extra_case(arm: str) -> bool:
    """Cases of a switch, whose labels can be made to match nothing."""
    return bool(_CASE.match(arm.lstrip())) and arm.count("{") == arm.count("}")


def _includes_code(unit: "CUnit", line: Line, mark: str) -> bool:
    """Whether the file has statements or a table's items, by their `mark`. A kernel's text in a string has none."""
    headers = [one.header for one in unit.headers(unit.options[0].directories) if one.line is line]
    unit.index.memo.read(*(file_read(header.name) for header in headers))
    return any(mark in header.directives.masked for header in headers if header.file.kind != "kernel")


def _ends_in_each_arm(group: Sequence[Branch], start: int, end: int) -> bool:
    """Whether a declaration starts before the group and ends in its first arm."""
    return len(group) > 1 and start < group[0].line.start and end <= group[0].closer.start


def _changes_parameters(code: str, group: Sequence[Branch], start: int, body: int) -> bool:
    """Whether its arms give parameters other positions or defaults. One that is added at the end moves none."""
    end = max(closing(code, start), group[-1].closer.end if start > group[0].line.start else 0)
    if not start < group[-1].closer.end <= min(end, body):
        return False
    arms = [code[branch.line.end : branch.closer.start] for branch in group]
    arms += [""] * (len(group) == 1 and code[group[0].closer.end : end].strip() != ")")
    return len({tuple(_COMMA_OR_NUMBER.findall(arm)) for arm in arms}) > 1


def _facts(test: Expression, holds: bool = True) -> set[tuple[str, bool]]:
    """The build's flags that a test fixes."""
    if type(test) is Operation and test.symbol == "unary!":
        return _facts(test.operands[0], not holds)
    if type(test) is Logical and test.is_and and holds:
        return _facts(test.left) | _facts(test.right)
    return {(test.condition, holds)} if type(test) is Flag else set()


def _choices(forks: Sequence[Sequence[Arm]]) -> tuple[list[tuple[Arm, ...]], bool]:
    """The ways to take one arm of each fork that agree on the flags, and whether some were left out."""
    found: list[tuple[tuple[Arm, ...], set[tuple[str, bool]]]] = [((), set())]
    is_partial = False
    for arms in forks:
        widened = [((*taken, arm), facts | _facts(arm[0])) for taken, facts in found for arm in arms]
        found = [(taken, facts) for taken, facts in widened if len(dict(facts)) == len(facts)] or widened
        if len(found) > MAX_VERSIONS:
            found, is_partial = [*found[: MAX_VERSIONS // 2], *found[-MAX_VERSIONS // 2 :]], True
    return [taken for taken, _ in found], is_partial


def _applied(text: str, start: int, end: int, edits: list[Edit]) -> str:
    parts = []
    for first, last, new in sorted(edits, key=lambda edit: (edit[0], -edit[1], not edit[2])):
        if first >= start:
            parts += [cleaned(text[start:first]), new, "\n" * text.count("\n", first, last)]
            start = last
    return "".join([*parts, cleaned(text[start:end])])


def _dense(text: str, test: Expression, first: int) -> Version:
    kept = {number: code for number, line in enumerate(text.split("\n"), first) if (code := line.rstrip())}
    return Version("\n".join(kept.values()), test, list(kept))


def prepare(unit: "CUnit", start: int, end: int, body: int | None = None) -> Prepared:
    """`body` is where statements begin."""
    directives, macros, code = unit.directives, unit.macros, unit.bare
    first = bisect_left(directives.lines, start, key=lambda line: line.start)
    edits: list[Edit] = []
    is_unread = False
    for line in islice(directives.lines, first, None):
        if line.start >= end:
            break
        edits.append((line.start, line.end, ""))
        is_unread |= line.kind == "include" and _includes_code(unit, line, ";" if body else ",")
    tests: list[Expression] = []
    forks: list[list[Arm]] = []
    for group in directives.groups if edits else ():
        if group[0].line.start >= end or group[-1].closer.end <= start:
            continue
        spans = [(max(start, branch.line.end), min(end, branch.closer.start), "") for branch in group]
        conditions = [macros.test(unit, branch) for branch in group]
        is_inside = start <= group[0].line.start and group[-1].closer.end <= end
        if conditions[0] is not TRUE and conditions[0] is not FALSE:
            is_unread |= _changes_parameters(code, group, start, body) if body else _ends_in_each_arm(group, start, end)
        if not is_inside or macros.holds(unit, group[0].outer) is FALSE:
            edits += [span for span in spans if span[0] < span[1] and not unit.code[span[0] : span[1]].strip()]
            continue
        arms: list[Arm] = []
        remaining = TRUE
        for index, condition in enumerate([*conditions, TRUE]):
            if (test := both(remaining, condition)) is not FALSE:
                arms.append((test, spans[:index] + spans[index + 1 :]))
            remaining = both(remaining, negated(condition))
        if len(arms) == 1:
            edits += arms[0][1]
        elif len(group) == 1 and _is_extra_case(code[spans[0][0] : spans[0][1]]):
            edits += [
                (*case.span(), f"case !{TEST}{len(tests)}?{_NO_CASE}:") for case in _CASE.finditer(code, *spans[0][:2])
            ]
            tests.append(conditions[0])
        elif body is not None and body < group[0].line.start and _is_whole_statements(code, group, start, end):
            for branch, condition in zip(group, conditions, strict=True):
                opening = f"{';}else ' if branch is not group[0] else ''}if({TEST}{len(tests)}){{"
                edits.append((branch.line.start, branch.line.end, opening))
                tests.append(condition)
            edits.append((group[-1].closer.start, group[-1].closer.end, ";}"))
            edits += [span for span, condition in zip(spans, conditions, strict=True) if condition is FALSE]
        else:
            forks.append(arms)
    if body is not None:
        edits += [edit for edit in idle_statements(code, body, end) if directives.masked.find("#", *edit[:2]) < 0]

    choices, is_partial = _choices(forks)
    versions, work = [], 0
    for choice in choices:
        if work > _MOST_WORK:
            is_partial = True
            break
        test, text = TRUE, _applied(directives.text, start, end, edits + [e for _, dropped in choice for e in dropped])
        for condition, _ in choice:
            test = both(test, condition)
        expansion = Expansion(unit, text, directives.number(start))
        expansions, is_partial = expansion.texts(), is_partial or expansion.is_cut
        work += expansion.work
        for number, expanded in enumerate(expansions, 1):
            own = test if number == len(expansions) else both(test, Flag(f"definition {number}"))
            versions.append(Version(expanded, own) if body is None else _dense(pruned(expanded), own, expansion.line))
    if len(versions) > 1:  # Arms that do not fit together cannot be built.
        versions = [v for v in versions if (code := masked(v.text)).count("{") == code.count("}")] or versions
    texts = [version.text.lstrip() for version in versions]  # A comment before it costs nothing.
    parsed = sum(len(text) - text.count(" ") for text in texts)
    cost = _PARSER_STEPS + (parsed + work + roughly(len(code[start:end].lstrip())) // 10) // BYTES_A_STEP
    return Prepared(versions, tests, is_partial or is_unread, cost)
