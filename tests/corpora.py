"""Checks the kernel front end on published packages: `python -m tests.corpora [NAME...]`.

It downloads each package, gives every kernel a copy for 512 items, and compiles each kernel file with
clang before and after. It fails if a kernel is missed, a file stops compiling, or a copy is not built.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.packages import unpacked
from tests.support import clspec, need

# The number of kernels in Debian 12's version, where it is known from a count by other means.
DEBIAN = {"hashcat-data": 4528, "darktable": 286, "piglit": None}
PYPI = ("silx", "pyFAI")

# hashcat's modules compile only with the options that its host passes, and take seconds each.
HASHCAT_SAMPLE = 40
HASHCAT_OPTIONS = (
    "-DKERNEL_STATIC -DINCLUDE_PATH=. -DXM2S(x)=#x -DM2S(x)=XM2S(x) -DVENDOR_ID=64 -DDEVICE_TYPE=2 -DLOCAL_MEM_TYPE=2 "
    "-DVECT_SIZE=1 -DDGST_R0=0 -DDGST_R1=1 -DDGST_R2=2 -DDGST_R3=3 -DDGST_ELEM=4 -DKERN_TYPE=0 -DATTACK_EXEC=11 "
    "-DATTACK_KERN=0 -DATTACK_MODE=0"
)


def wheel_files(name, scratch):
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", scratch, name], check=True)
    with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
        wheel.extractall(scratch / name)
    return scratch / name


def compiled_kernels(path, options):
    """The kernels that clang finds in a file, or None if it does not compile."""
    command = [need("clang-19", "clang"), "-x", "cl", "-target", "spir64", "-O0", "-w", "-S", "-emit-llvm", "-o", "-"]
    result = subprocess.run([*command, "-I.", *options, path.name], cwd=path.parent, capture_output=True)
    names = re.findall(rb"^define [^@\n]*spir_kernel [^@\n]*@(\w+)", result.stdout, re.M)
    return None if result.returncode else {name.decode() for name in names}


def check(name, scratch):
    root = unpacked(name) if name in DEBIAN else wheel_files(name, scratch)
    (scratch / "all.toml").write_text('[kernels."*"]\nsizes = [512]\nguard = true\n')
    clspec("gen", root, "-o", scratch / "out", "--config", scratch / "all.toml")
    kernels = json.loads((scratch / "out/clspec.json").read_text())["kernels"]
    files = sorted({kernel["file"] for kernel in kernels if not kernel["embedded"]})
    options = []
    if name == "hashcat-data":
        files, options = files[:: len(files) // HASHCAT_SAMPLE], HASHCAT_OPTIONS.split()

    def compare(file):
        before = compiled_kernels(root / file, options)
        if before is None:
            return None
        own = [kernel for kernel in kernels if kernel["file"] == file and kernel["name"] in before]
        copies = [copy for kernel in own for copy in kernel["copies"]]
        switches = [f"-D{copy['guard']}" for copy in copies if copy["guard"]]
        after = compiled_kernels(scratch / "out/kernels" / file, options + switches)
        if after is None:
            return 0, [f"{file} no longer compiles"]
        missed = before - {kernel["name"] for kernel in kernels}
        lost = (before | {copy["name"] for copy in copies}) - after
        faults = [f"{file}: {k} was not found" for k in missed] + [f"{file}: {k} was not built" for k in lost]
        return len(copies), faults

    with ThreadPoolExecutor(2) as pool:
        results = [result for result in pool.map(compare, files) if result]
    faults = [fault for _, found in results for fault in found]
    if DEBIAN.get(name) not in (None, len(kernels)):
        faults.append(f"expected {DEBIAN[name]} kernels")
    remapped = sum(any(copy["guard"] for copy in kernel["copies"]) for kernel in kernels)
    print(
        f"{name}: {len(kernels)} kernels, {sum(bool(k['skipped']) for k in kernels)} skipped, {remapped} remapped; "
        f"{len(results)} of {len(files)} files compile alone, with {sum(n for n, _ in results)} copies; "
        f"{len(faults)} faults",
        *faults,
        sep="\n  ",
        flush=True,
    )
    return not faults


def main():
    passed = True
    for name in sys.argv[1:] or [*DEBIAN, *PYPI]:
        with tempfile.TemporaryDirectory() as scratch:
            passed &= check(name, Path(scratch))
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
