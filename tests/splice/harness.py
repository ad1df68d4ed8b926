"""Generates a tree's copies, has the dispatcher's matcher add them to a text, and runs the result on PoCL."""

import json
import re
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from tests.support import cc, clspec, run, write_tree

ITEMS = 96


class Loaded(NamedTuple):
    """What the dispatcher makes of a source."""

    text: bytes
    switches: list
    digest: str
    complete: bool


class Generated:
    def __init__(self, directory, files, config):
        self.source, self.output = write_tree(directory / "src", files | {"clspec.toml": config}), directory / "out"
        self.result = clspec("gen", self.source, "-o", self.output)
        self.kernels = json.loads((self.output / "clspec.json").read_text())["kernels"]
        self._tool, self._scratch = directory / "splicer", directory / "loaded"
        flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover", "-I", self.output]
        cc(*flags, Path(__file__).with_name("splicer.c"), "-o", self._tool, "-lOpenCL", "-pthread")

    def mirrored(self, name):
        return (self.output / "kernels" / name).read_bytes()

    def load_all(self, texts, options=""):
        paths = [write_tree(self._scratch, {str(n): text}) / str(n) for n, text in enumerate(texts)]
        found = []
        for path, line in zip(paths, run([self._tool, options, *paths]).stdout.splitlines(), strict=True):
            digest, complete, *switches = line.split()
            spliced = path.with_suffix(".spliced")
            found.append(
                Loaded((spliced if spliced.exists() else path).read_bytes(), switches, digest, complete == "1")
            )
        return found

    def load(self, text, options=""):
        return self.load_all([text], options)[0]

    def build(self, text, options=""):
        loaded = self.load(text, options)
        return build(loaded.text, f"{options} {' '.join(loaded.switches)}")


def without_copies(text):
    return re.sub(rb"/\*clspec\{\*/.*?/\*\}clspec\*/", b"", text, flags=re.S)


@cache
def queue():
    platform = next(platform for platform in cl.get_platforms() if "Portable" in platform.name)
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


def build(text, options=""):
    """The program's kernels by name. A warning fails the build."""
    program = cl._cl._Program(queue().context, text if isinstance(text, bytes) else text.encode())
    with warnings.catch_warnings(action="ignore"):
        program.build(f"-Werror {options}".encode())
    return {kernel.function_name: kernel for kernel in program.all_kernels()}


def launch(kernel, size, global_size=(ITEMS,), offset=None, true_size=None, length=ITEMS, true_local=(1,)):
    """Runs a kernel whose first parameter is an array of int, and returns the array. The others are local."""
    values = np.full(length, -1, np.int32)
    buffer = cl.Buffer(queue().context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
    kernel.set_arg(0, buffer)
    for index in range(1, 0 if true_size else kernel.num_args):
        kernel.set_arg(index, cl.LocalMemory(257))
    if true_size:
        kernel.set_arg(1, np.array([*[*true_size, 1, 1][:3], 0, *[*true_local, 1, 1][:3], 0], np.uint64).tobytes())
    cl.enqueue_nd_range_kernel(queue(), kernel, global_size, size, offset)
    cl.enqueue_copy(queue(), values, buffer)
    return values.tolist()


def required_size(kernel):
    return kernel.get_work_group_info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, queue().device)


def assert_copies_agree(kernels, names, sizes=(32, 48)):
    for name in names:
        assert required_size(kernels[name]) == [0, 0, 0]
        for size in sizes:
            copy = kernels[f"{name}_clspec_{size}x1x1"]
            assert required_size(copy) == [size, 1, 1]
            expected = launch(kernels[name], (size,))
            assert -1 not in expected
            assert launch(copy, (size,)) == expected
