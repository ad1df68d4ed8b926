"""Runs generated programs bare and through clspec, and lists every launch whose result differs."""

import json
import math
import re
import sys
from collections import Counter
from pathlib import Path

from tests.differential.programs import length, program
from tests.support import run, write_tree

APPLICATION = Path(__file__).with_name("application.py")
CLSPEC = (sys.executable, "-m", "clspec")


def _divides(launch):
    return not launch.size or not any(whole % size for whole, size in zip(launch.whole, launch.size, strict=True))


class Batch:
    """The programs of some seeds, in one tree with one table."""

    def __init__(self, directory, seeds, clspec=CLSPEC):
        self.directory, self.clspec = directory, clspec
        self.programs = {seed: program(seed) for seed in seeds}
        self.routes = Counter()  # the kinds of kernel that the driver ran
        self.ran = set()  # their names

    def write(self, is_edited):
        for each in self.programs.values():
            write_tree(self.directory, each.after if is_edited else each.before)

    def generate(self, *options):
        self.write(is_edited=False)
        write_tree(self.directory, {"src/clspec.toml": "".join(each.config for each in self.programs.values())})
        run([*self.clspec, "gen", "src", "-o", "out", *options], cwd=self.directory)
        self.write(is_edited=True)

    def results(self, env, *through, change=lambda launch: launch):
        """For each program, the result of each launch. `through` is a clspec command to run the application in."""
        jobs = [
            (each.kernel, each.joined, each.options, [(length(x), *change(x)) for x in each.launches])
            for each in self.programs.values()
        ]
        log = write_tree(self.directory, {"jobs.json": json.dumps(jobs), "log": ""}) / "log"
        command = [*(through and (*self.clspec, *through, "--")), sys.executable, APPLICATION, "jobs.json", "out.json"]
        run(command, env | {"CAP_LAYER_LOG": log}, self.directory, timeout=3000)
        kinds = re.findall(r"^launch k\d+(?:_clspec_([a-z]+|\d))?.* 0$", log.read_text(), re.M) if through else ()
        self.ran.update(re.findall(r"^launch (\w+).* 0$", log.read_text(), re.M))
        self.routes.update("sized" if kind.isdigit() else kind or "original" for kind in kinds)
        return json.loads((self.directory / "out.json").read_text())

    def intended(self, env):
        """What each launch means, from a driver that takes groups of any size. An uneven one runs in groups of 1."""
        return self.results(env, change=lambda x: x if _divides(x) else x._replace(size=[1] * len(x.size)))

    def differences(self, served, bare, intended):
        """`bare` is from the same driver. It may lack the cap, so a launch above that may stay refused."""
        for (seed, each), *rows in zip(self.programs.items(), served, bare, intended, strict=True):
            for launch, got, before, meant in zip(each.launches, *rows, strict=True):
                if isinstance(before, int):
                    is_right = got == before or (isinstance(got, str) and math.prod(launch.size or [1]) > 256)
                else:
                    is_right = got == before or (got == meant and (_divides(launch) or not each.uses_group))
                    is_right = is_right or isinstance(got, str)
                if not is_right:
                    yield f"seed {seed}, {launch}: got {got}, bare {before}, intended {meant}"
