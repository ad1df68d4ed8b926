"""Works out what a command reads, from its options and its configs."""

import os
from typing import NamedTuple

from clspec import stamp
from clspec.capture import is_capture
from clspec.config import FILE_NAME, read_config
from clspec.model import Config, Diagnostic, Inputs, Location, TunedCopy
from clspec.sources import display_name


class Given(NamedTuple):
    config: Config  # its profiles, captures and tuning files are those that exist
    trees: tuple[str, ...]
    captures: tuple[str, ...]
    profiles: tuple[str, ...]
    tuned: tuple[TunedCopy, ...]
    tuning: tuple[str, ...]  # the files that those come from
    diagnostics: tuple[Diagnostic, ...]
    watched: stamp.Watched


def _distinct(*paths: str) -> tuple[str, ...]:
    """A file that both the command and the config name counts once."""
    found: dict[str, str] = {}
    for path in paths:
        found.setdefault(os.path.realpath(path), path)
    return tuple(found.values())


def _tuned(paths: tuple[str, ...]) -> tuple[TunedCopy, ...]:
    if not paths:
        return ()
    from clspec.tuning import tuned_copies

    return tuple(tuned_copies(paths))


def gather(inputs: Inputs) -> Given:
    """A capture is untrusted, so no config is read from one."""
    trees = tuple(root for root in inputs.roots if not is_capture(root))
    paths = [inputs.config] if inputs.config else [os.path.join(root, FILE_NAME) for root in trees]
    watched = {os.path.abspath(path): stamp.signature(path) for path in (*paths, *inputs.profiles, *inputs.tuning)}
    config = Config()
    for path in paths:
        if inputs.config or os.path.isfile(path):
            name = path if inputs.config else display_name(os.path.abspath(path), os.path.abspath(trees[0]))
            config = read_config(path, name, config)

    # The first build comes before any run, and a capture is private, so another checkout may lack it.
    named = {path: stamp.signature(path) for path in (*config.profiles, *config.captures, *config.tuning)}
    message = "the config names this, and it does not exist"
    missing = [Diagnostic("input-missing", "warning", Location(p), message) for p in named if named[p] is None]
    profiles, captures, tuning = (
        tuple(path for path in each if named[path] is not None)
        for each in (config.profiles, config.captures, config.tuning)
    )
    tuning_files = _distinct(*inputs.tuning, *tuning)
    return Given(
        config._replace(profiles=profiles, captures=captures, tuning=tuning),
        trees,
        _distinct(*(root for root in inputs.roots if root not in trees), *captures),
        inputs.profiles + _distinct(*inputs.profiles, *profiles)[len(_distinct(*inputs.profiles)) :],
        _tuned(tuning_files),
        tuning_files,
        tuple(missing),
        watched | named,
    )
