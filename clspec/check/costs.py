"""What each copy costs on the target."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from clspec.check import wording
from clspec.diagnostics import count
from clspec.local_arguments import LocalArguments
from clspec.model import Copy, Diagnostic, Entry, Kernel, Size, items, label
from clspec.targets.families import Occupancy, occupancy, register_limit
from clspec.targets.known import Target
from clspec.targets.units import Usage


class Compiled(NamedTuple):
    usages: dict[Kernel, dict[str, Usage]]  # by the name of each copy that was compiled
    diagnostics: tuple[Diagnostic, ...] = ()
    compiler: str | None = None


class Cost(NamedTuple):
    kernel: Kernel
    copy: Copy
    size: Size
    usage: Usage | None  # None: the copy was not compiled
    local_bytes: int  # from the compiler, or else a lower bound from the text; with known `__local` arguments
    occupancy: Occupancy | None  # an upper bound while the registers are not known
    register_limit: int | None

    @property
    def registers(self) -> int | None:
        return self.usage.registers if self.usage else None

    @property
    def spills(self) -> int | None:
        return self.usage.spills if self.usage else None

    def as_json(self) -> dict[str, Any]:
        fit, usage = self.occupancy, self.usage
        fraction = round(fit.fraction, 4) if fit else None
        return {
            "kernel": self.kernel.name,
            "file": self.kernel.where.file,
            "line": self.kernel.where.line,
            "name": self.copy.name,
            "size": list(self.size),
            "compiled": usage is not None,
            "registers": self.registers,
            "register_limit": self.register_limit,
            "spills": self.spills,
            "scalar_registers": usage and usage.scalar_registers,
            "scalar_spills": usage and usage.scalar_spills,
            "scratch_bytes": usage and usage.scratch_bytes,
            "local_bytes": self.local_bytes,
            "groups_per_unit": fit and fit.groups,
            "occupancy": fraction,
            "occupancy_is_bound": self.registers is None,
            "limited_by": fit and fit.limiter,
            "rough": bool(usage and usage.rough),
        }


def costs_of(
    entry: Entry, usages: Mapping[str, Usage], least_local: int, arguments: LocalArguments, target: Target
) -> Iterator[Cost]:
    """For each copy that has a size, smallest first."""
    sized = [(copy, copy.size) for copy in entry.copies if copy.size]
    for copy, size in sorted(sized, key=lambda each: (items(each[1]), each[1], each[0].name)):
        usage = usages.get(copy.name)
        local = (usage.local_bytes if usage else least_local) + sum(arguments.at(entry, size).values())
        fit = limit = None
        if target.family and target.runs(size):
            registers = (usage.registers or 0, usage.scalar_registers or 0) if usage else (0, 0)
            fit = occupancy(target.family, size, *registers, local)
            limit = register_limit(target.family, size)
        yield Cost(entry.kernel, copy, size, usage, local, fit, limit)


def check_spills(costs: Sequence[Cost], target: Target) -> Iterator[Diagnostic]:
    """One finding for the costs of one kernel."""
    plain = [cost for cost in costs if not cost.copy.proof and cost.spills is not None]
    spilling = sorted((cost for cost in plain if cost.spills), key=lambda cost: -(cost.spills or 0))
    if not spilling:
        return
    worst, *others = spilling
    clean = [cost.size for cost in plain if not cost.spills]
    message = (
        f"'{worst.kernel.name}' at {label(worst.size)} spills an estimated "
        f"{count(worst.spills or 0, 'register')} on {target.name}"
    )
    notes = (
        others and "also " + wording.listed(f"{cost.spills} at {label(cost.size)}" for cost in others),
        clean and f"none at {wording.sizes(clean)}",
    )
    yield Diagnostic(
        "copy-spills", "warning", worst.kernel.where, message, tuple(n for n in notes if n), worst.kernel.name
    )
