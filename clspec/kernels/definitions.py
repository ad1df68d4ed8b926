"""Turns a source's statements into definitions: the spans of text that a copy repeats."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from clspec.ctext import lex
from clspec.ctext.conditionals import Branches
from clspec.ctext.macros import ExpansionLimit, Macro
from clspec.kernels import heads
from clspec.kernels.attributes import required_sizes
from clspec.kernels.heads import Atom, Declarator, Phrase
from clspec.kernels.outline import Directive, Statement, Token, outline
from clspec.kernels.scope import MacroTable, Source
from clspec.model import Size, Span

# An expansion that passes a limit takes most of a second, so a source gets only a few.
_MAX_OVERRUNS = 3


class Function(NamedTuple):
    """A function that a definition can define."""

    name: str
    token: Token  # where the name is written, or the macro that makes it
    is_kernel: bool
    required: tuple[Size | None, ...] = ()


class Unread(NamedTuple):
    """A kernel whose name could not be found."""

    token: Token
    cause: str
    macro: str = ""  # an unknown one that stands for the name


class Definition:
    """Text that defines functions. Every `#if` that it enters, it also ends."""

    def __init__(self, source: Source, head: Sequence[Token], statement: Statement) -> None:
        self.source = source
        self.head = list(head)
        self.statements = [statement]
        self.functions: list[Function] = []
        self.declarators: list[Declarator] = []
        self.expansions: list[list[str]] = []  # if a macro makes the bodies too
        self.flaw = ""  # why it cannot be copied

    @property
    def is_kernel(self) -> bool:
        return any(function.is_kernel for function in self.functions)

    @property
    def is_renamed(self) -> bool:
        """Whether a copy gets its name from a `#define`, because no text stands for the name alone."""
        return bool(self.expansions) or not all(declarator.is_whole for declarator in self.declarators)

    @property
    def name_span(self) -> Span | None:
        """The text that expands to the function's name in every branch, if there is such text."""
        texts = {(d.first.text, d.last.text) for d in self.declarators}
        if self.is_renamed or len(texts) > 1:
            return None
        return self.declarators[0].first.start, self.declarators[0].last.end

    @property
    def anchor(self) -> Token:
        return self.functions[0].token

    def release(self) -> None:
        """Frees the large values that it can work out again."""
        self.__dict__.pop("words", None)
        self.__dict__.pop("code", None)

    @cached_property
    def words(self) -> frozenset[str]:
        if self.expansions:
            return frozenset(token for tokens in self.expansions for token in tokens if token.isidentifier())
        if self.statements[0].head[0].start < self.own_span[0]:  # A macro before it needed no semicolon.
            return frozenset(lex.words(lex.blank(self.source.text[slice(*self.own_span)])).split())
        return frozenset("".join([statement.words for statement in self.statements]).split())

    @cached_property
    def opens(self) -> list[int]:
        return sorted({brace for statement in self.statements for brace in statement.opens})

    @cached_property
    def parameter_ends(self) -> dict[int, int | None]:
        """The `)` of each parameter list, and where the list starts if it declares nothing."""
        lists = [group for declarator in self.declarators for group in declarator.parameters]
        return {g.end - 1: g.start + 1 if g.text[1:-1].strip() in ("", "void") else None for g in lists}

    @cached_property
    def own_span(self) -> Span:
        if self.expansions:
            return self.head[0].start, self.head[-1].end
        return min(token.start for token in self.head), max(statement.end for statement in self.statements)

    @cached_property
    def span(self) -> Span:
        start, end = self.own_span
        first: Branches = min(self.head, key=lambda token: token.start).branches
        last = self.head[-1].branches if self.expansions else self.statements[-1].branches
        while first and first[:1] == last[:1]:
            first, last = first[1:], last[1:]
        conditionals = self.source.outline.conditionals
        if first:
            start = first[0][0]
        if last:
            end = conditionals.get(last[0][0], (0, end))[1]
        return start, end

    @cached_property
    def code(self) -> str:
        return lex.blank(self.source.text[slice(*self.span)])

    @property
    def body(self) -> str:
        """Its code from the first brace on."""
        return self.code[self.opens[0] - self.span[0] :]

    @property
    def directives(self) -> tuple[Directive, ...]:
        return self.source.outline.directives[self.source.directive_range(*self.span)]

    @cached_property
    def strangers(self) -> list[Span]:
        """Code of other statements that shares this one's `#if` groups. A copy leaves it out."""
        if all(directive.in_body for directive in self.directives):
            return []
        start, end = self.span
        own = {token.start for token in self.head}
        statements = self.source.outline.statements
        spans = []
        for other in statements[bisect_left(statements, start + 1, key=lambda s: s.end or end) :]:
            if other.head[0].start >= end:
                break
            foreign = [t for t in other.head if start <= t.start < end and t.start not in own]
            if foreign and not any(other is statement for statement in self.statements) and other.end <= end:
                spans.append((foreign[0].start, other.end))
            else:
                spans += [(token.start, token.end) for token in foreign]
        return sorted(set(spans))


