"""What a capture holds, as immutable values. `clspec.capture.records` explains the fields."""

from typing import Literal, NamedTuple

from clspec.capture.objects import Blob, Contents
from clspec.model import Diagnostic, Location, Size

Step = Literal["build", "compile", "link", "binary", "unknown"]
Route = Literal["original", "copy", "remapped", "tuned", "variant", "refused"]
ParameterKind = Literal["buffer", "image", "sampler", "local", "value", "pipe", "queue"]


class File(NamedTuple):
    """An included file or an embedded header."""

    path: str  # as the application knew it; only `relative_path(path)` is safe to write to
    content: Blob


def relative_path(path: str) -> str:
    """A captured path as one that stays inside any folder, on any system: `C:/a/b.h` gives `C_/a/b.h`."""
    parts = path.replace("\\", "/").replace(":", "_").replace("\0", "_").split("/")
    return "/".join(part if part.strip(". ") else "_" for part in parts if part not in ("", "."))


class Program(NamedTuple):
    name: str  # of its object, so the same in every run and capture
    step: Step
    identity: str  # empty if it has none; a program that was linked from one unit has that unit's
    options: str
    driver_options: str
    source: Blob | None
    files: tuple[File, ...]
    directory: str
    complete: bool
    headers: tuple[File, ...]
    inputs: tuple["Program", ...]
    binary: Blob | None
    reason: str  # why it has no source

    @property
    def units(self) -> tuple["Program", ...]:
        """The programs with source that make it up: itself, or those that were linked."""
        return (self,) if self.source else tuple(unit for part in self.inputs for unit in part.units)

    @property
    def only_unit(self) -> "Program | None":
        """The one with source that is all of it: itself, or one that was compiled and then linked alone."""
        return self if self.source else self.inputs[0].only_unit if len(self.inputs) == 1 else None


class DeviceFacts(NamedTuple):
    name: str
    vendor: str
    platform: str
    version: str
    driver: str
    type: int
    address_bits: int


class Parameter(NamedTuple):
    kind: ParameterKind
    name: str  # empty where the driver did not tell
    type: str


class Seen(NamedTuple):
    """What all launches of a kind gave one parameter."""

    constant: bool
    size: int  # the largest, of a value or local memory; else 0
    value: bytes | None  # of a constant value, if the capture has data


class Value(NamedTuple):
    data: bytes


class Local(NamedTuple):
    size: int


class Buffer(NamedTuple):
    memory: int  # an index into the sample's blocks
    offset: int
    size: int
    flags: int


class Svm(NamedTuple):
    memory: int
    offset: int
    flags: int


class Image(NamedTuple):
    memory: int
    offset: int
    size: int
    flags: int
    type: int
    order: int
    channel_type: int
    width: int
    height: int
    depth: int
    array_size: int
    row_pitch: int
    from_buffer: bool


class Sampler(NamedTuple):
    normalized: bool
    addressing: int
    filter: int


Argument = Value | Local | Buffer | Svm | Image | Sampler | None  # None is a null pointer.


class Block(NamedTuple):
    """Memory that overlaps no other block of its sample."""

    size: int
    before: Contents
    after: Contents | None  # None if nothing ran
    address: int  # of shared virtual memory; else 0

    @property
    def was_written(self) -> bool:
        return self.after is not None and self.after.names != self.before.names


class Sample(NamedTuple):
    where: Location
    launch: int  # which of its kind's launches in its run, from 1
    global_size: Size
    offset: Size
    route: Route  # only with "original" is `after` the work of the application's own kernel
    error: int
    nanoseconds: int | None
    memory: tuple[Block, ...]
    arguments: tuple[Argument, ...]
    indirect: tuple[int, ...]


class Totals(NamedTuple):
    launches: int
    routes: dict[Route, int]
    rescued: int
    error: int  # the driver's refusal of the original, or 0
    nanoseconds: float  # of all launches that ran, estimated from those that were timed; 0 if none was
    lowest: Size
    highest: Size
    ranges: dict[Size, int]  # launches by global size; they add up to less than `launches` if there were many sizes
    offset: bool
    arguments: tuple[Seen, ...]
    asked_limit: bool = False  # the application had asked for the kernel's CL_KERNEL_WORK_GROUP_SIZE

    @property
    def refused(self) -> int:
        """How many never ran."""
        return self.routes.get("refused", 0)


class Kind(NamedTuple):
    """A kind of launch, over all runs."""

    where: Location  # its first record
    program: Program
    device: DeviceFacts
    kernel: str
    dimensions: int
    size: Size | None
    uneven: bool
    parameters: tuple[Parameter, ...]
    totals: Totals
    samples: tuple[Sample, ...]
    unsampled: tuple[str, ...]  # why launches were not saved
    started: int = 0  # when its first run did, in Unix seconds


class Capture(NamedTuple):
    """One or more captures, added up."""

    programs: tuple[Program, ...]  # each that was built, whether or not it ran
    kinds: tuple[Kind, ...]  # in the order in which they were first launched
    diagnostics: tuple[Diagnostic, ...]  # logs that were cut short, and the writers' notes
    watched: tuple[str, ...]  # the folders of logs and the logs: nothing else changes when a run is added
