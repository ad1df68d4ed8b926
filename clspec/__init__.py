"""Specialize OpenCL kernels by work-group size, with no edit to any source file."""

# Every idle build imports this module, so it imports nothing.
__version__ = "0.1.0"


def enable(build: str | None = None, record: str | None = None) -> None:
    """Puts the dispatcher between pyopencl and its driver. Call it before the first OpenCL call.

    `build` is a directory that `clspec gen` wrote, and `record` a profile to add the launches to. It raises
    RuntimeError if the dispatcher could not be put in place.
    """
    from clspec import runtime
    from clspec.model import InputError

    try:
        runtime.enable(build, record)
    except InputError as error:
        raise RuntimeError(f"{error.diagnostic.where.file}: {error.diagnostic.message}") from None
