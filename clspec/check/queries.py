"""Findings about what the host code leaves to a query, or does not show at all."""

import re
from collections.abc import Iterator

from clspec.check import wording
from clspec.ctext.lex import read_text
from clspec.model import DEFAULT_CAP, Diagnostic, Location, Plan, items

_QUERY = re.compile(
    r"clGetKernelWorkGroupInfo\s*\)?\s*\([^;]{0,300}?\bCL_KERNEL_WORK_GROUP_SIZE\b"
    r"|getWorkGroupInfo\s*[<(][^;]{0,100}?\bCL_KERNEL_WORK_GROUP_SIZE\b|kernel_work_group_info\.WORK_GROUP_SIZE\b"
)


def check_limit_queries(plan: Plan) -> Iterator[Diagnostic]:
    """A host that holds its size against the kernel's limit never makes the launch that a copy would serve."""
    large = [(x, size) for x in plan.launches for size in x.sizes if DEFAULT_CAP < items(size) <= plan.config.max_size]
    if not large or plan.config.raise_kernel_limit:
        return
    launching = {launch.where.file for launch, _ in large}
    hosts = (file for file in plan.files.values() if file.kind in ("c", "header", "python"))
    for file in sorted(hosts, key=lambda file: file.name not in launching):
        if match := _QUERY.search(text := read_text(file.path)):
            message = (
                f"the host asks for CL_KERNEL_WORK_GROUP_SIZE, which stays {DEFAULT_CAP} on AMD, "
                f"and launches at {wording.sizes({size for _, size in large})}"
            )
            where = Location(file.name, text.count("\n", 0, match.start()) + 1)
            yield Diagnostic("limit-queried", "note", where, message)
            return


def check_coverage(plan: Plan) -> Iterator[Diagnostic]:
    is_silent = not (plan.launches or plan.recorded or any(each.code == "host-unread" for each in plan.diagnostics))
    foreign = (name for name, file in plan.files.items() if file.kind == "foreign")
    if is_silent and (name := next(foreign, "")):
        message = "no launch was found, and clspec does not analyse the language of this file"
        yield Diagnostic("host-unread", "note", Location(name), message)
