"""The `clspec` command."""

import gc
import sys

from clspec import stamp


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if sys.argv[1:2] == ["gen"] and stamp.replay(sys.argv[1:]):
        return
    # A run builds many small values that live to its end, which the default threshold would scan again and again.
    gc.set_threshold(700_000, 50, 50)
    from clspec.cli import group

    try:
        group(prog_name="clspec", windows_expand_args=False)  # click would expand even a quoted `--exclude "*.h"`.
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
