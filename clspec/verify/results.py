"""What a verification is asked, and what it finds."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from clspec.model import Diagnostic, Size, label

# Both go from best to worst.
Route = Literal["original", "copy", "variant", "refused"]
Result = Literal["identical", "close", "not-replayed", "unstable", "differs"]


def size_label(size: Size | None) -> str:
    return label(size) if size else "null"


class Criteria(NamedTuple):
    tolerance: Mapping[str, float]  # by scalar type
    types: tuple[tuple[str, str], ...] = ()  # a pattern for `KERNEL.ARGUMENT`, and the element type to compare it as


class Request(NamedTuple):
    captures: tuple[str, ...]
    build: str | None
    device: str
    criteria: Criteria
    only: tuple[str, ...] = ()  # patterns for `KERNEL` or `KERNEL@SIZE`
    skip: tuple[str, ...] = ()
    as_captured: bool = False  # edits that OUT has and the capture lacks are not replayed
    timeout: float = 60.0
    jobs: int = 0


class Mismatch(NamedTuple):
    """One argument whose memory is beyond the tolerance."""

    argument: int | None  # None: shared virtual memory that the kernel reaches through stored pointers
    name: str
    type: str  # of an element
    element: int  # the first that is wrong
    field: str
    scalar: str
    expected: str
    actual: str
    wrong: int
    total: int
    error: float
    varies: bool = False  # from one replay to the next
    is_reordered: bool = False  # it holds the expected elements in another order
    close_as: str = ""  # a floating-point type as which untyped bytes would be within the tolerance


class Outcome(NamedTuple):
    """Of a sample, or of all launches of one kernel at one size."""

    route: Route | None  # None: this device could not be asked
    result: Result
    ran: str = ""  # the name of the kernel that the driver was given
    is_refused_bare: bool | None = None  # without clspec; None if not known
    reason: str = ""  # why it was not replayed
    samples: int = 0  # how many were compared
    error: float = 0.0  # the largest among floating-point values
    mismatches: tuple[Mismatch, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    is_idle: bool = False  # the compared launches changed no memory, so a kernel that does nothing would agree too
    is_device: bool = False  # it differs, and the original gives that result on this device too


class Row(NamedTuple):
    kernel: str
    size: Size | None
    launches: int  # in the captured runs
    nanoseconds: float  # that those took on the captured device
    outcome: Outcome

    @property
    def title(self) -> str:
        return f"{self.kernel}@{size_label(self.size)}"


class Verification(NamedTuple):
    request: Request
    device: dict[str, str]
    captured_on: tuple[str, ...]
    rows: tuple[Row, ...]
    skipped: int  # rows that the request leaves out
    never_ran: tuple[str, ...]  # OUT's kernels that no captured run launched
    diagnostics: tuple[Diagnostic, ...]  # those that belong to no row
    unverified_files: tuple[str, ...]  # their present text is not shown to be what was replayed
    not_chosen: tuple[str, ...]  # OUT's kernels that ran, and that the request leaves out at every size

    @property
    def all_diagnostics(self) -> list[Diagnostic]:
        return [*self.diagnostics, *(each for row in self.rows for each in row.outcome.diagnostics)]
