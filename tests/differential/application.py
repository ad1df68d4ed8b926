"""An application that knows nothing of clspec: `application.py JOBS RESULTS` runs programs' launches.

The result of a launch is a checksum of its output, or the driver's error.
"""

import json
import sys
import warnings
import zlib
from pathlib import Path

import numpy as np
import pyopencl as cl

warnings.simplefilter("ignore")
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)


def buffers(values, memory):
    flags = cl.mem_flags.USE_HOST_PTR if memory == "host" else cl.mem_flags.COPY_HOST_PTR
    first = cl.Buffer(context, flags, hostbuf=values)
    if memory == "sub-buffers":
        return first.get_sub_region(0, values.nbytes), first.get_sub_region(0, values.nbytes)
    return first, first if memory == "handle" else cl.Buffer(context, flags, hostbuf=values)


def result(kernel, length, whole, size, offset, n, memory):
    values = np.arange(length, dtype=np.int32) * 7 % 101
    out, given = buffers(values, memory)
    kernel.set_args(out, given, np.int32(n))
    try:
        cl.enqueue_nd_range_kernel(queue, kernel, whole, size, offset)
    except cl.Error as error:
        return f"error {error.code}"
    found = np.empty_like(values)
    cl.enqueue_copy(queue, found, out)
    return zlib.crc32(found)


def results(name, joined, options, launches):
    program = cl._cl._Program(context, b"".join(Path(path).read_bytes() for path in joined))
    program.build(options.encode())
    kernel = cl.Kernel(program, name)
    return [result(kernel, *launch) for launch in launches]


Path(sys.argv[2]).write_text(json.dumps([results(*job) for job in json.loads(Path(sys.argv[1]).read_text())]))
