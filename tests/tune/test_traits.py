"""Which steps are valid by construction, from a kernel's text."""

import pytest

from clspec.capture.reader import read_captures
from clspec.captured import program_library
from clspec.emit.candidates import Candidates, Text
from clspec.model import Assumptions, Copy, Integer, Parameter
from clspec.specialize.loops import innermost_loops
from tests.splice.harness import build
from tests.tune.captures import buffer, forge


def load(tmp_path, source):
    root = forge(tmp_path / "capture", source, "k", (1,), (1,), [[0]], [buffer(0, 4)])
    return program_library(read_captures([str(root)]).kinds[0].program)


def traits(tmp_path, source):
    library = load(tmp_path, source)
    candidates = Candidates(library, library.main)
    return candidates.traits(*candidates.definitions("k"))


@pytest.mark.parametrize(
    ("before", "parameter", "can_restrict"),
    [
        ("#define N 4\nfloat f(float a, float b, float c) { return a * b * c + a * N * c; }", "global float *p", True),
        ("#define N 4\nstruct cell { float values[N * N]; };", "global struct cell *p", True),
        ("typedef global float *floats;", "floats p", True),
        ("#define P(type) global type *restrict", "P(float) p", True),
        ("constant int table[2 * 2] = {2 * 3}; float f(global float *p);", "global float *p", True),
        ("global float *global saved;", "global float *p", False),
        ("typedef global float *floats; global floats saved = 0;", "global float *p", False),
        ("global float *saved;", "global float *p", False),
        ("typedef global float *floats; floats saved[2] = {0};", "global float *p", False),
        ("", "global float *global *p", False),
        ("#define SPACE __global", "SPACE float *SPACE const *p", False),
        ("typedef global float *floats;", "global floats *p", False),
        ("typedef global float *floats; typedef global floats *rows;", "rows p", False),
        ("#define P(type) global type *", "P(float) global *p", False),
        ("struct node { global struct node *next; };", "global struct node *p", False),
        ("typedef global float *floats; struct row { floats values; };", "global struct row *p", False),
    ],
)
def test_restrict_needs_memory_without_pointers(tmp_path, before, parameter, can_restrict):
    found = traits(tmp_path, f"{before}\nkernel void k({parameter}, global int *out) {{ *out = 1; }}")
    assert found.not_restricted == ("" if can_restrict else "it may load a pointer from memory")


@pytest.mark.parametrize(
    ("body", "valid"),
    [
        ("*p = get_global_id(0);", (True, True, True)),
        ("atomic_inc(p);", (True, True, True)),
        ("if (p) atomic_inc(p); else (void)atomic_dec(p);", (True, True, True)),
        ("p[1] = atomic_inc(p);", (True, False, False)),
        ("p[1] = (unsigned int)atomic_inc(p);", (True, False, False)),
        ("barrier(CLK_GLOBAL_MEM_FENCE);", (False, False, False)),
    ],
)
def test_cooperating_items_rule_steps_out(tmp_path, body, valid):
    found = traits(tmp_path, f"kernel void k(global int *p) {{ {body} }}")
    assert (not found.not_remapped, not found.not_coarsened, not found.not_restricted) == valid


def test_a_helper_that_a_macro_makes_rules_out_steps_whose_proof_the_dispatcher_would_reject(tmp_path):
    helpers = "#define READER(suffix, type) type read_##suffix(global type *p) { return *p; }\nREADER(i, int)\n"
    found = traits(tmp_path, helpers + "kernel void k(global int *p) { p[1] = read_i(p); }")
    assert found.not_remapped == found.not_restricted == "it calls read_i, which is not known"
    assert not found.not_copied


def test_a_parameter_may_have_its_kernels_name(tmp_path):
    library = load(tmp_path, "kernel void k(global int *k, int n) { *k = n; }")
    assumes = Assumptions(integers=(Integer(1, 4, 3),), disjoint=True, program="0")
    copy = Copy("k", assumes, parameters=(Parameter("k", "buffer"), Parameter("n", "value")))
    assert set(build(*Candidates(library, library.main).text(library.kernels[0], [copy]))) == {"k", copy.name}


def test_a_kernel_that_is_cut_short_is_not_copied(tmp_path):
    assert traits(tmp_path, "int x;\nkernel void k(global int *p) { if (p) {").not_copied


@pytest.mark.parametrize(
    ("body", "hinted"),
    [
        ("for (;;) { for (int j = 0; j < 2; j++) (*p)++; }", ["for (int j"]),
        ("while (*p) (*p)--; do { (*p)++; } while (*p < 3);", ["while (*p)", "do { (*p)+"]),
        ("do (*p)++; while ((*p) < 3); while (*p);", ["do (*p)++;"]),
        ("\n#pragma unroll 2\nfor (;;) (*p)++;", []),
    ],
)
def test_only_innermost_loops_with_no_hint_are_unrolled(tmp_path, body, hinted):
    source = f"kernel void k(global int *p) {{ {body} }}"
    library = load(tmp_path, source)
    assert [source[at : at + 10] for at in innermost_loops(library.definitions[library.kernels[0]])] == hinted


def test_other_kernels_are_emptied_unless_they_are_called(tmp_path):
    idle = "kernel void idle(global int *p)\n{\n#define ONE \\\n 1\n#pragma unroll\nfor (;;) *p = 77;\n}\n"
    source = idle + "kernel void called(global int *p) { *p = 88; }\nkernel void k(global int *p) { called(p + ONE); }"
    library = load(tmp_path, source)
    alone = Candidates(library, library.main).alone(library.kernels[-1], Text(source.encode(), "")).source.decode()
    assert alone == source.replace("#pragma unroll\nfor (;;) *p = 77;", "\n")


@pytest.mark.parametrize(("term", "is_copied"), [("1", True), ("get_local_size(0)", False), ("(barrier(0), 1)", False)])
def test_with_no_local_size_only_a_kernel_that_ignores_its_group_is_tuned(tmp_path, term, is_copied):
    """The driver may choose another group for the copy than for the original."""
    library = load(tmp_path, f"kernel void k(global int *p) {{ for (int i = 0; i < 9; i++) p[i] = {term}; }}")
    candidates = Candidates(library, library.main)
    copy = Copy("k", Assumptions(null=True, program="0"), unroll=4)
    assert (copy.suffix.encode() in candidates.text(*candidates.definitions("k"), [copy]).source) == is_copied
