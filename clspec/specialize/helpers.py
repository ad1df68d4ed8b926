"""Chooses the helper functions that a copy needs its own clone of."""

from typing import NamedTuple

from clspec.ctext import lex
from clspec.kernels.definitions import Definition
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses
from clspec.specialize.hazards import Footprint, Hazard, examine

FOLDED = ("get_local_size", "get_enqueued_local_size", "get_local_id")
GLOBAL_SIZE = ("get_global_size",)


class Subject(NamedTuple):
    """A definition that can be copied."""

    definition: Definition
    footprint: Footprint


class Helpers:
    """The helpers that lead to one set of built-ins."""

    def __init__(self, uses: Uses, built_ins: tuple[str, ...]) -> None:
        self._uses = uses
        self._built_ins = built_ins
        self._leads = uses.leading_to(built_ins, through_calls=True)
        self._clones: dict[tuple[Source, str], list[Subject]] = {}

    def called_by(self, subject: Subject) -> list[str]:
        """The helpers that a definition calls, itself or in macros, and that may lead to a built-in."""
        definition, footprint = subject
        reached = self._uses.through_macros(definition.source, footprint.words, self._leads)
        own = {function.name for function in definition.functions}
        return sorted(name for name in reached - own - set(self._built_ins) if name in self._uses.declared)

    def clones(self, source: Source, name: str) -> list[Subject]:
        """Every definition of a helper, or none if any of them cannot be cloned."""
        if (source, name) not in self._clones:
            try:
                self._clones[source, name] = self._examine(source, name)
            except Hazard:
                self._clones[source, name] = []
        return self._clones[source, name]

    def _examine(self, source: Source, name: str) -> list[Subject]:
        declarations = self._uses.visible(source, name, anywhere=True)
        subjects = []
        for holder, statement in declarations:
            head = lex.words(" ".join(token.text for token in statement.head)).split()
            specifiers = self._uses.mentions(holder, head, ("overloadable", "inline", "static", "template"))
            # A clone of an inline function has no prototype that would give it an external definition.
            if specifiers & {"overloadable", "template"} or (specifiers == {"inline"} and len(declarations) > 1):
                raise Hazard
            if statement.opens:
                definition = self._uses.helper((holder, statement))
                if not definition or definition.is_renamed or {f.name for f in definition.functions} != {name}:
                    raise Hazard
                subjects.append(Subject(definition, examine(definition, self._uses)))
        return subjects
