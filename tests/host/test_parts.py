"""The parts of the interpreter and the solver, each by itself."""

from types import SimpleNamespace

import pytest

from clspec.host.arithmetic import compute
from clspec.host.budget import Budget
from clspec.host.interpreter.flow import Flow
from clspec.host.interpreter.memory import Memory
from clspec.host.solve.solver import Solver
from clspec.host.solve.worlds import DOUBT
from clspec.host.values import Carried, Choice, Const, Op, Pick, Unknown, arms, select, spread


@pytest.fixture
def memory():
    return Memory(Budget(1000))


def rows(*values):
    """What the values can be together. None stands for one that is not known, and a list for a likely one."""
    solver = Solver(SimpleNamespace(budget=Budget(10_000)), None, [(value, "number") for value in values])
    found = solver.attempt(lambda: solver.rows([(value, "number") for value in values], {}))
    shown = {
        repr([[leaf.value] if DOUBT in w else getattr(leaf, "value", None) for leaf, w in row]) for row, _ in found
    }
    return " ".join(sorted(shown))


def test_memory_goes_back_to_an_earlier_time(memory):
    array = memory.sequence([Const(1), Const(2)])
    time = memory.mark()
    memory.write(array, 0, Const(64))
    assert memory.read(array, 0).value == 64
    memory.restore(time)
    assert memory.read(array, 0).value == 1


def test_a_write_at_an_unknown_index_may_be_to_any_item(memory):
    array = memory.sequence([Const(1), Const(2)])
    memory.write(array, Unknown("an index"), Const(64))
    assert rows(memory.read(array, 0), memory.read(array, 1)) == "[1, 2] [1, 64] [64, 2]"


def test_a_copy_has_its_own_items(memory):
    inner = memory.sequence([Const(1)])
    copy = memory.copy(memory.sequence([inner]))
    memory.write(inner, 0, Const(2))
    assert memory.read(memory.read(copy, 0), 0).value == 1


def test_a_branch_keeps_its_writes_together(memory):
    array = memory.sequence([Const(8), Const(64)])

    def widen():
        memory.write(array, 0, Const(32))
        memory.write(array, 1, Const(16))

    Flow(memory).branch(Unknown("a test"), widen, lambda: None)
    assert rows(memory.read(array, 0), memory.read(array, 1)) == "[32, 16] [8, 64]"


def test_a_jump_carries_its_state_to_the_label(memory):
    flow, cell = Flow(memory), memory.cell(Const(64))
    flow.branch(Unknown("a test"), lambda: flow.jump("end"), lambda: None)
    memory.write(cell.holder, 0, Const(512))
    assert memory.load(cell).value == 512
    flow.land("end")
    assert rows(memory.load(cell)) == "[512] [64]"


def test_a_test_and_its_negation_agree():
    mode = Unknown("a mode")
    x = select(Op("==", (mode, Const(1))), Const(8), Const(32))
    assert rows(x, select(Op("!=", (mode, Const(1))), Const(16), Const(64))) == "[32, 16] [8, 64]"


def test_a_capped_query_is_open_and_has_a_likely_value():
    assert rows(compute("min", (Const(512), Unknown("a query")))) == "[None] [[512]]"


def test_a_loop_is_closed_by_its_test():
    size = Carried(Const(64), ("main.c", 1))
    size.step = Choice(Op("<", (size, Const(256))), Op("*", (size, Const(2))), size)
    assert rows(size) == "[128] [256] [64]"


def test_a_walk_through_nested_tables_of_choices_is_bounded():
    """Reading an item at an unknown index gives such a table, and a loop nests one in the next."""
    value = Const(0)
    for level in range(100):
        rows = {row: Pick(Unknown("an index"), {0: Const((level, row))}, value) for row in range(100)}
        value = Pick(Unknown("an index"), rows, value)
        arms(value)
    worked = []
    result = spread(value, lambda one: worked.append(one) or one)
    assert 0 < len(worked) < 2000
    assert any(isinstance(arm, Unknown) for arm in arms(result))


def test_a_share_limits_one_piece_of_work():
    budget = Budget(1000)
    with budget.share(10):
        budget.spent += 10
        assert not budget.allows()
    assert budget.allows()
    assert budget.denials == 1
