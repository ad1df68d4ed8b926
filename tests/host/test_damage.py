"""Broken and extreme host code gives a result, never a crash."""

import random
import re

import pytest

from tests.host.programs import C_HEAD, found, plan
from tests.host.test_languages import CASES

ROUNDS = 120
_TOKEN = re.compile(r"\w+|\s+|.")


def damaged(seed):
    chooser = random.Random(seed)
    file, source, _ = chooser.choice(CASES).values
    tokens, others = _TOKEN.findall(source), _TOKEN.findall(chooser.choice(CASES).values[1])
    for _ in range(chooser.randint(1, 4)):
        at, start = chooser.randrange(len(tokens)), chooser.randrange(len(others))
        tokens[at : at + chooser.choice([0, 1, 1, 5])] = others[start : start + chooser.choice([0, 1, 1, 8])]
    return file, "".join(tokens)


@pytest.mark.parametrize("first", range(0, 3 * ROUNDS, ROUNDS))
def test_random_edits(tmp_path, first):
    launches = 0
    for seed in range(first, first + ROUNDS):
        file, source = damaged(seed)
        result = plan(tmp_path / str(seed), {file: source})
        assert all(one.complete or one.reason for one in result.launches)
        launches += len(result.launches)
    assert launches > ROUNDS // 2


EXTREMES = {
    "deep parentheses": 'void f(void) { run(make("a"), ' + "(" * 5000 + "64" + ")" * 5000 + "); }",
    "deep blocks": "void f(int m) { " + "if (m) { " * 3000 + 'run(make("a"), m);' + "}" * 3001,
    "many branches": "void f(int *m) { int n = 1; " + "if (*m++) n = n * 3 + 1; " * 300 + 'run(make("a"), n); }',
    "nested loops": "void f(int m) { int n = 1; "
    + "for (int i = 0; i < 200; i++) " * 12
    + '{ n++; run(make("a"), n); } }',
    "a ladder of wrappers": 'void w0(int n) { run(make("a"), n); }\n'
    + "".join(f"void w{i + 1}(int n) {{ w{i}(n + 1); w{i}(n * 2); }}\n" for i in range(20)),
    "mutual recursion": 'void g(int n); void f(int n) { run(make("a"), n); g(n + 1); } void g(int n) { f(n * 2); }',
    "a long table": "const int t[] = {" + "64, " * 2000 + '512}; void f(int i) { run(make("a"), t[i]); }',
    "a macro bomb": "#define M0(x) x + x\n"
    + "".join(f"#define M{i + 1}(x) M{i}(M{i}(x))\n" for i in range(12))
    + 'void f(void) { run(make("a"), M12(1)); }',
    "a cycle of globals": 'int x, y; void s(void) { x = y + 1; y = x + 1; } void f(void) { run(make("a"), x); }',
}


@pytest.mark.parametrize("name", EXTREMES)
def test_a_budget_leaves_the_site_open(tmp_path, name):
    assert "?" in found(tmp_path, {"main.c": C_HEAD + EXTREMES[name]})


LAUNCH = 'size_t n = 512; clEnqueueNDRangeKernel(0, clCreateKernel(0, "a", 0), 1, 0, &n, &n, 0, 0, 0);'


@pytest.mark.parametrize(
    "body", ["if (m) { " * 3000 + LAUNCH + "}" * 3000, "g(&m);" * 50_000 + LAUNCH], ids=["deep", "long"]
)
def test_a_site_beyond_the_budget_is_reported(tmp_path, body):
    result = plan(tmp_path, {"main.c": f"void f(int m) {{ {body} }}"})
    assert [(one.code, one.where.line) for one in result.diagnostics] == [("size-unknown", 1)]
    assert [(one.kernel, one.complete) for one in result.launches] == [("a", False)]
    assert "too long or too deep" in result.launches[0].reason


def test_a_callee_that_is_not_understood_leaves_the_site_open(tmp_path):
    source = "int pick(int m) { switch (m) { case 0: return 64; { case 1: return atoi(0); } } }\n"
    source += 'void f(int m) { run(make("a"), m > 3 ? 128 : pick(m)); }'
    assert found(tmp_path, {"main.c": C_HEAD + source}) == "a?: 64 128"
