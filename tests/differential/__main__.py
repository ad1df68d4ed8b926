"""Runs many seeds on Oclgrind: `python -m tests.differential FIRST COUNT [CLSPEC]`, where CLSPEC is another version."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.differential.compare import CLSPEC, Batch
from tests.differential.environments import ANY_SIZE, AS_AMD
from tests.differential.tuned import generate_tuned, steps_that_ran
from tests.support import ROOT, cc, drivers, write_tree

BATCH = 100


def main():
    first, count, *other = sys.argv[1:]
    seeds, routes, failures = range(int(first), int(first) + int(count)), Counter(), 0
    for start in range(0, len(seeds), BATCH):
        with tempfile.TemporaryDirectory() as name:
            directory = write_tree(Path(name), {"vendors/oclgrind.icd": f"{drivers.OCLGRIND.library()}\n"})
            cc("-shared", "-fPIC", ROOT / "tests/support/cap_layer.c", "-o", directory / "cap.so")
            env = {"OCL_ICD_VENDORS": directory / "vendors", "CLSPEC_CACHE_DIR": directory / "cache"}
            env |= {"OPENCL_LAYERS": directory / "cap.so", "CAP_LAYER_LIMIT": 0}
            batch = Batch(directory, seeds[start : start + BATCH], other or CLSPEC)
            batch.generate()
            bare, intended = batch.results(env), batch.intended(env | ANY_SIZE)
            for settings, is_tuned in [({}, False), (AS_AMD, False), *[(AS_AMD, True)] * (not other)]:
                copies = generate_tuned(batch, env) if is_tuned else []
                for line in batch.differences(batch.results(env | settings, "run", "-b", "out"), bare, intended):
                    print(line)
                    failures += 1
            routes += batch.routes + Counter(steps_that_ran(batch, copies))
            print(f"up to seed {max(batch.programs)}: {failures} differences; launches: {dict(routes)}", flush=True)
    sys.exit(failures > 0)


main()
