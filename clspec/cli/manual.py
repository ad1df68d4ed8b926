"""The catalogue of diagnostics as text, for `clspec explain` and docs/diagnostics.md."""

import textwrap

from clspec.advice import general_fix
from clspec.diagnostics import catalogue

_INTRODUCTION = """\
# Diagnostics

<!-- Generated from clspec/codes/*.toml by: clspec explain --markdown > docs/diagnostics.md -->

Every finding ends in its code, and its `help` line says what to do, with your kernels and paths filled in.
`clspec explain CODE` prints a code's cause and fix. Errors make a command exit 1, and with `--strict` so do warnings.
The table gives each code's usual severity.

To silence a finding, put a comment on its line, or list its code in `clspec.toml`:

```c
clEnqueueNDRangeKernel(queue, fill, 1, NULL, &n, &one, 0, NULL, NULL); // clspec: ignore[wave-waste, status-dropped]
```

```toml
ignore = ["few-groups"]      # everywhere

[kernels."debug_*"]
ignore = ["size-unknown"]    # for these kernels
```
"""


def _gist(cause: str) -> str:
    return textwrap.shorten(cause, 70, placeholder="...")


def index() -> str:
    width = max(map(len, catalogue()))
    return "".join(
        f"{name:{width}}  {code.severity:7}  {_gist(code.cause)}\n" for name, code in sorted(catalogue().items())
    )


def explanation(name: str) -> str:
    code = catalogue()[name]
    return f"{name} ({code.severity})\n\n{code.cause.strip()}\n\nFix: {general_fix(name)}\n"


def markdown() -> str:
    codes = sorted(catalogue().items())
    rows = [
        f"| {severity} | {', '.join(f'`{name}`' for name, code in codes if code.severity == severity)} |\n"
        for severity in ("error", "warning", "note")
    ]
    return "".join([_INTRODUCTION, "\n| Severity | Codes |\n|---|---|\n", *rows])