def is_option_keyword(word: str, macros: MacroTable) -> bool:
    return "KERNEL" in word and word not in macros and bool(heads.OPTION_KEYWORD.fullmatch(word))


class Reader:
    """Finds the definitions in one source. `signs` are the words that can lead to a kernel keyword."""

    def __init__(self, source: Source, macros: MacroTable, signs: frozenset[str]) -> None:
        self.source, self.macros, self.signs = source, macros, signs
        self._prototypes: list[Function] = []
        self._overruns = 0
        self.unread: list[Unread] = []
        self.split_heads: list[Token] = []  # those that a string holds only a part of

    def candidates(self, at: Token, name: str) -> list[Macro | None]:
        return self.macros.candidates(self.source, at.start, at.branches, name, anywhere=name in self.signs)

    def has_sign(self, statement: Statement) -> bool:
        previous = ""
        for token in statement.head:
            if token.text in self.signs or is_option_keyword(token.text, self.macros):
                return True
            if (
                token.text[0] == "("
                and previous in self.macros
                and not self.signs.isdisjoint(lex.words(token.text).split())
            ):
                return True
            previous = token.text
        return False

    def split(self, statement: Statement) -> tuple[list[Phrase], list[Phrase]]:
        """The macros in a head that are statements by themselves, and the head after the last of them."""
        made, head = [], []
        for phrase in heads.phrases(statement.head, self.macros.__contains__, self.candidates):
            if not phrase.expansion.is_statement:
                head.append(phrase)
                continue
            own = heads.own_part(head, is_kernel=True)
            is_body = self.has_keyword(heads.atoms(own))
            made.append(heads.joined([*own, phrase], self.candidates) if is_body else phrase)
            head = []
        return made, head

    def has_keyword(self, atoms: Sequence[Atom]) -> bool:
        texts = {atom.text for atom in atoms}
        return not texts.isdisjoint(heads.KEYWORDS) or (
            "void" in texts and any(is_option_keyword(text, self.macros) for text in texts)
        )

    def kernels(self) -> list[Definition]:
        found: dict[int, Definition] = {}  # by the offset of each token in a head
        for statement in filter(self.has_sign, self.source.outline.statements):
            for definition in self.read(statement):
                _register(found, definition)
        return sorted(dict.fromkeys(found.values()), key=lambda definition: definition.anchor.start)

    def prototypes(self) -> list[Function]:
        for statement in self.source.outline.statements:
            if not statement.opens and self.has_sign(statement):
                self.read(statement)
        return self._prototypes

    def read(self, statement: Statement) -> list[Definition]:
        found: list[Definition] = []
        try:
            if self._overruns >= _MAX_OVERRUNS:
                raise ExpansionLimit("earlier macros in this file passed the limits")
            found.extend(self.kernels_in(statement))
        except ExpansionLimit as limit:
            self._overruns += 1
            used = dict.fromkeys(token.text for token in statement.head if token.text in self.macros)
            self.unread.append(Unread(statement.head[0], f"{limit}; its head uses {', '.join(used)}"))
        return found

    def kernels_in(self, statement: Statement) -> Iterator[Definition]:
        made, head = self.split(statement)
        for phrase in made:
            definition = _made_by_macro(self, phrase, statement)
            if definition.is_kernel:
                yield definition
        while length := heads.bodiless(head, bool(statement.opens)):
            yield from self.written_kernel(head[:length], statement._replace(opens=(), end=0))
            head = head[length:]
        yield from self.written_kernel(head, statement)

    def written_kernel(self, whole: Sequence[Phrase], statement: Statement) -> Iterator[Definition]:
        head = heads.own_part(whole, is_kernel=True)
        atoms = heads.atoms(head)
        if not self.has_keyword(atoms):
            return
        definition = self.written(head, atoms, statement, is_kernel=True)
        if self.is_split([atom.text for atom in atoms], definition):
            self.split_heads.append(head[0].tokens[0])
            return
        if required := tuple(required_sizes(atoms, self.candidates)):
            definition.functions = [function._replace(required=required) for function in definition.functions]
        if not statement.opens:
            if statement.end:
                self._prototypes += definition.functions
                return
            if not definition.functions or not any(atom.text == "void" for atom in atoms):
                return  # It is prose, such as "kernel failed (%d)".
            definition.flaw = "its body is not written after its head"
        elif any(phrase.tokens[0].text == "template" for phrase in whole):
            definition.flaw = "it is a template"
        if definition.functions:
            yield definition
        else:
            self.unread.append(_nameless(head[0].tokens[0], atoms))

    def is_split(self, words: Sequence[str], definition: Definition) -> bool:
        """Whether a string ends before the kernel's parameters, or leaves its name to `printf`."""
        piece, statement = self.source.piece, definition.statements[0]
        if piece.form not in ("string", "template") or words[0] not in heads.KEYWORDS:
            return False
        if statement.end or definition.functions:
            return piece.form == "string" and "%" in words
        is_open = piece.literal[-1] in " _"  # Prose such as "kernel void" is not.
        return ("void" in words[1:3] and (is_open or words[0] != "kernel")) or (is_open and list(words) == ["__kernel"])

    def written(
        self, head: Sequence[Phrase], atoms: Sequence[Atom], statement: Statement, is_kernel: bool
    ) -> Definition:
        definition = Definition(self.source, [token for phrase in head for token in phrase.tokens], statement)
        definition.declarators = heads.declarators(atoms)
        definition.functions = [Function(d.name, d.first, is_kernel) for d in definition.declarators]
        if not statement.end:
            definition.flaw = "its body is never closed"
        elif any(token.text == ";" for token in definition.head):
            definition.flaw = "its parameters are declared in K&R style"
        return definition

    def helper(self, statement: Statement) -> Definition | None:
        """The definition of a function that is no kernel."""
        try:
            head = heads.own_part(self.split(statement)[1], is_kernel=False)
        except ExpansionLimit:
            return None
        definition = self.written(head, heads.atoms(head), statement, is_kernel=False)
        return definition if definition.functions and not definition.flaw else None


