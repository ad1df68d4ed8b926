"""A capture as a SRC, alone and beside a tree."""

import json
import shutil

import pytest

from tests.check.projects import host, tiled
from tests.gen.trees import copies, findings, kernel, names, scan, snapshot
from tests.support import clspec, write_tree
from tests.verify.forged import Forged

COUNTED = kernel("k", "out[0] = __COUNTER__;")  # It cannot be copied.


@pytest.fixture
def forged(tmp_path):
    return Forged(tmp_path / "app.capture")


def launched(forged, source, name="k", local=512, route="original", **fields):
    forged.launch(forged.program(source, **fields), name, [4096], [local], route=route)
    return forged.write()


def checked(*arguments):
    return json.loads(clspec("check", *arguments, "--format", "json", status=None).stdout)


def test_generated_source_gets_copies_and_the_table_holds_none_of_it(forged, tmp_path):
    capture = launched(forged, kernel("k", "out[0] = secret_factor;"), options="-Dsecret_factor=3")
    assert "1 kernel, 1 copy" in clspec("gen", capture, "-o", tmp_path / "out", "--strict").stdout
    (mirror,) = (tmp_path / "out/kernels/captured").glob("*/program.cl")
    assert "_clspec_512x1x1" in mirror.read_text()
    assert "secret_factor" not in (tmp_path / "out/clspec.c").read_text()


def test_each_program_has_its_own_options_and_no_others(forged):
    named = kernel("NAME")
    launched(forged, named, "one", 300, options="-DNAME=one")
    launched(forged, named, "two", 400, options="-D NAME=two")
    capture = launched(forged, named, "NAME", 500)
    assert copies(scan(capture, "-DNAME=given")) == {"one": ["300x1x1"], "two": ["400x1x1"], "NAME": ["500x1x1"]}


def test_each_program_has_its_own_headers_and_the_tree_sees_none(forged, tmp_path):
    source = '#include "name.h"\n' + kernel("NAME")
    launched(forged, source, "one", files={"/a/inc/name.h": "#define NAME one\n"}, options="-I inc", directory="/a")
    capture = launched(forged, source, "two", files={"C:/b/name.h": "#define NAME two\n"}, directory="C:/b")
    tree = write_tree(tmp_path / "src", {"k.cl": kernel("NAME", ""), "name.h": "#define OTHER\n"})
    assert sorted(names(scan(tree, capture))) == ["NAME", "one", "two"]


def test_equal_programs_from_two_places_count_once(forged):
    for top, size in (("/a", 300), ("/b/c", 400)):
        launched(forged, '#include "k.h"\n', local=size, files={f"{top}/k.h": kernel("k")}, directory=top)
    assert [found["sizes"] for found in scan(forged.root)["kernels"]] == [[[300, 1, 1], [400, 1, 1]]]


def test_no_captured_name_leads_out_of_the_mirror(forged, tmp_path):
    files = {"/../../../evil.h": "\n", "C:\\..\\evil.h": "\n"}
    capture = launched(forged, '#include "../x.h"\n' + kernel("k"), files=files, options="-I ../../..", directory="/..")
    before = snapshot(tmp_path)
    clspec("gen", capture, "-o", tmp_path / "a/b/c/out")
    assert all(name.startswith("a/b/c/out/") for name in snapshot(tmp_path).keys() - before.keys())


def test_no_captured_option_makes_the_compiler_write_a_file(forged, tmp_path):
    capture = launched(forged, kernel("k"), options=f"-cl-mad-enable -MD -MF {tmp_path / 'written'}")
    document = checked(capture, "--target", "gfx1012")
    assert [copy["compiled"] for copy in document["copies"]] == [True]
    assert "capture-partial" in [code for code, _, _ in findings(document)]
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"k.cl": "// A comment.\n\n" + COUNTED}, ("k.cl", 3)),
        ({"k.cl": COUNTED.replace("\n", "\r\n")}, ("k.cl", 1)),
        ({"m.cpp": f'int x;\nauto s = R"(\n{COUNTED})";\n'}, ("m.cpp", 3)),
    ],
    ids=["file", "line ends", "string"],
)
def test_a_finding_points_into_the_tree_once(forged, tmp_path, files, place):
    for number in range(2):
        capture = launched(forged, f"#define N {number}\n" * 9 + COUNTED)
    document = scan(write_tree(tmp_path / "src", files), capture)
    assert findings(document) == [("kernel-skipped", *place)]
    assert [(found["file"], found["line"]) for found in document["kernels"]] == [place]


