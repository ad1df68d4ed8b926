"""Which steps are valid by construction, from a kernel's text."""

import numpy as np
import pytest

from clspec.capture.reader import read_captures
from clspec.captured import program_library
from clspec.emit.candidates import Candidates, Text
from clspec.model import Assumptions, Copy, Integer, Parameter
from clspec.specialize.loops import innermost_loops
from tests.splice.harness import build
from tests.tune.captures import buffer, forge
from tests.verify.forged import Forged


def load(tmp_path, source):
    root = forge(tmp_path / "capture", source, "k", (1,), (1,), [[0]], [buffer(0, 4)])
    return program_library(read_captures([str(root)]).kinds[0].program)


def traits(tmp_path, source, size=None):
    library = load(tmp_path, source)
    candidates = Candidates(library, library.main)
    return candidates.traits(*candidates.definitions("k"), size)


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
        ("global int count = 0, *saved;", "global float *p", False),
        ("global float (*saved)[4];", "global float *p", False),
        ("float f(global float *a) { static global float *s; s = s ? s : a; return *s; }", "global float *p", False),
        ("static global float *f(global float *a) { return a; }", "global float *p", True),
        ("#define PI M_PI_F\nfloat f(float x) { return 2 * PI * x; }", "global float *p", True),
        ("#define C const\n#define FIXED C restrict", "global float *FIXED *p", False),
        ("", "global float *(global *p)", False),
        ("typedef global float *floats; floats saved[2] = {0};", "global float *p", False),
        ("", "global float *global *p", False),
        ("", "global float *global p[]", False),
        ("", "global float *global (*p)[4]", False),
        ("typedef global float *floats;", "global floats p[2 * 2]", False),
        ("typedef global float *floats;", "global floats (*p)[4]", False),
        ("int at(global int *a, global void *t) { return a[((global int *global *)t)[0] - a]; }", "int p", False),
        ("float f(float a, global float b[], int i) { return a * b[i]; }", "global float (*p)[4]", True),
        ("#define SPACE __global", "SPACE float *SPACE const *p", False),
        ("typedef global float *floats;", "global floats *p", False),
        ("typedef global float *floats; typedef global floats *rows;", "rows p", False),
        ("#define P(type) global type *", "P(float) global *p", False),
        ("struct node { global struct node *next; };", "global struct node *p", False),
        ("typedef global float *floats; struct row { floats values; };", "global struct row *p", False),
        ("struct n { union { int a; float b; } v; global int *at; };", "global struct n *p", False),
        ("struct __attribute__((aligned(16))) n { global int *at; };", "global struct n *p", False),
        ("#define P(T) global T *\ntypedef P(int) ints; struct n { ints at; };", "global struct n *p", False),
        ("typedef global int *a; typedef a b; struct n { b at; };", "global struct n *p", False),
        ("typedef global int *a;\n#define REF a", "global REF *p", False),
        ("#define TYPE(name, all) struct name { all }\nTYPE(n, global int *at;);", "global struct n *p", False),
        ("typedef global int (*rows)[4]; struct n { rows at; };", "global struct n *p", False),
        ("typedef global struct n *next, node; struct n { next at; };", "global struct n *p", False),
        ("#define REAL float\ntypedef struct { REAL x[2 * 2]; } cell;", "global cell *p", True),
        ("struct n { int a; }; struct n twice(struct n x) { x.a *= 2; return x; }", "global struct n *p", True),
    ],
)
def test_restrict_needs_memory_without_pointers(tmp_path, before, parameter, can_restrict):
    found = traits(tmp_path, f"{before}\nkernel void k({parameter}, global int *out) {{ *out = 1; }}")
    assert found.not_restricted == ("" if can_restrict else "it may load a pointer from memory")


