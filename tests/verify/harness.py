"""Runs `clspec verify`, and captures Python programs for it."""

import json
import sys
from typing import NamedTuple

from tests.support import clspec, write_tree

PRELUDE = """\
import numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
chance = np.random.default_rng(1)
def buffer(array, flags=0): return cl.Buffer(context, flags | cl.mem_flags.COPY_HOST_PTR, hostbuf=array)
def floats(count): return buffer(chance.random(count, "f4") + 1)
def zeros(count): return buffer(np.zeros(count, "i4"))
def build(text, options=""): return cl._cl._Program(context, text).build(options.encode())
def launch(program, name, whole, local, *arguments, offset=None):
    kernel = cl.Kernel(program, name)
    for number, argument in enumerate(arguments): kernel.set_arg(number, argument)
    cl.enqueue_nd_range_kernel(queue, kernel, whole, local, offset).wait()
"""


class Verified(NamedTuple):
    document: dict
    stderr: str

    @property
    def launches(self):
        """By `KERNEL` where that is enough, and by `KERNEL@SIZE` with the first dimension."""
        found = self.document["launches"]
        return {each["kernel"]: each for each in found} | {
            f"{each['kernel']}@{each['size'] and each['size'][0]}": each for each in found
        }

    @property
    def results(self):
        return {each["kernel"]: each["result"] for each in self.document["launches"]}

    @property
    def codes(self):
        return sorted(each["code"] for each in self.document["diagnostics"])


def verify(*arguments, env, status=0, cwd=None):
    result = clspec("verify", *arguments, "--format", "json", env=env, status=status, cwd=cwd)
    assert result.stdout, result.stderr
    return Verified(json.loads(result.stdout), result.stderr)


def capture(directory, script, env, *options, files=None):
    """Runs `script` after PRELUDE in `directory`, and returns the capture."""
    write_tree(directory, {"app.py": PRELUDE + script, **(files or {})})
    clspec("run", "--capture", "capture", *options, "--", sys.executable, "app.py", env=env, cwd=directory)
    return directory / "capture"
