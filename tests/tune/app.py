"""A program to be tuned: `app.py N [TUNING]` prints a hash of its results. It reads k.cl from the working directory."""

import os
import sys
import zlib
from pathlib import Path

import numpy as np

if sys.argv[2:]:
    import clspec

    clspec.enable(tuning=sys.argv[2], sources=".")

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, Path("k.cl").read_text())
kernel = (
    cl.link_program(context, [program.compile()])
    if "APP_LINKS" in os.environ
    else program.build(os.environ.get("APP_OPTIONS", ""))
).weigh
values = np.arange(128, dtype=np.float32)
source, target = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values) for _ in range(2))
for _ in range(2):
    kernel(queue, (64,), (32,), target, source, np.int32(sys.argv[1]))
cl.enqueue_copy(queue, values, target)
print(zlib.crc32(values))
