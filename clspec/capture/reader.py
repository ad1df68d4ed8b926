"""Reads the logs of captures and adds them up. Source and memory stay on disk until they are asked for."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from xxhash import xxh64_hexdigest

from clspec.capture import MARKER, is_capture, records
from clspec.capture.fields import Fields
from clspec.capture.model import Capture, DeviceFacts, Kind, Sample, Seen, Totals
from clspec.capture.objects import damaged, open_plain
from clspec.model import Diagnostic, InputError, Location, Size

FORMAT = 1

_T = TypeVar("_T")
_LONGEST_LINE = 1 << 26
_KERNEL_NAME = re.compile(r"[^\x00-\x20\"'\\/;]+")
_NO_TOTALS = Totals(0, {}, 0, 0, 0.0, (0, 0, 0), (0, 0, 0), {}, False, ())
_NO_DATA = "it was captured with --no-data"


def _check_marker(root: str) -> None:
    if not is_capture(root):
        why = f"it has no file '{MARKER}'" if os.path.isdir(root) else "there is no such folder"
        raise InputError("capture-unreadable", Location(root), f"this is not a capture: {why}")
    path = os.path.join(root, MARKER)
    with open_plain(path) as stream:
        version = re.fullmatch(rb"clspec capture (\d{1,9})\s*", stream.read(64))
    if not version:
        raise damaged(Location(path), f"this file should hold the line `clspec capture {FORMAT}`")
    if int(version[1]) != FORMAT:
        message = f"the capture has format {int(version[1])}, and this clspec reads format {FORMAT}"
        raise InputError("capture-newer", Location(root), message)


def _logs(root: str) -> list[str]:
    runs = os.path.join(root, "runs")
    for folder in (runs, os.path.join(root, "objects")):
        if os.path.islink(folder) or os.path.isfile(folder):
            raise damaged(Location(folder), "this is not a plain folder")
    try:
        # A name that starts with a dot is a file manager's.
        names = [name for name in os.listdir(runs) if name.endswith(".log") and not name.startswith(".")]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError("capture-unreadable", Location(runs), f"cannot read the capture: {error.strerror}") from None
    return [os.path.join(runs, name) for name in sorted(names)]


class _Log:
    """One process's records."""

    def __init__(self, path: str, objects: str, programs: records.Programs) -> None:
        self._path, self._objects, self._programs = path, objects, programs
        self._devices: dict[int, DeviceFacts] = {}
        self._kinds: dict[int, Kind] = {}
        self._samples: dict[int, list[Sample]] = {}
        self._has_data, self._has_ended, self._started = True, False, 0
        self.diagnostics: list[Diagnostic] = []
        for fields in self._records():
            self._take(fields)
        if not self._has_ended:
            message = "this run's log stops early, so launches may be missing and counts may be low"
            self.diagnostics.append(Diagnostic("capture-cut", "warning", Location(path), message))

    def _records(self) -> Iterator[Fields]:
        with open_plain(self._path) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(_LONGEST_LINE), b""), 1):
                where, text = Location(self._path, number), line[17:].rstrip(b"\r\n")
                if not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
                    self._has_ended = False
                elif xxh64_hexdigest(text).encode() + b" " == line[:17]:
                    yield Fields.parse(text, where, self._objects)
                else:
                    raise damaged(where, "this line does not match its checksum")

    def _take(self, fields: Fields) -> None:
        match fields.text("record"):
            case "run":
                self._has_data, self._started = fields.flag("data", True), fields.number("started", 0)
            case "device":
                self._devices[fields.number("id")] = records.device(fields)
            case "program":
                self._programs.get(fields.blob("program"))
            case "kind":
                self._kinds[fields.number("id")], self._samples[fields.number("id")] = self._kind(fields), []
            case "totals":
                kind = _named(self._kinds, fields, "kind")
                self._kinds[fields.number("kind")] = kind._replace(totals=records.totals(fields, kind.parameters))
            case "sample":
                sample = records.sample(fields, _named(self._kinds, fields, "kind").parameters)
                self._samples[fields.number("kind")].append(sample)
            case "unsampled":
                kind = _named(self._kinds, fields, "kind")
                reasons = tuple(dict.fromkeys([*kind.unsampled, fields.text("reason")]))
                self._kinds[fields.number("kind")] = kind._replace(unsampled=reasons)
            case "note":
                self.diagnostics.append(Diagnostic("capture-note", "note", fields.where, fields.text("message")))
            case "end":
                self._has_ended = True

    def _kind(self, fields: Fields) -> Kind:
        if not (_KERNEL_NAME.fullmatch(kernel := fields.text("kernel")) and kernel.isprintable()):
            raise fields.invalid("kernel")
        return Kind(
            fields.where,
            self._programs.get(fields.blob("program")),
            _named(self._devices, fields, "device"),
            kernel,
            fields.number("dimensions", lowest=1, limit=4),
            fields.size("local", lowest=1) if "local" in fields else None,
            fields.flag("uneven", False),
            tuple(map(records.parameter, fields.parts("parameters"))),
            _NO_TOTALS,
            (),
            () if self._has_data else (_NO_DATA,),
            self._started,
        )

    def kinds(self) -> Iterator[Kind]:
        """A kind whose log was cut before its first totals was launched at least once, with unknown arguments."""
        for number, kind in self._kinds.items():
            samples, totals = tuple(self._samples[number]), kind.totals
            if totals is _NO_TOTALS:
                whole = samples[0].global_size if samples else kind.size or (1, 1, 1)
                seen = (Seen(False, 0, None),) * len(kind.parameters)
                totals = totals._replace(launches=1, lowest=whole, highest=whole, ranges={whole: 1}, arguments=seen)
            yield kind._replace(samples=samples, totals=totals)


