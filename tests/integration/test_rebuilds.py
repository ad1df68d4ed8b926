"""After any change, a build gives the bytes of a clean run and compiles no more than it must."""

import re
import shutil
import sys

import pytest

from tests.integration.projects import (
    HEAD,
    KERNEL,
    LAUNCHER,
    MAIN,
    ON_PATH,
    compile_,
    configure,
    observe,
    outputs,
)
from tests.support import ROOT, clspec, need, run, write_tree

LISTS = """
add_executable(app main.c fill.c)
target_link_libraries(app PRIVATE OpenCL::OpenCL)
clspec_specialize(app DEFINES ${EXTRA})
"""
OTHER = "#ifndef NAME\n#define NAME other\n#endif\n" + KERNEL.replace("fill", "NAME")
SIZES = '[kernels."*"]\nsizes = [64, 300]\n'


class CMakeProject:
    """A project whose build directory is inside its source, both in a path with spaces."""

    def __init__(self, directory, generator):
        files = {"main.c": MAIN, "fill.c": LAUNCHER, "gpu code/fill.cl": KERNEL}
        self.source = write_tree(
            directory / "my projéct", files | {"CMakeLists.txt": HEAD.format(languages="C") + LISTS}
        )
        self.build = self.source / "build tree"
        self.output = self.build / "app_clspec"
        self.generator = generator
        self.options = []
        # A private copy of clspec, which the test can upgrade.
        self.installation = directory / "installation"
        for name in ("clspec", "templates"):
            shutil.copytree(ROOT / name, self.installation / name)
        self.env = ON_PATH | {"PYTHONPATH": self.installation}

    def configure(self, *options):
        configure(self.source, self.build, *options, generator=self.generator)

    def rebuild(self):
        """What the build compiled and linked. Its output must be a clean run's, and the next build idle."""
        steps = self._steps()
        clean = self.build / "clean"
        shutil.rmtree(clean, ignore_errors=True)
        clspec("gen", self.source, "-o", clean, *self.options, env=self.env, cwd=self.build)
        assert outputs(self.output) == outputs(clean)
        assert self._steps() == set()
        return steps

    def _steps(self):
        log = compile_(self.build, env=self.env)
        return set(re.findall(r"Building C object .*/(\w+)\.c\.o", log) + re.findall("Linking", log))


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_sequence_of_changes(tmp_path, capped_env, generator):
    project = CMakeProject(tmp_path, generator)
    source, table_only = project.source, {"clspec_dispatcher", "Linking"}

    def prints():
        seen = observe([project.build / "app", source / "gpu code/fill.cl"], capped_env, tmp_path / "log")
        assert seen.all_on_copies(), seen.launches
        return int(seen.stdout)

    project.configure()
    assert project.rebuild() == {"main", "fill"} | table_only
    assert prints() == 518

    write_tree(source, {"gpu code/fill.cl": KERNEL.replace("+ 1", "+ 2")})
    assert project.rebuild() == table_only
    assert prints() == 519

    write_tree(source, {"fill.c": LAUNCHER.replace("517", "600")})
    assert project.rebuild() == {"fill"} | table_only
    assert prints() == 602

    write_tree(source, {"main.c": MAIN + "/* Nothing that concerns the table. */\n"})
    assert project.rebuild() == {"main", "Linking"}

    write_tree(source, {"clspec.toml": SIZES})
    assert project.rebuild() == table_only

    write_tree(source, {"new/other.cl": OTHER})
    assert project.rebuild() == table_only
    assert b"300x1x1" in outputs(project.output)["kernels/new/other.cl"]

    project.configure("-DEXTRA=NAME=renamed")
    project.options = ["-DNAME=renamed"]
    assert project.rebuild() <= table_only
    assert b'"renamed"' in outputs(project.output)["clspec.json"]

    shutil.rmtree(source / "new")
    assert project.rebuild() == table_only
    assert "kernels/new/other.cl" not in outputs(project.output)

    (project.output / "kernels/gpu code/fill.cl").unlink()
    assert project.rebuild() == set()
    (project.output / "clspec.c").unlink()
    assert project.rebuild() == table_only
    shutil.rmtree(project.output)
    assert project.rebuild() == table_only

    version = project.installation / "clspec/__init__.py"
    version.write_text(re.sub('__version__ = ".*"', '__version__ = "99.0.0"', version.read_text()))
    assert project.rebuild() == table_only
    assert b"99.0.0" in outputs(project.output)["clspec.c"]
    assert prints() == 602


def documented_rule(marker):
    blocks = re.findall(r"```make\n(.*?)```", (ROOT / "docs/build-systems.md").read_text("utf-8"), re.DOTALL)
    return next(block for block in blocks if marker in block)


@pytest.mark.parametrize("marker", ["FORCE", "--depfile"])
def test_the_documented_make_rules(tmp_path, capped_env, marker):
    files = {
        "src/main.c": MAIN + LAUNCHER,
        "src/gpu code/fill.cl": KERNEL,
        "Makefile": documented_rule(marker),
    }
    project = write_tree(tmp_path / "my project", files)

    def compiled():
        log = run([need("make"), "-j8"], ON_PATH, project).stdout
        shutil.rmtree(project / "clean", ignore_errors=True)
        run([sys.executable, "-m", "clspec", "gen", "src", "-o", "clean"], cwd=project)
        assert outputs(project / "build") == outputs(project / "clean")
        assert log.count("clspec gen") <= 1
        return set(re.findall(r"-o (?:\w+/)?(\w+\.o|app)", log))

    table_only = {"clspec.o", "app"}
    assert compiled() == {"main.o"} | table_only
    assert compiled() == set()
    for change in (
        {"src/gpu code/fill.cl": KERNEL.replace("+ 1", "+ 2")},
        {"src/clspec.toml": SIZES},
        {"src/new/other.cl": OTHER},
    ):
        write_tree(project, change)
        assert compiled() == table_only
    shutil.rmtree(project / "src/new")
    assert compiled() == table_only
    assert compiled() == set()
    seen = observe([project / "app", project / "src/gpu code/fill.cl"], capped_env, tmp_path / "log")
    assert seen.all_on_copies()
    assert seen.stdout == "519\n"
