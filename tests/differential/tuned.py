"""Makes a tuning file with random steps for a batch, valid or not. gen and the dispatcher must sort them out."""

import random

from clspec import tuning
from clspec.capture.reader import read_captures
from clspec.captured import program_library
from clspec.emit.candidates import Candidates
from clspec.model import Assumptions, Copy, Integer, Parameter, Remap
from tests.support import write_tree

PARAMETERS = (Parameter("out", "buffer"), Parameter("in", "buffer"), Parameter("n", "value"))


def _copy(rng, kind, reads_group):
    folded = rng.choice([None, kind.totals.lowest])
    assumes = Assumptions(kind.size, not kind.size, folded, program=kind.program.identity, device=kind.device.name)
    assumes = assumes._replace(
        ranges=None if folded else ((1, 1, 1), tuple(2 * extent - 1 for extent in kind.totals.highest)),
        integers=rng.choice([(), (Integer(2, 4, 3),)]),
        disjoint=rng.random() < 0.6,
    )
    group, coarsening = (
        tuple(rng.choice(extents) if d < kind.dimensions else 1 for d in range(3))
        for extents in ([1, 4, 5], [1, 1, 2, 3])
    )
    remap = Remap(group, coarsening, rng.random() < 0.5, reads_group) if rng.random() < 0.8 else None
    return Copy(kind.kernel, assumes, remap, rng.choice([0, 4]), PARAMETERS)


def _result(kind):
    rng, library = random.Random(f"{kind.kernel} {kind.size}"), program_library(kind.program)
    candidates = Candidates(library, library.main)
    traits = candidates.traits(candidates.definitions(kind.kernel)[0])
    copies = ((_copy(rng, kind, traits.reads_group), 1.0),)
    ranges = kind.totals.lowest, kind.totals.highest
    return tuning.Result(kind.kernel, kind.program.identity, kind.size, ranges, traits.fingerprint, 2.0, copies)


def generate_tuned(batch, env):
    """Every fourth program is captured before its edits, so its tuned copies are stale."""
    for seed, each in batch.programs.items():
        write_tree(batch.directory, each.after if seed % 4 else each.before)
    batch.results(env, "run", "--capture", "capture", "--no-data")
    kinds = read_captures([str(batch.directory / "capture")]).kinds
    text = tuning.render(tuning.Tuning(kinds[0].device.name, "", tuple(map(_result, kinds))))
    write_tree(batch.directory, {"tuning.toml": text})
    batch.generate("capture", "--tuning", "tuning.toml")
