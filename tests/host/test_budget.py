"""The work on a tree stays within its budget, and what it leaves out stays open."""

import pytest

from clspec.host import analysis, index
from tests.host.programs import C_HEAD, plan, summary

LAUNCH = 'clEnqueueNDRangeKernel(q, make("a"), 1, NULL, &n, &n, 0, NULL, NULL);'


@pytest.fixture
def budgets(monkeypatch):
    """Those of the analyses that a test makes."""
    found, facts = [], analysis.Analysis.facts
    monkeypatch.setattr(analysis.Analysis, "facts", lambda self: found.append(self.budget) or facts(self))
    return found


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
