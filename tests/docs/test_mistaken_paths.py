"""A path that was given as something else is named for what it is, and no help says to destroy it."""

import re

import pytest

from tests.docs.advice import help_for
from tests.support import clspec, write_tree
from tests.verify.forged import Forged

GEN, REPORT = "gen src -o new", "report src -o r.html"
RECORD = "clspec/1 k local=1x1x1 global=1x1x1 run=1 refused=0;\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"src/k.cl": "kernel void k() {}\n", "app.profile": RECORD, "notes.txt": "Buy milk.\n"}
    directory = write_tree(tmp_path_factory.mktemp("project"), files)
    Forged(directory / "app.capture").write()
    clspec("gen", "src", "-o", "out", cwd=directory)
    return directory


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"{GEN} --tuning app.capture", "app.capture: error: this is a capture, not a tuning file"),
        (f"{GEN} --tuning app.profile", "app.profile goes after --profile"),
        (f"{GEN} --tuning notes.txt", "not valid TOML"),
        (f"{GEN} --profile app.capture", "this is a capture, not a profile"),
        (f"{GEN} --profile src/k.cl", "this is a source file, not a profile"),
        (f"{GEN} --profile notes.txt", "not a line of a profile"),
        ("gen src -o app.capture", "this is a capture"),
        (f"{REPORT} --verification out/clspec.json", "this is the table of `clspec gen`, not a verification"),
        (f"{REPORT} --verification notes.txt", "this is not what"),
        ("verify out -b app.capture", "this is a capture, not the output of `clspec gen`"),
        ("verify out", "out goes after -b"),
        ("verify app.capture -b src", "this is a folder of sources"),
        ("verify app.capture -b out/clspec.json", "name its folder, out"),
        ("run -b app.capture -- true", "this is a capture"),
        ("compile src", "run `clspec gen src -o build`"),
    ],
)
def test_the_path_is_named_and_left_alone(project, command, words):
    said = clspec(*command.split(), cwd=project, status=1).stderr
    (advice,) = help_for(re.search(r"\[([a-z-]+)\]\n", said)[1], said)
    assert words in said
    assert not re.search(r"delete|> |(-o|--record) (app\.capture|src|notes)", advice)
    assert sorted(each.name for each in (project / "app.capture").iterdir()) == ["clspec-capture", "runs"]
