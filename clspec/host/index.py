"""The host files of a tree, each read when its words say that it matters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from clspec.ctext.lex import read_text
from clspec.host.c.options import Build
from clspec.host.c.text import only_calls
from clspec.host.form import Function, FunctionKey, Unit, Variable
from clspec.host.launchers import Launchers
from clspec.host.ledger import DEFINITION, FILE, PATH, WORD, Entry, Ledger, Source
from clspec.host.references import References
from clspec.host.values import Value
from clspec.host.words import BINDINGS, FEW_FILES, Words, word_of
from clspec.kernels.includes import FileFinder
from clspec.model import Inputs, Kernel, SourceFile
from clspec.sources import Tree


class Index(Words):
    def __init__(self, tree: Tree, kernels: Sequence[Kernel], inputs: Inputs) -> None:
        super().__init__(tree)
        self.launchers = Launchers(self)
        self.build = Build(inputs)
        self.finder = FileFinder(tree)
        self.kernels: dict[str, list[Kernel]] = {}
        for kernel in kernels:
            self.kernels.setdefault(kernel.name, []).append(kernel)
        self._definers: dict[str, list[str]] = {}
        self._included: dict[object, tuple[list[SourceFile], set[Source]]] = {}
        self.forget()

    def forget(self) -> None:
        """Frees every parsed file, and all that was learned from them."""
        self.ledger = Ledger()
        self.loaded = 0  # bytes
        self.units: dict[str, Unit] = {}
        self.flags: dict[str, Value] = {}
        self.constants: dict[Variable, Entry[Value]] = {}
        self.references = References(self)

    def named(self, name: str) -> Unit:
        return self.units.get(name) or self.unit(self.finder.tree.files[name])

    def function(self, key: FunctionKey) -> Function:
        self.ledger.note(FILE, key[0][0])
        return next(function for function in self.named(key[0][0]).functions(key[1]) if function.key == key)

    def unit(self, file: SourceFile) -> Unit:
        if file.name not in self.units:
            self.loaded += file.size
            if file.kind == "python":
                from clspec.host.python.unit import PythonUnit

                self.units[file.name] = PythonUnit(file, self)
            else:
                from clspec.host.c.unit import CUnit

                self.units[file.name] = CUnit(file, read_text(file.path), self)
        return self.units[file.name]

    def has(self, unit: Unit) -> bool:
        return unit.name in self.files

    def units_of(self, names: Iterable[str], is_python: bool) -> list[Unit]:
        return [self.unit(file) for name in names if ((file := self.files[name]).kind == "python") == is_python]

    def mentioning(self, word: str, is_python: bool, homes: Sequence[str] = ()) -> list[Unit]:
        names, words = self.holders_in_sight(word, () if is_python else homes)
        self.ledger.account.sources |= {
            *((WORD, found) for found in words),
            *((FILE, name) for name in (*names, *homes, *self.fragments)),
        }
        return self.units_of(names, is_python)

    def definers(self, name: str, asker: Unit) -> list[Unit]:
        """The C and C++ files that may define a name. The asker notes those that it takes one from."""
        if name not in self._definers:
            holders: Iterable[str] = self.files_with(word_of(name))
            if len(self.files_with(name)) > FEW_FILES:
                holders = [found for found in holders if not only_calls(read_text(self.files[found].path), name)]
            self._definers[name] = [unit.name for unit in self.units_of(holders, False) if unit.may_define(name)]
        self.ledger.by_file[asker.name].add((DEFINITION, name))
        return self.units_of(self._definers[name], False)

    def included(self, includer: SourceFile, target: str, directories: Sequence[str]) -> list[Unit]:
        key = (includer.name.rpartition("/")[0], target, directories)
        if key not in self._included:
            self.finder.tried = set()
            files = self.finder.search(includer, target, directories, True)
            files = [
                file
                for file in files
                if file.kind != "python" and (file.name in self.files or not BINDINGS.search(file.name))
            ]
            sources = {*((PATH, path) for path in self.finder.tried), *((FILE, file.name) for file in files)}
            self._included[key] = files, sources
        files, sources = self._included[key]
        self.ledger.by_file[includer.name] |= sources
        return list(map(self.unit, files))

    def modules(self, stem: str) -> dict[str, SourceFile]:
        """The Python files that may be the module or package of that name."""
        names = [*self.finder.by_base.get(f"{stem}.py".lower(), ()), *self._packages.get(stem, ())]
        return {name: self.files[name] for name in names if name in self.files}

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.finder.by_base.get("__init__.py", ()):
            found[f"./{name}".split("/")[-2]].append(name)
        return found
