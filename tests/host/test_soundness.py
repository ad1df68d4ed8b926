"""Random programs run against a logging stub: a site that is called complete has predicted every launch."""

import random
import sys
from collections import defaultdict
from contextlib import suppress

import pytest

from clspec.host.budget import Budget
from clspec.host.interpreter.calls import start
from clspec.host.solve import runs as run_maker
from tests.host.generators import c, cpp, python
from tests.host.programs import PYTHON_HEAD, plan
from tests.support import need, run

INPUTS = 12


class OutOfFuel(BaseException):
    pass


def run_compiled(directory, name, _):
    (directory / "stub").write_text(c.STUB)
    compiler, language = ("cc", "c") if name.endswith(".c") else ("c++", "c++")
    run([need(compiler), "-w", f'-DSOURCE="src/{name}"', "-x", language, "stub", "-o", "program"], cwd=directory)
    logged = run(["sh", "-c", f'for i in $(seq {INPUTS}); do "$0" $i || exit; done', directory / "program"]).stdout
    return {(int(line), kernel, int(x), int(y)) for line, kernel, x, y in map(str.split, logged.splitlines())}


def run_python(_, name, source):
    found, inputs = set(), []

    def take():
        if not inputs:
            raise OutOfFuel
        return inputs.pop()

    def risky():
        if take() == 1:
            raise ValueError

    class Program:
        def __getattr__(self, kernel):
            return lambda queue, whole, local: found.add((sys._getframe(1).f_lineno, kernel, *(*local, 1)[:2]))

    code = compile(source.replace(PYTHON_HEAD, "\n" * PYTHON_HEAD.count("\n")), name, "exec")
    for seed in range(INPUTS):
        inputs[:] = random.Random(seed).choices(range(4), k=400)
        with suppress(OutOfFuel, ValueError):
            exec(code, {"prg": Program(), "queue": None, "input": take, "risky": risky})
    return found


LANGUAGES = {
    "main.c": (c.Generator, "", run_compiled),
    "main.cpp": (cpp.Generator, "", run_compiled),
    "main.py": (python.Generator, PYTHON_HEAD, run_python),
}


def check(directory, name, seed):
    """The number of launches that were checked against a complete site."""
    generator, head, launched = LANGUAGES[name]
    source = head + generator(seed).program()
    sites = defaultdict(list)
    for launch in plan(directory / "src", {name: source}).launches:
        assert type(launch.kernel or "") is str  # The name of a member holds its file, and cannot be saved.
        sites[launch.where.line].append(launch)
    checked = 0
    for line, kernel, x, y in sorted(launched(directory, name, source)):
        launches, size = sites[line], (x, y, 1)
        assert launches, f"seed {seed}: the launch on line {line} was not found\n{source}"
        own = [launch for launch in launches if launch.kernel == kernel]
        if all(launch.complete for launch in own or launches) and kernel != "-" and 0 not in size:
            assert any(size in launch.sizes for launch in own), f"seed {seed}: {kernel} {size}, line {line}\n{source}"
            checked += 1
    return checked


@pytest.mark.parametrize(("name", "seeds"), [("main.c", 40), ("main.cpp", 20), ("main.py", 40)])
def test_complete_sites_predict_what_runs(tmp_path, name, seeds):
    assert sum(check(tmp_path / str(seed), name, seed) for seed in range(seeds)) > 2 * seeds


def cut_work_short(monkeypatch, seed):
    """Some runs stop after a few steps, and some work is denied, as when the budget ends."""
    chooser, allows = random.Random(seed), Budget.allows
    runs, denials = chooser.choice([0, 0.1, 0.3]), chooser.choice([0, 0.02, 0.2])

    def cut(run):
        if random.Random(f"{seed} {run.function.at} {len(run.plan)}").random() < runs:
            run.sure_until = run._last_step = run.budget.spent + (seed + run.function.at[1]) % 40
        start(run)

    def sometimes(budget):
        budget.denials += (is_denied := chooser.random() < denials)
        return not is_denied and allows(budget)

    monkeypatch.setattr(run_maker, "start", cut)
    monkeypatch.setattr(Budget, "allows", sometimes)


@pytest.mark.parametrize(("name", "seeds"), [("main.c", 40), ("main.cpp", 10), ("main.py", 40)])
def test_work_that_is_cut_short_makes_no_site_falsely_complete(tmp_path, monkeypatch, name, seeds):
    checked = 0
    for seed in range(seeds):
        with monkeypatch.context() as patch:
            cut_work_short(patch, seed)
            checked += check(tmp_path / str(seed), name, seed)
    assert checked > seeds


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        pytest.param("main.py", 3451, id="a local list is written through the member that shares it"),
        pytest.param("main.py", 3349, id="a shared list is written after two paths merge"),
        pytest.param("main.py", 674, id="a list is written through a member that a call may have changed"),
        pytest.param("main.c", 3589, id="the only size at a site is zero"),
    ],
)
def test_rare_programs(tmp_path, name, seed):
    assert check(tmp_path, name, seed)
