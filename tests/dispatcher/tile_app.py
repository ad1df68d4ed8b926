"""Launches ten groups of a kernel that takes local memory as an argument, and prints a digest of the result."""

import sys
import zlib
from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl._cl._Program(context, Path(sys.argv[1]).read_text())
program.build(b"")
values = np.arange(1024, dtype=np.int32)
out = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
cl.Kernel(program, "turn")(queue, (640,), (64,), out, cl.LocalMemory(256))
cl.enqueue_copy(queue, values, out)
print(zlib.crc32(values))
