"""Keeps the result of the host analysis, and what the next analysis can reuse after an edit."""

import gc
import os
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from clspec import stamp
from clspec.files import write_if_changed
from clspec.host.budget import total_steps
from clspec.model import HostFacts, Inputs, Kernel
from clspec.sources import Tree
from clspec.workspace import Workspace

if TYPE_CHECKING:
    from clspec.host.edits import History

_MANY_UNITS = 2000


class Kept(NamedTuple):
    facts: HostFacts
    watched: stamp.Watched  # paths outside the tree's own files


def host_facts(
    tree: Tree, kernels: Sequence[Kernel], inputs: Inputs, workspace: Workspace, thorough: bool
) -> HostFacts:
    """The analysis sees only the names and files of kernels, so most edits to them leave its result alone."""
    directories = [*tree.directories, *map(os.path.abspath, inputs.include_dirs)]
    setting = (directories, inputs.defines, inputs.compile_commands, thorough)
    state = inputs.state and os.path.join(
        inputs.state, f"{zlib.crc32(ascii((setting, list(tree.files))).encode()):08x}"
    )
    store = workspace.beside(state) if state else workspace
    key = (setting, [(kernel.name, kernel.where.file) for kernel in kernels])
    stamps = {file.name: file.kind != "kernel" and file.stamp for file in (tree.files | tree.foreign).values()}
    units = 0  # that the analysis opened

    def analyse(last: "tuple[Kept, History] | None") -> "tuple[Kept, History]":
        nonlocal units
        from clspec.host.analysis import Analysis
        from clspec.host.edits import Edits, History

        earlier, before = last if last and stamp.is_current(last[0].watched) else (Kept(HostFacts(), {}), History())
        for path in earlier.facts.consulted:
            tree.lookup(path)
        analysis = Analysis(tree, kernels, inputs, thorough, store, before.asked)
        edits = Edits(analysis.index, before)
        facts, is_warm = analysis.facts(), edits.before.common is not None
        units = len(analysis.index.units)
        if is_warm and analysis.failures:
            return analyse(None)
        facts = facts._replace(consulted=tuple(sorted({*facts.consulted, *earlier.facts.consulted * is_warm})))
        paths = [*facts.consulted, *filter(None, [inputs.compile_commands])]
        watched = {os.path.abspath(path): stamp.signature(path) for path in paths}
        opened = map(analysis.index.file, analysis.index.units)
        is_steady = all(stamp.signature(file.path) == file.stamp for file in opened)  # or edited meanwhile
        return Kept(facts, watched), edits.history() if is_steady else History()

    def update() -> Kept:
        kept, history = analyse(store.take("history", key))
        if units > _MANY_UNITS:
            gc.collect()  # The analysis is garbage by now, and what follows can use its memory.
        store.put("history", key, (kept, history))
        return kept

    wanted = key, stamps, total_steps(tree, kernels)
    kept = store.remember("host", "", wanted, update, lambda kept: stamp.is_current(kept.watched))
    for name, data in store.changes() if state else ():
        write_if_changed(os.path.join(state or "", name), data)
    tree.watched |= kept.watched
    return kept.facts
