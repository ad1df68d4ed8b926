"""What native programs need of a file: code for their own processor, and on Windows a path that they can spell."""

import ctypes
import struct
import sys
from pathlib import Path

_PE = {0x14C: "x86", 0x8664: "x64", 0xAA64: "arm64"}
_ELF = {3: "x86", 62: "x64", 183: "arm64"}
_CLR_DIRECTORY = 232  # from the start of a 32-bit PE header


def machine_of(path: str | Path) -> str | None:
    """None for a script, and for a .NET program, whose header says x86 even if it runs as 64-bit code."""
    try:
        with open(path, "rb") as stream:
            start = stream.read(4096)
        if start.startswith(b"\x7fELF"):
            (number,) = struct.unpack_from("<H", start, 18)
            return _ELF.get(number, f"elf{number}")
        if start.startswith(b"MZ"):
            (header,) = struct.unpack_from("<I", start, 0x3C)
            (number,) = struct.unpack_from("<H", start, header + 4)
            is_managed = _PE.get(number) == "x86" and struct.unpack_from("<I", start, header + _CLR_DIRECTORY)[0]
            return None if is_managed else _PE.get(number, f"pe{number}")
    except (OSError, struct.error):
        pass
    return None


def own_machine() -> str | None:
    return machine_of(sys.executable)


def ansi_path(path: Path) -> str:
    """The OpenCL loader and MinGW read paths in Windows' ANSI code page. A path's short form has only ASCII."""
    if sys.platform == "win32" and not str(path).isascii():
        short = ctypes.create_unicode_buffer(32768)
        ctypes.windll.kernel32.GetShortPathNameW(str(path), short, len(short))
        return short.value or str(path)
    return str(path)
