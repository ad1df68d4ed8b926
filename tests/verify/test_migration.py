"""Real captures, made on PoCL and verified on the selected driver under AMD's cap."""

import shutil

import pytest

from tests.support import clspec, drivers
from tests.verify.harness import capture, verify

KERNELS = """\
#include "scale.h"

kernel void sum(global const float *values, global float *sums, local float *partial)
{
    partial[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        float total = 0;
        for (size_t i = 0; i < get_local_size(0); i++)
            total += partial[i];
        sums[get_group_id(0)] = total * 0.5f;
    }
}

kernel void scale(global float *values) { values[get_global_id(0)] *= SCALE; }
kernel void idle(global float *values) { values[0] = 0; }
"""
FILES = {"src/k.cl": KERNELS, "src/scale.h": "#define SCALE 3\n"}
SCRIPT = """
program = build(open("src/k.cl").read(), "-I src")
for size in (64, 517):
    launch(program, "sum", (2 * size,), (size,), floats(2 * size), floats(2), cl.LocalMemory(4 * size))
launch(program, "scale", (64,), None, floats(80), offset=(16,))
"""


@pytest.fixture(scope="module")
def captured(tmp_path_factory, environment):
    directory = tmp_path_factory.mktemp("captured")
    capture(directory, SCRIPT, environment(drivers.POCL), files=FILES)
    clspec("gen", "src", "capture", "-o", "build", cwd=directory)
    return directory


@pytest.fixture
def moved(captured, tmp_path):
    """A copy of the project, with its capture and its table."""
    return shutil.copytree(captured, tmp_path / "moved")


def routes(found):
    return {key: (each["route"], each["refused_bare"]) for key, each in found.launches.items() if "@" in key}


def test_a_capture_verifies_where_the_original_cannot_run(captured, capped_env):
    found = verify("capture", "-b", "build", env=capped_env | {"CLSPEC_ON_DEMAND": "never"}, cwd=captured)
    assert routes(found) == {"sum@64": ("copy", False), "sum@517": ("copy", True), "scale@None": ("original", False)}
    assert (found.launches["sum@517"]["ran"], found.codes) == ("sum_clspec_517x1x1", [])
    for words in ("Passed.", "refuses 1 of them", "3 of 3 results agree: 3 bit for bit", "never ran: idle."):
        assert words in found.document["verdict"]


def test_with_no_table_a_variant_serves_or_the_launch_stays_refused(captured, capped_env):
    assert routes(verify(captured / "capture", env=capped_env))["sum@517"] == ("variant", True)
    found = verify(captured / "capture", env=capped_env | {"CLSPEC_ON_DEMAND": "never"}, status=1)
    assert (routes(found)["sum@517"], found.codes) == (("refused", True), ["launch-refused"])
    assert found.document["verdict"].startswith("Failed: 1 launch stays refused.")


def test_a_planted_wrong_copy_is_named(moved, capped_env):
    table = moved / "build/clspec.c"
    right = table.read_text()
    table.write_text(right.replace(" clspec_x : ", " clspec_x - 1 : ", 1))
    assert table.read_text() != right
    found = verify("capture", "-b", "build", env=capped_env, cwd=moved, status=1)
    assert found.results == {"sum": "differs", "scale": "identical"}
    assert "k.cl:3: error: 'sum' at 517x1x1 differs in argument 1 'sums' (float), 2 of 2 values" in found.stderr
    assert "so the cause is the copy sum_clspec_64x1x1" in found.stderr
    assert "so the cause is the copy sum_clspec_517x1x1" in found.stderr


@pytest.mark.parametrize(
    ("name", "old", "new", "kernel", "line"),
    [("k.cl", "0.5f", "0.5001f", "sum", 11), ("scale.h", "3", "4", "scale", 1)],
)
def test_a_changed_constant_is_named(moved, capped_env, name, old, new, kernel, line):
    (moved / "src" / name).write_text(FILES[f"src/{name}"].replace(old, new))
    clspec("gen", "src", "capture", "-o", "build", cwd=moved)
    found = verify("capture", "-b", "build", env=capped_env, cwd=moved, status=1)
    assert found.results == {"sum": "identical", "scale": "identical"} | {kernel: "differs"}
    assert f"so the cause is the edit at src/{name}:{line}" in found.stderr
    assert verify("capture", "-b", "build", "--as-captured", env=capped_env, cwd=moved).codes == []


def test_a_table_of_other_text_is_noticed(moved, capped_env):
    (moved / "src/k.cl").write_text(KERNELS.replace("0.5f", "0.25f"))
    (moved / "src/clspec.toml").write_text("[kernels.sum]\nsizes = [517]\n")
    clspec("gen", "src", "-o", "build", cwd=moved)
    found = verify("capture", "-b", "build", "--strict", "--as-captured", env=capped_env, cwd=moved, status=1)
    assert (routes(found)["sum@517"], found.codes) == (("variant", True), ["copy-unused"])


