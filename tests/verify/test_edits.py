"""Which text is replayed when OUT was generated from other files than the captured program was built from."""

import os
import shutil
import sys
from typing import NamedTuple

import numpy as np
import pytest

from clspec.capture.reader import read_captures
from clspec.ctext import lex
from clspec.runtime import origins
from clspec.targets.table import Table
from clspec.verify.edits import edits
from clspec.verify.mirror import Mirror
from tests.support import clspec, drivers, run, write_tree
from tests.verify.forged import Forged
from tests.verify.harness import PRELUDE, capture, verify

KERNEL = "kernel void scale(global float *x)\n{\n    int i = get_global_id(0);\n    x[i] = x[i] * GAIN;\n}\n"
TWICE, THRICE = KERNEL.replace("GAIN", "2"), KERNEL.replace("GAIN", "3")
DEFAULT, PREFIX = "#ifndef GAIN\n#define GAIN 1\n#endif\n", "#define GAIN 2\n"
HELPER, CALLER = "float gain(float v) { return v * 2; }\n", KERNEL.replace("x[i] * GAIN", "gain(x[i])")
REWRITTEN = (
    "float weight(size_t at) { return cospi(at / 8.0f); }\n"
    "__attribute__((vec_type_hint(float))) kernel void scale(global float *s) { s[0] *= weight(get_global_id(0)); }\n"
)
INCLUDE = '#include "c.h"\n'


class Case(NamedTuple):
    files: dict[str, str]  # under SRC at the capture
    source: str  # what the program made of them
    edit: dict[str, str] | None = None
    now: str | None = None  # what it would make of them after the edit, if that is other code


def host(*strings):
    return {"main.py": "".join(f"text = text.replace({each!r}, other)\n" for each in strings)}


NAMESAKES = {"a/k.cl": TWICE, "b/k.cl": REWRITTEN} | host("a/k.cl")
CASES = {
    "a joined helper": Case(
        {"common.cl": HELPER, "k.cl": CALLER},
        HELPER + CALLER,
        {"common.cl": HELPER.replace("2", "3")},
        HELPER.replace("2", "3") + CALLER,
    ),
    "joined macros": Case(
        {"gain.cl": PREFIX, "k.cl": KERNEL},
        PREFIX + KERNEL,
        {"gain.cl": "#define GAIN 25\n"},
        "#define GAIN 25\n" + KERNEL,
    ),
    "a shorter number": Case(
        {"gain.cl": "#define GAIN 25\n", "k.cl": KERNEL},
        "#define GAIN 25\n" + KERNEL,
        {"gain.cl": PREFIX},
        PREFIX + KERNEL,
    ),
    "an enum at the top": Case(
        {"k.cl": "enum Gain { GAIN = 2 };\n" + KERNEL},
        "enum Gain { GAIN = 2 };\n" + KERNEL,
        {"k.cl": "enum Gain { GAIN = 3 };\n" + KERNEL},
        "enum Gain { GAIN = 3 };\n" + KERNEL,
    ),
    "a rewritten kernel": Case({"k.cl": TWICE}, TWICE, {"k.cl": REWRITTEN}, REWRITTEN),
    "a line above, under a prefix": Case(
        {"k.cl": DEFAULT + KERNEL} | host(PREFIX),
        PREFIX + DEFAULT + KERNEL,
        {"k.cl": "typedef int index;\n" + DEFAULT + KERNEL},
        PREFIX + "typedef int index;\n" + DEFAULT + KERNEL,
    ),
    "one of two namesakes": Case(NAMESAKES, TWICE, {"a/k.cl": THRICE}, THRICE),
    "the other of two namesakes": Case(NAMESAKES, TWICE, {"b/k.cl": THRICE}),
    "a comment": Case({"k.cl": TWICE}, TWICE, {"k.cl": "// Scales.\n" + TWICE.replace("\n", "\r\n")}),
    "a prefix": Case({"k.cl": DEFAULT + KERNEL} | host(PREFIX), PREFIX + DEFAULT + KERNEL),
    "an unused helper": Case({"a.cl": HELPER, "b.cl": HELPER.replace("2", "3"), "k.cl": CALLER}, HELPER + CALLER),
    "a joined header": Case({"c.h": PREFIX, "k.cl": INCLUDE + KERNEL}, PREFIX + KERNEL),
    "a dropped include": Case({"k.cl": INCLUDE + TWICE}, TWICE),
    "an edit under a dropped include": Case({"k.cl": INCLUDE + TWICE}, TWICE, {"k.cl": INCLUDE + THRICE}, THRICE),
    "a replaced name": Case({"k.cl": KERNEL} | host("GAIN"), TWICE),
    "a format string": Case({"k.cl": KERNEL.replace("{", "{{").replace("}", "}}").replace("GAIN", "{gain}")}, TWICE),
    "a Mako block": Case({"k.cl": TWICE.replace("}", "% if debug:\nx[0] = 0;\n% endif\n}")}, TWICE),
    **{
        f"the blank {blank}": Case({"k.cl": KERNEL.replace("GAIN", blank)}, TWICE)
        for blank in ("${gain}", "$gain", "@GAIN@", "%(gain)d", "%d", "{{ gain }}")
    },
}


