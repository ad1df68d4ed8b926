"""The text of tuned copies for the tuner to try. It is what the dispatcher later makes from gen's table."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from clspec.ctext import lex
from clspec.emit.layout import lay_out
from clspec.emit.splice import Splicer
from clspec.kernels.library import Library
from clspec.model import Assumptions, Copy, Kernel, Remap, Size
from clspec.specialize.additions import Outcome
from clspec.specialize.convergence import check_convergence
from clspec.specialize.exact import reached
from clspec.specialize.expansion import expansions
from clspec.specialize.freshness import contents, fingerprint
from clspec.specialize.hazards import Hazard
from clspec.specialize.loops import innermost_loops
from clspec.specialize.parameters import global_pointers
from clspec.specialize.specializer import Specializer

_ANY = Assumptions(size=(1, 1, 1), program="0")


class Traits(NamedTuple):
    """What is valid by construction. Each text says why a step is not, and is empty if it is."""

    not_copied: str
    not_remapped: str
    not_coarsened: str
    not_restricted: str
    reads_group: bool  # It is remapped only for a launch whose own local size divides the range.
    has_loops: bool
    fingerprint: str
    contents: str
    not_grouped: str = "it was not asked"  # why one group cannot play several, which is asked if it is not remapped
    is_proved: bool = False  # as in `Copy`
    has_buffers: bool = False  # that a copy can declare as aligned


class Text(NamedTuple):
    source: bytes  # of the file that defines the kernel
    options: str  # to add to the program's own


def _why(outcome: Outcome) -> str:
    return "".join(why for _, why in outcome.untuned)


class Candidates:
    """For one program, whose source is the file `main` of the library. Only a kernel's own file gets additions."""

    def __init__(self, library: Library, main: str, doubt: str = "") -> None:
        """`doubt` says why the program's preprocessed text may not be what the driver compiles."""
        self._library, self._main, self._doubt = library, library.by_file[main][0], doubt

    def unset_macros(self) -> Sequence[str]:
        """The names that the preprocessed text rests on the driver's not defining."""
        try:
            return expansions(self._main, self._library.uses.macros).unset
        except Hazard:
            return ()

    def definitions(self, name: str) -> list[Kernel]:
        """There are several if `#if` chooses among them, and none if they are in several files.

        `probe` and `compiled` tell which one counts.
        """
        found = [kernel for kernel in self._library.kernels if kernel.name == name]
        own = [kernel for kernel in found if kernel.where.file == self._main.file.name]
        return own or (found if len({kernel.where.file for kernel in found}) == 1 else [])

    def probe(self, name: str) -> Text:
        return self._text({kernel: [copy] for kernel, copy in self._probes(name).items()})

    def compiled(self, name: str, built: Collection[str]) -> Kernel | None:
        """`built` has the names of the kernels in a build of `probe`."""
        return next((kernel for kernel, copy in self._probes(name).items() if copy.name in built), None)

    def traits(self, kernel: Kernel, size: Size | None = None) -> Traits:
        """For launches with this local size."""
        plain, definition = Copy(kernel.name, _ANY), self._library.definitions[kernel]
        copied = _why(self._outcome(kernel, plain))
        remap = Remap((1, 1, 1))
        plain, remapped = self._best(kernel, plain._replace(remap=remap))
        coarsened = _why(self._outcome(kernel, plain._replace(remap=remap._replace(coarsening=(2, 1, 1)))))
        restricted = _why(self._outcome(kernel, plain._replace(remap=None, assumes=_ANY._replace(disjoint=True))))
        grouped = "the driver chooses its group"
        if size and _why(remapped):
            whole = Copy(kernel.name, _ANY._replace(size=size), Remap(size, (2, 1, 1), whole_groups=True))
            plain, outcome = self._best(kernel, whole)
            grouped = _why(outcome) or self._doubt or self._divergence(kernel, size)
        reads_group = any(copy.remap and copy.remap.reads_group for copy in remapped.copies)
        has_loops = not copied and bool(innermost_loops(definition))
        steps = copied, _why(remapped), coarsened, restricted, reads_group, has_loops
        hashes = fingerprint(definition), contents(definition)
        return Traits(*steps, *hashes, grouped, plain.is_proved, bool(global_pointers(definition)))

    def _best(self, kernel: Kernel, copy: Copy) -> tuple[Copy, Outcome]:
        """The exact program's proof comes first, since the dispatcher may doubt gen's at a build."""
        proved = copy._replace(is_proved=True)
        if self._doubt or _why(outcome := self._outcome(kernel, proved)):
            return copy, self._outcome(kernel, copy)
        return proved, outcome

    def _divergence(self, kernel: Kernel, size: Size) -> str:
        try:
            check_convergence(reached(self._library.definitions[kernel], self._main, self._library.uses), size)
        except Hazard as hazard:
            return str(hazard)
        return ""

    def text(self, kernel: Kernel, copies: Sequence[Copy]) -> Text:
        """A copy that is not valid by construction is left out."""
        return self._text({kernel: copies})

    def alone(self, kernel: Kernel, text: Text) -> Text:
        """`text` with the bodies of other kernels emptied, which makes a large program many times quicker to build."""
        own = self._library.definitions[kernel].source
        source, outlines = text.source.decode("latin-1"), [each.outline for each in self._main.included]
        mentions = Counter(word for each in outlines for s in each.statements for word in set(s.words.split()))
        mentions.update(word for each in outlines for m in each.macros for word in lex.words(m.body).split())
        for other in self._library.kernels:
            definition = self._library.definitions[other]
            if other.name == kernel.name or definition.source is not own or len(definition.opens) != 1:
                continue
            start, end = definition.opens[0], definition.own_span[1]
            body, directives = own.text[start:end], [d for d in definition.directives if start < d.start < end]
            is_called = mentions[other.name] > len(self.definitions(other.name))
            if not (is_called or definition.expansions or source.count(body) != 1):
                kept = (own.text[d.start : d.end] for d in directives if d.keyword not in ("pragma", "include"))
                lines = "".join(f"\n{line}" for line in kept)
                source = source.replace(body, "{" + lines + "\n" * (body.count("\n") - lines.count("\n")) + "}")
        return text._replace(source=source.encode("latin-1"))

    def _probes(self, name: str) -> dict[Kernel, Copy]:
        return {k: Copy(name, _ANY._replace(program=str(n))) for n, k in enumerate(self.definitions(name))}

    def _outcome(self, kernel: Kernel, copy: Copy) -> Outcome:
        specializer = Specializer(self._library, main=self._main)
        outcome = specializer.add(kernel, [copy])
        own = self._library.definitions[kernel].source
        if any(d.source is not own and each.clones for d, each in specializer.additions.items()):
            return Outcome(untuned=((copy, "a helper in another file asks which work-item it is"),))
        return outcome

    def _text(self, requests: Mapping[Kernel, Sequence[Copy]]) -> Text:
        specializer = Specializer(self._library, main=self._main)
        made = [copy for kernel, copies in requests.items() for copy in specializer.add(kernel, copies).copies]
        source = self._library.definitions[next(iter(requests))].source
        own = [lay_out(d, additions) for d, additions in specializer.additions.items() if d.source is source]
        macros = {f"CLSPEC_EXACT_{copy.assumes.program}" for copy in made} | {c.proof for c in made if c.proof}
        return Text(Splicer(source).spliced(own).encode("latin-1"), "".join(f" -D{m}" for m in sorted(macros)))
