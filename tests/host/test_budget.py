"""The work on a tree stays within its budget, and what it leaves out stays open."""

import pytest

from clspec.host import analysis, index
from tests.host.programs import C_HEAD, found, plan, summary

LAUNCH = 'clEnqueueNDRangeKernel(q, make("a"), 1, NULL, &n, &n, 0, NULL, NULL);'


@pytest.fixture
def budgets(monkeypatch):
    """Those of the analyses that a test makes."""
    made, facts = [], analysis.Analysis.facts
    monkeypatch.setattr(analysis.Analysis, "facts", lambda self: made.append(self.budget) or facts(self))
    return made


def test_sites_beyond_the_budget_are_open_and_keep_their_sizes(tmp_path, monkeypatch, budgets):
    monkeypatch.setattr(index, "total_steps", lambda *_: 20_000)
    work = "total += step(total);" * 40
    functions = (f"void f{number}(void) {{ size_t n = 512; {work} {LAUNCH} }}\n" for number in range(200))
    launches = plan(tmp_path, {"main.c": C_HEAD + "int total;\n" + "".join(functions)}).launches
    own = [launch for launch in launches if launch.where.line > C_HEAD.count("\n")]
    assert [(launch.kernel, launch.sizes) for launch in own] == [("a", ((512, 1, 1),))] * 200
    assert 10 < sum(launch.complete for launch in own) < 100
    assert budgets[0].spent < 1.5 * 20_000


def test_nested_loops_over_a_table_are_not_run_again_and_again(tmp_path, budgets):
    loops = "".join(f"for (int {name} = 0; {name} < count; {name}++) {{ rows[{name}].uses++; " for name in "ijklm")
    body = f"{loops} size_t n = 512; {LAUNCH}" + "}" * 5
    text = f"struct Row {{ int uses; }};\nvoid f(struct Row *rows, int count) {{ {body} }}"
    launches = plan(tmp_path, {"main.c": C_HEAD + text}).launches
    assert [launch.sizes for launch in launches if launch.where.line > C_HEAD.count("\n")] == [((512, 1, 1),)]
    assert budgets[0].spent < 20_000


def test_a_loop_that_sets_many_members_and_returns_after_each_stays_within_the_budget(tmp_path, budgets):
    members = "".join(f"int m{number};" for number in range(600))
    body = "".join(f"p->m{number} = get(); if (failed()) return;\n" for number in range(600))
    text = f"struct P {{ {members} }};\nvoid f(struct P *p) {{ size_t n = 512; {LAUNCH} while (more()) {{ {body} }} }}"
    launches = plan(tmp_path, {"main.c": C_HEAD + text}).launches
    assert [launch.sizes for launch in launches if launch.where.line > C_HEAD.count("\n")] == [((512, 1, 1),)]
    assert budgets[0].spent < 100_000


def test_a_macro_that_is_too_large_to_expand_leaves_its_function_open(tmp_path):
    doubling = "".join(f"#define M{level + 1}(x) M{level}(x) M{level}(x)\n" for level in range(30))
    text = f"#define M0(x) n = x;\n{doubling}void f(void) {{ size_t n = 64; M30(512) {LAUNCH} }}"
    launches = plan(tmp_path, {"main.c": C_HEAD + text}).launches
    assert summary(launch for launch in launches if launch.where.line > C_HEAD.count("\n")).startswith("a?:")


def test_files_that_were_shrunk_give_the_same_result(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "_ROOM", 0)
    files = {
        "sizes.h": "#ifndef SIZES\n#define SIZES\n#define GROUP 512\nextern size_t group;\n#endif\n",
        "setup.c": '#include "sizes.h"\nsize_t group = 64;\nvoid setup(void) { group = GROUP; }\n',
        "main.c": '#include "sizes.h"\n' + C_HEAD + 'void f(void) { run(make("a"), group); }\n',
    }
    assert "a: 64 512" in summary(plan(tmp_path, files).launches)


def test_a_file_that_is_edited_after_it_was_shrunk_is_not_read_again(tmp_path, monkeypatch):
    indexes, facts = [], analysis.Analysis.facts
    monkeypatch.setattr(index, "_ROOM", 0)
    monkeypatch.setattr(analysis.Analysis, "facts", lambda self: indexes.append(self.index) or facts(self))
    plan(tmp_path, {"one.c": "int one;\n", "two.c": "int two;\n"})
    one, _ = map(indexes[0].c_unit, ("one.c", "two.c"))
    (tmp_path / "one.c").write_text("long longer;\n")
    with pytest.raises(OSError, match="was edited while it was read"):
        one.find("one")


