"""A capture changes nothing that the application can see of its events, and never waits for ever."""

import pytest

from tests.capture.recorder import COUNT, counting, ints

WAITED = ("it may have waited for a user event",)


@pytest.mark.parametrize("data", [0, 1])
def test_the_application_does_not_see_profiling(app, data):
    kind = app.kind("profiling", CLSPEC_CAPTURE_DATA=data)
    assert kind.totals.launches == 4
    assert kind.totals.nanoseconds > 0
    assert app.run("profiling").stdout.startswith("properties=0 references=1 type=0x11f0 time=-7\nproperties=2")


def check_user_event(recorder):
    kind = recorder.kind("user_event=3")
    assert (kind.totals.launches, kind.unsampled) == (3, WAITED)
    (sample,) = kind.samples
    assert (sample.launch, ints(sample.memory[0].before), ints(sample.memory[0].after)) == (3, counting(2), counting(3))


def test_launches_behind_a_user_event_are_left_waiting_and_a_later_one_is_sampled(app):
    check_user_event(app)


def test_the_same_on_a_driver_that_runs_commands_when_they_are_flushed(grinding):
    check_user_event(grinding)


def test_a_user_event_that_holds_nothing_up_costs_no_sample(app):
    assert len(app.kind("idle_user_event").samples) == 1


def test_a_write_on_another_queue_ends_first(app):
    (sample,) = app.kind("other_queue").samples
    assert (ints(sample.memory[1].before), ints(sample.memory[0].after)) == ([5] * COUNT, [12] * COUNT)


def test_other_threads_do_not_write_during_a_sample(app):
    kind = app.kind("threads=200")
    assert kind.totals.launches == 800
    assert len(kind.samples) >= 4
    for sample in kind.samples:
        out, given = sample.memory
        assert not given.was_written
        assert ints(out.after) == [value + 7 for value in ints(given.before)]


def test_a_launch_from_a_callback_is_counted_and_not_waited_for(app):
    kind = app.kind("callback")
    assert (kind.totals.launches, kind.samples, kind.unsampled) == (1, (), ("an event callback was running",))


def test_a_callback_that_waits_for_the_launching_thread_costs_only_the_sample(app, driver):
    kind = app.kind("locking_callback")
    is_late = driver.name == "nvidia" and len(kind.samples) == 1  # Its callbacks may come after the sample.
    assert kind.unsampled == (() if is_late else ("an event callback was running",))
