"""Turns the values of a run into sets of sizes and kernels."""
