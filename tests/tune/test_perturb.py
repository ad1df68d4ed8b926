import numpy as np
import pytest

from clspec.replay.compare import BYTES, Field, Layout
from clspec.tune.perturb import perturb


def perturbed(values, layout, is_gentle=False):
    values = values.copy()
    perturb(values.view(np.uint8), layout, is_gentle, np.random.default_rng(0))
    return values


@pytest.mark.parametrize(("scalar", "dtype"), [("half", "f2"), ("float", "f4"), ("double", "f8")])
@pytest.mark.parametrize("width", [1, 4])
def test_small_integers_move_a_little_and_zeros_go(scalar, dtype, width):
    values = (np.arange(200_000) % 100 - 50).astype(dtype)
    moved = perturbed(values, Layout.vector(scalar, width))
    assert (moved != values).all()
    assert np.allclose(moved[values != 0], values[values != 0], rtol=0.07 if scalar == "half" else 0.01, atol=0)


def test_gently_zeros_stay():
    values = np.float32([0, 1, 0, 300])
    moved = perturbed(values, Layout.vector("float"), is_gentle=True)
    assert (moved != values).tolist() == [False, True, False, True]
    assert np.allclose(moved, values, rtol=1e-4, atol=0)


def test_what_may_be_packed_integers_stays():
    words = np.uint32([1, 12345, 0x7F800000, 0xFFFFFFFF, 0x7FC00001])
    assert (perturbed(words, Layout.vector("float")) == words).all()


def test_only_a_struct_s_floating_point_fields_move():
    values = np.array([(1 << 30, (2, 3))] * 5, [("index", "i4"), ("position", "f4", 2)])
    moved = perturbed(values, Layout("particle", 12, (Field(".index", 0, "int"), Field(".position", 4, "float", 2))))
    assert (moved["index"] == values["index"]).all()
    assert (moved["position"] != values["position"]).all()


def test_floats_are_recognised_in_a_buffer_of_bytes():
    floats, indices = np.arange(1000, dtype=np.float32), np.arange(1000, dtype=np.int32)
    pixels = np.random.default_rng(0).integers(0, 256, 4001, np.uint8)
    assert (perturbed(floats, BYTES) != floats).all()
    assert (perturbed(indices, BYTES) == indices).all()
    assert (perturbed(pixels, BYTES) == pixels).all()


@pytest.mark.parametrize(("scalar", "dtype"), [("uchar", "u1"), ("short", "i2")])
def test_half_of_a_blank_frame_gets_noise(scalar, dtype):
    black, layout = np.tile(np.array([0, 0, 0, 127], dtype), 500), Layout.vector(scalar, 4)
    moved = perturbed(black, layout)
    assert (moved[:1000] == black[:1000]).all() and len(set(moved[1000:])) > 32
    assert (perturbed(black, layout, is_gentle=True) == black).all()
    black[5] = 1
    assert (perturbed(black, layout) == black).all()
