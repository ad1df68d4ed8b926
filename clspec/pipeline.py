"""Runs the stages from the input files to the plan."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from clspec import observed, stamp
from clspec.ctext.options import build_options
from clspec.diagnostics import unsilenced
from clspec.inputs import gather
from clspec.kernels.libraries import Libraries
from clspec.kernels.library import Library
from clspec.model import Diagnostic, HostFacts, Inputs, Kernel, Plan, Recorded
from clspec.plan import choose
from clspec.sources import Tree
from clspec.specialize.additions import FileAdditions
from clspec.workspace import Workspace

Locate = Callable[[Iterable[Diagnostic]], list[Diagnostic]]


class Project(NamedTuple):
    inputs: Inputs
    plan: Plan
    library: Libraries
    additions: dict[str, FileAdditions]
    tree: Tree
    locate: Locate  # moves findings from captured programs into the tree, where it has their text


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


def _recorded(profiles: tuple[str, ...]) -> tuple[Recorded, ...]:
    if not profiles:
        return ()
    from clspec.profile import read_profiles

    return read_profiles(profiles)


def _with_findings(plan: Plan, found: Iterable[Diagnostic]) -> Plan:
    ordered = sorted(set(found), key=lambda d: (d.where, d.code, d.message, d.notes))
    return plan._replace(diagnostics=unsilenced(ordered, plan))


def load(
    inputs: Inputs, workspace: Workspace | None = None, output: str | None = None, thorough: bool = True
) -> Project:
    """`output` is a directory that must not be scanned. `thorough` also finds what only checks need."""
    workspace = workspace or Workspace(inputs.jobs)
    given = gather(inputs)
    config, recorded, found = given.config, _recorded(given.profiles), list(given.diagnostics)

    tree = Tree(given.trees, inputs.include + config.include, inputs.exclude + config.exclude, output, workspace)
    tree.directories = tree.directories or [os.path.abspath(inputs.roots[0])]
    tree.watched |= given.watched
    options = build_options(" ".join(program.options for program in config.programs)).within(tree.directories[0])
    own = Library(tree, inputs.defines + options.defines, inputs.include_dirs + options.directories, workspace)
    scanned = inputs._replace(roots=given.trees, profiles=(), tuning=())
    host = _host_facts(tree, own.kernels, scanned, workspace, thorough) if given.trees else HostFacts()

    library, launches = Libraries(own), host.launches
    twins: dict[Kernel, tuple[Kernel, ...]] = {}
    locate: Locate = list
    if given.captures:
        from clspec.captured.inputs import read
        from clspec.captured.places import Places
        from clspec.captured.twins import Twins

        captured = read(given.captures, workspace)
        library = Libraries(own, captured.libraries)
        matched = Twins(library)
        twins, locate = matched.by_captured, Places(library, matched).moved
        launches, recorded = matched.widen_launches(launches), recorded + matched.widen_runs(captured.recorded)
        config = config._replace(programs=config.programs + captured.programs)
        tree.watched |= captured.watched
        found += captured.diagnostics

    launches = observed.marked(launches, recorded)
    choices = choose(library, config, launches, recorded, workspace, given.tuned)
    found += (*tree.diagnostics, *library.diagnostics, *choices.diagnostics)
    found += observed.softened(host.diagnostics, choices.entries, launches)
    files = library.files | tree.extra | tree.files
    plan = Plan(files, config, choices.entries, launches, host.allocations, recorded, (), twins)
    plan = _with_findings(plan, locate(found))
    if unserved := list(observed.unserved(plan)):
        rest = (
            d for d in plan.diagnostics if d.code != "profile-unused" or d.kernel not in {u.kernel for u in unserved}
        )
        plan = _with_findings(plan, (*rest, *unserved))
    return Project(inputs, plan, library, choices.additions, tree, locate)
