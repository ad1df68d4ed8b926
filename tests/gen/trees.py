"""Small source trees, and what `gen` and `scan` make of them."""

import json

from tests.support import clspec, write_tree

ALL_517 = '[kernels."*"]\nsizes = [517]\n'


def kernel(name, body="out[get_global_id(0)] = get_local_size(0);"):
    return f"kernel void {name}(global int *out)\n{{\n    {body}\n}}\n"


def scan(source, *options, **how):
    return json.loads(clspec("scan", source, "--json", *options, **how).stdout)


def scan_files(directory, files, *options):
    return scan(write_tree(directory, files), *options)


def names(document):
    return [found["name"] for found in document["kernels"]]


def copies(document):
    """The suffixes of each kernel's copies that have no guard."""
    return {
        found["name"]: [copy["name"].rpartition("_clspec_")[2] for copy in found["copies"] if not copy["guard"]]
        for found in document["kernels"]
    }


def findings(document):
    return [(found["code"], found["file"], found["line"]) for found in document["diagnostics"]]


def snapshot(directory):
    """Every file outside the private state, with what would show that it was written again."""
    return {
        path.relative_to(directory).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_ino)
        for path in directory.rglob("*")
        if path.is_file() and ".clspec" not in path.parts
    }
