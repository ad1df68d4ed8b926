"""Finds the peak of each row of a matrix, at group sizes that AMD's driver refuses."""

import numpy as np
import pyopencl as cl

import clspec

clspec.enable()  # The whole migration. It comes before the first OpenCL call.

SOURCE = """
__kernel void row_peaks(__global const float *matrix, __global float *peaks, int columns, __local float *best)
{
    const int id = get_local_id(0), row = get_group_id(0);
    float peak = -INFINITY;
    for (int column = id; column < columns; column += get_local_size(0))
        peak = fmax(peak, matrix[row * columns + column]);
    best[id] = peak;
    for (int active = get_local_size(0); active > 1; active = (active + 1) / 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active / 2)
            best[id] = fmax(best[id], best[id + (active + 1) / 2]);
    }
    if (id == 0)
        peaks[row] = best[0];
}
"""
ROWS, COLUMNS = 200, 5000


def main() -> int:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    row_peaks = cl.Program(context, SOURCE).build().row_peaks
    matrix = np.random.default_rng(1).random((ROWS, COLUMNS), np.float32)
    on_device = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix)

    failures = 0
    for size in (128, 517, 1024):
        peaks = np.zeros(ROWS, np.float32)
        output = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=peaks)
        scratch = cl.LocalMemory(4 * size)
        row_peaks(queue, (ROWS * size,), (size,), on_device, output, np.int32(COLUMNS), scratch)
        cl.enqueue_copy(queue, peaks, output)
        right = np.array_equal(peaks, matrix.max(axis=1))
        print(f"{size} items: {'ok' if right else 'wrong result'}")
        failures += not right
    return min(failures, 1)


if __name__ == "__main__":
    raise SystemExit(main())
