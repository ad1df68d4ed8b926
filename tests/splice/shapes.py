"""Ways to write a kernel. Each is a directory whose `k.cl` is the program."""

from typing import NamedTuple

BODY = "{ out[get_global_id(0)] = get_local_size(0) * 1000 + get_local_id(0) + __LINE__ * 100000; }"
STORE = "out[get_global_id(0)] = "


class Shape(NamedTuple):
    text: str
    builds: dict = {"": ["f"]}  # noqa: RUF012 - the kernels that each set of options gives
    others: dict = {}  # noqa: RUF012


BOTH = {"": ["f"], "-DA": ["f"]}

SHAPES = {
    "plain": Shape(f"__kernel void f(__global int *out) {BODY}"),
    "name on the next line": Shape(f"kernel void\nf\n(global int *out)\n{BODY}\n"),
    "void before kernel": Shape(f"void kernel f(global int *out) {BODY}\n"),
    "attributes above": Shape(
        "__attribute__((vec_type_hint(int)))\n\n// why\n__attribute__((work_group_size_hint(8, 1, 1)))\n"
        f"kernel void f(global int *out) {BODY}\n"
    ),
    "two on one line": Shape(
        f"kernel void f(global int *out) {BODY}kernel void g(global int *out) {BODY}", {"": ["f", "g"]}
    ),
    "prototype": Shape(f"kernel void f(global int *out);\nkernel void f(global int *out) {BODY}\n"),
    "keyword and parameters in a header": Shape(
        f'#include "defs.h"\nENTRY void f(ARGUMENTS(int)) {BODY}\n',
        others={
            "defs.h": '#ifdef __CUDACC__\n#define ENTRY extern "C" __global__\n#else\n#define ENTRY __kernel\n#endif\n'
            "#define ARGUMENTS(T) global T *out\n"
        },
    ),
    "keyword from an option": Shape(f"KERNEL void f(global int *out) {BODY}\n", {"-DKERNEL=kernel": ["f"]}),
    "name from a macro": Shape(
        "#ifdef A\n#define T one\n#else\n#define T two\n#endif\n#define CAT2(a, b) a##_##b\n"
        f"#define CAT(a, b) CAT2(a, b)\nkernel void CAT(f, T)(global int *out) {BODY}\n",
        {"": ["f_two"], "-DA": ["f_one"]},
    ),
    "name redefined above": Shape(f"#define f f_old\nkernel void f(global int *out) {BODY}\n", {"": ["f_old"]}),
    "keyword and name in one macro": Shape(
        f"#define DECLARE(name) kernel void name\nDECLARE(f)(global int *out) {BODY}\n"
    ),
    "body in a macro": Shape(
        f"#define CODE(T) {{ {STORE}(T)get_local_size(0); }}\nkernel void\nf(global int *out) CODE(int)\n"
        f"kernel void g(global int *out) {BODY}\n",
        {"": ["f", "g"]},
    ),
    "unknown macro after the parameters": Shape(
        f"kernel void f(global int *out) HINT(8) {BODY}\n", {"-DHINT(n)=": ["f"]}
    ),
    "a head in each of two groups": Shape(
        "#ifdef A\nkernel void f(global int *out)\n#endif\n"
        f"#ifndef A\nkernel void f(global uint *out)\n#endif\n{BODY}\n",
        BOTH,
    ),
    "a pragma that must open the body": Shape(
        '#define STRICT _Pragma("OPENCL FP_CONTRACT OFF")\n'
        f"kernel void f(global int *out, local int *tile) {{\n#pragma OPENCL FP_CONTRACT OFF\n{BODY} }}\n"
        f"kernel void g(global int *out, local int *tile) {{ STRICT {BODY} }}\n",
        {"": ["f", "g"]},
    ),
    "keyword from an option and body in a macro": Shape(
        f"#define WORK {{ {STORE}get_local_size(0); }}\nKERNEL void f(global int *out) WORK\n",
        {"-DKERNEL=kernel": ["f"]},
    ),
    "keyword with hints": Shape(f"__kernel_exec(48, int) void f(global int *out) {BODY}\n"),
    "whole head in a macro": Shape(
        "typedef struct { int f_int; } S;\n#define HEAD(name, T) kernel void name##_##T(global T *out)\n"
        f"HEAD(f, int) {{ S s = {{7}}; {STORE}s.f_int + get_local_size(0) + sizeof(__func__); }}\n",
        {"": ["f_int"]},
    ),
    "parameter list in an object macro": Shape(f"#define LIST (global int *out)\nkernel void f LIST {BODY}\n"),
    "head split by if": Shape(
        "#ifdef A\n  kernel __attribute__((vec_type_hint(int)))\n#else\n  kernel\n#endif\n"
        f"void f(global int *out) {BODY}",
        BOTH,
    ),
    "name split by if": Shape(
        f"kernel void\n#ifdef A\nf\n#else\ng\n#endif\n(global int *out) {BODY}\n", {"": ["g"], "-DA": ["f"]}
    ),
    "parameters split by if": Shape(
        f"kernel void f(\n#ifdef A\n global int *out)\n#else\n global uint *out)\n#endif\n{BODY}\n", BOTH
    ),
    "brace opened in both branches": Shape(
        "#ifdef A\nkernel void f(global int *out) { int k = 1;\n#else\nkernel void f(global uint *out) { int k = 2;\n"
        f"#endif\n{STORE}k + __LINE__ * 10 + get_local_size(0); }}\nkernel void g(global int *out) {BODY}\n",
        {"": ["f", "g"], "-DA": ["f", "g"]},
    ),
    "brace opened under two separate ifs": Shape(
        "#ifdef A\nkernel void f(global int *out) {\n#endif\n#ifndef A\nkernel void f(global uint *out) {\n"
        f"#endif\n{STORE}get_local_size(0); }}\nkernel void g(global int *out) {BODY}\n",
        {"": ["f", "g"], "-DA": ["f", "g"]},
    ),
    "a body in each branch": Shape(
        f"kernel void f(global int *out)\n#ifdef A\n{BODY}\n#else\n{{ {STORE}__LINE__; }}\n#endif\n", BOTH
    ),
    "a helper shares the split head": Shape(
        "#ifdef A\nint twice(int x)\n{ return 2 * x; }\nkernel void f(global int *out)\n#else\n#define twice(x) 5\n"
        f"kernel void f(global uint *out)\n#endif\n{{ {STORE}twice(__LINE__); }}\n",
        BOTH,
    ),
    "one in each branch": Shape(
        f"#ifdef A\nkernel void f(global int *out) {BODY}\n#elif B == 'x'\n#else\n"
        f"kernel void f(global int *out)\n{BODY}\n"
        f"#endif\nkernel void g(global int *out) {BODY}\n",
        {"": ["f", "g"], "-DA": ["f", "g"]},
    ),
    "braces under if in the body": Shape(
        f"kernel void f(global int *out) {{\n#ifdef A\nif (out) {{\n#endif\n{STORE}__LINE__;\n#ifdef A\n"
        "}\n#endif\n}\n",
        BOTH,
    ),
    "the body changes macros": Shape(
        f"#define K 1\nkernel void f(global int *out) {{\n{STORE}K;\n#undef K\n#define K 20\n"
        "#ifndef SEEN\n#define SEEN\n"
        f"out[get_global_id(0)] += K;\n#endif\n}}\nkernel void g(global int *out) {{ {STORE}K; }}\n",
        {"": ["f", "g"]},
    ),
    "the body includes a guarded file": Shape(
        f'kernel void f(global int *out) {{\n{STORE}1;\n#include "step.inc"\n}}\n',
        others={"step.inc": "#ifndef STEP\n#define STEP\nout[get_global_id(0)] += get_local_size(0);\n#endif\n"},
    ),
    "the body has a computed include": Shape(
        f'#define K 3\n#define PART "part.txt"\nkernel void f(global int *out) {{\n{STORE}K;\n#include PART\n}}\n',
        others={"part.txt": "#undef K\n#define K 50\nout[get_global_id(0)] += K;\n"},
    ),
    "made by a macro with a helper": Shape(
        "#define MAKE(T) \\\n  T size_##T(void) { return get_local_size(0); } \\\n"
        f"  kernel void f_##T(global T *out) {{ {STORE}size_##T() + __LINE__; }} \\\n"
        f"  kernel void g_##T(global T *out) {{ {STORE}2 * size_##T(); }}\nMAKE(int)\nMAKE(uint)\n"
        f"kernel void h(global int *out) {BODY}\n",
        {"": ["f_int", "g_int", "f_uint", "h"]},
    ),
    "made by a list macro": Shape(
        f"#define EACH(M) M(a) M(b)\n#define ONE(n) kernel void n(global int *out) {BODY}\nEACH(ONE)\n",
        {"": ["a", "b"]},
    ),
    "comments and dead text": Shape(
        "#if 0\nthat's kernel void dead(global int *out) {\n#endif\n// kernel void no(int a) {\n"
        'constant char text[] = "kernel void no(int a) { /*";\n'
        f"kernel /* }} */ void f(global int *out) // {{\n{{ {STORE}'}}' + __LINE__; }}\n"
    ),
    "local memory and a barrier": Shape(
        "kernel void f(global int *out) {\n local int tile[64];\n tile[get_local_id(0)] = get_global_id(0);\n"
        f" barrier(CLK_LOCAL_MEM_FENCE);\n {STORE}tile[get_local_size(0) - 1 - get_local_id(0)];\n}}\n"
    ),
    "local parameters": Shape(
        "kernel void f(global int *out, local char *odd,\n  __local // one\n"
        "  int *restrict tile, volatile local uint *\n"
        " const spare, local int8 *wide) {\n odd[0] = 1; wide[0].s7 = 2; tile[get_local_id(0)] = get_global_id(0);\n"
        f" barrier(CLK_LOCAL_MEM_FENCE);\n {STORE}tile[get_local_size(0) - 1 - get_local_id(0)] + odd[0] + wide[0].s7"
        " + 100 * __LINE__ + 1000 * sizeof *tile;\n}\n"
    ),
    "vector literals and function names": Shape(
        f"kernel void f(global int *out) {{ int4 v = (int4)(1, 2, 3, 4); {STORE}v.x + 10 * v.w + sizeof(__func__)"
        " + sizeof(__FUNCTION__); }\n"
    ),
    "a dimension with a side effect": Shape(
        f"kernel void f(global int *out) {{ uint d = 0; int x = get_local_size(d++); {STORE}x + 100 * d"
        " + 1000 * get_local_size(d + 2); }\n"
    ),
    "the user's own get_local_size": Shape(
        f"#undef get_local_size\n#define get_local_size(d) 7\nkernel void f(global int *out) {BODY}\n"
        f"kernel void g(global int *out) {BODY}\n",
        {"": ["f", "g"]},
    ),
    "a line directive": Shape(f"\n#line 500\n\nkernel void f(global int *out)\n{BODY}\n"),
    "helpers in a header": Shape(
        f'#include "size.h"\nint outer(int k) {{ return k + SIZE; }}\n'
        f"kernel void f(global int *out) {{ {STORE}outer(1); }}\n",
        others={
            "size.h": "#pragma once\nstatic inline int inner(void) { return get_local_size(0); }\n"
            "#define SIZE inner()\n"
        },
    ),
    "overloaded helpers": Shape(
        "__attribute__((overloadable)) int pick(int k) { return get_local_size(0); }\n"
        "__attribute__((overloadable)) int pick(float k) { return 5; }\n"
        f"kernel void f(global int *out) {{ {STORE}pick(1) + 100 * pick(1.0f); }}\n"
    ),
    "a helper defined later": Shape(
        f"int later(void);\nkernel void f(global int *out) {{ {STORE}later(); }}\n"
        "int later(void) { return get_local_size(0); }\n"
    ),
    "a template header": Shape(
        '#define NAME first\n#include "body.h"\n#undef NAME\n#define NAME second\n#include "body.h"\n',
        {"": ["first", "second"]},
        {"body.h": f"kernel void NAME(global int *out) {BODY}\n"},
    ),
    "continuations in comments": Shape(
        f"// C:\\old\\ \t\nkernel void dead(global int *out) {BODY}\n/\\\n* {{ *\\\r\n/\n/\\\n/ {{\n"
        f"kernel void f(global int *out) {{ // \\ \r\n }}\n{BODY}}}\n",
        {"-w": ["f"]},
    ),
    "continuations in literals": Shape(
        'kernel void f(global int *out) {\nconstant char *s = "a\\  \n} // \\\\\n" } /*";\n'
        f"{STORE}s[1] + s[6] + '\\ \n}}' + get_local_size(0); }}\n",
        {"-w": ["f"]},
    ),
    "OpenCL C 1.1": Shape(
        f"kernel void f(global int *out) {BODY}\n", {"-cl-std=CL1.1": ["f"], "-cl-opt-disable": ["f"]}
    ),
}
