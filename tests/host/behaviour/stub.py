"""pyopencl as far as the cases use it."""

import random
import sys
from types import SimpleNamespace
from unittest import mock


def launches(source, seed):
    """Runs a program, and returns the kernel and size of each launch."""
    found, inputs = set(), random.Random(seed)

    class Program:
        def __init__(self, *_):
            self.build = lambda: self

        def __getattr__(self, name):
            return lambda queue, whole, local, *_: found.add((name, *(*local, 1)[:2]))

    def risky():
        if inputs.randrange(4) == 1:
            raise ValueError

    module = SimpleNamespace(
        Program=Program, CommandQueue=id, enqueue_nd_range_kernel=lambda queue, kernel, *sizes: kernel(queue, *sizes)
    )
    with mock.patch.dict(sys.modules, pyopencl=module):
        given = {"ctx": None, "source": None, "ask": lambda: inputs.randrange(4), "risky": risky}
        exec(compile(source, "main.py", "exec"), {"__name__": "__main__", **given})
    return found
