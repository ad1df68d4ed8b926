"""Where the text of a C or C++ file makes, copies or fills whole objects of a class."""

import re
from collections.abc import Iterable, Iterator, Set
from functools import cached_property

from clspec.host.c.mentions import Mentions
from clspec.host.c.skim import Item, template_end
from clspec.host.c.text import enclosing_call, names_in, occurrences
from clspec.host.effects import BYTE_READERS, READS_ONLY, may_fill
from clspec.host.nodes import Type
from clspec.host.symbols import Class, Use, Variable, functions_among

_HOLDER = re.compile(r"\s*([*&]?)\s*(\w+)\s*[,;)=]")
_ASSIGNED = re.compile(r"\w+\s*=[^=]")
_ASSIGNED_ITEM = re.compile(r"\w+\s*\[[^\]]*\]\s*=[^=]")
_STARTS = re.compile(r"(?:^|[;{}).]|->|else)\s*$")
_THROUGH = re.compile(r"\*\s*(\w+)\s*=[^=]")
_BY_VALUE = re.compile(
    r"\s*(?:[>{]|\((?!\s*\))|(?:const\b\s*)?&?\s*\w+\s*(?:\[[^\]]*\]\s*)*(?:[,)({]|=\s*\{(?!\s*0?\s*\})))"
)
_HANDLED = re.compile(r"(?:_ptr|make_unique|make_shared|_cast)\s*<\s*$")
_RESULT = re.compile(r"\s+\w")  # follows the type that a function returns by value
_LENDS_ITEMS = re.compile(r"[\s>]*>\s*&")
_BINDING = re.compile(r"auto\s*&&?\s*\[([\w\s,]+)\]")
_GIVES_BRACES = re.compile(r"[^;{]*[(,]\s*\{")
_ENDS_ARGUMENT = re.compile(r"\w+\s*[,)]")
_GIVEN_WHOLE = r"\b(?:{})\b(?!\s*(?:\[[^]]*\]\s*)?(?:\.|->)(?!data\b|get\b))"


