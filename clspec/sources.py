"""Finds the files under SRC that clspec reads."""

import os
import re
import stat
from collections import deque
from collections.abc import Sequence
from fnmatch import translate
from functools import cached_property

from clspec import stamp
from clspec.capture import MARKER
from clspec.model import BANNER, OPENING, Diagnostic, FileKind, InputError, Location, SourceFile
from clspec.workspace import Workspace

MAX_FILE_BYTES = 64 << 20

_SUFFIXES: dict[FileKind, str] = {
    "kernel": ".cl .ocl .opencl .clc .clh .cl_h .clcpp .cli",
    "header": ".h .hh .hpp .hxx .h++ .inc .inl .ipp .tcc .tpp .txx .cuh",
    "c": ".c .cc .cpp .cxx .c++ .cppm .ixx .cu",
    "python": ".py",
    "foreign": ".rs .go .java .kt .scala .cs .swift .jl .nim .zig .mm .pyx",
}
HEADER_TEMPLATES = (".h.in", ".hpp.in", ".h.cmake", ".h.cmake.in", ".h.cmakein")  # The build fills them in.
_FOREIGN_IF_NAMED = (".js", ".mjs", ".ts", ".m", ".d", ".fs")  # Trees hold many such files for other reasons.
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_TOOL_DIRECTORY = re.compile(r"\..*|CVS|_darcs|CMakeFiles|__pycache__|node_modules")
_BUILD_DIRECTORY = re.compile(r"_?build|cmake-build-.*")
_WIDE_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|\0?(?:[\t-~]\0){8}")
_BUILD_MARKERS = {stamp.STATE_DIRECTORY, MARKER, "CMakeCache.txt", "meson-private", "pyvenv.cfg", "CACHEDIR.TAG"}


def kind_of(name: str) -> FileKind | None:
    return "header" if name.endswith(HEADER_TEMPLATES) else _KINDS.get(os.path.splitext(name)[1].lower())


def is_within(path: str, directory: str) -> bool:
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(directory, "")))


def _matcher(patterns: Sequence[str]) -> re.Pattern[str]:
    """Matches `/name`. A pattern names a file or a directory; with no slash in it, at any depth."""
    options = []
    for pattern in patterns:
        parts = pattern.replace("\\", "/").rstrip("/").split("/")
        is_rooted = len(parts) > 1 or parts == ["."]
        rooted = "".join(f"/{part}" for part in parts if part not in ("", ".")) if is_rooted else f"*/{parts[0]}"
        options += [translate(glob + tail) for glob in (rooted, rooted.replace("/**/", "/")) for tail in ("", "/*")]
    return re.compile("|".join(options) or "(?!)")


def _unusable(file: SourceFile) -> str | None:
    """Why a file cannot be scanned; empty for clspec's own output."""
    if file.size > MAX_FILE_BYTES:
        return f"it is larger than {MAX_FILE_BYTES >> 20} MiB"
    try:
        with open(file.path, "rb", buffering=0) as stream:
            start = stream.read(8192)
    except OSError as error:
        return f"it cannot be read: {error.strerror}"
    if _WIDE_TEXT.match(start):
        return "it is UTF-16 or UTF-32 text; save it as UTF-8"
    if b"\0" in start:
        return "it is a binary file"
    return "" if start.startswith(BANNER.encode()) or f"{OPENING}\n#if".encode() in start else None


