"""What is kept in the end, against trials whose times are a formula."""

import pytest

from clspec.capture.reader import read_captures
from clspec.emit.candidates import Traits
from clspec.tune.bench import Runnable, Timing
from clspec.tune.space import Freedom, Limits, Space, Steps
from clspec.tune.verdict import confirm
from tests.tune.captures import buffer, forge

FOLDED, GENERAL = Steps(range=True, group=(64, 1, 1)), Steps(group=(64, 1, 1))


class Trials:
    """`time` takes the steps or None, the sample's number and the range."""

    def __init__(self, sample, time, other):
        self.sample, self._time = sample, time
        self.samples = [(sample, 0.9), (sample._replace(launch=2, global_size=(other, 1, 1)), 0.1)]
        self.baseline = Runnable(b"", "", None, 1, None)

    def build_together(self, finalists):
        return {steps: self.baseline._replace(name=steps) for steps in finalists}

    def has_same_bits(self, runnable, sample, is_thorough):
        return True

    def afresh(self, runnables, sample):
        times = (
            self._time(each.name, sample.launch, (each.global_size or sample.global_size)[0]) for each in runnables
        )
        return [time if isinstance(time, Timing) else Timing(time, time) for time in times]


@pytest.fixture
def kept(tmp_path):
    def decide(time, count=960_000, finalists=(FOLDED, GENERAL), other=None):
        root = forge(tmp_path / "capture", "", "k", (count,), (32,), [[0]], [buffer(0, 4)])
        (kind,) = read_captures([str(root)]).kinds
        freedom = Freedom(Traits("", "", "", "", False, False, "", ""), (), ())
        space = Space(kind, freedom, Limits("Card", "1", (1024, 1024, 64), 16, 1 << 30, True))
        verdict = confirm(Trials(kind.samples[0], time, other or count), space, finalists)
        return [copy.assumes.ranges and tuple(each[0] for each in copy.assumes.ranges) for copy, _ in verdict.kept]

    return decide


def table(folded, general, baseline=100):
    return lambda steps, *_: {None: baseline, FOLDED: folded, GENERAL: general}[steps]


def test_both_are_kept_if_folding_gains(kept):
    assert kept(table(50, 70)) == [None, (320_000, 2_880_000)]


def test_the_general_copy_alone_is_kept_if_it_is_as_fast(kept):
    assert kept(table(50, 50.5)) == [(320_000, 2_880_000)]


@pytest.mark.parametrize("times", [(97, 99), (2.5, 2.6, 3), (Timing(105, 20), Timing(20, 105))])
def test_a_small_gain_or_a_loss_with_either_cache_keeps_nothing(kept, times):
    assert kept(table(*times)) == []


def test_a_loss_on_one_sample_keeps_nothing(kept):
    assert kept(lambda steps, sample, _: 100 if steps is None else 50 if sample == 1 else 110) == []


def test_a_copy_serves_no_range_on_which_it_loses(kept):
    assert kept(lambda steps, _, count: count / 9600 if steps is None else 60) == [(685_696, 2_880_000)]


def test_on_a_short_range_the_gain_bounds_the_growth(kept):
    assert kept(table(50, 50), count=960) == [(320, 1920)]


def test_a_lead_that_shrinks_as_the_range_grows_is_trusted_only_as_far_as_its_gain(kept):
    assert kept(lambda steps, _, count: 100 if steps is None else count / 12_000) == [(320_000, 1_200_000)]


def test_a_copy_on_the_applications_own_groups_is_timed_on_smaller_ranges_too(kept):
    time = lambda steps, _, count: count / 9600 if steps is None else 60  # noqa: E731
    assert kept(time, finalists=[Steps(unroll=4)]) == [(685_696, 2_880_000)]


@pytest.mark.parametrize(
    ("times", "ranges"), [((50, 110), (960_000, 2_880_000)), ((110, 50), (10_656, 32_000))], ids=["large", "small"]
)
def test_of_several_captured_ranges_it_serves_those_on_which_it_gains(kept, times, ranges):
    found = kept(
        lambda steps, sample, _: 100 if steps is None else times[sample - 1], finalists=[GENERAL], other=32_000
    )
    assert found == [ranges]
