"""What the dispatchers of one `clspec run` have appended to the file that CLSPEC_RUN_REPORT names.

A line is `started`, `rescued KERNEL SIZE STATUS`, `refused KERNEL SIZE STATUS`, `limit KERNEL ANSWER`, `note TEXT`,
`binary XXH64 BYTES HAS_SOURCE`, `process DIRECTORY WORD...` with tabs for one that loads binaries, or `total` with
increments such as `copy=3`.
"""

import re
from collections import Counter

from clspec.diagnostics import count
from clspec.runtime.cached_binaries import Binary, Process

_ROUTES = ("copy", "variant", "original", "refused")
_NAMED = 3


def _listed(launches: list[str]) -> str:
    more = f" and {len(launches) - _NAMED:,} more" if len(launches) > _NAMED else ""
    return f" ({', '.join(launches[:_NAMED])}{more})" if launches else ""


class Report:
    def __init__(self, text: str) -> None:
        def found(pattern: str) -> list[re.Match[str]]:
            return list(re.finditer(f"^{pattern}$", text, re.M))

        def launches(word: str) -> list[str]:
            return list(dict.fromkeys(f"{m[1]} at {m[2]}" for m in found(rf"{word} (\S+) (\S+).*")))

        self.intercepted = bool(found("started"))
        self.rescued, self.refused = launches("rescued"), launches("refused")
        self.notes = list(dict.fromkeys(match[1] for match in found("note (.*)")))
        self.lowest_limit = min((int(match[1]) for match in found(r"limit \S+ (\d+)")), default=None)
        self.binaries = {Binary(m[1], int(m[2]), m[3] == "1") for m in found(r"binary (\w+) (\d+) ([01])")}
        self.processes = [Process(m[1], m[2].split("\t")) for m in found(r"process\t([^\t\n]*)\t(.*)")]
        self._totals = Counter[str]()
        for line in found("total .*"):
            self._totals.update({name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", line[0])})
        # A process that crashed has not counted its last launches.
        self._totals |= Counter(rescued=len(self.rescued), refused=len(self.refused))
        self.launches = max(
            sum(self._totals[route] for route in _ROUTES), self._totals["rescued"] + self._totals["refused"]
        )

    def summary(self) -> str:
        return (
            f"{count(self.launches, 'launch', 'launches')}: {self._totals['rescued']:,} rescued{_listed(self.rescued)}"
            f", {self._totals['refused']:,} refused{_listed(self.refused)}"
        )
