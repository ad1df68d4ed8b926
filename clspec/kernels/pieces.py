"""Finds the pieces of kernel source in a file: all of it, or the strings of a host file."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache

from clspec.ctext import lex
from clspec.kernels.c_strings import literal_pieces, literal_runs, stringified
from clspec.kernels.foreign import foreign_pieces
from clspec.kernels.literals import Piece, by_line, joined
from clspec.kernels.outline import Outline, outline
from clspec.model import SourceFile

# Each starts with a word, which a search finds far more quickly than a choice of words.
_DEFINING = (
    re.compile(r"kernel(?:(?<=__kernel)\b|(?<!\wkernel)\s+(?:void\s+\w|__attribute__))"),
    re.compile(r"void(?<!\wvoid)\s+kernel\s+\w"),
    re.compile(r"define\s+\w+\s+kernel\s*\n"),
)


@lru_cache(maxsize=256)
def _signs(keywords: tuple[str, ...]) -> re.Pattern[str]:
    """A quick test for text that may define a kernel, or a macro for the keyword."""
    gap = r"(?:\s|\\[ntr]?|\"|/\*[^*]{0,200}\*/|//[^\n]{0,200}\n)"
    macros = [rf"{re.escape(word)}\b" for word in keywords]
    return re.compile(
        "|".join([rf"kernel(?:{gap}++(?:void|__attribute__|[A-Z_]+\b|\w+\s*\()|(?<=__kernel)\b)", *macros])
    )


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
            parts = by_line(value.encode(errors="replace").decode("latin-1"), line)
            yield joined([(part, min(number, last)) for part, number in parts], name, template)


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
    if file.kind == "foreign":
        return tuple(foreign_pieces(text, file.name, signs))
    if file.kind == "python":
        try:
            return tuple(_python_strings(text, file.name, signs))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return (_unread(error),) if _defines_kernels(text, keywords) else ()
    if file.kind == "kernel" and 'R"' not in text:
        whole = _whole(text, file.name)
        if not _looks_wrapped(whole.outline, signs):
            return (whole,)
    runs, code = literal_runs(text)
    made = stringified(text, code, runs, file.name, signs) if signs.search(code) else []
    bounds = [at for span, _ in made for at in span]
    free = [run for run in runs if not bisect_right(bounds, run[0].start()) % 2]
    pieces = [*literal_pieces(text, free, file, signs), *(piece for _, piece in made)]
    bare = "".join(code[start:end] for start, end in zip([0, *bounds[1::2]], [*bounds[::2], len(code)], strict=True))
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
