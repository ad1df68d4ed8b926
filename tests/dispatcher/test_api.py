"""An application cannot tell that the dispatcher is there. Each step checks itself."""

import pytest

from tests.dispatcher.harness import BUILT

STEPS = [
    *"arguments references events threads clones svm enumeration rebuilds callbacks linking".split(),
    pytest.param("devices", marks=pytest.mark.driver("pocl", "amd")),
    pytest.param("subdevices", marks=pytest.mark.driver("pocl")),
]
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": 2, "FAKEHSA_TWO_GPUS": 1}


@pytest.mark.parametrize("step", STEPS)
def test_each_step_holds_on_the_bare_driver(capped, bare, step):
    assert capped(bare, *BUILT, step, CAP_LAYER_LIMIT=0, **TWO_DEVICES).ran


@pytest.mark.parametrize("step", STEPS)
def test_under_the_cap(capped, driver, app, step):
    result = capped(app, *BUILT, step, **TWO_DEVICES)
    assert any(kernel.endswith("_clspec_517x1x1") for kernel in result.ran)
    # `events` asks for a refusal, and so does `arguments` on AMD.
    cause = "not all of its arguments were set" if (step, driver.name) == ("arguments", "amd") else "does not divide"
    assert result.stderr.count("clspec: ") == result.stderr.count(cause)


def test_kernels_are_listed_in_the_order_of_the_bare_driver(capped, app, bare):
    """An application may take the kernels of clCreateKernelsInProgram by position."""
    assert capped(app, *BUILT, "names").lines == capped(bare, *BUILT, "names").lines
