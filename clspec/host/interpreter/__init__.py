"""Runs a function on symbolic values. Its modules register a handler for each kind of node."""

from clspec.host.interpreter import expressions, loops, names, statements

__all__ = ["expressions", "loops", "names", "statements"]
