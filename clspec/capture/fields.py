"""Typed access to a JSON object that nobody vouches for."""

import json
import re
from typing import Any, TypeVar

from clspec.capture.objects import Blob, Contents, damaged
from clspec.model import InputError, Location, Size

_T = TypeVar("_T")
_OBJECT = re.compile(r"[0-9a-f]{16}-(?:0|[1-9][0-9]{0,18})")
_HEX = re.compile(r"(?:[0-9a-fA-F]{2})*")
_LIMIT = 1 << 64


class Fields:
    """A method raises InputError for a field that is invalid, or is absent and has no default."""

    def __init__(self, values: object, where: Location, folder: str) -> None:
        """`folder` holds the objects that the fields name."""
        if not isinstance(values, dict):
            raise damaged(where, "a JSON object was expected")
        self._values: dict[str, Any] = values
        self.where, self._folder = where, folder

    @classmethod
    def parse(cls, text: bytes, where: Location, folder: str) -> "Fields":
        try:
            values = json.loads(text.decode(errors="surrogateescape"))
        except (ValueError, RecursionError):
            raise damaged(where, "this is not JSON") from None
        return cls(values, where, folder)

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def invalid(self, name: str) -> InputError:
        return damaged(self.where, f"the field '{name}' is {'not valid' if name in self else 'missing'}")

    def _get(self, name: str, kind: type[_T], default: _T | None = None) -> _T:
        value = self._values[name] if name in self else default
        if not isinstance(value, kind):
            raise self.invalid(name)
        return value

    def text(self, name: str, default: str | None = None) -> str:
        value = self._get(name, str, default)
        try:
            if b"\0" not in value.encode(errors="surrogateescape"):
                return value
        except UnicodeError:
            pass
        raise self.invalid(name)

    def choice(self, name: str, choices: tuple[_T, ...]) -> _T:
        value: _T = self._values.get(name, ...)
        if value not in choices:
            raise self.invalid(name)
        return value

    def flag(self, name: str, default: bool | None = None) -> bool:
        return bool(self._get(name, int, default))

    def number(self, name: str, default: int | None = None, lowest: int = 0, limit: int = _LIMIT) -> int:
        value = self._get(name, int, default)
        if not lowest <= value < limit:
            raise self.invalid(name)
        return value

    def status(self, name: str) -> int:
        return self.number(name, 0, -(1 << 31), 1 << 31)

    def numbers(self, name: str, lowest: int = 0, limit: int = _LIMIT) -> tuple[int, ...]:
        values = self._get(name, list, [])
        if not all(isinstance(value, int) and lowest <= value < limit for value in values):
            raise self.invalid(name)
        return tuple(values)

    def size(self, name: str, lowest: int = 0) -> Size:
        values = self.numbers(name, lowest)
        if len(values) != 3:
            raise self.invalid(name)
        return values[0], values[1], values[2]

    def data(self, name: str) -> bytes:
        if not _HEX.fullmatch(value := self._get(name, str)):
            raise self.invalid(name)
        return bytes.fromhex(value)

    def _blob(self, name: str, value: object) -> Blob:
        if not isinstance(value, str) or not _OBJECT.fullmatch(value):
            raise self.invalid(name)
        return Blob(value, self._folder)

    def blob(self, name: str) -> Blob:
        return self._blob(name, self._values.get(name))

    def blobs(self, name: str) -> tuple[Blob, ...]:
        return tuple(self._blob(name, value) for value in self._get(name, list, []))

    def contents(self, name: str, size: int) -> Contents:
        pieces = self.blobs(name)
        if sum(piece.size for piece in pieces) != size:
            raise self.invalid(name)
        return Contents(pieces)

    def part(self, name: str) -> "Fields":
        return Fields(self._get(name, dict), self.where, self._folder)

    def parts(self, name: str) -> list["Fields"]:
        return [Fields(value, self.where, self._folder) for value in self._get(name, list, [])]
