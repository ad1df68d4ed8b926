"""Where a C or C++ file mentions a name, and which function each mention belongs to."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from clspec.ctext.brackets import closing
from clspec.host.c.skim import CALL, Item
from clspec.host.c.text import OPENS_ARGUMENTS, argument_count, enclosing_call, names_in, occurrences
from clspec.host.c.writes import Effect, is_member_access, may_write
from clspec.host.effects import API, ASSIGNING_MACRO, QUERY, READS_ONLY
from clspec.host.launchers import LAUNCH_ARGUMENTS
from clspec.host.memo import body_read, file_read
from clspec.host.symbols import Function, Site, Use, Variable

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_DECLARES = re.compile(r"\s*\)?[\s*]*([A-Za-z_]\w*)\s*[;=,)]")
_ASSIGNS = re.compile(r"(\w+)\s*=(?!=)[^=]*$|^\s*define\s+(\w+)\s+\Z")
_LENDING = re.compile(r"\breturn\s*(?:\([\w\s*&]*\)\s*)?[^;(]*$")
_OPENCV_RUN = re.compile(r"(?:\.|->)\s*(run_?(?=\s*\((?:[^;,]*,){3}\s*(true|false|sync)?)|runTask\b)")
_FUNCTOR = re.compile(r"\(\s*(?:cl::)?\Z")
_DECLARES_FUNCTOR = re.compile(r"\b(?:KernelFunctor|make_kernel)\s*<[^;(){}]*>\s*&?\s*(\w+)\s*[;({=,)]")
_BINDS_FUNCTOR = re.compile(r"\bauto\s+(\w+)\s*=\s*[\w.>-]+(?:\.|->)bind\s*\([^;]*NDRange")
_DECLARED = re.compile(r"\s+(\w+)\s*[;({=]")
_DECLARES_PARAMETER = re.compile(r"\s*\)?\s*\(\s*(?:cl_|[\w:]+[\s*&]+\w)")
_AFTER_TYPE = re.compile(r"(?:(?<!-)>|\w(?<!return)(?<!else)\s)\s*\Z")
_MAY_DECLARE = re.compile(r"(?:[*&>,:]|\w(?<!return)(?<!else)\s)\s*\Z")
_LOOKS_UP = re.compile(r"(?i)sym|address|load|lookup|resolve")
_GIVES_POINTER = re.compile(r"\s*,[^;]*&")
_GETS_POINTER = re.compile(r",[^,&]*&[\w\s.>-]*$")
_SUFFIX = re.compile(r"(?i)[ul]{1,3}\b|f\b")
_DERIVED = re.compile(r"(?:class|struct)\b[\w\s]*:(?!:)([^;{}()]+)\{")
_COMMA = re.compile(r"\s*,([^;]*)")
_ENDS_ARGUMENT = re.compile(r"\s*[,)]")
_MACRO_STEPS = 4  # for each file that may use a macro
_MAX_STATEMENT = 2000
_OPENS_VALUE = re.compile(r"[={]")


def _is_suffix(macro: str, at: int) -> bool:
    """Of a number, as in `x ## U`."""
    return bool(_SUFFIX.match(macro, at)) and macro[:at].rstrip().endswith("##")


def _is_called(code: str, name_end: int) -> bool:
    """Whether arguments follow the name, also as in `CHECK(clEnqueueNDRangeKernel, queue, ...)`."""
    if OPENS_ARGUMENTS.match(code, name_end):
        return True
    comma = _COMMA.match(code, name_end, name_end + _MAX_STATEMENT)
    return bool(comma and argument_count(f"({comma[1]}", 0) == LAUNCH_ARGUMENTS)


def _passes_values(code: str, name_end: int) -> bool:
    return argument_count(code, name_end) > 2 and not _DECLARES_PARAMETER.match(code, name_end)


class Mentions:
    def __init__(self, unit: "CUnit") -> None:
        self.unit = unit

    def item_at(self, offset: int) -> Item | None:
        items = self.unit.skim.items
        index = bisect_right(items, offset, key=lambda item: item.start) - 1
        return items[index] if index >= 0 and offset < items[index].end else None

    def _is_stray(self, offset: int) -> bool:
        """Whether it lies in a block that belongs to no function that was recognized."""
        return any(start < offset < end for start, end in self.unit.skim.strays)

    def _generated_at(self, offset: int) -> list[Function]:
        line, made = self.unit.directives.number(offset), self.unit.generated.at(offset)
        functions = [made.function(item) for item in made.skim.items if item.kind == "function"] if made else []
        return [function for function in functions if function.at[1] <= line <= function.last_line]

    def _generates_assignment(self) -> bool:
        return bool((made := self.unit.generated.unit) and "=" in made.code)

    def setups(self, item: Item) -> list[Function]:
        return [found.setup for _, found in self.unit.declared(item) if isinstance(found, Variable)]

    def in_macros(self, name: str) -> Iterator[tuple[str, int]]:
        """The macros whose bodies mention a name, and where."""
        directives = self.unit.directives
        for macro, line in directives.users.get(name, ()) if name in directives.macro_text else ():
            text = directives.masked[line.rest : line.end]
            places = (at for at in occurrences(text, name) if not _is_suffix(text, at))
            yield from ((macro, line.rest + at) for at in places)

    def writes(self, code: str, at: int, name: str, is_array: bool) -> bool:
        return may_write(code, at, at + len(name), is_array, self.unit.has_references, self._effect)

    def writes_undeclared(self, name: str) -> bool:
        """Whether it sets a variable that nothing in sight declares. The build may force a header on it."""
        code = self.unit.bare
        places = [at for at in occurrences(code, name) if not is_member_access(code, at)]
        is_declared = any(_MAY_DECLARE.search(code, max(0, at - 80), at) for at in places)
        is_set = not is_declared and any(self.writes(code, at, name, False) for at in places)
        return is_set and not self.unit.sees(name) and not self.unit.members(name)

    def _effect(self, callee: str) -> Effect:
        """A name that suggests logging is no proof where the project defines it."""
        if callee in self.unit.macros and not API.fullmatch(callee):  # A loader makes the API macros.
            return "any"
        if not READS_ONLY.fullmatch(callee):
            return "pointed" if API.fullmatch(callee) or QUERY.fullmatch(callee) else "lent"
        found = (*self.unit.find(callee), *self.unit.members(callee)) if not API.fullmatch(callee) else ()
        if not found and ASSIGNING_MACRO.fullmatch(callee):
            return "any"
        types = (parameter.type for item in found if isinstance(item, Function) for parameter in item.parameters)
        return "lent" if any(type.form and not type.const and type.name != "char" for type in types) else "none"

    def is_lent(self, function: Function, code: str, start: int, at: int) -> bool:
        result = function.result
        return bool(result.form and not result.const and _LENDING.search(code, max(start, at - 48), at))

    def own_uses(self, name: str, is_array: bool, variables: Sequence[Variable] = ()) -> Iterator[Use]:
        """Those that the file's code spells out or pastes."""
        unit, code = self.unit, self.unit.bare
        is_member = bool(variables) and variables[0].is_member
        for at in occurrences(code, name):
            item = self.item_at(at)
            if made := self._generated_at(at):
                is_method = is_member and bool(item and item.owner)  # Its run would not know the class.
                yield from [Use(None, self._generates_assignment())] if is_method else map(Use, made)
            elif item is None:
                yield from [Use(None, self.writes(code, at, name, is_array))] * self._is_stray(at)
            elif is_member and self._is_listed(item, at, name):
                yield Use(None)
            elif (item.name and at == item.named_at) or item.kind == "enum":
                yield from [Use(None, False)] * (item.kind == "function" and name in unit.macros)
            elif item.kind == "function":
                if is_member and any(start < at < end for _, start, end in self.local_heirs):
                    yield Use(None, self.writes(code, at, name, is_array))
                function = unit.function(item)
                is_other = bool(variables) and is_member != is_member_access(code, at)
                if not is_other or (is_member and function.owner) or (variables[0].owner and not is_member):
                    is_lent = self.is_lent(function, code, item.body, at)
                    is_written = is_lent or self.writes(code, at, name, is_array)
                    yield Use(function, is_written, is_lent)
            elif _OPENS_VALUE.search(code, item.start, at) and not unit.is_prototype(item):
                yield from (Use(setup, self.writes(code, at, name, is_array)) for setup in self.setups(item))
            elif (call := CALL.match(code, item.start)) and call[1] in unit.macros:
                yield Use(None, False)
        for at, paste in self.unit.index.pasted.get((self.unit.name, name), ()):
            item = self.item_at(at) if self.unit.bare[at] != " " else None
            if item and item.kind == "function" and at > item.opening:
                yield Use(self.unit.function(item))
            elif item and paste.assigns:
                yield Use(None)

    def _is_listed(self, item: Item, at: int, name: str) -> bool:
        """Whether a member's name goes to `offsetof`, or to a library's macro that writes code for its class."""
        code = self.unit.bare
        if not _ENDS_ARGUMENT.match(code, at + len(name)) or not code[max(0, at - 40) : at].rstrip().endswith(
            ("(", ",")
        ):
            return False
        callee = enclosing_call(code, at)
        is_outside = item.kind == "declaration" or at < item.named_at
        is_code = is_outside and ASSIGNING_MACRO.fullmatch(callee) and callee not in self.unit.macros
        return bool(is_code) or callee.lower().endswith(("offsetof", "offset_of")) or callee.endswith("OFFSET")

    def macro_uses(self, name: str, is_array: bool, seen: dict[str, None]) -> Iterator[Use]:
        """Of the macros that mention a name, in any file. `seen` starts with the name that is searched for."""
        unit, index = self.unit, self.unit.index
        for macro, at in self.in_macros(name):
            if macro in seen:
                continue
            seen[macro] = None
            is_written = self.writes(unit.directives.masked, at, name, is_array)
            sharing = unit.sharing(macro)
            index.memo.charge((next(iter(seen)), macro), _MACRO_STEPS * len(sharing))
            for other in map(index.c_unit, sharing):
                index.memo.read(body_read(other.name, ""))  # its macros
                if unit in other.macros.included or unit.is_header:
                    own = index.references.own_uses([other.name], macro, is_array)
                    for use in chain(own, other.mentions.macro_uses(macro, is_array, seen)):
                        yield use._replace(may_write=is_written or use.may_write)

    @cached_property
    def local_heirs(self) -> list[tuple[str, int, int]]:
        """The bases of each class that stands in a function, and where its body starts and ends."""
        code, found = self.unit.code, []
        for match in _DERIVED.finditer(code) if self.unit.has_references else ():
            if (item := self.item_at(match.start())) and item.kind == "function" and match.start() > item.body:
                found.append((match[1], match.end(), closing(code, match.end() - 1)))
        return found

    def aliases(self, name: str) -> Iterator[str]:
        text, masked = self.unit.directives.text, self.unit.directives.masked
        for at in occurrences(text, name):
            start = max(text.rfind(mark, 0, at) for mark in ";{}#") + 1
            before, after = text[start:at], masked[at + len(name) : at + len(name) + 100]
            is_text = before.endswith('"')
            if not is_text and (masked[at] == " " or OPENS_ARGUMENTS.match(after)):
                continue
            if not is_text and (match := _DECLARES.match(after)):
                yield match[1]
            elif _GIVES_POINTER.match(after) or _GETS_POINTER.search(before):
                continue  # In `ok = load("name", &pointer)`, the result is a status.
            elif (match := _ASSIGNS.search(before)) and (not is_text or _LOOKS_UP.search(before)):
                yield match[1] or match[2]

    def sites(self) -> Iterator[Site]:
        unit, code = self.unit, self.unit.bare
        for word in unit.index.launchers.words:
            if unit.name not in unit.index.launchers.holders(word):
                continue
            is_call = word not in ("EnqueueArgs", "KernelFunctor", "make_kernel") and not any(
                isinstance(found, Function) for found in unit.find(word)
            )
            places = occurrences(code, word)
            if unit.index.launchers.scopes.get(word):  # The file may use so common a name for other things too.
                places = [at for at in places if argument_count(code, at + len(word)) == LAUNCH_ARGUMENTS]
            for at in places:
                item, place = self.item_at(at), (unit.name, unit.directives.number(at))
                if item and item.kind == "function" and at > item.opening:
                    is_launch = is_call and _is_called(code, at + len(word))
                    if word == "EnqueueArgs" and (functor := _FUNCTOR.search(code, max(0, at - 80), at)):
                        is_launch, place = True, (unit.name, unit.directives.number(functor.start()))
                    yield Site(place if is_launch else None, [unit.function(item)], is_call)
                else:  # in a lambda that a variable holds, in code that is included, or after a syntax error
                    is_nested = item and item.kind == "declaration" and "{" in code[item.start : at]
                    holders = self._generated_at(at) or self.setups(item) if item and is_nested else []
                    is_launch = is_call and _passes_values(code, at + len(word))
                    yield from [Site(place if is_launch else None, holders, not holders)] * bool(is_launch or holders)
        for at in (at for name in self._functors() for at in occurrences(code, name) if CALL.match(code, at)):
            item = self.item_at(at)
            if item and item.kind == "function" and at > item.body and not _AFTER_TYPE.search(code, at - 8, at):
                yield Site((unit.name, unit.directives.number(at)), [unit.function(item)], False)
        for match in _OPENCV_RUN.finditer(code) if "ocl::" in unit.directives.text else ():
            if (item := self.item_at(match.start())) and item.kind == "function":
                place = (unit.name, unit.directives.number(match.start(1)))
                yield Site(place if match[2] or match[1] == "runTask" else None, [unit.function(item)])
        for macro in unit.index.launchers.macros:
            is_used = unit.name in unit.index.files_with(macro) and self._may_launch(macro)
            for at in occurrences(code, macro) if is_used else ():
                item = self.item_at(at)
                holders = self._generated_at(at) or ([unit.function(item)] if item and item.kind == "function" else [])
                place = (unit.name, unit.directives.number(at))
                yield Site(place, holders or (self.setups(item) if item else []), False)

    def _functors(self) -> list[str]:
        """The variables that this file or its headers declare as such. A call may get its ranges from elsewhere."""
        index = self.unit.index
        holders = {name for word in ("KernelFunctor", "make_kernel") for name in index.files_with(word)}
        homes = [home for home in self.unit.macros.included if home.name in holders] if holders else []
        index.memo.read(*(file_read(home.name) for home in homes))
        names = {name for home in homes for name in _DECLARES_FUNCTOR.findall(home.bare)}
        code = self.unit.bare
        after = (_DECLARED.match(code, at + len(alias)) for alias in names for at in occurrences(code, alias))
        bound = _BINDS_FUNCTOR.findall(code) if self.unit.name in index.files_with("bind") else ()
        return sorted(names.union(bound, (match[1] for match in after if match)))

    def _may_launch(self, macro: str) -> bool:
        """Another file's macro of this name holds a launch. The one that this file sees need not."""
        launchers, names = self.unit.index.launchers, [macro]
        known = {*launchers.words, *launchers.macros}
        for name in names:
            texts = [home.directives.rest(line) for _, home, line in self.unit.macros.lines(name)]
            rests = [text.removeprefix(name) for text in texts]
            words = {
                word for rest in rests for word in known.intersection(names_in(rest)) if launchers.stands_in(word, rest)
            }
            if not texts or not words.isdisjoint(launchers.words):
                return True
            names += sorted(words.intersection(launchers.macros).difference(names))
        return False
