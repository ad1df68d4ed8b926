"""The directives and top-level statements of one piece of source, in every `#if` branch.

The walk skips over bodies and knows no macros, so an outline depends on nothing but its own text.
"""

import re
import zlib
from itertools import pairwise
from typing import NamedTuple

from clspec.ctext import lex
from clspec.ctext.conditionals import ENDS_BRANCH, OPENS, Branches
from clspec.ctext.macros import Macro, parse_macro
from clspec.model import Span

MAX_CONDITIONALS = 256

# Macro invocations need no semicolon, so a head can grow without end; a real one is never this long.
_MAX_HEAD = 256

_FLAT = r"[^(){};#]*+"
_GROUP = rf"\({_FLAT}(?:\({_FLAT}(?:\({_FLAT}\){_FLAT})*+\){_FLAT})*+\)"
_UTF8_LETTER = r"[\xc3-\xe1\xe4-\xed][\x80-\xbf]++"
_AT_TOP = re.compile(rf"(?:[\w$]++|{_UTF8_LETTER})++|{_GROUP}|[!-~]", re.A)
_IN_PARENTHESES = re.compile(r"[()#]")
_NAMES = re.compile(r"\(\s*+\w++\s*+(?:,\s*+\w++\s*+)*+\)")
_DIRECTIVE = re.compile(r"#[ \t]*([A-Za-z_]*)([^\n]*)")
_MACRO_NAME = re.compile(r"[\w$\x80-\xff]+", re.A)
_LITERAL = re.compile(f"{lex.STRING}|{lex.CHARACTER}", re.S)
_FIRST_WORD_OF_BRANCH = re.compile(r"\s*#[ \t]*if[^\n]*\s*(\w+)")


class Token(NamedTuple):
    """A word, a punctuator, or a whole parenthesized group."""

    text: str
    start: int
    end: int
    line: int
    branches: Branches


class Statement(NamedTuple):
    head: tuple[Token, ...]  # from every branch that can lead here
    opens: tuple[int, ...]  # the `{` of the body in each branch; none for a declaration
    end: int  # 0 if the text ends before it does
    end_line: int
    branches: Branches  # at its end
    words: str
    digest: int  # of its text


class Directive(NamedTuple):
    keyword: str
    text: str
    start: int
    end: int
    line: int
    branches: Branches
    in_body: bool
    dead: bool  # inside `#if 0`


class Outline(NamedTuple):
    statements: tuple[Statement, ...]
    directives: tuple[Directive, ...]
    macros: tuple[Macro, ...]
    conditionals: dict[int, Span]  # by the offset of each closed `#if`
    fault: tuple[int, str] | None  # the line and cause, if the text cannot be valid


class _State(NamedTuple):
    head: tuple[Token, ...] = ()
    opens: tuple[int, ...] = ()
    depth: int = 0
    parentheses: int = 0


class _Conditional:
    """An `#if` that is still open."""

    def __init__(self, start: int, line: int, entry: _State, dead: bool, is_guard: bool) -> None:
        self.start, self.line, self.entry, self.is_guard = start, line, entry, is_guard
        self.exits: list[_State] = []
        self.branch = 0
        self.outer_dead = dead
        self.exhausted = False  # an earlier branch is always taken
        self.fails = False  # this branch starts with an #error, so no text after it sees its state


def _merge(states: list[_State]) -> _State:
    """The state after `#endif`. Where the branches nest differently, the first one counts."""
    first = states[0]
    alike = [s for s in states if s[2:] == first[2:] and s != first]
    if not alike:
        return first
    head = {(token.start, token.end): token for state in (first, *alike) for token in state.head}
    opens = {brace for state in (first, *alike) for brace in state.opens}
    return first._replace(head=tuple(head[span] for span in sorted(head)), opens=tuple(sorted(opens)))


def _opens_scope(head: list[Token]) -> bool:
    """Whether a brace after this head is that of `extern "C"` or a namespace."""
    last = head[-1].text
    return last == '"' or (last.isidentifier() and any(token.text == "namespace" for token in head))


