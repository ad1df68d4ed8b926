"""The pyopencl application that the tests run. Its command line is a list of steps, each `verb` or `verb=text`."""

import multiprocessing
import os
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pyopencl as cl

import clspec

SOURCE = (Path(__file__).parent / "project/kernels.cl").read_text()
SIZES = (64, 517, 128, 300)  # with a copy and with none, under the cap and above it


@cache
def queue():
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def build(options="", source=SOURCE):
    return cl.Program(queue().context, source).build(options)


def added(enqueue, items):
    """What every item added besides its place, when `enqueue` launches a kernel on the buffer that it is given."""
    values = np.zeros(items, np.uint32)
    out = cl.Buffer(queue().context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    enqueue(out).wait()
    cl.enqueue_copy(queue(), values, out)
    (value,) = set((values - np.arange(items)).tolist())
    return value


def group(kernel, size):
    return added(lambda out: kernel(queue(), (2 * size,), (size,), out, np.uint32(0)), 2 * size)


def check_sizes(kernel, bias=0):
    assert [group(kernel, size) for size in SIZES] == [size + bias for size in SIZES]


def enable(text):
    """BUILD,RECORD, where either may be empty."""
    try:
        clspec.enable(*(word or None for word in text.split(",")))
    except RuntimeError as error:
        print(error)


def launch(text):
    """SIZE OPTIONS. Prints the status, or what `group` added. The file k.cl takes the place of the source."""
    size, _, options = text.partition(" ")
    kernel = build(options, Path("k.cl").read_text() if Path("k.cl").exists() else SOURCE).group
    try:
        print(group(kernel, int(size)), flush=True)
    except cl.Error as error:
        print(error.code, flush=True)


def names(_):
    print(*sorted(kernel.function_name for kernel in build().all_kernels()))


def start(_):
    cl.get_platforms()


def setenv(text):
    os.environ.update([text.split("=")])


def getenv(name):
    print(os.environ.get(name))


def workers(method):
    """Launches in two processes, the second of which calls enable() itself."""
    for steps in (["launch=517"], ["enable", "launch=300"]):
        worker = multiprocessing.get_context(method).Process(target=main, args=(steps,))
        worker.start()
        worker.join()
        assert worker.exitcode == 0


def lookup(_):
    program = build("-DBIAS=3")
    kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
    assert list(kernels) == program.kernel_names.split(";")
    assert len(kernels) == program.num_kernels == 6
    assert "clspec" not in program.source
    assert not hasattr(program, "absent")
    for kernel in (program.group, kernels["group"], cl.Kernel.from_int_ptr(kernels["group"].int_ptr)):
        check_sizes(kernel, 3)
        assert (kernel.function_name, kernel.num_args, kernel.program.int_ptr) == ("group", 2, program.int_ptr)
        required = kernel.get_work_group_info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, queue().device)
        assert required == [0, 0, 0]
    check_sizes(cl.Program(queue().context, [queue().device], program.binaries).build().group, 3)


def calls(_):
    program = build()
    kernel, padded = program.group, program.range
    kernel.set_scalar_arg_dtypes([None, np.uint32])
    for size in SIZES:
        assert added(lambda out, n=size: kernel(queue(), (3,), (n,), out, 7, g_times_l=True), 3 * size) == size + 7
        assert added(lambda out, n=size: kernel(queue(), (n,), (n,), out, 8, global_offset=(5,)), size) == size + 8
        assert added(lambda out, n=size: kernel(queue(), (0,), (n,), out, 9, allow_empty_ndrange=True), 1) == 0
    assert added(lambda out: kernel(queue(), (2, 1), (32, 32), out, 0, g_times_l=True), 2048) == 1024
    assert added(lambda out: padded(queue(), (1009,), None, out, np.uint32(0), global_offset=(3,)), 1009) == 1012


def mixed(kernel, size, optional):
    arguments = (np.uint32(1000), cl.LocalMemory(4 * size), optional, np.full(16, 20, np.uint32))
    return added(lambda out: kernel(queue(), (size,), (size,), out, *arguments), size) - size


def local_memory(_):
    kernel = build().mixed
    assert [mixed(kernel, size, None) for size in SIZES] == [1020] * 4


def svm(_):
    kernel, shared = build().mixed, cl.SVM(cl.csvm_empty(queue().context, 1, np.uint32))
    cl.enqueue_copy(queue(), shared, np.full(1, 5, np.uint32))
    assert [mixed(each, size, shared) for each in (kernel, kernel.clone()) for size in SIZES] == [1025] * 8


def linking(_):
    context = queue().context
    header = cl.Program(context, "uint three(void);\n#define BIAS three()\n")
    parts = [
        cl.Program(context, f'#include "bias.h"\n{SOURCE}').compile(headers=[("bias.h", header)]),
        cl.Program(context, "uint three(void) { return 3; }").compile(),
    ]
    check_sizes(cl.link_program(context, parts).group, 3)


def own_headers(_):
    source = f"#include <pyopencl-complex.h>\n#define BIAS (uint)cfloat_abs(cfloat_new(0, 2))\n{SOURCE}"
    check_sizes(build(source=source).group, 2)


def arrays(_):
    from pyopencl import array, elementwise

    host, context = np.arange(70_001, dtype=np.int32) % 7, queue().context
    values = array.to_device(queue(), host)
    elementwise.ElementwiseKernel(context, "int *v", "v[i] += 1")(values)
    assert np.array_equal((2 * values).get(), 2 * host + 2)


def reduction_and_scan(_):
    from pyopencl import array, scan

    host = np.arange(70_001, dtype=np.int32) % 7
    values = array.to_device(queue(), host)
    assert array.dot(values, values).get() == host @ host
    scan.InclusiveScanKernel(queue().context, np.int32, "a + b", "0")(values)
    assert np.array_equal(values.get(), np.cumsum(host))


def main(steps):
    warnings.simplefilter("ignore")
    for step in steps:
        verb, _, text = step.partition("=")
        globals()[verb](text)


if __name__ == "__main__":
    main(sys.argv[1:])
