"""What a build pays for the host analysis, and what it is told."""

import pytest

from clspec.host import analysis, budget
from clspec.host.solve import runs as run_maker
from clspec.model import Inputs
from clspec.pipeline import load
from clspec.workspace import Workspace
from tests.host.programs import C_HEAD, KERNELS, found
from tests.support import clspec, write_tree

HOST = C_HEAD + 'int idle(int n)\n{\n    return n;\n}\nvoid f(void)\n{\n    run(make("a"), 512);\n}\n'


@pytest.fixture
def analyses(monkeypatch):
    """Gets an item for each analysis that is made."""
    made, facts = [], analysis.Analysis.facts
    monkeypatch.setattr(analysis.Analysis, "facts", lambda self: made.append(self) or facts(self))
    return made


@pytest.mark.parametrize(
    ("old", "new", "is_repeated"),
    [
        ("#include <CL", "// two\n// lines\n#include <CL", False),
        ("    return n;", "    n += abs(n);\n    return n;", False),
        ("512);\n}\n", "512);\n}\nint other(void) { return 1; }\n", False),
        ("    return n;", '    run(make("b"), 64);\n    return n;', True),
        ("512);\n}\n", '512);\n}\nvoid g(void) { run(make("b"), 64); }\n', True),
        ("512", "640", True),
        ('"a"', '"b"', True),
        ("void f(void)", '#define make(x) make("c")\nvoid f(void)', True),
    ],
)
def test_an_edit_repeats_the_analysis_only_if_it_may_matter(tmp_path, monkeypatch, old, new, is_repeated):
    inputs, workspace = Inputs((str(write_tree(tmp_path, {"main.c": HOST, "k.cl": KERNELS})),)), Workspace(1)
    load(inputs, workspace, thorough=False)
    write_tree(tmp_path, {"main.c": HOST.replace(old, new) + "\n" * is_repeated})
    runs, start = [], run_maker.start
    monkeypatch.setattr(run_maker, "start", lambda run: runs.append(run) or start(run))
    launches = load(inputs, workspace, thorough=False).plan.launches
    assert bool(runs) == is_repeated
    assert launches == load(inputs, thorough=False).plan.launches


def test_runs_share_a_state_whatever_their_sizes(tmp_path, analyses):
    source = write_tree(tmp_path / "src", {"main.c": HOST, "k.cl": KERNELS})
    inputs = Inputs((str(source),), state=str(tmp_path / "state"))
    first = load(inputs).plan.launches
    write_tree(source, {"clspec.toml": "[kernels.b]\nsizes = [640]\n"})
    assert load(inputs).plan.launches == first
    assert len(analyses) == 1


@pytest.mark.parametrize(("config", "options"), [("host = false\n", ()), ("", ("--no-host",))])
def test_no_host(tmp_path, config, options):
    files = {"main.c": HOST, "k.cl": KERNELS, "clspec.toml": config + "[kernels.b]\nsizes = [640]\n"}
    clspec("gen", write_tree(tmp_path / "src", files), "-o", tmp_path / "out", *options)
    text = (tmp_path / "out/kernels/k.cl").read_text()
    assert "b_clspec_640x1x1" in text
    assert "a_clspec_512x1x1" not in text


def test_a_build_warns_once_for_one_cause(tmp_path):
    host = "void f(char *s, size_t most) {\nint n = atoi(s);\n" + "".join(f'run(make("{k}"), n);\n' for k in "abc")
    host += 'run(make("d"), fmin(256, atoi(s + 1)));\n}\n'
    source = write_tree(tmp_path / "src", {"main.c": C_HEAD + host, "k.cl": KERNELS})
    errors = clspec("gen", source, "-o", tmp_path / "out").stderr
    assert errors.count("[size-unknown]") == 1
    assert "2 other launches" in errors
    assert clspec("scan", source).stderr.count("[size-unknown]") == 4


def test_with_no_budget_a_wrapper_gets_likely_kernels(tmp_path, monkeypatch):
    monkeypatch.setattr(budget.Budget, "allows", lambda _: False)
    host = "static void go(cl_kernel k) { size_t n = 512; clEnqueueNDRangeKernel(0, k, 1, 0, &n, &n, 0, 0, 0); }\n"
    host += 'cl_kernel held;\nvoid init(void) { held = clCreateKernel(0, "b", 0); }\n'
    host += 'void f(void) { go(clCreateKernel(0, "a", 0)); }\nvoid g(void) { go(held); }\n'
    assert found(tmp_path, {"main.c": host}) == "a?: 512; b?: 512"


def test_a_long_run_serves_every_plan_that_it_covers(tmp_path, analyses):
    long = "int n = 0;\n" + "n = n * 3 + rand();\n" * 300
    source = f"void one(void) {{}}\nvoid two(void) {{}}\nvoid f(void) {{ {long} one(); two(); puts(n); }}\n"
    found(tmp_path, {"main.c": source})
    unit, runs = analyses[0].index.named("main.c"), analyses[0].program.runs
    f, one, two = (unit.find(name)[0] for name in ("f", "one", "two"))
    first = runs.of(f, frozenset({one}))
    assert runs.of(f) is first
    assert two not in first.entered
    assert two in runs.of(f, frozenset({two})).entered