class _Walker:
    def __init__(self, text: str, file: str) -> None:
        self.text = lex.unix_lines(text)
        self.code = lex.blank(self.text)
        self.file = file
        self.head: list[Token] = []
        self.opens: tuple[int, ...] = ()
        self.depth = self.parentheses = 0
        self.dead = False
        self.branches: Branches = ()
        self.stack: list[_Conditional] = []
        self.sibling: _Conditional | None = None
        self.statements: list[Statement] = []
        self.directives: list[Directive] = []
        self.macros: list[Macro] = []
        self.conditionals: dict[int, Span] = {}
        self.fault: tuple[int, str] | None = None
        self.counted, self.line = 0, 1
        self.next_hash = -1

    def line_at(self, offset: int) -> int:
        if offset > self.counted:
            self.line += self.text.count("\n", self.counted, offset)
            self.counted = offset
        return self.line

    def run(self) -> Outline:
        code, at = self.code, 0
        while True:
            if self.depth or self.dead:
                at = self.skip(at)
            match = (_IN_PARENTHESES if self.parentheses else _AT_TOP).search(code, at)
            if not match or len(self.stack) > MAX_CONDITIONALS:
                break
            text, (start, at) = match[0], match.span()
            if text == "#":
                if self.starts_line(start):
                    at = self.directive(start)
            elif self.parentheses:
                self.parentheses += 1 if text == "(" else -1
                if not self.parentheses:
                    self.close_group(at)
            else:
                self.top_level(text, start, at)
        self.check_end()
        return Outline(
            tuple(self.statements), tuple(self.directives), tuple(self.macros), self.conditionals, self.fault
        )

    def skip(self, at: int) -> int:
        """Passes over a body or a dead branch, as far as the end of the body or the next `#`."""
        code = self.code
        if self.next_hash < at:
            self.next_hash = found if (found := code.find("#", at)) >= 0 else len(code)
        if self.dead:
            return self.next_hash
        while (end := code.find("}", at, self.next_hash) + 1) > 0:
            self.depth += code.count("{", at, end) - 1
            at = end
            if not self.depth:
                self.finish(end)
                return end
        self.depth += code.count("{", at, self.next_hash)
        return self.next_hash

    def starts_line(self, offset: int) -> bool:
        while offset and self.code[offset - 1] in " \t\f\v":
            offset -= 1
        return not offset or self.code[offset - 1] == "\n"

    def top_level(self, text: str, start: int, end: int) -> None:
        if text == ";":
            self.finish(end)
        elif text == "}":  # It ends `extern "C" {` or a namespace.
            self.finish(start)
        elif text != "{":
            self.parentheses = int(text == "(")
            self.head.append(Token(text, start, end, self.line_at(start), self.branches))
            if len(self.head) > _MAX_HEAD:
                cut = _MAX_HEAD // 2 + self.head[_MAX_HEAD // 2].text.startswith("(")
                rest, self.head = self.head[cut:], self.head[:cut]
                self.finish(self.head[-1].end)
                self.head = rest
        elif self.head and _opens_scope(self.head):
            self.finish(start)
        else:
            self.head = self.head or self.old_style_head()
            self.opens, self.depth = (start,), 1

    def old_style_head(self) -> list[Token]:
        """Takes back the statements that `f(a, b) int a; int b;` was read as, now that a body follows them."""
        head: list[Token] = []
        for count, statement in enumerate(reversed(self.statements[-_MAX_HEAD:]), 1):
            if statement.opens or self.code[statement.end - 1] != ";":
                break
            semicolon = Token(";", statement.end - 1, statement.end, statement.end_line, statement.branches)
            head[:0] = (*statement.head, semicolon)
            if any(_NAMES.fullmatch(a.text) and b.text.isidentifier() for a, b in pairwise(statement.head)):
                del self.statements[-count:]
                return head
        return []

    def close_group(self, end: int) -> None:
        """Ends a group that directives split. Each branch may have opened it."""
        self.head = [t._replace(text=self.code[t.start : end], end=end) if t.text == "(" else t for t in self.head]

    def finish(self, end: int) -> None:
        if self.head:
            span = slice(self.head[0].start, end or None)
            words, digest = lex.words(self.code[span]), zlib.crc32(self.text[span].encode("latin-1"))
            self.statements.append(
                Statement(tuple(self.head), self.opens, end, self.line_at(end), self.branches, words, digest)
            )
        self.head, self.opens = [], ()

    def directive(self, start: int) -> int:
        match = _DIRECTIVE.match(self.code, start)
        assert match
        keyword, text = match[1], match[2].strip()
        end = start + len(match[0].rstrip())
        if text.endswith('"') and (literal := _LITERAL.match(self.text, end - 1)):
            end += len(literal[0].rstrip()) - 1
        if '"' in text or keyword == "include":
            text = lex.uncommented(self.text[match.start(2) : match.end()]).strip()
        if keyword.endswith("def") and (name := _MACRO_NAME.match(text)):
            text = name[0]  # Compilers only warn of the rest, as in `#ifdef A && B` or `#undef A;`.
        line = self.line_at(start)
        self.directives.append(Directive(keyword, text, start, end, line, self.branches, self.depth > 0, self.dead))
        if keyword in OPENS:
            self.open_conditional(keyword, text, start, end, line)
        elif keyword in ENDS_BRANCH:
            if self.stack:
                self.next_branch(keyword, text, end)
            else:
                self.fault = self.fault or (line, f"this #{keyword} has no #if")
        elif keyword == "error" and self.stack:
            self.stack[-1].fails = self.state() == self.stack[-1].entry
        elif keyword == "define" and not self.dead:
            macro = parse_macro(text, self.file, start, self.branches)
            self.macros += [macro] if macro else []
        return match.end()

    def state(self) -> _State:
        return _State(tuple(self.head), self.opens, self.depth, self.parentheses)

    def restore(self, state: _State) -> None:
        self.head, self.opens, self.depth, self.parentheses = list(state.head), *state[1:]

    def open_conditional(self, keyword: str, text: str, start: int, end: int, line: int) -> None:
        is_guard = keyword == "ifndef" and len(self.directives) == 1 and self.is_include_guard(text, end)
        conditional = _Conditional(start, line, self.state(), self.dead, is_guard)
        if self.sibling:
            conditional.start, conditional.branch = self.sibling.start, self.sibling.branch + 1
            conditional.entry, conditional.exits, self.sibling = self.sibling.entry, [self.state()], None
        self.stack.append(conditional)
        self.enter_branch(conditional, text if keyword == "if" else "")

    def is_include_guard(self, name: str, after: int) -> bool:
        defined = re.compile(r"\s*#\s*define\s+(\w+)[ \t\r1]*\n\s*+(?!#\s*endif)").match(self.code, after)
        return bool(defined and defined[1] == name)

    def enter_branch(self, conditional: _Conditional, condition: str) -> None:
        self.restore(conditional.entry)
        conditional.fails = False
        self.dead = conditional.outer_dead or conditional.exhausted or condition == "0"
        conditional.exhausted |= condition == "1"
        if not conditional.is_guard:
            self.branches += ((conditional.start, conditional.branch),)

    def next_branch(self, keyword: str, text: str, end: int) -> None:
        conditional = self.stack[-1]
        if not (self.dead or conditional.fails):
            conditional.exits.append(self.state())
        if not conditional.is_guard:
            self.branches = self.branches[:-1]
        if keyword != "endif":
            conditional.branch += 1
            self.enter_branch(conditional, "1" if keyword == "else" else text)
            return
        self.stack.pop()
        self.conditionals[conditional.start] = (conditional.start, end)
        self.dead = conditional.outer_dead
        if not conditional.exhausted or not conditional.exits:
            conditional.exits.append(conditional.entry)
        self.restore(_merge(conditional.exits))
        # `#if A`, a head and `{`, `#endif`, then `#if B` and the same head: they are branches of one choice.
        if self.depth and not conditional.entry.depth and self.head:
            following = _FIRST_WORD_OF_BRANCH.match(self.code, end)
            if following and following[1] == next((t.text for t in self.head if t.start > conditional.start), ""):
                self.sibling = conditional

    def check_end(self) -> None:
        comment = self.code.find("/*")
        if len(self.stack) > MAX_CONDITIONALS:
            self.fault = (self.line, f"#if nests more than {MAX_CONDITIONALS} deep")
        elif comment >= 0:
            self.fault = (self.text.count("\n", 0, comment) + 1, "this comment is never closed")
        elif (self.depth or self.parentheses) and self.head:
            bracket = "brace" if self.depth else "parenthesis"
            self.fault = self.fault or (self.head[-1].line, f"a {bracket} that opens here is never closed")
        elif self.stack:
            self.fault = self.fault or (self.stack[-1].line, "this #if has no #endif")
        self.finish(0)


def outline(text: str, file: str = "") -> Outline:
    return _Walker(text, file).run()