class ObjectUses:
    def __init__(self, mentions: Mentions) -> None:
        self.mentions, self.unit = mentions, mentions.unit

    def makers(self, name: str) -> Iterator[Use]:
        """Also the owners of members, globals and aliases of that type."""
        unit = self.unit
        for at in occurrences(unit.code, name):
            item = self.mentions.item_at(at)
            if item and item.kind == "function" and (at > item.opening or _RESULT.match(unit.code, at + len(name))):
                yield Use(unit.function(item))
            elif item and item.kind == "function" and _LENDS_ITEMS.match(unit.code, at + len(name)):
                yield from map(Use, unit.index.references.callers(unit.function(item)))
            is_declaration = item and item.kind == "declaration" and not unit.is_prototype(item)
            for known, definition in unit.declared(item) if item and is_declaration else ():
                if isinstance(definition, Variable) and definition.type.form not in ("*", "&"):
                    yield Use(definition.setup)
                    yield from unit.index.references.writers(definition.field, [definition])
                elif isinstance(definition, Variable) and self._is_callable(name):
                    yield Use(definition.setup)
                elif isinstance(definition, Type) and known != name:
                    yield from self._everywhere(known)
        yield from (Use(setup) for item in self._after_braces(name) for setup in self.mentions.setups(item))
        for macro, _ in self.mentions.in_macros(name):
            yield from self._everywhere(macro)

    def _is_callable(self, name: str) -> bool:
        return any(isinstance(one, Class) and one.find("operator()") for one in self.unit.find(name))

    def _everywhere(self, name: str) -> list[Use]:
        return self.unit.index.references.uses(self.unit.sharing(name), name)

    def _after_braces(self, name: str) -> list[Item]:
        """The declarations that follow the body of the named class."""
        return [
            item
            for item in self.unit.skim.items
            if item.text and item.kind == "declaration" and name in item.text.split()
        ]

    def aliases(self, name: str) -> Iterator[str]:
        """The other names that the file gives to a type."""
        unit, code = self.unit, self.unit.code
        for item in unit.skim.items if "typedef" in code or "using" in code else ():
            text = item.text + code[item.start : item.end] if item.kind == "declaration" else ""
            if name in text and re.match(r"\s*(?:typedef|using)\b", text) and not _is_parameter(name, item, code):
                declared = unit.declared(item)
                yield from (alias for alias, type in declared if isinstance(type, Type) and type.name == name)

    def copiers(self, name: str) -> Iterator[Use]:
        """The places that may assign or fill a struct of the named class, under that name or an alias."""
        yield from self.plain_copiers(name)
        for alias in self.aliases(name):
            yield from self.unit.index.references.alias_copiers(self.unit.sharing(alias), alias)

    def plain_copiers(self, name: str) -> Iterator[Use]:
        code, holders = self.unit.code, self._holders(name)
        filled = (at for form, holder in holders for at in occurrences(code, holder) if self._is_filled(at, form))
        return self._functions_at([*self._assignments(holders), *filled, *self._reads_into(holders)])

    def assigners(self, name: str) -> Iterator[Use]:
        """The places that may assign an object of the named class through a pointer or a reference."""
        return self._functions_at(self._assignments({holder for holder in self._holders(name) if holder[0]}))

    def _assignments(self, holders: Set[tuple[str, ...]]) -> list[int]:
        code = self.unit.code
        patterns = ((_ASSIGNED_ITEM if form == "*" else _ASSIGNED, holder) for form, holder in holders)
        places = [at for pattern, holder in patterns for at in occurrences(code, holder) if pattern.match(code, at)]
        places += [one.start() for one in self._through_pointers if one[1] == "this" or ("*", one[1]) in holders]
        return [at for at in places if _STARTS.search(code, max(0, at - 16), at)]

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
        items = filter(None, map(self.mentions.item_at, sorted(set(places))))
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
        return not functions or any(may_fill(one, given.type) for one in functions for given in one.parameters)

    def binders(self, count: int) -> Iterator[Use]:
        """The places that may write through a structured binding of that many names."""
        code = self.unit.code
        for match in _BINDING.finditer(code):
            item, names = self.mentions.item_at(match.start()), match[1].replace(",", " ").split()
            if item and item.kind == "function" and len(names) == count:
                rest = code[match.end() : item.end]
                if any(
                    self.mentions.writes(rest, at, name, "[" in rest)
                    for name in names
                    for at in occurrences(rest, name)
                ):
                    yield Use(self.unit.function(item))

    @cached_property
    def _through_pointers(self) -> list[re.Match[str]]:
        """Each `*name =`."""
        return list(_THROUGH.finditer(self.unit.code))

    def fillers(self, name: str) -> Iterator[bool]:
        """True, if some code may set the members of the named class by position."""
        unit, code = self.unit, self.unit.code
        for alias in self.aliases(name):
            yield from unit.index.references.alias_fillers(unit.sharing(alias), alias)
        for at in occurrences(code, name):
            match, before = _BY_VALUE.match(code, at + len(name)), code[max(0, at - 40) : at]
            is_lent = match and "&" in match[0] and "const" not in match[0] + before[-14:]
            is_lent = is_lent or (match and match[0][-1] == "," and not enclosing_call(code, at))  # a list of variables
            if match and not is_lent and not _HANDLED.search(before) and self.mentions.item_at(at):
                yield True
                return

    def brace_givers(self, function: str) -> list[str]:
        """The file, if it gives braces to a function of that name."""
        code = self.unit.code
        return [self.unit.name] * any(_GIVES_BRACES.match(code, at) for at in occurrences(code, function))

    def mixin_overrides(self, method: str) -> list[bool]:
        """True, for each class that has the method and derives from its template parameter."""
        items, code = self.unit.named.get(method, ()), self.unit.code
        return [
            True
            for one in items
            if one.owner and any(_is_parameter(base, one, code) for base in names_in(one.owner.text))
        ]

    def local_overrides(self, base: str, method: str) -> list[bool]:
        """True, for each class inside a function that derives from the named class and mentions the method."""
        code, heirs = self.unit.code, self.mentions.local_heirs
        return [True for bases, start, end in heirs if base in names_in(bases) and method in code[start:end]]


def _is_parameter(name: str, member: Item, code: str) -> bool:
    """Whether the name is a type parameter of the class template that the member stands in."""
    owner = member.owner
    head = code[owner.start : template_end(code, owner.start, owner.body)] if owner else ""
    return bool(re.search(rf"\b(?:typename|class)\s+{name}\s*[,>=]", head))
