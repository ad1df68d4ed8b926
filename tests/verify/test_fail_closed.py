"""An edit is replayed or doubted, and a project with no edit is neither, wherever the capture is verified."""

import shutil
from typing import NamedTuple

import numpy as np
import pytest

from clspec.capture.reader import read_captures
from clspec.ctext.statements import Code
from clspec.generate import Generation
from clspec.model import Inputs
from clspec.runtime import origins
from clspec.targets.table import Table
from clspec.verify.edits import edits
from clspec.verify.mirror import Mirror
from tests.support import write_tree
from tests.verify.forged import Forged

K = "kernel void scale(global int *x)\n{\n    x[get_global_id(0)] *= GAIN;\n}\n"
TWICE, THRICE = K.replace("GAIN", "2"), K.replace("GAIN", "3")
TWO, THREE, INCLUDE = "#define GAIN 2\n", "#define GAIN 3\n", '#include "c.h"\n'
DEFAULT = "#ifndef GAIN\n#define GAIN 1\n#endif\n"
HELPER, CALLER = "int gain(void) { return 2; }\n", K.replace("GAIN", "gain()")
WRAP = "int wrap(int i, int d) { return i %d; }\n"
GUARDED = '#ifndef C_H\n#define C_H\n#include "d.h"\n#define GAIN (2 * D)\n#endif\n'
TAPS = 'constant int taps[] = {\n#include "taps.inc"\n};\n' + TWICE
OTHER = TWICE.replace("scale", "other")


class Case(NamedTuple):
    """Paths are relative to the project, whose SRC is `src`. A text of None removes the file."""

    files: dict[str, str]
    edit: dict[str, str | None]
    source: str | None = None  # what the program built, if not src/k.cl
    headers: tuple[str, ...] = ()  # those that it included
    options: str = "-I src"
    needs: str = ""  # the edit shows only with "origins", with "src", with "either", or in the "same" checkout


def header(before, after, name="src/c.h", **fields):
    return Case({"src/k.cl": INCLUDE + K, name: before}, {name: after}, headers=(name,), **fields)


def kernel(before, after, **fields):
    return Case({"src/k.cl": before}, {"src/k.cl": after}, **fields)


