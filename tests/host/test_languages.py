"""Each way to hide a kernel or a size, in a small program. A line `--- name` starts another file of it."""

import re
from pathlib import Path

import pytest

from clspec.host.solve import runs
from tests.host.programs import C_HEAD, CPP_HEAD, PYTHON_HEAD, cases, found

LANGUAGES = {"c": ("main.c", C_HEAD), "cpp": ("main.cpp", CPP_HEAD), "python": ("main.py", PYTHON_HEAD)}
CASES = [
    pytest.param(file, head + source, expected, id=f"{language}: {title}")
    for language, (file, head) in LANGUAGES.items()
    for title, source, expected in cases(Path(__file__).with_name(f"{language}.cases").read_text())
]


@pytest.mark.parametrize("reuses_all_runs", [False, True])
@pytest.mark.parametrize(("file", "source", "expected"), CASES)
def test_case(tmp_path, monkeypatch, file, source, expected, reuses_all_runs):
    if reuses_all_runs:  # as the long runs of real code are
        monkeypatch.setattr(runs, "_LONG_RUN", 0)
    source, *others = re.split(r"(?m)^--- (\S+)\n", source)
    assert found(tmp_path, {file: source} | dict(zip(others[::2], others[1::2], strict=True))) == expected
