"""Weighs what a captured source with no origins could be: an earlier version of a file, or the application's doing."""

import posixpath
import re
from collections.abc import Collection

from clspec.ctext import lex
from clspec.ctext.statements import INCLUDE, Code, Declaration
from clspec.verify.host_code import HostCode
from clspec.verify.mirror import File

_WORD = re.compile(r"\b[A-Za-z_]\w*")
_DIRECTIVE = re.compile(r"#\s*\w+")


def unexplained(
    host: HostCode, source: Code, found: Declaration, files: Collection[File], kernels: Collection[str]
) -> str:
    """What a declaration does, if it matters and the host code does not account for it. `files` may have held it."""
    text = source.text[source.statements[found.first].start : source.statements[found.last].end]
    if name := found.name.removeprefix("#"):
        is_used = name in kernels or len(re.findall(rf"\b{name}\b", source.text)) > 1
        is_used = is_used or any(lex.among([name], each.code.text) for each in files)
        is_hosts = host.has(rf"\b{name}\s*\(") if source.is_function(found) else host.names(name)
        return f"defines {name}" if is_used and not is_hosts else ""
    included = INCLUDE.match(text)
    words = [posixpath.basename(included[1])] if included else _WORD.findall(_DIRECTIVE.sub("", lex.blank(text)))
    return "" if all(map(host.names, words)) else f"has `{' '.join(text.split())[:60]}`"


def may_be_loaded(host: HostCode, header: File, functions: set[str]) -> bool:
    """Whether the host names it other than to include it, or it defines one of these functions."""
    if posixpath.basename(header.name) in host.file_names:
        return True
    declared = header.declarations if lex.among(functions, header.code.text) else ()
    return any(each.name in functions and header.code.is_function(each) for each in declared)


def may_be_meant(host: HostCode, rival: File, chosen: File, since: float) -> bool:
    """Whether the application may load `rival`, a file newer than the capture, though `chosen` fits better."""
    own, other = (set(re.split("[/.]", each.name)) for each in (rival, chosen))
    if rival.code.joined == chosen.code.joined or all(map(host.names, other - own)):
        return False
    return all(map(host.names, own - other)) or not host.is_newer(since)
