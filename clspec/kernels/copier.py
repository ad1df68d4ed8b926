"""Collects, for each definition, the copies and clones that must be made of it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from clspec.kernels import lex
from clspec.kernels.definitions import Definition
from clspec.kernels.hazards import FUNCTION_NAMES, Footprint, Hazard, examine
from clspec.kernels.helpers import FOLDED, GLOBAL_SIZE, Helpers, Subject
from clspec.kernels.library import Library
from clspec.kernels.proof import Proof, prove
from clspec.model import Kernel, Size


class Callee(NamedTuple):
    name: str
    takes_arguments: bool


class Guard(NamedTuple):
    """The guarded copies of a kernel, or the clone of a helper that they call."""

    tag: str  # names the proof, and the clones that belong to it
    sizes: tuple[Size, ...]
    helpers: tuple[Callee, ...]  # those that it calls whose clones take the true global size
    proof: Proof | None  # a kernel's

    @property
    def switch(self) -> str:
        return f"CLSPEC_PROVED_{self.tag}"


class Job:
    """All that is added beside one definition."""

    def __init__(self, definition: Definition, footprint: Footprint, mentioned: Iterable[str]) -> None:
        self.definition = definition
        self.footprint = footprint
        self.mentioned = frozenset(mentioned)  # of the names that a copy redefines only where they are used
        self.sizes: dict[Size, set[str]] = {}  # with the kernels that need each
        self.helpers: tuple[str, ...] = ()  # those that it calls whose clones are folded
        self.guards: dict[str, Guard] = {}


class Copier:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._jobs: dict[Definition, Job] = {}
        self._subjects: dict[Definition, Subject] = {}

    @cached_property
    def _folding(self) -> Helpers:
        return Helpers(self._library.uses, FOLDED)

    @cached_property
    def _padding(self) -> Helpers:
        return Helpers(self._library.uses, GLOBAL_SIZE)

    def jobs(self) -> tuple[Job, ...]:
        return tuple(self._jobs.values())

    def _subject(self, kernel: Kernel) -> Subject:
        definition = self._library.definitions[kernel]
        if definition not in self._subjects:
            self._subjects[definition] = Subject(definition, examine(definition, self._library.uses))
        return self._subjects[definition]

    def _job(self, subject: Subject) -> Job:
        definition, footprint = subject
        if definition not in self._jobs:
            mentioned = self._library.uses.mentions(definition.source, footprint.words, FOLDED + FUNCTION_NAMES)
            self._jobs[definition] = Job(definition, footprint, mentioned)
        return self._jobs[definition]

    def add_sizes(self, kernel: Kernel, sizes: Sequence[Size]) -> None:
        """Raises Hazard if the kernel cannot be copied."""
        if not sizes:
            return
        own = self._subject(kernel)
        for subject in (own, *self._folding.needed_by(own).values()):
            job, source = self._job(subject), subject.definition.source
            job.helpers = tuple(name for name in self._folding.called_by(subject) if self._folding.clones(source, name))
            for size in sizes:
                job.sizes.setdefault(size, set()).add(kernel.name)

    def add_guard(self, kernel: Kernel, sizes: Sequence[Size]) -> str:
        """Returns the macro that compiles the guarded copies. Raises Hazard if there can be none."""
        proof = prove(self._library.definitions[kernel], self._library.uses)
        own = self._subject(kernel)
        callees = self._callees_with_global_size(own, proof)
        texts = [definition.code for definition in (own.definition, *proof.helpers)]
        texts += sorted(f"{macro.name} {macro.body}" for macro in proof.macros)
        tag = f"{lex.fingerprint(lex.significant(''.join(texts))) >> 16:012x}"
        for subject, helpers in callees:
            job = self._job(subject)
            known = job.guards[tag].sizes if tag in job.guards else ()
            job.guards[tag] = Guard(tag, tuple(sorted({*known, *sizes})), helpers, proof if subject is own else None)
        return self._jobs[own.definition].guards[tag].switch

    def _callees_with_global_size(self, kernel: Subject, proof: Proof) -> list[tuple[Subject, tuple[Callee, ...]]]:
        """The kernel and each helper that may ask for the global size, with those that each calls."""
        reached = {function.name for helper in proof.helpers for function in helper.functions}
        subjects, found = [kernel], []
        for subject in subjects:
            callees = []
            for name in filter(reached.__contains__, self._padding.called_by(subject)):
                clones = self._padding.clones(kernel.definition.source, name)
                forms = {start is None for clone in clones for start in clone.definition.parameter_ends.values()}
                is_written = all(d.parameters for clone in clones for d in clone.definition.declarators)
                if len(forms) != 1 or not is_written or name in subject.footprint.changed:
                    raise Hazard(f"it calls {name}, which asks for the global size and cannot be cloned")
                callees.append(Callee(name, forms.pop()))
                subjects += [clone for clone in clones if clone not in subjects]
            found.append((subject, tuple(callees)))
        return found
