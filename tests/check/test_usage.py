"""Command lines that make no sense, and failures that must say why."""

import pytest

from tests.check.projects import PLAIN, host
from tests.support import clspec, write_tree


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gen", "src", "-o", ""], "the path is empty"),
        (["report", "src", "-o", ""], "the path is empty"),
        (["report", "src", "-o", "src"], "is a directory"),
        (["scan", "src", "--json", "--explain", "k"], "not both"),
        (["check", "src", "--target", "W5500", "--device"], "not both"),
    ],
)
def test_bad_usage_writes_nothing(tmp_path, words, message):
    write_tree(tmp_path, {"src/k.cl": PLAIN})
    assert message in clspec(*words, cwd=tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["src", "k.cl"]


def test_explaining_a_kernel_shows_what_fails_the_command(tmp_path):
    write_tree(tmp_path, {"k.cl": PLAIN, "main.c": host("n")})
    assert clspec("scan", tmp_path, "--explain", "k").stderr == ""
    assert "[size-unknown]" in clspec("scan", tmp_path, "--explain", "k", "--strict", status=1).stderr
