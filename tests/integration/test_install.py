"""An installation outside the checkout migrates the CMake example, found through PATH alone."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.integration.projects import compile_, configure, example, observe
from tests.support import ROOT, need, run

SYSTEM_PATH = os.pathsep.join(
    directory for directory in os.environ["PATH"].split(os.pathsep) if not Path(directory, "clspec").exists()
)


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


def install(requirement, environment):
    run([sys.executable, "-m", "venv", "--without-pip", environment])
    python = environment / "bin/python"
    run([sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement], timeout=600)
    return {"PATH": f"{environment / 'bin'}{os.pathsep}{SYSTEM_PATH}", "PYTHONPATH": ""}


def migrate(directory, env, capped_env, *options):
    """Builds and runs the example, and returns CMake's cache."""
    source = example("cmake", directory)
    configure(source, source / "build", *options, env=env)
    compile_(source / "build", env=env)
    seen = observe([source / "build/spectrum"], capped_env, directory / "log")
    assert seen.all_on_copies(), seen.launches
    return (source / "build/CMakeCache.txt").read_text()


def test_wheel(repository, tmp_path, capped_env):
    run([sys.executable, "-m", "build", "--outdir", tmp_path / "dist", repository])
    environment = tmp_path / "environment"
    env = install(next(tmp_path.glob("dist/*.whl")), environment)
    assert f"clspec_DIR:PATH={environment}" in migrate(tmp_path, env, capped_env)

    # On Windows the directory on PATH is called Scripts, and CMake does not look above it.
    for scripts in (environment / "Scripts", environment / "Python311/Scripts"):
        shutil.copytree(environment / "bin", scripts, symlinks=True)
        configure(tmp_path / "cmake", scripts / "build", env=env | {"PATH": f"{scripts}{os.pathsep}{SYSTEM_PATH}"})


def test_git_url_with_cmake_dir(repository, tmp_path, capped_env):
    environment = tmp_path / "environment"
    install(f"git+{repository.as_uri()}", environment)
    env = {"PATH": SYSTEM_PATH, "PYTHONPATH": ""}
    package = run([environment / "bin/clspec", "--cmake-dir"], env, tmp_path).stdout.strip()
    migrate(tmp_path, env, capped_env, f"-Dclspec_DIR={package}")
    assert f"{environment}/bin/clspec gen" in (tmp_path / "cmake/build/build.ninja").read_text()