@pytest.mark.parametrize(
    ("before", "parameter", "value", "can_restrict"),
    [
        ("", "global ulong *p", "*(global int *)*p", False),
        ("typedef global int *ints;", "global ulong *p", "*(ints)*p", False),
        ("", "global size_t *p", "*(global int *const)*p", False),
        ("struct n { size_t at; };", "global struct n *p", "*(global int *)p->at", False),
        ("", "global uint2 *p", "*(global int *)as_ulong(*p)", False),
        ("", "global uint2 *p", "*(global int *)((size_t)p->y << 32 | p->x)", False),
        ("typedef ulong u; int id() { return get_global_id(0); }", "global u *p", "((global int *)*p)[id()]", False),
        ("", "global uint2 *p", "*(global int *)as_size_t(*p)", False),
        ("", "global uint2 *p", "*(global int *)((size_t)p->y << 8 * sizeof(uint) | p->x)", False),
        ("", "global char *p", "*(global int *)(p + (size_t)4) + *(global int *)&p[8]", True),
        ("", "global ulong *p", "*(__typeof__(out))*p", False),
        ("", "global ulong *p", "*p", True),
        ("", "global char *p", "((global int *)p)[(size_t)2]", True),
    ],
)
def test_restrict_needs_no_cast_of_a_stored_address(tmp_path, before, parameter, value, can_restrict):
    found = traits(tmp_path, f"{before}\nkernel void k({parameter}, global int *out) {{ *out = {value}; }}")
    assert found.not_restricted == ("" if can_restrict else "it may load a pointer from memory")


@pytest.mark.parametrize(
    ("body", "valid"),
    [
        ("*p = get_global_id(0);", (True, True, True)),
        ("atomic_inc(p);", (True, True, True)),
        ("if (p) atomic_inc(p); else (void)atomic_dec(p);", (True, True, True)),
        ("p[1] = atomic_inc(p);", (True, False, False)),
        ("p[1] = (unsigned int)atomic_inc(p);", (True, False, False)),
        ("while (atomic_cmpxchg(p, 0, 1)); p[1]++; atomic_xchg(p, 0);", (False, False, False)),
        ("for (int i = 0; i < 2; i++) atomic_add(p, min(1, (p[1])));", (True, True, True)),
        ("for (int i = 0; atomic_or(p, 0) < get_group_id(0); i++);", (False, False, False)),
        ("p[1] = (__typeof__(*p))atomic_inc(p);", (True, False, False)),
        ("p[1] =\n#if (1)\natomic_inc(p);\n#else\natom_inc(p);\n#endif\n", (True, False, False)),
        ("p[1] =\n#ifdef A\n0;\n#else\natomic_inc(p);\n#endif\n", (True, False, False)),
        ("\n#ifdef A\natom_inc(p);\n#else\natomic_inc(p);\n#endif\natomic_dec(p);", (True, True, True)),
        ("int atom_index = 1; switch (*p) { case 0: atomic_inc(p + atom_index); }", (True, True, True)),
        ("p[1] = *p ? 0 : atomic_inc(p);", (True, False, False)),
        ("if ((p[1] + 1) * 2)\n#if 1\natomic_inc(p);\n#endif\n", (True, True, True)),
        ("int seen = 0; atomic_compare_exchange_strong((global void *)p, &seen, 1);", (True, False, False)),
        ("atomic_dec(p) || (p[1] = 1);", (True, False, False)),
        ("p[1] = ({ atomic_inc(p); });", (True, False, False)),
        ("barrier(CLK_GLOBAL_MEM_FENCE);", (False, False, False)),
    ],
)
def test_cooperating_items_rule_steps_out(tmp_path, body, valid):
    found = traits(tmp_path, f"kernel void k(global int *p) {{ {body} }}")
    assert (not found.not_remapped, not found.not_coarsened, not found.not_restricted) == valid


READER = "#define READER(suffix, value) int read_##suffix(global int *p) { return value; }\n"


