"""Finds the pieces of kernel source in a file: all of it, or strings in C, C++ or Python."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from clspec.ctext import cxx, lex
from clspec.kernels.outline import Outline, outline
from clspec.model import SourceFile, Span

# What may stand between two literals of one source: nothing, a comma, or another append to one string.
_JOINER = re.compile(r"[\s\\]*+(?:,|\+|<<|\)?\s*;\s*[\w.>-]+\s*(?:\+=|<<|\((?:\w+,)?))?[\s\\]*+(?:u8)?")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", re.S)
_CONTINUATION = re.compile(lex.CONTINUATION)
# Each starts with a word, which a search finds far more quickly than a choice of words.
_DEFINING = (
    re.compile(r"kernel(?:(?<=__kernel)\b|(?<!\wkernel)\s+(?:void\s+\w|__attribute__))"),
    re.compile(r"void(?<!\wvoid)\s+kernel\s+\w"),
    re.compile(r"define\s+\w+\s+kernel\s*\n"),
)
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}


class Piece(NamedTuple):
    """Text that reaches the OpenCL compiler."""

    form: Literal["file", "raw", "string", "template", "unread"]  # a template is completed at run time
    span: Span  # in the file, for the first two forms
    literal: str  # the text, unless it is to be read from the file
    lines: tuple[tuple[int, int], ...]  # (offset, the file's line there), where the text's own lines differ
    first_line: int
    outline: Outline

    def file_line(self, offset: int, line: int) -> int:
        if self.lines:
            return self.lines[bisect_right(self.lines, (offset, 1 << 62)) - 1][1]
        return self.first_line + line - 1


@lru_cache(maxsize=256)
def _signs(keywords: tuple[str, ...]) -> re.Pattern[str]:
    """A quick test for text that may define a kernel, or a macro for the keyword."""
    gap = r"(?:\s|\\[ntr]?|\"|/\*[^*]{0,200}\*/|//[^\n]{0,200}\n)"
    macros = [rf"{re.escape(word)}\b" for word in keywords]
    return re.compile(
        "|".join([rf"kernel(?:{gap}++(?:void|__attribute__|[A-Z_]+\b|\w+\s*\()|(?<=__kernel)\b)", *macros])
    )


class _Lines:
    """Line numbers of offsets that are asked for in rising order."""

    def __init__(self, text: str) -> None:
        self.text, self.offset, self.line = text, 0, 1

    def at(self, offset: int) -> int:
        self.line += self.text.count("\n", self.offset, offset)
        self.offset = offset
        return self.line


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] == "x" and len(code) > 1:
        return chr(int(code[1:], 16))
    return chr(int(code, 8) & 255) if code[0] in "01234567" else _SIMPLE_ESCAPES.get(code, code)


def _joined(parts: list[tuple[str, int]], name: str, template: bool = False) -> Piece:
    """A piece from (text, the file's line) parts."""
    lines, offset = [], 0
    for text, line in parts:
        lines.append((offset, line))
        offset += len(text)
    literal = "".join(text for text, _ in parts)
    return Piece("template" if template else "string", (0, 0), literal, tuple(lines), 1, outline(literal, name))


def _by_line(text: str, line: int) -> list[tuple[str, int]]:
    return [(part, line + index) for index, part in enumerate(re.findall(r"[^\n]*\n|[^\n]+", text))]


def _literal_runs(text: str) -> tuple[list[list[re.Match[str]]], str]:
    """Literals that form one string each, and the code with literals and comments blanked."""
    runs: list[list[re.Match[str]]] = []
    code: list[str] = []
    gap: list[str] = []
    at = 0
    for match in cxx.LEXEME.finditer(text):
        start = match.start() - (match["raw"] is not None)
        code += (text[at:start], " " * (match.end() - start))
        gap.append(code[-2])
        at = match.end()
        if match[0][0] == '"':
            if runs and _JOINER.fullmatch("".join(gap)):
                runs[-1].append(match)
            else:
                runs.append([match])
            gap = []
    return runs, "".join(code) + text[at:]


def _c_strings(text: str, runs: list[list[re.Match[str]]], file: SourceFile, signs: re.Pattern[str]) -> Iterator[Piece]:
    lines = _Lines(text)
    for run in runs:
        is_raw_file = file.kind == "kernel" and len(run) == 1 and run[0]["raw"] is not None
        if is_raw_file:
            body = run[0]["raw"]
            yield Piece("raw", run[0].span("raw"), body, (), lines.at(run[0].start()), outline(body, file.name))
            continue
        if not signs.search(text, run[0].start(), run[-1].end()):
            continue
        parts: list[tuple[str, int]] = []
        for match in run:
            line = lines.at(match.start())
            if match["raw"] is not None:
                parts += _by_line(match["raw"], line)
            else:
                body = match[0][1:].removesuffix('"')
                parts += [(_ESCAPE.sub(_unescape, _CONTINUATION.sub("", part)), n) for part, n in _by_line(body, line)]
        yield _joined(parts, file.name)


def _macro_arguments(code: str) -> Iterator[Span]:
    """The insides of the innermost parentheses that hold a whole body, as in `STRINGIFY(...)`."""
    stack: list[tuple[str, int]] = []
    marked: set[int] = set()
    for match in re.finditer(r"[(){}]", code):
        bracket = match[0]
        if bracket in "({":
            if bracket == "{" and stack and stack[-1][0] == "(":
                marked.add(stack[-1][1])
            stack.append((bracket, match.end()))
        elif stack:
            opener, start = stack.pop()
            if opener == "(" and start in marked:
                yield start, match.start()


def _stringified(text: str, code: str, name: str, signs: re.Pattern[str]) -> list[tuple[Span, Piece]]:
    """Stringifying joins the lines, and only a written `\\n` starts a new one."""
    found = []
    lines, taken = _Lines(text), 0
    for start, end in sorted(_macro_arguments(code)):
        if start >= taken and signs.search(code, start, end):
            taken = end
            body = re.sub(lex.COMMENT, lambda match: " " + "\n" * match[0].count("\n"), text[start:end], flags=re.S)
            parts = [
                (re.sub(rf"{lex.CONTINUATION}|\r?\n", " ", part).replace("\\n", "\n"), line)
                for part, line in _by_line(body, lines.at(start))
            ]
            found.append(((start, end), _joined(parts, name)))
    return found


def _python_strings(text: str, name: str, signs: re.Pattern[str]) -> Iterator[Piece]:
    import ast

    from clspec.kernels.python import parse_python

    pending: list[tuple[ast.AST, bool]] = [(parse_python(text), False)]
    while pending:
        node, template = pending.pop()
        value: str | None = None
        match node:
            case ast.Expr(value=ast.Constant()):  # a docstring
                continue
            case ast.Constant(value=str() as constant, lineno=line):
                value = constant
            case ast.Constant(value=bytes() as data, lineno=line):
                value = data.decode(errors="replace")
            case ast.JoinedStr(values=values, lineno=line):
                value = "".join(str(v.value) if isinstance(v, ast.Constant) else "_" for v in values)
                template = True
            case _:
                template = (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod)) or (
                    isinstance(node, ast.Attribute) and node.attr == "format"
                )
                pending += [(child, template) for child in reversed(list(ast.iter_child_nodes(node)))]
        if value and signs.search(value):
            last = getattr(node, "end_lineno", line)
            parts = _by_line(value.encode(errors="replace").decode("latin-1"), line)
            yield _joined([(part, min(number, last)) for part, number in parts], name, template)


