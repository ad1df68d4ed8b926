"""Says which host files launch kernels in a language that the scan does not follow."""

import re
from collections.abc import Iterator

from clspec.ctext.lex import read_text
from clspec.model import Diagnostic, Location, Plan, SourceFile
from clspec.sources import Tree
from clspec.workspace import Workspace

# The C function, and what the bindings of these languages call it.
_LAUNCH = re.compile(r"(?i)(?:enqueue_?nd_?range|nd_?range_?kernel|put[123]DRangeKernel|local_?work_?size)\w*\s*\(")
_DECLARATION = re.compile(r"\b(?:fn|extern|native|func|function)\b[^=({]*$")


def _first_launch(file: SourceFile) -> int:
    text = read_text(file.path)
    for match in _LAUNCH.finditer(text):
        start = text.rfind("\n", 0, match.start()) + 1
        if not _DECLARATION.search(text, start, match.start()):
            return text.count("\n", 0, start) + 1
    return 0


def unread_hosts(tree: Tree, plan: Plan, workspace: Workspace) -> Iterator[Diagnostic]:
    """It is a warning only while nothing else says how the kernels are launched."""
    files = list(tree.foreign.values())
    is_known = bool(plan.launches or plan.recorded or any(rule.sizes for rule in plan.config.rules))
    for file, line in zip(files, workspace.map("foreign", _first_launch, files), strict=True):
        if line:
            message = (
                "this file launches kernels in a language that clspec does not analyse, so their sizes are not known"
            )
            yield Diagnostic("host-unread", "note" if is_known else "warning", Location(file.name, line), message)
