"""Renders the copies that their names do not describe. `templates/dispatcher/source/copies.h` has the row's type."""

from collections.abc import Iterable, Sequence

from clspec.emit.c_text import c_array, c_string
from clspec.model import Copy, Entry, Remap

_INFIX = "_clspec_"
_KINDS = {"buffer": "b", "value": "v", "image": "i", "sampler": "v"}
_LAST_ROW = '{"", "", {{0}, 0, {0}, {0}, 0, NULL, 0, NULL, NULL, 0}, {{0}, {0}, 0, 0}}'


def _numbers(numbers: Iterable[int] | None) -> str:
    return "{" + ", ".join(f"{number}u" for number in numbers or (0,)) + "}"


def _assumptions(copy: Copy, first_integer: int) -> str:
    assumes = copy.assumes
    folded = assumes.global_size
    lowest, highest = (folded, folded) if folded else assumes.ranges or (None, None)
    kinds = "".join(_KINDS.get(parameter.kind, "o") for parameter in copy.parameters)
    members = (
        _numbers(assumes.size),
        int(assumes.null),
        _numbers(lowest),
        _numbers(highest),
        int(bool(folded)),  # A folded range is also at offset zero.
        f"clspec_table_integers + {first_integer}",
        len(assumes.integers),
        c_string(kinds) if assumes.disjoint else "NULL",
        c_string(assumes.device.encode().decode("latin-1")) if assumes.device else "NULL",
        int(assumes.aligned),
    )
    return "{" + ", ".join(map(str, members)) + "}"


def _row(copy: Copy, first_integer: int) -> str:
    remap = copy.remap or Remap(coarsening=(0, 0, 0))
    runs = f"{_numbers(remap.coarsening)}, {_numbers(remap.group)}, {remap.reads_group:d}, {remap.whole_groups:d}"
    names = f"{c_string(copy.kernel)}, {c_string(copy.suffix.removeprefix(_INFIX))}"
    return f"{{{names}, {_assumptions(copy, first_integer)}, {{{runs}}}}}"


def copy_rows(entries: Sequence[Entry]) -> str:
    """The tuned copies, each kernel's in the order in which they are tried, and the remapped ones."""
    listed = (copy for entry in entries for copy in (*entry.copies, entry.reserve) if copy and not copy.is_plain)
    copies = sorted({copy.name: copy for copy in listed}.values(), key=lambda copy: copy.kernel)
    integers: list[str] = []
    rows = []
    for copy in copies:
        rows.append(_row(copy, len(integers)))
        integers += (f"{{{number}, {size}, {value:#x}ull}}" for number, size, value in copy.assumes.integers)
    return (
        f"#define CLSPEC_TABLE_COPY_COUNT {len(rows)}\n"
        f"#define CLSPEC_TABLE_HAS_TUNED_COPIES {any(copy.is_tuned for copy in copies):d}\n"
        + c_array("clspec_integer clspec_table_integers", integers, "{0, 0, 0}")
        + c_array("clspec_copy clspec_table_copies", rows, _LAST_ROW)
    )
