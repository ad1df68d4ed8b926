"""A check's result as text and as JSON.

The JSON has these fields:

    diagnostics: `code`, `severity`, `file`, `line`, `column`, `message`, `notes`, `kernel`, `fix`
    copies, guarded_copies: One item for each copy that has a size, with the fields below. The second lists the
        remapped and tuned ones
    target, compiler: The limits used, and what compiled the copies

A copy has these, with null where one is not known:

    kernel, file, line, name, size: Which copy it is
    compiled, rough: Whether it was built, and whether it calls a function that was not linked
    registers, spills, scalar_registers, scalar_spills, scratch_bytes: The compiler's figures
    register_limit: The most registers that an item can have at this size
    local_bytes: The compiler's figure, or a lower bound from the text
    groups_per_unit, occupancy, limited_by: Whole groups, the share of wave slots from 0 to 1, and what runs out first
    occupancy_is_bound: True when the registers are not known
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from clspec.check import wording
from clspec.check.costs import Cost
from clspec.check.launches import checked_entries
from clspec.check.run import Result
from clspec.diagnostics import as_json, count
from clspec.emit.documents import FORMAT
from clspec.model import Plan, label
from clspec.observed import launches_seen

_TITLES = ("kernel", "size", "registers", "spills", "local", "groups/unit", "occupancy", "limited by")


def as_document(result: Result) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "target": {key: value for key, value in result.target._asdict().items() if key != "family"},
        "compiler": result.compiler,
        "diagnostics": [as_json(each) for each in result.diagnostics],
        "copies": [cost.as_json() for cost in result.costs if not cost.copy.proof],
        "guarded_copies": [cost.as_json() for cost in result.costs if cost.copy.proof],
    }


def basis(result: Result) -> str:
    """Where the figures come from."""
    if any(cost.registers is not None for cost in result.costs):
        if result.compiler == result.target.name:
            return f"Copies as built on {result.compiler}; the figures are those in the driver's binary."
        return f"Estimates from {result.compiler} for {result.target.name}; the driver's compiler may differ."
    if result.compiler and any(cost.usage for cost in result.costs):
        return f"Copies as built on {result.compiler}, whose driver gives no register counts."
    return f"Estimates for {result.target.name} with no copy compiled, so occupancy is an upper bound."


def _row(cost: Cost, was_tried: bool) -> list[str]:
    fit, rough = cost.occupancy, "~" if cost.usage and cost.usage.rough else ""
    bound = "<=" if cost.registers is None else ""
    registers = cost.register_limit if cost.registers is None else cost.registers
    return [
        cost.kernel.name + " (remapped)" * bool(cost.copy.proof) + " (not built)" * (was_tried and not cost.usage),
        label(cost.size),
        "-" if registers is None else f"{bound}{rough}{registers}",
        "-" if cost.spills is None else str(cost.spills),
        wording.amount(cost.local_bytes),
        f"{bound}{fit.groups}" if fit else "-",
        f"{bound}{fit.fraction:.0%}" if fit else "-",
        (fit and fit.limiter) or "-",
    ]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first and last columns hold words, and the rest figures."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:]), row[-1]]) for row in rows]


def cost_table(result: Result) -> str:
    shown = [cost for cost in result.costs if cost.usage or cost.occupancy]
    if not shown:
        return ""
    lines = [basis(result), *_table([_TITLES, *(_row(cost, bool(result.compiler)) for cost in shown)])]
    if any(cost.usage and cost.usage.rough for cost in shown):
        lines.append("~ calls a function that is not linked, so the count is rough")
    return "\n".join(lines) + "\n"


def summary(result: Result, plan: Plan) -> str:
    counts = Counter(each.severity for each in result.diagnostics)
    findings = ", ".join(count(counts[severity], severity) for severity in ("error", "warning", "note"))
    launches = launches_seen(plan) or count(len(plan.launches), "launch", "launches")
    scope = f"{count(len(plan.listed), 'kernel')} and {launches}"
    copies = sum(len(entry.copies) for entry in checked_entries(plan))
    built = f"; compiled {result.compiled:,} of {count(copies, 'copy', 'copies')}" if result.compiler else ""
    is_seen = plan.launches or plan.recorded or any(entry.origins for entry in plan.entries)
    unseen = "" if is_seen else "; no launch or size was found to check"
    return f"checked {scope} for {result.target.name}{built}: {findings}{unseen}"
