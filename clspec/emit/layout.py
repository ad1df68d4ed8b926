"""Describes a definition and its additions without its text, so that definitions of one form share their recipes."""

from collections.abc import Iterator
from typing import NamedTuple

from clspec.kernels.definitions import Definition
from clspec.model import Size, Span
from clspec.specialize.additions import Additions, ItemClone, Sized, Special
from clspec.specialize.loops import unhinted_loops
from clspec.specialize.parameters import Pointer, global_pointers, local_pointers


class Layout(NamedTuple):
    """A place in the definition is a mark: an index into the sorted offsets that come with the layout."""

    last: int  # the mark of its end; 0 is that of its start
    helper: str  # its name if it is a helper
    name: Span | str  # the text that gives its name in every branch, or else its only name, or else nothing
    names: tuple[Span, ...]  # the text that gives its name in each branch
    renamed: tuple[str, ...]  # if there is no such text, the functions that it defines
    gaps: tuple[Span, ...]  # the code of other statements in it
    changed: tuple[tuple[str, Span | None], ...]  # the macros that it changes, and where it writes each name
    pointers: tuple[Pointer, ...]  # the `__local` parameters that a copy aligns
    buffers: tuple[Pointer, ...]  # the `__global` ones that it may
    lists: tuple[tuple[int | None, int], ...]  # the `)` of each parameter list, after its start if it is empty
    bodies: tuple[int, ...]  # just inside the `{` of each branch
    ends: tuple[int, ...]  # just before the `}` of each
    loops: tuple[tuple[int, bool], ...]  # those that a copy may unroll, and whether each is innermost
    shadowed: str  # its name, if a tuned copy has a parameter of that name
    # The rest is as in `Additions`, less the kernel's name where the text gives it.
    sizes: tuple[tuple[Size, Sized], ...]
    specials: tuple[Special, ...]
    clones: tuple[ItemClone, ...]
    helpers: tuple[str, ...]
    folded: tuple[str, ...]
    tested: tuple[str, ...]
    has_opening_pragma: bool
    has_static: bool


def _gaps(definition: Definition) -> Iterator[Span]:
    """The code of other statements in a definition's span. Their directives stay."""
    source, done = definition.source, 0
    for start, end in definition.strangers:
        start = max(start, done)
        for directive in source.outline.directives[source.directive_range(start, end)]:
            yield start, directive.start
            start = directive.end
        if start < end:
            yield start, end
        done = max(done, end)


def lay_out(definition: Definition, additions: Additions) -> tuple[Layout, list[int]]:
    """The layout, and the offset of each mark."""
    start, end = definition.span
    functions = list(dict.fromkeys([f.name for f in sorted(definition.functions, key=lambda f: f.is_kernel)]))
    is_kernel, is_renamed, name = definition.is_kernel, definition.is_renamed, definition.name_span
    names = [] if is_renamed else sorted({(d.first.start, d.last.end) for d in definition.declarators})
    gaps = list(_gaps(definition))
    changed = {
        macro: (start + at, start + at + len(macro)) for macro, at in additions.changed.items() if at is not None
    }
    specials = additions.specials
    is_aligned = is_kernel and (additions.sizes or specials) and not additions.has_opening_pragma
    pointers = local_pointers(definition) if is_aligned else []
    buffers = global_pointers(definition) if is_aligned and any(s.copy.assumes.aligned for s in specials) else []
    lists = sorted(definition.parameter_ends.items()) if specials or additions.clones else []
    bodies = [at + 1 for at in definition.opens] if pointers or specials or not is_kernel else []
    ends = sorted({statement.end - 1 for statement in definition.statements}) if specials else []
    loops = unhinted_loops(definition) if any(special.copy.unroll for special in specials) else {}

    places = [*names, *gaps, *changed.values(), *lists, *[pointer[:3] for pointer in pointers + buffers]]
    offsets = sorted({start, end, *bodies, *ends, *loops, *[at for place in places for at in place if at is not None]})
    mark = {offset: index for index, offset in enumerate(offsets)}

    def marked(span: Span) -> Span:
        return mark[span[0]], mark[span[1]]

    def all_marked(found: list[Pointer]) -> tuple[Pointer, ...]:
        return tuple([Pointer(mark[p.start], mark[p.type_end], mark[p.end], p.is_restrict) for p in found])

    layout = Layout(
        last=mark[end],
        helper="" if is_kernel else functions[0],
        name=marked(name) if name else functions[0] if len(functions) == 1 else "",
        names=tuple(map(marked, names)),
        renamed=tuple(functions) if is_renamed else (),
        gaps=tuple(map(marked, gaps)),
        changed=tuple([(macro, marked(changed[macro]) if macro in changed else None) for macro in additions.changed]),
        pointers=all_marked(pointers),
        buffers=all_marked(buffers),
        lists=tuple([(None if first is None else mark[first], mark[last]) for last, first in lists]),
        bodies=tuple([mark[at] for at in bodies]),
        ends=tuple([mark[at] for at in ends]),
        loops=tuple([(mark[at], is_innermost) for at, is_innermost in loops.items()]),
        shadowed=next((p.name for s in specials for p in s.copy.parameters if [p.name] == functions), ""),
        sizes=tuple([(size, s if is_renamed else Sized(s.level)) for size, s in sorted(additions.sizes.items())]),
        specials=tuple([special._replace(copy=special.copy._replace(kernel="")) for special in specials]),
        clones=tuple(sorted(additions.clones.values())),
        helpers=additions.helpers,
        folded=additions.folded,
        tested=additions.tested,
        has_opening_pragma=additions.has_opening_pragma,
        has_static=additions.has_static,
    )
    return layout, offsets
