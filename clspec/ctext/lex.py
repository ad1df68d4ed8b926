"""Tells code from comments and strings.

Source text is the file's bytes decoded as Latin-1, so that an offset is a byte offset in any encoding.
`templates/dispatcher/source/text.c` follows the same rules; a fingerprint is valid only while both agree.
"""

import hashlib
import re
from collections.abc import Collection

BOM = "\xef\xbb\xbf"

# As in clang, blanks may follow a continuation's backslash, and a quote that is never closed runs to its line's end.
CONTINUATION = r"\\[ \t\f\v]*+\r?\n"
_JOINED = rf"(?:{CONTINUATION})*+"
_ESCAPE = rf"{CONTINUATION}|\\{_JOINED}[^\n]?"
_OPEN_COMMENT = rf"\*(?:[^*]++|\*(?!{_JOINED}/))*+"
STRING = rf'"(?:[^"\\\n]++|{_ESCAPE})*+"?'
CHARACTER = rf"'(?:[^'\\\n]++|{_ESCAPE})*+'?"
COMMENT = rf"/{_JOINED}(?:{_OPEN_COMMENT}(?:\*{_JOINED}/)?|/(?:[^\\\n]++|{CONTINUATION}|\\)*+)"

_NOT_CODE = re.compile(rf"{COMMENT}|{STRING}|{CHARACTER}|{CONTINUATION}", re.S)
_UNCLOSED_COMMENT = re.compile(rf"/{_JOINED}{_OPEN_COMMENT}")
_COMMENT_START = re.compile(rf"/{_JOINED}[/*]")
_COMMENT_OR_LITERAL = re.compile(rf"{COMMENT}|{STRING}|{CHARACTER}", re.S)
_COMMENT = re.compile(COMMENT, re.S)
_FEW_NAMES = 8
_LONE_CR = re.compile(r"\r(?!\n)")
_TOKEN = re.compile(
    rf"[A-Za-z_]\w*|\.?\d(?:[eEpP][+-]|[\w.])*|{STRING}|{CHARACTER}"
    r"|\.\.\.|<<=?|>>=?|##|&&|\|\||->|\+\+|--|[-+*/%&|^<>=!]=|\n|[!-~]",
    re.A | re.S,
)
_INSIGNIFICANT = bytes([*range(33), ord("\\"), *range(127, 256)])
_WORDS_ONLY = bytes(c if c < 128 and (chr(c).isalnum() or c == ord("_")) else 32 for c in range(256))


def read_text(path: str) -> str:
    with open(path, "rb", buffering=0) as stream:
        return stream.read().decode("latin-1")


def unix_lines(text: str) -> str:
    """The text with a line feed for each lone carriage return, which compilers take as a line end."""
    return _LONE_CR.sub("\n", text) if "\r" in text else text


def _blank(match: re.Match[str]) -> str:
    lexeme = match[0]
    if lexeme[0] in "\"'":
        return '"'.ljust(len(lexeme))
    if match.end() == match.endpos and _UNCLOSED_COMMENT.fullmatch(lexeme):
        return "/*".ljust(len(lexeme))
    return " " * len(lexeme)


def blank(text: str) -> str:
    """Text of the same length with spaces for comments and line continuations.

    A literal leaves one double quote, and a comment that is never closed leaves its opening.
    """
    if text.startswith(BOM):
        text = "   " + text[3:]
    return _NOT_CODE.sub(_blank, unix_lines(text))


def blank_comments(text: str) -> str:
    """Text of the same length with spaces for comments."""
    return _COMMENT_OR_LITERAL.sub(
        lambda match: " " * len(match[0]) if match[0][0] == "/" else match[0], unix_lines(text)
    )


def uncommented(text: str) -> str:
    """The text without comments and line continuations."""
    return _NOT_CODE.sub(lambda match: {"/": " ", "\\": ""}.get(match[0][0], match[0]), text)


def significant(text: str) -> bytes:
    """What a fingerprint covers: visible ASCII outside comments, less backslashes."""
    if "/" in text:  # A search that can start only at a slash is several times quicker.
        pattern = _COMMENT_OR_LITERAL if '"' in text or "'" in text else _COMMENT
        text = pattern.sub(lambda match: "" if match[0][0] == "/" else match[0], unix_lines(text))
    return text.encode("latin-1").translate(None, _INSIGNIFICANT)


def is_significant(text: str, offset: int) -> bool:
    """For an offset that is not inside a comment."""
    return ord(text[offset]) not in _INSIGNIFICANT and not _COMMENT_START.match(text, offset)


def fingerprint(significant_bytes: bytes) -> int:
    return int.from_bytes(hashlib.sha256(significant_bytes).digest()[:8])


def word_set(data: bytes) -> set[bytes]:
    """Its runs of ASCII letters, digits and underscores."""
    return set(data.translate(_WORDS_ONLY).split())


def words(code: str) -> str:
    """The distinct identifiers in blanked code, in any order, with a space before and after each."""
    found = word_set(code.encode("latin-1"))
    return " " + b" ".join([word for word in found if word[0] > 57]).decode() + " "


def among(names: Collection[str], text: str) -> list[str]:
    """Those of the identifiers `names` that are words of the text, in code or not."""
    if len(names) <= _FEW_NAMES:
        return [name for name in names if re.search(rf"{name}\b(?<!\w{name})", text, re.A)]
    found = word_set(text.encode("latin-1"))
    return [name for name in names if name.encode(errors="replace") in found]


def tokenize(code: str) -> list[str]:
    """Preprocessing tokens and line feeds of text that has no comments."""
    return _TOKEN.findall(code)
