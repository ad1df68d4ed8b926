"""All calls or none: a kernel's arguments are set, and its references held, by code outside the application."""

import pytest

from tests.dispatcher.harness import BUILT, KERNELS, PART, SOURCE, added, generate, launch, link
from tests.support import cc, need, run

SHARED = ("-shared", "-fPIC")


def check_shared(result):
    """`share` checks its results itself."""
    assert {"group_clspec_64x1x1", "group_clspec_517x1x1"} <= set(result.ran)
    assert not result.stderr


def test_a_static_library(capped, objects, dispatcher, tmp_path):
    cc("-c", PART, "-o", tmp_path / "part.o")
    run([need("ar"), "rcs", tmp_path / "libpart.a", tmp_path / "part.o"])
    app = link(tmp_path / "app", objects, dispatcher, "-Wl,-u,part_SetKernelArg", tmp_path / "libpart.a")
    result = capped(app, *BUILT, "open", "share", "kernel=group", "launch-there=517")
    check_shared(result)
    assert result.lines == ["517"]


def test_a_shared_library(capped, app, tmp_path):
    result = capped(
        app, *BUILT, f"open={link(tmp_path / 'part.so', *SHARED, PART)}", "share", "kernel=group", "launch-there=300"
    )
    check_shared(result)
    assert result.lines == ["300"]


def test_pointers_from_dlopen(capped, app):
    check_shared(capped(app, *BUILT, "open=libOpenCL.so.1", "share"))


def test_pointers_into_a_second_loader(capped, app, tmp_path):
    """Only the watch on the driver sees these calls."""
    loader = cc("-print-file-name=libOpenCL.so.1").stdout.strip()
    with open(loader, "rb") as stream:
        (tmp_path / "libOther.so").write_bytes(stream.read().replace(b"OPENCL_LAYERS", b"ABSENT_LAYERS"))
    check_shared(capped(app, *BUILT, f"open={tmp_path}/libOther.so", "share"))


@pytest.mark.parametrize("hiding", [[], ["-Wl,--version-script=exports"]], ids=["exported", "hidden"])
def test_a_second_copy_of_clspec_lends_its_table(capped, app, tmp_path, hiding):
    own = SOURCE.replace("group(", "theirs(").split("kernel void range")[0]
    out = generate(tmp_path, config="[kernels.theirs]\nsizes = [400]\n", files={KERNELS.name: own})
    (tmp_path / "exports").write_text("{ global: part_*; local: *; };")
    part = link(
        tmp_path / "part.so", *SHARED, PART, out / "clspec.c", *[w.replace("=", f"={tmp_path}/") for w in hiding]
    )
    theirs = (f"load=src/{KERNELS.name}", "build-there", "create-there=theirs", *launch(400), "launch-there=400")
    result = capped(app, *BUILT, f"open={part}", "share", *theirs)
    check_shared(result)
    assert (result.lines, result.ran[-2:]) == ([*added(400), "400"], ["theirs_clspec_400x1x1"] * 2)


def test_clspec_in_a_plug_in_alone_never_runs_with_old_arguments(capped, bare, dispatcher, tmp_path):
    part = link(tmp_path / "part.so", *SHARED, PART, dispatcher)
    steps = (
        f"open={part}",
        BUILT[0],
        "build-there",
        "create-there=group",
        "launch-there=64",
        *launch(128),
        "launch-there=64",
    )
    assert capped(bare, *steps).lines == ["64", *added(128), "64"]


def test_a_kernel_made_out_of_sight_is_left_alone_and_explained(capped, app):
    result = capped(app, *BUILT, "open=libOpenCL.so.1", "create-there=group", *launch(64, 517))
    assert (result.lines, result.ran) == ([*added(64), "-54"], ["group"])
    assert "created out of clspec's sight; start the program with `clspec run`" in result.stderr


def test_a_program_rebuilt_out_of_sight_gets_no_variant_from_its_old_options(quick, app):
    result = quick(app, *BUILT, "open=libOpenCL.so.1", "build-there=-DBIAS=5", "kernel=group", *launch(64, 300))
    assert result.lines == [*added(64, bias=5), "-54"]


def test_an_extension_that_sets_pointers_is_followed(capped, app):
    result = capped(app, *BUILT, "extension=clSetKernelArgMemPointerINTEL", CAP_LAYER_SETTERS=1)
    assert (result.ran, result.stderr) == (["mixed_clspec_64x1x1"] * 2, "")


def test_an_unknown_setter_ends_redirection(capped, app):
    result = capped(app, *BUILT, "extension=clSetKernelArgUnheardOfXYZ", CAP_LAYER_SETTERS=1)
    assert result.ran == ["mixed_clspec_64x1x1", "mixed"]
    assert "clSetKernelArgUnheardOfXYZ can change kernels unseen" in result.stderr


def test_another_version_of_clspec_shares_handles_safely(capped, app, out, tmp_path):
    older = (out / "clspec.c").read_text().replace('#define CLSPEC_VERSION "', '#define CLSPEC_VERSION "old ')
    part = link(tmp_path / "part.so", *SHARED, PART, capped.write({"older.c": older}) / "older.c")
    steps = ("share", "create-there=group", "launch-there=517", *launch(64), "launch-there=64", "launch-there=517")
    result = capped(app, *BUILT, f"open={part}", *steps, "references")
    assert result.lines == ["517", *added(64), "64", "517"]
