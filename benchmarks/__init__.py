"""Benchmarks. Run them from the repository root, as `python -m benchmarks.NAME`."""

import compileall

from clspec.resources import PACKAGE

# As pip does. Under PYTHONDONTWRITEBYTECODE, a checkout would otherwise be compiled at each timed run.
compileall.compile_dir(PACKAGE, quiet=1)
