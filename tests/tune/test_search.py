"""The search, against a judge whose times are a formula."""

import math

import pytest

from clspec.capture.reader import read_captures
from clspec.emit.candidates import Traits
from clspec.model import UNROLL_ALL, Integer, Parameter, Remap, items
from clspec.tune.search import Search
from clspec.tune.space import Freedom, Limits, Space, Steps
from tests.tune.captures import buffer, forge, integer

FREE = Traits("", "", "", "", reads_group=False, has_loops=True, fingerprint="", contents="")
LIMITS = Limits("Card", "1", (1024, 1024, 64), 16, 1 << 30, True)
SEVEN = (Integer(2, 4, 7),)
PARAMETERS = (Parameter("a", "buffer"), Parameter("b", "buffer"), Parameter("n", "value"))


class Judge:
    def __init__(self, time, agrees=lambda steps: True):
        self.time, self.agrees, self.seen = time, agrees, set()

    def race(self, candidates):
        self.seen.update(candidates)
        return {steps: time for steps in candidates if (time := self.time(steps))}


@pytest.fixture
def space(tmp_path):
    def make(whole=(4096, 4096), local=(32, 8), traits=FREE, limits=LIMITS, blocks=(0, 1), integers=(7,), **totals):
        arguments = [*(buffer(block, 4) for block in blocks), *map(integer, integers)]
        root = forge(tmp_path / "capture", "", "k", whole, local, [[0.0], [0.0]], arguments, **totals)
        numbers = tuple(range(2, 2 + len(integers)))
        return Space(read_captures([str(root)]).kinds[0], Freedom(traits, PARAMETERS, numbers), limits)

    return make


def search(space, judge, has_time=lambda: True):
    return Search(space, judge, has_time).run(space.plainest()[0])


def distance(size, best):
    return sum(abs(math.log2(own / wanted)) for own, wanted in zip(size, best, strict=True))


def bowl(steps):
    """Least with groups of 64x2, 1x8 items each, restrict, folded integers, and loops unrolled by 16."""
    shape = distance(steps.group or (32, 8, 1), (64, 2, 1)) + distance(steps.coarsening, (1, 8, 1))
    return 100 + 10 * shape + 50 * (not steps.restrict) + 30 * (not steps.integers) + 20 * (steps.unroll != 16)


def test_it_finds_the_best_and_a_general_copy(space):
    best = Steps(restrict=True, integers=SEVEN, group=(64, 2, 1), coarsening=(1, 8, 1), unroll=16)
    assert search(space(), Judge(bowl)) == [best, best.unfolded]


def test_of_two_equals_it_keeps_the_one_that_assumes_less(space):
    judge = Judge(lambda steps: (100 if steps.restrict else 200) - 0.5 * len(steps.integers) - 0.5 * bool(steps.group))
    assert search(space(), judge) == [Steps(restrict=True)]


def test_an_integer_that_gains_nothing_is_not_folded(space):
    judge = Judge(lambda steps: 100 if SEVEN[0] in steps.integers else 200)
    assert search(space(integers=(7, 8, 9)), judge)[0] == Steps(integers=SEVEN)


def test_two_steps_that_do_one_job_are_not_both_dropped(space):
    best, general = search(space(), Judge(lambda steps: 100 if steps.is_folded else 200))
    assert bool(best.integers) != best.range
    assert not general.is_folded


def test_a_step_that_changes_the_bits_is_left_out_and_the_others_stay(space):
    found = search(space(), Judge(bowl, lambda steps: not steps.integers and steps.unroll != 16))
    assert found == [Steps(restrict=True, group=(64, 2, 1), coarsening=(1, 8, 1))]


def test_nothing_is_found_if_nothing_runs_or_agrees(space):
    assert search(space(), Judge(lambda steps: None)) == []
    assert search(space(), Judge(bowl, lambda steps: False)) == []


def test_with_no_time_it_still_tries_the_assumptions(space):
    judge = Judge(bowl)
    assert search(space(), judge, lambda: False) == [Steps(restrict=True, integers=SEVEN), Steps(restrict=True)]
    assert not any(steps.group or steps.unroll for steps in judge.seen)


@pytest.mark.parametrize(
    ("situation", "step"),
    [
        ({"traits": FREE._replace(not_remapped="a barrier")}, "group"),
        ({"traits": FREE._replace(not_coarsened="an atomic")}, "coarsening"),
        ({"traits": FREE._replace(not_restricted="a fence")}, "restrict"),
        ({"traits": FREE._replace(has_loops=False)}, "unroll"),
        ({"traits": FREE._replace(reads_group=True), "local": None}, "group"),
        ({"blocks": (0, 0)}, "restrict"),
        ({"offset": True}, "range"),
        ({"lowest": [32, 8, 1]}, "range"),
        ({"varying": [2]}, "integers"),
    ],
)
def test_a_step_that_is_not_valid_is_never_tried(space, situation, step):
    for changes, is_tried in (({}, True), (situation, False)):
        judge = Judge(bowl)
        search(space(**changes), judge)
        assert any(step in steps.taken for steps in judge.seen) == is_tried


def test_a_kernel_whose_items_cooperate_keeps_its_group_and_plays_several(space):
    own = space(traits=FREE._replace(not_remapped="a barrier", not_restricted="a barrier", not_grouped=""))
    judge = Judge(lambda steps: 100 + 10 * distance(steps.coarsening, (8, 1, 1)) + 20 * (steps.unroll != UNROLL_ALL))
    (best,) = search(own, judge)
    assert (own.copy(best).remap, best.unroll) == (Remap((32, 8, 1), (8, 1, 1), False, True, True), UNROLL_ALL)
    assert {(steps.group, steps.adjacent) for steps in judge.seen} == {(None, False), ((32, 8, 1), False)}
    assert all(steps.whole_groups and items(steps.coarsening) > 1 for steps in judge.seen if steps.group)


def test_buffers_are_aligned_only_with_restrict(space):
    judge = Judge(lambda steps: 100 if steps.aligned else 200)
    assert search(space(traits=FREE._replace(has_buffers=True)), judge) == [Steps(restrict=True, aligned=True)]
    assert all(steps.restrict for steps in judge.seen if steps.aligned)


def test_a_smaller_last_group_is_always_remapped(space):
    judge = Judge(bowl)
    assert search(space(whole=(4097, 4096)), judge)
    assert all(steps.group for steps in judge.seen)


@pytest.mark.parametrize("whole", [(5,), (3, 100_000), (640, 480), (9, 9, 9), (1 << 33,)])
@pytest.mark.parametrize("most", [(1024, 1024, 64), (1024, 1, 1)])
def test_groups_fit_the_device_and_the_dimensions(space, whole, most):
    judge = Judge(lambda steps: 1e6 / items(steps.group or (1, 1, 1)) / items(steps.coarsening))
    search(space(whole=whole, local=None, limits=LIMITS._replace(group=most)), judge)
    shapes = [steps for steps in judge.seen if steps.group]
    assert shapes
    for steps in shapes:
        assert items(steps.group) <= 1024
        assert all(own <= limit for own, limit in zip(steps.group, most, strict=True))
        assert set(steps.group[len(whole) :] + steps.coarsening[len(whole) :]) <= {1}


def test_a_range_with_no_local_size_keeps_its_divisors_when_it_shrinks(space):
    own = space(whole=(3072, 1624), local=None)
    assert [own.shrunk((3072, 1624, 1), factor) for factor in (1, 2.1, 3)] == [
        (3072, 1624, 1),
        (1408, 768, 1),
        (1024, 536, 1),
    ]
