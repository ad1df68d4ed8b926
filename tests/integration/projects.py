"""Builds small projects as a user would, and watches what reaches the driver."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path
from typing import NamedTuple

from clspec.model import Assumptions, Copy
from clspec.tuning import Result, Tuning, render
from tests.support import ROOT, clspec, need, run
from tests.support.windows_tools import tool
from tests.verify.forged import Forged

# The installed command, as after `pip install`.
ON_PATH = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}

KERNEL = """\
__kernel void fill(__global int *out)
{
    out[get_global_id(0)] = get_local_size(0) + 1;
}
"""

# Valid as C89 and as C++. `fill` launches the kernel in the file `path` and prints the last value.
LAUNCHER = """\
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#ifndef GROUP
#define GROUP 517
#endif

int fill(const char *path)
{
    static char text[4096];
    const char *source = text;
    size_t size = GROUP;
    int last = 0;
    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem out;
    FILE *file = fopen(path, "rb");
    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 2;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    kernel = clCreateKernel(program, "fill", NULL);
    out = clCreateBuffer(context, CL_MEM_READ_WRITE, size * sizeof last, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof out, &out);
    status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, out, CL_TRUE, (size - 1) * sizeof last, sizeof last, &last, 0, NULL, NULL);
    printf("%d\\n", status ? status : last);
    return status != 0;
}
"""

MAIN = """\
int fill(const char *path);
int main(int argc, char **argv) { return argc == 2 ? fill(argv[1]) : 2; }
"""

HEAD = """\
cmake_minimum_required(VERSION 3.21)
project(sample {languages})
find_package(OpenCL REQUIRED)
find_package(clspec CONFIG REQUIRED)
"""


class Observed(NamedTuple):
    stdout: str
    stderr: str
    builds: int
    launches: list[tuple[str, str, int]]  # kernel, local size, status

    def all_on_copies(self):
        return bool(self.launches) and all(
            name.endswith(f"_clspec_{size}") and status == 0 for name, size, status in self.launches
        )


def observe(command, env, log, **options):
    """Runs a command under the cap layer, which `env` loads, and reads the layer's log."""
    log.unlink(missing_ok=True)
    result = run(command, env | {"CAP_LAYER_LOG": log}, **options)
    lines = [line.split() for line in log.read_text().splitlines()]
    launches = [(words[1], words[2], int(words[4])) for words in lines if words[0] == "launch"]
    return Observed(result.stdout, result.stderr, len(lines) - len(launches), launches)


def example(name, directory):
    return Path(shutil.copytree(ROOT / "examples" / name, directory / name, ignore=shutil.ignore_patterns("build")))


def configure(source, build, *options, generator="Ninja", env=ON_PATH, status=0):
    """Uses the checkout's package, unless `env` leads to another installation."""
    if env is ON_PATH:
        options += (f"-Dclspec_DIR={clspec('--cmake-dir').stdout.strip()}",)
    return run([need("cmake"), "-S", source, "-B", build, "-G", generator, *options], env, status=status)


def compile_(build, *options, env=ON_PATH, status=0):
    result = run([need("cmake"), "--build", build, "-j2", *options], env, status=status)
    return result.stdout + result.stderr


def msbuild(project, *properties, env=ON_PATH, status=0):
    """Runs the real MSBuild, with vctargets/ in the place of Visual C++, and returns what it printed."""
    quiet = {
        "DOTNET_CLI_TELEMETRY_OPTOUT": 1,
        "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": 1,
        "DOTNET_EnableDiagnostics": 0,
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1,
        "DOTNET_TieredPGO": 0,
    }
    properties = (f"VCTargetsPath={Path(__file__).parent / 'vctargets'}", f"Python={sys.executable}", *properties)
    command = [tool("dotnet/lib/dotnet/dotnet"), tool("dotnet/lib/dotnet/sdk/*/MSBuild.dll"), project]
    options = ["-nologo", "-nodeReuse:false", "-terminalLogger:off", "-verbosity:minimal"]
    logs = [f"-flp{n}:logfile={project}.{kind};{kind}only" for n, kind in ((1, "warnings"), (2, "errors"))]
    return run([*command, *options, *logs, *(f"-p:{each}" for each in properties)], env | quiet, status=status).stdout


def recorded_inputs(directory):
    """Writes `a run`, a capture of the kernel `made` at 640 items, and `card.toml`, a tuning file of another source."""
    capture = Forged(directory / "a run")
    capture.launch(capture.program(KERNEL.replace("fill", "made")), "made", [640], [640], ([0], [0])).write()
    copy = Copy("fill", Assumptions(size=(517, 1, 1), program="0" * 16, device="Card"), unroll=4)
    result = Result("fill", "0" * 16, (517, 1, 1), ((517, 1, 1),) * 2, "f00d", 2.0, ((copy, 1.0),))
    (directory / "card.toml").write_bytes(render(Tuning("Card", "1", (result,))))


def outputs(directory):
    """gen's outputs by name, without its private state."""
    paths = [*directory.glob("clspec.[ch]"), *directory.glob("clspec.json"), *directory.glob("kernels/**/*")]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths if path.is_file()}