class Tree:
    """The source files under the roots, and every path whose change could change them."""

    def __init__(
        self,
        roots: Sequence[str],
        include: Sequence[str],
        exclude: Sequence[str],
        output: str | None,
        workspace: Workspace,
    ) -> None:
        self.files: dict[str, SourceFile] = {}
        self.foreign: dict[str, SourceFile] = {}  # host files in which only strings are read
        self.extra: dict[str, SourceFile] = {}  # files that only an #include led to
        self.directories: list[str] = []
        self.diagnostics: list[Diagnostic] = []
        self.watched: stamp.Watched = {}
        self._by_path: dict[str, SourceFile | None] = {}
        self._prefixes: list[str] = []
        self._seen: set[str] = set()
        self._output = output and os.path.realpath(output)
        self._include = _matcher(include) if include else None
        self._named = _matcher([pattern for pattern in include if re.search(r"\.\w+$", pattern)])
        self._exclude = _matcher(exclude)
        for root in roots:
            self._add_root(root)
        files = [self.files[name] for name in sorted(self.files)]
        self.files = {}
        for file, cause in zip(files, workspace.map("probe", _unusable, files), strict=True):
            if cause is None:
                (self.foreign if file.kind == "foreign" else self.files)[file.name] = file
            else:
                self._by_path[file.path] = None
                if cause and (file.kind != "foreign" or self._named.match("/" + file.name)):
                    self._pass_over(file.name, cause)

    def is_inside(self, file: SourceFile) -> bool:
        return not file.name.startswith("../") and not os.path.isabs(file.name)

    def lookup(self, path: str) -> SourceFile | None:
        """The file at a path that an #include names, whatever its suffix."""
        path = os.path.normpath(path)
        if path not in self._by_path:
            self._by_path[path] = None
            self.watched[path] = signature = stamp.signature(path)
            is_output = self._output and is_within(path, os.path.join(self._output, "kernels"))
            if isinstance(signature, int) and os.path.isfile(path) and not is_output:
                self._by_path[path] = self._respelled(path) or self._add_extra(path, signature)
        return self._by_path[path]

    @cached_property
    def _by_folded_path(self) -> dict[str, SourceFile]:
        return {file.path.lower(): file for file in self.files.values()}

    def _respelled(self, path: str) -> SourceFile | None:
        """The known file that a path names in another case, as it can on Windows."""
        file = self._by_folded_path.get(path.lower())
        return file if file and os.path.samefile(file.path, path) else None

    def _add_extra(self, path: str, signature: int) -> SourceFile | None:
        file = SourceFile(self._name(path), path, "header", os.path.getsize(path), signature)
        if _unusable(file) is not None:
            return None
        self.extra[file.name] = self._by_folded_path[path.lower()] = file
        return file

    def _name(self, path: str) -> str:
        for directory, prefix in zip(self.directories, self._prefixes, strict=True):
            if is_within(path, directory):
                return prefix + os.path.relpath(path, directory).replace(os.sep, "/")
        return display_name(path, self.directories[0])

    def _pass_over(self, name: str, cause: str) -> None:
        self.diagnostics.append(Diagnostic("file-skipped", "warning", Location(name), f"passed over: {cause}"))

    def _add_root(self, root: str) -> None:
        path = os.path.abspath(root)
        if not os.path.exists(path):
            raise InputError("source-missing", Location(root), "no such file or directory")
        found: list[SourceFile] = []
        if os.path.isdir(path):
            self._walk(path, found)
        else:
            self._add_file(path, os.path.basename(path), found, is_root=True)
            path = os.path.dirname(path)
        # Where roots hold the same names, the later ones keep their directory's name in front.
        prefix, parent = "", path
        while any(prefix + file.name in self.files for file in found):
            parent, base = os.path.split(parent)
            prefix = f"{base or '_'}/{prefix}"
        for file in found:
            self.files[prefix + file.name] = self._by_path[file.path] = file._replace(name=prefix + file.name)
        self.directories.append(path)
        self._prefixes.append(prefix)

    def _walk(self, root: str, found: list[SourceFile]) -> None:
        pending = deque([(root, "")])
        while pending:
            directory, prefix = pending.popleft()
            real = os.path.realpath(directory)
            if real in self._seen:
                if prefix and is_within(os.path.realpath(os.path.dirname(directory)), real):
                    self._pass_over(prefix[:-1], "it is a link to a directory that holds it")
                continue
            self._seen.add(real)
            if prefix and real == self._output:
                continue
            listed = os.path.join(directory, "")
            try:
                entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
            except OSError as error:
                self.watched[listed] = None
                self._pass_over(prefix[:-1] or ".", f"it cannot be read: {error.strerror}")
                continue
            names = [entry.name for entry in entries]
            if prefix and self._is_build_directory(prefix[:-1], real, names):
                continue
            self.watched[listed] = stamp.listing(listed, names)
            for entry in entries:
                name = prefix + entry.name
                if self._exclude.match("/" + name):
                    continue
                if not os.path.isdir(entry):
                    self._add_file(entry.path, name, found)
                elif not _TOOL_DIRECTORY.fullmatch(entry.name):
                    # Links wait, so that a directory is known by its own name.
                    (pending.append if entry.is_symlink() else pending.appendleft)((entry.path, name + "/"))

    def _is_build_directory(self, name: str, real: str, entries: list[str]) -> bool:
        if "CMakeLists.txt" in entries or (
            self._include and self._include.match(f"/{name}/") and not self._include.match("/?/")
        ):
            return False
        if _BUILD_MARKERS.intersection(entries):
            return True
        is_named_so = bool(_BUILD_DIRECTORY.fullmatch(name))
        if is_named_so and entries and not (self._output and is_within(self._output, real)):
            message = "passed over as a build directory"
            self.diagnostics.append(Diagnostic("directory-skipped", "note", Location(name), message))
        return is_named_so

    def _add_file(self, path: str, name: str, found: list[SourceFile], is_root: bool = False) -> None:
        kind = kind_of(name)
        if not kind and (is_root or self._named.match("/" + name)):
            kind = "foreign" if name.lower().endswith(_FOREIGN_IF_NAMED) else "kernel"
        if not kind or path in self._by_path or not (is_root or not self._include or self._include.match("/" + name)):
            return
        try:
            status = os.stat(path)
        except OSError as error:
            self.watched[path] = None
            self._pass_over(
                name,
                f"it is a link that leads nowhere ({error.strerror})" if os.path.islink(path) else str(error.strerror),
            )
            return
        self.watched[path] = signature = stamp.file_signature(status)
        if stat.S_ISREG(status.st_mode):
            found.append(SourceFile(name, path, kind, status.st_size, signature))
        else:
            self._pass_over(name, "it is not a regular file")


def display_name(path: str, directory: str) -> str:
    """A path relative to a directory, if both are on one drive."""
    is_same_drive = os.path.splitdrive(path)[0].lower() == os.path.splitdrive(directory)[0].lower()
    return (os.path.relpath(path, directory) if is_same_drive else path).replace(os.sep, "/")
