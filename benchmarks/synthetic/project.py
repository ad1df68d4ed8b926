"""Lays out a project module by module. Each has kernels, a host that launches them, and plain code."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

import jinja2

from benchmarks.synthetic.filler import NOUNS, Filler

T = TypeVar("T")

_HERE = Path(__file__).parent
_AREAS = [
    "imaging", "signal", "solver", "tracking", "geometry", "codec", "sensor", "render", "physics",
    "inspect",
]  # fmt: skip
_VERBS = [
    "blend", "filter", "warp", "merge", "refine", "project", "smooth", "detect", "resample", "equalize",
    "fit", "mask",
]  # fmt: skip

# Weights. Those of the size sources follow a survey of open-source OpenCL programs, in which about
# six launches in ten have a size that is fixed at build time.
_PATTERNS = {"map": 30, "stencil": 20, "reduce": 15, "scan": 7, "tiled": 10, "histogram": 8, "made": 10}
_HEADS = {"plain": 50, "split": 20, "macro": 22, "branched": 8}
_HOSTS = {"direct": 25, "wrapped": 30, "macro": 10, "bindings": 20, "class": 15}
_SOURCES = {
    "literal": 16,
    "macro": 16,
    "branch": 12,
    "table": 6,
    "halving": 4,
    "member": 8,
    "null": 8,
    "capped": 16,
    "option": 14,
}
_SIZES = {1: [32, 64, 64, 128, 128, 256, 256, 512, 517, 1024], 2: [8, 8, 16, 16, 16, 32]}


class KernelSpec(NamedTuple):
    name: str
    pattern: str
    head: str
    dimensions: int
    source: str  # where the host gets the local size from
    sizes: list[int]  # three different edge lengths, ascending


class Module(NamedTuple):
    name: str
    host: str
    embedded: bool
    helpers: list[str]
    kernels: list[KernelSpec]


@dataclass
class Totals:
    files: int = 0
    kernel_lines: int = 0
    host_lines: int = 0
    kernels: int = 0


class _Project:
    def __init__(self, root: Path, seed: int) -> None:
        self.totals = Totals()
        self._root = root
        self._random = Random(seed)
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_HERE / "templates"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._templates.globals.update(fill=Filler(self._random), random=self._random, nouns=NOUNS)

    def add_module(self, number: int) -> None:
        module = self._module(number)
        directory = self._root / "src" / self._random.choice(_AREAS) / f"part{number // 40}"
        stem = directory / module.name
        suffix = "cpp" if module.host in ("bindings", "class") else "c"
        kernels = self._render("kernels.cl", module)
        self.totals.kernels += len(module.kernels)
        self.totals.kernel_lines += kernels.count("\n")
        if module.embedded:
            self.totals.host_lines -= kernels.count("\n")
        else:
            self._write(directory / "kernels" / f"{module.name}.cl", kernels)
        self._write_host(stem.with_suffix(".h"), self._render("module.h", module))
        host = self._render(f"host.{suffix}", module, source=kernels)
        self._write_host(stem.with_suffix(f".{suffix}"), host)
        # Files with no OpenCL in them keep the two halves level.
        while self.totals.host_lines < self.totals.kernel_lines - 150:
            name = f"{module.name}_support{self.totals.files}"
            self._write_host(directory / f"{name}.{suffix}", self._render("support.c", module, name=name))

    def _module(self, number: int) -> Module:
        name = f"{self._random.choice(NOUNS)}{number}"
        verbs = self._random.sample(_VERBS, self._random.randint(2, 10))
        helpers = [f"{name}_{noun}" for noun in self._random.sample(NOUNS, self._random.randint(1, 5))]
        kernels = [self._kernel(f"{verb}_{name}") for verb in verbs]
        return Module(name, self._pick(_HOSTS), self._random.random() < 0.1, helpers, kernels)

    def _kernel(self, name: str) -> KernelSpec:
        pattern = self._pick(_PATTERNS)
        dimensions = 2 if pattern in ("stencil", "tiled") else 1
        sizes: set[int] = set()
        while len(sizes) < 3:
            sizes.add(self._random.choice(_SIZES[dimensions]))
        return KernelSpec(name, pattern, self._pick(_HEADS), dimensions, self._pick(_SOURCES), sorted(sizes))

    def _pick(self, weights: dict[T, int]) -> T:
        return self._random.choices(list(weights), list(weights.values()))[0]

    def _render(self, template: str, module: Module, **values: str) -> str:
        return self._templates.get_template(f"{template}.j2").render(module=module, **values)

    def _write_host(self, path: Path, text: str) -> None:
        self.totals.host_lines += text.count("\n")
        self._write(path, text)

    def _write(self, path: Path, text: str) -> None:
        self.totals.files += 1
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def generate(root: Path, lines: int, seed: int = 1) -> Totals:
    """Writes at least `lines` lines under `root`. Every file compiles with `-I root/common`."""
    shutil.copytree(_HERE / "common", root / "common")
    project = _Project(root, seed)
    number = 0
    while project.totals.kernel_lines + project.totals.host_lines < lines:
        project.add_module(number)
        number += 1
    return project.totals
