"""Where a C or C++ file mentions a name, and which function each mention belongs to."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from clspec.host.c.skim import CALL, Item
from clspec.host.c.text import closing, enclosing_call, names_in, occurrences
from clspec.host.c.writes import Effect, is_member_access, may_write
from clspec.host.effects import API, BYTE_READERS, READS_ONLY, is_bytes
from clspec.host.nodes import Type
from clspec.host.symbols import Function, Site, Use, Variable, functions_among

if TYPE_CHECKING:
    from clspec.host.c.unit import CUnit

_ARGUMENTS = re.compile(r"\s*\)?\s*\(")
_BY_VALUE = re.compile(
    r"\s*(?:[>{]|\((?!\s*\))|(?:const\b\s*)?&?\s*\w+\s*(?:\[[^\]]*\]\s*)*(?:[,)({]|=\s*\{(?!\s*0?\s*\})))"
)
_HANDLED = re.compile(r"(?:_ptr|make_unique|make_shared|_cast)\s*<\s*$")
_DECLARES = re.compile(r"\s*\)?[\s*]*([A-Za-z_]\w*)\s*[;=,)]")
_ASSIGNS = re.compile(r"(\w+)\s*=(?!=)[^=]*$|^\s*define\s+(\w+)\s+\Z")
_HOLDER = re.compile(r"\s*([*&]?)\s*(\w+)\s*[,;)=]")
_STARTS = re.compile(r"(?:^|[;{})]|else)\s*$")
_ASSIGNED = re.compile(r"\w+\s*=[^=]")
_THROUGH = re.compile(r"\*\s*(\w+)\s*=[^=]")
_LENDING = re.compile(r"\breturn\s*(?:\([\w\s*&]*\)\s*)?&?\s*(?:this->)?$")
_OPENCV_RUN = re.compile(r"(?:\.|->)\s*(run_?)\s*\((?:[^;,]*,){3}\s*(true|false|sync)?")
_FUNCTOR = re.compile(r"\(\s*(?:cl::)?\Z")
_RESULT = re.compile(r"\s+\w")  # follows the type that a function returns by value
_LOOKS_UP = re.compile(r"(?i)sym|address|load|lookup|resolve")
_GIVES_POINTER = re.compile(r"\s*,[^;]*&")
_GETS_POINTER = re.compile(r",[^,&]*&[\w\s.>-]*$")
_SUFFIX = re.compile(r"(?i)[ul]{1,3}\b|f\b")
_BINDING = re.compile(r"auto\s*&&?\s*\[([\w\s,]+)\]")
_DERIVED = re.compile(r"(?:class|struct)\b[\w\s]*:(?!:)([^;{}()]+)\{")
_ENDS_ARGUMENT = re.compile(r"\w+\s*[,)]")
_GIVEN_WHOLE = r"\b(?:{})\b(?!\s*(?:\[[^]]*\]\s*)?(?:\.|->)(?!data\b|get\b))"
_OPENS_VALUE = re.compile(r"[={]")


def _is_suffix(macro: str, at: int) -> bool:
    """Of a number, as in `x ## U`."""
    return bool(_SUFFIX.match(macro, at)) and macro[:at].rstrip().endswith("##")


class Mentions:
    def __init__(self, unit: "CUnit") -> None:
        self.unit = unit

    def _item_at(self, offset: int) -> Item | None:
        items = self.unit.skim.items
        index = bisect_right(items, offset, key=lambda item: item.start) - 1
        return items[index] if index >= 0 and offset < items[index].end else None

    def _is_stray(self, offset: int) -> bool:
        """Whether it lies in a block that belongs to no function that was recognized."""
        return any(start < offset < end for start, end in self.unit.skim.strays)

    def _generated_at(self, offset: int) -> list[Function]:
        line, made = self.unit.directives.number(offset), self.unit.generated_at(offset)
        functions = [made.function(item) for item in made.skim.items if item.kind == "function"] if made else []
        return [function for function in functions if function.at[1] <= line <= function.last_line]

    def _setups(self, item: Item) -> list[Function]:
        return [found.setup for _, found in self.unit.declared(item) if isinstance(found, Variable)]

    @cached_property
    def _macro_text(self) -> str:
        directives = self.unit.directives
        return " ".join(
            directives.masked[line.rest : line.end] for lines in directives.macros.values() for line in lines
        )

    def _in_macros(self, name: str) -> Iterator[tuple[str, int]]:
        """The macros whose bodies mention a name, and where."""
        directives = self.unit.directives
        for macro, lines in directives.macros.items() if name in self._macro_text else ():
            for line in lines:
                if directives.masked.find(name, line.rest, line.end) >= 0 and macro != name:
                    text = directives.masked[line.rest : line.end]
                    places = (at for at in occurrences(text, name) if not _is_suffix(text, at))
                    yield from ((macro, line.rest + at) for at in places)

    def holders(self, name: str) -> Iterator[str]:
        unit = self.unit
        for at in (*occurrences(unit.bare, name), *(at for at, _ in unit.index.pasted.get((unit.name, name), ()))):
            item = self._item_at(at)
            yield (
                item.name if item and item.kind == "function" else "" if item else f"line {unit.directives.number(at)}"
            )

    def _everywhere(self, name: str) -> Iterator[Use]:
        return (use for unit in self.unit.others(name) for use in unit.uses(name))

    def writes(self, code: str, at: int, name: str, is_array: bool) -> bool:
        return may_write(code, at, at + len(name), is_array, self.unit.has_references, self._effect)

    def _effect(self, callee: str) -> Effect:
        """A name that suggests logging is no proof where the project defines it."""
        if callee in self.unit.macros and not API.fullmatch(callee):  # A loader makes the API macros.
            return "any"
        if not READS_ONLY.fullmatch(callee):
            return "pointed" if API.fullmatch(callee) else "lent"
        found = (*self.unit.find(callee), *self.unit.members(callee)) if not API.fullmatch(callee) else ()
        types = (parameter.type for item in found if isinstance(item, Function) for parameter in item.parameters)
        return "lent" if any(type.form and not type.const and type.name != "char" for type in types) else "none"

    def _is_lent(self, function: Function, code: str, start: int, at: int) -> bool:
        result = function.result
        return bool(result.form and not result.const and _LENDING.search(code, max(start, at - 48), at))

    def direct(self, name: str, is_array: bool, variables: Sequence[Variable] = ()) -> Iterator[Use]:
        """Those that no macro hides."""
        unit, code = self.unit, self.unit.bare
        is_member = bool(variables) and variables[0].is_member
        for at in occurrences(code, name):
            item = self._item_at(at)
            if made := self._generated_at(at):
                yield from map(Use, made)
            elif item is None:
                yield from [Use(None, self.writes(code, at, name, is_array))] * self._is_stray(at)
            elif at == item.named_at or item.kind == "enum":
                yield from [Use(None, False)] * (item.kind == "function" and name in unit.macros)
            elif item.kind == "function":
                if is_member and any(start < at < end for _, start, end in self._local_heirs):
                    yield Use(None, self.writes(code, at, name, is_array))
                function = unit.function(item)
                is_other = bool(variables) and is_member != is_member_access(code, at)
                if not is_other or (is_member and function.owner) or (variables[0].owner and not is_member):
                    is_lent = self._is_lent(function, code, item.body, at)
                    is_written = is_lent or self.writes(code, at, name, is_array)
                    yield Use(function, is_written, is_lent)
            elif _OPENS_VALUE.search(code, item.start, at) and not unit.is_prototype(item):
                yield from (Use(setup, self.writes(code, at, name, is_array)) for setup in self._setups(item))
            elif (call := CALL.match(code, item.start)) and call[1] in unit.macros:
                yield Use(None, False)

    def uses(self, name: str, is_array: bool, variables: Sequence[Variable], seen: set[str]) -> Iterator[Use]:
        yield from self.direct(name, is_array, variables)
        for at, paste in self.unit.index.pasted.get((self.unit.name, name), ()):
            item = self._item_at(at) if self.unit.bare[at] != " " else None
            if item and item.kind == "function" and at > item.opening:
                yield Use(self.unit.function(item))
            elif item and paste.assigns:
                yield Use(None)
        for macro, at in self._in_macros(name):
            if macro in seen:
                continue
            seen.add(macro)
            is_written = self.writes(self.unit.directives.masked, at, name, is_array)
            for other in self.unit.others(macro):
                if self.unit in other.macros.included or self.unit.is_header:
                    found = other.mentions.uses(macro, is_array, (), seen)
                    yield from (use._replace(may_write=is_written or use.may_write) for use in found)

    def makers(self, name: str) -> Iterator[Use]:
        """Also the owners of members, globals and aliases of that type."""
        unit = self.unit
        for at in occurrences(unit.code, name):
            item = self._item_at(at)
            if item and item.kind == "function" and (at > item.opening or _RESULT.match(unit.code, at + len(name))):
                yield Use(unit.function(item))
            for known, definition in unit.declared(item) if item and item.kind == "declaration" else ():
                if isinstance(definition, Variable) and definition.type.form not in ("*", "&"):
                    yield Use(definition.setup)
                    yield from unit.index.references.writers(definition.field, [definition])
                elif isinstance(definition, Type) and known != name:
                    yield from self._everywhere(known)
        yield from (Use(setup) for item in self._after_braces(name) for setup in self._setups(item))
        for macro, _ in self._in_macros(name):
            yield from self._everywhere(macro)

    def _after_braces(self, name: str) -> list[Item]:
        """The declarations that follow the body of the named class."""
        return [
            item
            for item in self.unit.skim.items
            if item.text and item.kind == "declaration" and name in item.text.split()
        ]

    def type_names(self, name: str) -> Iterator[str]:
        """The other names that this file gives to a type."""
        unit, code = self.unit, self.unit.code
        for item in unit.skim.items if "typedef" in code or "using" in code else ():
            text = item.text + code[item.start : item.end] if item.kind == "declaration" else ""
            if name in text and re.match(r"\s*(?:typedef|using)\b", text):
                declared = unit.declared(item)
                yield from (alias for alias, type in declared if isinstance(type, Type) and type.name == name)

    def copiers(self, name: str) -> Iterator[Use]:
        yield from self.plain_copiers(name)
        for alias in self.type_names(name):
            yield from self.unit.index.references.alias_copiers(self.unit.sharing(alias), alias)

    def plain_copiers(self, name: str) -> Iterator[Use]:
        code, holders = self.unit.code, self._holders(name)
        plain = (at for form, holder in holders if form != "*" for at in occurrences(code, holder))
        places = [at for at in plain if _ASSIGNED.match(code, at)]
        places += [one.start() for one in self._through_pointers if one[1] == "this" or ("*", one[1]) in holders]
        places = [at for at in places if _STARTS.search(code, max(0, at - 16), at)]
        places += [at for form, holder in holders for at in occurrences(code, holder) if self._is_filled(at, form)]
        return self._functions_at([*places, *self._reads_into(holders)])

    def byte_readers(self, name: str) -> Iterator[Use]:
        return self._functions_at(self._reads_into(self._holders(name)))

    def _holders(self, name: str) -> set[tuple[str, ...]]:
        """The form and the name of each variable that is declared with a class."""
        code = self.unit.code
        holders = {match.groups() for at in occurrences(code, name) if (match := _HOLDER.match(code, at + len(name)))}
        declared = (pair for item in self._after_braces(name) for pair in self.unit.declared(item))
        return holders | {(one.type.form, known) for known, one in declared if isinstance(one, Variable)}

    def _reads_into(self, holders: Iterable[tuple[str, ...]]) -> Iterator[int]:
        """The calls like `fread` that are given one of them whole."""
        code, names = self.unit.code, "|".join(["this", *(holder for _, holder in holders)])
        for reader in (one for one in BYTE_READERS if self.unit.name in self.unit.index.files_with(one)):
            for at in occurrences(code, reader):
                if re.search(_GIVEN_WHOLE.format(names), code[at + len(reader) : code.find(";", at)]):
                    yield at

    def _functions_at(self, places: Iterable[int]) -> Iterator[Use]:
        items = filter(None, map(self._item_at, sorted(set(places))))
        return (Use(self.unit.function(item)) for item in items if item.kind == "function")

    def _is_filled(self, at: int, form: str) -> bool:
        """Whether the address of a struct goes to a library, or to a function that takes it as bytes."""
        unit, code = self.unit, self.unit.code
        before = code[max(0, at - 8) : at].rstrip() if _ENDS_ARGUMENT.match(code, at) else ""
        if not before.endswith(("&", "(", ",", ")") if form == "*" or unit.has_references else "&"):
            return False
        callee = enclosing_call(code, at)
        if not callee.isidentifier() or READS_ONLY.fullmatch(callee):
            return False
        functions = functions_among((*unit.find(callee), *unit.members(callee)))
        return not functions or any(is_bytes(given.type) for one in functions for given in one.parameters)

    def binders(self, count: int) -> Iterator[Use]:
        code = self.unit.code
        for match in _BINDING.finditer(code):
            item, names = self._item_at(match.start()), match[1].replace(",", " ").split()
            if item and item.kind == "function" and len(names) == count:
                rest = code[match.end() : item.end]
                if any(self.writes(rest, at, name, "[" in rest) for name in names for at in occurrences(rest, name)):
                    yield Use(self.unit.function(item))

    @cached_property
    def _local_heirs(self) -> list[tuple[str, int, int]]:
        """The bases of each class that stands in a function, and where its body starts and ends."""
        code, found = self.unit.code, []
        for match in _DERIVED.finditer(code) if self.unit.has_references else ():
            if (item := self._item_at(match.start())) and item.kind == "function" and match.start() > item.body:
                found.append((match[1], match.end(), closing(code, match.end() - 1)))
        return found

    def overrides_locally(self, base: str, method: str) -> bool:
        code = self.unit.code
        return any(base in names_in(bases) and method in code[start:end] for bases, start, end in self._local_heirs)

    @cached_property
    def _through_pointers(self) -> list[re.Match[str]]:
        """Each `*name =`."""
        return list(_THROUGH.finditer(self.unit.code))

    def fills(self, name: str) -> bool:
        unit, code = self.unit, self.unit.code
        if any(other.fills(alias) for alias in self.type_names(name) for other in unit.others(alias)):
            return True
        for at in occurrences(code, name):
            match, before = _BY_VALUE.match(code, at + len(name)), code[max(0, at - 40) : at]
            is_lent = match and "&" in match[0] and "const" not in match[0] + before[-14:]
            is_lent = is_lent or (match and match[0][-1] == "," and not enclosing_call(code, at))  # a list of variables
            if match and not is_lent and not _HANDLED.search(before) and self._item_at(at):
                return True
        return False

    def aliases(self, name: str) -> Iterator[str]:
        text, masked = self.unit.directives.text, self.unit.directives.masked
        for at in occurrences(text, name):
            start = max(text.rfind(mark, 0, at) for mark in ";{}#") + 1
            before, after = text[start:at], masked[at + len(name) : at + len(name) + 100]
            is_text = before.endswith('"')
            if not is_text and (masked[at] == " " or _ARGUMENTS.match(after)):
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
            if unit.name not in unit.index.files_with(word):
                continue
            is_call = word not in ("EnqueueArgs", "KernelFunctor") and not any(
                isinstance(found, Function) for found in unit.find(word)
            )
            for at in occurrences(code, word):
                item, place = self._item_at(at), (unit.name, unit.directives.number(at))
                if item and item.kind == "function" and at > item.opening:
                    is_launch = is_call and _ARGUMENTS.match(code, at + len(word))
                    if word == "EnqueueArgs" and (is_launch := _FUNCTOR.search(code, max(0, at - 80), at)):
                        place = (unit.name, unit.directives.number(is_launch.start()))
                    yield Site(place if is_launch else None, [unit.function(item)], is_call)
                elif is_call and self._is_stray(at):
                    yield Site(place, [])
                elif item and item.kind == "declaration" and "{" in code[item.start : at]:
                    yield Site(None, self._generated_at(at) or self._setups(item))
        for match in _OPENCV_RUN.finditer(code) if "ocl::" in unit.directives.text else ():
            if (item := self._item_at(match.start())) and item.kind == "function":
                place = (unit.name, unit.directives.number(match.start(1)))
                yield Site(place if match[2] else None, [unit.function(item)])
        for macro in unit.index.launchers.macros:
            for at in occurrences(code, macro) if unit.name in unit.index.files_with(macro) else ():
                item = self._item_at(at)
                holders = self._generated_at(at) or ([unit.function(item)] if item and item.kind == "function" else [])
                place = (unit.name, unit.directives.number(at))
                yield Site(place, holders or (self._setups(item) if item else []), False)
