"""An application that knows nothing of clspec: runs the launches in a JSON file, and saves what each wrote."""

import json
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

source, launches, results = sys.argv[1:]
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
program = cl.Program(context, Path(source).read_text()).build(["-w", "-I", str(Path(source).parent)])
outputs = []
for name, length, global_size, size, offset in json.loads(Path(launches).read_text()):
    values = np.full(length, -1, np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    kernel = cl.Kernel(program, name)
    kernel.set_arg(0, buffer)
    event = cl.enqueue_nd_range_kernel(queue, kernel, global_size, size, offset)
    cl.enqueue_copy(queue, values, buffer, wait_for=[event])
    assert event.command_type == cl.command_type.NDRANGE_KERNEL
    assert 0 < event.profile.start <= event.profile.end
    outputs.append(values)
np.savez(results, *outputs)
