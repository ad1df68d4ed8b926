"""Copies on a real driver. A kernel can tell that it is a folded copy, and so misbehave in just that one."""

import math
import threading

import pytest

from clspec.capture.reader import read_captures
from clspec.model import Integer
from clspec.replay.worker import WorkerLost
from clspec.tune import trials
from clspec.tune.builder import Untunable
from clspec.tune.builders import LONGEST_BUILD_S, Builders
from clspec.tune.space import Space, Steps
from clspec.tune.verdict import confirm
from clspec.tune.workloads import workloads
from tests.tune.captures import buffer, forge, integer

SEVEN = (Integer(2, 4, 7),)
FOLDED, PLAIN = Steps(integers=SEVEN), Steps()
COUNT = 96


@pytest.fixture
def judge(tmp_path, monkeypatch):
    """Makes the Trials of a kernel's body, on the driver whose fixture the test asks for."""
    closing = []

    def make(body, env, whole=(COUNT,), local=(32,), before="", values=range(COUNT), third=None, **more):
        for name, value in env.items():
            monkeypatch.setenv(name, str(value))
        declared, *extra = third or [""]
        parameters = f"global float *out, global float *in, int n{declared}"
        source = f"{before}\nkernel void k({parameters}) {{ {body} }}"
        arguments = [
            buffer(0, 4 * COUNT),
            buffer(1, 4 * COUNT),
            integer(7),
            *extra,
        ]
        root = forge(
            tmp_path / "capture", source, "k", whole, local, [[0] * COUNT, list(values), list(values)], arguments
        )
        (workload,) = workloads(read_captures([str(root)]).kinds, "")
        builders, station = Builders(""), trials.Station("", threading.RLock())
        closing.extend([builders, station])
        description = builders.call("describe", workload.kind)
        make.space = space = Space(workload.kind, description.freedom, builders.call("limits"))
        return trials.Trials(workload, description, space, builders, station, **more)

    yield make
    for each in closing:
        each.close()


def check_every_step(judge, env):
    helper = "size_t place(void) { return get_global_id(1) * get_global_size(0) + get_global_id(0); }"
    body = """size_t i = place();
        if (i % 5 == 0) return;
        in += i;
        for (; n > 0; n--) out[i] += *in * n + get_local_id(0) + 10 * get_group_id(1);"""
    own = judge(body, env, whole=(12, 8), local=(4, 2), before=helper)
    candidates = [
        Steps(restrict=True, integers=SEVEN, range=True, unroll=4),
        Steps(group=(1, 1, 1)),
        Steps(restrict=True, group=(8, 2, 1), coarsening=(1, 3, 1)),
        Steps(integers=SEVEN, range=True, group=(4, 2, 1), coarsening=(2, 2, 1), adjacent=True, unroll=16),
        Steps(range=True, group=(2, 4, 1), coarsening=(2, 1, 1)),
    ]
    assert list(own.race(candidates)) == candidates, own.failures
    assert [steps for steps in candidates if not own.agrees(steps)] == []


def test_every_step_keeps_the_bits(judge, driver_env):
    check_every_step(judge, driver_env)


def test_every_step_keeps_the_bits_on_oclgrind(judge, oclgrind_env):
    check_every_step(judge, oclgrind_env)


def test_a_kernel_with_local_memory_is_folded_and_unrolled(judge, driver_env):
    body = """local float own[32];
        constant float weights[] = {1, 2};
        int i = get_local_id(0);
        own[i] = given[i] = in[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        while (n > 4) out[get_global_id(0)] += own[n--];
        do out[get_global_id(0)] += given[n] * weights[n % 2]; while (--n);"""
    own, steps = (
        judge(body, driver_env, third=(", local float *given", {"kind": "local", "size": 256})),
        Steps(integers=SEVEN, range=True, unroll=4),
    )
    assert list(own.race([steps])) == [steps], own.failures
    assert own.agrees(steps)


@pytest.mark.parametrize(("name", "is_proved"), [("CLANG_MAJOR", False), ("NOBODYS", True)])
def test_a_macro_that_only_this_driver_predefines_voids_the_exact_proof(judge, pocl_env, name, is_proved):
    helper = f"int f(void) {{\n#ifdef {name}\nreturn get_local_id(0);\n#endif\nreturn 1; }}"
    judge("out[get_global_id(0)] = f();", pocl_env, before=helper)
    copy = judge.space.copy(Steps(group=(8, 1, 1)))
    assert (copy.is_proved, copy.remap.reads_group) == (is_proved, not is_proved)


def test_groups_take_no_turns_on_a_cpu(judge, pocl_env):
    """PoCL's copy would agree with the original here, and write past an `n` that ends within a group."""
    body = """local float own[32];
        int i = get_global_id(0);
        own[i % 32] = in[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 32 * n && in[i]) out[i] = own[31 - i % 32];"""
    judge(body, pocl_env)
    judge.space.is_short = False
    assert judge.space.shapes(PLAIN) == []


def test_an_image_is_perturbed_and_put_back(judge, pocl_env):
    shape = {"type": 0x10F1, "order": 0x10B0, "channel_type": 0x10DE, "width": COUNT, "height": 1, "depth": 0}
    image = buffer(2, 4 * COUNT) | shape | {"kind": "image", "array_size": 0, "row_pitch": 0, "from_buffer": False}
    body = """float x = read_imagef(picture, (int2)(get_global_id(0), 0)).x;
        out[get_global_id(0)] = __builtin_constant_p(n) ? x + 1e4f - 1e4f : x;"""
    own = judge(body, pocl_env, third=(", read_only image2d_t picture", image))
    assert len(own.race([PLAIN, FOLDED])) == 2
    assert (own.agrees(PLAIN), own.agrees(FOLDED)) == (True, False)


