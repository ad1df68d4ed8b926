"""A table that says which function handles each kind of node."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., object])


class Handlers(dict[object, Callable[[Any, Any], T]]):
    def register(self, *kinds: object) -> Callable[[F], F]:
        """A decorator for the function that handles these kinds."""

        def add(handler: Any) -> Any:
            self.update(dict.fromkeys(kinds, handler))
            return handler

        return add