CASES = {
    "a backslash": kernel(K.replace("GAIN", "'0'"), K.replace("GAIN", r"'\0'")),
    "a blank in a literal": kernel(K.replace("GAIN", 'sizeof "a b"'), K.replace("GAIN", 'sizeof "ab"')),
    "a blank between operators": kernel(K.replace("GAIN", "- -x[0]"), K.replace("GAIN", "--x[0]")),
    "a blank after a macro's name": kernel("#define F(v) 2\n" + TWICE, "#define F (v) 2\n" + TWICE),
    "the end of a directive": kernel("#define A \\\nconstant\n" + TWICE, "#define A\nconstant\n" + TWICE),
    "a name that is not ASCII": kernel(K.replace("GAIN", "α"), K.replace("GAIN", "β")),
    "a deleted #undef": kernel("#undef GAIN\n" + DEFAULT + K, DEFAULT + K, needs="either"),
    "a deleted last kernel": kernel(OTHER + TWICE, OTHER, needs="either"),
    "a deleted #include": header(TWO, TWO, needs="either")._replace(edit={"src/k.cl": K}),
    "a deleted header": header(TWO, None),
    "a header outside SRC": header(TWO, THREE, "include/c.h", options="-I include"),
    "a header that gen never saw": header(TWO, THREE, "lib/c.h", options="-I lib", needs="same"),
    "a deleted header that gen never saw": header(TWO, None, "lib/c.h", options="-I lib", needs="same"),
    "a header like a template": header(TWO + WRAP, WRAP),
    "a hidden header": header(TWO, TWO, "include/c.h", options="-I src -I include")._replace(edit={"src/c.h": THREE}),
    "a header named by a macro": Case(
        {"src/k.cl": "#include CONFIG\n" + K, "src/c.h": TWO}, {"src/c.h": THREE}, headers=("src/c.h",)
    ),
    "a copied list of numbers": Case(
        {"src/k.cl": TAPS, "src/taps.inc": "1, 2", "bin/taps.inc": "1, 2"},
        {"src/taps.inc": "1, 3"},
        headers=("bin/taps.inc",),
        options="-I bin",
    ),
    "a copied header with new names": Case(
        {"src/k.cl": INCLUDE + K, "src/c.h": TWO, "bin/c.h": TWO},
        {"src/c.h": "enum { ZERO, GAIN };\n"},
        headers=("bin/c.h",),
        options="-I bin",
    ),
    "a header that a build step fills in": Case(
        {"src/k.cl": INCLUDE + K, "src/c.h": "#define A\n#define GAIN @G@\n", "bin/c.h": "#define A\n" + TWO},
        {"src/c.h": "#define GAIN @G@\n"},
        headers=("bin/c.h",),
        options="-I bin",
    ),
    "a joined header": Case(
        {"src/k.cl": CALLER, "src/c.h": HELPER}, {"src/c.h": HELPER.replace("2", "3")}, HELPER + CALLER, needs="either"
    ),
    "a joined header of macros": Case(
        {"src/k.cl": K, "src/c.h": TWO, "src/main.c": 'char *name = "src/c.h";'},
        {"src/c.h": THREE},
        TWO + K,
        needs="either",
    ),
    "a joined file outside SRC": Case(
        {"src/k.cl": K, "lib/c.cl": TWO}, {"lib/c.cl": THREE}, TWO + K, needs="same origins"
    ),
    "a deleted joined file": Case({"src/k.cl": K, "src/c.cl": TWO}, {"src/c.cl": None}, TWO + K, needs="src"),
    "a helper among many new ones": Case(
        {"src/k.cl": CALLER, "src/c.cl": HELPER},
        {"src/c.cl": HELPER.replace("2", "3") + WRAP + THREE},
        HELPER + CALLER,
        needs="either",
    ),
    "an inlined #include": Case({"src/k.cl": INCLUDE + K, "src/c.h": TWO}, {"src/k.cl": K}, TWO + K, needs="origins"),
    "an inlined header with an #include": Case(
        {"src/k.cl": INCLUDE + K, "src/c.h": GUARDED, "src/d.h": "#define D 1\n"},
        {"src/c.h": GUARDED.replace("2", "3")},
        GUARDED.replace('#include "d.h"', "#define D 1") + K,
        needs="origins",
    ),
    "a backup": Case({"src/k.cl": TWICE}, {"src/k.cl": THRICE, "src/k_old.cl": TWICE}, needs="either"),
    "a backup in a fresh checkout": Case(
        {"src/k.cl": TWICE, "src/main.c": 'char *name = "k.cl";'},
        {"src/k.cl": THRICE, "src/old/k.cl": TWICE},
        needs="either",
    ),
    "twins that part": Case({"src/k.cl": TWICE, "src/j.cl": TWICE}, {"src/k.cl": THRICE, "src/j.cl": TWO + K}),
    "a renamed file": Case({"src/k.cl": TWICE}, {"src/k.cl": None, "src/j.cl": THRICE}),
    "a copied kernel file": Case({"src/k.cl": TWICE, "bin/k.cl": TWICE}, {"src/k.cl": THRICE}),
    "a file that a build step joins": Case(
        {"src/k.cl": K, "src/c.cl": TWO, "bin/all.cl": TWO + K}, {"src/c.cl": THREE}, TWO + K
    ),
    "a kernel that a macro names": Case(
        {"src/k.cl": INCLUDE + "MAKE(ale, 2)\n", "src/c.h": "#define MAKE(n, v) kernel void sc##n() { v; }\n"},
        {"src/k.cl": INCLUDE + "MAKE(ale, 3)\n"},
        headers=("src/c.h",),
    ),
    "the top of a template": kernel(
        "#undef A\n" + K.replace("GAIN", "${g}"), K.replace("GAIN", "${g}"), source="#undef A\n" + TWICE, needs="either"
    ),
    "a moved header": header(TWO, None, needs="src")._replace(edit={"src/c.h": None, "src/old/c.h": TWO}),
    "a new optional header": Case(
        {"src/k.cl": f'#if __has_include("c.h")\n{INCLUDE}#endif\n{DEFAULT}{K}'}, {"src/c.h": THREE}
    ),
    "a part that another file holds too": Case(
        {"src/k.cl": K, "src/c.cl": TWO, "src/all.cl": TWO + K}, {"src/c.cl": THREE}, TWO + K, needs="origins"
    ),
    "a joined list of numbers": Case(
        {"src/k.cl": TWICE, "src/t.inc": "1, 2"},
        {"src/t.inc": "1, 3"},
        "constant int t[] = {1, 2};" + TWICE,
        needs="origins",
    ),
    "a template whose kernel's name is a blank": kernel(
        TWICE.replace("scale", "${name}"), THRICE.replace("scale", "${name}"), source=TWICE, needs="origins"
    ),
    "a backup of a copied header": Case(
        {"src/k.cl": INCLUDE + K, "src/c.h": TWO, "bin/c.h": TWO},
        {"src/c.h": THREE, "src/old/c.h": TWO},
        headers=("bin/c.h",),
        options="-I bin",
    ),
    "a new remainder": kernel(WRAP.replace("%d", "+ d") + TWICE, WRAP + TWICE),
}
UNEDITED = {
    "variants": Case({"src/k.cl": TWICE, "src/j.cl": THRICE, "src/main.c": 'char *form = "%c.cl";'}, {}),
    "a host header with the prefix's macro": Case(
        {"src/k.cl": K, "src/c.h": "#pragma once\n#define GAIN (1 + 1)\n", "src/main.c": INCLUDE}, {}, TWO + K
    ),
    "a library's header named like the host's": Case(
        {"src/k.cl": "#include LIB\n" + K, "lib/c.h": TWO, "src/host/c.h": HELPER}, {}, headers=("lib/c.h",)
    ),
    "a header of no known kind": Case(
        {"src/k.cl": "#include DATA\n" + K, "src/c.dat": TWO}, {}, headers=("src/c.dat",)
    ),
    "a library's preamble": Case(
        {"src/k.cl": CALLER, "src/main.c": ""}, {}, "#pragma OPENCL FP_CONTRACT OFF\n" + HELPER + CALLER
    ),
    "a library with a src of its own": Case(
        {"src/k.cl": INCLUDE + K, "lib/src/c.h": TWO}, {}, headers=("lib/src/c.h",), needs="origins"
    ),
    "a library's header with the guard of the host's": Case(
        {"src/k.cl": "#include LIB\n" + K, "lib/c.h": "#define C_H\n" + TWO, "src/host/c.h": "#define C_H\n"},
        {},
        headers=("lib/c.h",),
    ),
    "pyopencl's suffix": Case({"src/k.cl": TWICE}, {}, TWICE + "__constant int pyopencl_defeat_cache_1f = 0;"),
}


