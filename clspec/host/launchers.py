"""The names that a project launches kernels by."""

import re
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

from clspec.ctext.cxx import masked
from clspec.host.c.text import argument_count, definitions_in, occurrences
from clspec.host.words import FEW_USERS

if TYPE_CHECKING:
    from clspec.host.index import Index

LAUNCH_ARGUMENTS = 9
_FUNCTION = re.compile(r"\w*EnqueueNDRangeKernel\w*")
_TASK = re.compile(r"\w*clEnqueueTask(?:Ptr|Func|_\w+)?")
_MAX_POINTERS = 32  # names whose own aliases are looked for
_OTHERS = (
    *("clEnqueueTask", "enqueueNDRangeKernel", "enqueueTask", "EnqueueArgs", "KernelFunctor", "make_kernel"),
    *("clCommandNDRangeKernelKHR", "enqueue_nd_range_kernel", "enqueue_1d_range_kernel", "enqueue_task"),
)


class Launchers:
    def __init__(self, index: "Index") -> None:
        self.index = index

    @cached_property
    def scopes(self) -> dict[str, list[str] | None]:
        """The names of `clEnqueueNDRangeKernel`, as a function or through pointers, and where each means that.

        None stands for everywhere. A name as common as `func` means it only where it is set or called so.
        """
        found: dict[str, list[str] | None] = dict.fromkeys(
            sorted(filter(_FUNCTION.fullmatch, self.index.launch_words()))
        )
        pending = list(found)
        for word in islice(pending, _MAX_POINTERS):
            is_taken = re.compile(rf"{word}\b(?!\s*\()")
            for name in found[word] or self.index.files_with(word):
                if self.index.files[name].kind != "python" and is_taken.search(self.index.read(name)):
                    aliases = filter(str.isidentifier, self.index.c_unit(name).mentions.aliases(word))
                    fresh = sorted(set(aliases) - found.keys())
                    found |= {alias: self._scope(alias, name) for alias in fresh}
                    pending += fresh
        return found

    def _scope(self, alias: str, home: str) -> list[str] | None:
        holders = self.index.files_with(alias)
        if len(holders) <= FEW_USERS:
            return None
        return [name for name in holders if name == home or self._calls(self.index.read(name), alias)]

    @staticmethod
    def _calls(text: str, alias: str) -> bool:
        return any(argument_count(text, at + len(alias)) == LAUNCH_ARGUMENTS for at in occurrences(text, alias))

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self.scopes)

    def holders(self, word: str) -> Collection[str]:
        """The files in which a word, or a macro, may mark a site."""
        return self.scopes.get(word) or self.index.files_with(word)

    @cached_property
    def words(self) -> list[str]:
        """Every word that marks a site."""
        return sorted({*self.names, *_OTHERS, *filter(_TASK.fullmatch, self.index.launch_words())})

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{'|'.join(self.words)})(?=\s*\()")

    @cached_property
    def macros(self) -> list[str]:
        """Those that hold a launch, or another of these macros."""
        words, defining = list(self.words), self.index.files_with("define")
        for word in words:
            names = (name for name in self.holders(word) if name in defining)
            defined = (definition for name in names for definition in definitions_in(self.index.read(name)))
            found = {macro for macro, rest in defined if self.stands_in(word, rest)}
            words += sorted(found.difference(words))
        return words[len(self.words) :]

    def stands_in(self, word: str, macro: str) -> bool:
        """Whether the text after a macro's name has the word, and may mean a launch by it."""
        parameters = macro[: macro.find(")")] if macro.startswith("(") else ""
        places = occurrences(masked(macro), word) if word in macro and not occurrences(parameters, word) else ()
        return any(not self.scopes.get(word) or argument_count(macro, at + len(word)) > 0 for at in places)

    def files(self) -> set[str]:
        """Those that may launch kernels."""
        index = self.index
        binding = (name for name in index.files_with("bind") if name in index.files_with("NDRange"))
        names = {name for word in (*self.words, *self.macros, "pyopencl", "ocl") for name in self.holders(word)}
        for word in ("queue", *index.kernels) if index.mentioning("pyopencl", "python") else ():
            signs = (
                ("ernel", "rog", "prg") if word == "queue" else [f"{end}.{word}(" for end in ("prg", "prog", "program")]
            )
            unsure = (name for name in index.mentioning(word, "python") if name not in names)
            names.update([name for name in unsure if any(index.has_text(name, sign) for sign in signs)])
        return names.union(binding)
