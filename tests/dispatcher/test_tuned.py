"""A tuned copy runs only for a launch that meets all of its assumptions."""

import json
import re
import sys

import pytest

from clspec.ctext import lex
from clspec.model import Assumptions, Copy, Integer, Parameter, Remap
from clspec.tuning import Result, Tuning, render
from tests.dispatcher.harness import HERE, RUN, Runner
from tests.support import clspec, run, write_tree

pytestmark = pytest.mark.driver("pocl", "nvidia")

SOURCE = """\
kernel void scale(global int *out, global const int *source, int factor, ulong wide)
{
    out[get_global_id(0)] = source[get_global_id(0)] * factor + (int)(wide >> 32) + get_global_size(0);
}
"""
PARAMETERS = tuple(map(Parameter, ("out", "source", "factor", "wide"), ("buffer", "buffer", "value", "value")))
SIZE = (64, 1, 1)
INTEGERS = (Integer(2, 4, -3 % (1 << 32)), Integer(3, 8, (1 << 32) + 1))
FOLDED = Copy(
    "scale",
    Assumptions(SIZE, global_size=(1024, 1, 1), integers=INTEGERS, disjoint=True, aligned=True),
    None,
    0,
    PARAMETERS,
)
RANGED = Copy(
    "scale",
    Assumptions(SIZE, ranges=((512, 1, 1), (1536, 1, 1)), integers=INTEGERS, disjoint=True),
    Remap((32, 1, 1), (4, 1, 1)),
    parameters=PARAMETERS,
)
TWO_DEVICES = {"POCL_DEVICES": "pthread basic"}
FIRST_DEVICE = "import pyopencl; print(pyopencl.get_platforms()[0].get_devices()[0].name)"

# The local size that the driver sees tells the two copies apart.
EXPECTED = {
    "as tuned": "folded",
    "lowest": "ranged",
    "offset": "ranged",
    "misaligned host memory": "ranged",
    **dict.fromkeys(("below", "above", "other size", "no size", "other value", "other wide value"), "untuned"),
    **dict.fromkeys(("same buffer", "source as output", "part and whole", "same part", "same host memory"), "untuned"),
    **dict.fromkeys(("one new buffer", "retained", "separate parts", "separate host memory"), "folded"),
}


class Tuned:
    def __init__(self, directory, env, driver):
        self.runner = Runner(directory, env | TWO_DEVICES | {"POCL_WORK_GROUP_SPECIALIZATION": 0}, driver)
        self.app = (sys.executable, HERE / "tuned_app.py", write_tree(directory, {"src/k.cl": SOURCE}) / "src/k.cl")
        identity = re.search(r"building program (\w+)", self.runner(*RUN, "--", *self.app, "", CLSPEC_LOG=1).stderr)[1]
        device = run([sys.executable, "-c", FIRST_DEVICE], env=self.runner.env).stdout.strip("\n")
        fingerprint = f"{lex.fingerprint(lex.significant(SOURCE)):016x}"
        result = Result("scale", identity, SIZE, RANGED.assumes.ranges, fingerprint, 2, ((FOLDED, 1), (RANGED, 1)))
        (directory / "tuning.toml").write_bytes(render(Tuning(device, "", (result,))))
        clspec("gen", "src", "-o", "out", "--tuning", "tuning.toml", cwd=directory)

    def routes(self, *ways, options="", **env):
        result = self.runner(*RUN, "-b", "out", "--", *self.app, options, *ways, **env)
        assert result.lines == self.runner(*self.app, options, *ways).lines
        return [
            "untuned" if "tuned" not in kernel else "folded" if local == "64x1x1" else "ranged"
            for kernel, local, _ in result.launches
        ]


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, environment, driver, cap_layer):
    return Tuned(tmp_path_factory.mktemp("tuned"), environment(driver) | {"OPENCL_LAYERS": cap_layer}, driver)


def test_each_assumption_is_checked_at_each_launch(tuned):
    ways = [way for name in EXPECTED for way in (name, "as tuned")]
    assert list(zip(ways, tuned.routes(*ways), strict=True)) == [(way, EXPECTED[way]) for way in ways]


