"""The dispatcher's parsers on seeded mutations, under the sanitizers. fuzz.c holds the properties."""

from tests.dispatcher.harness import HERE, SOURCE, compile_for_amd, generate
from tests.support import cc, need, run, write_tree

HELPED = """\
#include "a.h"
#define QUOTE(x) #x
#include QUOTE(DIR/a.h)
uint width(void) { return get_local_size(0); }
#ifdef WIDE
kernel __attribute__((vec_type_hint(int))) void helped(global ulong *out, local uint *scratch)
#else
kernel void helped(global uint *out, local uint *scratch)
#endif
{
#define ONE 1
    out[get_global_id(0)] = width() + ONE + __LINE__;
}
#line 40
global uint total[2] = {1, 2};
"""


def test_mutated_input_breaks_no_parser(tmp_path):
    out = generate(
        tmp_path, config='[kernels."*"]\nsizes = [64, 517]\nguard = true\n', files={"helped.cl": HELPED, "a.h": ""}
    )
    write_tree(tmp_path, {"amd.cl": "global int total; kernel void add(void) { total++; }"})
    seeds = {
        "plain": f'-I "a b" -I. -DBIAS=get_group_id(0) -cl-std=CL2.0\n{SOURCE}',
        "helped": f"-D DIR=.\n{HELPED}",
        "names": "a;a_clspec_remap;b_clspec_1x1x1\nshort",
        "size": "517x1x1\nab",
        "number": "512\nabc",
        "binary": b"\n" + compile_for_amd(tmp_path / "amd.cl").read_bytes(),
    }
    write_tree(tmp_path / "seeds", seeds)
    cc(
        "-g",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
        f"-I{out}",
        HERE / "fuzz.c",
        "-o",
        out / "fuzz",
    )
    result = run([need("setarch"), "-R", out / "fuzz", 6000, *(tmp_path / "seeds" / name for name in seeds)], cwd=out)
    assert int(result.stdout) > 1000  # inputs that were spliced
