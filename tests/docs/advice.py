"""Reads the help line of a finding from a command's output, and does what it says."""

import re
import shlex
import tomllib

from tests.support import clspec


def help_for(code, output):
    """The ways that the help offers."""
    (text,) = re.findall(rf"\[{code}\]\n(?: .*\n)*?  help: (.*(?:\n(?:    |  or ).*)*)", output)[:1]
    return text.split("\n  or ")


def commands(advice):
    """The arguments of each command of clspec's that it quotes."""
    return [shlex.split(text) for text in re.findall(r"`clspec ([^`]*)`", advice)]


def _set(path, line, table=""):
    """Puts the line under the table, or at the top, in place of one with its key."""
    text = path.read_text() if path.exists() else ""
    start = text.index(f"{table}\n") + len(table) + 1 if table else 0
    section, *rest = re.split(r"(?m)^(?=\[)", text[start:], maxsplit=1)
    section = re.sub(rf"(?m)^{line.split()[0]} =.*\n", "", section)
    path.write_text("".join([text[:start], line, "\n", section, *rest]))


def configure(advice, directory):
    """Makes the edit to the config, and returns the options that it says to pass."""
    if found := re.search(r"set `([^`]*)` at the top of (\S+)", advice):
        path = directory / found[2]
        _set(path, found[1])
    elif found := re.search(r"set `([^`]*)` under `([^`]*)` in (\S+)", advice):
        path = directory / found[3]
        _set(path, found[1], found[2])
    else:
        name, block = re.search(r"add this to (\S+\.toml).*:\n((?s:.*))", advice).groups()
        path = directory / name
        with path.open("a") as stream:
            stream.write(re.sub(r"(?m)^ +", "", block) + "\n")
    tomllib.loads(path.read_text())
    return shlex.split("".join(re.findall(r"and pass `([^`]*)`", advice)))


def run_program(advice, program, directory, env):
    """Runs each command, with the program's after the one that waits for it."""
    for words in commands(advice):
        clspec(*words, *(program if words[-1] == "--" else ()), cwd=directory, env=env)
