"""The immutable values that the stages hand on."""

from typing import Literal, NamedTuple

Size = tuple[int, int, int]
Span = tuple[int, int]
Severity = Literal["error", "warning", "note"]

# The largest group that AMD's compiler allows a kernel with no required size.
DEFAULT_CAP = 256


def items(size: Size) -> int:
    return size[0] * size[1] * size[2]


def label(size: Size) -> str:
    return f"{size[0]}x{size[1]}x{size[2]}"


class Location(NamedTuple):
    """A place in a file. Lines and byte columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0
    length: int = 0


class Diagnostic(NamedTuple):
    """A finding. `clspec/codes/` gives each code's cause and fix."""

    code: str
    severity: Severity
    where: Location
    message: str
    notes: tuple[str, ...] = ()
    kernel: str | None = None


class InputError(Exception):
    """Bad input that stops the command."""

    def __init__(self, code: str, where: Location, message: str) -> None:
        super().__init__(code, where, message)
        self.diagnostic = Diagnostic(code, "error", where, message)


class Inputs(NamedTuple):
    """The input options that gen, scan, check and report share."""

    roots: tuple[str, ...]
    config: str | None = None
    profiles: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    compile_commands: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    jobs: int = 0


class SourceFile(NamedTuple):
    name: str  # relative to SRC, with forward slashes
    path: str  # absolute
    kind: Literal["kernel", "header", "c", "python"]
    size: int
    stamp: int  # changes whenever the file does


class Rule(NamedTuple):
    """One `[kernels."pattern"]` table of the config."""

    pattern: str
    where: Location
    sizes: tuple[Size, ...] = ()
    skip: bool = False
    guard: bool | None = None
    ignore: tuple[str, ...] = ()


class Program(NamedTuple):
    """One `[programs.name]` table: files that the application joins and builds with these options."""

    name: str
    where: Location
    files: tuple[str, ...]
    options: str = ""


class Config(NamedTuple):
    max_size: int = 1024
    raise_kernel_limit: bool = False
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    programs: tuple[Program, ...] = ()


class Kernel(NamedTuple):
    """One definition of a kernel."""

    name: str
    where: Location  # of its name, or of the macro that makes it
    end_line: int
    embedded: bool = False  # it stands in a string of a host file, so only the dispatcher can copy it
    has_required: bool = False  # in at least one `#if` branch
    required: Size | None = None  # when it is the same constant in every branch


class Step(NamedTuple):
    """One source line on the trail from a launch back to a value."""

    where: Location
    text: str


class Shape(NamedTuple):
    """A local and a global size that reach a launch together."""

    size: Size | None  # None: the launch passes no local size
    global_size: Size | None  # None: not known at build time
    divides: bool = False  # the global size is a multiple of the local size, known or not
    trail: tuple[Step, ...] = ()


class Launch(NamedTuple):
    """What one API call site does with one kernel."""

    where: Location
    kernel: str | None
    shapes: tuple[Shape, ...]
    complete: bool  # no other size can reach the site
    files: tuple[str, ...] = ()  # the files whose definition of `kernel` the site can reach
    reason: str = ""  # why it is not complete
    dead_end: tuple[Step, ...] = ()  # the trail that ends at the expression that is not known
    status_dropped: bool = False

    @property
    def sizes(self) -> tuple[Size, ...]:
        return tuple(sorted({shape.size for shape in self.shapes if shape.size}))

    @property
    def null(self) -> bool:
        return any(shape.size is None for shape in self.shapes)


class Allocation(NamedTuple):
    """A buffer that the host creates with a constant size."""

    where: Location
    size: int
    host_pinned: bool  # CL_MEM_ALLOC_HOST_PTR


class HostFacts(NamedTuple):
    launches: tuple[Launch, ...] = ()
    allocations: tuple[Allocation, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()


class Recorded(NamedTuple):
    """The launches of one kernel at one local and global size, over all profiles."""

    kernel: str
    size: Size | None
    global_size: Size
    count_run: int
    count_refused: int
    where: Location  # the first profile line that has it


class Copy(NamedTuple):
    name: str
    size: Size | None  # None: a guarded copy that runs at any size
    guard: str = ""  # for a guarded copy, the macro that must be defined to compile it


class Origin(NamedTuple):
    """Where one of a kernel's sizes came from."""

    size: Size
    kind: Literal["launch", "config", "profile"]
    where: Location


class Entry(NamedTuple):
    """What the plan says about one kernel definition."""

    kernel: Kernel
    origins: tuple[Origin, ...] = ()
    launches: tuple[Launch, ...] = ()
    copies: tuple[Copy, ...] = ()
    skipped: str = ""  # why it is left alone though its sizes call for copies
    unguarded: str = ""  # why it has no guarded copy though a launch calls for one

    @property
    def sizes(self) -> tuple[Size, ...]:
        return tuple(sorted({origin.size for origin in self.origins}))


class Plan(NamedTuple):
    files: dict[str, SourceFile]
    config: Config
    entries: tuple[Entry, ...]
    launches: tuple[Launch, ...]
    allocations: tuple[Allocation, ...]
    recorded: tuple[Recorded, ...]
    diagnostics: tuple[Diagnostic, ...]