def generate(project):
    Generation(
        Inputs((str(project / "src"),), include_dirs=(str(project / "include"),), no_host=True, jobs=1),
        str(project / "out"),
    ).write(None)


def prepared(directory, case, has_origins=True, where="same"):
    """The project after the capture, the edit and `gen`: in the `same` checkout, in an `other`, or with only `out`."""
    project = write_tree(directory / "project", case.files)
    note, forged = origins.watch(project / "capture", []), Forged(project / "capture")
    headers = {(project / name).as_posix(): case.files[name] for name in case.headers}
    source = case.source or case.files["src/k.cl"]
    program = forged.program(source, headers, directory=project.as_posix(), options=case.options)
    forged.launch(program, "scale", [1], [1], (np.zeros(1, "i4"), np.ones(1, "i4"))).write()
    if has_origins:
        note()
    if where != "same":
        project = project.rename(directory / "elsewhere")
    for name, text in case.edit.items():
        (project / name).unlink() if text is None else write_tree(project, {name: text})
    generate(project)
    for each in project.iterdir() if where == "out" else ():
        if each.is_dir() and each.name not in ("out", "capture"):
            shutil.rmtree(each)
    return project


def found(project):
    (kind,) = read_captures([str(project / "capture")]).kinds
    return edits(Mirror(Table(project / "out")), kind.program, {"scale"}, 0)


