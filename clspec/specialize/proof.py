"""Proves that a kernel's work-items do not cooperate, and finds the helpers that a remapped copy must clone.

gen's proof is only a claim. It lists what it rests on, and at each build the dispatcher checks that nothing else in
the text that the driver gets can define a word on that list (`source/proofs.c`). So a definition that gen overlooks
costs the copy, and never changes a result.
"""

import hashlib
import re
from collections.abc import Iterable, Set
from functools import cached_property, lru_cache
from typing import NamedTuple

from clspec.ctext import lex
from clspec.kernels import keys
from clspec.kernels.definitions import Definition
from clspec.kernels.uses import Uses
from clspec.specialize import pasting
from clspec.specialize.additions import Premises, Redirect
from clspec.specialize.atomics import uses_atomic_result
from clspec.specialize.builtins import ATOMIC, GROUP_FUNCTIONS, INERT, LOOPS, WITHIN_GROUP, WORK_ITEM_FUNCTIONS
from clspec.specialize.folding import check_clonable
from clspec.specialize.hazards import Hazard
from clspec.specialize.reach import Part, Reach

_DIRECTIVE = re.compile(r"#[^\n]*")
_ELSE = re.compile(r"#\s*else\b")


class Clone(NamedTuple):
    """A helper that must know which work-item is played."""

    definition: Definition
    suffix: str
    redirects: tuple[Redirect, ...]


