"""Works out which definitions must be copied or cloned to give each kernel the copies that the plan requests."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import lru_cache
from typing import TYPE_CHECKING

from clspec.ctext import lex
from clspec.kernels import keys
from clspec.kernels.definitions import Definition
from clspec.kernels.libraries import Libraries
from clspec.kernels.library import Library
from clspec.kernels.scope import Source
from clspec.model import Copy, Kernel, Remap, Size, SourceFile
from clspec.specialize.additions import Additions, FileAdditions, ItemClone, Outcome, Redirect, Sized, Special
from clspec.specialize.builtins import COARSENED_FUNCTIONS, PADDED_FUNCTIONS
from clspec.specialize.folding import FOLDED, Folding, clone_subject
from clspec.specialize.hazards import Hazard, Subject, examine
from clspec.specialize.pointers import may_load_pointers
from clspec.specialize.proof import Clone, Proof
from clspec.workspace import Workspace

if TYPE_CHECKING:
    from clspec.specialize.exact import ExactProof

# A proof that no known launch needs is not worth the time to follow a kernel through headers larger than this.
_MAX_HEADER_BYTES = 256 << 10


@lru_cache(maxsize=1)
def _header_bytes(source: Source) -> int:
    return sum(other.file.size for other in source.included if other is not source)


def _answered(remap: Remap | None) -> Set[str]:
    """The work-item functions that a copy answers itself."""
    return frozenset() if not remap else COARSENED_FUNCTIONS if remap.is_coarsened else PADDED_FUNCTIONS


def _completed(copy: Copy, reads_group: bool) -> Copy:
    if not copy.remap:
        return copy
    remap = copy.remap._replace(reads_group=reads_group or copy.remap.whole_groups)
    cannot_be_padded = reads_group and copy.need in ("padding", "optional")
    return copy._replace(remap=remap, need="on-demand" if cannot_be_padded else copy.need)


def _check_unchanged(subject: Subject, redirects: Sequence[Redirect]) -> None:
    if changed := subject.footprint.changed.keys() & {redirect.name for redirect in redirects}:
        raise Hazard(f"it redefines {min(changed)}")
    if redirects:
        _check_unprinted(subject)


def _check_unprinted(subject: Subject) -> None:
    if subject.footprint.prints_code:
        raise Hazard("it may print its own code, which differs in a copy")


class Specializer:
    def __init__(self, library: Library, *, main: Source | None = None) -> None:
        """With `main`, the library is one build of that source, with all of its files and options."""
        self._main = main
        self.additions: dict[Definition, Additions] = {}
        self._library, self._uses = library, library.uses
        self._subjects: dict[Definition, Subject] = {}
        self._proofs: dict[tuple[Definition, bool], Proof] = {}
        self._folding = Folding(library.uses)

    def add(self, kernel: Kernel, requests: Sequence[Copy]) -> Outcome:
        definition = self._library.definitions[kernel]
        level = sum(copy.need == "optional" for copy in requests if copy.is_plain) or 1
        sizes = {c.size: level * (c.need == "optional") for c in requests if c.is_plain and c.size}
        try:
            if sizes:
                self._add_sizes(definition, sizes, kernel.name)
        except Hazard as hazard:
            return Outcome(skipped=str(hazard))
        copies, not_remapped, untuned = [], "", []
        for copy in requests:
            try:
                if not copy.is_plain:
                    copies.append(self._add_special(definition, copy))
            except Hazard as hazard:
                if copy.is_tuned:
                    untuned.append((copy, str(hazard)))
                else:
                    not_remapped = str(hazard)
        return Outcome(tuple(copies), "", not_remapped, tuple(untuned))

    def _proof(self, definition: Definition, copy: Copy) -> Proof:
        """A tuned copy's proof may rest on options that gen does not know: the dispatcher then settles them."""
        if copy.need == "on-demand" and _header_bytes(definition.source) > _MAX_HEADER_BYTES:
            raise Hazard(f"its file includes over {_MAX_HEADER_BYTES >> 10} KiB, so gen tries only with `guard = true`")
        key = definition, bool(copy.remap and copy.remap.whole_groups)
        if key not in self._proofs:
            self._proofs[key] = Proof(definition, self._uses, key[1])
        proof = self._proofs[key]
        if proof.doubt and not copy.is_tuned:
            raise Hazard(proof.doubt)
        if proof.unknown_call and self._main:
            raise Hazard(proof.unknown_call)
        return proof

    def _add_sizes(self, definition: Definition, levels: Mapping[Size, int], name: str) -> None:
        own = self._subject(definition)
        for size, level in levels.items():
            self._additions(own).add_size(size, Sized(level, (name,)))
        self._add_folded_helpers(own, levels)

    def _add_folded_helpers(self, kernel: Subject, levels: Mapping[Size, int]) -> None:
        callers = [kernel]
        for caller in callers:
            for helper in self._additions(caller).helpers:
                for clone in self._folding.clones(caller.definition.source, helper):
                    if sum(self._additions(clone).add_size(size, Sized(level)) for size, level in levels.items()):
                        callers.append(clone)

    def _add_special(self, definition: Definition, copy: Copy) -> Copy:
        """Returns the copy with what its proof adds to it."""
        if copy.is_tuned:
            _check_unprinted(self._subject(definition))
        if not (copy.remap or copy.assumes.disjoint or copy.assumes.null):  # With no size, a copy may get other groups.
            self._add_unproved(definition, copy)
            return copy
        if copy.is_proved:
            return self._add_proved(definition, copy)
        proof = self._proof(definition, copy)
        self._check(definition, copy, proof)
        copy = _completed(copy, proof.reads_group)._replace(proof=proof.switch)
        redirects, clones = proof.clones(_answered(copy.remap))
        self._check_body(definition, redirects)
        self._add_item_clones(clones, proof.switch)
        additions = self._additions(self._subject(definition))
        additions.specials.append(Special(copy, redirects))
        additions.premises[proof.switch] = proof.premises
        return copy

    def _add_proved(self, definition: Definition, copy: Copy) -> Copy:
        """No helper of it asks which work-item it is, so answering every function in its body is enough."""
        if not all(declarator.parameters for declarator in definition.declarators):
            raise Hazard("a macro holds its parameter list")
        conditions = (d.text for d in definition.directives if d.keyword.startswith(("if", "elif")))
        if tested := COARSENED_FUNCTIONS.intersection(lex.words(" ".join(conditions)).split()):
            raise Hazard(f"it tests whether {min(tested)} is a macro")
        if self._main:
            from clspec.specialize.exact import ExactProof  # gen starts sooner without it.

            proof = ExactProof(definition, self._main, self._uses, bool(copy.remap and copy.remap.whole_groups))
            self._check(definition, copy, proof)
            copy = _completed(copy, proof.reads_group)
        redirects = tuple(map(Redirect, sorted(_answered(copy.remap))))
        self._check_body(definition, redirects)
        self._additions(self._subject(definition)).specials.append(Special(copy, redirects))
        return copy

    def _add_unproved(self, definition: Definition, copy: Copy) -> None:
        """A tuned copy that runs as the original does, and so rests on no proof."""
        if definition.is_renamed:
            raise Hazard("a macro makes it")
        if copy.size:
            self._add_folded_helpers(self._subject(definition), {copy.size: 0})
        self._additions(self._subject(definition)).specials.append(Special(copy, ()))

    def _add_item_clones(self, clones: Sequence[Clone], switch: str) -> None:
        helpers = [clone_subject(c.definition, c.definition.functions[0].name, self._uses) for c in clones]
        for helper, clone in zip(helpers, clones, strict=True):
            _check_unchanged(helper, clone.redirects)
        for helper, clone in zip(helpers, clones, strict=True):
            self._additions(helper).add_clone(ItemClone(clone.suffix, clone.redirects, (switch,)))

    def _check_body(self, definition: Definition, redirects: Sequence[Redirect]) -> None:
        """Whether code can be put before it, and these calls in it can be redirected."""
        if definition.is_renamed:
            raise Hazard("a macro makes its name")
        own = self._subject(definition)
        if own.footprint.has_opening_pragma and self._uses.mentions(
            definition.source, lex.words(definition.body).split(), ("constant", "__constant", "local", "__local")
        ):
            raise Hazard("its body has both a pragma that must come first and __constant or __local")
        _check_unchanged(own, redirects)

    def _check(self, definition: Definition, copy: Copy, proof: "Proof | ExactProof") -> None:
        """Whether the copy's steps are valid for a kernel of which this is known."""
        if copy.is_tuned and proof.reads_group and not copy.size:
            raise Hazard("it reads its group, whose size the driver chooses")
        # With a loop it may be a lock, which can hang in other groups than the application's.
        may_wait = copy.remap and (copy.remap.is_coarsened or proof.has_loop)
        if (may_wait or copy.assumes.disjoint) and proof.uses_atomic_result:
            raise Hazard("it uses the result of an atomic operation")
        source, macros = definition.source, self._uses.macros
        if copy.assumes.disjoint and may_load_pointers(tuple(proof.code), source, macros, self._main):
            raise Hazard("it may load a pointer from memory")

    def _subject(self, definition: Definition) -> Subject:
        if definition not in self._subjects:
            self._subjects[definition] = Subject(definition, examine(definition, self._uses))
        return self._subjects[definition]

    def _additions(self, subject: Subject) -> Additions:
        definition, footprint = subject
        if definition not in self.additions:
            source, start = definition.source, definition.span[0]
            mentioned = self._uses.mentions(source, footprint.words, (*FOLDED, "enqueue_kernel"))
            # A child's block has a size of its own.
            folds = "enqueue_kernel" not in mentioned and not footprint.prints_code
            conditions = [d.text for d in definition.directives if d.keyword.startswith(("if", "elif"))]
            helpers = self._folding.helpers(subject) if folds else ()
            folded = sorted({"get_local_size", *mentioned}.intersection(FOLDED)) if folds else []
            tested = set(lex.words(" ".join(conditions)).split()) if conditions else set()
            self.additions[definition] = Additions(
                self._library.place(definition),
                sizes={},
                specials=[],
                clones={},
                premises={},
                helpers=helpers,
                folded=tuple(folded),
                tested=tuple(sorted(tested.intersection([*helpers, *folded]))),
                changed={name: None if at is None else at - start for name, at in footprint.changed.items()},
                included=tuple([word for included in footprint.included for word in keys.file_key(included)]),
                has_opening_pragma=footprint.has_opening_pragma,
                has_static=footprint.has_static,
            )
        return self.additions[definition]