def staged(result, project):
    """The code of each header that is replayed."""
    texts = {each.path: result.replaced.get(each.content.name) or each.content.read() for each in result.program.files}
    return {path.removeprefix(f"{project.as_posix()}/"): text.decode().strip() for path, text in texts.items()}


SETTINGS = [(has_origins, where) for has_origins in (True, False) for where in ("same", "other", "out")]


def can_show(case, has_origins, where):
    met = {"origins": has_origins, "src": where != "out", "same": where == "same"}
    met["either"] = met["origins"] or met["src"]
    return all(met[each] for each in case.needs.split())


@pytest.mark.parametrize("name", CASES)
def test_an_edit_is_replayed_or_doubted(tmp_path, name):
    case = CASES[name]
    for number, setting in enumerate(each for each in SETTINGS if can_show(case, *each)):
        result = found(prepared(tmp_path / str(number), case, *setting))
        assert result.places or result.doubts, setting


@pytest.mark.parametrize("name", CASES | UNEDITED)
def test_a_project_with_no_edit_passes(tmp_path, name):
    case = (CASES | UNEDITED)[name]._replace(edit={})
    for number, setting in enumerate(each for each in SETTINGS if each[0] or can_show(case, *each)):
        result = found(prepared(tmp_path / str(number), case, *setting))
        assert (result.places, result.doubts) == ((), {}), setting


@pytest.mark.parametrize("edit", [THRICE, None])
def test_a_file_that_changed_after_gen_is_doubted(tmp_path, edit):
    project = prepared(tmp_path, Case({"src/k.cl": TWICE, "src/j.cl": OTHER}, {}))
    write_tree(project, {"src/j.cl": "// Only a comment.\n" + OTHER})
    write_tree(project, {"src/k.cl": edit}) if edit else (project / "src/k.cl").unlink()
    assert [(where.file, "clspec gen" in doubt) for where, doubt in found(project).doubts.items()] == [("k.cl", True)]


def test_each_copy_of_a_header_gets_the_edit(tmp_path):
    case = header(TWO, THREE)
    project = prepared(tmp_path, case._replace(files=case.files | {"c.h": TWO}, headers=("c.h", "src/c.h")))
    assert staged(found(project), project) == dict.fromkeys(("c.h", "src/c.h"), THREE.strip())


@pytest.mark.parametrize("old", [TWO, None])
def test_an_include_of_a_namesake_is_staged_at_its_own_path(tmp_path, old):
    before, after = ({"src/k.cl": f'#include "{folder}/c.h"\n' + K} for folder in "ab")
    case = Case(before | {"src/a/c.h": TWO}, after | {"src/a/c.h": old, "src/b/c.h": THREE}, headers=("src/a/c.h",))
    result = found(project := prepared(tmp_path, case))
    assert (staged(result, project)["src/b/c.h"], result.doubts) == (THREE.strip(), {})


@pytest.mark.parametrize("has_origins", [True, False])
def test_a_file_that_is_joined_twice_is_edited_twice(tmp_path, has_origins):
    def joined(text):
        return "".join(f"#define NAME {name}\n{text}" for name in ("scale", "other"))

    before, after = (each.replace("scale", "NAME") + "#undef NAME\n" for each in (TWICE, THRICE))
    case = Case({"src/k.cl": before, "src/main.c": 'char *s = "#define NAME ";'}, {"src/k.cl": after}, joined(before))
    result = found(prepared(tmp_path, case, has_origins))
    assert (Code(result.replaced[result.program.source.name].decode()).joined, result.doubts) == (
        Code(joined(after)).joined,
        {},
    )


def test_an_edit_to_a_file_that_the_program_does_not_load_passes(tmp_path):
    files = {"src/k.cl": HELPER + CALLER, "src/j.cl": HELPER + OTHER, "src/host.h": TWO}
    case = Case(files, {"src/j.cl": HELPER.replace("2", "3") + OTHER, "src/host.h": THREE})
    for number, setting in enumerate(SETTINGS):
        result = found(prepared(tmp_path / str(number), case, *setting))
        assert (result.places, result.doubts) == ((), {}), setting
