"""Makes a tuning file with random steps for a batch, valid or not. gen and the dispatcher must sort them out.

Only the steps that `tune` proves itself, and seals, are taken no further than it would take them.
"""

import random

from clspec import tuning
from clspec.capture.reader import read_captures
from clspec.captured import program_library
from clspec.emit.candidates import Candidates
from clspec.model import UNROLL_ALL, Assumptions, Copy, Integer, Parameter, Remap
from tests.support import write_tree

PARAMETERS = (Parameter("out", "buffer"), Parameter("in", "buffer"), Parameter("n", "value"))


def _copy(rng, kind, traits):
    folded = rng.choice([None, kind.totals.lowest])
    assumes = Assumptions(kind.size, not kind.size, folded, program=kind.program.identity, device=kind.device.name)
    assumes = assumes._replace(
        ranges=None if folded else ((1, 1, 1), tuple(2 * extent - 1 for extent in kind.totals.highest)),
        integers=rng.choice([(), (Integer(2, 4, 3),)]),
        disjoint=rng.random() < 0.6,
    )
    assumes = assumes._replace(aligned=assumes.disjoint and rng.random() < 0.5)
    group, coarsening = (
        tuple(rng.choice(extents) if d < kind.dimensions else 1 for d in range(3))
        for extents in ([1, 4, 5], [1, 1, 2, 3])
    )
    remap = Remap(group, coarsening, rng.random() < 0.5, traits.reads_group) if rng.random() < 0.8 else None
    if remap and not traits.not_grouped:
        remap = Remap(kind.size, coarsening, reads_group=True, whole_groups=True)
    return Copy(kind.kernel, assumes, remap, rng.choice([0, 4, UNROLL_ALL]), PARAMETERS)


def _result(kind):
    rng, library = random.Random(f"{kind.kernel} {kind.size}"), program_library(kind.program)
    candidates = Candidates(library, library.main)
    kernel = candidates.definitions(kind.kernel)[0]
    traits = candidates.traits(kernel, kind.size)
    copy = _copy(rng, kind, traits)
    proved = copy._replace(is_proved=True)
    if rng.random() < 0.5 and proved.suffix.encode() in candidates.text(kernel, [proved]).source:
        copy = proved
    copies = ((copy, 1.0),)
    ranges = kind.totals.lowest, kind.totals.highest
    return tuning.Result(kind.kernel, kind.program.identity, kind.size, ranges, traits.fingerprint, 2.0, copies)


def generate_tuned(batch, env):
    """Every fourth program is captured before its edits, so its tuned copies are stale. Returns the copies."""
    for seed, each in batch.programs.items():
        write_tree(batch.directory, each.after if seed % 4 else each.before)
    batch.results(env, "run", "--capture", "capture", "--no-data")
    kinds = read_captures([str(batch.directory / "capture")]).kinds
    results = tuple(map(_result, kinds))
    text = tuning.render(tuning.Tuning(kinds[0].device.name, "", results))
    write_tree(batch.directory, {"tuning.toml": text})
    batch.generate("capture", "--tuning", "tuning.toml")
    return [copy for result in results for copy, _ in result.copies]


def steps_that_ran(batch, copies):
    ran = [copy for copy in copies if copy.name in batch.ran]
    required = {each.kernel for each in batch.programs.values() if "reqd_work" in "".join(each.after.values())}
    return {
        "aligned": sum(copy.assumes.aligned for copy in ran),
        "fully unrolled": sum(copy.unroll == UNROLL_ALL for copy in ran),
        "whole groups": sum(bool(copy.remap and copy.remap.whole_groups and copy.remap.is_coarsened) for copy in ran),
        "proved": sum(copy.is_proved for copy in ran),
        "required size": sum(bool(copy.remap) and copy.kernel in required for copy in ran),
    }
