"""Under the cap, a launch that certainly overruns stays refused, and no other is lost."""

from pathlib import Path

import pytest

from tests.dispatcher.conftest import capped, grinding, quick  # noqa: F401
from tests.dispatcher.harness import link
from tests.support import clspec, write_tree

REFUSED, RAN = "-54", "0"


def kernel(length, index="t", guard=""):
    return f"""kernel void k(global int *o, int n, local int *p)
{{
    local int tile[{length}];
    int t = get_local_id(0);
    {guard} tile[{index}] = t;
    barrier(CLK_LOCAL_MEM_FENCE);
    o[t] = tile[0];
}}
"""


DEFAULT = "#ifndef N\n#define N 256\n#endif\n"
CHOICE = "#ifdef BIG\n#define M 1024\n#else\n#define M 256\n#endif\n"
HEADER = """#ifndef H
#define H
typedef int slot;
enum { ROOM = 256 };
slot own(void) { return get_local_id(0); }
#endif
"""
FILES = {
    "plain.cl": kernel(300),
    "fixed.cl": "#define F 256\n" + kernel("F"),
    "default.cl": DEFAULT + kernel("N"),
    "open.cl": kernel("2 * LENGTH"),
    "choice.cl": CHOICE + kernel("M"),
    "data.cl": kernel(256, guard="if (get_global_id(0) < n)"),
    "argument.cl": kernel(1024).replace("o[t] =", "p[2 * t + 1] = o[t] ="),
    "included.cl": '#include "h.h"\n' + kernel("ROOM", "own()"),
    "h.h": HEADER,
    "clspec.toml": "[kernels.k]\nsizes = [512]\n",
}


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("overruns")
    clspec("gen", write_tree(top / "src", FILES), "-o", top / "out")
    link(top / "app", Path(__file__).with_name("launcher.c"), top / "out/clspec.c")
    return top


@pytest.fixture
def statuses(top, quick):  # noqa: F811
    def run(text, *steps, options="", header=HEADER, **env):
        quick.write({"k.cl": text, "h.h": header})
        return quick(top / "app", "k.cl", f"-I{quick.directory} {options}", *steps, **env).lines

    return run


def test_no_size_past_the_array_is_served_listed_or_not(top, quick):  # noqa: F811
    outcome = quick(top / "app", top / "src/plain.cl", "", "300", "301", "512", "1024", "290")
    assert outcome.lines == [RAN, REFUSED, REFUSED, REFUSED, RAN]
    assert "it would overrun its __local memory at line 5" in outcome.stderr


@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        (FILES["default.cl"], "", REFUSED),
        (FILES["default.cl"], "-DN=512", RAN),
        (FILES["default.cl"], "-D N=511", REFUSED),
        (FILES["default.cl"], "-DN=(256+256)", RAN),
        ("#define N 512\n" + FILES["default.cl"], "", RAN),
        (FILES["default.cl"].replace("256", "512"), "", RAN),
        (FILES["open.cl"], "-DLENGTH=128", REFUSED),
        (FILES["open.cl"], "-DLENGTH=256", RAN),
        (FILES["choice.cl"], "", REFUSED),
        (FILES["choice.cl"], "-DBIG", RAN),
        (FILES["choice.cl"].replace("ifdef", "ifndef"), "", RAN),
        ("// Joined.\n#define OTHER 1\n" + FILES["fixed.cl"].replace("\n", "\r\n"), "-DUNRELATED", REFUSED),
        (FILES["fixed.cl"].replace("256", "512"), "", RAN),
        (FILES["fixed.cl"].replace("256\n", "256\n#undef F\n#define F 512\n"), "", RAN),
        (f"#if 0\n{kernel(300)}#endif\n{kernel(512)}", "", RAN),
        (FILES["plain.cl"], "-Dget_local_id(d)=0", RAN),
    ],
)
def test_only_what_is_certain_for_this_build_is_blocked(statuses, text, options, status):
    assert statuses(text, "512", options=options) == [status]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("", "", REFUSED), ("256", "512", RAN), ("int slot", "uchar slot", RAN), ("(0);", "(0) / 2;", RAN)],
)
def test_an_edit_to_a_header_lifts_the_limit(statuses, old, new, status):
    assert statuses(FILES["included.cl"], "512", header=HEADER.replace(old, new)) == [status]


@pytest.mark.parametrize("local", [512, 400], ids=["copy", "variant"])
def test_each_launch_is_judged_by_its_own_arguments(statuses, local):
    steps = [f"{local},{count}" for count in (256, 257, 100, 5000, 256)]
    assert statuses(FILES["data.cl"], *steps) == [RAN, REFUSED, RAN, REFUSED, RAN]
    steps = [f"{local},0,{size}" for size in (8 * local, 8 * local - 1, 8 * local)]
    assert statuses(FILES["argument.cl"], *steps) == [RAN, REFUSED, RAN]


def test_the_mirror_has_the_same_limit(statuses, top):
    mirror = (top / "out/kernels/default.cl").read_text()
    assert "_clspec_512x1x1" in mirror
    assert statuses(mirror, "512") == [REFUSED]
    assert statuses(mirror, "512", options="-DN=512", CLSPEC_ON_DEMAND="never") == [RAN]


def test_a_raised_limit_stops_short_of_an_overrun(statuses):
    assert statuses(FILES["default.cl"], "limit", options="-DN=600", CLSPEC_RAISE_LIMITS=1) == ["512"]
