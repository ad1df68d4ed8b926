"""Works out the limit of each kernel in a file that can have one."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pycparser import c_ast

from clspec.ctext import lex
from clspec.kernels.definitions import Definition
from clspec.kernels.library import Library
from clspec.model import Kernel, Location, Size
from clspec.overruns import syntax, terms
from clspec.overruns.limit import PLENTY, Access, Limit, launch_values
from clspec.overruns.premises import BuildSurroundings
from clspec.overruns.results import Halving, Result
from clspec.overruns.slicing import sliced
from clspec.overruns.surroundings import Function
from clspec.overruns.terms import Leaf, Term
from clspec.overruns.tracer import SAMPLE_MACRO, Tracer

_MOST_TRIED = 48
_MOST_KEPT = 16
_MOST_NEEDS = 24
_SIZES: tuple[Size, ...] = ((1024, 1, 1), (32, 32, 1), (1, 1024, 1), (4, 4, 64), (64, 1, 1))
_ODD = 517


_sliced = lru_cache(maxsize=256)(sliced)


def _runs(kernel: Function) -> Iterator[Tracer]:
    """The first and the last work-item of a group, unless the first met no condition that could tell them apart."""
    first = Tracer(kernel, (1024, 1, 1), (0, 0, 0))
    first.run()
    yield first
    if any("id" in terms.kinds(each) or "size" in terms.kinds(each) for each in first.conditions):
        size: Size = (32, 32, 1) if ("id", 1) in first.asked else (1024, 1, 1)
        last = Tracer(kernel, size, (size[0] - 1, size[1] - 1, 0))
        last.run()
        yield last


def _reach(access: Access, macros: dict[Leaf, int]) -> list[int]:
    """An index that overruns, or -1, for each of some sample launches."""
    samples = {"argument": PLENTY, "bytes": 0, "macro": SAMPLE_MACRO}
    values = {leaf: samples[leaf[0]] for leaf in access.leaves if leaf[0] in samples}
    choices = [values | macros, values] if macros else [values]
    return [found[1] if (found := access.witness(size, each)) else -1 for each in choices for size in _SIZES]


def _kept(accesses: Iterable[Access], macros: dict[Leaf, int]) -> tuple[Access, ...]:
    """Those that overrun further than the earlier ones do."""
    tried: dict[tuple[Term, Term], list[set[Term]]] = {}
    furthest: dict[tuple[str, Term], list[int]] = {}
    kept: list[Access] = []
    budget = _MOST_TRIED
    for access in accesses:
        needs, earlier = set(access.needs), tried.setdefault((access.subscript, access.room), [])
        if budget and len(needs) <= _MOST_NEEDS and not any(each <= needs for each in earlier):
            earlier.append(needs)
            budget -= 1
            reach = _reach(access, macros)
            known = furthest.setdefault((access.array, access.room), [-1] * len(reach))
            if any(map(operator.gt, reach, known)):
                kept.append(access)
                if all(kind != "argument" for kind, _ in access.leaves):
                    known[:] = map(max, reach, known)
    return tuple(kept[:_MOST_KEPT])


def _is_parity(term: Term) -> bool:
    return isinstance(term, tuple) and term[::2] in (("&", 1), ("%", 2)) and terms.kinds(term) == {"size"}


def _halvings(kernel: Function, runs: Sequence[Tracer]) -> Iterator[Halving]:
    """An array that item 0 reads at half the size and at a quarter, rounded down, and not at the odd one out."""
    if any(_is_parity(step) for run in runs for each in run.conditions for step in terms.steps(each)):
        return
    for (array, line), indexes in runs[0].indexes.items():
        axes = []
        for axis in range(3):
            size = (_ODD if axis == 0 else 1, _ODD if axis == 1 else 1, _ODD if axis == 2 else 1)
            values = launch_values(size) | {("id", each): 0 for each in range(3)}
            read = {terms.evaluate(each, values) for each in indexes if ("size", axis) in terms.leaves(each)}
            if {_ODD // 2, _ODD // 4} <= read and _ODD - 1 not in read:
                axes.append(axis)
        if axes:
            yield Halving(array, Location(kernel.file, line), tuple(axes))


class _Traced(NamedTuple):
    accesses: tuple[Access, ...]
    halvings: tuple[Halving, ...]
    helpers: tuple[Function, ...]


def _trace(kernel: Function) -> _Traced:
    runs = list(_runs(kernel))
    accesses = [access for run in runs for access in run.accesses]
    known = [macro for macro in map(kernel.around.open_macro, _macros(accesses)) if macro]
    kept = _kept(accesses, {("macro", each.name): each.value for each in known if each.value is not None})
    helpers = {id(each.tree): each for run in runs for each in run.entered[1:]}
    return _Traced(kept, tuple(_halvings(kernel, runs))[:1], tuple(helpers.values()))


def _macros(accesses: Iterable[Access]) -> set[str]:
    return {str(name) for access in accesses for kind, name in access.leaves if kind == "macro"}


def _meanings(text: str, around: BuildSurroundings) -> Iterator[object]:
    """All that a trace of the text can learn from the code around it, but for helpers."""
    for word in sorted(lex.words(text).split()):
        declared = [source.text[slice(*span)] for source, span, _ in around.declarations(word)]
        if declared or around.open_macro(word):
            yield word, around.constant(word), bool(around.open_macro(word)), *declared


def _carried_over(traced: _Traced, around: BuildSurroundings) -> _Traced | None:
    """The trace with this kernel's own helpers, if they are those that it followed."""

    def traits(helper: Function) -> object:
        opened = set(filter(helper.around.open_macro, helper.words))
        return helper.tree, helper.assumed, opened, [source.text for source in helper.definition.source.included]

    helpers = tuple(filter(None, (around.helper(each.tree.decl.name, is_fed=True) for each in traced.helpers)))
    return traced._replace(helpers=helpers) if list(map(traits, helpers)) == list(map(traits, traced.helpers)) else None


