"""Runs every check on a project."""

from collections.abc import Iterable
from typing import NamedTuple

from clspec.advice import advised
from clspec.check.buffers import check_buffers
from clspec.check.costs import Compiled, Cost, check_spills, costs_of
from clspec.check.definitions import check_definitions, too_much_local
from clspec.check.launches import check_launches, checked_entries
from clspec.check.options import BuildOptions
from clspec.check.queries import check_coverage, check_limit_queries
from clspec.diagnostics import unsilenced
from clspec.local_arguments import LocalArguments
from clspec.model import Diagnostic, Plan
from clspec.pipeline import Project
from clspec.targets.known import ANY_GPU, Target
from clspec.workspace import Progress, Workspace

# What the plan says about the same launch, less exactly.
_SUPERSEDES = {
    "size-unrunnable": ("size-too-large", "launch-unserved"),
    "size-indivisible": ("not-guarded", "launch-unserved"),
    "required-mismatch": ("launch-unserved",),
    "local-overrun": ("local-overrun",),
    "poor-divisor": ("not-guarded",),
}
_BY_KERNEL = ("launch-unserved", "local-overrun")  # These go wherever they stand.


class Result(NamedTuple):
    target: Target
    compiler: str | None  # what the copies were built with, if they were
    compiled: int  # how many copies it built
    diagnostics: tuple[Diagnostic, ...]
    costs: tuple[Cost, ...]


def _not_superseded(planned: Iterable[Diagnostic], found: Iterable[Diagnostic]) -> list[Diagnostic]:
    pairs = [(code, each) for each in found for code in _SUPERSEDES.get(each.code, ())]
    superseded = {(code, each.where, each.kernel) for code, each in pairs}
    explained = {(code, each.kernel) for code, each in pairs if code in _BY_KERNEL}
    return [
        each
        for each in planned
        if superseded.isdisjoint((each.code, each.where, kernel) for kernel in (each.kernel, None))
        and (each.code, each.kernel) not in explained
        and (each.code, each.severity) != ("local-overrun", "note")  # The checks know better which macros are set.
    ]


def _in_tree(costs: Iterable[Cost], plan: Plan) -> tuple[Cost, ...]:
    """Programs that give one kernel of the tree equal costs give one row."""
    return tuple(dict.fromkeys(c._replace(kernel=plan.twins.get(c.kernel, (c.kernel,))[0]) for c in costs))


def check(project: Project, target: Target | None, device: str | None, may_compile: bool, progress: Progress) -> Result:
    """Checks for a known target, for the device that `device` names, or with neither for any GPU."""
    compiled = Compiled({})
    if device is not None:
        from clspec.check.builds import on_device
        from clspec.device import Device
        from clspec.targets.device import target_of

        chosen = Device(device)
        target = target_of(chosen)
        compiled = on_device(project, chosen, progress) if may_compile else compiled
    elif target is None:  # A larger max_size says that the project is meant for devices that allow it.
        target = ANY_GPU._replace(max_items=max(ANY_GPU.max_items, project.plan.config.max_size))
    elif may_compile and any(entry.copies for entry in project.plan.entries):
        from clspec.check.builds import with_clang

        compiled = with_clang(project, target, progress)
    return _result(project, target, compiled, Workspace(project.inputs.jobs, progress=progress))


def _result(project: Project, target: Target, compiled: Compiled, workspace: Workspace) -> Result:
    plan = project.plan
    options = BuildOptions(project)
    definitions = check_definitions(project, target, options, workspace)
    found = [*definitions.diagnostics, *check_launches(plan, target, options), *check_buffers(plan.allocations, target)]
    found += (*check_limit_queries(plan), *check_coverage(plan))
    too_large = {(each.where.file, each.kernel) for each in found if each.code == "local-too-large"}
    costs, arguments = list[Cost](), LocalArguments(plan)
    for entry in (entry for entry in checked_entries(plan) if entry.copies):
        kernel = entry.kernel
        own = list(
            costs_of(entry, compiled.usages.get(kernel, {}), definitions.local_bytes.get(kernel, 0), arguments, target)
        )
        costs += own
        found += check_spills(own, target)
        local = max((cost.local_bytes for cost in own if cost.usage), default=0)
        if local > target.local_bytes and (kernel.where.file, kernel.name) not in too_large:
            found.append(too_much_local(kernel, kernel.where, local, target))
    known = {file for file, _ in too_large}
    found += (each for each in compiled.diagnostics if each.code != "local-too-large" or each.where.file not in known)
    found = project.locate(found)
    everything = {*found, *_not_superseded(plan.diagnostics, found)}
    ordered = sorted(
        everything, key=lambda each: (not each.where.file, each.where, each.code, each.message, each.notes)
    )
    built = sum(map(len, compiled.usages.values()))
    findings = advised(unsilenced(ordered, plan), project.inputs, plan)
    return Result(target, compiled.compiler, built, findings, _in_tree(costs, plan))
