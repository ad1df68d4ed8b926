"""Reads what each kernel needs from an AMD code object: a driver's binary, or clang's assembly."""

import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from clspec.targets.units import Usage

_METADATA_NOTE = "NT_AMDGPU_METADATA", 32
_KERNEL_FIELD = re.compile(r"^  [- ] (\.\w+): +'?([^'\s]+)", re.MULTILINE)
_FUNCTION = re.compile(r"; -- Begin function (\S+)\n(.*?); -- End function", re.DOTALL)
_CALLED = re.compile(r"([\w.$]+)@(?:gotpc)?rel32@lo")
_VECTOR_REGISTERS = re.compile(r"\bv(\d+)\b|\bv\[(\d+):(\d+)\]")
_SPILL = re.compile(r"(\d+)-byte Folded Spill")
_ARGUMENT_REGISTERS = 32


def _usage(kernel: Mapping[str, Any]) -> Usage:
    return Usage(
        local_bytes=int(kernel[".group_segment_fixed_size"]),
        scratch_bytes=int(kernel[".private_segment_fixed_size"]),
        registers=int(kernel[".vgpr_count"]),
        spills=int(kernel.get(".vgpr_spill_count", 0)),
        scalar_registers=int(kernel[".sgpr_count"]),
        scalar_spills=int(kernel.get(".sgpr_spill_count", 0)),
        rough=kernel.get(".uses_dynamic_stack") in ("true", True),
    )


class Binary:
    """`usages` is empty for another kind of binary, such as those of AMD's older compilers.

    A kernel's spills are only its own. `has_callees` says whether the code has functions that were not inlined.
    """

    def __init__(self, content: bytes) -> None:
        import msgpack
        from elftools.elf.elffile import ELFFile

        self.usages: dict[str, Usage] = {}
        self.has_callees = False
        if not content.startswith(b"\x7fELF"):
            return
        elf: Any = ELFFile(io.BytesIO(content))
        for note in (note for section in elf.iter_sections("SHT_NOTE") for note in section.iter_notes()):
            if note["n_name"] == "AMDGPU" and note["n_type"] in _METADATA_NOTE:
                kernels = msgpack.unpackb(note["n_descdata"]).get("amdhsa.kernels", ())
                self.usages |= {kernel[".name"]: _usage(kernel) for kernel in kernels}
        symbols = (symbol for table in elf.iter_sections("SHT_SYMTAB") for symbol in table.iter_symbols())
        self.has_callees = any(s["st_info"]["type"] == "STT_FUNC" and s.name not in self.usages for s in symbols)


def with_callee_spills(usage: Usage, inlined: Usage) -> Usage:
    """Estimates the spills in a kernel's callees from its scratch memory, and that of a build with them inlined.

    Scratch holds private arrays, which the inlined build has too, spills, and the registers that a callee saves for
    its caller: every other eight from v40 on, and a few words of frame.
    """
    arrays = inlined.scratch_bytes - 4 * (inlined.spills or 0)
    saved = sum(register // 8 % 2 for register in range(40, usage.registers or 0)) + 8
    spills = (usage.scratch_bytes - arrays) // 4 - saved
    return usage._replace(spills=spills) if spills > (usage.spills or 0) else usage


def _spills(code: str) -> int:
    """The registers that a function stores for want of room, without those that it only saves for its caller."""
    spills, seen, previous = 0, set[int](), ""
    for line in code.splitlines() if "Folded Spill" in code else ():
        ranges = (
            range(int(one or first), int(one or last) + 1) for one, first, last in _VECTOR_REGISTERS.findall(line)
        )
        registers = {register for each in ranges for register in each}
        if spill := _SPILL.search(line):
            is_callers = seen.isdisjoint(registers) and min(registers, default=0) >= _ARGUMENT_REGISTERS
            spills += 0 if is_callers or "saveexec" in previous else int(spill[1]) // 4
        else:
            previous = line
        seen |= registers
    return spills


def _callees(kernel: str, functions: Mapping[str, str]) -> Iterator[str]:
    seen, pending = {kernel}, [kernel]
    while pending:
        for name in set(_CALLED.findall(functions[pending.pop()])).intersection(functions) - seen:
            seen.add(name)
            pending.append(name)
            yield name


def read_assembly(assembly: str) -> dict[str, Usage]:
    """From the YAML metadata. That counts only a kernel's own spills, so its callees' are counted in their code."""
    code, _, metadata = assembly.rpartition("amdhsa.kernels:")
    functions = dict(_FUNCTION.findall(code)) if "s_swappc" in code else {}
    usages = {}
    for block in re.split(r"\n(?=  - \.)", metadata)[1:]:
        kernel = dict(_KERNEL_FIELD.findall(block))
        name, usage = kernel[".name"], _usage(kernel)
        called = sum(_spills(functions[callee]) for callee in _callees(name, functions)) if name in functions else 0
        usages[name] = usage._replace(spills=(usage.spills or 0) + called)
    return usages
