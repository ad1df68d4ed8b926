"""The `clspec` command."""

import gc
import os
import sys

from clspec import stamp


def _run_command() -> None:
    from clspec.cli import group

    group(prog_name="clspec", windows_expand_args=False)  # click would expand even a quoted `--exclude "*.h"`.


# CPython keeps frames in chunks of 16 KB, and maps and unmaps one whenever a call crosses the end of the last. That
# costs a deep recursion up to a third of its time. A frame of over 1 MB gets a chunk of 2 MB, which its callees share.
_run_command.__code__ = _run_command.__code__.replace(co_stacksize=1 << 17)


def _exit_in_order_on_signals() -> None:
    """So that the workers are stopped and their folders removed. The status is the one that a shell would give."""
    import signal

    known = (getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name))
    numbers = [number for number in known if signal.getsignal(number) != signal.SIG_IGN]

    def leave(number: int, _: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in numbers:
        signal.signal(number, leave)


def main() -> None:
    if sys.argv[1:2] in (["verify"], ["tune"]):
        _exit_in_order_on_signals()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It is closed, and stays so for a command that `run` starts.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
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
