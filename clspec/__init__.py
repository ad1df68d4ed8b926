"""Specialize OpenCL kernels by work-group size, with no edit to any source file."""

# Every idle build imports this module, so it imports nothing.
__version__ = "0.1.0"


def enable(
    build: str | None = None,
    record: str | None = None,
    *,
    capture: str | None = None,
    data: bool = True,
    tuning: str | list[str] | None = None,
    sources: str | list[str] | None = None,
    raise_limits: bool = False,
) -> None:
    """Puts the dispatcher between pyopencl and its driver. Call it before the first OpenCL call.

    `build` is a directory that `clspec gen` wrote, `record` a profile to add the launches to, and `capture` a capture
    to add the run to, with no buffer contents unless `data`. `tuning` names tuning files to apply to the kernels in
    `sources`: trees, files or captures, by default those of `build` or else the calling file's directory.
    `raise_limits` raises the answers to work-group size queries. It raises RuntimeError if the dispatcher could not
    be put in place.
    """
    import os
    import sys

    from clspec.model import InputError
    from clspec.runtime import process, tuned
    from clspec.runtime.environment import Settings

    def listed(paths: str | list[str] | None) -> list[str]:
        return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())

    if sources and not tuning:
        raise RuntimeError("clspec.enable() reads `sources` only to apply `tuning` to them")
    if tuning and not (sources or build):
        sources = os.path.dirname(os.path.abspath(sys._getframe(1).f_globals.get("__file__", "notebook")))
    if tuning:
        build = tuned.generate(listed(tuning), listed(sources), build)
    try:
        process.enable(build, Settings(record, capture, data, raise_limits))
    except InputError as error:
        from clspec.advice import Advisor
        from clspec.paths import reworded

        found = reworded(error.diagnostic)
        raise RuntimeError(f"{found.where.file}: {found.message}; {Advisor(None, {}).fix(found)}") from None
