"""The peer of a cold `gen`: libclang parses every source of a synthetic project, on all cores."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from clang import cindex

_SINGLE_FILE = 0x400  # CXTranslationUnit_SingleFileParse, which the bindings do not name


def _errors(arguments: list[str], options: int, path: Path) -> list[str]:
    unit = cindex.Index.create().parse(path, arguments, options=options)
    return [str(found) for found in unit.diagnostics if found.severity >= cindex.Diagnostic.Error]


def main(root: str, resource_dir: str, mode: str) -> None:
    """`mode` is "headers", or "alone" to skip every #include, which is fast but leaves errors."""
    files = [path for path in Path(root).rglob("*") if path.suffix in (".c", ".cpp", ".cl")]
    # The headers of one clang release name vector built-ins that another lacks; OpenCL can do without.
    arguments = [
        f"-I{root}/common",
        "-resource-dir",
        resource_dir,
        "-w",
        "-U__SSE__",
        "-U__SSE2__",
        "-U__MMX__",
    ]
    parse = partial(_errors, arguments, _SINGLE_FILE if mode == "alone" else 0)
    with ProcessPoolExecutor() as pool:
        errors = [error for found in pool.map(parse, files, chunksize=4) for error in found]
    if errors and mode == "headers":
        sys.exit(errors[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
