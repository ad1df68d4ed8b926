"""Answers questions about the whole tree from its words, without parsing more than it must."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, partial

from clspec.host.c.options import Build
from clspec.host.c.text import macros_with, only_calls
from clspec.host.form import Class, Field, Function, FunctionKey, Type, Unit, Use, Variable
from clspec.host.ledger import DEFINITION, FILE, PATH, WORD, Entry, Ledger, Source
from clspec.host.values import Value
from clspec.kernels.includes import FileFinder
from clspec.kernels.lex import read_text, word_set
from clspec.model import Inputs, Kernel, SourceFile
from clspec.sources import Tree

_INCLUDE = re.compile(rb'include[ \t]*["<](?:[^">\n]*[/\\])?([^">\n]*)')
_BASES = re.compile(rb"(?:class|struct)\s[^;{}():]{1,200}[:(]([^;{})]{1,400})")
_LAUNCH_FUNCTION = re.compile(r"\w*EnqueueNDRangeKernel\w*")
SITE_WORDS = (
    *("clEnqueueTask", "enqueueNDRangeKernel", "enqueueTask", "EnqueueArgs"),
    *("enqueue_nd_range_kernel", "enqueue_1d_range_kernel", "enqueue_task"),
)
# The bindings' own headers, which projects often keep a copy of.
_BINDINGS = re.compile(r"(?:^|/)(?:cl2?|opencl)\.hpp$|(?:^|/)(?:CL|OpenCL)/(?:cl|opencl)\w*\.h$|(?:^|/)boost/compute/")
_SIZES = {"char": 1, "uchar": 1, "half": 2, "short": 2, "ushort": 2, "int": 4, "uint": 4, "unsigned": 4, "float": 4}
_SIZES |= {"double": 8, "size_t": 8, "cl_long": 8, "cl_ulong": 8, "long long": 8, "unsigned char": 1, "unsigned int": 4}
MAX_ANCESTORS = 48
_FEW_FILES = 4


def _words(data: bytes) -> set[bytes]:
    """Also `#name` for each file that is included, and `:name` for each base class."""
    words = word_set(data)
    words.update(b"#" + name.lower() for name in _INCLUDE.findall(data))
    if b"class" in words or b"struct" in words:
        words.update(b":" + word for bases in _BASES.findall(data) for word in word_set(bases))
    return words


def include_word(file: str) -> str:
    return "#" + file.rpartition("/")[2].lower()


class Index:
    def __init__(self, tree: Tree, kernels: Sequence[Kernel], inputs: Inputs) -> None:
        self.build = Build(inputs)
        self.finder = FileFinder(tree)
        self.kernels: dict[str, list[Kernel]] = {}
        for kernel in kernels:
            self.kernels.setdefault(kernel.name, []).append(kernel)
        self.files = {name: file for name, file in tree.files.items() if file.kind != "kernel"}
        self._holders: dict[bytes, list[str]] = defaultdict(list)
        for name, file in list(self.files.items()):
            with open(file.path, "rb") as stream:
                words = _words(stream.read())
            if _BINDINGS.search(name) and not words.isdisjoint((b"Khronos", b"Boost")):
                del self.files[name]
                continue
            for word in words:
                self._holders[word].append(name)
        self._sets: dict[str, dict[str, None]] = {}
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
        self._writers: dict[tuple[str, tuple[Variable, ...]], Entry[list[Use]]] = {}
        self._callers: dict[tuple[Function, Unit | None], Entry[list[Function | None]]] = {}
        self._ancestors: dict[tuple[str, Variable | None], Entry[frozenset[str] | None]] = {}
        self._copiers: dict[Class, Entry[list[Use]]] = {}
        self._heirs: dict[Class, Entry[list[Class]]] = {}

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

    def files_with(self, word: str) -> Collection[str]:
        if word not in self._sets:
            self._sets[str(word)] = dict.fromkeys(self._holders.get(word.encode(errors="surrogateescape"), ()))
        return self._sets[word]

    def units_of(self, names: Iterable[str], is_python: bool) -> list[Unit]:
        return [self.unit(file) for name in names if ((file := self.files[name]).kind == "python") == is_python]

    def mentioning(self, word: str, is_python: bool) -> list[Unit]:
        return self._in_sight(word, (), is_python)

    def definers(self, name: str, asker: Unit) -> list[Unit]:
        """The C and C++ files that may define a name. The asker notes those that it takes one from."""
        if name not in self._definers:
            holders: Iterable[str] = self.files_with(name.removesuffix("()"))
            if len(self.files_with(name)) > _FEW_FILES:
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
                if file.kind != "python" and (file.name in self.files or not _BINDINGS.search(file.name))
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

    @cached_property
    def site_pattern(self) -> re.Pattern[str]:
        return re.compile(rf"\b(?:{'|'.join(sorted((*self.launchers, *SITE_WORDS)))})(?=\s*\()")

    @cached_property
    def launchers(self) -> frozenset[str]:
        """The names that `clEnqueueNDRangeKernel` goes by, as a function or through pointers."""
        found = {word.decode() for word in self._holders if b"EnqueueNDRangeKernel" in word and word[0] not in b"#:"}
        pending = sorted(word for word in found if _LAUNCH_FUNCTION.fullmatch(word))
        for word in pending:
            is_taken = re.compile(rf"{word}\b(?!\s*\()")
            for name in self.files_with(word):
                if self.files[name].kind != "python" and is_taken.search(read_text(self.files[name].path)):
                    fresh = set(self.named(name).aliases(word)) - found
                    found |= fresh
                    pending += sorted(fresh)
        return frozenset(found)

    @cached_property
    def launch_macros(self) -> list[str]:
        """The macros that hold a launch, or another of these macros."""
        words = sorted((*self.launchers, *SITE_WORDS))
        first = len(words)
        for word in words:
            names = (name for name in self.files_with(word) if name in self.files_with("define"))
            found = {macro for name in names for macro in macros_with(read_text(self.files[name].path), word)}
            words += sorted(found.difference(words))
        return words[first:]

    def launching(self) -> set[str]:
        """The files that may launch kernels."""
        words = [*self.launchers, *self.launch_macros, *SITE_WORDS, "pyopencl"]
        names = {name for word in words for name in self.files_with(word)}
        for name in self.files_with("queue") if self.files_with("pyopencl") else ():
            if self.files[name].kind == "python" and re.search("ernel|rogram|prg", read_text(self.files[name].path)):
                names.add(name)
        return names

    def size_of(self, type: Type) -> int | None:
        if type.form:
            return 8 if type.form == "*" else None
        match = re.fullmatch(r"(?:cl_)?([a-z]+?)(2|3|4|8|16)?|u?int(8|16|32|64)_t", type.name)
        if type.name in _SIZES or not match:
            return _SIZES.get(type.name)
        if match[3]:
            return int(match[3]) // 8
        size = _SIZES.get(match[1]) or _SIZES.get("cl_" + match[1])
        return size and size * {None: 1, "3": 4}.get(match[2], int(match[2] or 1))

    def writers(self, field: Field, variables: Sequence[Variable]) -> list[Use]:
        """The places that may write a global, or a member that one of the `variables` declares."""
        return self.ledger.cached(
            self._writers, (field, tuple(variables)), lambda: self._find_writers(field, variables)
        )

    def _find_writers(self, field: Field, variables: Sequence[Variable]) -> list[Use]:
        only = variables[0] if len(variables) == 1 else None
        if only and only.home:
            return [Use(only.home)]
        is_array = any(variable.type.form == "[]" for variable in variables)
        found = []
        is_scoped = all(variable.is_member or variable.is_private for variable in variables)
        homes = [variable.unit.name for variable in variables if is_scoped]
        for unit in self._in_sight(field, homes, field.unit.is_python):
            if unit is field.unit or (
                unit.may_import(field.unit)
                if not variables
                else unit is variables[0].unit or self._sees(unit, field, variables)
            ):
                found += [use for use in unit.uses(field, is_array, variables) if use.may_write]
        for owner in dict.fromkeys(v.owner for v in variables if v.is_member and v.owner and not v.unit.is_python):
            found += self.ledger.cached(self._copiers, owner, partial(self._find_copiers, owner))
        return list(dict.fromkeys(found))

    def _find_copiers(self, owner: Class) -> list[Use]:
        """The places that may assign a whole struct of this class."""
        units = () if owner.constructors else self._in_sight(owner.name, [owner.unit.name], False)
        return [use for unit in units for use in unit.copiers(owner.name)]

    def holders_in_sight(self, word: str, homes: Sequence[str]) -> tuple[list[str], list[str]]:
        """The files with a word that may include one of `homes`, and the words that the answer rests on.

        A rare word, or no `homes`, gives all files that have it.
        """
        holders = self.files_with(word)
        if not homes or len(holders) <= _FEW_FILES:
            return list(holders), [word]
        names, words = list(dict.fromkeys(homes)), []
        seen = set(names)
        for name in names:
            if len(names) > len(holders):
                return list(holders), [word]
            words.append(include_word(name))
            fresh = [other for other in self.files_with(words[-1]) if other not in seen]
            names += fresh
            seen.update(fresh)
        return sorted(name for name in names if name in holders), words

    def _in_sight(self, word: str, homes: Sequence[str], is_python: bool) -> list[Unit]:
        names, words = self.holders_in_sight(word, () if is_python else homes)
        self.ledger.account.sources |= {
            *((WORD, found) for found in words),
            *((FILE, name) for name in (*names, *homes)),
        }
        return self.units_of(names, is_python)

    def _sees(self, unit: Unit, name: str, variables: Sequence[Variable]) -> bool:
        if unit.is_python and (owner := variables[0].owner):
            return any(unit.name in self.files_with(kind.name) for kind in (*owner.lineage, *self.heirs(owner)))
        if variables[0].is_private and not variables[0].unit.is_header:
            return False
        if unit.is_python:
            return unit.may_import(variables[0].unit)
        seen = unit.members(name) if variables[0].owner else unit.find(name)
        declared = [item for item in seen if isinstance(item, Variable)]
        if declared:
            return related(variables, declared)
        return unit.is_header or (not seen and not variables[0].owner and unit.declares_extern(name))

    def is_constant(self, variable: Variable) -> bool:
        return (variable.type.const and variable.type.form != "*") or not self.writers(variable.field, [variable])

    def _kinds(self, function: Function) -> list[Class]:
        """The classes that stand for a function in the code that calls it."""
        owner = function.owner
        is_implicit = function.is_constructor or function.name in ("operator()", "__call__")
        return [owner, *self.heirs(owner)] if owner and is_implicit and not function.is_setup else []

    def call_words(self, function: Function) -> tuple[str, ...]:
        return () if function.is_setup else tuple(kind.name for kind in self._kinds(function)) or (function.name,)

    def homes(self, function: Function) -> tuple[str, ...]:
        """A caller includes one of these files. Empty if any file may call it."""
        owner = function.owner
        if function.unit.is_python or not (owner or function.is_static):
            return ()
        return tuple(known.unit.name for known in owner.lineage) if owner else (function.unit.name,)

    def callers(self, function: Function, home: Unit | None = None) -> list[Function | None]:
        """Those in one file, or in all. None stands for code that is not understood."""
        return self.ledger.cached(self._callers, (function, home), lambda: self._find_callers(function, home))

    def _find_callers(self, function: Function, home: Unit | None) -> list[Function | None]:
        if function.is_setup:
            return list(function.owner.constructors) if function.owner and function.is_constructor else []

        def units(word: str) -> list[Unit]:
            return self._in_sight(word, self.homes(function), function.unit.is_python) if home is None else [home]

        found: list[Function | None] = []
        for kind in self._kinds(function):
            found += kind.constructors if kind is not function.owner and home in (None, kind.unit) else ()
            for unit in units(kind.name):
                if unit is kind.unit or (unit.may_import(kind.unit) and kind in unit.find(kind.name)):
                    found += [use.function for use in unit.makers(kind.name) if use.function is not function]
        for unit in () if self._kinds(function) else units(function.name):
            if unit.name == function.unit.name or self._may_call(unit, function):
                found += [use.function for use in unit.uses(function.name)]
        return list(dict.fromkeys(found))

    def _may_call(self, unit: Unit, function: Function) -> bool:
        owner = function.owner
        if owner is None:
            return unit.may_import(function.unit) and (unit.is_python or function in unit.find(function.name))
        kinds = {*owner.lineage, *self.heirs(owner)} if function.is_virtual else {owner}
        if unit.is_python:
            return any(unit.may_import(kind.unit) for kind in kinds)
        return any(isinstance(found, Function) and found.owner in kinds for found in unit.members(function.name)) or (
            function.is_virtual and any(unit.name in self.files_with(kind.name) for kind in kinds)
        )

    def ancestors(self, field: Field, variables: Sequence[Variable] = ()) -> frozenset[str] | None:
        """The names of the functions that may write it, themselves or through calls. None for too many."""
        key = (str(field), variables[0] if variables else None)
        return self.ledger.cached(self._ancestors, key, lambda: self._find_ancestors(field, variables))

    def _find_ancestors(self, field: Field, variables: Sequence[Variable]) -> frozenset[str] | None:
        found = list(dict.fromkeys(use.function for use in self.writers(field, variables) if use.function))
        for function in found:
            if len(found) > MAX_ANCESTORS:
                return None
            found += [caller for caller in self.callers(function) if caller and caller not in found]
        return frozenset(function.name for function in found)

    def suspects(self, calls: frozenset[str], field: Field) -> frozenset[str]:
        """Those of the calls that may write the field. `*` is a call through a pointer, `=name` a write."""
        if f"={field}" in calls:
            return frozenset({f"={field}"})
        calls = frozenset(name for name in calls if name[0] != "=")
        if not calls:
            return calls
        variables = [field.variable] if field.variable else field.unit.members(field)
        writing = self.ancestors(field, [item for item in variables if isinstance(item, Variable)])
        return calls if writing is None or (writing and "*" in calls) else calls & writing

    def heirs(self, base: Class) -> list[Class]:
        return self.ledger.cached(self._heirs, base, lambda: self._find_heirs(base))

    def _find_heirs(self, base: Class) -> list[Class]:
        found = [base]
        for known in found:
            units = self.mentioning(f":{known.name}", known.unit.is_python)
            found += [heir for unit in units for heir in unit.heirs(known) if heir not in found]
        return found[1:]


def related(ones: Sequence[Variable], others: Sequence[Variable]) -> bool:
    """Whether two lists of declarations may mean the same storage. An empty list may mean any."""
    if not ones or not others:
        return True
    return any(
        one is other
        or bool(one.owner and other.owner and (one.owner in other.owner.lineage or other.owner in one.owner.lineage))
        for one in ones
        for other in others
    )
