"""The `__local` analysis, on kernel text."""

import tempfile
from pathlib import Path

import pytest

from clspec.model import Inputs
from clspec.overruns.flow import Doubt
from clspec.overruns.memory import LocalMemory
from clspec.overruns.surroundings import Surroundings
from clspec.pipeline import load
from tests.support import write_tree

HEAD = "__kernel void k(__global float *out, __global const my_t *in, int n) {"
HEADER = """
typedef unsigned int u32;
typedef uchar u8;
enum { FIRST, HALF = 63, ROOM };
__constant int FULL = 2 * 32;
#ifdef WIDE
__constant int UNSURE = 128;
#else
__constant int UNSURE = 64;
#endif
int own(void) { return get_local_id(0); }
int wrapped(int i) { return i & 63; }
int bounded(int i, int n) { if (i >= n) return 0; return i; }
int endless(int i) { return endless(i + 1); }
void put(__local float *p, int i) { p[i] = 1; }
void put_own(__local float p[]) { put(p, own()); }
void put_checked(__local float *p, int i, int n) { if (i < n) p[i] = 1; }
#ifdef WIDE
int either(int i) { return i; }
#else
int either(int i) { return i / 2; }
#endif
"""


def front_end(body, header, defines=()):
    with tempfile.TemporaryDirectory() as directory:
        write_tree(Path(directory), {"k.cl": f'#include "h.h"\n{HEAD}\n{body}\n}}', "h.h": header + "\n"})
        library = load(Inputs((directory,), defines=defines)).library.tree
        definition = library.definitions[library.kernels[0]]
        assert all(source.text for source in library.sources)  # read while the files exist
    given = [define.partition("=")[0] for define in defines]
    around = Surroundings(definition.source, library, given)
    return around.expanded(definition)[0], definition, around


def analyse(body, header=""):
    return LocalMemory(*front_end(body, header))


def doubt(statements, size=(128, 1, 1), declaration="__local float a[64];"):
    body = f"{declaration} int lid = get_local_id(0), gid = get_global_id(0);\n{statements}"
    found = analyse(body, HEADER).overruns([size])
    assert size in found, "the kernel was not parsed"
    return min((overrun.doubt for overrun in found[size]), default=None)


@pytest.mark.parametrize(
    "statements",
    [
        "a[lid] = 1;",
        "out[gid] = a[get_local_id(0)];",
        "a[lid] = gid < n ? out[gid] : 0.0f;",
        "u32 i = lid; a[i] += 1;",
        "if (lid <= 64) a[lid] = 1;",
        "if (lid < 100) a[lid] = 1;",
        "if (lid < 64) a[lid + 1] = 1;",
        "if (lid < 40) a[2 * lid] = 1;",
        "if (lid < 64) out[0] = 1; else a[lid] = 1;",
        "a[lid & 127] = 1;",
        "a[min(lid, 64)] = 1;",
        "for (int t = 0; t < n; t++) { a[lid] = out[t]; barrier(CLK_LOCAL_MEM_FENCE); }",
        "for (int s = get_local_size(0) / 2; s > 0; s >>= 1) if (lid < s) a[lid] += a[lid + s];",
        "if (lid == 0) for (int i = 0; i < get_local_size(0); i += 8) out[0] += a[i];",
        "for (int i = 0; i < n; i++) { if (out[i] > 0) break; } a[lid] = 1;",
        "if (n) out[0] = 1; a[lid] = 1;",
        "atomic_inc(&a[lid]);",
        "float4 v = (float4)(1, 2, 3, 4); v.xy = (float2)(0.5h); vec_t w = (vec_t)(1); a[lid] = v.s0;",
        "__attribute__((opencl_unroll_hint(2))) for (;;) { a[lid] = 1; break; }",
        "#pragma unroll\nfor (int i = 0; i < 2; i++) a[lid / 2 + i] = 1;",
        "a[mad24(lid, 1, 0)] = 1;",
        "a[own()] = 1;",
        "put(a, lid);",
        "put_own(a);",
        "put(a + 1, wrapped(lid));",
        "put_checked(a, lid, 65);",
        "__local float *p = a + lid; *p = 1;",
        "__local float *p = &a[32]; p[lid / 2] = 1;",
        "vstore4((float4)(0), lid / 4, a);",
        "async_work_group_copy(a, out, get_local_size(0), 0);",
        "int2 l = (int2)(get_local_id(0), get_local_id(1)); a[l.x] = 1;",
        "if (lid <= ROOM) a[lid] = 1;",
        "if (lid <= FULL) a[lid] = 1;",
        "a[gid] = 1;",
        "if ((lid & 31) == 0) a[lid / 32 + 61] = 1;",
        "if (lid % 64 == 0) a[lid / 64 + 63] = 1;",
        "a[convert_int(get_local_id(0))] = 1;",
        "async_work_group_strided_copy(a, out, get_local_size(0), 2, 0);",
        "if (lid == 0) for (int i = 0; i < get_local_size(0); i++) out[0] += a[i];",
    ],
)
def test_sure_overruns(statements):
    assert doubt(statements) == Doubt.NONE


