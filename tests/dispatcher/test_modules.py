"""The dispatcher's modules compile alone, include one way, and add no symbol to the application."""

import re

from scripts.lint_c import include_options
from tests.support import ROOT, WARNINGS, cc, need, run

MODULES = ROOT / "templates/dispatcher"
FOLDERS = ["base", "driver", "source", "compile", "variant", "program", "launch", "observe", "hook"]
SOURCES = sorted(MODULES.glob("*/*.c"))
HEADERS = sorted(MODULES.glob("*/*.h"))


def included(path):
    return re.findall(r'^#include "(\w+/[\w.]+)"', path.read_text(), re.M)


def test_each_file_compiles_alone(tmp_path):
    options = ["-std=c99", *WARNINGS, "-fsyntax-only", *include_options(tmp_path)]
    assert not cc(*options, *SOURCES).stderr
    assert not cc(*options, "-DCLSPEC_LAYER", MODULES / "hook/layer.c").stderr


def test_folders_include_one_way():
    rank = {"generated": FOLDERS.index("source")} | {folder: n for n, folder in enumerate(FOLDERS)}
    upward = [
        (path.name, name)
        for path in SOURCES + HEADERS
        for name in included(path)
        if rank[name.split("/")[0]] > rank[path.parent.name] or not name.endswith(".h")
    ]
    assert upward == []


def test_every_module_is_joined():
    joined = {name for name in included(MODULES / "all.c") if name.endswith(".c")}
    assert joined == {path.relative_to(MODULES).as_posix() for path in SOURCES}


def test_no_header_holds_state():
    assert [
        path.name for path in HEADERS if re.search(r"^(static|extern) (?!const|inline)", path.read_text(), re.M)
    ] == []


def test_only_opencl_and_clspec_h_are_external(dispatcher):
    symbols = run([need("nm"), "--defined-only", "--extern-only", "--format=just-symbols", dispatcher]).stdout.split()
    assert {name for name in symbols if not re.match(r"cl[A-Z]", name)} == {"clspec_sizes", "clspec_prepare"}
