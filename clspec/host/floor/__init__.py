"""Likely kernels and sizes, from text alone, for the sites that the interpreter leaves without them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

from clspec.host.budget import collect
from clspec.host.floor.arguments import Arguments, launch_in
from clspec.host.floor.likely import Kernels
from clspec.host.floor.pairs import MANY_KERNELS, MAX_SIZES, Pair, Search, most_specific, size_of
from clspec.host.floor.tracing import Place, Sources
from clspec.host.index import Index
from clspec.host.nodes import At
from clspec.host.solve.launches import UNCALLED, Gap, Outcome
from clspec.host.solve.worlds import MAX_LIKELY
from clspec.kernels.includes import nearest
from clspec.model import items

T = TypeVar("T")
_SHARE = 26  # the sites together may take the tree's budget divided by this, in steps that cost more
_LEAST_STEPS = 3000
_FIRST_STEPS = 128  # for each site. Those that need more divide the share.
_MANY_FILES = 3
_MAX_SHARING = 4  # sites that get one spare kernel
_MAX_NAMING_FILES = 8
_MAX_TEXTS = 400  # that are kept from one site to the next


class Answer(NamedTuple):
    pairs: Sequence[Pair] = ()
    is_short: bool = False  # more steps may find more
    indexed: Sequence[str] = ()  # see `Search.indexed`
    steps: int = 0
    received: Sequence[str] = ()  # see `Search.received`

    @property
    def kernels(self) -> set[str]:
        return {pair.kernel for pair in self.pairs if pair.kernel}


def _lacking(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Those of one site that have no kernel, a kernel with no size, or a size from callers that were not followed."""
    live = [one for one in outcomes if not one.is_uncalled] or outcomes
    sized = {one.kernel for one in live if (items(one.size) <= MAX_LIKELY if one.size else not one.size_gap)} - {None}
    wanting = (one for one in live if one.kernel not in sized or (one.size_gap and one.size_gap.is_given))
    return [one for one in wanting if one.size_gap != UNCALLED]


