"""Turns single records into values, and holds them to the format's rules."""

from collections.abc import Sequence
from typing import get_args

from clspec.capture.fields import Fields
from clspec.capture.model import (
    Argument,
    Block,
    Buffer,
    DeviceFacts,
    File,
    Image,
    Local,
    Parameter,
    ParameterKind,
    Program,
    Route,
    Sample,
    Sampler,
    Seen,
    Step,
    Svm,
    Totals,
    Value,
)
from clspec.capture.objects import Blob, damaged
from clspec.model import Location

_DEEPEST_LINK = 16
_MOST_UNITS = 4096
_IMAGE_NUMBERS = ("type", "order", "channel_type", "width", "height", "depth", "array_size", "row_pitch")


class Programs:
    """Reads each program once."""

    def __init__(self) -> None:
        self.by_name: dict[str, Program] = {}

    def get(self, blob: Blob, depth: int = 0) -> Program:
        if blob.name not in self.by_name:
            self.by_name[blob.name] = self._read(blob, depth)
        return self.by_name[blob.name]

    def _read(self, blob: Blob, depth: int) -> Program:
        fields = Fields.parse(blob.read(), Location(blob.path), blob.folder)
        step: Step = fields.choice("step", get_args(Step))
        identity = fields.text("identity", "")
        if identity and len(fields.data("identity")) != 8:
            raise fields.invalid("identity")
        if depth > _DEEPEST_LINK:
            raise fields.invalid("inputs")
        program = Program(
            blob.name,
            step,
            identity,
            fields.text("options", ""),
            fields.text("driver_options", ""),
            fields.blob("source") if step in ("build", "compile") else None,
            tuple(File(each.text("path"), each.blob("content")) for each in fields.parts("files")),
            fields.text("directory", ""),
            fields.flag("complete", True),
            tuple(File(each.text("name"), each.blob("content")) for each in fields.parts("headers")),
            tuple(self.get(each, depth + 1) for each in fields.blobs("inputs")),
            fields.blob("binary") if "binary" in fields else None,
            fields.text("reason", ""),
        )
        if _steps(program) > _MOST_UNITS or (step == "link" and not program.inputs):
            raise fields.invalid("inputs")
        return program


def _steps(program: Program) -> int:
    return 1 + sum(map(_steps, program.inputs))


def device(fields: Fields) -> DeviceFacts:
    name, vendor, platform, version, driver = (fields.text(name, "").strip() for name in DeviceFacts._fields[:5])
    bits = fields.number("address_bits", 64)
    return DeviceFacts(name, vendor, platform, version, driver, fields.number("type", 0), bits)


def parameter(fields: Fields) -> Parameter:
    return Parameter(fields.choice("kind", get_args(ParameterKind)), fields.text("name", ""), fields.text("type", ""))


def _one_for_each(fields: Fields, parameters: Sequence[Parameter]) -> list[Fields]:
    arguments = fields.parts("arguments")
    if len(arguments) != len(parameters):
        raise damaged(fields.where, "the arguments do not match the kernel's parameters")
    return arguments


def totals(fields: Fields, parameters: Sequence[Parameter]) -> Totals:
    split = fields.part("routes")
    routes: dict[Route, int] = {route: split.number(route) for route in get_args(Route) if route in split}
    launches, timed = fields.number("launches"), fields.number("timed", 0)
    ran = max(0, launches - routes.get("refused", 0))
    return Totals(
        launches,
        routes,
        fields.number("rescued", 0),
        fields.status("error"),
        fields.number("nanoseconds", 0) / timed * ran if timed else 0.0,
        fields.size("lowest"),
        fields.size("highest"),
        {each.size("global"): each.number("launches") for each in fields.parts("ranges")},
        fields.flag("offset", False),
        tuple(
            Seen(each.flag("constant"), each.number("size", 0), each.data("value") if "value" in each else None)
            for each in _one_for_each(fields, parameters)
        ),
        fields.flag("asked_limit", False),
    )


def _block(fields: Fields) -> Block:
    size = fields.number("size", lowest=1)
    after = fields.contents("after", size) if "after" in fields else None
    return Block(size, fields.contents("before", size), after, fields.number("address", 0))


def _argument(fields: Fields, memory: Sequence[Block]) -> Argument:
    kind = fields.choice("kind", ("value", "local", "null", "buffer", "svm", "image", "sampler"))
    if kind == "null":
        return None
    if kind == "value":
        return Value(fields.data("value"))
    if kind == "local":
        return Local(fields.number("size"))
    if kind == "sampler":
        return Sampler(fields.flag("normalized"), fields.number("addressing"), fields.number("filter"))
    index = fields.number("memory", limit=len(memory))
    offset, flags = fields.number("offset", 0, limit=memory[index].size + 1), fields.number("flags", 0)
    if kind == "svm":
        return Svm(index, offset, flags)
    size = fields.number("size", lowest=1, limit=memory[index].size - offset + 1)
    if kind == "buffer":
        return Buffer(index, offset, size, flags)
    numbers = {name: fields.number(name, 0) for name in _IMAGE_NUMBERS}
    return Image(index, offset, size, flags, from_buffer=fields.flag("from_buffer", False), **numbers)


def sample(fields: Fields, parameters: Sequence[Parameter]) -> Sample:
    memory = tuple(map(_block, fields.parts("memory")))
    return Sample(
        fields.where,
        fields.number("launch"),
        fields.size("global"),
        fields.size("offset"),
        fields.choice("route", get_args(Route)),
        fields.status("error"),
        fields.number("nanoseconds") if "nanoseconds" in fields else None,
        memory,
        tuple(_argument(each, memory) for each in _one_for_each(fields, parameters)),
        fields.numbers("indirect", limit=len(memory)),
    )
