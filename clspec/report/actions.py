"""What to do: the findings grouped by cause, and ranked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from clspec.model import Diagnostic

_SEVERITIES = ("error", "warning", "note")
# Within a severity: wrong results, then what fails on the target, then what is not known, then the rest.
_WORST_CODES = (
    *("result-differs", "kernel-fault", "data-race", "local-overrun", "launch-refused", "replay-failed"),
    *("size-unrunnable", "required-mismatch", "size-indivisible", "local-too-large", "build-failed"),
    *(
        "source-unverified",
        "result-unstable",
        "launch-unserved",
        "kernel-skipped",
        "size-too-large",
        "size-unknown",
        "kernel-unknown",
    ),
    *("not-compiled", "copy-spills"),
)


def grouped(findings: Iterable[Diagnostic], times: Mapping[str, float]) -> list[list[Diagnostic]]:
    """One list for each severity and code, worst first. Within one, the kernel that takes the most time is first."""
    groups = defaultdict(list)
    for finding in dict.fromkeys(findings):
        groups[finding.severity, finding.code].append(finding)

    def rank(group: list[Diagnostic]) -> tuple[int, int, int]:
        code = group[0].code
        place = _WORST_CODES.index(code) if code in _WORST_CODES else len(_WORST_CODES)
        return _SEVERITIES.index(group[0].severity), place, -len(group)

    return [
        sorted(group, key=lambda each: -times.get(each.kernel or "", 0)) for group in sorted(groups.values(), key=rank)
    ]