class Floor:
    def __init__(self, index: Index) -> None:
        self.sources, self._steps = Sources(index), max(_LEAST_STEPS, index.memo.budget.total // _SHARE)

    def likely(self, site: At, steps: int) -> Answer:
        return self._replayed(site, steps, partial(self._likely, site, steps))

    def _replayed(self, site: At, question: object, work: Callable[[], T]) -> T:
        index = self.sources.index
        if len(self.sources.texts) > _MAX_TEXTS:
            del self.sources
            collect()
            self.sources = Sources(index)
        with index.memo.budget.share(1):  # It takes none of the interpreter's steps.
            return index.memo.replayed((site, index.line(site), question), work)

    def _launch(self, site: At) -> tuple[Arguments, Place] | None:
        text = self.sources.text(site[0])
        return launch_in(self.sources, Place(text, text.lines.offset(site[1])), text.lines.offset(site[1] + 1))

    def _named(self, outcome: Outcome) -> list[Outcome]:
        """A run may know the size that some calls give, and the text the kernel that they give."""
        site, *calls = outcome.chain

        def work() -> list[str]:
            return Search(self.sources, _FIRST_STEPS).through(*found, calls) if (found := self._launch(site)) else []

        is_asked = calls and not outcome.kernel and not outcome.is_uncalled and (outcome.size or not outcome.size_gap)
        names = self._replayed(site, tuple(calls), work) if is_asked else ()
        return [outcome._replace(kernel=name) for name in names] or [outcome]

    def _likely(self, site: At, steps: int) -> Answer:
        search, found = Search(self.sources, steps), self._launch(site)
        if not found:
            return Answer()
        indexed = Search(self.sources, _FIRST_STEPS).indexed(*found)
        pairs = most_specific(list(dict.fromkeys((*search.chained(*found), *search.pairs(*found)))))
        received = search.received(*found)
        return Answer(pairs, search.steps_left <= 0, indexed, steps - search.steps_left, received)

    def completed(self, outcomes: Sequence[Outcome]) -> Iterator[Outcome]:
        """Every outcome that is added or changed has a gap."""
        sites: dict[At, list[Outcome]] = defaultdict(list)
        outcomes = [named for one in outcomes for named in self._named(one)]
        for one in outcomes:
            sites[one.chain[0]].append(one)
        lacking = {site: found for site, listed in sites.items() if (found := _lacking(listed))}
        asked = (site for site, listed in sites.items() if site in lacking or len({one.kernel for one in listed}) > 2)
        answers = {site: self.likely(site, _FIRST_STEPS) for site in asked}
        is_open = {site: any(one.kernel_gap or one.size_gap for one in sites[site]) for site in answers}
        self._finish(answers, [site for site, one in answers.items() if one.is_short and is_open[site]])
        named = {one.kernel for one in outcomes}
        unnamed = {site: answers[site] for site in lacking if not all(o.kernel or o.is_uncalled for o in lacking[site])}
        needy = [site for site, one in unnamed.items() if one.is_short or not 0 < len(one.kernels) < MANY_KERNELS]
        taken = named.union(*(answers[site].kernels for site in lacking))
        answers |= self._quoted_before(taken, unnamed)
        spare = self._spare(taken.union(*(answers[site].kernels for site in unnamed)), needy) if needy else {}
        shared = _sharing({site: {each.kernel for each in sites[site]} | one.kernels for site, one in answers.items()})
        for site, listed in sites.items():
            answer, wanting = answers.get(site, Answer()), dict.fromkeys(lacking.get(site, ()))
            sizes = list(dict.fromkeys(pair.local for pair in answer.pairs))
            meant = answer.indexed or (answer.received if is_open.get(site) else ())
            meant = meant or (self._own(site, answer) if site in shared else ())
            names = [name for name in meant or spare.get(site, ()) if name not in answer.kernels]
            more = [Pair(name, sizes[0] if len(sizes) == 1 else None) for name in names]
            found = [one for one in listed if one not in wanting]
            found += _filled(
                list(wanting), [*answer.pairs, *more], {one.kernel for one in listed}, named.difference(meant)
            )
            own = [one for one in found if one.kernel in meant]
            gap = Gap("which of several kernels a variable holds", site)
            yield from (one._replace(kernel_gap=gap) for one in own) if 0 < len(own) < len(found) else found

    def _own(self, site: At, answer: Answer) -> list[str]:
        """The kernels that its file names."""
        quoted = self.sources.quoted(site[0]) & self.sources.index.kernels.keys()
        return sorted(quoted if len(answer.kernels) >= MANY_KERNELS else (answer.kernels & quoted) or quoted)

    def _finish(self, answers: dict[At, Answer], short: Sequence[At]) -> None:
        """The sites that need more steps divide the share. What one leaves over goes to the others."""
        given, left = _FIRST_STEPS, self._steps
        while short and (steps := 1 << (max(0, left) // len(short)).bit_length()) > given:
            answers |= {site: self.likely(site, steps) for site in short}
            left -= sum(answers[site].steps for site in short if not answers[site].is_short)
            given, short = steps, [site for site in short if answers[site].is_short]

    def _quoted_before(self, taken: Set[str | None], answers: dict[At, Answer]) -> dict[At, Answer]:
        """A function may choose the kernel by its name, and launch what a global then holds.

        The name counts if no site launches it, and the site's own answer has none that the function quotes.
        """
        index, found = self.sources.index, {}
        for site, answer in answers.items():
            if all(name in taken or name not in index.kernels for name in self.sources.quoted(site[0])):
                continue
            text = self.sources.text(site[0])
            end = text.lines.offset(site[1])
            scope = text.scope_at(end)
            names = list(Kernels(self.sources, 0).quoted(text, scope, 0, end)) if scope else []
            if names and names[-1] not in taken and answer.kernels.isdisjoint(names):
                pairs = [pair._replace(kernel=names[-1]) for pair in answer.pairs] or [Pair(names[-1], None)]
                kept = answer.pairs if answer.kernels else ()
                found[site] = answer._replace(pairs=list(dict.fromkeys((*kept, *pairs))))
        return found

    def _spare(self, named: Set[str | None], sites: Sequence[At]) -> dict[At, list[str]]:
        """The kernels that host code names and no site launches go to the nearest sites that lack theirs."""
        index, found = self.sources.index, defaultdict(list)
        for name in (name for name in index.kernels if name not in named):
            files = islice(index.files_with(name), _MAX_NAMING_FILES)
            homes, holders = [file for file in files if name in self.sources.quoted(file)], [file for file, _ in sites]
            near = set(homes).intersection(holders) or set(nearest(homes[0], holders) if homes else ())
            for site in listed if len(listed := [one for one in sites if one[0] in near]) <= _MAX_SHARING else ():
                found[site].append(name)
        return found


def _sharing(kernels: Mapping[At, Set[str | None]]) -> set[At]:
    """Those that seem to launch the same kernels as the sites of many other files, since one function makes all."""
    files = Counter(name for _, name in {(site[0], name) for site, names in kernels.items() for name in names})
    common = {name for name, count in files.items() if count >= _MANY_FILES}
    return {site for site, names in kernels.items() if len(names & common) >= MANY_KERNELS}


def _fresh(gap: Gap | None, likely: Set[str], here: Set[str | None], anywhere: Set[str | None]) -> Sequence[str | None]:
    """The kernels that take the place of one that is not known."""
    if (gap and gap.is_given) or here == {None}:
        return sorted(likely - here)
    known = sorted(filter(None, here))
    return sorted((likely - anywhere) or (likely & here if len(likely) < MANY_KERNELS else ())) or known * (
        len(known) == 1
    )


def _filled(
    lacking: Sequence[Outcome], pairs: Sequence[Pair], here: Set[str | None], anywhere: Set[str | None]
) -> Iterator[Outcome]:
    """`here` and `anywhere` hold the kernels that the interpreter found at this site and at any."""
    by_kernel = defaultdict(list)
    for pair in pairs:
        by_kernel[pair.kernel].append(pair)
    likely, done = set(filter(None, by_kernel)), set[str | None]()
    unnamed = [one for one in lacking if not one.kernel]
    is_clear = len({one.size for one in unnamed}) <= MAX_SIZES
    shortest = min((len(one.chain) for one in unnamed if one.size), default=0)
    usual = {one.size: Pair(None, one.size, one.trail) for one in unnamed if one.size and len(one.chain) == shortest}
    defaults = list(usual.values()) if len(usual) <= MAX_SIZES and not is_clear else []  # the wrapper's own sizes

    def fits(one: Outcome, kernel: str | None) -> bool:
        """False if the text pairs the kernel with other sizes, one of which the site is sure to get."""
        own = {size_of(pair.local) if pair.local else None for pair in by_kernel[kernel] if pair.local is not None}
        return not own or one.size in own or not any(other.size_gap or other.size in own for other in unnamed)

    # The calls that lead to a launch do not tell the likely kernels apart.
    for one in {one if one.kernel else one._replace(chain=one.chain[:1], trail=()): one for one in lacking}.values():
        kernels = [one.kernel] if one.kernel else _fresh(one.kernel_gap, likely, here, anywhere) or [None]
        if not one.size_gap and (is_clear or kernels == [one.kernel]):
            yield from (one._replace(kernel=kernel) for kernel in kernels if one.kernel or fits(one, kernel))
            continue
        yield from [one] * (not is_clear or kernels == [one.kernel])
        gap = one.size_gap or one.kernel_gap
        for kernel in kernels:
            base = one._replace(kernel=kernel, size=one.size if is_clear else None, whole=None, size_gap=gap)
            yield from [base] * (kernel != one.kernel)
            own = by_kernel.get(kernel) or by_kernel[None]
            own = own if one.kernel or any(pair.local is not None for pair in own) else defaults
            for _, local, trail, _ in () if kernel in done else own:
                if local is not None:
                    size = size_of(local) if local else None
                    yield base._replace(size=size, size_gap=size and gap, trail=trail, divides=False)
            done.add(kernel)