@pytest.fixture
def opened(monkeypatch):
    """The names of the files that a test's analyses read."""
    names, read = [], analysis._read
    monkeypatch.setattr(analysis, "_read", lambda file, index: names.append(file.name) or read(file, index))
    return names


TOOL = "struct Tool { virtual size_t group() { return 512; } };\n"
USE_TOOL = '#include "tool.h"\n' + C_HEAD + 'void f(Tool *tool) { run(make("a"), tool->group()); }\n'


def library(count, text):
    return {f"ext/part{number}.hpp": text.replace("@", str(number)) for number in range(count)}


def test_a_template_parameter_is_no_alias_of_the_class_of_its_name(tmp_path, opened):
    files = library(300, "struct Part@ { typedef type other@; };\n")
    files["ext/first.hpp"] = "template <class Tool> struct First { typedef Tool type; };\n"
    assert found(tmp_path, files | {"tool.h": TOOL, "main.cpp": USE_TOOL}) == "a: 512"
    assert len(opened) < 10


@pytest.mark.parametrize("part", ["typedef type other@;", "struct Part@ : type {};"])
def test_a_class_with_too_many_aliases_or_heirs_may_have_any_override(tmp_path, opened, part):
    files = library(450, part) | {"tool.h": TOOL + "typedef Tool type;\n", "main.cpp": USE_TOOL}
    assert found(tmp_path, files) == "a?: 512"
    assert len(opened) < 30


def test_a_common_name_is_looked_for_in_sources_and_not_in_every_header(tmp_path, opened):
    files = library(300, "template <class T> struct Part@ { T group; };\n") | {
        "group.cpp": "size_t group() { return 512; }\n",
        "main.cpp": C_HEAD + 'size_t group();\nvoid f() { run(make("a"), group()); }\n',
    }
    assert found(tmp_path, files) == "a: 512"
    assert len(opened) < 10


def test_a_copy_of_boost_is_not_read_but_a_folder_of_that_name_is(tmp_path, opened):
    files = {
        "ext/boost/any.hpp": "// Distributed under the Boost Software License.\nstruct any {};\n",
        "boost/trees.hpp": "// Gradient Boost.\nconst size_t leaves = 512;\n",
        "main.cpp": '#include <boost/any.hpp>\n#include "boost/trees.hpp"\n'
        + C_HEAD
        + 'void f() { run(make("a"), leaves); }\n',
    }
    assert found(tmp_path, files) == "a: 512"
    assert sorted(opened) == ["boost/trees.hpp", "main.cpp"]


def test_a_projects_own_opencl_hpp_is_read_though_it_names_khronos(tmp_path):
    header = "// Wraps the Khronos bindings.\n" + C_HEAD + 'void f() { run(make("a"), 512); }\n'
    assert found(tmp_path, {"opencl.hpp": header}) == "a: 512"


def test_a_common_name_for_the_launch_function_means_it_only_where_it_is_set_or_called_so(tmp_path):
    call = 'size_t n = {}; func(q, make("a"), 1, NULL, &n, &n, 0, NULL, NULL);'.format
    files = library(50, "#define APPLY@(x) func(x)\nint part@(Fn func) { Fn other@ = func; return APPLY@(1); }\n") | {
        "load.cpp": f"{C_HEAD}Launch func;\nvoid load() {{ func = clEnqueueNDRangeKernel; {call(64)} }}\n"
        "int other(Fn func) { return func(1, 2); }\n",
        "use.cpp": f"{C_HEAD}extern Launch func;\nvoid use() {{ {call(512)} }}\n",
    }
    launches = [one for one in plan(tmp_path, files).launches if one.where.line != 4]  # not those of the head
    assert [(one.where.file, one.kernel, one.sizes) for one in launches] == [
        ("load.cpp", "a", ((64, 1, 1),)),
        ("use.cpp", "a", ((512, 1, 1),)),
    ]


def test_a_write_in_a_function_that_the_budget_cuts_short_is_not_lost(tmp_path):
    macros = "#define X4(s) s s s s\n#define WORK X4(X4(X4(note(i + 1, i + 2, i + 3);)))\n"
    loops = "for (int j = 0; j < n; j++) for (int i = 0; i < n; i++)"
    tune = f"void tune(int n) {{ {loops} {{ {'WORK ' * 40} group = 512; }} }}\n"
    text = f'{macros}static size_t group = 64;\n{tune}void f() {{ run(make("a"), group); }}\n'
    assert found(tmp_path, {"main.c": C_HEAD + text}) in ("a: 64 512", "a?: 64 512", "a?: 64")