def found_edits(directory, case, has_origins, headers=None, started=0):
    write_tree(directory / "src", case.files)
    note, forged = origins.watch(directory / "capture", []), Forged(directory / "capture")
    program = forged.program(case.source, headers, directory=str(directory))
    forged.launch(program, "scale", [1], [1], (np.zeros(1, "f4"), np.ones(1, "f4"))).write()
    if has_origins:
        note()
    write_tree(directory / "src", case.edit or {})
    clspec("gen", "src", "--no-host", "-o", "out", cwd=directory)
    (kind,) = read_captures([str(directory / "capture")]).kinds
    return edits(Mirror(Table(directory / "out")), kind.program, {"scale"}, started)


def replayed(found):
    source = found.program.source
    return lex.significant((found.replaced.get(source.name) or source.read()).decode())


@pytest.mark.parametrize("has_origins", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_the_replayed_text_is_what_the_program_would_build_now(tmp_path, name, has_origins):
    case = CASES[name]
    found = found_edits(tmp_path, case, has_origins)
    assert replayed(found) == lex.significant(case.now or case.source)
    assert ({each.file for each in found.places}, found.doubts) == (set(case.edit if case.now else ()), {})


def test_a_deleted_macro_is_replayed_or_doubted(tmp_path):
    case = Case({"k.cl": PREFIX + DEFAULT + KERNEL}, PREFIX + DEFAULT + KERNEL, {"k.cl": DEFAULT + KERNEL})
    assert replayed(found_edits(tmp_path / "with", case, True)) == lex.significant(DEFAULT + KERNEL)
    (doubt,) = found_edits(tmp_path / "without", case, False).doubts.values()
    assert "defines GAIN" in doubt


def test_origins_show_that_a_rewrite_is_the_programs_own(tmp_path):
    found = found_edits(tmp_path, Case({"k.cl": TWICE}, TWICE.replace("float", "double")), True)
    assert (found.places, found.doubts) == ((), {})


def test_a_dropped_include_is_no_edit_in_a_file_from_before_the_capture(tmp_path):
    case = Case({"k.cl": INCLUDE + TWICE, "c.h": "#define FOR_THE_EDITOR\n"}, TWICE)
    assert found_edits(tmp_path / "before", case, False, started=1 << 40).places == ()
    assert replayed(found_edits(tmp_path / "after", case, False)) == lex.significant(INCLUDE + TWICE)


def test_an_unedited_copy_beside_the_file_hides_no_edit(tmp_path):
    case = Case({"k.cl": TWICE, "backup.cl": TWICE}, TWICE, {"k.cl": THRICE})
    assert replayed(found_edits(tmp_path, case, True)) == lex.significant(THRICE)


@pytest.mark.parametrize("has_origins", [True, False])
def test_an_edited_template_is_doubted(tmp_path, has_origins):
    template = KERNEL.replace("GAIN", "${gain}")
    found = found_edits(
        tmp_path, Case({"k.cl": template}, TWICE, {"k.cl": template.replace("* $", "+ $")}), has_origins
    )
    assert [(where.file, "template" in doubt) for where, doubt in found.doubts.items()] == [("k.cl", True)]


@pytest.mark.parametrize(("path", "files"), [("/old/src/c.h", ["c.h"]), ("/usr/include/library/c.h", [])])
def test_a_header_is_known_by_its_path_however_it_was_rewritten(tmp_path, path, files):
    case = Case({"k.cl": INCLUDE + KERNEL, "c.h": "enum { OTHER, GAIN };\n"}, INCLUDE + KERNEL)
    assert [each.file for each in found_edits(tmp_path, case, False, {path: PREFIX}).places] == files


SCRIPT = 'launch(build(open("src/k.cl").read(), "-I src"), "scale", (8,), (8,), floats(8))\n'


@pytest.fixture(scope="module")
def captured(tmp_path_factory, environment):
    directory = tmp_path_factory.mktemp("edited")
    capture(directory, SCRIPT, environment(drivers.POCL), files={"src/k.cl": PREFIX + DEFAULT + KERNEL})
    return directory


@pytest.fixture
def edit(captured, tmp_path):
    """Generates from files that are older than the capture, and leaves only the capture and OUT."""

    def generate(files):
        shutil.copytree(captured / "capture", tmp_path / "capture")
        for name in files:
            os.utime(write_tree(tmp_path / "src", {name: files[name]}) / name, (0, 0))
        clspec("gen", "src", "capture", "-o", "out", cwd=tmp_path)
        shutil.rmtree(tmp_path / "src")
        return tmp_path

    return generate


def test_an_edit_is_replayed_with_no_src_and_whatever_its_time(edit, pocl_env):
    found = verify("capture", "-b", "out", env=pocl_env, cwd=edit({"k.cl": DEFAULT + KERNEL}), status=1)
    assert found.results == {"scale": "differs"} and "the cause is the edit at k.cl:1" in found.stderr


def test_a_new_header_is_replayed_with_its_own_headers(edit, pocl_env):
    files = {"k.cl": '#include "sub/a.h"\n' + KERNEL, "sub/a.h": '#include "../c.h"\n', "c.h": PREFIX}
    found = verify("capture", "-b", "out", "--strict", env=pocl_env, cwd=edit(files))
    assert (found.results, found.codes) == ({"scale": "identical"}, ["source-edited"])


def test_an_edit_that_does_not_build_fails_with_the_compilers_words(edit, pocl_env):
    found = verify("capture", "-b", "out", env=pocl_env, cwd=edit({"k.cl": KERNEL}), status=1)
    assert found.codes == ["source-unverified"] and "undeclared identifier 'GAIN'" in found.stderr


@pytest.mark.parametrize(("gain", "options", "status"), [("${gain}", [], 1), ("3", ["--as-captured"], 0)])
def test_a_file_that_was_not_replayed_is_not_called_verified(edit, pocl_env, gain, options, status):
    directory = edit({"k.cl": KERNEL.replace("GAIN", gain).replace("int i", "size_t i")})
    shutil.rmtree(directory / "capture/origins")
    verify("capture", "-b", "out", "--strict", *options, env=pocl_env, cwd=directory, status=status)
    printed = clspec("verify", "capture", "-b", "out", "--format", "json", *options, env=pocl_env, cwd=directory)
    assert "Passed, with 1 file not verified." in printed.stderr and "was replayed: k.cl." in printed.stderr
    write_tree(directory, {"v.json": printed.stdout})
    clspec("report", "capture", "--verification", "v.json", "--no-compile", "-o", "r.html", cwd=directory)
    page = (directory / "r.html").read_text()
    assert "1 file not verified" in page and "every kernel is verified" not in page


def test_enable_notes_origins_too_and_only_for_their_owner(tmp_path, pocl_env):
    script = 'import clspec; clspec.enable(capture="capture")\n' + PRELUDE + SCRIPT
    run([sys.executable, "app.py"], pocl_env, write_tree(tmp_path, {"app.py": script, "src/k.cl": TWICE}))
    (kind,) = read_captures([str(tmp_path / "capture")]).kinds
    (origin,) = origins.read_origins(kind.program.source)
    assert origin.path.endswith("src/k.cl") and origin.spans == ((0, len(TWICE) - 1),)
    assert [each.stat().st_mode & 0o777 for each in (tmp_path / "capture").glob("origins/*")] == [0o600]
