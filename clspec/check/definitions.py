"""Findings about kernel definitions: their own sizes, and their local memory."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from clspec.check import wording
from clspec.check.launches import LIKELY, definitions_by_launch, limit_of
from clspec.check.local.flow import Doubt
from clspec.check.local.memory import LocalMemory
from clspec.check.local.surroundings import Surroundings
from clspec.check.local.work_item import Overrun
from clspec.check.options import BuildOptions
from clspec.kernels.lex import read_text
from clspec.kernels.scope import Source
from clspec.model import Diagnostic, Entry, Kernel, Location, Origin, Size, items, label
from clspec.pipeline import Project
from clspec.targets.known import Target


def too_much_local(kernel: Kernel, where: Location, size: int, target: Target) -> Diagnostic:
    message = (
        f"'{kernel.name}' needs {size:,} bytes of local memory, "
        f"and {target.name} gives a group at most {target.local_bytes:,}"
    )
    return Diagnostic("local-too-large", "error", where, message, (), kernel.name)


class DefinitionChecks:
    def __init__(self, project: Project, target: Target, options: BuildOptions) -> None:
        self._project, self._target, self._options = project, target, options
        self._around = functools.lru_cache(maxsize=1)(self._surroundings)  # Entries come sorted by file.
        self._reached = definitions_by_launch(project.plan)
        self._namesakes = Counter(entry.kernel.name for entry in project.plan.entries)
        self.local_bytes: dict[Kernel, int] = {}  # lower bounds, for the kernels that have any

    def findings(self) -> Iterator[Diagnostic]:
        for rule in self._project.plan.config.rules:
            for size in rule.sizes:
                if not self._target.runs(size):
                    message = f"the config gives '{rule.pattern}' {label(size)}: {limit_of(self._target, size)}"
                    yield Diagnostic("size-unrunnable", "error", rule.where, message)
        for entry in self._project.plan.entries:
            yield from self._required(entry.kernel)
            if memory := self._memory(entry.kernel):
                self.local_bytes[entry.kernel] = memory.least_bytes
                yield from self._too_large(entry.kernel, memory)
                yield from self._overruns(entry, memory)

    def _required(self, kernel: Kernel) -> Iterator[Diagnostic]:
        if (size := kernel.required) and not self._target.runs(size):
            message = f"'{kernel.name}' requires {label(size)}: {limit_of(self._target, size)}"
            yield Diagnostic("size-unrunnable", "error", kernel.where, message, (), kernel.name)

    def _surroundings(self, source: Source) -> Surroundings:
        return Surroundings(source, self._project.library, self._options.given(source.file.name))

    def _memory(self, kernel: Kernel) -> LocalMemory | None:
        library = self._project.library
        definition = library.definitions[kernel]
        if definition.words.isdisjoint(library.uses.leading_to(("local", "__local"))):
            return None
        text = library.expanded(kernel)
        return LocalMemory(text, definition, self._around(definition.source)) if text else None

    def _too_large(self, kernel: Kernel, memory: LocalMemory) -> Iterator[Diagnostic]:
        if memory.least_bytes <= self._target.local_bytes:
            return
        variables = sorted(memory.variables, key=lambda variable: -variable.least_bytes)
        finding = too_much_local(
            kernel, Location(kernel.where.file, variables[0].line), memory.least_bytes, self._target
        )
        parts = wording.listed(f"'{each.name}' takes {wording.amount(each.least_bytes)}" for each in variables)
        if sum(each.least_bytes for each in variables if not each.assumed) > self._target.local_bytes:
            yield finding._replace(notes=(parts,))
        elif not self._options.may_set(macro := memory.macro_near(*(each.line for each in variables))):
            yield finding._replace(severity="warning", notes=(parts, _unless_set(macro)))

    def _doubt_on_size(self, entry: Entry, origin: Origin) -> str:
        if origin.kind == "config":
            return ""
        name = entry.kernel.name
        rivals = self._namesakes[name] if origin.kind == "profile" else len(self._reached[origin.where, name])
        if rivals > 1:
            return f"that launch may reach another definition of '{name}'"
        shapes = [shape for launch in entry.launches if launch.where == origin.where for shape in launch.shapes]
        if origin.kind == "launch" and all(shape.likely for shape in shapes if shape.size == origin.size):
            return LIKELY
        return ""

    def _sizes(self, entry: Entry) -> dict[Size, tuple[str, str]]:
        """Each size that the kernel can run at, with any doubt on it and where it came from."""
        kernel = entry.kernel
        if kernel.required:
            return {kernel.required: ("", "the kernel requires that size")}
        sizes: dict[Size, tuple[str, str]] = {}
        for origin in () if kernel.has_required else entry.origins:
            source = f"that size comes from the {origin.kind} at {origin.where.place}"
            found = (self._doubt_on_size(entry, origin), source)
            sizes[origin.size] = min(found, sizes.get(origin.size, found))
        return sizes

    def _overruns(self, entry: Entry, memory: LocalMemory) -> Iterator[Diagnostic]:
        """One finding for each array: at the surest size, and of those the smallest."""
        sizes = {size: why for size, why in self._sizes(entry).items() if self._target.runs(size)}
        by_array: dict[str, list[tuple[str, Size, Overrun]]] = {}
        for size, overruns in memory.overruns(list(sizes)).items():
            for overrun in overruns:
                macro = overrun.macro
                if not (macro and self._options.may_set(macro)):
                    data = "run-time values decide whether that access is made" if overrun.doubt == Doubt.DATA else ""
                    doubt = (macro and _unless_set(macro)) or data or sizes[size][0]
                    by_array.setdefault(overrun.array.name, []).append((doubt, size, overrun))
        for cases in by_array.values():
            doubt, size, overrun = min(cases, key=lambda case: (bool(case[0]), items(case[1])))
            others = {case[1] for case in cases} - {size}
            notes = (
                overrun.inner and f"the access is at {overrun.inner.place}",
                sizes[size][1],
                others and f"also overrun at {wording.sizes(others)}",
                doubt or (overrun.doubt == Doubt.RANGE and "that access is made as soon as the data fills a group"),
            )
            yield Diagnostic(
                "local-overrun",
                "warning" if doubt else "error",
                self._place(entry.kernel.where.file, overrun.line, overrun.word),
                _overrun_message(entry.kernel, size, overrun),
                tuple(note for note in notes if note),
                entry.kernel.name,
            )

    def _place(self, file: str, line: int, word: str) -> Location:
        """The first `word` on a line, or the whole line if a macro hides it."""
        text = "".join(read_text(self._project.plan.files[file].path).split("\n")[line - 1 : line])
        match = re.search(rf"\b{word}\b", text) if word else None
        return Location(file, line, match.start() + 1, len(word)) if match else Location(file, line)


def _unless_set(macro: str) -> str:
    return f"that holds unless the build sets {macro}; pass its value with -D to be sure"


def _overrun_message(kernel: Kernel, size: Size, overrun: Overrun) -> str:
    shape = "".join(f"[{length}]" for length in overrun.array.lengths)
    index = "".join("[...]" if each is None else f"[{each}]" for each in overrun.subscripts)
    name = overrun.array.name
    return (
        f"'{kernel.name}' at {label(size)} overruns __local {name}{shape}: work-item {overrun.item} uses {name}{index}"
    )
