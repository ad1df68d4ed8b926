"""Seeded sequences of calls under the sanitizers, and a long life."""

import pytest

from tests.dispatcher.harness import APP, BUILT, link
from tests.support import need

SEEDS = ("sequences=1", "sequences=2")
STEPS = "arguments references events threads clones svm=back enumeration rebuilds callbacks linking".split()


@pytest.mark.parametrize("sanitizers", ["address,undefined", "thread"])
def test_random_calls_give_the_bare_drivers_results(capped, bare, out, tmp_path, sanitizers):
    expected = capped(bare, BUILT[0], *SEEDS, CAP_LAYER_LIMIT=0).lines
    assert {"launch 0", "refusal -54", "refusal -52", "set -51", "create -46"} <= set(expected)
    app = link(tmp_path / "app", "-g", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", *APP, out / "clspec.c")
    capped.write({"leaks": "leak:libLLVM\nleak:libclang\nleak:libpocl\n"})  # The driver's compiler leaks.
    capped.env["LSAN_OPTIONS"] = "suppressions=leaks"
    command = (need("setarch"), "-R", app, *BUILT, *SEEDS)  # Old sanitizers fail on wide address randomization.
    assert capped(*command, CAP_LAYER_LIMIT=0).lines == expected
    # The cap refuses a size before the driver can notice that an argument is missing.
    under_cap = capped(*command, *STEPS, CLSPEC_RECORD="profile").lines
    assert {pair for pair in zip(expected, under_cap, strict=True) if pair[0] != pair[1]} == {
        ("refusal -52", "refusal -54")
    }


def test_memory_is_flat_over_a_million_cycles(capped, app):
    warm, after = map(int, capped(app, *BUILT, "cycles=50000", "cycles=1000000", CAP_LAYER_LOG="").lines)
    assert after - warm < 500_000  # One block lost in every 16th cycle would be 2 MB.
