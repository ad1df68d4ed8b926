"""Pairs captured kernels with their twins: the kernels in the tree that have the same name and text."""

from collections import defaultdict
from collections.abc import Sequence

from clspec.ctext import lex
from clspec.kernels.libraries import Libraries
from clspec.model import Diagnostic, Kernel, Launch, Recorded


def _likeliest_first(kernel: Kernel, twins: Sequence[Kernel], libraries: Libraries) -> tuple[Kernel, ...]:
    """Similar files may share a kernel. The one that the program holds whole is the one that it loaded."""
    text = libraries.definitions[kernel].source.text
    return tuple(sorted(twins, key=lambda twin: len(twins) > 1 and libraries.definitions[twin].source.text not in text))


class Twins:
    def __init__(self, libraries: Libraries) -> None:
        def key(kernel: Kernel) -> tuple[str, bytes]:
            definition = libraries.definitions[kernel]
            return kernel.name, lex.significant(definition.source.text[slice(*definition.own_span)])

        captured = [kernel for library in libraries.captured for kernel in library.kernels]
        names = {kernel.name for kernel in captured}
        self._defining: dict[str, list[str]] = defaultdict(list)  # the tree's files that have each name
        by_text = defaultdict(list)
        for kernel in libraries.tree.kernels:
            self._defining[kernel.name].append(kernel.where.file)
            if kernel.name in names:
                by_text[key(kernel)].append(kernel)
        pairs = ((kernel, by_text.get(key(kernel))) for kernel in captured if kernel.name in self._defining)
        self.by_captured = {kernel: _likeliest_first(kernel, twins, libraries) for kernel, twins in pairs if twins}

        self._others: dict[tuple[str, str], list[Kernel]] = defaultdict(list)  # by the name and file of either one
        self._in_tree: dict[tuple[str | None, str], set[Kernel]] = defaultdict(set)
        for kernel, twins in self.by_captured.items():
            self._others[kernel.name, kernel.where.file] += twins
            for twin in twins:
                self._others[twin.name, twin.where.file].append(kernel)
                self._in_tree[twin.name, twin.where.file].add(twin)

    def _across(self, name: str, files: Sequence[str]) -> list[str]:
        return [kernel.where.file for file in files for kernel in self._others.get((name, file), ())]

    def widen_launches(self, launches: Sequence[Launch]) -> tuple[Launch, ...]:
        """A launch site that reaches a kernel of the tree reaches its captured twins."""
        return tuple(x._replace(files=(*x.files, *self._across(x.kernel or "", x.files))) for x in launches)

    def widen_runs(self, runs: Sequence[Recorded]) -> tuple[Recorded, ...]:
        """A captured launch reaches its kernel's twins. With none, the kernel may have been edited since."""

        def widened(run: Recorded) -> Recorded:
            in_tree = self._across(run.kernel, run.files) or self._defining.get(run.kernel, [])
            return run._replace(files=(*run.files, *in_tree)) if run.files else run

        return tuple(map(widened, runs))

    def is_superseded(self, finding: Diagnostic) -> bool:
        """Whether it is about the text of a kernel in the tree that was also captured."""
        kernels = self._in_tree.get((finding.kernel, finding.where.file), ())
        return any(kernel.where.line <= finding.where.line <= kernel.end_line for kernel in kernels)
