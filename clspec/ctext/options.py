"""Compiler options: the string that `clBuildProgram` takes, and the command lines of a host build."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clspec.ctext.macros import Macro, parse_macro

_WORD = re.compile(r"""(?:[^\s"]|"[^"]*")+""")


class Options(NamedTuple):
    defines: tuple[str, ...] = ()  # each as `NAME` or `NAME=VALUE`
    directories: tuple[str, ...] = ()
    others: tuple[str, ...] = ()

    def within(self, directory: str) -> "Options":
        """With its relative include directories taken to start at `directory`."""
        return self._replace(directories=tuple(os.path.normpath(os.path.join(directory, d)) for d in self.directories))


def _read(words: Iterable[str], define: tuple[str, ...], include: tuple[str, ...]) -> Options:
    defines, directories, others = list[str](), list[str](), list[str]()
    rest = iter(words)
    for word in rest:
        if flag := next((flag for flag in (*define, *include) if word.startswith(flag)), None):
            (defines if flag in define else directories).append(word.removeprefix(flag) or next(rest, ""))
        else:
            others.append(word + next(rest, "") if word == "-U" else word)
            defines[:] = [each for each in defines if others[-1] != "-U" + re.split("[=(]", each)[0]]
    return Options(tuple(defines), tuple(directories), tuple(others))


def build_options(text: str) -> Options:
    """The options of an OpenCL build. Quotes around a word or in a path go, and those in a macro's value stay."""
    words = (word.replace('"', "") if word.startswith(('"', "-I", '-D"')) else word for word in _WORD.findall(text))
    return _read(words, ("-D",), ("-I",))


def option_text(options: Options) -> str:
    """The text that `build_options` reads as these options."""
    words = [
        *(f"-D{each}" for each in options.defines),
        *(f"-I{each}" for each in options.directories),
        *options.others,
    ]
    return " ".join(f'"{word}"' if '"' not in word and len(word.split()) > 1 else word for word in words)


def command_words(command: str) -> list[str]:
    """A backslash escapes only a quote, so that Windows paths keep theirs."""
    lexer = shlex.shlex(command.replace("\\", "\\\\").replace('\\\\"', '\\"'), posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.commenters = True, '"', ""
    return list(lexer)


def command_options(words: Sequence[str]) -> Options:
    """The options of a C or C++ compiler's command line, whose first word is the compiler."""
    if os.path.basename(words[0].replace("\\", "/")).lower().removesuffix(".exe").endswith("cl"):
        return _read(words[1:], ("-D", "/D"), ("-I", "/I"))
    return _read(words[1:], ("-D",), ("-I", "-iquote"))


def parse_define(define: str) -> Macro | None:
    """The macro that `-D define` makes. Like all source text, it has one character for each byte."""
    head, equals, body = define.encode(errors="surrogateescape").decode("latin-1").partition("=")
    return parse_macro(f"{head} {body if equals else 1}")


def defined_macros(defines: Iterable[str]) -> list[Macro]:
    return list(filter(None, map(parse_define, defines)))
