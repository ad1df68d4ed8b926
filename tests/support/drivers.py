"""The OpenCL drivers that the tests run on, and how to make each the only one that a process sees."""

import os
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import need

VENDORS = Path("/etc/OpenCL/vendors")


class Driver(NamedTuple):
    name: str
    has_cap: bool = False  # it refuses more than 256 items by itself, so the cap layer only logs
    has_images: bool = True

    def settings(self, home):
        """Variables that keep one test's builds out of the next one's way. `home` is a new directory."""
        # pyopencl caches binaries on AMD, and NVIDIA's cache overlooks an edit to an included file.
        return {"amd": {"XDG_CACHE_HOME": home}, "nvidia": {"CUDA_CACHE_DISABLE": 1}}.get(self.name, {})

    def capped(self):
        """Variables for the cap layer. NVIDIA is disguised, since no register limit can lift a cap that is played."""
        return {"amd": {"CAP_LAYER_LIMIT": 0}, "nvidia": {"CAP_LAYER_VENDOR": 1}}.get(self.name, {})

    def uncapped(self):
        """Variables under which any kernel runs with up to 1024 items, for results to compare clspec's with."""
        lifted = "-Dkernel=__attribute__((amdgpu_flat_work_group_size(1,1024)))__kernel"
        return {"CAP_LAYER_LIMIT": 0} | ({"AMD_OCL_BUILD_OPTIONS_APPEND": lifted} if self.has_cap else {})

    def library(self):
        """What its .icd file holds. A driver that is missing fails the test."""
        if self.name == "oclgrind":  # It is registered as an ICD because its wrapper bypasses layers.
            prefix = Path(need("oclgrind")).resolve().parents[1]
            return str(prefix / "lib/oclgrind/liboclgrind-rt-icd.so")
        if self.name == "nvidia":  # Containers have the library and no .icd file.
            return "libnvidia-opencl.so.1"
        icd = amd_directory() / "vendors/amdocl64.icd" if self.name == "amd" else VENDORS / "pocl.icd"
        if not icd.exists():
            pytest.fail(f"{icd} is missing; `make {'test-amd' if self.name == 'amd' else 'test'}` installs it")
        return icd.read_text().strip()


POCL = Driver("pocl")
AMD = Driver("amd", has_cap=True, has_images=False)
NVIDIA = Driver("nvidia")
OCLGRIND = Driver("oclgrind")
SELECTABLE = {driver.name: driver for driver in (POCL, AMD, NVIDIA)}


def amd_directory():
    """Where AMD's runtime and its stand-in GPU are set up."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("CLSPEC_AMD_DIR") or Path(cache, "clspec-amd")).absolute()
