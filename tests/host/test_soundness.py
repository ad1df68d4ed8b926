"""Random programs run against a logging stub: a site that is called complete has predicted every launch."""

from collections import defaultdict

import pytest

from tests.host.generator import STUB, Generator
from tests.host.programs import plan
from tests.support import cc, run

SEEDS_A_TEST = 10
INPUTS = 12


def check(directory, seed):
    """The number of launches that were checked against a complete site."""
    source = Generator(seed).program()
    sites = defaultdict(list)
    for launch in plan(directory / "src", {"main.c": source}).launches:
        sites[launch.where.line].append(launch)
    (directory / "stub.c").write_text(STUB)
    cc("-w", directory / "stub.c", "-o", directory / "stub")
    logged = run(["sh", "-c", f'for i in $(seq {INPUTS}); do "$0" $i || exit; done', directory / "stub"]).stdout
    checked = 0
    for line, kernel, x, y in map(str.split, set(logged.splitlines())):
        launches, size = sites[int(line)], (int(x), int(y), 1)
        assert launches, f"seed {seed}: the launch on line {line} was not found\n{source}"
        own = [launch for launch in launches if launch.kernel == kernel]
        if all(launch.complete for launch in own or launches) and kernel != "-" and 0 not in size:
            assert any(size in launch.sizes for launch in own), f"seed {seed}: {kernel} {size}, line {line}\n{source}"
            checked += 1
    return checked


@pytest.mark.parametrize("first", range(0, 60, SEEDS_A_TEST))
def test_complete_sites_predict_what_runs(tmp_path, first):
    checked = sum(check(tmp_path / str(seed), seed) for seed in range(first, first + SEEDS_A_TEST))
    assert checked > 2 * SEEDS_A_TEST
