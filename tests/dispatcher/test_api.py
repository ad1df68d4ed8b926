"""An application cannot tell that the dispatcher is there. Each step checks itself."""

import pytest

from tests.dispatcher.harness import BUILT

STEPS = [
    *"arguments references events threads clones svm svm=back".split(),
    *"enumeration rebuilds callbacks linking devices subdevices".split(),
]
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread", "POCL_MAX_PTHREAD_COUNT": 2}


def test_every_step_holds_on_the_bare_driver(capped, bare):
    assert capped(bare, *BUILT, *STEPS, CAP_LAYER_LIMIT=0, **TWO_DEVICES).ran


@pytest.mark.parametrize("step", STEPS)
def test_under_the_cap(capped, app, step):
    result = capped(app, *BUILT, step, **TWO_DEVICES)
    assert any(kernel.endswith("_clspec_517x1x1") for kernel in result.ran)
    assert result.stderr.count("clspec: ") == result.stderr.count("does not divide")  # `events` asks for that
