"""Which files are read, and files as people save them."""

import json
import os

import pytest

from tests.gen.trees import ALL_517, copies, findings, kernel, names, scan, scan_files
from tests.splice.harness import assert_copies_agree, build, without_copies
from tests.support import WARNINGS, cc, clspec, write_tree

CLEAN = """\
#define ENTRY \\
    __kernel
// NOTE.
#ifdef WIDE
ENTRY void f(global uint *out)
#else
ENTRY void f(global int *out) /* NOTE. */
#endif
{
#define SCALE 1000
    out[get_global_id(0)] = get_local_size(0) + SCALE * __LINE__; // NOTE.
}
"""
SAVED = {
    "clean.cl": CLEAN.encode(),
    "crlf.cl": CLEAN.replace("\n", "\r\n").encode(),
    "cr.cl": CLEAN.replace("\n", "\r").encode(),
    "mixed.cl": CLEAN.replace("\n", "\r\n", 5).encode(),
    "bom.cl": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "latin1.cl": CLEAN.replace("NOTE", "größe\x85\xa0").encode("latin-1"),
    "shift-jis.cl": CLEAN.replace("NOTE", "表示ソース").encode("shift-jis"),
    "utf8.cl": CLEAN.replace("NOTE", "ядро \u2028 🙂").encode(),
    "no-newline.cl": CLEAN.rstrip().encode(),
    "tabs.cl": CLEAN.replace("    ", "\t").replace("#", "\t#\t").replace(" void ", "\tvoid\t").encode(),
    "trailing-spaces.cl": CLEAN.replace("\n", "  \n").encode(),
    "form-feed.cl": CLEAN.replace("#ifdef", "\f#ifdef").encode(),
    "UPPER.CL": CLEAN.encode(),
    "dir ü/my kernel ядро.cl": CLEAN.encode(),
    'a "quoted" ??/ name */%s.cl': CLEAN.encode(),
    os.fsdecode(b"not utf-8 \xe9.cl"): CLEAN.encode(),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved")
    source = write_tree(directory / "src", SAVED | {"clspec.toml": "[kernels.f]\nsizes = [48]"})
    assert clspec("gen", source, "-o", directory / "out").stderr == ""
    return directory / "out"


@pytest.mark.parametrize("name", SAVED, ids=ascii)
def test_a_saved_file_gives_the_clean_files_result(saved, name):
    table = json.loads((saved / "clspec.json").read_text())
    assert [(k["name"], k["line"]) for k in table["kernels"] if k["file"] == name] == [("f", 5)]
    mirrored = (saved / "kernels" / name).read_bytes()
    assert without_copies(mirrored) == SAVED[name]
    if SAVED[name] != SAVED["clean.cl"] or name == "clean.cl":
        assert_copies_agree(build(mirrored, "-w"), ["f"], sizes=(48,))


def test_saved_files_share_one_row_of_a_table_that_compiles(saved):
    assert "#define CLSPEC_TABLE_DEFINITION_COUNT 1\n" in (saved / "clspec.c").read_text("ascii")
    cc(*WARNINGS, "-std=c99", "-fsyntax-only", saved / "clspec.c")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_kernels_in_the_strings_of_saved_host_files(tmp_path, encoding):
    text = kernel("f")
    files = {
        "a.c": "// größe\nconst char *s =\n" + "".join(f'"{line}\\n"\n' for line in text.splitlines()) + ";",
        "b.c": '// größe\nconst char *s = "\\\n' + text.replace("\n", "\\n\\\n") + '";',
        "c.cpp": f'// größe\nauto s = R"(\n{text})";',
        "d.py": f'# coding: {encoding.removesuffix("-sig")} größe\ns = """\n{text}"""',
    }
    document = scan_files(tmp_path, {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})
    assert [(k["file"], k["line"]) for k in document["kernels"]] == [(name, 3) for name in files]


def test_what_cannot_be_read_is_reported_and_passed_over(tmp_path):
    files = {
        f"{encoding}.cl": kernel("f").encode(encoding) for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
    }
    write_tree(tmp_path, files | {"binary.cl": b"\x7fELF\x02\x01\0\0", "empty.cl": "", "sub/good.cl": kernel("good")})
    (tmp_path / "dead.cl").symlink_to("nowhere")
    (tmp_path / "self.cl").symlink_to("self.cl")
    (tmp_path / "sub/loop").symlink_to("..")
    os.mkfifo(tmp_path / "pipe.cl")
    document = scan(tmp_path)
    assert names(document) == ["good"]
    causes = dict.fromkeys(files, "UTF-16") | {"binary.cl": "binary", "pipe.cl": "not a regular file"}
    causes |= {"dead.cl": "leads nowhere", "self.cl": "leads nowhere", "sub/loop": "a directory that holds it"}
    assert findings(document) == [("file-skipped", name, 0) for name in sorted(causes)]
    for finding in document["diagnostics"]:
        assert causes[finding["file"]] in finding["message"]


def test_one_broken_file_does_not_stop_the_rest(tmp_path):
    files = {"a.cl": kernel("before") + "/* open\n" + kernel("lost"), "b.cl": kernel("other"), "clspec.toml": ALL_517}
    document = scan_files(tmp_path, files)
    assert copies(document) == {"before": ["517x1x1"], "other": ["517x1x1"]}
    assert findings(document) == [("source-unparsable", "a.cl", 5)]


def test_control_characters_do_not_reach_the_terminal(tmp_path):
    result = clspec("scan", write_tree(tmp_path, {"a\x1b[31m.cl": kernel("f") + "\x1b[2J /*"}))
    assert "never closed" in result.stderr
    assert "\x1b" not in result.stderr + result.stdout


TREE = ["a.cl", "gpu/b.cl", "gpu/old/c.cl", "old/d.cl", "e.kern", ".git/f.cl", "build/g.cl", "made/h.cl"]


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ([], "abcd"),
        (["--exclude", "old"], "ab"),
        (["--exclude", "/old"], "abc"),
        (["--exclude", "./old"], "abc"),
        (["--include", "."], "abcd"),
        (["--exclude", "gpu\\old\\"], "abd"),
        (["--exclude", "**/old/*.cl"], "ab"),
        (["--include", "gpu", "--exclude", "c.cl"], "b"),
        (["--include", "*.kern", "--include", "./a.cl"], "ae"),
        (["--include", "build"], "g"),
    ],
)
def test_patterns_and_defaults(tmp_path, options, found):
    files = {name: kernel(name.rpartition("/")[2][0]) for name in TREE} | {"made/CMakeCache.txt": ""}
    assert "".join(sorted(names(scan_files(tmp_path, files, *options)))) == found


def test_several_roots_keep_their_files_apart(tmp_path):
    write_tree(tmp_path, {"one/k.cl": kernel("a"), "two/k.cl": kernel("b"), "three/c.txt": kernel("c")})
    document = scan("one", "two", "three/c.txt", "one", cwd=tmp_path)
    assert {k["name"]: k["file"] for k in document["kernels"]} == {"a": "k.cl", "b": "two/k.cl", "c": "c.txt"}


def test_a_file_that_is_included_in_another_case_is_one_file(tmp_path):
    source = write_tree(tmp_path / "src", {"k.cl": '#include "../SRC/tile.h"\n', "tile.h": kernel("f")})
    (tmp_path / "SRC").symlink_to(source)  # as a Windows file system would have it
    document = scan(source)
    assert (names(document), findings(document)) == (["f"], [])
    (tmp_path / "SRC").unlink()
    write_tree(tmp_path, {"SRC/tile.h": kernel("g")})
    assert findings(scan(source)) == [("kernel-outside", "../SRC/tile.h", 1)]