def specialize(
    library: Libraries, requests: Mapping[Kernel, Sequence[Copy]], workspace: Workspace
) -> tuple[dict[Kernel, Outcome], dict[str, FileAdditions]]:
    """What came of each kernel's requests, and the additions by the name of the file that they go into."""
    by_file: dict[str, dict[Kernel, Sequence[Copy]]] = defaultdict(dict)
    for kernel, copies in requests.items():
        by_file[kernel.where.file][kernel] = copies

    def work(file: SourceFile) -> tuple[list[Outcome], list[Additions]]:
        specializer = Specializer(library.of(file.name))
        outcomes = [specializer.add(kernel, copies) for kernel, copies in by_file[file.name].items()]
        library.release(file.name)
        return outcomes, list(specializer.additions.values())

    files = [library.files[name] for name in by_file]
    wanted = [
        (library.of(name).context, [(k.name, k.where.line, c) for k, c in own.items()]) for name, own in by_file.items()
    ]
    results = workspace.each("additions", work, files, wanted, "forked")
    outcomes: dict[Kernel, Outcome] = {}
    merged: dict[str, FileAdditions] = defaultdict(lambda: FileAdditions({}, []))
    for file, key, (own, found) in zip(files, wanted, results, strict=True):
        outcomes.update(zip(by_file[file.name], own, strict=True))
        for additions in found:
            place = additions.place
            if known := merged[place[0]].additions.get(place):  # Kernels in several files can need one helper's clones.
                for size, sized in additions.sizes.items():
                    known.add_size(size, sized)
                for clone in additions.clones.values():
                    known.add_clone(clone)
            else:
                own_copy = additions._replace(sizes=additions.sizes.copy(), clones=additions.clones.copy())
                merged[place[0]].additions[place] = own_copy
        for name in {additions.place[0] for additions in found}:
            merged[name].key.append((file.name, file.stamp, key))
    return outcomes, dict(merged)
