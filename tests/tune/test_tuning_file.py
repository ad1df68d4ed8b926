"""The tuning file: what is written is read back, and what is wrong in it is named with its line."""

import pytest

from clspec.model import UNROLL_ALL, Assumptions, Copy, InputError, Integer, Location, Parameter, Remap
from clspec.tuning import Result, Tuning, read_tuning, render, tuned_copies

PROGRAM = "0123456789abcdef"
DEVICE = 'Card "Ü" \\ 7'
PARAMETERS = (Parameter("data", "buffer"), Parameter("n", "value"), Parameter("mask$", "value"))
BASE = Assumptions((32, 8, 1), program=PROGRAM, device=DEVICE)
FOLDED = Copy(
    "blur",
    BASE._replace(global_size=(1 << 33, 8, 1), integers=(Integer(1, 4, 512), Integer(2, 8, 2**64 - 1)), disjoint=True),
    Remap((4, 32, 1), (1, 4, 1), True, True),
    64,
    PARAMETERS,
)
GENERAL = Copy("blur", BASE._replace(ranges=((1, 1, 1), (99, 24, 1))), parameters=PARAMETERS)
RANGES = ((33, 8, 1), (33, 8, 1))
TUNING = Tuning(
    DEVICE,
    "1.0",
    (
        Result("blur", PROGRAM, (32, 8, 1), RANGES, "f00d", 12.5, ((FOLDED, 3.25), (GENERAL, 7.0)), "", "12ab"),
        Result("sum", PROGRAM[::-1], None, RANGES, "beef", 4.0, (), "no copy is faster"),
    ),
)
TEXT = render(TUNING).decode()


def read(tmp_path, text):
    (tmp_path / "t.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return read_tuning(str(tmp_path / "t.toml"))


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_round_trip(tmp_path, text):
    tuning = read(tmp_path, text)
    assert tuning._replace(results=tuple(each._replace(where=Location("")) for each in tuning.results)) == TUNING
    assert [TEXT.split("\n")[each.where.line] for each in tuning.results] == ['name = "blur"', 'name = "sum"']


def test_folded_copies_of_any_file_come_first(tmp_path):
    paths = []
    for copy in (GENERAL, FOLDED, GENERAL):
        paths.append(tmp_path / f"{len(paths)}.toml")
        paths[-1].write_bytes(render(TUNING._replace(results=(TUNING.results[0]._replace(copies=((copy, 1),)),))))
    assert [each.copy for each in tuned_copies(map(str, paths))] == [FOLDED, GENERAL]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "has format 2"),
        ('name = "sum"', 'name = "sum(); int x"', "'name' must be a kernel's name"),
        ("unroll = 64", "unrol = 64", "did you mean 'unroll'?"),
        ("unroll = 64", "unroll = -1", "from 0 to 1024"),
        ("group = [4, 32, 1]", "group = [4, 0]", "whole number from 1"),
        ("n = [512, 4]", "m = [512, 4]", "'m' is not a value among"),
        ("n = [512, 4]", "n = [512, 1]", "a value and its size in bytes"),
        ('"value n"', '"value n, int m"', "'parameters' must be"),
        ("time = 7.0", "time = nan", "'time' must be a number"),
        ('size = "none"', 'size = "none', "not valid TOML"),
    ],
)
def test_errors_point_at_their_line(tmp_path, old, new, message):
    with pytest.raises(InputError) as caught:
        read(tmp_path, TEXT.replace(old, new))
    assert message in caught.value.diagnostic.message
    assert old in TEXT.split("\n")[caught.value.diagnostic.where.line - 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_size = 4", "not a tuning file"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT.replace('fingerprint = "beef"\n', ""), "'fingerprint' is missing"),
        (TEXT.replace("group = [4, 32, 1]\n", ""), "'coarsening' needs a 'group'"),
        ("format = 1\ndevice = 'a'\nkernel = 3", "[[kernel]] tables"),
    ],
    ids=range(5),
)
def test_other_files_are_refused(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        read(tmp_path, text)
    assert message in caught.value.diagnostic.message


@pytest.mark.parametrize(
    ("old", "new"),
    [("", ""), ("proved = true", ""), ("group = [32, 8, 1]", "group = [8, 8, 1]"), ('name = "blur"', 'name = "sum"')],
)
def test_what_tune_has_proved_holds_only_for_the_copy_that_it_sealed(tmp_path, old, new):
    sealed = GENERAL._replace(remap=Remap((32, 8, 1), (2, 1, 1), False, True, True), unroll=UNROLL_ALL, is_proved=True)
    text = render(TUNING._replace(results=(TUNING.results[0]._replace(copies=((sealed, 1),)),))).decode()
    if old:
        with pytest.raises(InputError, match="proved and sealed"):
            read(tmp_path, text.replace(old, new))
    else:
        assert read(tmp_path, text).results[0].copies == ((sealed, 1),)