@pytest.mark.parametrize(
    ("before", "is_proved"),
    [
        (READER + "READER(i, *p)", True),
        (READER + "READER(i, *p) READER(unused, get_local_id(0))", True),
        ("#ifdef OTHER\n#define read_i(p) unknown(p)\n#else\n#define read_i(p) *p\n#endif", True),
        ("int read_i(global int *p) {\n#if TILE > 1\nbarrier(0);\n#endif\nreturn 1; }", True),
        (READER + "#define PART(a, b) a##b\nREADER(i, PART(get_lo, cal_id)(0))", False),
        (READER + "READER(i, get_global_id(0))", False),
        (READER + "READER(i, (barrier(0), 1))", False),
        (READER + "READER(i, vendors_own(p))", False),
        (READER + "READER(i, (vendors_own)(p))", False),
        (READER + "struct s { volatile int x; };\nREADER(i, ((global struct s *)p)->x)", False),
        (READER + "int (step)(void) { return get_local_id(0); }\nREADER(i, step())", False),
        (READER + "#ifdef cl_khr_subgroups\nREADER(i, get_sub_group_id())\n#else\nREADER(i, 1)\n#endif", False),
        (READER + "#if __OPENCL_C_VERSION__ < 200\nREADER(i, 1)\n#else\nREADER(i, get_local_id(0))\n#endif", False),
        (READER + "#ifndef FLT_MAX\nREADER(i, 1)\n#else\nREADER(i, get_local_id(0))\n#endif", False),
        (READER + "READER(i, 1)\n#define NOTHING\n#define ID get_global_id NOTHING (0)", False),
    ],
)
def test_the_exact_program_shows_what_macros_and_branches_hide(tmp_path, before, is_proved):
    body = "#ifndef ID\n#define ID get_global_id(0)\n#endif\nkernel void k(global int *p) { p[ID] = read_i(p); }"
    found = traits(tmp_path, f"{before}\n{body}")
    assert (found.is_proved, not found.not_remapped, not found.not_restricted) == (is_proved,) * 3
    assert not found.not_copied


@pytest.mark.parametrize(
    ("body", "converges"),
    [
        ("if (x < n) t[x] = 1; SYNC; if (x >= n) return;", True),
        ("if (get_group_id(0) > n || get_global_id(1) > n) return; SYNC;", True),
        ("for (int s = get_local_size(0) / 2; s; s >>= 1) { if (x < s) t[x] += t[x + s]; SYNC; }", True),
        ("for (int i = x; i < n; i += 8) { if (p[i]) break; } for (int i = 0; i < n; i++) SYNC;", True),
        ("do { SYNC; if (n == 3) break; switch (x) { case 1: break; } } while (n--);", True),
        ("if (is_past(n)) return; SYNC;", True),
        ("if (is_past(x)) return; SYNC;", False),
        ("if (is_outside(n)) return; SYNC;", False),
        ("if (x >= n) return; SYNC;", False),
        ("LEAVE_IF(x >= n); SYNC;", False),
        ("if (x < n) { SYNC; }", False),
        ("if (p[0]) SYNC;", False),
        ("if (clamp(n)) SYNC;", False),
        ("x && (SYNC, 1);", False),
        ("for (int i = x; i < n; i += 8) SYNC;", False),
        ("for (int i = 0; i < n; i++) { SYNC; if (x == i) return; }", False),
        ("for (int i = 0; i < n; i++) { SYNC; if (x == i) break; }", False),
        ("for (int i = 0; i < n; i++) { switch (x) { case 1: continue; } SYNC; }", False),
        ("for (int i = 0, j = 0; i < n; i += j + 1) { SYNC; if (x) j++; }", False),
        ("int i = 0; while (i < n) { i++; if (p[x]) break; } if (i) SYNC;", False),
        ("int *q = &n; *q = x; if (n) SYNC;", False),
        ("int2 v = 0; v.y = x; if (v.x + v.y) SYNC;", False),
        ("union { int w; uchar b[4]; } u; vstore4((uchar4)x, 0, u.b); if (u.w) return; SYNC;", False),
        ("n = x; { int n = 0; } if (n) SYNC;", False),
        ("typedef struct { int x, y; } point; if (x) return; SYNC;", False),
        ("p[0] = sizeof(struct { int x; }); if (x) return; SYNC;", False),
        ("struct { int at[2]; int y; } s; vstore2((int2)x, 1, s.at); if (s.y) return; SYNC;", False),
        ("typedef int pair[2]; union { int w; pair a; } u; vstore2((int2)x, 0, u.a); if (u.w) return; SYNC;", False),
        ("if (first(p)) return; SYNC;", False),
        ("int past = 0; vstore2((int2)x, 0, (own)&past); if (past) return; SYNC;", False),
        ("if ((whole)*p) return; SYNC;", False),
        ("if ((n) * (n) & 1) return; SYNC;", True),
        ("if (x) goto end; SYNC; end:;", False),
        ("wait();", False),
        ("\n#ifdef __AMDGCN__\nif (x) return;\n#endif\nSYNC;", False),
    ],
)
def test_a_group_plays_several_only_if_all_of_its_items_reach_each_barrier(tmp_path, body, converges):
    before = "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)\n#define LEAVE_IF(test) if (test) return\n"
    before += "void wait(void) { SYNC; }\nint clamp(int n) { return get_local_id(0); }\n"
    before += "bool is_past(int n) { return get_group_id(0) >= min(n, 9); }\n"
    before += "typedef int whole, *own; typedef global int *ints; int first(ints all) { return *all; }\n"
    before += "bool is_outside(int n) { return clamp(n) > n; }\n"
    kernel = f"kernel void k(global int *p, int n) {{ local int t[64]; int x = get_local_id(0); {body} }}"
    assert (not traits(tmp_path, before + kernel, (64, 1, 1)).not_grouped) == converges


