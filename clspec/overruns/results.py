"""The stage before the plan: each kernel's limit, and what follows from it for the sizes that are known."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple

from clspec.diagnostics import Lines, unsilenced
from clspec.kernels.includes import quoted_name
from clspec.kernels.libraries import Libraries
from clspec.kernels.library import Library
from clspec.kernels.scope import Source
from clspec.local_arguments import LocalArguments
from clspec.model import Diagnostic, Entry, Kernel, Location, Plan, Size, SourceFile, items, label
from clspec.overruns import terms
from clspec.overruns.limit import PLENTY, Access, Limit
from clspec.overruns.terms import Leaf
from clspec.workspace import Workspace

if TYPE_CHECKING:
    from clspec.overruns.search import Search

CODE = "local-overrun"

_LOCAL = ("local", "__local")
_FIRST_WORD = re.compile(r"\w*")


class Halving(NamedTuple):
    """A reduction that halves the local size, rounding down."""

    array: str
    where: Location
    axes: tuple[int, ...]


class Result(NamedTuple):
    limit: Limit | None
    halvings: tuple[Halving, ...]


class _Hit(NamedTuple):
    access: Access
    size: Size
    item: Size
    subscript: int
    values: dict[Leaf, int]


def _needs_unknown_options(source: Source, library: Library) -> bool:
    """Whether it includes through a macro that only its build defines. Then no build has the macros that gen knows."""
    computed = (each.text for each in source.outline.directives if each.keyword == "include" and not each.dead)
    words = (_FIRST_WORD.match(text) for text in computed if not quoted_name(text))
    return any(word and word[0] not in library.macros for word in words)


def _candidates(library: Library, name: str, kernels: Sequence[Kernel]) -> list[Kernel]:
    if any(_needs_unknown_options(source, library) for source in library.by_file[name]):
        return []
    local = library.uses.leading_to(_LOCAL)
    definitions = ((kernel, library.definitions[kernel]) for kernel in kernels if not kernel.required)
    return [k for k, each in definitions if each.source.piece.form != "template" and not each.words.isdisjoint(local)]


def _search(libraries: Libraries, workspace: Workspace) -> dict[Kernel, Result]:
    by_file: dict[str, list[Kernel]] = defaultdict(list)
    for kernel in libraries.kernels:
        by_file[kernel.where.file].append(kernel)

    @cache
    def search() -> "Search":
        from clspec.overruns.search import Search

        return Search()

    def work(file: SourceFile) -> dict[Kernel, Result]:
        library = libraries.of(file.name)
        kernels = _candidates(library, file.name, by_file[file.name])
        return search().of(library, kernels) if kernels else {}

    files, keys = [libraries.files[name] for name in by_file], [libraries.of(name).context for name in by_file]
    return {
        kernel: result
        for part in workspace.each("limits", work, files, keys, "forked")
        for kernel, result in part.items()
    }


def _is_bounded_by_data(access: Access) -> bool:
    """Whether an argument is compared with the local id, as it is where the application passes the array's length."""
    return any({"id", "argument"} <= (kinds := terms.kinds(each)) and "offset" not in kinds for each in access.needs)


def _hits(limit: Limit, size: Size, local_bytes: Iterable[tuple[int, int]] = ()) -> Iterator[_Hit]:
    """Arguments are taken to be large, as they are where they count the data."""
    values: dict[Leaf, int] = {
        ("macro", each.name): each.value for each in limit.premises.macros if each.value is not None
    }
    values |= {("bytes", number): count for number, count in local_bytes}
    for access in limit.accesses:
        known = values | {leaf: PLENTY for leaf in access.leaves if leaf[0] == "argument"}
        if not _is_bounded_by_data(access) and (found := access.witness(size, known)):
            yield _Hit(access, size, *found, values)


def _is_static(access: Access) -> bool:
    return all(kind in ("id", "size", "macro") for kind, _ in access.leaves)