def test_a_rescued_launch_is_not_checked_against_itself(tmp_path, capped_env, pocl_env):
    root = capture(tmp_path, SCRIPT, capped_env, files=FILES)
    launch = verify(root, env=capped_env).launches["sum@517"]
    assert (launch["route"], launch["result"]) == ("variant", "not-replayed")
    clspec("gen", "capture", "-o", "build", cwd=tmp_path)
    launch = verify(root, "-b", tmp_path / "build", env=pocl_env).launches["sum@517"]
    assert (launch["route"], launch["result"]) == ("copy", "identical")


def test_a_capture_with_no_data_shows_the_routes_and_fails(tmp_path, capped_env, pocl_env):
    found = verify(capture(tmp_path, SCRIPT, pocl_env, "--no-data", files=FILES), env=capped_env, status=1)
    assert (routes(found)["sum@64"], routes(found)["sum@517"]) == (("original", False), ("variant", True))
    assert "nothing was compared" in found.document["verdict"] and "--no-data" in found.document["verdict"]


def test_oclgrind_names_a_race_and_an_overrun(tmp_path, pocl_env):
    script = '''
program = build("""kernel void racy(global int *a) {
    local int tile[8];
    tile[get_local_id(0)] = a[get_global_id(0)];
    a[get_global_id(0)] = tile[7 - get_local_id(0)];
}
kernel void overrun(global int *a, global int *b) { b[0] = a[get_global_id(0) + 1] * b[0]; }
kernel void sound(global int *a) { a[get_global_id(0)] = 1; }""")
launch(program, "racy", (8,), (8,), zeros(8))
launch(program, "overrun", (1,), (1,), zeros(1), zeros(1))
launch(program, "sound", (8,), (8,), zeros(8))
'''
    found = verify(capture(tmp_path, script, pocl_env), "--device", "oclgrind", env=pocl_env, status=1)
    assert (found.results["racy"], found.results["sound"]) in {("unstable", "identical"), ("differs", "identical")}
    assert "'racy' at 8x1x1 has a fault: read-write data race at local memory" in found.stderr
    assert "line 4 of input.cl: a[get_global_id(0)] = tile[7 - get_local_id(0)];" in found.stderr
    assert "'overrun' at 1x1x1 has a fault: invalid read of size 4 at global memory" in found.stderr


ARGUMENTS = '''
program = build("""
kernel void shift(global int *to, global const int *from, global int *absent, int4 by) {
    for (int i = 0; i < 512; i++) to[i] = from[i] + by.w + (absent == 0);
}
kernel void shared(global int *a) { a[get_global_id(0)] += 2; }
""")
whole, by = buffer(np.arange(1024, dtype="i4")), np.arange(4, dtype="i4")
launch(program, "shift", (1,), (1,), whole.get_sub_region(1024, 2048), whole, None, by)
hidden = buffer(np.arange(512, dtype="i4"), cl.mem_flags.HOST_NO_ACCESS)
launch(program, "shift", (1,), None, hidden, hidden, whole, by)
memory = cl.csvm_empty(context, 64, "i4")
cl.enqueue_copy(queue, cl.SVM(memory), np.arange(64, dtype="i4"))
launch(program, "shared", (8,), (8,), cl.SVM(memory[5:]))

header, library, main = (cl._cl._Program(context, text) for text in (
    "int twice(int);", "int twice(int x) { return 2 * x; }",
    '#include "twice.h"\\nkernel void linked(global int *a) { a[1] = twice(a[1]); }'))
library.compile(b"")
main.compile(b"", None, [("twice.h", header)])
launch(cl._cl._Program.link(context, [library, main], b""), "linked", (1,), (1,), whole)
'''


def test_overlaps_svm_and_linked_programs(tmp_path, environment, driver_env):
    found = verify(capture(tmp_path, ARGUMENTS, environment(drivers.POCL)), "--strict", env=driver_env)
    assert [each["result"] for each in found.document["launches"]] == ["identical"] * 4


IMAGES = '''
program = build("""
kernel void plane(read_only image2d_t in, sampler_t how, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, how, convert_float2(at) * 0.3f));
}
kernel void volume(read_only image3d_t a, read_only image2d_array_t b, read_only image1d_buffer_t c, global float4 *o) {
    int4 at = (int4)(1, 2, 1, 0);
    o[0] = read_imagef(a, at) + read_imagef(b, at) + read_imagef(c, 3);
}""")
def image(shape, **more):
    layout, pixels = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT), chance.random(256, "f4")
    more = more if "buffer" in more else more | {"hostbuf": pixels}
    return cl.create_image(context, cl.mem_flags.COPY_HOST_PTR * ("hostbuf" in more), layout, shape, **more)
how = cl.Sampler(context, True, cl.addressing_mode.REPEAT, cl.filter_mode.LINEAR)
launch(program, "plane", (4, 3), None, image((5, 3)), how, image((4, 3)))
row = floats(32)
launch(program, "volume", (1,), None, image((2, 3, 2)), image((2, 3, 2), is_array=True), image((8,), buffer=row), row)
'''


def test_images_and_samplers(tmp_path, pocl_env):
    found = verify(capture(tmp_path, IMAGES, pocl_env), "--strict", env=pocl_env)
    assert found.results == {"plane": "identical", "volume": "identical"}
