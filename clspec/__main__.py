"""The `clspec` command."""

import gc
import sys

from clspec import stamp


def _run_command() -> None:
    from clspec.cli import group

    group(prog_name="clspec", windows_expand_args=False)  # click would expand even a quoted `--exclude "*.h"`.


# CPython keeps frames in chunks of 16 KB, and maps and unmaps one whenever a call crosses the end of the last. That
# costs a deep recursion up to a third of its time. A frame of over 1 MB gets a chunk of 2 MB, which its callees share.
_run_command.__code__ = _run_command.__code__.replace(co_stacksize=1 << 17)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if sys.argv[1:2] == ["gen"] and stamp.replay(sys.argv[1:]):
        return
    # A run builds many small values that live to its end, which the default threshold would scan again and again.
    gc.set_threshold(3_000_000, 50, 50)
    try:
        _run_command()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
