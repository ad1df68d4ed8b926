"""Generated programs give the bare driver's results through clspec. `python -m tests.differential` runs many more."""

import pytest

from tests.differential.compare import Batch
from tests.differential.environments import ANY_SIZE, AS_AMD
from tests.differential.tuned import generate_tuned, steps_that_ran
from tests.support import drivers


@pytest.fixture(scope="module")
def oclgrind(environment, cap_layer):
    return environment(drivers.OCLGRIND) | {"OPENCL_LAYERS": cap_layer, "CAP_LAYER_LIMIT": 0}


def assert_same_results(directory, seeds, env, oclgrind, caps):
    batch = Batch(directory, seeds)
    batch.generate()
    bare, intended = batch.results(env), batch.intended(oclgrind | ANY_SIZE)
    for cap in caps:
        assert list(batch.differences(batch.results(env | cap, "run", "-b", "out"), bare, intended)) == []
    copies = generate_tuned(batch, env)
    assert list(batch.differences(batch.results(env | caps[-1], "run", "-b", "out"), bare, intended)) == []
    assert {"original", "sized", "remap", "tuned"} <= batch.routes.keys()
    return steps_that_ran(batch, copies)


def test_on_oclgrind_with_and_without_the_cap(tmp_path, oclgrind):
    ran = assert_same_results(tmp_path, range(60), oclgrind, oclgrind, [{}, AS_AMD])
    assert all(ran.values()), ran


def test_on_the_selected_driver(tmp_path, driver, capped_env, oclgrind):
    uncapped = capped_env | {"CAP_LAYER_LIMIT": 0}
    assert_same_results(tmp_path, range(105, 110), uncapped, oclgrind, [{} if driver.has_cap else AS_AMD])
