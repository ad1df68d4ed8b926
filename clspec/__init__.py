"""Specialize OpenCL kernels by work-group size, with no edit to any source file."""

# Every idle build imports this module, so it imports nothing.
__version__ = "0.1.0"
