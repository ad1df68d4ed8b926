"""`clspec tune`."""

import json
import shlex
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from clspec.cli import console
from clspec.cli.findings import defused
from clspec.cli.options import not_empty, not_nan
from clspec.diagnostics import count
from clspec.model import InputError, Location

if TYPE_CHECKING:
    from clspec.tune.output import TuningFile
    from clspec.tune.session import Outcome
    from clspec.tune.summary import Titles
    from clspec.tune.workloads import Workload


def _tell(line: str) -> None:
    click.echo(defused(line), err=True)


def _check_any(workloads: Sequence["Workload"], captures: Sequence[str]) -> None:
    if all(each.obstacle for each in workloads):
        reasons = [f"'{each.kind.kernel}': {each.obstacle}" for each in workloads]
        why = reasons[0] if reasons else "no kernel was launched"
        raise InputError("nothing-to-tune", Location(captures[0]), f"there is nothing to tune; {why}")


def _collect(outcomes: Iterable["Outcome"], total: int, file: "TuningFile", titles: "Titles") -> list["Outcome"]:
    from clspec.tune.session import BUDGET_SPENT
    from clspec.tune.summary import row

    done = []
    for outcome in outcomes:
        if outcome.result:
            file.add(outcome.result)
        done.append(outcome)
        if outcome.reason == BUDGET_SPENT:
            continue
        line = row(outcome)
        _tell(f"[{len(done)}/{total}] {titles.of(outcome.workload)}: {line.speedup:.2f}x, {line.why}")
        for failure in outcome.failures[:1]:
            _tell(f"  note: {failure}")
    return done


@click.command()
@click.argument("captures", metavar="CAPTURE...", nargs=-1, required=True, callback=not_empty)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False),
    callback=not_empty,
    help="The tuning file. Kernels that it already has are not tuned again.",
)
@click.option(
    "--device", metavar="D", default="", help="A device's number or part of its name. Default: the first GPU."
)
@click.option(
    "--budget",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    callback=not_nan,
    help="How long to start new kernels; a started one is finished. Default: 10 for each kernel.",
)
@click.option("--fresh", is_flag=True, help="Drop what FILE holds, and tune every kernel anew.")
@click.option("-j", "--jobs", metavar="N", type=click.IntRange(0), default=0, help="Build in at most N processes.")
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", help="How to print the result.")
def command(
    captures: tuple[str, ...], output: str, device: str, budget: float | None, fresh: bool, jobs: int, form: str
) -> None:
    """Find faster copies of a capture's kernels that give the same bits."""
    from clspec.capture.reader import read_captures
    from clspec.tune import summary
    from clspec.tune.output import TuningFile
    from clspec.tune.session import Outcome, Session
    from clspec.tune.workloads import workloads

    start, capture = time.monotonic(), read_captures(captures)
    console.show(capture.diagnostics, {})
    _check_any(workloads(capture.kinds, ""), captures)
    with Session(device, jobs) as session:
        file, outcomes, waiting = TuningFile(output, session.limits, fresh), [], []
        titles = summary.Titles(everything := workloads(capture.kinds, session.limits.name))
        for workload in everything:
            if (known := file.find(workload)) or workload.obstacle:
                outcomes.append(Outcome(workload, known, workload.obstacle))
            else:
                waiting.append(workload)
        resumed = sum(bool(each.result) for each in outcomes)
        already = f"; {output} already has {resumed:,} more, which --fresh would tune again" if resumed else ""
        _tell(f"clspec: tuning {count(len(waiting), 'kernel')} on {session.limits.name}{already}")
        try:
            outcomes += _collect(session.run(waiting, budget), len(waiting), file, titles)
        except SystemExit:  # on a signal
            _tell(f"clspec: interrupted; to go on from {output}, run the command again{' without --fresh' * fresh}")
            raise
    file.save()
    if form == "json":
        click.echo(json.dumps(summary.document(outcomes, session.limits, time.monotonic() - start), indent=2))
        return
    console.say("".join(f"{line}\n" for line in summary.table(outcomes)))
    tuned = sum(bool(each.result and each.result.copies) for each in outcomes)
    use = (
        f"; to use them: {shlex.join(['clspec', 'gen', *captures, '--tuning', output, '-o', 'build'])}" if tuned else ""
    )
    console.say(
        f"clspec: {tuned:,} of {count(len(outcomes), 'kernel')} got faster in {time.monotonic() - start:.0f} s{use}\n"
    )
