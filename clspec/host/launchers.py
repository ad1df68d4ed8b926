"""The names that a project launches kernels by."""

import re
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from clspec.host.c.text import definitions_in, occurrences
from clspec.host.words import LAUNCH_WORD

if TYPE_CHECKING:
    from clspec.host.index import Index

_FUNCTION = re.compile(r"\w*EnqueueNDRangeKernel\w*")
_MAX_POINTERS = 32  # names whose own aliases are looked for
_OTHERS = (
    *("clEnqueueTask", "enqueueNDRangeKernel", "enqueueTask", "EnqueueArgs", "KernelFunctor"),
    *("enqueue_nd_range_kernel", "enqueue_1d_range_kernel", "enqueue_task"),
)


class Launchers:
    def __init__(self, index: "Index") -> None:
        self.index = index

    def _text(self, name: str) -> str:
        return self.index.read(name)

    @cached_property
    def names(self) -> frozenset[str]:
        """Those that `clEnqueueNDRangeKernel` goes by, as a function or through pointers."""
        found = set(self.index.containing(LAUNCH_WORD))
        pending = sorted(filter(_FUNCTION.fullmatch, found))
        for word in islice(pending, _MAX_POINTERS):
            is_taken = re.compile(rf"{word}\b(?!\s*\()")
            for name in self.index.files_with(word):
                if self.index.files[name].kind != "python" and is_taken.search(self._text(name)):
                    fresh = set(self.index.named(name).aliases(word)) - found
                    found |= fresh
                    pending += sorted(fresh)
        return frozenset(found)

    @cached_property
    def words(self) -> list[str]:
        """Every word that marks a site."""
        return sorted((*self.names, *_OTHERS))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{'|'.join(self.words)})(?=\s*\()")

    @cached_property
    def macros(self) -> list[str]:
        """Those that hold a launch, or another of these macros."""
        words, defining = list(self.words), self.index.files_with("define")
        for word in words:
            names = (name for name in self.index.files_with(word) if name in defining)
            defined = (definition for name in names for definition in definitions_in(self._text(name)))
            found = {macro for macro, rest in defined if occurrences(rest, word)}
            words += sorted(found.difference(words))
        return words[len(self.words) :]

    def files(self) -> set[str]:
        """Those that may launch kernels."""
        index = self.index
        names = {name for word in (*self.words, *self.macros, "pyopencl", "ocl") for name in index.files_with(word)}
        for name in index.files_with("queue") if index.files_with("pyopencl") else ():
            if index.files[name].kind == "python" and re.search("ernel|rogram|prg", self._text(name)):
                names.add(name)
        return names
