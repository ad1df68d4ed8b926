"""The include reader finds every file that the compiler reads, or says that it may not have."""

import random
import re
import subprocess
from pathlib import Path

import pytest

from tests.dispatcher.harness import HERE, SOURCE, added, launch
from tests.support import cc, need, run, write_tree

QUOTE = "#define QUOTE(x) #x\n#define STRING(x) QUOTE(x)\n#define CAT(a, b) a##b\n#define JOIN(a, b) CAT(a, b)\n"
HEADERS = ("a.h", "b.h", "ab.h", "2d.h", "sub/a.h", "sub/b.h", "sub/ab.h", "s p/a.h", "é/a.h", "A.h", "B.h")


@pytest.fixture(scope="module")
def reader(out, tmp_path_factory):
    """Returns, for each text, whether it is complete and the names of the files that were read."""
    tree = write_tree(tmp_path_factory.mktemp("includes"), {f"inc/{name}": "" for name in HEADERS})
    write_tree(
        tree, {"inc/defines.h": '#define LATE "b.h"\n', "inc/next.h": "#include_next <next.h>\n", "more/next.h": ""}
    )
    cc("-fsanitize=address,undefined", "-fno-sanitize-recover", f"-I{out}", HERE / "list_inputs.c", "-o", tree / "list")

    def read(options, *texts):
        write_tree(tree, {f"{n}.cl": text for n, text in enumerate(texts)})
        command = [need("setarch"), "-R", tree / "list", options, *(f"{n}.cl" for n in range(len(texts)))]
        rows = [line.split("\t") for line in run(command, cwd=tree).stdout.splitlines()]
        return [(row[0] == "1", {re.sub("/+", "/", path).removeprefix("inc/") for path in row[1:]}) for row in rows]

    read.tree = tree
    return read


@pytest.mark.parametrize(
    ("text", "options", "files"),
    [
        ("#include M2S(PATH/a.h)", "-D XM2S(x)=#x -D M2S(x)=XM2S(x) -D PATH=sub", {"sub/a.h"}),
        ('#ifdef M\n#define P STRING(M.h)\n#else\n#define P "b.h"\n#endif\n#include P', "-DM=a", {"a.h", "b.h"}),
        ("#include STRING(JOIN(a, SECOND).h)", "-DSECOND=b", {"ab.h"}),
        ("#define S STRING\n#include S(2d.h)", "-Dh=x", {"2d.h"}),
        ("#define ANGLED <DIR/b.h>\n#include ANGLED", "-DDIR=sub", {"sub/b.h"}),
        ("#include STRING(DIR/a.h)", '-D "DIR=s p"', {"s p/a.h"}),
        ("#include STRING(DIR/a.h)", "-DDIR=é", {"é/a.h"}),
        ("#include STRING(sub\\\n/a.h) /* c */", "", {"sub/a.h"}),
        ("#include NAME", '-DNAME="a.h"', {"a.h"}),
        ("#include NAME", '-DNAME=\\"a.h\\"', {"a.h"}),
        ("#include STRING(defines.h)\n#include LATE", "", {"defines.h", "b.h"}),
        ("#ifdef EXTRA\n#include EXTRA\n#endif", "", set()),
        ('#include "a.h" // "b.h"\n#import <b.h>', "", {"a.h", "b.h"}),
        (
            '#if defined(__has_include) && __has_include("a.h")\n#elif __has_include(STRING(b.h))\n#endif',
            "",
            {"a.h", "b.h"},
        ),
        ("#include <next.h>", "-I more", {"next.h", "more/next.h"}),
    ],
)
def test_an_include_is_followed(reader, text, options, files):
    assert reader(f"-I inc {options}", f"{QUOTE}{text}\n") == [(True, files)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("#include STRING(__VENDOR__/a.h)", ""),
        ('#define FIRST(...) __VA_ARGS__\n#ifdef X\n#include FIRST("a.h")\n#endif', ""),
        ('#define HAS(name) __has_include(name)\n#if HAS("a.h")\n#endif', ""),
        ('??=include "a.h"', ""),
        ('%:include "a.h"', ""),
        ('#inc\\\nlude "a.h"', ""),
        ('#embed "a.h"', ""),
        ("#include <next.h>", ""),
        *(("", option) for option in ("-include a.h", "-isystem inc", "@file", "-Wp,-DA", "-Xclang -DA", "-DA='1 2'")),
    ],
)
def test_what_cannot_be_followed_is_incomplete(reader, text, options):
    ((complete, _),) = reader(f"-I inc {options}", f"{QUOTE}{text}\n")
    assert not complete


