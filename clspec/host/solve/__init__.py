"""Lists the kernels and sizes that symbolic values can be."""