def _named(known: Mapping[int, _T], fields: Fields, name: str) -> _T:
    if fields.number(name) not in known:
        raise damaged(fields.where, f"this record names a {name} that no earlier record describes")
    return known[fields.number(name)]


def _bounds(one: Size, other: Size) -> tuple[Size, Size]:
    x, y, z = map(sorted, zip(one, other, strict=True))
    return (x[0], y[0], z[0]), (x[1], y[1], z[1])


def _seen(parameter_kind: str, one: Seen, other: Seen) -> Seen:
    """A value that a run without data kept constant may have had any value."""
    is_same = one == other and (parameter_kind != "value" or one.value is not None)
    return one if is_same else Seen(False, max(one.size, other.size), None)


def _added(first: Kind, second: Kind) -> Kind:
    one, other = first.totals, second.totals
    totals = Totals(
        one.launches + other.launches,
        dict(Counter(one.routes) + Counter(other.routes)),
        one.rescued + other.rescued,
        other.error or one.error,
        one.nanoseconds + other.nanoseconds,
        _bounds(one.lowest, other.lowest)[0],
        _bounds(one.highest, other.highest)[1],
        dict(Counter(one.ranges) + Counter(other.ranges)),
        one.offset or other.offset,
        tuple(map(_seen, (each.kind for each in first.parameters), one.arguments, other.arguments)),
        one.asked_limit or other.asked_limit,
    )
    reasons = tuple(dict.fromkeys(first.unsampled + second.unsampled))
    return first._replace(totals=totals, samples=first.samples + second.samples, unsampled=reasons)


def read_captures(roots: Sequence[str]) -> Capture:
    """Raises InputError for a capture that is missing, damaged or newer. One that is given twice counts once."""
    programs = records.Programs()
    kinds: dict[object, Kind] = {}
    diagnostics: dict[object, Diagnostic] = {}
    watched: list[str] = []
    for root in {os.path.realpath(root): root for root in roots}.values():
        _check_marker(root)
        logs = _logs(root)
        watched += map(os.path.abspath, (os.path.join(root, "runs"), *logs))
        for path in logs:
            log = _Log(path, os.path.abspath(os.path.join(root, "objects")), programs)
            for each in log.diagnostics:
                diagnostics.setdefault((root, each.message), each)
            for kind in log.kinds():
                shape = kind.dimensions, kind.size, kind.uneven, len(kind.parameters)
                key = kind.program.name, kind.device.name, kind.kernel, shape
                kinds[key] = _added(kinds[key], kind) if key in kinds else kind
    return Capture(tuple(programs.by_name.values()), tuple(kinds.values()), tuple(diagnostics.values()), tuple(watched))
