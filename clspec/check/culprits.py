"""Finds the copies that break a build whose originals are sound, and says how to do without them."""

from collections.abc import Callable, Collection, Sequence

from clspec.advice import Advisor
from clspec.check import wording
from clspec.model import Copy, Diagnostic, Entry, items, label
from clspec.pipeline import Project
from clspec.specialize.additions import Additions

_MOST_BUILDS = 32


def with_only(project: Project, copies: Collection[Copy]) -> Project:
    """The project with these copies and no others. Helpers keep their clones, which no other copy then calls."""
    names, sized = {copy.name for copy in copies}, {(copy.kernel, copy.size) for copy in copies if copy.is_plain}

    def reduced(additions: Additions) -> Additions:
        definition = project.library.at(additions.place)
        if not definition.is_kernel:
            return additions
        sizes = {}
        for size, each in additions.sizes.items():
            wanted = each.kernels or [function.name for function in definition.functions]
            if kernels := tuple(name for name in wanted if (name, size) in sized):
                sizes[size] = each._replace(kernels=kernels) if each.kernels else each
        return additions._replace(sizes=sizes, specials=[s for s in additions.specials if s.copy.name in names])

    files = {
        name: file._replace(additions={place: reduced(each) for place, each in file.additions.items()})
        for name, file in project.additions.items()
    }
    return project._replace(additions=files)


def find(entries: Sequence[Entry], fails: Callable[[list[Copy]], bool]) -> list[Copy]:
    """The copies that fail by themselves, by bisection, given that all of them fail together. The largest go first."""
    copies = list(dict.fromkeys(copy for entry in entries for copy in entry.copies))
    copies.sort(key=lambda copy: -items(copy.size) if copy.size else 0)
    culprits, pending, builds = [], [copies], 0
    while pending and builds < _MOST_BUILDS:
        group = pending.pop()
        builds += 1
        if len(group) < len(copies) and not fails(group):
            continue
        if len(group) == 1:
            culprits += group
        else:
            pending += [group[len(group) // 2 :], group[: len(group) // 2]]
    return culprits


def _described(copy: Copy) -> str:
    if copy.is_plain and copy.size:
        return f"the copy of '{copy.kernel}' for {label(copy.size)}"
    return f"the {'tuned' if copy.is_tuned else 'remapped'} copy of '{copy.kernel}'"


def _advice(culprits: Sequence[Copy], entries: Sequence[Entry], advisor: Advisor) -> str:
    if all(copy.is_tuned for copy in culprits):
        return f"remove {wording.listed(sorted({repr(copy.kernel) for copy in culprits}))} from the tuning file"
    sizes = {items(copy.size) for entry in entries for copy in entry.copies if copy.size and copy not in culprits}
    broken = [items(copy.size) if copy.size and copy.is_plain else 0 for copy in culprits]
    if sizes and min(broken) > max(sizes):
        return advisor.top_setting("max_size", min(broken) - 1)
    unfit = {copy.kernel for copy in culprits if copy.is_plain or copy.is_tuned}
    return "\n  and ".join(
        advisor.kernel_setting(name, "skip", True) if name in unfit else advisor.kernel_setting(name, "guard", False)
        for name in sorted({copy.kernel for copy in culprits})
    )


def blamed(found: Diagnostic, culprits: Sequence[Copy], entries: Sequence[Entry], advisor: Advisor) -> Diagnostic:
    """Adds to the finding about a build that works only without its copies."""
    effect = "until then the dispatcher builds this program again with no copies at all"
    if not culprits:
        largest = max(entries, key=lambda entry: len(entry.copies)).kernel.name
        fix = f"make fewer copies; for example, {advisor.kernel_setting(largest, 'skip', True)}"
        return found._replace(notes=("no copy was found to fail by itself", effect), fix=fix)
    first = next(entry.kernel for entry in entries if culprits[0] in entry.copies)
    verb = "breaks" if len(culprits) == 1 else "each break"
    return found._replace(
        where=found.where if found.where.line else first.where,
        message=f"{wording.listed(map(_described, culprits))} {verb} the build: {found.message}",
        notes=(effect,),
        kernel=first.name,
        fix=_advice(culprits, entries, advisor),
    )
