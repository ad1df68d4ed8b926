"""What a sample holds of each kind of argument."""

import struct

import pytest

from clspec.capture.model import Buffer, Local, Sampler, Seen, Svm, Value
from tests.capture.recorder import COUNT, counting, ints

BYTES = 4 * COUNT


def before_and_after(sample):
    return [(ints(block.before), ints(block.after)) for block in sample.memory]


ADDED = [(counting(0), counting(107)), (counting(100), counting(100))]


def test_a_sample_has_the_memory_before_and_after(app):
    kind = app.kind("add=64")
    (sample,) = kind.samples
    assert (kind.kernel, kind.dimensions, kind.size, kind.uneven) == ("add", 1, (64, 1, 1), False)
    assert [parameter.kind for parameter in kind.parameters] == ["buffer", "buffer", "value"]
    assert (sample.launch, sample.route, sample.error, sample.global_size) == (1, "original", 0, (COUNT, 1, 1))
    assert [argument[:3] for argument in sample.arguments[:2]] == [(0, 0, BYTES), (1, 0, BYTES)]
    assert sample.arguments[2] == Value(struct.pack("i", 7))
    assert before_and_after(sample) == ADDED
    assert kind.totals.nanoseconds == sample.nanoseconds > 0


def test_a_rescued_launch_is_marked(app):
    kind = app.kind("add=512")
    assert (kind.samples[0].route, kind.samples[0].error) == ("variant", -54)
    assert (kind.totals.routes, kind.totals.rescued, kind.totals.error) == ({"variant": 1}, 1, -54)
    assert before_and_after(kind.samples[0]) == ADDED


def test_a_launch_that_stays_refused_has_only_the_memory_before(app):
    kind = app.kind("add=512", CLSPEC_ON_DEMAND="never")
    assert (kind.totals.routes, kind.totals.rescued, kind.samples[0].route) == ({"refused": 1}, 0, "refused")
    assert [(ints(block.before), block.after) for block in kind.samples[0].memory] == [
        (counting(0), None),
        (counting(100), None),
    ]


def check_arguments(kind):
    (sample,) = kind.samples
    assert [each.kind for each in kind.parameters] == ["buffer", "local", "buffer", "buffer", "value", "value", "value"]
    number, vector = struct.pack("Q", 0x7F0000001000), struct.pack("4i", 1, 2, 3, 4)
    assert sample.arguments[1:] == (Local(8), None, None, Value(number), Value(bytes(8)), Value(vector))
    assert (kind.size, sample.global_size, sample.offset, kind.totals.offset) == (
        (8, 2, 1),
        (16, 4, 1),
        (8, 2, 0),
        True,
    )
    assert kind.totals.arguments[4] == Seen(True, 8, number)


def test_numbers_null_pointers_and_local_memory_are_told_apart(app):
    check_arguments(app.kind("arguments"))


def test_oclgrind_tells_them_apart_itself(grinding):
    kind = grinding.kind("arguments")
    check_arguments(kind)
    assert (kind.parameters[6].name, kind.parameters[6].type) == ("vector", "int4")


def test_sub_buffers_that_overlap_share_a_block_and_the_rest_of_their_parent_is_left_out(app):
    (sample,) = app.kind("overlaps=8").samples
    places = [(0, 0, BYTES), (1, BYTES, 2 * BYTES), (1, 0, 2 * BYTES), (2, 0, BYTES)]
    assert [argument[:3] for argument in sample.arguments] == places
    assert before_and_after(sample) == [
        (counting(8 * COUNT), [9 * COUNT + 3 * i for i in range(COUNT)]),
        (counting(COUNT, 3 * COUNT), counting(COUNT, 3 * COUNT)),
        (counting(6 * COUNT), counting(6 * COUNT)),
    ]