def test_a_remapped_kernel_keeps_its_constant_table(judge, pocl_env):
    own = judge("constant float table[] = {1, 2}; out[get_global_id(0)] = table[n % 2];", pocl_env)
    assert len(own.race([Steps(integers=SEVEN, group=(8, 1, 1))])) == 1, own.failures


def test_a_change_of_rounding_that_the_captured_data_hides_is_caught(judge, pocl_env):
    own = judge("int i = get_global_id(0); out[i] = __builtin_constant_p(n) ? in[i] + 1e4f - 1e4f : in[i];", pocl_env)
    assert len(own.race([PLAIN, FOLDED])) == 2
    assert (own.agrees(PLAIN), own.agrees(FOLDED)) == (True, False)


def test_a_difference_that_only_the_captured_data_shows_is_caught(judge, pocl_env):
    own = judge("int i = get_global_id(0); out[i] = in[i] + (__builtin_constant_p(n) && in[i] == 0);", pocl_env)
    own.race([FOLDED])
    assert not own.agrees(FOLDED)


def test_a_stray_write_is_caught_at_the_end(judge, pocl_env):
    own = judge("int i = get_global_id(0); out[i] = 1; if (__builtin_constant_p(n)) in[i] = -1;", pocl_env)
    verdict = confirm(own, judge.space, [FOLDED])
    assert (verdict.kept, verdict.changes_bits) == ((), True)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("((volatile global float *)out)[1L << 45] = 1;", "crashed"),
        ("while (*(volatile global float *)out < 9);", "did not finish"),
    ],
)
def test_the_search_survives_a_copy_that_takes_the_driver_down(judge, pocl_env, monkeypatch, fault, message):
    monkeypatch.setattr(trials, "_LEAST_TIMEOUT_S", 8)
    own = judge(f"out[get_global_id(0)] = n; if (__builtin_constant_p(n)) {fault}", pocl_env)
    assert list(own.race([FOLDED, PLAIN])) == [PLAIN]
    assert own.agrees(PLAIN)
    assert message in own.failures[0]


def test_a_copy_that_does_not_build_costs_no_other(judge, pocl_env):
    own = judge("out[get_global_id(0)] = n; clspec_next_item:;", pocl_env)
    coarsened = Steps(group=(8, 1, 1), coarsening=(2, 1, 1))
    assert list(own.race([PLAIN, coarsened, FOLDED])) == [PLAIN, FOLDED]
    assert len(own.failures) == 1


def test_zeros_stay_where_they_are_addresses(judge, pocl_env):
    own = judge("int i = get_global_id(0); out[i + (long)(in[i] * 1e15f)] = n;", pocl_env, values=[0] * COUNT)
    own.race([FOLDED])
    assert own.agrees(FOLDED)


def test_a_refused_original_gives_way_to_the_plain_copy(judge, pocl_env):
    own = judge("out[get_global_id(0)] = n;", pocl_env | {"POCL_MAX_WORK_GROUP_SIZE": 32}, local=(96,))
    assert own.refused
    assert own.start.group == (32, 1, 1)


@pytest.mark.driver("amd")
def test_above_the_cap_the_baseline_is_the_plain_copy(judge, driver_env):
    own = judge("if (get_global_id(0) < 96) out[get_global_id(0)] = n;", driver_env, whole=(517,), local=(517,))
    assert (own.refused, own.start) == (True, PLAIN)
    own.race([FOLDED])
    assert own.agrees(FOLDED)


def test_a_kernel_whose_results_vary_is_left_alone(judge, pocl_env):
    with pytest.raises(Untunable, match="vary from run to run"):
        judge("((global uint *)out)[get_global_id(0)] = __builtin_readcyclecounter();", pocl_env)


def test_a_kernel_whose_samples_write_nothing_is_left_alone(judge, pocl_env):
    with pytest.raises(Untunable, match="change no memory"):
        judge("if (n < 0) out[get_global_id(0)] = 1;", pocl_env)


def test_a_copy_that_takes_far_longer_to_build_than_the_first_is_given_up(judge, driver_env, monkeypatch):
    own, slow, call, waits = judge("out[get_global_id(0)] = n;", driver_env), Steps(range=True), Builders.call, []

    def stalling(self, method, program, definition, copies, timeout):
        if judge.space.copy(slow) not in copies:
            return call(self, method, program, definition, copies, timeout=timeout)
        waits.append(timeout)
        raise WorkerLost("did not finish", "", hung=True)

    own.race([PLAIN])
    monkeypatch.setattr(Builders, "call", stalling)
    others = [FOLDED, Steps(restrict=True), Steps(restrict=True, integers=SEVEN)]
    assert list(own.race([slow, *others])) == others
    assert len(waits) == 2
    assert max(waits) < LONGEST_BUILD_S


def test_builds_get_less_time_once_the_budget_is_spent(judge, pocl_env, monkeypatch):
    build, waits = Builders.build, []
    monkeypatch.setattr(Builders, "build", lambda *arguments: waits.append(arguments[-1]) or build(*arguments))
    for deadline in (math.inf, 0):
        own = judge("out[get_global_id(0)] = n;", pocl_env, deadline=deadline)
        assert [list(own.race([steps])) for steps in (PLAIN, FOLDED)] == [[PLAIN], [FOLDED]]
    assert waits[0] == waits[2] == LONGEST_BUILD_S
    assert waits[3] < waits[1]
