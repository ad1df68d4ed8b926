"""Kernel source that may be built together: its files, its macros and its kernels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from clspec.ctext.options import defined_macros
from clspec.kernels import context
from clspec.kernels.definitions import Definition, Function, Reader
from clspec.kernels.heads import KEYWORDS
from clspec.kernels.includes import IncludeFinder
from clspec.kernels.literals import Piece
from clspec.kernels.outline import Token
from clspec.kernels.pieces import find_pieces, whole_file
from clspec.kernels.scope import MacroTable, Source
from clspec.kernels.uses import Uses, leading_to
from clspec.model import Diagnostic, Kernel, Location, Size, SourceFile
from clspec.sources import Tree
from clspec.workspace import Workspace

# A definition, in terms that an edit to a kernel's body leaves alone: its file, the number of its piece there,
# a helper's name or else nothing, and its number among that helper's declarations or among the piece's kernels.
Place = tuple[str, int, str, int]

_Required = dict[str, set[Size | None]]


def _location(source: Source, token: Token) -> Location:
    return Location(source.file.name, source.piece.file_line(token.start, token.line))


class _Definitions(dict[Kernel, Definition]):
    """Reads a file's definitions when one of them is first asked for."""

    def __init__(self, read: Callable[[str], object]) -> None:
        self._read = read

    def __missing__(self, kernel: Kernel) -> Definition:
        self._read(kernel.where.file)
        if kernel not in self:
            raise KeyError(kernel)
        return self[kernel]


class _Found(NamedTuple):
    """What one file defines."""

    kernels: list[Kernel]
    pieces: list[int]  # the numbers of those that hold them
    diagnostics: list[Diagnostic]


class Library:
    """That of a tree. A subclass gives other files, through `_begin`, `_add` and `_find_kernels`."""

    is_whole_program = False  # it is built with its own options and no others

    def __init__(self, tree: Tree, defines: Sequence[str], include_dirs: Sequence[str], workspace: Workspace) -> None:
        self._begin(defines, workspace)
        self._tree, self._finder = tree, IncludeFinder(tree, include_dirs, self.macros)
        files = [*tree.files.values(), *tree.foreign.values()]
        self._add(files, workspace.map("kernels", find_pieces, files))
        if keywords := tuple(sorted(self.signs - KEYWORDS)):
            # A file may name the keyword only by a macro, which the first look could not know.
            rest = [file for file in files if file.name not in self.files]
            pieces = workspace.map("macro kernels", partial(find_pieces, keywords=keywords), rest, keywords)
            if any(pieces):
                self._add(rest, pieces)
        self._find_kernels()

    def _begin(self, defines: Sequence[str], workspace: Workspace) -> None:
        self._options = defined_macros(defines)
        self.macros = MacroTable(self._options)
        self.sources: list[Source] = []
        self.files: dict[str, SourceFile] = {}  # those that hold sources
        self.by_file: dict[str, list[Source]] = {}
        self.definitions = _Definitions(self._read)
        self._workspace = workspace
        self._whole: dict[str, Source] = {}
        self._found: dict[str, _Found] = {}
        self._kernels: dict[Source, list[Definition]] = {}
        self._places: dict[Definition, Place] = {}
        self._prototypes: dict[Source, _Required] = {}
        self._inherited: dict[int, list[_Required]] = {}

    def _find_kernels(self, known_context: bytes = b"") -> None:
        """`known_context` is a digest of all the sources and options, if there is one already."""
        workspace = self._workspace
        self.uses = Uses(self.sources, self.macros, self.signs)
        self.context = known_context or context.digest(self.sources, self._options, self.uses.is_kernel)
        own = [file for file in self.files.values() if self._is_inside(file)]
        found = workspace.each("definitions", lambda f: self._read(f.name), own, [self.context] * len(own), "here")
        self.kernels = sorted((k for part in found for k in part.kernels), key=lambda k: (k.where, k.name))
        self.diagnostics = [diagnostic for part in found for diagnostic in part.diagnostics]
        outside = [file for file in self.files.values() if not self._is_inside(file)]
        for part in workspace.each("outside", self._outside, outside, [self.context] * len(outside), "here"):
            self.diagnostics += part
        self.defining = {self.by_file[f.name][n] for f, part in zip(own, found, strict=True) for n in part.pieces}

    def _is_inside(self, file: SourceFile) -> bool:
        return self._tree.is_inside(file)

    def _included(self, source: Source, text: str) -> list[SourceFile]:
        """The files that `#include text` may mean."""
        return self._finder.find(source, text)

    def place(self, definition: Definition) -> Place:
        if definition in self._places:
            return self._places[definition]
        source, name = definition.source, definition.functions[0].name
        declared = [id(statement) for statement in self.uses.declared[name][source]]
        return source.file.name, source.number, name, declared.index(id(definition.statements[0]))

    def at(self, place: Place) -> Definition:
        file, piece, name, number = place
        source = self.by_file[file][piece]
        if not name:
            self._read(file)
            return self._kernels[source][number]
        helper = self.uses.helper((source, self.uses.declared[name][source][number]))
        assert helper
        return helper

    def release(self, name: str) -> None:
        """Frees what a file's sources and kernels can work out again."""
        for source in self.by_file[name]:
            source.release()
            for definition in self._kernels.get(source, ()):
                definition.release()

    def includes(self, name: str) -> list[str]:
        """The files under SRC that a file includes, at any depth."""
        included = {s.file.name for source in self.by_file[name] for s in source.included if s.inside}
        return sorted(included - {name})

    def _add(self, files: Iterable[SourceFile], pieces: Iterable[Sequence[Piece]]) -> None:
        start = len(self.sources)
        for file, found in zip(files, pieces, strict=True):
            for piece in found:
                self._add_piece(file, piece)
        while start < len(self.sources):
            self._link(self.sources[start])
            start += 1
        self.signs = leading_to(KEYWORDS, self.macros.words)

    def _add_piece(self, file: SourceFile, piece: Piece) -> Source:
        siblings = self.by_file.setdefault(file.name, [])
        source = Source(file, piece, len(siblings), self._is_inside(file))
        siblings.append(source)
        self.files[file.name] = file
        self.sources.append(source)
        self.macros.add(source)
        if piece.form == "file":
            self._whole[file.name] = source
        return source

    def _link(self, source: Source) -> None:
        for directive in source.outline.directives:
            if directive.keyword == "include" and not directive.dead:
                targets = source.includes[directive.start] = []
                for file in self._included(source, directive.text):
                    target = self._whole.get(file.name) or self._add_piece(
                        file, self._workspace.map("headers", whole_file, [file])[0]
                    )
                    targets.append(target)
                    source.targets.append(target)
                    target.includers.append(source)

    def _read(self, name: str) -> _Found:
        if name not in self._found:
            found = self._found[name] = _Found([], [], [])
            kernels: dict[Kernel, Definition] = {}
            for source in self.by_file[name]:
                reader = Reader(source, self.macros, self.signs)
                definitions = self._kernels[source] = reader.kernels()
                found.diagnostics.extend(_faults(reader, bool(definitions)))
                found.pieces.extend([source.number] if definitions else [])
                for number, definition in enumerate(definitions):
                    self._places[definition] = (name, source.number, "", number)
                    kernels.update(
                        (kernel, definition) for kernel in _kernels(definition, self._inherited_sizes(source))
                    )
            found.kernels.extend(kernels)
            self.definitions.update(kernels)
        return self._found[name]

    def _outside(self, file: SourceFile) -> list[Diagnostic]:
        """The findings for an included file that is not under SRC, whose kernels get no copies."""
        found = self._read(file.name)
        return [d for d in found.diagnostics if d.code == "kernel-unread"] + [
            Diagnostic(
                "kernel-outside", "warning", k.where, f"'{k.name}' gets no copies: it is outside SRC", (), k.name
            )
            for k in found.kernels
            if not k.has_required
        ]

    def _inherited_sizes(self, source: Source) -> list[_Required]:
        if id(source.related) not in self._inherited:  # Sources with the same includers share it.
            self._inherited[id(source.related)] = list(filter(None, map(self._declared_sizes, source.related)))
        return self._inherited[id(source.related)]

    def _declared_sizes(self, source: Source) -> _Required:
        """The required sizes on the prototypes in a source, by name. A later definition inherits them."""
        if source not in self._prototypes:
            sizes = self._prototypes.setdefault(source, {})
            for function in Reader(source, self.macros, self.signs).prototypes():
                if function.required:
                    sizes.setdefault(function.name, set()).update(function.required)
        return self._prototypes[source]


