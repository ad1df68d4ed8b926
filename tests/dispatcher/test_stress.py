"""Seeded sequences of calls under the sanitizers, and a long life."""

import pytest

from tests.dispatcher.harness import APP, BUILT, link
from tests.support import need

SEEDS = ("sequences=1", "sequences=2")
STEPS = "arguments references events threads clones svm enumeration rebuilds callbacks linking".split()
# The drivers and their compilers leak, and are not built for the sanitizers.
LEAKY = "libLLVM libclang libpocl libamd libhsa libnvidia libcuda".split()
SANITIZER_OPTIONS = {"LSAN_OPTIONS": "suppressions=leaks", "ASAN_OPTIONS": "protect_shadow_gap=0:suppressions=reads"}
# NVIDIA's clCloneKernel reads as many bytes of a `__local` argument's value as the argument is large.
OVERREADING = "interceptor_via_lib:libnvidia-opencl\n"


@pytest.mark.parametrize("sanitizers", ["address,undefined", pytest.param("thread", marks=pytest.mark.driver("pocl"))])
def test_random_calls_give_the_bare_drivers_results(capped, driver, bare, out, tmp_path, sanitizers):
    expected = capped(bare, BUILT[0], *SEEDS, CAP_LAYER_LIMIT=0).lines
    assert {"launch 0", "refusal -54", "set -49", "create -46"} <= set(expected)
    assert {"refusal -52", "set -51"} <= set(expected) or driver.name == "amd"  # stress.c says why.
    app = link(tmp_path / "app", "-g", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", *APP, out / "clspec.c")
    capped.write({"leaks": "".join(f"leak:{library}\n" for library in LEAKY), "reads": OVERREADING})
    capped.env |= SANITIZER_OPTIONS
    command = (need("setarch"), "-R", app, *BUILT, *SEEDS)  # Old sanitizers fail on wide address randomization.
    assert capped(*command, CAP_LAYER_LIMIT=0).lines == expected
    # The cap refuses a size before the driver can notice a missing argument, or a dimension that is too long.
    under_cap = capped(*command, *STEPS, CLSPEC_RECORD="profile").lines
    differences = {pair for pair in zip(expected, under_cap, strict=True) if pair[0] != pair[1]}
    assert differences <= {("refusal -52", "refusal -54"), ("refusal -55", "refusal -54")}


@pytest.mark.driver("pocl")  # It measures the whole process, and the stand-in GPU frees no signal.
def test_memory_is_flat_over_a_million_cycles(capped, app):
    warm, after = map(int, capped(app, *BUILT, "cycles=50000", "cycles=1000000", CAP_LAYER_LOG="").lines)
    assert after - warm < 500_000  # One block lost in every 16th cycle would be 2 MB.
