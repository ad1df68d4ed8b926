"""Kernels that a host file holds in several pieces, or in a language that is not analysed."""

import pytest

from clspec.ctext import lex
from clspec.model import Inputs
from clspec.pipeline import load
from tests.support import write_tree

WHOLE = "kernel void k(global int *o) { o[0] = 1; }"


def found(directory, name, text):
    """The line and the significant text of each kernel, and the codes of the findings."""
    project = load(Inputs((str(write_tree(directory, {name: text})),)))
    definitions = [(kernel, project.library.definitions[kernel]) for kernel in project.library.kernels]
    texts = [(k.where.line, lex.significant(each.source.text[slice(*each.span)])) for k, each in definitions]
    return texts, [each.code for each in project.plan.diagnostics]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cpp", '\nauto s = R(kernel void k)+"("+R(global int *o)+") {"+R( o[0] = 1; }\n);'),
        ("a.cpp", "auto s = R(int f() { return 1; }\n)+R(kernel void k(global int *o) { o[0] =)+R(1; });"),
        ("a.c", '\nchar *s = STR(kernel void k) "(global int *o)" STR({ o[0] = 1; });'),
        ("a.cpp", '\nauto s = std::string("kernel void k") + "(global int *o) { o[0] = 1; }";'),
        ("a.cpp", '\nvoid f() { s << "kernel void k(global int *o)" << std::endl << "{ o[0] = 1; }"; }'),
        ("a.rs", f"const S: &str = r#\"\n{WHOLE}\n\"#; fn f<'a>(c: &'a char) {{ let q = '\"'; }}"),
        ("a.rs", f'// A "quote.\nconst S: &str = "{WHOLE}";'),
        ("a.go", f"var s = `\n{WHOLE}`"),
        ("A.java", '\nString s = "kernel void k(global int *o)\\n" +\n "{ o[0] = 1; }";'),
        ("A.java", f'String s = """\n{WHOLE}""";'),
        ("A.cs", f'var s = @"// ""x""\n{WHOLE}";'),
    ],
)
def test_the_text_is_what_the_driver_gets(tmp_path, name, text):
    assert found(tmp_path, name, text) == ([(2, lex.significant(WHOLE))], [])


def test_directives_between_the_pieces_of_a_head(tmp_path):
    text = 'auto s = R(kernel void k)+"("+R(int a\n)+"#ifdef B"+R(\n, int b\n)+"#endif"+R()+") {"+R(});'
    assert found(tmp_path, "a.cpp", text) == ([(1, b"kernelvoidk(inta#ifdefB,intb#endif){}")], [])


@pytest.mark.parametrize(
    "text",
    [
        '"kernel void " + name + "(global int *o) {}"',
        '"__kernel void %s(global int *o) {}"',
        '"kernel void k_" + type + "(global int *o) {}"',
        '"__kernel " ATTRIBUTE " void k(global int *o) {}"',
        '"__kernel void k" PARAMETERS "{}"',
    ],
)
def test_a_head_that_is_completed_at_run_time_is_reported(tmp_path, text):
    assert found(tmp_path, "a.cpp", f"auto s = {text};") == ([], ["kernel-assembled"])


def test_launches_in_another_language_are_reported(tmp_path):
    declared = 'extern "C" { fn clEnqueueNDRangeKernel(q: P) -> i32; }\n'
    assert found(tmp_path, "a.rs", declared) == ([], [])
    assert found(tmp_path, "a.rs", declared + "fn main() { clEnqueueNDRangeKernel(q); }") == ([], ["host-unread"])
