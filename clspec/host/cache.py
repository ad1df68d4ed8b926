"""Repeats the host analysis only when something that it rests on has changed."""

import os
import zlib
from collections.abc import Sequence

from clspec import stamp
from clspec.files import write_if_changed
from clspec.model import HostFacts, Inputs, Kernel
from clspec.sources import Tree
from clspec.workspace import Workspace


def host_facts(
    tree: Tree, kernels: Sequence[Kernel], inputs: Inputs, workspace: Workspace, thorough: bool
) -> HostFacts:
    """The analysis sees only the names and files of kernels, so most edits to them leave its result alone."""

    def analyse() -> tuple[HostFacts, stamp.Watched]:
        from clspec.host.analysis import Analysis

        facts = Analysis(tree, kernels, inputs, thorough).facts()
        paths = [*facts.consulted, *filter(None, [inputs.compile_commands])]
        return facts, {os.path.abspath(path): stamp.signature(path) for path in paths}

    setting = (
        tree.directories,
        inputs.defines,
        list(map(os.path.abspath, inputs.include_dirs)),
        inputs.compile_commands,
        thorough,
        list(tree.files),
    )
    key = (
        setting,
        [(kernel.name, kernel.where.file) for kernel in kernels],
        [file for file in tree.files.values() if file.kind != "kernel"],
    )
    store = workspace.beside(inputs.state) if inputs.state else workspace
    stage = f"host-{zlib.crc32(ascii(setting).encode()):08x}" if inputs.state else "host"
    facts, watched = store.remember(stage, "", key, analyse, lambda result: stamp.is_current(result[1]))
    if inputs.state:
        os.makedirs(inputs.state, exist_ok=True)
        for name, data in store.changes():
            write_if_changed(os.path.join(inputs.state, name), data)
    tree.watched |= watched
    return facts
