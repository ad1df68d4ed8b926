"""Runs the stages from the input files to the plan."""

import os
from typing import NamedTuple

from clspec import stamp
from clspec.config import FILE_NAME, read_config
from clspec.ctext.options import build_options
from clspec.diagnostics import unsilenced
from clspec.kernels.library import Library
from clspec.model import Config, HostFacts, Inputs, Kernel, Plan, Recorded
from clspec.plan import choose
from clspec.sources import Tree, display_name
from clspec.specialize.orders import Batch
from clspec.workspace import Workspace


class Project(NamedTuple):
    inputs: Inputs
    plan: Plan
    library: Library
    batches: dict[str, Batch]
    tree: Tree


def _config_paths(inputs: Inputs) -> list[str]:
    return [inputs.config] if inputs.config else [os.path.join(root, FILE_NAME) for root in inputs.roots]


def _host_facts(tree: Tree, kernels: list[Kernel], inputs: Inputs, workspace: Workspace, thorough: bool) -> HostFacts:
    """Host analysis sees only the names and files of kernels, so most edits to them leave its result alone."""
    files = list(tree.files.values())

    def analyse() -> tuple[HostFacts, dict[str, int | str | None]]:
        from clspec import host

        facts = host.analyse(tree, kernels, inputs, workspace, thorough)
        paths = [*facts.consulted, *filter(None, [inputs.compile_commands])]
        return facts, {os.path.abspath(path): stamp.signature(path) for path in paths}

    names = [(kernel.name, kernel.where.file) for kernel in kernels]
    key = (inputs, thorough, names, [file.name if file.kind == "kernel" else file for file in files])
    facts, watched = workspace.remember("host", "", key, analyse, lambda result: stamp.is_current(result[1]))
    tree.watched |= watched
    return facts


def _recorded(inputs: Inputs) -> tuple[Recorded, ...]:
    if not inputs.profiles:
        return ()
    from clspec.profile import read_profiles

    return read_profiles(inputs.profiles)


def load(
    inputs: Inputs, workspace: Workspace | None = None, output: str | None = None, thorough: bool = True
) -> Project:
    """`output` is a directory that must not be scanned. `thorough` also finds what only checks need."""
    workspace = workspace or Workspace(inputs.jobs)
    named = [*_config_paths(inputs), *inputs.profiles]
    signatures = {os.path.abspath(path): stamp.signature(path) for path in named}
    config = Config()
    for path in _config_paths(inputs):
        if inputs.config or os.path.isfile(path):
            name = path if inputs.config else display_name(os.path.abspath(path), os.path.abspath(inputs.roots[0]))
            config = read_config(path, name, config)
    recorded = _recorded(inputs)

    tree = Tree(inputs.roots, inputs.include + config.include, inputs.exclude + config.exclude, output, workspace)
    tree.watched |= signatures
    options = build_options(" ".join(program.options for program in config.programs)).within(tree.directories[0])
    defines, include_dirs = inputs.defines + options.defines, inputs.include_dirs + options.directories
    library = Library(tree, defines, include_dirs, workspace)
    host = _host_facts(tree, library.kernels, inputs, workspace, thorough)
    choices = choose(library, config, host.launches, recorded, workspace)

    supplied = {e.kernel.name for e in choices.entries if any(origin.kind != "launch" for origin in e.origins)}
    unsettled = (
        d._replace(severity="note") if d.code == "size-unknown" and d.kernel in supplied else d
        for d in host.diagnostics
    )
    found = {*tree.diagnostics, *library.diagnostics, *unsettled, *choices.diagnostics}
    plan = Plan(tree.extra | tree.files, config, choices.entries, host.launches, host.allocations, recorded, ())
    diagnostics = unsilenced(sorted(found, key=lambda d: (d.where, d.code, d.message, d.notes)), plan)
    return Project(inputs, plan._replace(diagnostics=diagnostics), library, choices.batches, tree)