def _kernels(definition: Definition, inherited: Sequence[_Required]) -> Iterator[Kernel]:
    source = definition.source
    by_name: dict[str, list[Function]] = defaultdict(list)
    for function in definition.functions:
        by_name[function.name].append(function)
    for name, functions in by_name.items():
        if not any(function.is_kernel for function in functions):
            continue
        sizes = {size for function in functions for size in function.required}
        sizes.update(*(declared.get(name, ()) for declared in inherited))
        last = definition.statements[-1]
        where = _location(source, functions[0].token)
        end_line = where.line if definition.expansions else source.piece.file_line(last.end - 1, last.end_line)
        required = next(iter(sizes)) if len(sizes) == 1 else None
        yield Kernel(name, where, max(end_line, where.line), not source.is_mirrored, bool(sizes), required)


def _faults(reader: Reader, has_kernels: bool) -> Iterator[Diagnostic]:
    source = reader.source
    for token, cause, macro in reader.unread:
        message = f"a kernel here cannot be read: {cause}"
        fix = macro and f"pass `-D {macro}=TEXT` as the application does, or `-I` with the directory that defines it"
        yield Diagnostic("kernel-unread", "warning", _location(source, token), message, fix=fix)
    for token in reader.split_heads:
        message = "a kernel here gets no copies from this text: its head is put together at run time"
        yield Diagnostic("kernel-assembled", "note", _location(source, token), message)
    # A string or an included fragment need not be whole by itself.
    is_whole = source.is_mirrored and (has_kernels or not source.includers)
    if source.outline.fault and (is_whole or source.piece.form == "unread"):
        line, cause = source.outline.fault
        yield Diagnostic(
            "source-unparsable", "warning", Location(source.file.name, source.piece.file_line(0, line)), cause
        )
