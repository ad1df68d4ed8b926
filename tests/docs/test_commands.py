"""The commands that the README and the migration guide show work as written, under AMD's cap."""

import os
import re
import shutil
import sys

from tests.docs.pages import DOCS, README, blocks, read
from tests.integration.projects import ON_PATH, example
from tests.support import ROOT, need, run


def shell(script, env, directory):
    return run([need("bash"), "-ec", f"exec 2>&1\n{script}"], env, directory, timeout=600).stdout


def matches(shown, output):
    """A line of three dots stands for any lines, and three at the end of a line for the rest of it."""
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line + "\n") for line in shown.splitlines())
    return re.fullmatch(pattern.replace(re.escape(" ...\n"), " .*\n"), output)


def launched(log):
    return [line.split() for line in log.read_text().splitlines() if line.startswith("launch")]


def test_the_readme_installs_and_migrates(capped_env, tmp_path):
    checkout, environment, log = tmp_path / "checkout", tmp_path / "environment", tmp_path / "log"
    for name in ("clspec", "templates", "examples"):
        shutil.copytree(ROOT / name, checkout / name, ignore=shutil.ignore_patterns("build", "__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, checkout)
    run([sys.executable, "-m", "venv", environment])
    env = capped_env | {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}", "CAP_LAYER_LOG": log}

    install, migrate, _ = (text for language, text in blocks(README) if language == "sh")
    shell(install, env, checkout)
    assert shell("command -v clspec", env, checkout) == f"{environment}/bin/clspec\n"
    assert shell(migrate, env, checkout).endswith("all results are right\n")
    *_, last = (name for _, name, size, *_ in launched(log) if name.startswith("level_rows") and size == "517x1x1")
    assert re.fullmatch(r"level_rows_clspec_(517x1x1|tuned_\w+)", last)  # Which of them depends on what `tune` finds.


def test_ci_runs_the_readmes_test_commands():
    *_, test = (text for language, text in blocks(README) if language == "sh")
    commands = [line.split("#")[0].strip() for line in test.splitlines()]
    assert "make test" in commands
    assert set(commands) <= set(read(ROOT / ".ci/run").splitlines())


def test_the_readmes_cmake_lines_are_the_examples():
    (lines,) = (text for language, text in blocks(README) if language == "cmake")
    assert lines.replace("(app)", "(spectrum)") in read(ROOT / "examples/cmake/CMakeLists.txt")


def test_the_migration_guide(pocl_env, capped_env, tmp_path):
    """The first step runs on the old card, which has no cap, and the others on the new one."""
    directory, log = example("make", tmp_path), tmp_path / "log"
    (_, first), *others = blocks(DOCS / "migration.md")
    shell(first, pocl_env | ON_PATH, directory)
    env = capped_env | ON_PATH | {"CAP_LAYER_LOG": log}
    for language, text in others:
        log.unlink(missing_ok=True)
        if language == "toml":
            (directory / "src/clspec.toml").write_text(text)
        elif language == "console":
            command, shown = text.removeprefix("$ ").split("\n", 1)
            output = shell(command, env, directory)
            assert matches(shown, output), output
        else:
            assert language == "sh"
            shell(text, env, directory)
    assert {("_clspec_" in name, status) for _, name, _, _, status in launched(log)} == {(True, "0")}
    assert "10 of 10 agree" in read(directory / "report.html")
    assert b"histogram_clspec_517x1x1" in (directory / "binaries/enhance.cl.bin").read_bytes()
