"""Scans small host programs, and says what was found in one line."""

from collections import defaultdict

from clspec.model import Inputs
from clspec.pipeline import load
from tests.support import write_tree

KERNELS = "".join(f"__kernel void {name}(__global int *p) {{ p[0] = 1; }}\n" for name in "abcd")

C_HEAD = """#include <CL/cl.h>
cl_command_queue q; cl_program p;
static cl_kernel make(const char *name) { return clCreateKernel(p, name, NULL); }
#define ENQUEUE(k, d, l) clEnqueueNDRangeKernel(q, k, d, NULL, whole, l, 0, NULL, NULL)
static void run(cl_kernel k, size_t n) { size_t whole[1] = {n * 4}; ENQUEUE(k, 1, &n); }
static void run2(cl_kernel k, size_t x, size_t y) { size_t whole[2] = {x, y}, l[2] = {x, y}; ENQUEUE(k, 2, l); }
"""
CPP_HEAD = "#include <CL/opencl.hpp>\ncl::CommandQueue q; cl::Program p;\n"
PYTHON_HEAD = "import pyopencl as cl\nqueue = cl.CommandQueue(ctx)\nprg = cl.Program(ctx, source).build()\n"


def plan(directory, files, **options):
    write_tree(directory, {"kernels.cl": KERNELS} | files)
    result = load(Inputs((str(directory),), jobs=1, **options)).plan
    assert [one for one in result.diagnostics if one.code == "analysis-failed"] == [], files
    return result


def summary(launches):
    """`a: 64 16x16; b?: 256`, in which `?` marks a kernel with a launch that is not complete."""
    sizes, is_open = defaultdict(set), defaultdict(bool)
    for launch in launches:
        sizes[launch.kernel or ""] |= {*launch.sizes, *[()] * launch.null}
        is_open[launch.kernel or ""] |= not launch.complete
    return "; ".join(
        " ".join([f"{name}{'?' * is_open[name]}:", *map(_label, sorted(sizes[name]))]) for name in sorted(sizes)
    )


def _label(size):
    return "x".join(map(str, size)).removesuffix("x1").removesuffix("x1") or "NULL"


def found(directory, files, **options):
    """Without the helpers of the head that nothing calls."""
    launches = plan(directory, files, **options).launches
    return summary(one for one in launches if "nothing calls" not in one.reason)


def cases(text):
    """Blocks of `== title => expected` and the program."""
    for block in text.split("\n== ")[1:]:
        head, _, source = block.partition("\n")
        title, _, expected = head.partition(" => ")
        yield title, source, expected
