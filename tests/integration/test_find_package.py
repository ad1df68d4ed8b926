"""Which installation find_package takes, and what it says when none will do."""

import shutil

import pytest

from tests.integration.projects import configure
from tests.support import ROOT, write_tree

LISTS = """\
cmake_minimum_required(VERSION 3.10)
project(sample NONE)
find_package(clspec {request} CONFIG REQUIRED NO_SYSTEM_ENVIRONMENT_PATH)
get_property(command GLOBAL PROPERTY _CLSPEC_COMMAND)
cmake_policy(GET CMP0077 policy)
message("found ${{clspec_VERSION}} at ${{command}}, policy '${{policy}}'")
"""


@pytest.fixture
def find(tmp_path):
    """Configures with versions 3.0 and 2.1 installed, in that order. Their commands only tell the version."""
    for version in ("3.0", "2.1"):
        shutil.copytree(ROOT / "templates/cmake", tmp_path / version / "share/cmake/clspec")
        write_tree(tmp_path / version, {"bin/clspec": f"#!/bin/sh\necho clspec {version}\n"})
        (tmp_path / version / "bin/clspec").chmod(0o755)

    def find(request, *options, status=0):
        source = write_tree(tmp_path / "src", {"CMakeLists.txt": LISTS.format(request=request)})
        options += (f"-DCMAKE_PREFIX_PATH={tmp_path}/3.0;{tmp_path}/2.1",)
        return " ".join(configure(source, tmp_path / "build", *options, env={}, status=status).stderr.split())

    return find


@pytest.mark.parametrize(
    ("request_", "version"),
    [("", "3.0"), ("2.0", "3.0"), ("2.1 EXACT", "2.1"), ("2...<3", "2.1"), ("2...2.5", "2.1"), ("2...3", "3.0")],
)
def test_each_package_has_its_own_command(find, tmp_path, request_, version):
    assert find(request_) == f"found {version} at {tmp_path}/{version}/bin/clspec, policy ''"


def test_the_user_chooses_another_command(find, tmp_path):
    assert f"found 2.1 at {tmp_path}/2.1/" in find("", f"-Dclspec_EXECUTABLE={tmp_path}/2.1/bin/clspec")


@pytest.mark.parametrize(
    ("request_", "options", "message"),
    [
        ("3.1", [], "version: 3.0"),
        ("2...<2.1", [], "version: 2.1"),
        ("COMPONENTS runtime", [], "clspec has no components"),
        ("2", ["-Dclspec_EXECUTABLE=/absent/clspec"], "/absent/clspec, which does not exist"),
    ],
)
def test_a_refusal_is_explained(find, request_, options, message):
    assert message in find(request_, *options, status=1)
