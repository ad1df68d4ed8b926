"""Launches the kernels of test_tuned.py in each named way, and prints a digest of each result."""

import sys
import zlib

import numpy as np
import pyopencl as cl

COUNT = 1024
BYTES = 4 * COUNT
FLAGS = cl.mem_flags

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
with open(sys.argv[1]) as stream:
    program = cl._cl._Program(context, stream.read())
program.build(sys.argv[2].encode())
kernel = cl.Kernel(program, "scale")
arguments = {}  # Each is set only when it changes.


def values(count=COUNT):
    return np.arange(count, dtype=np.int32)


def buffer(count=COUNT):
    return cl.Buffer(context, FLAGS.COPY_HOST_PTR, hostbuf=values(count))


def on_host(array):
    return cl.Buffer(context, FLAGS.USE_HOST_PTR, hostbuf=array)


def parts(first, second):
    whole = arguments["whole"] = buffer(4 * COUNT)  # Once it is released, its memory may count as unknown.
    return {"out": whole.get_sub_region(first, BYTES), "source": whole.get_sub_region(second, BYTES)}


def host_parts(first, second):
    whole = values(4 * COUNT)
    return {"out": on_host(whole[first : first + COUNT]), "source": on_host(whole[second : second + COUNT])}


def part_and_whole():
    whole = buffer(2 * COUNT)
    return {"out": whole.get_sub_region(0, BYTES), "source": whole}


def late_parts():
    """They may get the addresses of buffers whose last reference was a sub-buffer's."""
    parents = [buffer() for _ in range(8)]
    for each in parents + [parent.get_sub_region(0, BYTES) for parent in parents]:
        each.release()
    whole = arguments["kept"]
    return [{"out": whole.get_sub_region(0, BYTES), "source": whole} for _ in range(16)]


def retained():
    out = buffer()
    cl.Buffer.from_int_ptr(out.int_ptr).release()
    return {"out": out}


def twice():
    return dict.fromkeys(("out", "source"), buffer())


WAYS = {
    "as tuned": dict,
    "lowest": lambda: {"items": 512},
    "below": lambda: {"items": 448},
    "above": lambda: {"items": 2048, "out": buffer(2048), "source": buffer(2048)},
    "offset": lambda: {"offset": 64, "out": buffer(2048), "source": buffer(2048)},
    "other size": lambda: {"size": 32},
    "no size": lambda: {"size": None},
    "other value": lambda: {"factor": 4},
    "other wide value": lambda: {"wide": 1},
    "same buffer": twice,
    "one new buffer": lambda: {"source": arguments[1]},
    "source as output": lambda: {"out": arguments[1], "source": arguments[1]},
    "part and whole": part_and_whole,
    "retained": retained,
    "same part": lambda: parts(0, 0),
    "separate parts": lambda: parts(0, BYTES),
    "same host memory": lambda: host_parts(0, 0),
    "separate host memory": lambda: host_parts(0, COUNT),
    "misaligned host memory": lambda: host_parts(0, COUNT + 1),
    "shared pointer": lambda: {"source": cl.SVM(cl.fsvm_empty_like(context, values())), "factor": -3},
}


def launch(on=queue, out=None, source=None, factor=-3, wide=(1 << 32) + 1, items=COUNT, size=64, offset=0):
    out, source = out or buffer(), source or buffer()
    if isinstance(source, cl.SVM):
        source.mem[:] = values()
    for index, argument in enumerate((out, source, np.int32(factor), np.uint64(wide))):
        if argument is not arguments.get(index):
            kernel.set_arg(index, argument)
        arguments[index] = argument
    cl.enqueue_nd_range_kernel(on, kernel, (items,), size and (size,), (offset,))
    result = np.empty(out.size // 4, np.int32)
    cl.enqueue_copy(on, result, out)
    print(zlib.crc32(result))


arguments["kept"] = buffer()
for name in sys.argv[3:]:
    if name == "second device":
        launch(cl.CommandQueue(context, context.devices[1]))
    elif name == "late parts":
        for pair in late_parts():
            launch(**pair)
    else:
        launch(**WAYS[name]())