def test_a_finding_in_filled_in_text_points_at_its_template(forged, tmp_path):
    tree = write_tree(tmp_path / "src", {"k.cl": "\n\n" + tiled("$LENGTH")})
    found = checked(tree, launched(forged, tiled(256)))
    assert ("local-overrun", "k.cl", 5) in findings(found)


def test_check_uses_the_real_options(forged, tmp_path):
    text = tiled("N", before="#ifndef N\n#define N 64\n#endif\n#include <extra.h>\n")
    tree = write_tree(tmp_path / "src", {"k.cl": text})
    fields = {"files": {"/opt/inc/extra.h": "\n"}, "directory": "/run"}
    document = checked(tree, launched(forged, text, options="-DN=512 -I/opt/inc", **fields), "--target", "gfx1012")
    assert [(copy["file"], copy["local_bytes"]) for copy in document["copies"]] == [("k.cl", 2048)]
    assert all(each["severity"] == "note" for each in document["diagnostics"])
    document = checked(tree, launched(forged, text, options="-DN=256 -I/opt/inc", **fields))
    assert [(d["severity"], d["file"], d["line"]) for d in document["diagnostics"] if d["code"] == "local-overrun"] == [
        ("error", "k.cl", 7)
    ]


def test_an_observed_launch_stops_warning(forged, tmp_path):
    tree = write_tree(tmp_path / "src", {"k.cl": kernel("k"), "main.c": host("n")})
    clspec("gen", tree, "-o", tmp_path / "out", "--strict", status=1)
    capture = launched(forged, kernel("k"))
    assert "1 observed, 0 not settled" in clspec("gen", tree, capture, "-o", tmp_path / "out", "--strict").stdout
    assert "_clspec_512x1x1" in (tmp_path / "out/kernels/k.cl").read_text()


def test_a_kernel_that_was_edited_since_keeps_its_sizes(forged, tmp_path):
    tree = write_tree(tmp_path / "src", {"k.cl": kernel("k", "out[0] = 2;")})
    document = scan(tree, launched(forged, kernel("k")))
    assert [found["sizes"] for found in document["kernels"]] == [[[512, 1, 1]]] * 2


def test_source_that_held_copies_gets_them_once(forged, tmp_path):
    clspec("gen", launched(Forged(tmp_path / "first"), kernel("k")), "-o", tmp_path / "one")
    (mirror,) = (tmp_path / "one/kernels").rglob("*.cl")
    clspec("gen", launched(forged, mirror.read_text()), "-o", tmp_path / "two")
    assert [path.read_text() for path in (tmp_path / "two/kernels").rglob("*.cl")] == [mirror.read_text()]


def test_a_further_run_is_noticed(forged, tmp_path):
    arguments = ("gen", launched(forged, kernel("k")), "-o", tmp_path / "out")
    assert "1 copy" in clspec(*arguments).stdout
    forged.launch(forged.program(kernel("k")), "k", [4096], [1024]).write("2")
    assert "2 copies" in clspec(*arguments).stdout


def test_the_config_names_profiles_and_captures(forged, tmp_path):
    config = 'profiles = ["runs/a.profile"]\ncaptures = ["../app.capture"]\n'
    profile = "clspec/1 k local=300x1x1 global=300x1x1 run=1 refused=0;\n"
    tree = write_tree(tmp_path / "src", {"clspec.toml": config, "runs/a.profile": profile, "k.cl": kernel("k")})
    first = clspec("gen", tree, "-o", tmp_path / "out")
    assert ("1 copy" in first.stdout, "app.capture: warning" in first.stderr) == (True, True)
    launched(forged, kernel("k"))
    assert "2 copies" in clspec("gen", tree, "-o", tmp_path / "out", "--strict").stdout


