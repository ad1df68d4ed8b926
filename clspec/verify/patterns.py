"""The patterns of `--kernel`, `--skip` and `--type`."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from clspec.capture.model import Kind
from clspec.model import Diagnostic, Location
from clspec.toml_reader import suggestion
from clspec.verify.results import Request, size_label


def _names(kind: Kind) -> Iterator[str]:
    """A size may leave out dimensions of 1 at its end."""
    yield kind.kernel
    yield (name := f"{kind.kernel}@{size_label(kind.size)}")
    while name.endswith("x1"):
        yield (name := name.removesuffix("x1"))


def _matches(names: Iterable[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for name in names for pattern in patterns)


def is_wanted(kind: Kind, request: Request) -> bool:
    return (not request.only or _matches(_names(kind), request.only)) and not _matches(_names(kind), request.skip)


def _arguments(kind: Kind, pattern: str) -> Iterator[str]:
    """A parameter whose name the capture lacks may have the one in `pattern`, unless the source has no such word."""
    wanted = pattern.rpartition(".")[2]
    for number, parameter in enumerate(kind.parameters):
        yield f"{kind.kernel}.{number}"
        if parameter.name:
            yield f"{kind.kernel}.{parameter.name}"
    if not wanted.isdigit() and not all(each.name for each in kind.parameters):
        units = kind.program.units
        blobs = [blob for unit in units for blob in (unit.source, *(file.content for file in unit.files)) if blob]
        if not (units and wanted.isidentifier()) or any(wanted.encode() in blob.read() for blob in blobs):
            yield f"{kind.kernel}.{wanted}"


def unused(kinds: Sequence[Kind], request: Request) -> Iterator[Diagnostic]:
    launches = sorted({name for kind in kinds for name in _names(kind)})
    given = [("--kernel", each, launches) for each in request.only] + [
        ("--skip", each, launches) for each in request.skip
    ]
    for pattern, _ in request.criteria.types:
        given.append(("--type", pattern, [name for kind in kinds for name in _arguments(kind, pattern)]))
    for option, pattern, names in given:
        if not _matches(names, [pattern]):
            message = f"{option} '{pattern}' matches nothing in the capture{suggestion(pattern, names)}"
            yield Diagnostic("filter-unused", "warning", Location(""), message)
