"""Lists each copy's registers and spills on an AMD GPU, beside one copy that allows any size up to 1024.

The figures come from clang, so no GPU is needed.
"""

import tempfile
from pathlib import Path

import click

from benchmarks.gpu.cases import REGISTER_HEAVY, SIZED, times
from benchmarks.gpu.device import renamed
from benchmarks.gpu.specialize import specialize
from benchmarks.tables import heading, row
from clspec.targets.clang import ClangBuilder, find_clang
from clspec.targets.units import Unit, Usage

_FLAT = "__attribute__((amdgpu_flat_work_group_size(1, 1024)))"


def _usages(builder: ClangBuilder, name: str) -> dict[str, Usage]:
    build = builder.build(Unit(name, (name,), (), frozenset([name]), described=False))
    if build.kernels is None:
        raise click.ClickException(build.log)
    return build.kernels


def _cost(usage: Usage) -> str:
    spills = f" ({usage.spills} spills)" if usage.spills else ""
    return f"{usage.registers}{'?' if usage.rough else ''}{spills}"


@click.command(help=__doc__)
@click.option("--target", default="gfx1012", show_default=True)
def main(target: str) -> None:
    clang = find_clang()
    if clang is None or clang.libclc is None:
        raise click.ClickException("clang and libclc are needed")
    with tempfile.TemporaryDirectory() as scratch:
        mirror = specialize(Path(scratch)) / "kernels"
        builder = ClangBuilder(clang, target, str(mirror), [])
        title = f"Vector registers on {target}; ? marks a kernel that calls a built-in that libclc lacks"
        heading(title, ["Kernel", "Original (up to 256)", "One copy up to 1024", "clspec's copies"])
        for case in (*SIZED, REGISTER_HEAVY):
            peer = f"{case.kernel}_peer"
            (mirror / f"{peer}.cl").write_text(renamed(case.source(), case.kernel, _FLAT), "utf-8")
            flat = _usages(builder, f"{peer}.cl")[peer]
            usages = _usages(builder, f"{case.kernel}.cl")
            copies = [f"{times(size)}: {_cost(usages[case.copy(size)])}" for size in case.sizes]
            row(case.title, _cost(usages[case.kernel]), _cost(flat), "; ".join(copies))


if __name__ == "__main__":
    main()
