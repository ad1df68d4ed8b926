"""Turns single records into values, and holds them to the format's rules.

These are the fields of format 1, whose files docs/capture.md describes. An object is a name of the form `HASH-SIZE`.
Strings hold the application's bytes, which need not be UTF-8. Sizes, ranges and offsets have three entries: past
`dimensions`, sizes are 1 and offsets 0. OpenCL's constants are numbers. An `id` counts within its log, and its record
comes before any use. A field marked `?` may be absent.

Records
-------

The field `record` says which of these a line is.

    run: The first line. `version` of clspec, `system` (`linux`, `windows` or `macos`), `started` in Unix seconds,
        `data` (false under `--no-data`)
    device: `id`, `name`, `vendor`, `platform`, `version`, `driver`, `type`, `address_bits`
    program: `program`: the object that describes a program which the application built, whether or not it ran
    kind: A kind of launch. `id`, `program`, `device`, `kernel`, `dimensions`, `local` (null if none was given),
        `uneven`, `parameters`
    totals: All that this process has seen of a `kind` so far. It replaces the earlier `totals` of that kind
    sample: One launch of a `kind`, with its arguments and memory
    unsampled: A launch of a `kind` could not be saved, for a `reason` given in words. A later launch may have been
    note: A `message` for the user: the capture is full, or a program came without source
    end: The process ended in order, so its totals are final. Otherwise they cover at least half of each kind's
        launches

Launches are of one kind if they agree in all of the `kind` record's fields, so a changing range or argument makes no
new kind. `uneven` is true if the local size does not divide the range or, with no local size, if the range has no
good divisor.

`parameters` has one entry for each of the kernel's: `kind` (`buffer`, `image`, `sampler`, `local`, `value`, `pipe` or
`queue`), and where the driver tells them, `name?` and `type?`. A pointer to global or constant memory is a `buffer`.

Totals
------

    launches: How many the driver accepted or refused for their size. Launches with other errors are not counted
    routes: That count, split into `original?`, `copy?`, `remapped?`, `tuned?`, `variant?` and `refused?`, which never
        ran
    rescued: How many ran although the driver had refused the original
    error: The driver's last refusal of the original, or 0. The first launch of each kind always tries the original
    timed, nanoseconds: How many launches the timings stand for, and their time on the device. The kind's time is
        `nanoseconds / timed` for each launch that ran
    lowest, highest: The global size, by dimension
    ranges: The first 16 different global sizes, each as `global` and `launches`
    offset: Whether any launch had a global offset other than 0
    asked_limit: Whether the application had asked for the `CL_KERNEL_WORK_GROUP_SIZE` of a kernel with this name
    arguments: For each parameter: `constant`; for a `value` or `local`, its largest `size?` in bytes; for a constant
        `value`, its bytes as hex in `value?`, except under `--no-data`

A `buffer`, `image` or `sampler` is `constant` if it was always the same handle, whatever it held.

Samples
-------

    launch: Which of its kind's launches this was, from 1
    global, offset: The range
    route: What ran. Only with `original` is the memory afterwards the work of the application's own kernel. With
        `refused`, nothing ran
    error: The driver's refusal of the original, or 0
    nanoseconds?: Its time on the device
    memory: Blocks of memory that do not overlap. Each has a `size`, `before` and, unless nothing ran, `after?`. Those
        two are lists of objects, to be joined in order. A block of shared virtual memory has its `address?`
    arguments: One for each parameter, by `kind` as below
    indirect?: Indices into `memory` of the shared virtual memory that `clSetKernelExecInfo` named

    value: `value`: its bytes as hex
    local: `size`
    null: None: a null pointer
    buffer: `memory` (an index), `offset` and `size` in that block, and the `flags` of the buffer. Arguments that
        overlap share a block, and one that is not the whole block was a sub-buffer
    svm: `memory`, `offset` and the allocation's `flags`
    image: `memory`, `offset`, `size`, `flags`, `type`, `order`, `channel_type`, `width`, `height`, `depth`,
        `array_size` (0 where the type has none), `row_pitch` and `from_buffer`. An image that is not made from a
        buffer has a block to itself, with no padding
    sampler: `normalized`, `addressing`, `filter`

Two arguments with the same `kind`, `memory`, `offset` and `size` are the same object.

Programs
--------

A program's object is a JSON text. Equal programs of different runs are the same object.

    step: `build`, `compile` or `link` for a program from source. `binary` or `unknown` for one without, which has a
        `reason`
    identity?: 16 hex digits that name this exact program to the dispatcher, wherever its headers lie. Other tools
        only compare and repeat it
    options: As the application gave them
    driver_options?: What the driver added from its environment, such as `AMD_OCL_BUILD_OPTIONS_APPEND`
    source?: An object: the application's strings, joined. It holds copies only if the application itself loaded a
        file of `OUT/kernels/`
    files?: Each file that the source may include, in any `#if` branch: its absolute `path`, with `/` and no `..`, and
        its `content`, an object
    directory?: The working directory, in the same form. Present if there are `files`
    complete: False if an include could not be followed, so that `files` may lack something
    headers?: Of `compile`: the embedded headers, each with its `name` and `content`
    inputs?: Of `link`: the objects of the programs that were linked, in order
    binary?: Of `binary`: an object, which loads only on a device like the one that ran it

To repeat a build elsewhere, write `files` under a scratch folder by their paths, which are untrusted. Then point each
`-I`, resolved against `directory`, and any absolute path of an include into that folder, and add `directory` itself
as an `-I`.
"""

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
        inputs = tuple(self.get(each, depth + 1) for each in fields.blobs("inputs"))
        program = Program(
            blob.name,
            step,
            inputs[0].identity if len(inputs) == 1 else identity,
            fields.text("options", ""),
            fields.text("driver_options", ""),
            fields.blob("source") if step in ("build", "compile") else None,
            tuple(File(each.text("path"), each.blob("content")) for each in fields.parts("files")),
            fields.text("directory", ""),
            fields.flag("complete", True),
            tuple(File(each.text("name"), each.blob("content")) for each in fields.parts("headers")),
            inputs,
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
