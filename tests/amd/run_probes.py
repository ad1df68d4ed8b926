"""Saves the results of a file's kernels on seeded inputs. Usage: run_probes.py SOURCE RESULTS.npz [OPTION]"""

import sys
from pathlib import Path

import numpy as np

from clspec.device import Device, cl

GROUP, ITEMS, RESULTS = 40, 1600, 80  # A group is one whole wave and a part of another.


def main(source, path, option=""):
    random = np.random.default_rng(1)
    # Numbers of every length and both signs, so that carries, early exits and saturation all occur.
    words = random.integers(-(2**63), 2**63, 3 * ITEMS) >> random.integers(0, 64, 3 * ITEMS)
    uniform = np.array([5003, 2**40 + 12345, 3, 0, 517, 9, 2**64 - 77, 0], np.uint64)
    device, results = Device(), {}
    program = device.build(Path(source).read_bytes(), f"-w -DRESULTS={RESULTS} {option}")
    for name in program.kernel_names():
        results[name] = np.zeros((ITEMS, RESULTS), np.uint64)
        buffers = [cl.Buffer(device.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=a) for a in (results[name], words)]
        program.kernel(name)(device.queue, (ITEMS,), (GROUP,), *buffers, uniform)
        cl.enqueue_copy(device.queue, results[name], buffers[0])
    np.savez(path, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