def random_source(seed):
    choose = random.Random(seed).choice

    def word(depth):
        nested = [f"JOIN({word(depth - 1)}, {word(depth - 1)})", f"F({word(depth - 1)})"] if depth else []
        return choose(["a", "b", "A", "B", "CAT(a, b)", "CAT(A,)", *nested])

    def path():
        return choose(["", "sub/", "D/"]) + word(1) + ".h"

    lines = []
    for name, bodies in (("A", lambda: word(1)), ("B", lambda: word(0)), ("F(x)", lambda: choose(["x", "x##b", "A"]))):
        lines += [f"#if {choose('01')}\n#define {name} {bodies()}\n#else\n#define {name} {bodies()}\n#endif"]
    lines += [f"#define D {choose(['sub', '.'])}", f"#define NAME {choose(['STRING', 'QUOTE'])}({path()})"]
    lines += [choose(["", "#undef A", "#undef B"]), f"#include {choose(['NAME', f'STRING({path()})'])}"]
    return QUOTE + "\n".join(lines) + "\n"


def test_no_file_that_clang_reads_is_missed(reader):
    results = reader("-I inc", *map(random_source, range(300)))
    command = [need("clang-19"), "-x", "c", "-w", "-MM", "-I", "inc", *(f"{n}.cl" for n in range(300))]
    listed = subprocess.run(command, cwd=reader.tree, capture_output=True, text=True, check=False).stdout
    read = {int(n): Path(name).as_posix() for n, name in re.findall(r"^(\d+)\.o: \S+ inc/(\S+)", listed, re.M)}
    assert len(read) > 100
    assert [
        n for n, name in read.items() if not results[n][0] or name not in {Path(f).as_posix() for f in results[n][1]}
    ] == []


def attempt(runner, app, options="-I inc", *steps, **env):
    return runner(app, "load=k.cl", f"build={options}", "kernel=group", *steps, *launch(300), **env).lines


def test_a_cached_variant_follows_a_computed_include(quick, app):
    text = f'{QUOTE}#ifdef M\n#define P STRING(M.h)\n#else\n#define P "none.h"\n#endif\n#include P\n{SOURCE}'
    for bias in (1, 2):
        quick.write({"k.cl": text, "inc/none.h": "", "inc/heat.h": f"#define BIAS {bias}\n"})
        assert attempt(quick, app, "-I inc -DM=heat") == added(300, bias=bias)


def test_a_cached_variant_follows_whether_a_file_exists(quick, app):
    quick.write({"k.cl": f'#if __has_include("flag.h")\n#define BIAS 5\n#endif\n{SOURCE}', "inc/other.h": ""})
    assert attempt(quick, app) == added(300)
    assert attempt(quick, app, "-I inc", "write=inc/flag.h:", CLSPEC_CACHE_DIR="off") == ["-54"]
    assert attempt(quick, app) == added(300, bias=5)


@pytest.mark.driver("pocl", "amd")
def test_a_cached_variant_follows_the_drivers_own_options(capped, driver, app):
    variable = "AMD_OCL_BUILD_OPTIONS_APPEND" if driver.name == "amd" else "POCL_EXTRA_BUILD_FLAGS"
    for bias in (1, 2):
        capped.write({"k.cl": f'#ifdef MORE\n#include "v.h"\n#endif\n{SOURCE}', "own/v.h": f"#define BIAS {bias}\n"})
        assert attempt(capped, app, "", **{variable: "-DMORE -I own"}) == added(300, bias=bias)


@pytest.mark.driver("amd")
def test_a_cached_variant_follows_cpath(capped, app):
    for bias in (1, 2):
        capped.write({"k.cl": f'#if 1\n#include "v.h"\n#endif\n{SOURCE}', "own/v.h": f"#define BIAS {bias}\n"})
        assert attempt(capped, app, "", CPATH=capped.directory / "own") == added(300, bias=bias)


def test_after_a_move_a_variant_has_its_originals_header_or_is_not_built(capped, driver, app):
    capped.write({"k.cl": f'#include "v.h"\n{SOURCE}', "v.h": "#define BIAS 1\n", "inc/v.h": "#define BIAS 3\n"})
    original, variant = attempt(capped, app, "-I inc", "cd=/", "launch=150/600")
    assert variant == ("303*600" if driver.name == "amd" else "-54")
    assert original in ("153*600", "151*600")


@pytest.mark.driver("pocl")
def test_after_a_move_the_old_working_directory_is_still_searched(capped, app):
    capped.write({"k.cl": f'#include "v.h"\n{SOURCE}', "v.h": "#define BIAS 1\n", "other/v.h": "#define BIAS 2\n"})
    assert attempt(capped, app, "", "cd=other") == ["-54"]
    assert attempt(capped, app, "", "cd=/") == added(300, bias=1)
