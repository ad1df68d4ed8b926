"""Gives a captured source the headers that it would include today."""

import posixpath
import re
from collections.abc import Iterable

from clspec.capture import model
from clspec.capture.objects import Blob
from clspec.ctext import templates
from clspec.ctext.options import build_options
from clspec.ctext.statements import Code, checksum
from clspec.runtime.origins import Origin, text_of
from clspec.verify.mirror import File, shared_ending
from clspec.verify.versions import DIFFERS, UNREAD, Change, Versions, change


def _joined(folder: str, path: str) -> str:
    path = path.replace("\\", "/")
    return posixpath.normpath(path if re.match("[A-Za-z]:", path) else posixpath.join(folder, path))


class Headers:
    """Each captured header ends as unchanged, replaced, removed or doubted, unless it is a library's that is absent."""

    def __init__(self, versions: Versions, unit: model.Program) -> None:
        self._versions, self._mirror, self._unit = versions, versions.mirror, unit
        self._searched = [_joined(unit.directory, each) for each in build_options(unit.options).directories]
        self._earlier = {each: Code(text_of(each.content)) for each in unit.files + unit.headers}
        self._now: dict[model.File, model.File | None] = {each: each for each in self._earlier}
        self._includers: list[tuple[str, Code, File | None]] = []  # each with its folder, and its file if it is edited
        self._added: dict[str, model.File] = {}
        self._strangers: list[model.File] = []  # those that `gen` did not see
        self.known: set[File] = set()  # the user's files that stand for them
        self.replaced: dict[str, bytes] = {}
        self.changes: list[Change] = []
        files = self._files()
        for header in self._earlier:
            self._update(header, files.get(header))

    def _files(self) -> dict[model.File, File]:
        """Of headers that could be one file, the nearest is that file, and any with its text are its copies."""
        seen = {each: Origin(each.path, code.fingerprint, checksum(code.text)) for each, code in self._earlier.items()}
        found = {each: self._versions.today(seen[each], code.names) for each, code in self._earlier.items()}

        def checked(header: model.File, file: File | None) -> File | None:
            if not file:
                return None
            rivals = (each for each in found if found[each] is file)
            nearest = max(rivals, key=lambda each: (shared_ending(each.path, file.path), file.is_as(seen[each])))
            is_alike = seen[nearest].fingerprint == seen[header].fingerprint
            return file if is_alike else self._mirror.on_disk(header.path)

        return {header: own for header, file in found.items() if (own := checked(header, file))}

    def _own(self, path: str, file: File) -> model.File:
        """A header with the text of `file`. Its object is its own, since other headers may share the captured one."""
        self.replaced[name := f"edited {file.name}"] = f"{file.code.text}\n".encode("latin-1")
        self._includers.append((posixpath.dirname(path), file.code, file))
        return model.File(path, Blob(name, ""))

    def _is_made_from(self, header: model.File, file: File) -> bool:
        """Whether a build step may have filled in the file to make the header."""
        if header in self._unit.files and (file.path == header.path or self._versions.is_own(file, header.path)):
            return False
        return templates.is_filled_in(file.code.text, self._earlier[header].text, is_whole=True)

    def _update(self, header: model.File, file: File | None) -> None:
        earlier = self._earlier[header]
        is_gone = self._versions.has_moved(header.path) if file else self._versions.is_gone(header.path)
        if is_gone and header in self._unit.files:
            self._now[header] = None
            self.changes.append(Change(self._mirror.name_of(header.path)))
            return
        if not (file and self._mirror.is_listed(file)):
            self._strangers.append(header)
        if file:
            self.known.add(file)
            if file.checksum not in (None, checksum(earlier.text)):
                self.changes.append(Change(file.name, 1, UNREAD))
            elif file.checksum is None and file.code.joined != earlier.joined and not self._is_made_from(header, file):
                self._now[header] = self._own(header.path, file)
                self.changes.append(change(file, [each.code for each in earlier.statements]))
                return
        self._includers.append((posixpath.dirname(header.path), earlier, None))

    def _add(self, path: str, file: File) -> None:
        if path not in self._added:
            self.known.add(file)
            self._added[path] = self._own(path, file)
            if file.checksum is not None:
                self.changes.append(Change(file.name, 1, UNREAD))

    def _include(self, folder: str, target: str, guess: File | None, is_edited: bool, is_optional: bool) -> None:
        """A capture holds each file that a name could stand for, so any other is new. `guess` is the one of `gen`."""
        paths = [_joined(each, target) for each in (*filter(None, [folder]), *self._searched, self._unit.directory)]
        captured = {each.path for each in self._now.values() if each}
        was_found = target in captured or not captured.isdisjoint(paths)
        is_needed = is_edited and not was_found
        for path in (each for each in paths if each not in captured and (was_found or is_edited or is_optional)):
            file = self._versions.at(path)
            if file and is_needed:
                self._add(path, file)
            elif file and file not in self.known and self._versions.may_be_new(file):
                self._add(path, file)
                self.changes.append(Change(file.name))
        if guess and is_needed and self._added.keys().isdisjoint(paths):
            self._add(paths[0], guess)

    def follow(self, source: Code, edited: Iterable[File]) -> None:
        """Adds the headers that the edits include, and those that now hide a captured one."""
        self._includers += [("", source, None), *(("", source, file) for file in edited)]
        for folder, code, file in self._includers:
            guesses = dict(self._mirror.headers(file)) if file else {}
            for target in code.includes:
                self._include(
                    folder,
                    target,
                    guesses.get(target),
                    bool(file and target in file.code.includes),
                    "__has_include" in code.text,
                )

    def doubt_strangers(self, placed: Iterable[File]) -> None:
        """`gen` followed an `#include` to a file that has only its name in common with the captured header."""
        included = {each for file in {*placed, *self.known} for _, each in self._mirror.headers(file)} - self.known
        for header in self._strangers:
            for file in included.intersection(self._mirror.namesakes(header.path)):
                if self._versions.may_be_new(file):
                    self.changes.append(Change(file.name, 1, f"{DIFFERS}it may or may not stand for {header.path}"))

    def unit(self) -> model.Program:
        files, headers = (
            tuple(filter(None, map(self._now.get, old))) for old in (self._unit.files, self._unit.headers)
        )
        return self._unit._replace(files=(*files, *self._added.values()), headers=headers)
