"""A capture is untrusted input."""

import copy
import os
import random

import numpy as np
import pytest

from clspec.capture.model import Buffer, relative_path
from clspec.capture.reader import read_captures
from clspec.model import InputError
from tests.verify.forged import Forged

SOURCE = "kernel void k(global int *a) { a[get_global_id(0)] += 1; }"


@pytest.fixture
def forged(tmp_path):
    forged = Forged(tmp_path / "capture")
    return forged.launch(forged.program(SOURCE), "k", [8], [4], (np.zeros(8, "i4"), np.ones(8, "i4")))


def read(root):
    """All of it."""
    capture = read_captures([str(root)])
    for kind in capture.kinds:
        for block in (block for sample in kind.samples for block in sample.memory):
            list(block.before.chunks())
    return capture


def refusal(root):
    with pytest.raises(InputError) as raised:
        read(root)
    return raised.value.diagnostic


def test_runs_add_up_and_a_capture_given_twice_counts_once(forged):
    forged.write("1")
    forged.records[3] |= {"lowest": [4, 1, 1], "ranges": [{"global": [4, 1, 1], "launches": 10}]}
    forged.records.append({"record": "of a later release"})
    root = forged.write("2")
    capture = read_captures([str(root), f"{root}/."])
    (kind,) = capture.kinds
    assert (kind.kernel, kind.size, kind.program.source.read()) == ("k", (4, 1, 1), SOURCE.encode())
    assert (kind.totals.launches, kind.totals.nanoseconds) == (20, 60_000)
    assert (kind.totals.lowest, kind.totals.highest) == ((4, 1, 1), (8, 1, 1))
    assert kind.totals.ranges == {(8, 1, 1): 10, (4, 1, 1): 10}
    assert [sample.arguments for sample in kind.samples] == [(Buffer(0, 0, 32, 0),)] * 2
    assert capture.diagnostics == ()


def test_a_log_cut_anywhere_keeps_what_precedes_and_says_so(forged):
    log = forged.write() / "runs/1.log"
    whole, samples = log.read_bytes(), []
    for length in range(0, len(whole), 13):
        log.write_bytes(whole[:length])
        capture = read(forged.root)
        assert [each.code for each in capture.diagnostics] == ["capture-cut"]
        samples.append(sum(len(kind.samples) for kind in capture.kinds))
    assert samples == sorted(samples) and samples[-1] == 1


def test_a_changed_line_is_named(forged):
    log = forged.write() / "runs/1.log"
    log.write_bytes(log.read_bytes().replace(b'"kernel": "k"', b'"kernel": "j"'))
    found = refusal(forged.root)
    assert (found.code, found.where.line) == ("capture-damaged", 3)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(b"\1" * 32), "not those that were saved"),
        (lambda path: path.write_bytes(b"\0" * 3), "has 3 bytes, and should have 32"),
        (lambda path: path.unlink(), "missing"),
        (lambda path: (path.unlink(), os.mkfifo(path)), "not a plain file"),
        (lambda path: path.symlink_to(path.rename(path.parents[2] / "outside")), "not a plain file"),
    ],
)
def test_a_damaged_object_is_named(forged, damage, message):
    path = forged.write() / "objects" / forged.store(bytes(32))
    damage(path)
    found = refusal(forged.root)
    assert (found.code, found.where.file) == ("capture-damaged", str(path))
    assert message in found.message


def test_a_newer_capture_and_a_folder_that_is_none(forged, tmp_path):
    (forged.write() / "clspec-capture").write_text("clspec capture 2\n")
    assert refusal(forged.root).message == "the capture has format 2, and this clspec reads format 1"
    assert refusal(tmp_path).code == refusal(tmp_path / "absent").code == "capture-unreadable"


@pytest.mark.parametrize("path", ["../../x.h", "/a/../../x.h", "C:\\..\\x.h", "//host/share/x.h", "/a/.. /x.h"])
def test_no_path_leads_outside(path):
    parts = relative_path(path).split("/")
    assert parts[-1] == "x.h"
    assert all(part.strip(". ") and not set(part) & set(":\\") for part in parts)


def test_any_field_may_hold_anything(forged):
    chance, clean, outcomes = random.Random(1), forged.records, set()
    values = [None, -1, 0, 7, 2**70, 1.5, True, "", "../../x", "\ud800", "a\0", [], [[]], [1, 2], {}, [{}]]
    for _ in range(600):
        forged.records = holder = copy.deepcopy(clean)
        key = chance.randrange(len(holder))
        while holder[key] and isinstance(holder[key], list | dict) and chance.random() < 0.9:
            holder = holder[key]
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice(values)
        try:
            read(forged.write())
            outcomes.add("read")
        except InputError as error:
            outcomes.add(error.diagnostic.code)
    assert outcomes == {"read", "capture-damaged"}