def test_strict_fails_on_a_refused_launch_that_no_copy_serves(forged, tmp_path):
    profile = write_tree(tmp_path, {"p": "clspec/1 lost local=512x1x1 global=512x1x1 run=0 refused=1;\n"}) / "p"
    tree = write_tree(tmp_path / "src", {"k.cl": kernel("k")})
    arguments = ("gen", tree, "--profile", profile, "-o", tmp_path / "out", "--strict")
    assert "refused 'lost' at 512x1x1, and no copy serves that" in clspec(*arguments, status=1).stderr
    clspec(*arguments, launched(forged, kernel("lost"), "lost", route="refused"))


@pytest.mark.parametrize(
    "text",
    ["__attribute__((reqd_work_group_size(64, 1, 1))) " + kernel("k"), tiled(1024)],
    ids=["required size", "indivisible"],
)
def test_a_defined_kernel_can_be_unserved_too(forged, text):
    document = scan(launched(forged, text, local=300, route="refused"))
    assert "launch-unserved" in [code for code, _, _ in findings(document)]


def test_compile_builds_each_program_with_its_own_options(forged, tmp_path, driver_env):
    text = '#include "../inc/v.h"\n' + kernel("k", "out[0] = V + W;")
    for value in (1, 2):
        launched(forged, text, files={"/app/inc/v.h": "#define V 1\n"}, options=f"-DW={value}", directory="/app/run")
    tree = write_tree(tmp_path / "src", {"k.cl": text})
    clspec("gen", tree, forged.root, "-o", tmp_path / "out")
    shutil.rmtree(forged.root)
    clspec("compile", tmp_path / "out", "--strict", env=driver_env)
    binaries = json.loads((tmp_path / "out/clspec.json").read_text())["binaries"]
    assert sorted(each["options"][0] for each in binaries) == ["-DW=1", "-DW=2"]
    assert all("k_clspec_512x1x1" in each["kernels"] for each in binaries)


def test_the_report_shows_a_captured_kernel(forged, tmp_path):
    clspec("report", launched(forged, kernel("made_at_run_time"), "made_at_run_time"), "-o", tmp_path / "r.html")
    assert "made_at_run_time_clspec_512x1x1" in (tmp_path / "r.html").read_text()


def test_a_capture_with_no_source_is_a_warning_unless_the_tree_has_it(forged, tmp_path):
    capture = launched(forged, None, step="binary")
    assert "[capture-empty]" in clspec("gen", capture, "-o", tmp_path / "out", "--strict", status=1).stderr
    tree = write_tree(tmp_path / "src", {"k.cl": kernel("k")})
    assert "1 copy; 10 recorded launches;" in clspec("gen", tree, capture, "-o", tmp_path / "out", "--strict").stdout


def test_of_two_files_with_the_kernel_a_finding_points_at_the_one_that_was_loaded(forged, tmp_path):
    tree = write_tree(tmp_path / "src", {"a.cl": kernel("one") + COUNTED, "b.cl": kernel("two") + COUNTED})
    found = scan(tree, launched(forged, "#define PREFIX\n" + kernel("two") + COUNTED))["diagnostics"]
    assert [(each["code"], each["file"]) for each in found] == [("kernel-skipped", "b.cl")]


def test_one_warning_names_every_kernel_that_was_sized_by_its_limit(forged):
    for name in "abc":
        launched(forged, kernel(name), name)
        forged.records[-2]["asked_limit"] = True
    (found,) = scan(forged.write())["diagnostics"]
    assert (found["code"], found["kernel"], found["notes"]) == ("sized-by-limit", "a", ["it did the same for b, c"])


def test_a_folder_with_other_files_stops_run_before_the_program(tmp_path):
    folder = write_tree(tmp_path / "mine", {"notes.txt": ""})
    assert "[capture-occupied]" in clspec("run", "--capture", folder, "--", "touch", folder / "ran", status=1).stderr
    assert [each.name for each in folder.iterdir()] == ["notes.txt"]
