"""`python scripts/lint_c.py [FILE...]`: checks C and C++ with clang-format and clang-tidy.

Each module of the dispatcher is checked alone, against the table of a sample project.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLE = ROOT / "tests/dispatcher/project"

APP = [f"app/{name}.?" for name in ("api", "app", "basic", "main", "part", "programs", "sharing", "stress")]
# Users' code as the tests and examples imitate it, templates, and the test programs that keep their own style.
UNCHECKED = (
    *("examples/*", "tests/host/*", "templates/cmake/*", "templates/clspec.h"),
    *("benchmarks/dispatch/timer.c", "benchmarks/synthetic/*", "tests/splice/splicer.c", "tests/support/cap_layer.c"),
    *(f"tests/dispatcher/{name}" for name in (*APP, "third_party/*", "counters.c", "fuzz.c")),
)
# The first needs AMD's headers, and `make lint-amd` checks it. The second only includes the modules.
FORMATTED_ONLY = ("tests/amd/*", "templates/dispatcher/all.c")
FOR_WINDOWS = ("*windows*",)
DEFINES = {"layer.c": ["-DCLSPEC_LAYER"], "children_windows.c": ["-DCLSPEC_DROP_IN"]}


def include_options(directory: Path) -> list[str]:
    """Writes the sample's clspec.c and its generated headers into a directory. Returns the options that find them."""
    subprocess.run([sys.executable, "-m", "clspec", "gen", SAMPLE, "-o", directory], check=True, capture_output=True)
    (directory / "generated").mkdir(exist_ok=True)
    joined = (directory / "clspec.c").read_text()
    for name, text in re.findall(r"/\* ---- (generated/\S+) \*/(.*?)/\* ---- end of \1 ", joined, re.S):
        (directory / name).write_text(text)
    return [f"-I{ROOT / 'templates/dispatcher'}", f"-I{directory}"]


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _tidy(name: str, includes: list[str]) -> bool:
    options = [*includes, "-DCL_TARGET_OPENCL_VERSION=300", *DEFINES.get(Path(name).name, [])]
    if _matches(name, FOR_WINDOWS):
        options += ["--target=x86_64-w64-mingw32", "-idirafter", "/usr/include"]
    result = subprocess.run(["clang-tidy-19", "--quiet", name, "--", *options], capture_output=True, text=True)
    if result.returncode:
        print(result.stdout or result.stderr)
    return not result.returncode


def main() -> int:
    os.chdir(ROOT)
    listed = subprocess.check_output(["git", "ls-files", "*.c", "*.h", "*.cpp"], text=True).splitlines()
    names = sys.argv[1:] or [name for name in listed if not _matches(name, UNCHECKED)]
    is_formatted = not subprocess.run(["clang-format-19", "--dry-run", "--Werror", *names], check=False).returncode
    sources = [name for name in names if not _matches(name, ("*.h", *FORMATTED_ONLY))]
    with tempfile.TemporaryDirectory() as directory, ThreadPoolExecutor(os.cpu_count()) as pool:
        includes = include_options(Path(directory))
        is_tidy = all(list(pool.map(lambda name: _tidy(name, includes), sources)))
    return 0 if is_formatted and is_tidy else 1


if __name__ == "__main__":
    sys.exit(main())
