"""The models of library functions, methods and types, by name. A model returns None for a call that it does not fit."""

from collections.abc import Callable

from clspec.host.interpreter.state import Interpreter, Invocation
from clspec.host.values import Value

Model = Callable[[Interpreter, Invocation], Value | None]


class Models:
    def __init__(self) -> None:
        self._models: dict[str, list[tuple[Model, int, int]]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._models

    def __call__(self, names: str, least: int = 0, most: int = 1000) -> Callable[[Model], Model]:
        """Registers a model for each of the space-separated names, and for so many arguments."""

        def register(model: Model) -> Model:
            for name in names.split():
                self._models.setdefault(name, []).append((model, least, most))
            return model

        return register

    def apply(self, it: Interpreter, call: Invocation, name: str = "") -> Value | None:
        for model, least, most in self._models.get(name or call.name, ()):
            if least <= len(call.arguments) <= most and (result := model(it, call)):
                return result
        return None


c_function, c_method, c_type = Models(), Models(), Models()
python_function, python_method = Models(), Models()
function, method = Models(), Models()  # of both languages
