"""Small projects for the checks, and ways to run them."""

import json

from tests.support import clspec, write_tree

PLAIN = "__kernel void k(__global float *a) { a[get_global_id(0)] = 1; }\n"


def tiled(length, index="get_local_id(0)", before=""):
    return f"""{before}__kernel void k(__global float *a) {{
    __local float tile[{length}];
    tile[{index}] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = tile[0] + tile[(int)a[0] & 7];
}}
"""


# 150 values are live through the loop: that fits in 256 registers, and not in 128.
HEAVY = """__kernel void heavy(__global float *data, int n) {
    float v[150];
    size_t id = get_global_id(0);
    #pragma unroll
    for (int i = 0; i < 150; i++) v[i] = data[id * 150 + i];
    for (int step = 0; step < n; step++) {
        #pragma unroll
        for (int i = 0; i < 150; i++) v[i] = fma(v[i], v[(i + 7) % 150], 1.0f);
    }
    #pragma unroll
    for (int i = 0; i < 150; i++) data[id * 150 + i] = v[i];
}
"""


def calling(live):
    """A kernel with a private array, that calls a function with this many live values."""
    callee = HEAVY.replace("__kernel void heavy", "__attribute__((noinline)) void work").replace("150", str(live))
    body = "float own[99]; own[n] = n; work(data, n); data[n] = own[(int)data[0]];"
    return f"{callee}__kernel void k(__global float *data, int n) {{ {body} }}\n"


LAUNCH_LINE = 6


def host(local, whole="n, n, n", before="", result="return", after=""):
    """A C file that launches `k` on line LAUNCH_LINE. `local` is an initializer, or None."""
    dimensions = (local or whole).count(",") + 1
    passed = "local" if local else "NULL"
    return f"""#include <CL/cl.h>
int run(cl_context c, cl_program p, cl_command_queue q, size_t n) {{
    cl_kernel k = clCreateKernel(p, "k", NULL);
    {before}
    size_t whole[] = {{{whole}}}, local[] = {{{local or 0}}};
    {result} clEnqueueNDRangeKernel(q, k, {dimensions}, NULL, whole, {passed}, 0, NULL, NULL);{after}
}}
"""


def sizes(values, kernel="*"):
    return f'[kernels."{kernel}"]\nsizes = {values}\n'


def checked(directory, files, *options, env=None):
    """The JSON document. The exit status must say whether it holds an error."""
    result = clspec("check", write_tree(directory, files), "--format", "json", *options, status=None, env=env)
    document = json.loads(result.stdout)
    assert result.returncode == any(each["severity"] == "error" for each in document["diagnostics"])
    return document


def found(document, code):
    return [(each["severity"], each["file"], each["line"]) for each in document["diagnostics"] if each["code"] == code]


DEVICE = ("--device", "0")
BROKEN = "__kernel void b(__global int *a) {\n    a[0] = 1;\n    a[1] = missing;\n}\n"
