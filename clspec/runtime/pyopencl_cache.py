"""Makes pyopencl's cache of binaries, which it uses on every driver but PoCL and NVIDIA's, work with the dispatcher.

Left alone, it would give the dispatcher a binary and no source, and a binary with old copies or none.
"""

import ctypes
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import pyopencl
import pyopencl.cache


def _build(
    layer: ctypes.CDLL,
    cached: Callable[..., tuple[Any, bool]],
    context: pyopencl.Context,
    source: str | bytes,
    options: bytes,
    devices: Sequence[pyopencl.Device] | None = None,
    *more: object,
    **named: object,
) -> tuple[Any, bool]:
    """Stands in for `cached`. A comment puts the dispatcher's key into pyopencl's."""
    source = source.encode() if isinstance(source, str) else source
    origin, key = pyopencl._cl._Program(context, source), ctypes.create_string_buffer(32)
    if not layer.clspec_layer_describe(ctypes.c_void_p(origin.int_ptr), options, key):
        origin.build(options, devices)
        return origin, False
    keyed = source + f"\n\n/* {key.raw.hex()} */".encode()
    program, was_cached = cached(context, keyed, options, devices, *more, **named)
    layer.clspec_layer_adopt(ctypes.c_void_p(program.int_ptr), ctypes.c_void_p(origin.int_ptr))
    return program, was_cached


def connect(layer: ctypes.CDLL) -> None:
    """Turns the cache off instead, if this pyopencl has no place to connect, or a capture must see each build."""
    cached = getattr(pyopencl.cache, "create_built_program_from_source_cached", None)
    if cached is None or os.environ.get("CLSPEC_CAPTURE"):
        pyopencl._PYOPENCL_NO_CACHE = True
    elif not isinstance(cached, functools.partial):
        pyopencl.cache.create_built_program_from_source_cached = functools.partial(_build, layer, cached)
