"""What library calls do to values. Each module registers its models in `registry`."""

from clspec.host.library import builtins, containers, numbers, opencl, pyopencl, stl, strings

__all__ = ["builtins", "containers", "numbers", "opencl", "pyopencl", "stl", "strings"]
