"""Puts the dispatcher into programs that were not linked with it: `clspec run`, `enable()` and `gen --layer`."""
