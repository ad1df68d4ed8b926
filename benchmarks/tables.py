"""Prints results as Markdown, ready for the docs."""

from collections.abc import Iterable


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, columns: Iterable[str]) -> None:
    columns = list(columns)
    print(f"\n{title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))
