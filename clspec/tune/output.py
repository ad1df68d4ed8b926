"""Keeps the tuning file up to date as results come in, so that an interrupted search can go on from it."""

import os

from clspec.files import write_if_changed
from clspec.model import InputError, Location
from clspec.tune.space import Limits, constant_integers
from clspec.tune.workloads import Workload
from clspec.tuning import Result, Tuning, is_tuning_file, read_tuning, render


def _is_for(result: Result, workload: Workload) -> bool:
    """Whether it was found for these very launches."""
    kind = workload.kind
    launches = kind.kernel, kind.program.identity, kind.size, (kind.totals.lowest, kind.totals.highest)
    constants = set(constant_integers(kind, range(len(kind.parameters))))
    return launches == (result.kernel, result.program, result.size, result.ranges) and all(
        constants.issuperset(copy.assumes.integers) for copy, _ in result.copies
    )


class TuningFile:
    """Results for other launches stay in it, unless it is `fresh`. It is first written with the first new result."""

    def __init__(self, path: str, limits: Limits, fresh: bool) -> None:
        self._path, self._tuning = path, Tuning(limits.name, limits.driver)
        if not os.path.exists(path) or not os.path.getsize(path):
            return
        if fresh and is_tuning_file(path):
            return
        old = read_tuning(path)  # It refuses any other file, which must not be replaced.
        if fresh:
            return
        if old.device != limits.name:
            message = f"this file is for '{old.device}', and the device is '{limits.name}'"
            raise InputError("tuning-other-device", Location(path), message)
        if old.driver != limits.driver:
            message = f"this file's bits were compared on driver {old.driver}, and the driver is now {limits.driver}"
            raise InputError("tuning-other-driver", Location(path), message)
        self._tuning = self._tuning._replace(results=old.results)

    @property
    def results(self) -> tuple[Result, ...]:
        return self._tuning.results

    def find(self, workload: Workload) -> Result | None:
        return next((result for result in self.results if _is_for(result, workload)), None)

    def add(self, result: Result) -> None:
        self._tuning = self._tuning._replace(results=(*self.results, result))
        self.save()

    def save(self) -> None:
        write_if_changed(self._path, render(self._tuning))
