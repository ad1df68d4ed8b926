"""A digest of all that one file's kernels can learn from other files.

Work on a file is remembered under it. It leaves out the bodies of kernels and all offsets, so the usual edit
keeps it, and only the edited file is looked at again.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence

from clspec.kernels.macros import Macro
from clspec.kernels.outline import Statement
from clspec.kernels.scope import Source


def _visible(source: Source, is_kernel: Callable[[Statement], bool]) -> object:
    if source.includers:  # A body that includes it sees every byte.
        return source.file.stamp
    parts: list[tuple[int, str]] = [(d.start, d.keyword + " " + d.text) for d in source.outline.directives]
    for statement in source.outline.statements:
        if not (statement.opens and is_kernel(statement)):
            if statement.head[0].branches != statement.branches:  # Its copy spans whole #if groups.
                return source.file.stamp
            parts.append((statement.head[0].start, str(statement.digest)))
    return "\n".join([part for _, part in sorted(parts)])


def digest(sources: Iterable[Source], options: Sequence[Macro], is_kernel: Callable[[Statement], bool]) -> bytes:
    whole = hashlib.sha256(ascii(options).encode())
    for source in sources:
        links = [*map(len, source.includes.values())], [target.file.name for target in source.targets]
        whole.update(ascii((source.file.name, source.piece.form, links, _visible(source, is_kernel))).encode())
    return whole.digest()[:16]
