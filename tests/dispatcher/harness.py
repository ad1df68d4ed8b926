"""Builds the application in app/ and runs its steps. app/basic.c lists the ones that print."""

import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support import cc, clspec, drivers, need, run, write_tree

HERE = Path(__file__).parent
APP = sorted(path for path in (HERE / "app").glob("*.c") if path.name != "part.c")
PART = HERE / "app/part.c"
KERNELS = HERE / "project/kernels.cl"
SOURCE = KERNELS.read_text()

BUILT = (f"load={KERNELS}", "build")
GROUP = (*BUILT, "kernel=group")
NAMES = ["count", "group", "mixed", "pinned", "range", "skipped"]
RUN = (sys.executable, "-m", "clspec", "run")
SUMMARY = re.compile(r"^clspec: ([\d,]+ launch(?:es)?: .*)\n", re.M)
AMD, NVIDIA = 0x1002, 0x10DE


class Outcome(NamedTuple):
    lines: list[str]
    stderr: str
    builds: int  # compilations of source that reached the driver
    launches: list[tuple[str, str, int]]  # kernel, local size and status, as the driver saw them
    summary: str  # the last line of `clspec run`, which is not in `stderr`

    @property
    def ran(self):
        return [kernel for kernel, _, status in self.launches if not status]


class Runner:
    """Runs commands under the cap, in one directory and with one cache. CAP_LAYER_LIMIT=0 lifts even AMD's own."""

    def __init__(self, directory, env, driver=drivers.POCL):
        self.directory, self.env, self.driver = directory, env, driver
        self.cache = Path(env["CLSPEC_CACHE_DIR"])

    def __call__(self, *command, status=0, **env):
        log = self.directory / "cap.log"
        log.write_text("")
        env |= self.driver.uncapped() if env.get("CAP_LAYER_LIMIT") == 0 else {}
        result = run(command, env=self.env | {"CAP_LAYER_LOG": log} | env, cwd=self.directory, status=status)
        events = [line.split() for line in log.read_text().splitlines()]
        launches = [(words[1], words[2], int(words[4])) for words in events if words[0] == "launch"]
        stderr = re.sub(r"\d+ warnings? generated\.\n", "", result.stderr)  # Oclgrind ignores -w.
        summary = "".join(SUMMARY.findall(stderr)[-1:])
        builds = len(events) - len(launches)
        return Outcome(result.stdout.splitlines(), SUMMARY.sub("", stderr), builds, launches, summary)

    def write(self, files):
        return write_tree(self.directory, files)

    def sharing(self, layers):
        """Shares the compiled layers, and nothing else of the cache, with other tests."""
        (self.cache / "layers").symlink_to(layers)
        return self


def loader_without_layers(runner):
    """The environment for a system loader that ignores OPENCL_LAYERS, and has the cap all the same."""
    loader = Path(cc("-print-file-name=libOpenCL.so.1").stdout.strip()).read_bytes()
    old = runner.write({"old/libOpenCL.so.1": loader.replace(b"OPENCL_LAYERS", b"HIDDEN_LAYERS")}) / "old"
    return {"LD_LIBRARY_PATH": old, "HIDDEN_LAYERS": runner.env["OPENCL_LAYERS"], "OPENCL_LAYERS": ""}


def launch(*sizes):
    """Steps that launch two groups of each size."""
    return [f"launch={size}/{2 * size}" for size in sizes]


def added(*sizes, bias=0):
    """What those steps print for the kernel `group`."""
    return [f"{size + bias}*{2 * size}" for size in sizes]


def generate(directory, *options, config=None, files=None):
    """Runs gen on the test project, perhaps with another config or more files. Returns the output directory."""
    src = shutil.copytree(KERNELS.parent, directory / "src")
    write_tree(src, (files or {}) | ({} if config is None else {"clspec.toml": config}))
    clspec("gen", src, "-o", directory / "out", *options)
    return directory / "out"


def link(path, *parts):
    cc(*parts, "-o", path, "-rdynamic", "-lOpenCL", "-pthread")
    return path


def compile_for_amd(source, *options):
    """The object file for gfx1012, or with -S its assembly, beside the source."""
    target = ("-target", "amdgcn-amd-amdhsa", "-mcpu=gfx1012", "-nogpulib", "-cl-std=CL2.0")
    run([need("clang-19"), *target, "-c", *options, source, "-o", source.with_suffix(".out")])
    return source.with_suffix(".out")
