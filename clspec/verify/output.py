"""A verification as a table, as JSON and as JUnit XML.

The JSON has these fields:

    passed, verdict: Whether the exit status is 0, and the paragraph
    build, device, captured_on, tolerance: OUT or null, this device with its platform and driver, the names of the
        captured ones, and the tolerance by type
    launches: A row: `kernel`, `size` (null if none was given), `count`, `refused_bare`, `route` (null if the device
        could not be asked), `ran` (the name of what was launched), `result`, `samples` compared, the largest
        floating-point `error`, the `reason` if not replayed, and `differences`
    differences: For each argument: `argument`, `name`, `type`, the first `index` and `field` with their `expected`
        and `actual` values as text, the `count` of values that differ among the `total`, the `error`, and whether it
        `varies`
    never_ran, diagnostics: OUT's kernels that no run launched, and the findings
    unverified_files: The files whose present text is not shown to be what was replayed
"""

import math
import re
from typing import Any
from xml.etree import ElementTree

from clspec.diagnostics import as_json
from clspec.emit.documents import FORMAT
from clspec.model import Diagnostic
from clspec.verify.results import Row, Verification, size_label
from clspec.verify.verdict import failures, paragraph

TITLES = ("KERNEL", "SIZE", "LAUNCHES", "BARE", "ROUTE", "RESULT")
_BARE = {True: "refused", False: "runs", None: "-"}
_NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def cells(row: Row) -> tuple[str, ...]:
    outcome = row.outcome
    kind = next((f" ({word})" for word in ("tuned", "remap") if f"_clspec_{word}" in outcome.ran), "")
    error = f" ({outcome.error:.0e})" if outcome.result == "close" and outcome.error else ""
    route, bare = (outcome.route or "-") + kind, _BARE[outcome.is_refused_bare]
    return row.kernel, size_label(row.size), f"{row.launches:,}", bare, route, outcome.result + error


def _finite(error: float) -> float | None:
    return error if math.isfinite(error) else None


def _launch(row: Row) -> dict[str, Any]:
    outcome = row.outcome
    differences = [
        {
            **{name: getattr(each, name) for name in ("argument", "name", "type", "field", "expected", "actual")},
            **{"index": each.element, "count": each.wrong, "total": each.total},
            **{"error": _finite(each.error), "varies": each.varies},
        }
        for each in outcome.mismatches
    ]
    return {
        "kernel": row.kernel,
        "size": row.size,
        "route": outcome.route,
        "result": outcome.result,
        "ran": outcome.ran or None,
        "refused_bare": outcome.is_refused_bare,
        "count": row.launches,
        "samples": outcome.samples,
        "error": _finite(outcome.error),
        "reason": outcome.reason or None,
        "differences": differences,
    }


def as_document(verification: Verification, strict: bool) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "passed": not failures(verification, strict),
        "verdict": paragraph(verification, strict),
        "build": verification.request.build,
        "device": verification.device,
        "captured_on": verification.captured_on,
        "tolerance": dict(verification.request.criteria.tolerance),
        "launches": [_launch(row) for row in verification.rows],
        "never_ran": verification.never_ran,
        "unverified_files": verification.unverified_files,
        "diagnostics": [as_json(each) for each in dict.fromkeys(verification.all_diagnostics)],
    }


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {key: _NOT_XML.sub("?", value) for key, value in attributes.items()})
    element.text = _NOT_XML.sub("?", text) or None
    return element


def _details(diagnostics: tuple[Diagnostic, ...]) -> str:
    return "\n".join(line for each in diagnostics for line in (f"{each.message} [{each.code}]", *each.notes))


def as_junit(verification: Verification, strict: bool) -> str:
    """A case for each kernel and size, and one for the verdict, so that the file fails whenever the command does."""
    root = ElementTree.Element("testsuites")
    suite = _add(root, "testsuite", name=f"clspec verify on {verification.device['device']}")
    for row in verification.rows:
        outcome = row.outcome
        case = _add(suite, "testcase", classname=row.kernel, name=row.title)
        failing = [each for each in outcome.diagnostics if each.severity == "error" or strict]
        if failing:
            _add(case, "failure", _details(outcome.diagnostics), message=failing[0].message, type=failing[0].code)
        elif outcome.result in ("not-replayed", "unstable"):
            _add(case, "skipped", _details(outcome.diagnostics), message=outcome.reason or "it varies from run to run")
        _add(case, "system-out", f"route: {outcome.route}; result: {outcome.result}")
    case, text = _add(suite, "testcase", classname="clspec", name="verdict"), paragraph(verification, strict)
    if reasons := failures(verification, strict):
        _add(case, "failure", _details(verification.diagnostics), message="; ".join(reasons), type="verdict")
    _add(case, "system-out", text)
    for name, path in {
        "tests": "testcase",
        "failures": "*/failure",
        "errors": "*/error",
        "skipped": "*/skipped",
    }.items():
        suite.set(name, str(len(suite.findall(path))))
    ElementTree.indent(root)
    return str(ElementTree.tostring(root, "us-ascii", xml_declaration=True), "ascii") + "\n"
