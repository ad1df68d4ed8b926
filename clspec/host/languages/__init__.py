"""What the interpreter does differently for C and C++, and for Python."""

from clspec.host.interpreter.state import Language
from clspec.host.languages.cxx import Cxx
from clspec.host.languages.python import Python

LANGUAGES: dict[str, Language] = {"c": Cxx(), "python": Python()}
