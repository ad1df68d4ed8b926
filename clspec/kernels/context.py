"""A digest of all that one file's kernels can learn from other files.

Work on a file is remembered under it. It leaves out the bodies of kernels and all offsets, so the usual edit
keeps it, and only the edited file is looked at again.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from clspec.ctext.macros import Macro
from clspec.kernels.outline import Statement
from clspec.kernels.scope import Source


def _visible(source: Source, is_kernel: Callable[[Statement], bool]) -> object:
    if source.includers:  # A body that includes it sees every byte.
        return source.file.stamp
    parts = [(d.start, f"{d.keyword} {d.text}") for d in source.outline.directives]
    for statement in source.outline.statements:
        if not (statement.opens and is_kernel(statement)):
            if statement.head[0].branches != statement.branches:  # Its copy spans whole #if groups.
                return source.file.stamp
            parts.append((statement.head[0].start, str(statement.digest)))
    return "\n".join([part for _, part in sorted(parts)])


def digest(sources: Iterable[Source], options: Sequence[Macro], is_kernel: Callable[[Statement], bool]) -> bytes:
    whole = hashlib.sha256(ascii(options).encode())
    for source in sources:
        links = "\n".join(["\0".join([target.file.name for target in each]) for each in source.includes.values()])
        text = f"{source.file.name}\0{source.piece.form}\0{links}\0{_visible(source, is_kernel)}\0\0"
        whole.update(text.encode(errors="backslashreplace"))
    return whole.digest()[:16]
