"""An installation outside the checkout, from a wheel or a git URL, migrates each example."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.integration.projects import compile_, configure, example, msbuild, observe
from tests.support import ROOT, need, run

SYSTEM_PATH = os.pathsep.join(
    directory for directory in os.environ["PATH"].split(os.pathsep) if not Path(directory, "clspec").exists()
)
OFF_PATH = {"PATH": SYSTEM_PATH, "PYTHONPATH": ""}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files that a wheel is built from, as they are now."""
    directory = tmp_path_factory.mktemp("repository")
    for name in ("clspec", "templates"):
        shutil.copytree(ROOT / name, directory / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, directory)
    git = [
        need("git"),
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for command in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run([*git, *command], cwd=directory)
    return directory


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, tmp_path_factory):
    directory, requirement = tmp_path_factory.mktemp(request.param), f"git+{repository.as_uri()}"
    if request.param == "wheel":
        run([sys.executable, "-m", "build", "--outdir", directory / "dist", repository])
        requirement = next(directory.glob("dist/*.whl"))
    run([sys.executable, "-m", "venv", "--without-pip", directory / "environment"])
    python = directory / "environment/bin/python"
    run([sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement], timeout=600)
    return directory / "environment"


@pytest.fixture
def on_path(installed):
    return {"PATH": f"{installed / 'bin'}{os.pathsep}{SYSTEM_PATH}", "PYTHONPATH": ""}


@pytest.fixture
def passes(capped_env, tmp_path):
    def check(*command, **options):
        seen = observe(command, capped_env, tmp_path / "log", **options)
        assert seen.all_on_copies(), seen.launches

    return check


def printed(installed, option):
    return run([installed / "bin/clspec", option], OFF_PATH, installed).stdout.strip()


def test_cmake_finds_the_package_through_path(installed, on_path, passes, tmp_path):
    source = example("cmake", tmp_path)
    configure(source, source / "build", env=on_path)
    compile_(source / "build", env=on_path)
    passes(source / "build/spectrum")
    assert f"clspec_DIR:PATH={installed}" in (source / "build/CMakeCache.txt").read_text()

    # On Windows the directory on PATH is called Scripts, and CMake does not look above it.
    for scripts in (installed / "Scripts", installed / "Python311/Scripts"):
        shutil.copytree(installed / "bin", scripts, symlinks=True)
        configure(source, scripts / "build", env=on_path | {"PATH": f"{scripts}{os.pathsep}{SYSTEM_PATH}"})


def test_cmake_with_the_packages_directory(installed, tmp_path):
    source = example("cmake", tmp_path)
    configure(source, source / "build", f"-Dclspec_DIR={printed(installed, '--cmake-dir')}", env=OFF_PATH)
    assert f"{installed}/bin/clspec gen" in (source / "build/build.ninja").read_text()


def test_make(on_path, passes, tmp_path):
    directory = example("make", tmp_path)
    run([need("make"), "CFLAGS=-O0"], on_path, directory)
    passes("build/enhance", "src/enhance.cl", "8", cwd=directory)


def test_meson(on_path, passes, tmp_path):
    kernels, directory = example("make", tmp_path) / "src/enhance.cl", example("meson", tmp_path)
    run([need("meson"), "setup", "build"], on_path, directory)
    build = [need("meson"), "compile", "-C", "build", "-v"]
    assert "clspec.c.o" in run(build, on_path, directory).stdout
    passes(directory / "build/enhance", kernels, "8")
    assert "clspec.c.o" not in run(build, on_path, directory).stdout
    kernels.write_text(kernels.read_text().replace("{", "{;"))
    assert "clspec.c.o" in run(build, on_path, directory).stdout


def test_msbuild_finds_the_command_beside_the_sheet(installed, passes, tmp_path):
    example("cmake", tmp_path)
    project = example("msbuild", tmp_path) / "spectrum.vcxproj"
    msbuild(project, f"ClspecProps={printed(installed, '--msbuild-props')}", env=OFF_PATH)
    passes(project.parent / "x64/Debug/spectrum")


def test_pyopencl(installed, capped_env, tmp_path):
    script = example("pyopencl", tmp_path) / "peaks.py"
    result = run([installed / "bin/python", script], capped_env | OFF_PATH, tmp_path)
    assert result.stdout == "128 items: ok\n517 items: ok\n1024 items: ok\n"
