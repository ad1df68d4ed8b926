"""Findings about kernel definitions: their own sizes, and their local memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from clspec.check import wording
from clspec.check.launches import LIKELY, checked_entries, definitions_by_launch, limit_of
from clspec.check.options import BuildOptions
from clspec.diagnostics import Lines
from clspec.local_arguments import LocalArguments
from clspec.model import Config, Diagnostic, Entry, Kernel, Location, Origin, Size, SourceFile, items, label
from clspec.overruns.flow import Doubt
from clspec.overruns.memory import LocalMemory
from clspec.overruns.results import word_place
from clspec.overruns.surroundings import Surroundings
from clspec.overruns.work_item import Overrun
from clspec.pipeline import Project
from clspec.targets.known import Target
from clspec.workspace import Workspace


def too_much_local(kernel: Kernel, where: Location, size: int, target: Target) -> Diagnostic:
    message = (
        f"'{kernel.name}' needs {size:,} bytes of local memory, "
        f"and {target.name} gives a group at most {target.local_bytes:,}"
    )
    return Diagnostic("local-too-large", "error", where, message, (), kernel.name)


class Checked(NamedTuple):
    diagnostics: list[Diagnostic]
    local_bytes: dict[Kernel, int]  # lower bounds, for the kernels that have any


def check_definitions(project: Project, target: Target, options: BuildOptions, workspace: Workspace) -> Checked:
    checks = _Checks(project, target, options)
    files = [project.plan.files[name] for name in checks.entries]
    parts = workspace.each("checking", checks.of_file, files, [None] * len(files), "forked")
    return Checked(
        [*_check_rules(project.plan.config, target), *(each for part in parts for each in part.diagnostics)],
        {kernel: size for part in parts for kernel, size in part.local_bytes.items()},
    )


def _check_rules(config: Config, target: Target) -> Iterator[Diagnostic]:
    for rule in config.rules:
        for size in rule.sizes:
            if not target.runs(size):
                message = f"the config gives '{rule.pattern}' {label(size)}: {limit_of(target, size)}"
                yield Diagnostic("size-unrunnable", "error", rule.where, message)


class _Checks:
    def __init__(self, project: Project, target: Target, options: BuildOptions) -> None:
        self._project, self._target, self._options = project, target, options
        self._lines = Lines(project.plan.files)
        self._arguments = LocalArguments(project.plan)
        self._reached = definitions_by_launch(project.plan)
        self._namesakes = Counter(entry.kernel.name for entry in project.plan.listed)
        self.entries: dict[str, list[Entry]] = defaultdict(list)  # by file
        for entry in checked_entries(project.plan):
            self.entries[entry.kernel.where.file].append(entry)

    def of_file(self, file: SourceFile) -> Checked:
        entries, library = self.entries[file.name], self._project.library.of(file.name)
        found, local_bytes = [each for entry in entries for each in self._required(entry.kernel)], {}
        local_words = library.uses.leading_to(("local", "__local"))
        users = [entry for entry in entries if not library.definitions[entry.kernel].words.isdisjoint(local_words)]
        for source, group in groupby(users, lambda entry: library.definitions[entry.kernel].source):
            around = Surroundings(source, library, self._options.given(file.name))
            for entry in group:
                if text := around.expanded(library.definitions[entry.kernel])[0]:
                    memory = LocalMemory(text, library.definitions[entry.kernel], around)
                    local_bytes[entry.kernel] = memory.least_bytes
                    found += (
                        *self._too_large(entry.kernel, memory),
                        *self._with_arguments(entry, memory),
                        *self._overruns(entry, memory),
                    )
        return Checked(found, local_bytes)

    def _required(self, kernel: Kernel) -> Iterator[Diagnostic]:
        if (size := kernel.required) and not self._target.runs(size):
            message = f"'{kernel.name}' requires {label(size)}: {limit_of(self._target, size)}"
            yield Diagnostic("size-unrunnable", "error", kernel.where, message, (), kernel.name)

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

    def _with_arguments(self, entry: Entry, memory: LocalMemory) -> Iterator[Diagnostic]:
        own = sum(each.least_bytes for each in memory.variables if not each.assumed)
        given = max((sum(self._arguments.at(entry, size).values()) for size in (None, *entry.sizes)), default=0)
        if memory.least_bytes <= self._target.local_bytes < own + given:
            finding = too_much_local(entry.kernel, entry.kernel.where, own + given, self._target)
            yield finding._replace(notes=(f"its __local arguments take {given:,} of them",))

    def _doubt_on_size(self, entry: Entry, origin: Origin) -> str:
        if origin.kind in ("config", "capture"):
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
                word_place(self._lines, Location(entry.kernel.where.file, overrun.line), overrun.word),
                _overrun_message(entry.kernel, size, overrun),
                tuple(note for note in notes if note),
                entry.kernel.name,
            )


def _unless_set(macro: str) -> str:
    return f"that holds unless the build sets {macro}; pass its value with -D to be sure"


def _overrun_message(kernel: Kernel, size: Size, overrun: Overrun) -> str:
    shape = "".join(f"[{length}]" for length in overrun.array.lengths)
    index = "".join("[...]" if each is None else f"[{each}]" for each in overrun.subscripts)
    name = overrun.array.name
    return (
        f"'{kernel.name}' at {label(size)} overruns __local {name}{shape}: work-item {overrun.item} uses {name}{index}"
    )