@pytest.mark.parametrize(
    "statements",
    [
        "if (lid < 64) a[lid] = 1;",
        "if (lid < n) a[lid] = 1;",
        "if (gid < n && lid < n) a[lid] = 1;",
        "bool inside = lid < 64 && n; if (inside) a[lid] = 1;",
        "if (lid >= 64) return; a[lid] = 1;",
        "if (lid >= n) return; a[lid] = 1;",
        "if (lid >= 64) goto end; a[lid] = 1; end: ;",
        "if (lid >= n) goto end; a[lid] = 1; end: ;",
        "out[0] = lid < 64 ? a[lid] : 0;",
        "out[0] = lid < 64 && a[lid];",
        "out[0] = lid >= n || a[lid];",
        "a[lid & 63] = 1; a[lid % 64] = 2; a[lid / 2] = 3; a[lid >> 1] = 4;",
        "a[min(lid, 63)] = 1; a[clamp(lid, 0, 63)] = 2; a[min(lid, n)] = 3;",
        "a[wrap(lid)] = 1;",
        "lid %= 64; a[lid] = 1;",
        "if (lid > 63) lid = 63; a[lid] = 1;",
        "if (lid > n) lid = n; a[lid] = 1;",
        "while (lid >= 64) lid -= 64; a[lid] = 1;",
        "while (lid >= 64) lid--; a[lid] = 1;",
        "limit(&lid); a[lid] = 1;",
        "int *p = &lid; lid = get_local_id(0); *p = 0; a[lid] = 1;",
        "if (0) a[lid] = 1;",
        "if (get_local_size(0) <= 64) a[lid] = 1;",
        "if (is_small()) a[lid] = 1;",
        "for (int i = lid; i < 64; i += get_local_size(0)) a[i] = 0;",
        "for (int i = lid; i < n; i += get_local_size(0)) a[i] = 0;",
        "for (int i = 0; i < 4; i++) { if (lid >= 64) continue; a[lid] = 1; }",
        "for (int i = 0; i < 4; i++) { if (lid >= n) break; a[lid] = 1; }",
        "for (int i = 0; i < n; i++) { if (i == 7 && lid > 63) return; } a[lid] = 1;",
        "switch (lid / 64) { case 1: return; } a[lid] = 1;",
        "uint i = lid - 64; if (i < 64) a[i] = 1;",
        "if (get_local_id(0) - 64 < 64) a[lid - 64] = 1;",
        "u8 i = lid * 4; a[i / 4] = 1;",
        "{ float a[128]; a[lid] = 1; } a[0] = 1;",
        "{ int lid = 0; a[lid] = 1; }",
        "__local float *end = &a[lid]; out[0] = sizeof(a[lid]);",
        "int2 l; l.x = lid; if (l.x < 64) a[lid] = 1;",
        "a[get_local_id(1)] = 1;",
        "return; a[lid] = 1;",
        "a[wrapped(own())] = 1; a[bounded(lid, n)] = 2; a[bounded(lid, 64)] = 3;",
        "a[endless(lid)] = 1; a[either(lid)] = 2;",
        "put(a, lid / 2); put_checked(a, lid, n); put_checked(a, lid, 64);",
        "__local uchar *p = (__local uchar *)a; p[lid] = 1;",
        "__local float *p = a + lid; p -= lid; *p = 1;",
        "__local float *p = a; if (n) p = other; p[lid] = 1;",
        "vstore4((float4)(0), lid / 8, a); async_work_group_copy(a, out, 64, 0);",
        "int2 l = (int2)(get_local_id(0), get_local_id(1)); a[l.y] = 1; l.x &= 63; a[l.x] = 2;",
        "if (lid < ROOM) a[lid] = 1; if (lid < FULL) a[lid] = 2; if (lid < UNSURE) a[lid] = 3;",
        "if (gid < n) a[gid] = 1;",
        "if (gid < 64) a[lid] = 1;",
        "if (gid % 128 < n) a[lid] = 1; if ((gid & 127) < n) a[lid] = 2;",
        "if (gid - get_group_id(0) * 128 < n) a[lid] = 1;",
        "if ((lid < n) & (gid < n)) a[lid] = 1;",
    ],
)
def test_near_misses(statements):
    assert doubt(statements) is None


