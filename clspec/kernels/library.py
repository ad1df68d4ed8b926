"""All the kernel source of a project: its files, its macros and its kernels."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from clspec.kernels.definitions import Definition, Function, Reader
from clspec.kernels.heads import KEYWORDS
from clspec.kernels.includes import IncludeFinder
from clspec.kernels.macros import parse_option
from clspec.kernels.outline import Token
from clspec.kernels.pieces import Piece, find_pieces, whole_file
from clspec.kernels.preprocess import Preprocessor
from clspec.kernels.scope import MacroTable, Source
from clspec.kernels.uses import Uses, leading_to
from clspec.model import Diagnostic, Kernel, Location, SourceFile
from clspec.sources import Tree
from clspec.workspace import Workspace


def _location(source: Source, token: Token) -> Location:
    return Location(source.file.name, source.piece.file_line(token.start, token.line))


class Library:
    def __init__(self, tree: Tree, defines: Sequence[str], include_dirs: Sequence[str], workspace: Workspace) -> None:
        self.macros = MacroTable(filter(None, map(parse_option, defines)))
        self.sources: list[Source] = []
        self.definitions: dict[Kernel, Definition] = {}
        self.diagnostics: list[Diagnostic] = []
        self._tree, self._workspace = tree, workspace
        self._whole: dict[str, Source] = {}
        self._finder = IncludeFinder(tree, include_dirs, self.macros)

        files = list(tree.files.values())
        self._add(files, workspace.map("kernels", find_pieces, files))
        if keywords := tuple(sorted(self._signs() - KEYWORDS)):
            # A file may name the keyword only by a macro, which the first look could not know.
            seen = {source.file.name for source in self.sources}
            rest = [file for file in files if file.name not in seen]
            self._add(rest, workspace.map("macro kernels", partial(find_pieces, keywords=keywords), rest, keywords))
        self.signs = self._signs()
        self._read_kernels()

    @cached_property
    def uses(self) -> Uses:
        return Uses(self.sources, self.macros, self.signs)

    @cached_property
    def _preprocessor(self) -> Preprocessor:
        return Preprocessor(self.macros)

    def expanded(self, kernel: Kernel) -> str | None:
        """The kernel's definition as the preprocessor gives it with no further options, on its own lines."""
        return self._preprocessor.expanded(self.definitions[kernel])

    def includes(self, name: str) -> list[str]:
        """The files under SRC that a file includes, at any depth."""
        included = {s.file.name for source in self._by_file[name] for s in source.included if s.inside}
        return sorted(included - {name})

    @cached_property
    def _by_file(self) -> dict[str, list[Source]]:
        found = defaultdict(list)
        for source in self.sources:
            found[source.file.name].append(source)
        return found

    def _signs(self) -> frozenset[str]:
        return leading_to(KEYWORDS, self.macros.words)

    def _add(self, files: Iterable[SourceFile], pieces: Iterable[Sequence[Piece]]) -> None:
        start = len(self.sources)
        for file, found in zip(files, pieces, strict=True):
            for piece in found:
                self._add_piece(file, piece)
        while start < len(self.sources):
            self._link(self.sources[start])
            start += 1

    def _add_piece(self, file: SourceFile, piece: Piece) -> Source:
        source = Source(file, piece, self._tree.is_inside(file))
        self.sources.append(source)
        self.macros.add(source)
        if piece.form == "file":
            self._whole[file.path] = source
        return source

    def _link(self, source: Source) -> None:
        for directive in source.outline.directives:
            if directive.keyword == "include" and not directive.dead:
                targets = source.includes[directive.start] = []
                for file in self._finder.find(source, directive.text):
                    target = self._whole.get(file.path) or self._add_piece(
                        file, self._workspace.map("headers", whole_file, [file])[0]
                    )
                    targets.append(target)
                    target.includers.append(source)

    def _read_kernels(self) -> None:
        readers = [Reader(source, self.macros, self.signs) for source in self.sources]
        found = [(reader, reader.kernels()) for reader in readers]
        prototypes: dict[str, list[tuple[Source, Function]]] = defaultdict(list)
        for reader in readers:
            for function in reader.prototypes:
                prototypes[function.name].append((reader.source, function))
        for reader, definitions in found:
            if reader.source.inside:
                self._report_faults(reader, bool(definitions))
                for definition in definitions:
                    self._add_kernels(definition, prototypes)
        self.definitions = dict(sorted(self.definitions.items(), key=lambda pair: (pair[0].where, pair[0].name)))

    def _add_kernels(self, definition: Definition, prototypes: dict[str, list[tuple[Source, Function]]]) -> None:
        source = definition.source
        by_name: dict[str, list[Function]] = defaultdict(list)
        for function in definition.functions:
            by_name[function.name].append(function)
        for name, functions in by_name.items():
            if not any(function.is_kernel for function in functions):
                continue
            # An attribute on an earlier prototype is inherited.
            declared = [f for holder, f in prototypes.get(name, ()) if holder in source.related]
            sizes = {size for function in functions + declared for size in function.required}
            last = definition.statements[-1]
            where = _location(source, functions[0].token)
            end_line = where.line if definition.expansions else source.piece.file_line(last.end - 1, last.end_line)
            required = next(iter(sizes)) if len(sizes) == 1 else None
            kernel = Kernel(name, where, max(end_line, where.line), not source.is_mirrored, bool(sizes), required)
            self.definitions[kernel] = definition

    def _report_faults(self, reader: Reader, has_kernels: bool) -> None:
        source = reader.source
        for token, cause in reader.unread:
            message = f"a kernel here cannot be read: {cause}"
            self.diagnostics.append(Diagnostic("kernel-unread", "warning", _location(source, token), message))
        # A string or an included fragment need not be whole by itself.
        if source.outline.fault and source.is_mirrored and (has_kernels or not source.includers):
            line, cause = source.outline.fault
            where = Location(source.file.name, source.piece.file_line(0, line))
            self.diagnostics.append(Diagnostic("source-unparsable", "warning", where, cause))
