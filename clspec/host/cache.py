"""Repeats the host analysis only when something that it rests on has changed."""

import os
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from clspec import stamp
from clspec.ctext.lex import read_text
from clspec.files import write_if_changed
from clspec.host.budget import total_steps
from clspec.host.edits import Footprint, after_edit, checksum, harmless_edit
from clspec.host.words import words_in
from clspec.model import HostFacts, Inputs, Kernel, SourceFile
from clspec.sources import Tree
from clspec.workspace import Workspace


class Kept(NamedTuple):
    facts: HostFacts
    footprint: Footprint
    stamps: dict[str, int]  # of the host files
    watched: stamp.Watched  # paths outside them


def _carried_over(kept: Kept, files: Sequence[SourceFile]) -> Kept | None:
    """What was found before, if no edit since can have changed it."""
    facts: HostFacts | None = kept.facts
    footprint = kept.footprint._replace(outlines=dict(kept.footprint.outlines))
    for file in (file for file in files if file.stamp != kept.stamps[file.name]):
        text = read_text(file.path)
        if file.name not in footprint.outlines:
            held = checksum(words_in(text.encode("latin-1")) & footprint.asked)
            is_bindings = file.name not in footprint.holders and "Khronos" in text
            facts = facts if is_bindings or (held == footprint.holders.get(file.name) and "##" not in text) else None
        elif facts and (found := harmless_edit(footprint.outlines[file.name], text, file.kind == "python", footprint)):
            facts, footprint.outlines[file.name] = after_edit(facts, file.name, found[0]), found[1]
        else:
            return None
    return facts and Kept(facts, footprint, {file.name: file.stamp for file in files}, kept.watched)


def host_facts(
    tree: Tree, kernels: Sequence[Kernel], inputs: Inputs, workspace: Workspace, thorough: bool
) -> HostFacts:
    """The analysis sees only the names and files of kernels, so most edits to them leave its result alone."""
    files = [file for file in tree.files.values() if file.kind != "kernel"]
    stamps = {file.name: file.stamp for file in files}
    earlier: list[Kept] = []

    def is_current(kept: Kept) -> bool:
        earlier.extend([kept] * stamp.is_current(kept.watched))
        return bool(earlier) and kept.stamps == stamps

    def analyse() -> Kept:
        if earlier and (kept := _carried_over(earlier[0], files)):
            return kept
        from clspec.host.analysis import Analysis

        analysis = Analysis(tree, kernels, inputs, thorough)
        facts = analysis.facts()
        paths = [*facts.consulted, *filter(None, [inputs.compile_commands])]
        watched = {os.path.abspath(path): stamp.signature(path) for path in paths}
        return Kept(facts, analysis.index.footprint(), stamps, watched)

    directories = [*tree.directories, *map(os.path.abspath, inputs.include_dirs)]
    setting = (directories, inputs.defines, inputs.compile_commands, thorough, list(tree.files))
    key = (setting, total_steps(tree), [(kernel.name, kernel.where.file) for kernel in kernels])
    store = workspace.beside(inputs.state) if inputs.state else workspace
    stage = f"host-{zlib.crc32(ascii(setting).encode()):08x}" if inputs.state else "host"
    kept = store.remember(stage, "", key, analyse, is_current)
    if inputs.state:
        os.makedirs(inputs.state, exist_ok=True)
        for name, data in store.changes():
            write_if_changed(os.path.join(inputs.state, name), data)
    tree.watched |= kept.watched
    return kept.facts