class Proof:
    """Raises Hazard with the first thing that ties the kernel's work-items together."""

    def __init__(self, definition: Definition, uses: Uses, whole_groups: bool = False) -> None:
        """For a copy that plays `whole_groups`, they may share local memory and meet at barriers."""
        self._uses = uses
        self._reach = Reach(definition, uses, WITHIN_GROUP if whole_groups else frozenset())
        self._words = self._reach.words

    @property
    def reads_group(self) -> bool:
        return not GROUP_FUNCTIONS.isdisjoint(self._words)

    @property
    def unknown_call(self) -> str:
        """The dispatcher accepts the proof only in a build that defines the called name as a macro."""
        # A name that starts with an underscore is often only the end of one that `##` makes.
        name = min(self._reach.undefined, key=lambda name: (name.startswith("_"), name), default="")
        return name and f"it calls {name}, which is not known"

    @property
    def doubt(self) -> str:
        """A call that only the build's own options can explain."""
        if self.unknown_call:
            return self.unknown_call
        applying = [name for name, parts in self._reach.meanings.items() if any(part.applies for part in parts)]
        return f"the macro {min(applying)} calls what it is given" if applying else ""

    @property
    def has_loop(self) -> bool:
        return not LOOPS.isdisjoint(self._words)

    @property
    def uses_atomic_result(self) -> bool:
        """A spin-wait needs one, and would hang if one work-item played both sides."""
        if self._reach.pastes and pasting.can_begin("atom", self._words):
            return True
        parts = (part for part in self._reach.parts if any(map(ATOMIC.fullmatch, part.words)))
        return any(uses_atomic_result(code) for part in parts for code in part.code)

    @property
    def code(self) -> list[str]:
        """All that the kernel reaches."""
        return [code for part in self._reach.parts for code in part.code]

    @cached_property
    def switch(self) -> str:
        """The macro that the dispatcher defines where the premises hold. It is a digest of all that was read."""
        digests = sorted({part.hash.digest() for part in self._reach.parts})
        return "CLSPEC_PROVED_" + hashlib.sha256(b"".join(digests) + self.premises.words).hexdigest()[:12]

    @cached_property
    def premises(self) -> Premises:
        parts = self._reach.parts
        return Premises(
            _packed_crcs(self._words | WORK_ITEM_FUNCTIONS),
            _packed_crcs((self._reach.callable & self._words) | WORK_ITEM_FUNCTIONS),
            _macro_keys(frozenset([part for part in parts if part.macro_keys])),
            _packed_crcs(self._reach.undefined),
            tuple(sorted({key for part in parts for key in part.helper_keys})),
            self._reach.pastes,
        )

    def clones(self, functions: Set[str]) -> tuple[tuple[Redirect, ...], list[Clone]]:
        """The calls to redirect in the kernel so that these work-item functions are answered, and the clones."""
        reach, used = self._reach, functions & self._words
        leading = self._leading_to(used)
        cloned = {
            name: definitions
            for name in leading - used
            if (definitions := [d for part in reach.meanings[name] for d in part.definitions])
            and not all(leading.isdisjoint(definition.words - {name}) for definition in definitions)
        }
        self._check_calls(used | cloned.keys(), leading)
        extended = [*reach.own.definitions * bool(functions), *(d for each in cloned.values() for d in each)]
        if doubtful := next(filter(self._may_lack_parameters, extended), None):
            raise Hazard(f"the preprocessor decides whether {doubtful.functions[0].name} has parameters")
        calls = {
            d: sorted(self._through_macros(d.words - {name}) & (used | cloned.keys()))
            for name, definitions in [("", reach.own.definitions), *cloned.items()]
            for d in definitions
        }
        redirects = {name: Redirect(name) for name in used}
        for name, definitions in cloned.items():
            forms = {start is None for definition in definitions for start in definition.parameter_ends.values()}
            if len(forms) != 1 or not all(d.parameters for each in definitions for d in each.declarators):
                raise Hazard(f"it calls {name}, whose parameter list is in a macro")
            check_clonable(name, definitions[0].source, self._uses)
            redirects[name] = Redirect(name, _suffix(name, cloned, calls), forms.pop())

        def redirected(definition: Definition) -> tuple[Redirect, ...]:
            return tuple([redirects[name] for name in calls[definition]])

        clones = [Clone(d, redirects[name].suffix, redirected(d)) for name in sorted(cloned) for d in cloned[name]]
        return redirected(reach.own.definitions[0]), clones

    def _may_lack_parameters(self, definition: Definition) -> bool:
        """Whether a list that is not written empty may be empty, so that a comma could not follow it."""

        def may_vanish(word: str) -> bool:
            return word == "void" or any(c.strip(" (") in ("", "void") for p in self._macros(word) for c in p.code)

        def may_be_empty(text: str) -> bool:
            empty = [all(map(may_vanish, lex.words(part).split())) for part in _DIRECTIVE.split(text)]
            return empty[0] and empty[-1] and (not _ELSE.search(text) or any(empty[1:-1]))

        lists = (group for declarator in definition.declarators for group in declarator.parameters)
        return any(may_be_empty(group.text) for group in lists if definition.parameter_ends[group.end - 1] is None)

    def _leading_to(self, goals: Set[str]) -> set[str]:
        leading, rest = set(goals), dict(self._reach.meanings)
        while found := [n for n, parts in rest.items() if any(not leading.isdisjoint(p.words) for p in parts)]:
            leading.update(found)
            for name in found:
                del rest[name]
        return leading

    def _macros(self, name: str) -> list[Part]:
        return [part for part in self._reach.meanings.get(name, ()) if part.is_macro]

    def _through_macros(self, words: Set[str]) -> set[str]:
        reached = set(words)
        pending = list(reached & self._reach.meanings.keys())
        while pending:
            for part in self._macros(pending.pop()):
                pending += part.words - reached
                reached |= part.words
        return reached

    def _check_calls(self, redirected: Set[str], leading: Set[str]) -> None:
        """Function-like macros redirect the calls, so each name must stand right before its `(`."""
        reach, names = self._reach, set(redirected)
        while aliases := {n for n in leading - names if any(not names.isdisjoint(p.aliased) for p in self._macros(n))}:
            names |= aliases
        escaped = {name for part in reach.parts if not names.isdisjoint(part.words) for name in part.not_called & names}
        if escaped:
            raise Hazard(f"it names {min(escaped)} without calling it")
        if reach.pastes:
            tokens = self._words | INERT
            if made := [name for name in leading if name in reach.pasted or pasting.can_make(name, tokens - {name})]:
                raise Hazard(f"its macros may paste together {min(made)}")


@lru_cache(maxsize=256)
def _macro_keys(parts: frozenset[Part]) -> bytes:
    """Thousands of kernels can reach one macro that has thousands of definitions, so they share the list."""
    return keys.packed(sorted({key for part in parts for key in part.macro_keys}))


def _packed_crcs(words: Iterable[str]) -> bytes:
    return keys.packed(sorted(set(map(keys.crc, words))))


def _suffix(name: str, cloned: dict[str, list[Definition]], calls: dict[Definition, list[str]]) -> str:
    """Names a clone by the calls that are redirected in it and below it, so that kernels can share it."""
    edges, pending = {}, [name]
    while pending:
        if (caller := pending.pop()) in cloned and caller not in edges:
            edges[caller] = [calls[definition] for definition in cloned[caller]]
            pending += [callee for callees in edges[caller] for callee in callees]
    return "_clspec_" + hashlib.sha256(ascii(sorted(edges.items())).encode()).hexdigest()[:10]
