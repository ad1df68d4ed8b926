from pathlib import Path

import pytest

from tests.support import ROOT, cc, need, write_tree


@pytest.fixture(scope="session")
def cap_layer(tmp_path_factory):
    """A loader layer that imposes AMD's cap of 256 items, and logs builds and launches."""
    path = tmp_path_factory.mktemp("cap") / "cap_layer.so"
    cc("-shared", "-fPIC", "-O1", ROOT / "tests/support/cap_layer.c", "-o", path)
    return path


@pytest.fixture
def pocl_env(tmp_path_factory):
    """PoCL as the only driver, and an empty dispatcher cache."""
    icd = Path("/etc/OpenCL/vendors/pocl.icd").read_text()
    vendors = write_tree(tmp_path_factory.mktemp("vendors"), {"pocl.icd": icd})
    return {"OCL_ICD_VENDORS": vendors, "CLSPEC_CACHE_DIR": tmp_path_factory.mktemp("cache")}


@pytest.fixture
def capped_env(pocl_env, cap_layer):
    return pocl_env | {"OPENCL_LAYERS": cap_layer}


@pytest.fixture
def oclgrind_env(pocl_env, tmp_path_factory):
    """Oclgrind as the only driver. It is registered as an ICD because its wrapper bypasses layers."""
    prefix = Path(need("oclgrind")).resolve().parents[1]
    library = next(prefix.glob("lib/oclgrind/liboclgrind-rt-icd.so"))
    vendors = write_tree(tmp_path_factory.mktemp("vendors"), {"oclgrind.icd": f"{library}\n"})
    return pocl_env | {"OCL_ICD_VENDORS": vendors}
