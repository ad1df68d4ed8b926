"""Findings about buffers of constant size."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from clspec.check.wording import amount
from clspec.model import Allocation, Diagnostic
from clspec.targets.families import GIB
from clspec.targets.known import Target

_MUCH_PINNED = 2 * GIB


def _largest_per_site(allocations: Sequence[Allocation]) -> list[Allocation]:
    return list({each.where: each for each in sorted(allocations)}.values())


def check_buffers(allocations: Sequence[Allocation], target: Target) -> Iterator[Diagnostic]:
    for each in _largest_per_site(allocations):
        if each.size > target.max_allocation:
            message = (
                f"a buffer of {amount(each.size)} is above the {amount(target.max_allocation)} "
                f"that {target.name} is likely to allow"
            )
            yield Diagnostic("allocation-too-large", "warning", each.where, message)
    # One tree may hold many programs, so only the buffers of one file are added up.
    pinned = _largest_per_site([each for each in allocations if each.host_pinned])
    for _, group in groupby(pinned, lambda each: each.where.file):
        buffers = list(group)
        total = sum(each.size for each in buffers)
        if total >= _MUCH_PINNED:
            largest = max(buffers, key=lambda each: each.size)
            message = f"CL_MEM_ALLOC_HOST_PTR may pin {amount(total)} of host memory"
            notes = (f"that is the sum of {len(buffers)} calls in this file, if all their buffers exist at once",)
            yield Diagnostic("pinned-too-large", "warning", largest.where, message, notes if buffers[1:] else ())
