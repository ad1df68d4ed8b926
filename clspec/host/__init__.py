"""Which kernel is launched at which sizes, and why."""

import sys
from collections.abc import Sequence
from functools import partial

from clspec import stamp
from clspec.host.crawl import Crawl
from clspec.host.findings import Findings
from clspec.host.index import Index
from clspec.host.solve.buffers import BUFFER_WORDS, Buffers
from clspec.host.solve.launches import Launches
from clspec.model import Allocation, HostFacts, Inputs, Kernel, Location
from clspec.sources import Tree
from clspec.workspace import Workspace

_STACK_DEPTH = 6000


def analyse(tree: Tree, kernels: Sequence[Kernel], inputs: Inputs, workspace: Workspace, thorough: bool) -> HostFacts:
    """`thorough` also looks for what only checks need: buffer sizes, and global sizes that no copy depends on."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_DEPTH))
    index = Index(tree, kernels, inputs)
    database = inputs.compile_commands and stamp.signature(inputs.compile_commands)
    names = [(kernel.name, kernel.where.file) for kernel in kernels]
    crawl = Crawl(index, workspace, (inputs._replace(jobs=0), database, thorough, names))
    outcomes = crawl.answer("launches", partial(Launches, thorough=thorough), index.launchers.files())
    findings = Findings(crawl.lines)
    launches = findings.launches(outcomes)
    creating = {name for word in BUFFER_WORDS for name in index.files_with(word)} if thorough else ()
    buffers = crawl.answer("buffers", Buffers, creating)
    allocations = sorted({Allocation(Location(*at), size, host_pinned) for at, size, host_pinned in buffers})
    diagnostics = (*findings.diagnostics, *sorted(crawl.diagnostics))
    return HostFacts(tuple(launches), tuple(allocations), diagnostics, tuple(sorted(crawl.consulted)))