@pytest.mark.driver("pocl")  # OpenCL leaves this undefined, and on NVIDIA the parent does not show the write.
def test_a_write_to_sub_buffers_that_overlap_is_kept(app):
    (sample,) = app.kind("overlaps=1").samples
    places = [(0, 0, BYTES), (0, BYTES, 2 * BYTES), (0, 0, 2 * BYTES), (1, 0, BYTES)]
    assert [argument[:3] for argument in sample.arguments] == places
    sums = [9 * COUNT + 3 * i for i in range(COUNT)]
    assert before_and_after(sample) == [
        (counting(COUNT, 3 * COUNT), sums + counting(2 * COUNT, 2 * COUNT)),
        (counting(6 * COUNT), counting(6 * COUNT)),
    ]


def test_buffers_that_the_host_may_not_read_are_saved(app):
    assert before_and_after(app.kind("hidden").samples[0]) == ADDED


def test_buffers_over_the_same_host_memory_are_marked(app):
    kind = app.kind("host_memory")
    assert (kind.samples, kind.totals.launches) == ((), 1)
    assert kind.unsampled == ("two of its memory objects were made from the same host memory",)


def check_images(recorder, pitch):
    (sample,) = recorder.kind(f"images={pitch}").samples
    out, sampler, flat, deep, row, drawn = sample.arguments
    assert isinstance(out, Buffer)
    assert sampler == Sampler(False, 0x1132, 0x1140)
    shapes = [(each.width, each.height, each.depth, each.row_pitch, each.from_buffer) for each in (flat, deep, row)]
    assert shapes == [(4, 3, 0, 64, False), (4, 3, 2, 64, False), (4, 0, 0, 64, True)]
    memory = before_and_after(sample)
    assert memory[flat.memory][0] == counting(0, 16) + counting(pitch, 16) + counting(2 * pitch, 16)
    assert memory[deep.memory][0] == counting(0, 96)
    assert memory[row.memory][0] == counting(500, 16)
    assert memory[drawn.memory] == (counting(0, 48), [-1] * 16 + counting(16, 32))


@pytest.mark.driver("pocl", "nvidia")
def test_images_are_saved_without_padding(app):
    check_images(app, pitch=32)


def test_images_on_oclgrind(grinding):
    check_images(grinding, pitch=16)  # It ignores the pitch of the memory that an image is made from.


def test_shared_virtual_memory_is_saved_whole(app):
    (sample,) = app.kind("shared_virtual").samples
    assert (sample.arguments[1], sample.indirect) == (Svm(1, BYTES, 1), (2,))
    assert [after for _, after in before_and_after(sample)] == [
        counting(COUNT + 7),
        counting(0, 2 * COUNT),
        counting(0, 8),
    ]
    assert [block.address != 0 for block in sample.memory] == [False, True, True]


@pytest.mark.parametrize("by_command", [0, 1])
def test_shared_virtual_memory_that_was_freed_is_not_read(app, driver, by_command):
    status = int(app.run(f"freed_shared={by_command}").stdout.split()[0])
    reasons = [kind.unsampled for kind in app.read().kinds]
    if driver.name == "nvidia":  # It rejects the launch.
        assert (status < 0, reasons) == (True, [])
    else:
        assert reasons == [("it gets a pointer that clSVMAlloc did not give, or that has been freed",)]


def test_a_program_with_variables_is_marked(grinding):
    kind = grinding.kind("variables")
    assert (kind.samples, kind.unsampled) == ((), ("its program may keep state in variables at program scope",))


def test_without_data_no_memory_and_no_value_is_saved(app):
    kind = app.kind("arguments", CLSPEC_CAPTURE_DATA=0)
    assert kind.samples == ()
    assert kind.totals.arguments[4] == Seen(True, 8, None)
    assert kind.totals.nanoseconds > 0
    assert {path.name for path in app.files("objects")} == {kind.program.name, kind.program.source.name}
    assert not any(b"00100000007f" in path.read_bytes() for path in app.files())
