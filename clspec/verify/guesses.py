"""Doubts the files that were placed in a captured source with no origin to confirm it.

All that is left to go by is whether a file is newer than the capture, and what the host code says.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from clspec.ctext import lex
from clspec.ctext.statements import INCLUDE, Code, Declaration
from clspec.verify.mirror import File
from clspec.verify.versions import Change, Versions

_WORD = re.compile(r"\b[A-Za-z_]\w*")
_DIRECTIVE = re.compile(r"#\s*\w+")


def loaded_headers(versions: Versions, source: Code, left: Sequence[Declaration]) -> list[File]:
    """The headers that nothing includes, and that the application may have joined to give the declarations `left`."""
    functions = {each.name for each in left if each.name and source.is_function(each)}

    def is_loaded(header: File) -> bool:
        declared = header.declarations if lex.among(functions, header.code.text) else ()
        is_defining = any(each.name in functions and header.code.is_function(each) for each in declared)
        return is_defining or posixpath.basename(header.name) in versions.mirror.host.file_names

    headers = versions.mirror.other_headers if any(each.name for each in left) else ()
    return [each for each in headers if each.is_newer(versions.since) and is_loaded(each)]


class Guesses:
    """`placed` has the statements of `source` that each file was taken to stand for, and `others` the other files."""

    def __init__(
        self, versions: Versions, source: Code, placed: Sequence[tuple[range, File]], others: Sequence[File]
    ) -> None:
        self._versions, self._mirror, self._source = versions, versions.mirror, source
        self._placed, self._others = placed, others

    @cached_property
    def _is_fresh(self) -> bool:
        """In a fresh checkout, that a file is newer is no sign of an edit."""
        return self._mirror.host.is_newer(self._versions.since)

    def _unexplained(self, found: Declaration, file: File, kernels: Collection[str]) -> str:
        """What a declaration does, if that matters and the host code does not account for it."""
        source, host = self._source, self._mirror.host
        text = source.text[source.statements[found.first].start : source.statements[found.last].end]
        if name := found.name.removeprefix("#"):
            is_used = name in kernels or len(re.findall(rf"\b{name}\b", source.text)) > 1
            is_hosts = host.has(rf"\b{name}\s*\(") if source.is_function(found) else host.names(name)
            return f"defines {name}" if (is_used or lex.among([name], file.code.text)) and not is_hosts else ""
        included = INCLUDE.match(text)
        if included and self._is_fresh and not self._mirror.namesakes(included[1]):
            return ""
        words = [posixpath.basename(included[1])] if included else _WORD.findall(_DIRECTIVE.sub("", lex.blank(text)))
        return "" if all(map(host.names, words)) else f"has `{' '.join(text.split())[:60]}`"

    def _suspects(self, found: Declaration, gap: range) -> Iterator[File]:
        """The files that may have held a declaration. In a fresh checkout, most text may as well be a library's."""
        statements = self._source.statements
        is_setting = statements[found.first].code.startswith((b"# define", b"# undef", b"# include"))
        is_small = is_setting and all(statements[number].code.startswith(b"#") for number in gap)
        for place, file in self._placed:
            if (gap.stop == place.start or gap.start == place.stop) and self._versions.may_be_edited(file):
                is_macro_of = found.name.startswith("#") and lex.among([found.name[1:]], lex.blank(file.code.text))
                yield from [file] if is_small or is_macro_of or not self._is_fresh else ()
        for file in self._others if found.name and not self._versions.origins else ():
            if found.name in file.names and self._versions.may_be_edited(file):
                yield from [file] if self._source.is_function(found) or not self._is_fresh else ()

    def leftovers(self, gaps: Iterable[range], foreign: Collection[int], kernels: Collection[str]) -> Iterator[Change]:
        """Text that neither a file nor the host accounts for may have been deleted from a file."""
        for gap in gaps:
            for found in (each for each in self._source.declarations(gap) if each.first not in foreign):
                for file in self._suspects(found, gap):
                    if lost := self._unexplained(found, file, kernels):
                        doubt = f"it may have lost lines: the captured text {lost}, and no host code in SRC does"
                        yield Change(file.name, 1, doubt)

    def _may_be_meant(self, rival: File, chosen: File) -> bool:
        own, other = (set(re.split("[/.]", each.name)) for each in (rival, chosen))
        if rival.code.joined == chosen.code.joined or all(map(self._mirror.host.names, other - own)):
            return False
        return all(map(self._mirror.host.names, own - other)) or not self._is_fresh

    def rivals(self, kernel: str) -> Iterator[Change]:
        """The file that fits the captured text may be a backup of the one that the application loads."""
        files, versions = self._mirror.defining(kernel), self._versions
        chosen = next((file for _, file in self._placed if file in files and not versions.is_unchanged(file)), None)
        for rival in (each for each in files if each in self._others and versions.may_be_edited(each)):
            if chosen and self._may_be_meant(rival, chosen):
                yield Change(rival.name, 1, f"it is newer than the capture, which may be of it or of {chosen.name}")