def _unsilenced(limits: dict[Kernel, Limit], plan: Plan, locate: Callable[[Location], Location]) -> dict[Kernel, Limit]:
    """Without the kernels for which the code is ignored, and the arrays at one of whose accesses it is."""

    def finding(kernel: Kernel, where: Location) -> Diagnostic:
        return Diagnostic(CODE, "warning", locate(where), "", (), kernel.name)

    places = ((k, where) for k, each in limits.items() for where in (k.where, *(a.where for a in each.accesses)))
    heard = set(unsilenced(starmap(finding, places), plan))
    found = {}
    for kernel, limit in limits.items():
        muted = {access.array for access in limit.accesses if finding(kernel, access.where) not in heard}
        accesses = tuple(access for access in limit.accesses if access.array not in muted)
        if accesses and finding(kernel, kernel.where) in heard:
            found[kernel] = limit._replace(accesses=accesses)
    return found


class Overruns:
    def __init__(
        self, libraries: Libraries, workspace: Workspace, plan: Plan, locate: Callable[[Location], Location]
    ) -> None:
        """`plan` has only the files and the config so far. They say where the code is ignored, which lifts a limit."""
        self._results = _search(libraries, workspace)
        self._lines = Lines(plan.files)
        self.limits = _unsilenced({k: each.limit for k, each in self._results.items() if each.limit}, plan, locate)

    def is_certain(self, kernel: Kernel, size: Size) -> bool:
        """Whether every launch at this size overruns, in every build. Any other case is left to the dispatcher."""
        limit = self.limits.get(kernel)
        return bool(limit and not limit.premises.lever and any(_is_static(hit.access) for hit in _hits(limit, size)))

    def findings(self, plan: Plan) -> Iterator[Diagnostic]:
        arguments = LocalArguments(plan)
        for entry in (entry for entry in plan.entries if entry.kernel in self._results):
            kernel = entry.kernel
            sizes = [size for size in entry.sizes if 0 < items(size) <= plan.config.max_size]
            sizes = [] if kernel.has_required else sorted(sizes, key=items)
            if limit := self.limits.get(kernel):
                is_sized = any(kind == "bytes" for access in limit.accesses for kind, _ in access.leaves)
                given = {size: arguments.at(entry, size) if is_sized else {} for size in sizes}
                hits = [hit for size in sizes for hit in _hits(limit, size, given[size].items())]
                for array in dict.fromkeys(hit.access.array for hit in hits):
                    yield self._overrun(entry, limit, [hit for hit in hits if hit.access.array == array])
            for halving in self._results[kernel].halvings:
                yield from _odd_sizes(kernel, halving, sizes)

    def _overrun(self, entry: Entry, limit: Limit, hits: Sequence[_Hit]) -> Diagnostic:
        access, size, item, index, values = hits[0]
        name, lever = entry.kernel.name, limit.premises.lever
        lengths = [terms.evaluate(each, values) for each in access.lengths]
        shape = "".join(f"[{length}]" for length in lengths)
        given = [f"the {values[leaf]:,} bytes of argument {leaf[1]}" for leaf in access.leaves if leaf[0] == "bytes"]
        what = f"{given[0]}, __local {access.array}" if given else f"__local {access.array}{shape}"
        message = f"'{name}' at {label(size)} overruns {what}: work-item {item} uses the index {index}"
        origin = next(origin for origin in entry.origins if origin.size == size)
        others = ", ".join(dict.fromkeys(label(hit.size) for hit in hits if hit.size != size))
        notes = (
            f"that size comes from the {origin.kind} at {origin.where.place}",
            others and f"also overrun at {others}",
            lever and f"that holds unless the build sets {lever}; pass its value with -D to be sure",
            "where the driver refuses a launch that overruns, it stays refused",
        )
        where = word_place(self._lines, access.where, access.word)
        return Diagnostic(CODE, "note" if lever else "warning", where, message, tuple(filter(None, notes)), name)


def word_place(lines: Lines, where: Location, word: str) -> Location:
    """The first `word` on a line, or the whole line if a macro hides it."""
    match = re.search(rb"\b%s\b" % word.encode("latin-1"), lines.at(where)) if word else None
    return where._replace(column=match.start() + 1, length=len(word)) if match else where


def _odd_sizes(kernel: Kernel, halving: Halving, sizes: Sequence[Size]) -> Iterator[Diagnostic]:
    if odd := [size for size in sizes if any(size[axis] & (size[axis] - 1) for axis in halving.axes)]:
        message = (
            f"'{kernel.name}' halves its local size to reduce __local {halving.array}, "
            f"which leaves items out at {', '.join(map(label, odd))}"
        )
        yield Diagnostic("reduction-odd-size", "warning", halving.where, message, (), kernel.name)
