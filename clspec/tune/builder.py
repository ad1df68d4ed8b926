"""What a worker process does with captured programs: tells what a kernel allows, and builds its copies."""

import contextlib
import functools
import os
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from clspec.capture.model import Kind, Program
from clspec.capture.model import Parameter as Declared
from clspec.captured.library import ProgramLibrary, program_library
from clspec.ctext.options import parse_define
from clspec.device import BuildError, Device, cl
from clspec.device import Program as Built
from clspec.emit.candidates import Candidates, Text, Traits
from clspec.model import Copy, Kernel, Parameter
from clspec.replay.builds import build
from clspec.replay.compare import BYTES, SCALARS, Layout
from clspec.replay.elements import Elements
from clspec.tune.space import Freedom, Limits

_PREDEFINED = "clspec_predefined_"
# PoCL 3.1 lets the first item decide `if (i < n && a[i])` for its group when a turn's barrier follows. Samples in
# which the items agree do not show that.
_NO_TURNS = "a CPU's driver may miscompile the barrier between one group and the next"


class Untunable(Exception):
    """The text says why the kernel is left as it is."""


class Binary(NamedTuple):
    code: bytes
    options: str


class Description(NamedTuple):
    freedom: Freedom
    definition: Kernel
    layouts: tuple[Layout, ...]  # of each argument's elements
    original: Binary
    is_included: bool = False  # the dispatcher cannot add copies to its file


@functools.lru_cache(maxsize=16)
def _library(program: Program) -> ProgramLibrary:
    return program_library(program.units[0])


def _candidates(program: Program, doubt: str = "") -> Candidates:
    return Candidates(_library(program), _library(program).main, doubt)


def _parameter(declared: Declared) -> Parameter:
    match declared.kind:
        case "local" | "pipe" | "queue":
            return Parameter(declared.name, "opaque")
        case kind:
            return Parameter(declared.name, kind)


def _is_integer(declared: Declared, layout: Layout) -> bool:
    return declared.kind == "value" and layout.name in SCALARS and SCALARS[layout.name].kind in "iu"


class Builder:
    """Its methods raise BuildError or Untunable."""

    def __init__(self, wanted: str) -> None:
        self._device = Device(wanted)
        self._doubt = functools.cache(self._find_doubt)
        os.chdir(tempfile.mkdtemp())  # PoCL looks here for includes first.

    def limits(self) -> Limits:
        device = self._device.handle
        x, y, z, *_ = device.max_work_item_sizes
        is_discrete = bool(device.type & cl.device_type.GPU) and not device.host_unified_memory
        facts = device.max_compute_units, device.global_mem_size, is_discrete
        return Limits(self._device.name, self._device.identity["driver"], (x, y, z), *facts)

    def _built(self, program: Program, definition: Kernel, text: Text) -> Built:
        file = _library(program).layout.files[definition.where.file]
        assert file
        return build(self._device, program, {file.name: text.source}, text.options)

    def _binary(self, built: Built) -> Binary:
        return Binary(built.binary(), built.handle.get_build_info(self._device.handle, cl.program_build_info.OPTIONS))

    def _definition(self, program: Program, name: str) -> Kernel:
        candidates = _candidates(program)
        definitions = candidates.definitions(name)
        if len(definitions) == 1:
            return definitions[0]
        if not definitions:
            raise Untunable("it is defined in several files, or by macros that clspec does not follow")
        try:
            found = candidates.compiled(
                name, self._built(program, definitions[0], candidates.probe(name)).kernel_names()
            )
        except BuildError:
            found = None
        if found is None:
            raise Untunable("the definition that its build uses cannot be copied")
        return found

    def _find_doubt(self, program: Program) -> str:
        """Why the program may not be what its preprocessed text says. The driver tells which macros it predefines."""
        unit, options = program.units[0], _library(program).layout.options
        if "c++" in f"{unit.options} {unit.driver_options}".lower():
            return "it is C++"
        # A program's identity does not say which -D a -U takes back.
        if not all(map(parse_define, options.defines)) or any(each.startswith("-U") for each in options.others):
            return "its options define macros in a way that is not followed"
        if not (names := _candidates(program).unset_macros()):
            return ""
        assert unit.source
        tests = (f"#ifdef {name}\n__kernel void {_PREDEFINED}{name}(void) {{}}\n#endif\n" for name in names)
        probe = "".join([*tests, "__kernel void clspec_probe(void) {}\n"]).encode("latin-1")
        try:
            found = build(self._device, program, {unit.source.name: probe}).kernel_names()
        except BuildError:
            return "the driver does not tell which macros it defines"
        return next((f"the driver defines {name}" for name in names if _PREDEFINED + name in found), "")

    def _traits(self, kind: Kind, definition: Kernel) -> Traits:
        traits = _candidates(kind.program, self._doubt(kind.program)).traits(definition, kind.size)
        is_gpu = self._device.handle.type & cl.device_type.GPU
        return traits if is_gpu or traits.not_grouped else traits._replace(not_grouped=_NO_TURNS)

    def describe(self, kind: Kind) -> Description:
        definition = self._definition(kind.program, kind.kernel)
        traits = self._traits(kind, definition)
        if traits.not_copied:
            raise Untunable(f"it cannot be copied: {traits.not_copied}")
        if not kind.size and (traits.not_remapped or traits.reads_group):
            cause = traits.not_remapped or "it reads its group"
            raise Untunable(f"it has no local size, and the driver may give a copy other groups: {cause}")
        original, elements = build(self._device, kind.program), Elements(self._device, kind.program)
        if kind.kernel not in original.kernel_names():
            raise Untunable("its program leaves it out on this device")
        query = cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
        required = tuple(original.kernel(kind.kernel).get_work_group_info(query, self._device.handle))
        if any(required) and required != kind.size:
            raise Untunable("it is not launched at the size that it requires")
        declared = elements.parameters(kind, original.kernel(kind.kernel))
        if not all(each.name for each in declared):
            raise Untunable("the driver does not name its parameters")
        parameters = tuple(map(_parameter, declared))
        layouts = tuple(elements.layout(each.type) if each.kind in ("buffer", "value") else BYTES for each in declared)
        integers = tuple(n for n, pair in enumerate(zip(declared, layouts, strict=True)) if _is_integer(*pair))
        freedom, is_included = (
            Freedom(traits, parameters, integers),
            definition.where.file != _library(kind.program).main,
        )
        return Description(freedom, definition, layouts, self._binary(original), is_included)

    def build(self, program: Program, definition: Kernel, copies: Sequence[Copy], is_whole: bool = False) -> Binary:
        """Unless `is_whole`, the program's other kernels may be left empty."""
        candidates = _candidates(program)
        text = candidates.text(definition, copies)
        if not is_whole and (alone := candidates.alone(definition, text)) != text:
            with contextlib.suppress(BuildError):
                return self._binary(self._built(program, definition, alone))
        return self._binary(self._built(program, definition, text))
