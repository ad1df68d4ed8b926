"""Runs the stages from the input files to the plan."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from clspec import observed
from clspec.advice import advised
from clspec.ctext.options import build_options
from clspec.diagnostics import unsilenced
from clspec.host.cache import host_facts
from clspec.inputs import gather
from clspec.kernels.libraries import Libraries
from clspec.kernels.library import Library
from clspec.model import Diagnostic, HostFacts, Inputs, Kernel, Location, Plan, Recorded
from clspec.overruns.limit import Limit
from clspec.overruns.results import Overruns
from clspec.plan import choose
from clspec.sources import Tree
from clspec.specialize.additions import FileAdditions
from clspec.unread import unread_hosts
from clspec.workspace import Workspace

Locate = Callable[[Iterable[Diagnostic]], list[Diagnostic]]


class Project(NamedTuple):
    inputs: Inputs
    plan: Plan
    library: Libraries
    additions: dict[str, FileAdditions]
    tree: Tree
    locate: Locate  # moves findings from captured programs into the tree, where it has their text
    limits: dict[Kernel, Limit]


def _recorded(profiles: tuple[str, ...]) -> tuple[Recorded, ...]:
    if not profiles:
        return ()
    from clspec.profile import read_profiles

    return read_profiles(profiles)


def _with_findings(plan: Plan, found: Iterable[Diagnostic]) -> Plan:
    ordered = sorted(set(found), key=lambda d: (d.where, d.code, d.message, d.notes))
    return plan._replace(diagnostics=unsilenced(ordered, plan))


class _Kernels(NamedTuple):
    """The kernel source of the tree and of any captures, with the launches that are known of it."""

    library: Libraries
    plan: Plan  # with no entries yet
    locate: Locate = list
    place: Callable[[Location], Location] = lambda where: where


def _with_captures(own: Library, plan: Plan, roots: Sequence[str], tree: Tree, workspace: Workspace) -> _Kernels:
    from clspec.captured.inputs import read
    from clspec.captured.places import Places
    from clspec.captured.twins import Twins

    captured = read(roots, workspace)
    tree.watched |= captured.watched
    library = Libraries(own, captured.libraries)
    twins = Twins(library)
    places = Places(library, twins)
    sized_by_limit = () if plan.config.raise_kernel_limit else captured.sized_by_limit
    empty = [Diagnostic("capture-empty", "warning", Location(root), "it holds no kernel's source") for root in roots]
    plan = plan._replace(
        files=library.files | plan.files,
        config=plan.config._replace(
            programs=plan.config.programs + captured.programs,
            limited_kernels=tuple(each.kernel for each in sized_by_limit if each.kernel),
        ),
        launches=twins.widen_launches(plan.launches),
        recorded=plan.recorded + twins.widen_runs(captured.recorded),
        diagnostics=(*plan.diagnostics, *captured.diagnostics, *sized_by_limit, *(() if library.kernels else empty)),
        twins=twins.by_captured,
    )
    return _Kernels(library, plan, places.moved, places.in_tree)


def load(
    inputs: Inputs, workspace: Workspace | None = None, output: str | None = None, thorough: bool = True
) -> Project:
    """`output` is a directory that must not be scanned. `thorough` also finds what only checks need."""
    workspace = workspace or Workspace(inputs.jobs)
    given = gather(inputs)
    config, recorded = given.config, _recorded(given.profiles)

    tree = Tree(given.trees, inputs.include + config.include, inputs.exclude + config.exclude, output, workspace)
    tree.directories = tree.directories or [os.path.abspath(inputs.roots[0])]
    tree.watched |= given.watched
    options = build_options(" ".join(program.options for program in config.programs)).within(tree.directories[0])
    own = Library(tree, inputs.defines + options.defines, inputs.include_dirs + options.directories, workspace)
    wants_host = given.trees and config.host and not inputs.no_host
    host = (
        host_facts(tree, own.kernels, inputs._replace(roots=given.trees), workspace, thorough)
        if wants_host
        else HostFacts()
    )

    plan = Plan(
        tree.extra | tree.foreign | tree.files, config, (), host.launches, host.allocations, recorded, given.diagnostics
    )
    library, plan, locate, place = (
        _with_captures(own, plan, given.captures, tree, workspace) if given.captures else _Kernels(Libraries(own), plan)
    )
    launches = observed.marked(plan.launches, plan.recorded)
    overruns = Overruns(library, workspace, plan, place)
    choices = choose(library, plan.config, launches, plan.recorded, workspace, given.tuned, overruns.is_certain)
    plan = plan._replace(entries=choices.entries, launches=launches)

    found = [*plan.diagnostics, *tree.diagnostics, *library.diagnostics, *choices.diagnostics, *overruns.findings(plan)]
    found += unread_hosts(tree, plan, workspace)
    found = [each for each in found if not (given.captures and each.code in ("kernel-assembled", "host-unread"))]
    plan = _with_findings(plan, locate([*found, *observed.unanswered(host.diagnostics, plan.entries, launches)]))
    if unserved := list(observed.unserved(plan)):
        names = {each.kernel for each in unserved}
        rest = (each for each in plan.diagnostics if each.code != "profile-unused" or each.kernel not in names)
        plan = _with_findings(plan, (*rest, *unserved))
    shown = observed.one_limit_warning(observed.one_warning_a_cause(plan.diagnostics))
    plan = plan._replace(diagnostics=advised(shown, inputs, plan))
    return Project(inputs, plan, library, choices.additions, tree, locate, overruns.limits)
