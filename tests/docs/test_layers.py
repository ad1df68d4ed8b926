"""The code map's rule that stages import one way."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import clspec

PACKAGE = Path(clspec.__file__).parent


def test_no_stage_imports_a_later_one():
    imported = defaultdict(set)
    for path in PACKAGE.rglob("*.py"):
        stage = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "clspec":
                imported[stage] |= {f"{node.module}.{alias.name}".split(".")[1] for alias in node.names} - {stage}
    order = list(TopologicalSorter(imported).static_order())  # It raises on a cycle.
    stages = ["model", "kernels", "host", "pipeline", "emit", "check", "report", "cli"]
    assert sorted(stages, key=order.index) == stages
