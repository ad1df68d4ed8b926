"""Chooses the helpers that a copy for one size gets its own clone of, so that the size is folded there too."""

from itertools import combinations

from clspec.ctext import lex
from clspec.ctext.conditionals import compatible
from clspec.kernels.definitions import Definition
from clspec.kernels.scope import Source
from clspec.kernels.uses import Uses
from clspec.specialize.hazards import Hazard, Subject, examine

FOLDED = ("get_local_size", "get_enqueued_local_size", "get_local_id")
_WEAK = ("weak", "__weak__")


def check_clonable(name: str, source: Source, uses: Uses) -> None:
    """Raises Hazard if a call of the clone could mean something else than a call of the helper."""
    declarations = uses.visible(source, name, anywhere=True)
    for holder, statement in declarations:
        head = lex.words(" ".join(token.text for token in statement.head)).split()
        specifiers = uses.mentions(holder, head, ("overloadable", "inline", "static", "template", *_WEAK))
        if not specifiers.isdisjoint(_WEAK):
            raise Hazard(f"it calls {name}, which another unit may replace")
        if specifiers & {"overloadable", "template"}:
            raise Hazard(f"it calls {name}, which may be overloaded")
        if specifiers == {"inline"} and not all(other.opens for _, other in declarations):
            raise Hazard(f"it calls {name}, whose clone would have no external definition")
    bodies = [(holder, statement) for holder, statement in declarations if statement.opens]
    for (holder, one), (other_holder, other) in combinations(bodies, 2):
        if holder is other_holder and not one.branches and compatible(one.branches, other.branches):
            raise Hazard(f"it calls {name}, which is defined twice")


def _misses_include(source: Source) -> bool:
    return not all(targets for other in source.related for targets in other.includes.values())


class Folding:
    def __init__(self, uses: Uses) -> None:
        self._uses = uses
        self._leads = uses.leading_to(FOLDED, through_calls=True)
        self._clones: dict[tuple[Source, str], list[Subject]] = {}

    def helpers(self, subject: Subject) -> tuple[str, ...]:
        """The helpers that a definition calls, itself or in macros, and whose clones it should call."""
        definition, footprint = subject
        reached = self._uses.through_macros(definition.source, footprint.words, self._leads)
        names = reached - {function.name for function in definition.functions} - set(FOLDED)
        return tuple(sorted(n for n in names if n in self._uses.declared and self.clones(definition.source, n)))

    def clones(self, source: Source, name: str) -> list[Subject]:
        """Every definition of a helper, or none if any of them cannot be cloned."""
        if (source, name) not in self._clones:
            try:
                self._clones[source, name] = self._examine(source, name)
            except Hazard:
                self._clones[source, name] = []
        return self._clones[source, name]

    def _examine(self, source: Source, name: str) -> list[Subject]:
        if _misses_include(source):
            raise Hazard("a file that was not found may overload it")
        check_clonable(name, source, self._uses)
        declarations = self._uses.visible(source, name, anywhere=True)
        return [clone_subject(self._uses.helper(d), name, self._uses) for d in declarations if d[1].opens]


def clone_subject(definition: Definition | None, name: str, uses: Uses) -> Subject:
    if not definition or definition.is_renamed or {f.name for f in definition.functions} != {name}:
        raise Hazard(f"it calls {name}, whose name is made by a macro")
    return Subject(definition, examine(definition, uses))