def _nameless(token: Token, atoms: Sequence[Atom]) -> Unread:
    words = [atom.text for atom in atoms if atom.text not in heads.SPECIFIERS and atom.text[0] != "("]
    if words and all(word.isidentifier() and word.isascii() for word in words):
        return Unread(token, f"its name is in {words[-1]}, a macro that is not defined", words[-1])
    return Unread(token, "its name is not a plain ASCII word before a parameter list")


def _register(found: dict[int, Definition], definition: Definition) -> None:
    """Statements that share a token are branches of one definition."""
    earlier = next((found[token.start] for token in definition.head if token.start in found), None)
    if earlier and not earlier.expansions:
        earlier.head += [token for token in definition.head if token not in earlier.head]
        earlier.statements += definition.statements
        earlier.declarators += [d for d in definition.declarators if d not in earlier.declarators]
        earlier.functions += definition.functions
        earlier.flaw = earlier.flaw or definition.flaw
    for token in definition.head:
        found[token.start] = earlier or definition


def _no_macros(_: Token, __: str) -> list[Macro | None]:
    return []


def _made_by_macro(reader: Reader, phrase: Phrase, statement: Statement) -> Definition:
    definition = Definition(reader.source, phrase.tokens, statement)
    definition.expansions = [variant.tokens for variant in phrase.variants]
    for tokens in definition.expansions:
        inner = outline(" ".join(tokens))
        called: set[str] = set()
        for part in inner.statements:
            atoms = heads.atoms([Phrase((token,)) for token in part.head])
            texts = {atom.text for atom in atoms}
            names = [] if texts & {"=", "typedef"} else [d.name for d in heads.declarators(atoms)]
            required = tuple(required_sizes(atoms, _no_macros))
            is_kernel = bool(part.opens) and reader.has_keyword(atoms)
            definition.functions += [Function(name, _naming(phrase, name), is_kernel, required) for name in names]
            called.update(set(part.words.split()) - set(names))
            if not names:
                definition.flaw = "the macro that makes it also declares types or variables"
        if any(
            function.is_kernel and _is_called(function.name, tokens)
            for function in definition.functions
            if function.name in called
        ):
            definition.flaw = "the macro that makes it also calls it"
        if inner.fault:
            definition.flaw = "a macro opens its body and does not close it"
    if phrase.tokens[0].branches != phrase.tokens[-1].branches:
        definition.flaw = "a macro holds its body, and an #if splits its head"
    return definition


def _naming(phrase: Phrase, name: str) -> Token:
    return next((token for token in phrase.tokens if token.text == name), phrase.tokens[0])


def _is_called(name: str, tokens: list[str]) -> bool:
    depth = 0
    for token, following in pairwise(tokens):
        depth += (token == "{") - (token == "}")
        if depth and token == name and following == "(":
            return True
    return False


def function_name(statement: Statement) -> str | None:
    """The name that a statement declares if it looks like a function, without looking at macros."""
    name = None
    for token, following in pairwise(statement.head):
        if token.text == "=" or following.text == "=":
            return None
        if following.text[0] == "(" and token.text not in heads.SPECIFIERS and token.text.isidentifier():
            name = token.text
    return name
