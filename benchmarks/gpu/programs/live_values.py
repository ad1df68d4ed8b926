"""Launches the kernel with 150 live values: `live_values.py LOCAL_SIZE [ITEMS]`. It knows nothing of clspec."""

import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

ROUNDS = 10
STEPS = 32


def main(size: int, count: int = 1 << 20) -> None:
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    kernel = cl.Program(context, (Path(__file__).parents[1] / "kernels/chain.cl").read_text()).build().chain
    values = np.random.default_rng(1).random(count, np.float32)
    seeds, output = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values) for _ in range(2))
    for _ in range(ROUNDS):
        kernel(queue, (count,), (size,), seeds, output, np.int32(STEPS))
    cl.enqueue_copy(queue, values, output)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
