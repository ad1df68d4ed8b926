"""The floor alone: every site stays, with likely kernels and sizes, when no function is run."""

from pathlib import Path

import pytest

from clspec.host.analysis import Analysis
from clspec.host.floor import pairs
from clspec.host.solve.launches import lost
from tests.host.programs import C_HEAD, CPP_HEAD, PYTHON_HEAD, cases, found, plan, summary

HEADS = {"c": C_HEAD, "cpp": CPP_HEAD, "py": PYTHON_HEAD}
CASES = list(cases(Path(__file__).with_name("floor.cases").read_text()))


@pytest.mark.parametrize(("title", "source", "expected"), CASES, ids=[case[0] for case in CASES])
def test_text_alone(tmp_path, monkeypatch, title, source, expected):
    monkeypatch.setattr(Analysis, "_launches", lambda *_: [])
    monkeypatch.setattr(Analysis, "_unreached", lambda _, sites, __: [lost(at, "no budget") for at, *_ in sites if at])
    suffix = title.partition(":")[0]
    launches = plan(tmp_path, {f"main.{suffix}": HEADS[suffix] + source}).launches
    assert summary(one for one in launches if one.kernel) == expected


def test_tabs_and_windows_line_ends(tmp_path, monkeypatch):
    title, source, expected = next(case for case in CASES if case[0] == "py: members, defaults and keywords")
    test_text_alone(tmp_path, monkeypatch, title, source.replace("    ", "\t").replace("\n", "\r\n"), expected)


def test_a_python_site_that_no_run_reaches_stays(tmp_path):
    source = "def f():\n    prg.a(queue, (64,), (64,))\n    raise Stop\n    prg.b(queue, (64,), (32,))\n"
    assert found(tmp_path, {"main.py": PYTHON_HEAD + source}) == "a: 64; b?: 32"


def test_a_macro_sends_the_api_call_through_a_wrapper(tmp_path):
    taken = "cl_command_queue q, cl_kernel k, int d, size_t *o, size_t *g, size_t *l, int n, void *w, void *e"
    files = {
        "timed.c": f"int timed({taken}) {{\n  return clEnqueueNDRangeKernel(q, k, d, o, g, l, n, w, e); }}\n",
        "timed.h": f"int timed({taken});\n#define clEnqueueNDRangeKernel timed\n",
        "main.c": '#include "timed.h"\nint main() { size_t l = 512;\n'
        '  clEnqueueNDRangeKernel(q, clCreateKernel(p, "a", 0), 1, 0, &l, &l, 0, 0, 0); }\n',
    }
    launches = plan(tmp_path, files).launches
    assert {one.where.file: (one.kernel, one.sizes) for one in launches} == dict.fromkeys(
        ("main.c", "timed.c"), ("a", ((512, 1, 1),))
    )


def test_a_macro_stays_open_if_a_function_that_uses_it_was_not_run(tmp_path, monkeypatch):
    launches, first_run = Analysis._launches, Analysis._run_first
    monkeypatch.setattr(Analysis, "_launches", lambda self, holders: launches(self, holders[:-1]))
    monkeypatch.setattr(Analysis, "_run_first", lambda *given: first_run(*given)._replace(damage="no budget"))
    source = "#define GO(n) { size_t l = n; clEnqueueNDRangeKernel(q, k, 1, 0, &l, &l, 0, 0, 0); }\n"
    source += "".join(f'void f{n}() {{ cl_kernel k = clCreateKernel(p, "a", 0); GO({n}) }}\n' for n in (64, 512))
    result = plan(tmp_path, {"main.c": source}).launches
    assert summary(result) == "a?: 64 512"
    assert [one.complete for one in result if one.where.line == 1] == [False]


def test_each_file_keeps_its_own_of_the_kernels_that_one_function_makes(tmp_path):
    names = [f"k{n}" for n in range(9)]
    files = {
        "all.cl": "".join(f"__kernel void {name}(__global int *p) {{ p[0] = 1; }}\n" for name in names),
        "make.h": "struct made { cl_kernel k; };\nstruct made *make(const char *name);\n",
        "make.c": '#include "make.h"\nstruct made *make(const char *name) {\n'
        "  struct made *m = lookup(name); if (m) return m;\n"
        "  m = allocate(); m->k = clCreateKernel(p, name, 0); return m; }\n",
    }
    for name in names:
        files[f"{name}.c"] = (
            f'#include "make.h"\nvoid run_{name}(void) {{ struct made *m = make("{name}"); size_t l = 512;\n'
            "  clEnqueueNDRangeKernel(q, m->k, 1, 0, &l, &l, 0, 0, 0); }\n"
        )
    launches = plan(tmp_path, files).launches
    assert [(one.where.file, one.kernel) for one in launches] == [(f"{name}.c", name) for name in names]


def test_a_call_that_may_launch_any_kernel_gives_way_to_a_clearer_one(tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "MANY_KERNELS", 4)
    source = """void launch(cl::Kernel k, size_t n) { q.enqueueNDRangeKernel(k, cl::NullRange, 4096, n); }
    std::vector<cl::Kernel> all = {cl::Kernel(p, "a"), cl::Kernel(p, "b"), cl::Kernel(p, "c"), cl::Kernel(p, "d")};
    void any(int i) { launch(all[i], 64); }
    void one() { launch(cl::Kernel(p, "a"), 512); }"""
    test_text_alone(tmp_path, monkeypatch, "cpp:", source, "a?: 512; b?: 64; c?: 64; d?: 64")


def test_the_text_names_the_kernel_of_a_call_whose_size_a_run_knows(tmp_path):
    source = """void launch(cl::Kernel k, size_t n) { n *= 2; q.enqueueNDRangeKernel(k, cl::NullRange, 4096, n); }
    void f(Library &own) { launch(own.kernel_a, 32);
      launch(own.kernel_b, 256); }"""
    assert found(tmp_path, {"main.cpp": CPP_HEAD + source}) == "a?: 64; b?: 512"
