"""Which kernel is launched at which sizes, and why."""

import sys
from collections.abc import Sequence

from clspec.host import findings
from clspec.host.form import Function
from clspec.host.index import Index
from clspec.host.solve.launches import Buffers, Launches, Outcome
from clspec.host.solve.shared import Shared
from clspec.model import Allocation, HostFacts, Inputs, Kernel, Location
from clspec.sources import Tree

_STACK_DEPTH = 6000


def analyse(tree: Tree, kernels: Sequence[Kernel], inputs: Inputs, thorough: bool) -> HostFacts:
    """`thorough` also looks for what only checks need: buffer sizes, and global sizes that no copy depends on."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_DEPTH))
    index = Index(tree, kernels, inputs)
    shared = Shared(index)
    question = Launches(shared, thorough)
    sites = [site for unit in index.launching() for site in unit.sites()]
    functions: dict[Function, None] = {function: None for _, holders in sites for function in holders}
    outcomes: list[Outcome] = []
    for function in functions:
        outcomes += shared.search.answer(question, function)
    reached = {outcome.chain[0] for outcome in outcomes}
    for at, holders in sites:
        if at and at not in reached and (not holders or any(function.is_damaged for function in holders)):
            outcomes.append(findings.unreached(at, "code that did not parse"))
    launches = findings.Findings(index).launches(outcomes)
    allocations = set()
    for function in index.creating_buffers() if thorough else ():
        for at, size, host_pinned in shared.search.answer(Buffers(shared), function):
            allocations.add(Allocation(Location(*at), size, host_pinned))
    diagnostics = [*findings.diagnostics(launches), *index.diagnostics]
    return HostFacts(tuple(launches), tuple(sorted(allocations)), tuple(diagnostics), tuple(index.finder.tried))
