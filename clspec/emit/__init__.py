"""Turns a plan into text: sources with their copies, the table and the dispatcher."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from clspec.emit import dispatcher, recipes
from clspec.emit.recipes import Block
from clspec.emit.splice import Splicer
from clspec.emit.table import build_table
from clspec.kernels import lex
from clspec.kernels.copier import Job
from clspec.kernels.definitions import Definition
from clspec.kernels.scope import Source
from clspec.model import Config, Copy, Kernel, copy_suffix
from clspec.pipeline import Project


class Emitter:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._jobs: dict[Source, dict[Definition, Job]] = defaultdict(dict)
        self._blocks: dict[Job, Sequence[Block]] = {}
        for job in project.jobs:
            self._jobs[job.definition.source][job.definition] = job

    def _blocks_of(self, job: Job) -> Sequence[Block]:
        if job not in self._blocks:
            self._blocks[job] = recipes.blocks(job)
        return self._blocks[job]

    @cached_property
    def mirrored(self) -> dict[str, list[Source]]:
        """The kernel files, and the files under SRC that any kernel source includes, by name."""
        defining = {definition.source for definition in self._project.library.definitions.values()}
        sources = self._project.library.sources
        starts = [s for s in sources if s.file.kind == "kernel" or s in defining]
        wanted = {
            other for s in starts for other in s.included if other is not s or s.is_mirrored or s.file.kind == "kernel"
        }
        found: dict[str, list[Source]] = defaultdict(list)
        for source in sources:
            if source in wanted and source.inside:
                found[source.file.name].append(source)
        return dict(sorted(found.items()))

    def spliced(self, source: Source) -> str:
        jobs = self._jobs.get(source)
        return Splicer(source).spliced({d: self._blocks_of(job) for d, job in jobs.items()}) if jobs else source.text

    def mirror(self) -> Iterator[tuple[str, bytes]]:
        for name, sources in self.mirrored.items():
            whole = next((source for source in sources if source.piece.form == "file"), None)
            text = self.spliced(whole) if whole else lex.read_text(sources[0].file.path)
            for source in () if whole else reversed(sources):
                if source.piece.form == "raw":
                    text = text[: source.piece.span[0]] + self.spliced(source) + text[source.piece.span[1] :]
            yield name, text.encode("latin-1")

    def dispatcher(self) -> str:
        plan = self._project.plan
        return dispatcher.source(
            build_table(plan.entries, {job: self._blocks_of(job) for job in self._project.jobs}), plan.config
        )

    def copy_text(self, kernel: Kernel, copy: Copy) -> tuple[str, str]:
        """The original and one copy of it."""
        definition = self._project.library.definitions[kernel]
        job = self._jobs[definition.source][definition]
        key = copy_suffix(copy.size, bool(copy.guard)) + copy.guard.rpartition("_")[2]
        block = next(block for block in self._blocks_of(job) if block.key == key)
        texts = (
            definition.source.text[slice(*definition.span)],
            Splicer(definition.source).follow(block.after),
        )
        original, copied = (text.encode("latin-1").decode(errors="replace") for text in texts)
        return original, copied


def dispatcher_source() -> str:
    """`clspec.c` with an empty table."""
    return dispatcher.source(build_table((), {}), Config())
