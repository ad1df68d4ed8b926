"""Recording launches, and turning the profile into copies."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from clspec.profile import read_profiles
from tests.dispatcher.harness import BUILT, GROUP, KERNELS, RUN, added, generate, launch, link
from tests.support import clspec, run


def totals(*paths):
    return {(r.kernel, r.size, r.global_size): (r.count_run, r.count_refused) for r in read_profiles(paths)}


def test_a_profile_counts_every_launch_and_refusal(capped, app):
    steps = (*GROUP, *launch(64, 64, 64, 300, 300), "launch=300/1000", "launch=null/10x3", "cd=/", *launch(128))
    capped(app, *steps, CLSPEC_RECORD="profile")
    assert totals(capped.directory / "profile") == {
        ("group", (64, 1, 1), (128, 1, 1)): (3, 0),
        ("group", (128, 1, 1), (256, 1, 1)): (1, 0),
        ("group", (300, 1, 1), (600, 1, 1)): (2, 2),
        ("group", (300, 1, 1), (1000, 1, 1)): (0, 1),
        ("group", None, (10, 3, 1)): (1, 0),
    }


def test_processes_and_machines_add_up(quick, app, tmp_path):
    def record(name):
        run([app, *GROUP, *launch(*[64] * 7)], env=quick.env | {"CLSPEC_RECORD": tmp_path / name})

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(record, ["here"] * 4 + ["there"]))
    assert totals(tmp_path / "here", tmp_path / "there") == {("group", (64, 1, 1), (128, 1, 1)): (35, 0)}


def test_a_crash_keeps_every_size_and_half_of_its_count(capped, app):
    capped(app, *GROUP, *launch(*[64] * 7, 300), "crash", CLSPEC_RECORD="profile", status=9)
    assert list(totals(capped.directory / "profile").values()) == [(4, 0), (1, 1)]


def test_ranges_that_follow_the_data_keep_the_profile_small(capped, app):
    capped(app, *GROUP, *[f"launch=64/{64 * groups}" for groups in range(1, 201)], CLSPEC_RECORD="profile")
    profile = capped.directory / "profile"
    assert sum(count for count, _ in totals(profile).values()) == 200
    assert len(profile.read_text().splitlines()) < 30


def test_a_profile_that_cannot_be_written_fails_no_launch(capped, app):
    result = capped(app, *GROUP, *launch(64, 517), CLSPEC_RECORD="absent/profile")
    assert (result.lines, result.stderr.count("cannot write the profile")) == (added(64, 517), 1)


def test_recorded_sizes_need_no_build_on_demand(capped, bare, objects, tmp_path):
    steps = (*BUILT, "kernel=group", *launch(333), "launch=24x24/48x24")
    expected = [*added(333), "576*1152"]
    assert capped(*RUN, "--record", "profile", "--", bare, *steps).lines == expected
    app = link(tmp_path / "app", objects, generate(tmp_path, "--profile", tmp_path / "profile", config="") / "clspec.c")
    result = capped(app, *steps, CLSPEC_ON_DEMAND="never")
    assert (result.lines, result.builds) == (expected, 1)
    assert result.ran == ["group_clspec_333x1x1", "group_clspec_24x24x1"]


RECORD = "clspec/1 group local=64x1x1 global=128x1x1 run=2 refused=0;"


def test_a_write_that_was_cut_anywhere_loses_only_itself(tmp_path):
    for length in range(len(RECORD)):
        (tmp_path / "profile").write_text(f"# a note\r\n{RECORD[:length]}{RECORD}\r\n{RECORD[:length]}\0\0")
        assert list(totals(tmp_path / "profile").values()) == [(2, 0)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "cannot read the profile"),
        (f"{RECORD}\nhello\n", "profile:2"),
        (RECORD.replace("64x1", "0x1"), "sizes above 0"),
        (RECORD.replace("/1", "/2"), "has format 2"),
    ],
)
def test_a_bad_profile_is_named(tmp_path, text, message):
    if text:
        (tmp_path / "profile").write_text(text)
    assert message in clspec("scan", KERNELS.parent, "--profile", tmp_path / "profile", status=1).stderr


FOREIGN = ["kernel void k() {}\n", "#define GAIN 2\n", "# a note\nmax_size = 512\n", "\x89PNG\0\0", "clspec/2 k;\n"]


@pytest.mark.parametrize("text", FOREIGN)
def test_another_file_is_never_added_to(capped, app, text):
    path = capped.write({"mine": text}) / "mine"
    assert "[profile-occupied]" in clspec("run", "--record", path, "--", "true", status=1).stderr
    enabled = run([sys.executable, "-c", "import clspec; clspec.enable(record='mine')"], capped.env, path.parent, 1)
    assert "RuntimeError: mine: this is not a profile" in enabled.stderr
    result = capped(app, *GROUP, *launch(517), CLSPEC_RECORD="mine")
    assert (result.lines, result.stderr.count("is not a profile")) == (added(517), 1)
    assert path.read_bytes() == text.encode()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"#merged {'by hand ' * 200}\r\n\r\n  {RECORD}\r\n", "utf-8-sig"),
        (f"# a note\r\n{RECORD}\r\n", "utf-16"),
        (f"\0\0clsp{RECORD}\n", "ascii"),
        ("# a note\nclspec/1 gro", "ascii"),
        ("# a note\n", "ascii"),
    ],
    ids=["marked", "wide", "cut", "only cut", "only a comment"],
)
def test_a_profile_in_any_saved_form_is_added_to(capped, app, text, encoding):
    path = capped.write({"profile": text.encode(encoding)}) / "profile"
    clspec("run", "--record", path, "--", "true", env=capped.env)
    capped(app, *GROUP, *launch(64), CLSPEC_RECORD="profile")
    assert list(totals(path).values()) == [(1 + 2 * (RECORD in text), 0)]