@pytest.mark.parametrize("statements", ["if (gid < n) a[lid] = 1;", "if (gid >= n) return; a[lid] = 1;"])
def test_a_test_of_the_range_does_not_bound_the_local_id(statements):
    assert doubt(statements) == Doubt.RANGE


@pytest.mark.parametrize("statements", ["if (out[gid] > 0) a[lid] = 1;", "if (n) a[lid] = 1;"])
def test_overruns_that_depend_on_data_are_not_sure(statements):
    assert doubt(statements) == Doubt.DATA


@pytest.mark.parametrize(
    ("statements", "size", "expected"),
    [
        ("a[get_local_id(1)][lid] = 1;", (16, 16, 1), None),
        ("a[get_local_id(1)][lid] = 1;", (32, 8, 1), Doubt.NONE),
        ("a[get_local_id(1)][lid] = 1;", (8, 32, 1), Doubt.NONE),
        ("a[get_local_id(1) + 1][lid] = 1;", (16, 16, 1), Doubt.NONE),
        ("a[0][lid] = 1;", (256, 1, 1), None),
        ("a[0][lid] = 1;", (257, 1, 1), Doubt.NONE),
    ],
)
def test_two_dimensions(statements, size, expected):
    assert doubt(statements, size, "local float a[16][16];") == expected


@pytest.mark.parametrize(
    ("declarations", "expected"),
    [
        ("__local float a[4 * 8], b[2][3];", 152),
        ("local volatile unsigned long a[10]; local uchar b;", 81),
        ("__local float3 a[2] __attribute__((aligned(16))); __local float *b;", 32),
        ("__local real a[10]; __local pair b[10];", 40 + 120),
        ("__local mystery a[10]; __local int b[UNKNOWN];", 10 + 4),
        ("__local int a[1], unused[1000];", 4),
    ],
)
def test_bytes_are_a_lower_bound(declarations, expected):
    types = """
        #ifdef FP64
        typedef double real;
        #else
        typedef float real;
        #endif
        typedef struct { real x; int y[2]; } pair;"""
    assert analyse(f"{declarations} use(a, b);", types).least_bytes == expected


@pytest.mark.parametrize(
    ("before", "given", "expected"),
    [
        ("#define N 64", (), {}),
        ("#ifndef H\n#define H\n#define N 64\n#endif", (), {}),
        ("#ifndef N\n#define N 64\n#endif", (), {3: "N"}),
        ("#ifndef N\n#define N 64\n#endif", ("N=8",), {}),
        ("#ifdef BIG\n#define M 9\n#else\n#define M 8\n#endif\n#define N (M * M)", (), {3: "BIG"}),
        ("/*\n#ifndef N\n*/\n#define N 64", (), {}),
    ],
)
def test_macros_that_a_build_may_set(before, given, expected):
    _, definition, surroundings = front_end("local int a[N];", before, given)
    assert surroundings.assumed(definition) == expected
