"""A bad config is refused with its file, line and cause."""

import random
import re

import pytest

from clspec.config import read_config
from clspec.model import Config, InputError
from tests.gen.trees import ALL_517, copies, kernel, scan_files
from tests.support import ROOT, clspec, write_tree

FULL = """\
max_size = 2048
raise_kernel_limit = true
include = ["gpu", "*.kern"]
exclude = ["old"]
ignore = ["kernel-pinned"]

[kernels."reduce*"]  # every one
sizes = [64, 517, [32, 32]]
guard = false
ignore = ["not-guarded"]

[kernels.slow]
skip = true

[programs.main]
files = ["a.cl", "b.cl"]
options = "-D N=4"
"""


def read(directory, content):
    return read_config(write_tree(directory, {"c.toml": content}) / "c.toml", "c.toml", Config())


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("\n[kernels.f\n", 2, "not valid TOML"),
        ("[kernels.f]\nsizes = [1,\n", 2, "not valid TOML"),
        ("[kernels.f]\nsizes = [1]\n[kernels.f]\n", 3, "not valid TOML"),
        ("[kernels.f]\nsizes = [1]\n[kernels.g]\n# sizes = [2]\nsize = [1]\n", 5, "did you mean 'sizes'"),
        ("\ncolour = 1\n", 2, "the keys here are max_size"),
        ("[kernels.f]\nsizes = [1]\n[kernels.g]\nsizes = [0]\n", 4, "from 1 to"),
        ("[kernels.f]\nsizes = [[8, -8]]\n", 2, "not -8"),
        ("[kernels.f]\nsizes = [true]\n", 2, "whole number"),
        ("[kernels.f]\nsizes = [64.0]\n", 2, "whole number"),
        ('[kernels.f]\nsizes = ["32x32"]\n', 2, "whole number"),
        ("[kernels.f]\nsizes = [[1, 2, 3, 4]]\n", 2, "1 to 3 dimensions"),
        ("[kernels.f]\nsizes = [[]]\n", 2, "1 to 3 dimensions"),
        ("[kernels.f]\nsizes = 64\n", 2, "a list such as"),
        ("[kernels]\nf = [64]\n", 2, "must be a table"),
        ('exclude = "old"\n', 1, "a list of strings"),
        ('ignore = ["kernel-skiped"]\n', 1, "did you mean 'kernel-skipped'"),
        ('[programs.p]\noptions = ""\n', 1, "needs a list of 'files'"),
        ("\n# café\n".encode("latin-1"), 2, "save it as UTF-8"),
        (ALL_517.encode("utf-16"), 1, "save it as UTF-8"),
        ("max_size = " + "[" * 5000, 1, "not valid TOML"),
        ("max_size = " + "9" * 5000, 1, "not valid TOML"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, line, cause):
    with pytest.raises(InputError) as caught:
        read(tmp_path, content)
    assert caught.value.diagnostic.where[:2] == ("c.toml", line)
    assert cause in caught.value.diagnostic.message


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    assert read(tmp_path, "\ufeff" + FULL.replace("\n", "\r\n")) == read(tmp_path, FULL)


def test_any_edit_gives_a_config_or_a_message(tmp_path):
    chooser, words = random.Random(1), re.findall(r"\w+|\W", FULL)
    extra = ["0", "-1", "1e9", "{}", "{a = 1}", "[[", "]]", "1979-05-27", '""', "'\\'", "\0", "é", "nan"]
    outcomes = set()
    for _ in range(1500):
        edited = words.copy()
        for _ in range(chooser.randint(1, 2)):
            edited[chooser.randrange(len(edited))] = chooser.choice([*words, *extra, ""])
        try:
            outcomes.add(type(read(tmp_path, "".join(edited))))
        except InputError as error:
            assert 1 <= error.diagnostic.where.line <= "".join(edited).count("\n") + 1
            outcomes.add(InputError)
    assert outcomes == {Config, InputError}


def test_the_option_replaces_the_config_in_src(tmp_path):
    files = {"k.cl": kernel("f"), "clspec.toml": ALL_517, "other.toml": ALL_517.replace("517", "300")}
    assert copies(scan_files(tmp_path, files, "--config", tmp_path / "other.toml")) == {"f": ["300x1x1"]}
    missing = clspec("scan", tmp_path, "--config", "none.toml", status=1)
    assert missing.stderr.startswith("none.toml: error: cannot be read: No such file")


def test_the_manual_shows_valid_configs_and_every_key(tmp_path):
    manual = (ROOT / "docs/config.md").read_text("utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.S)
    assert examples
    for example in examples:
        assert read(tmp_path, example) != Config()
    for key in re.findall(r"^(\w+) =", FULL, re.M):
        assert f"| `{key}` |" in manual
