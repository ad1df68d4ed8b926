"""A seeded generator of projects that are half OpenCL kernels and half C and C++ hosts."""
