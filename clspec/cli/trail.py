"""`clspec scan --explain`: the source lines behind each size of a kernel."""

from collections.abc import Iterable, Iterator

from clspec.model import InputError, Launch, Location, Plan, Step, label
from clspec.toml_reader import suggestion


def _steps(steps: Iterable[Step]) -> Iterator[str]:
    return (f"      {step.where.place}: {step.text}" for step in steps)


def _launch(launch: Launch) -> Iterator[str]:
    yield f"  launched at {launch.where.place}: {'complete' if launch.complete else 'not complete'}"
    for shape in reversed({shape.size: shape for shape in reversed(launch.shapes)}.values()):
        yield f"    {label(shape.size) if shape.size else 'no local size'}{' (likely)' if shape.likely else ''}"
        yield from _steps(shape.trail)
    if not launch.complete:
        yield f"    {launch.reason}"
        yield from _steps(launch.dead_end)


def explained(plan: Plan, kernel: str) -> str:
    entries = [entry for entry in plan.entries if entry.kernel.name == kernel]
    launches = [launch for launch in plan.launches if launch.kernel == kernel]
    if not entries and not launches:
        hint = suggestion(kernel, {entry.kernel.name for entry in plan.entries})
        raise InputError("kernel-missing", Location(kernel), f"no kernel has this name{hint}")
    lines = []
    for entry in entries:
        lines.append(f"{kernel}, defined at {entry.kernel.where.place}")
        lines += [line for launch in entry.launches for line in _launch(launch)]
        others = (origin for origin in entry.origins if origin.kind != "launch")
        lines += [f"  {label(origin.size)} from the {origin.kind} at {origin.where.place}" for origin in others]
        if not entry.launches:
            lines.append("  no launch names it")
    if not entries:
        lines.append(f"{kernel}, whose definition was not found")
        lines += [line for launch in launches for line in _launch(launch)]
    unnamed = [launch for launch in plan.launches if launch.kernel is None]
    if unnamed and not launches:
        lines.append("Launches whose kernel is not known:")
        lines += [line for launch in unnamed for line in _launch(launch)]
    return "\n".join(lines)