def test_a_buffer_at_the_address_of_one_whose_destructor_callback_is_late(tuned, quirks_layer, cap_layer):
    ways = ["as tuned", "same host memory", "separate host memory"] * 20
    routes = tuned.routes(*ways, OPENCL_LAYERS=f"{quirks_layer}:{cap_layer}", QUIRK_DESTRUCTORS=1)
    assert routes == [EXPECTED[way] for way in ways]


def test_a_sub_buffer_at_such_an_address_still_overlaps_its_parent(tuned, quirks_layer, cap_layer):
    routes = tuned.routes(*["late parts"] * 10, OPENCL_LAYERS=f"{quirks_layer}:{cap_layer}", QUIRK_DESTRUCTORS=1)
    assert routes == ["untuned"] * 160


@pytest.mark.driver("pocl")
def test_options_from_the_environment_make_another_program(tuned):
    assert tuned.routes("as tuned", POCL_EXTRA_BUILD_FLAGS="-cl-fast-relaxed-math") == ["untuned"]


@pytest.mark.driver("pocl")
def test_a_pointer_or_another_device_gets_no_tuned_copy(tuned):
    assert tuned.routes("shared pointer", "as tuned", "second device") == ["untuned", "folded", "untuned"]


def test_another_program_gets_no_tuned_copy(tuned):
    assert tuned.routes("as tuned", options="-DOTHER") == ["untuned"]


IDENTIFY = """import json, sys, pyopencl as cl
context = cl.create_some_context(False)
for source, options in json.loads(sys.argv[1]):
    cl._cl._Program(context, source + "\\nkernel void k(void) {}").build(options.encode())"""


def test_a_program_is_identified_by_its_tokens(tuned):
    different = [("", "-DMODE2"), ("", "-DMODE=21"), ("#define F(v) 1", ""), ("#define F (v) 1", "")]
    different += [(f"#define A {body}", "") for body in ("'0'", r"'\0'", '"a b"', '"ab"', "i + ++j", "i++ + j")]
    different += [("#define A\nconstant int x = 1;", ""), ("#define A constant int x = 1;", "")]
    same = [("int f(int a)\r\n{\r\n\treturn - a; /* sign */\r\n}", ""), ("int f( int a ){return-a;}", "")]
    log = tuned.runner(*RUN, "--", sys.executable, "-c", IDENTIFY, json.dumps(different + same), CLSPEC_LOG=1).stderr
    *identities, last = re.findall(r"building program (\w+)", log)
    assert (len(set(identities)), last) == (len(different) + 1, identities[-1])


def test_whole_groups_take_turns_in_local_memory_that_the_application_gives(tmp_path, driver, capped_env):
    source = """kernel void turn(global int *out, local int *tile)
    {
        tile += get_local_id(0);
        *tile = get_global_id(0) * 100 + get_group_id(0) + get_num_groups(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0)
            return;
        out[get_global_id(0)] += tile[-1];
    }"""
    runner, path = Runner(tmp_path, capped_env, driver), write_tree(tmp_path, {"src/k.cl": source}) / "src/k.cl"
    app = (sys.executable, HERE / "tile_app.py", path)
    identity = re.search(r"building program (\w+)", runner(*RUN, "--", *app, CLSPEC_LOG=1).stderr)[1]
    parameters, ranges = (Parameter("out", "buffer"), Parameter("tile", "opaque")), ((64, 1, 1), (640, 1, 1))
    remap = Remap(SIZE, (4, 1, 1), reads_group=True, whole_groups=True)
    copy = Copy("turn", Assumptions(SIZE, ranges=ranges, program=identity), remap, parameters=parameters)
    fingerprint = f"{lex.fingerprint(lex.significant(source)):016x}"
    device = run([sys.executable, "-c", FIRST_DEVICE], env=runner.env).stdout.strip("\n")
    result = Result("turn", identity, SIZE, ranges, fingerprint, 2, ((copy, 1),))
    (tmp_path / "tuning.toml").write_bytes(render(Tuning(device, "", (result,))))
    clspec("gen", "src", "-o", "out", "--tuning", "tuning.toml", cwd=tmp_path)
    served = runner(*RUN, "-b", "out", "--", *app)
    assert served.lines == runner(*app).lines
    assert ["tuned" in kernel for kernel, _, _ in served.launches] == [True]
