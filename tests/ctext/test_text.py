"""Options, `#if` nesting, scalar sizes and host literals."""

from pathlib import Path

import pytest

from clspec.ctext import cxx
from clspec.ctext.conditionals import Selection, after
from clspec.ctext.options import Options, build_options, command_options, command_words, defined_macros
from clspec.ctext.scalars import host_size, numeric


def test_build_options_in_each_spelling():
    options = build_options('-D A -DB=2 "-DC=x y" -DS="s" -I "a b" -I"c" -U D -cl-std=CL2.0')
    assert options == Options(("A", "B=2", "C=x y", 'S="s"'), ("a b", "c"), ("-UD", "-cl-std=CL2.0"))
    assert [(macro.name, macro.body) for macro in defined_macros(options.defines[:2])] == [("A", "1"), ("B", "2")]
    assert build_options('-D"C=x y"').defines == ("C=x y",)
    assert options.within("top").directories == (str(Path("top/a b")), str(Path("top/c")))


def test_only_microsofts_compiler_takes_a_slash():
    assert command_options(command_words(r'C:\bin\cl.exe /DN=1 /I "C:\my inc" a.c'))[:2] == (("N=1",), (r"C:\my inc",))
    assert command_options(["cc", "/Data/a.c", "-iquote", "inc"])[:2] == ((), ("inc",))


def test_nesting_passes_over_a_stray_endif():
    branches, seen = (), []
    for offset, keyword in enumerate(["endif", "if", "ifdef", "else", "define", "endif", "elif", "endif"]):
        seen.append(branches := after(branches, keyword, offset))
    inner = ((1, 0), (2, 1))
    assert seen == [(), ((1, 0),), ((1, 0), (2, 0)), inner, inner, ((1, 0),), ((1, 1),), ()]


def test_one_branch_is_taken_and_none_inside_a_dead_one():
    selection, seen = Selection(), []
    for keyword, holds in [("if", 0), ("if", 1), ("else", 1), ("endif", 0), ("elif", 1), ("else", 1), ("endif", 0)]:
        selection.step(keyword, lambda holds=holds: bool(holds))
        seen.append(selection.is_active)
    assert seen == [False, False, False, False, True, False, True]


@pytest.mark.parametrize(
    ("name", "size"),
    [("cl_float3", 16), ("unsigned short", 2), ("uint64_t", 8), ("cl_long", 8), ("long", None), ("mine", None)],
)
def test_host_sizes(name, size):
    assert host_size(name) == size


def test_a_kernels_long_has_eight_bytes():
    assert numeric("ulong2") == (8, 2, True, False)


def test_host_literals_are_masked_whole():
    text = 'f(R"x(")/*)x", 1\'000); // )\ng(\'"\');'
    assert cxx.masked(text).split() == ['f(R"', ",", '1"000);', 'g("', ");"]