def test_a_macro_that_the_options_take_back_is_not_defined(tmp_path):
    source = "kernel void k(global int *p) {\n#ifndef ALONE\nbarrier(0);\n#endif\n}"
    root = forge(tmp_path / "capture", source, "k", (1,), (1,), [[0]], [buffer(0, 4)])
    program = read_captures([str(root)]).kinds[0].program
    for options, why in (("-D ALONE=1", ""), ("-D ALONE=1 -U ALONE", "it uses barrier")):
        library = program_library(program._replace(options=options))
        assert Candidates(library, library.main).traits(library.kernels[0]).not_remapped == why


@pytest.mark.parametrize(
    ("before", "options"),
    [
        ("#define A\n#ifdef A && B", ""),
        ("#define B 1\n#ifndef A || B", ""),
        ("#define A\n#undef A;\n#ifndef A", ""),
        ("#define A(x) x\n#undef A(x)\n#ifndef A", ""),
        ('#include "once.h"\n#undef MODE\n#define MODE 1\n#include "once.h"\n#if MODE', "-I /app"),
        ("#define N 4u\n#if N - 5 > 0", ""),
        ("#if 0", '-DOTHERWISE="get_local_id(0)"'),
        ("#if 0", '-D"OTHERWISE=get_local_id(0)"'),
    ],
)
def test_the_exact_program_is_read_as_a_compiler_reads_it(tmp_path, before, options):
    helper = f"{before}\nint f(void) {{ return get_local_id(0); }}\n#else\nint f(void) {{ return OTHERWISE; }}\n#endif"
    capture, block = Forged(tmp_path), np.float32([0])
    source = f"{helper}\nkernel void k(global int *p) {{ *p = f(); }}"
    program = capture.program(source, {"/app/once.h": "#pragma once\n#define MODE 0\n"}, options=options)
    root = capture.launch(program, "k", (1,), (1,), (block, block)).write()
    library = program_library(read_captures([str(root)]).kinds[0].program)
    assert not Candidates(library, library.main).traits(library.kernels[0]).is_proved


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
