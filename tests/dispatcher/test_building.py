"""clspec.c builds with no warning, and needs nothing that an OpenCL 1.2 program does not link already."""

import pytest

from tests.dispatcher.harness import GROUP, added, launch, link
from tests.support import WARNINGS, need, run


@pytest.mark.driver("pocl")  # It is about compilers.
@pytest.mark.parametrize(
    "command",
    [
        "gcc -std=c99 -O2 -D_FORTIFY_SOURCE=2",
        "g++ -xc++ -std=c++11 -include CL/cl.h -DCL_TARGET_OPENCL_VERSION=110",
        "clang-19 -std=c99 -include CL/cl.h -DCL_TARGET_OPENCL_VERSION=300",
        "clang-19 -xc++ -std=c++20 -fvisibility=hidden",
    ],
)
def test_as_c_and_cpp(capped, objects, out, tmp_path, command):
    compiler, *options = command.split()
    run([need(compiler), *options, *WARNINGS, "-Wshadow", "-Wconversion", "-c", out / "clspec.c"], cwd=tmp_path)
    symbols = run([need("nm"), "-u", tmp_path / "clspec.o"]).stdout.split()
    assert not [symbol for symbol in symbols if symbol.startswith("cl") and symbol[2].isupper()]
    assert capped(link(tmp_path / "app", objects, tmp_path / "clspec.o"), *GROUP, *launch(517)).lines == added(517)