def _unread(error: Exception) -> Piece:
    line, cause = (error.lineno or 1, error.msg) if isinstance(error, SyntaxError) else (1, str(error))
    fault = (line, f"the kernels in this file are not read, because it is not Python 3: {cause}")
    return Piece("unread", (0, 0), "", (), 1, outline("")._replace(fault=fault))


def _whole(text: str, name: str) -> Piece:
    return Piece("file", (0, len(text)), "", (), 1, outline(text, name))


def whole_file(file: SourceFile) -> Piece:
    return _whole(lex.read_text(file.path), file.name)


def find_pieces(file: SourceFile, keywords: tuple[str, ...] = ()) -> tuple[Piece, ...]:
    """With `keywords`, macros that stand for `kernel` or that make kernels, only a file that has one counts."""
    text = lex.read_text(file.path)
    if keywords:
        keywords = tuple(sorted(lex.among(keywords, text)))
        if not keywords:
            return ()
    signs = _signs(keywords)
    if file.kind != "kernel" and not signs.search(text):
        return ()
    if file.kind == "python":
        try:
            return tuple(_python_strings(text, file.name, signs))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return (_unread(error),) if _defines_kernels(text, keywords) else ()
    if file.kind == "kernel" and 'R"' not in text:
        whole = _whole(text, file.name)
        if not _looks_wrapped(whole.outline, signs):
            return (whole,)
    runs, code = _literal_runs(text)
    pieces = list(_c_strings(text, runs, file, signs))
    rest, at = [], 0
    if signs.search(code):
        for (start, end), piece in _stringified(text, code, file.name, signs):
            pieces.append(piece)
            rest.append(code[at:start])
            at = end
    bare = "".join(rest) + code[at:]
    if _defines_kernels(bare, keywords) or (file.kind == "kernel" and not pieces):
        return (_whole(text, file.name), *([] if file.kind == "kernel" else pieces))
    return tuple(pieces)


def _looks_wrapped(whole: Outline, signs: re.Pattern[str]) -> bool:
    """Whether a kernel file has literals at its top level, or code inside parentheses."""
    return any(
        token.text == '"' or (token.text[0] == "(" and "{" in token.text and bool(signs.search(token.text)))
        for statement in whole.statements
        for token in statement.head
    )


def _defines_kernels(code: str, keywords: tuple[str, ...]) -> bool:
    """Whether code outside any string has a kernel's head, or a macro for its keyword."""
    return any(pattern.search(code) for pattern in _DEFINING) or bool(lex.among(keywords, code))