class Search:
    """Kernels that are left with the same text are traced once, as those of a family or of similar programs are."""

    def __init__(self) -> None:
        self._traced: dict[object, _Traced] = {}

    def _result(self, definition: Definition, around: BuildSurroundings, name: str) -> Result | None:
        whole, words = around.expanded(definition)
        text = (whole or "").lstrip("\n")
        above = len(whole or "") - len(text)
        part = _sliced(text, name)
        if not part or not isinstance(tree := syntax.parse(part.text), c_ast.FuncDef):
            return None
        lines, levers = [above + line for line in part.lines], around.assumed(definition)
        assumed = {number: levers[line] for number, line in enumerate(lines, 1) if line in levers}
        kernel = Function(tree, definition, words, assumed, around)
        key = (part.text, tuple(assumed), *_meanings(part.text, around))
        known = self._traced.get(key)
        traced = self._traced[key] = (known and _carried_over(known, around)) or _trace(kernel)

        def place(where: Location) -> Location:
            return Location(kernel.file, lines[where.line - 1])

        accesses = tuple(each._replace(where=place(each.where)) for each in traced.accesses)
        halvings = tuple(each._replace(where=place(each.where)) for each in traced.halvings)
        premises = around.premises([kernel, *traced.helpers], _macros(accesses)) if accesses else None
        return Result(Limit(accesses, premises) if premises else None, halvings)

    def of(self, library: Library, kernels: Iterable[Kernel]) -> dict[Kernel, Result]:
        found, surroundings = {}, {}
        for kernel in kernels:
            definition = library.definitions[kernel]
            if definition.source not in surroundings:
                surroundings[definition.source] = BuildSurroundings(definition.source, library)
            result = self._result(definition, surroundings[definition.source], kernel.name)
            if result and any(result):
                found[kernel] = result
        return found
