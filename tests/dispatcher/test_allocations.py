"""The dispatcher's own use of memory and locks, as counters.c sees it."""

import pytest

from tests.dispatcher.harness import GROUP, HERE, added, launch, link


@pytest.fixture(scope="module")
def app(objects, out):
    return link(out / "counting", objects, f"-I{out}", HERE / "counters.c")


def test_arguments_and_launches_allocate_nothing_and_take_no_lock(capped, app):
    launches = [*launch(64, 517, 128, 300), "launch=null/1024"]

    def counts(rounds):
        steps = [*GROUP, *launches * rounds, "kernel=range", *["launch=null/1009", "launch=512/1000"] * rounds]
        return capped(app, *steps, CLSPEC_CACHE_DIR="off").lines[-1]

    assert counts(1) == counts(5) != "0 0"


def test_a_failed_allocation_gives_the_right_result_or_the_drivers_error(grinding, app):
    steps = (*GROUP, *launch(64, 517, 300))
    total = int(grinding(app, *steps, CLSPEC_CACHE_DIR="off").lines[-1].split()[0])
    outcomes = {tuple(grinding(app, *steps, CLSPEC_CACHE_DIR="off", FAIL_AT=n).lines[:-1]) for n in range(1, total, 7)}
    small, copied, demanded = added(64, 517, 300)
    assert {(small, copied, "-54")} <= outcomes <= {(small, a, b) for a in (copied, "-54") for b in (demanded, "-54")}
