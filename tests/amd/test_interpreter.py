"""The stand-in GPU computes what PoCL computes, and AMD's runtime on it has the cap."""

import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import drivers, run

pytestmark = pytest.mark.driver("amd")
PROBES = Path(__file__).with_name("probes.cl")
RUNNER = (sys.executable, Path(__file__).with_name("run_probes.py"))
TYPES = "char uchar short ushort int uint long ulong float double".split()


@pytest.fixture(scope="module")
def results(environment, tmp_path_factory):
    """Each kernel's results on the stand-in, and on PoCL."""
    paths = {driver: tmp_path_factory.mktemp("probes") / "results.npz" for driver in (drivers.AMD, drivers.POCL)}
    for driver, path in paths.items():
        run([*RUNNER, PROBES, path], env=environment(driver) | {"FAKEHSA_STRICT": 1})
    return [np.load(path) for path in paths.values()]


@pytest.mark.parametrize("probe", [*TYPES, "remapping", "memory"])
def test_exact_results_have_the_same_bits(results, probe):
    interpreted, expected = (each[f"exact_{probe}"] for each in results)
    assert len(np.unique(expected)) > 100
    np.testing.assert_array_equal(interpreted, expected)


@pytest.mark.parametrize(("probe", "tolerance"), [("float", 1e-5), ("double", 1e-13)])
def test_rounded_results_are_close(results, probe, tolerance):
    interpreted, expected = (each[f"rounded_{probe}"].view(np.float64) for each in results)
    assert len(np.unique(expected)) > 100
    np.testing.assert_allclose(interpreted, expected, rtol=tolerance)


@pytest.fixture(scope="module")
def own_results(environment, tmp_path_factory):
    path = tmp_path_factory.mktemp("probes") / "results.npz"
    run([*RUNNER, PROBES.with_name("amd_probes.cl"), path, "-cl-std=CL2.0"], env=environment(drivers.AMD))
    return np.load(path)


def test_moves_between_lanes(own_results):
    x, total, sums, most, third = own_results["lanes"][:, :5].T.reshape(5, -1, 40)
    assert (total == x.sum(1, keepdims=True) % 2**32).all()
    assert (sums == x.cumsum(1) % 2**32).all()
    assert (most == np.maximum.accumulate(x, 1)).all()
    assert (third == x[:, [3] * 32 + [35] * 8]).all()


def test_packed_and_mixed_halves(own_results):
    a, b, *results = own_results["halves"][:, :6].T.copy().view(np.float16).reshape(6, -1, 4).astype(np.float64)
    expected = [a * b[:, ::-1], np.maximum(a, -b), a * b + 1, (a * b + np.float32(0.1)).astype(np.float32)]
    np.testing.assert_array_equal(results, [each.astype(np.float16) for each in expected])


LAUNCH = """
import sys
from clspec.device import Device, cl
device = Device()
kernel = device.build(sys.argv[1].encode()).kernel("k")
for size in (256, 257):
    try:
        cl.enqueue_nd_range_kernel(device.queue, kernel, (size,), (size,)).wait()
    except cl.Error as error:
        print(device.name, size, error.code)
"""


def test_the_runtime_refuses_more_than_256_items_with_no_layer(driver_env):
    assert run([sys.executable, "-c", LAUNCH, "kernel void k() {}"], driver_env).stdout == "gfx1012:xnack- 257 -54\n"


def test_an_instruction_that_is_missing_stops_the_process(driver_env):
    source = 'kernel void k() { __asm__ volatile("s_sethalt 0"); }'
    assert "not implemented:\ts_sethalt 0" in run([sys.executable, "-c", LAUNCH, source], driver_env, status=99).stderr
