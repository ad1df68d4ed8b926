"""A variant is built from what its original was built from, or not at all."""

import pytest

from tests.dispatcher.harness import BUILT, GROUP, SOURCE, added, launch

INCLUDING = {
    "k.cl": f'#include "outer.h"\n{SOURCE}',
    "inc/outer.h": '#include "bias.h"\n',
    "inc/bias.h": "#define BIAS 1\n",
}
LOADED = ("load=k.cl", "build=-I inc", "kernel=group")


def test_a_header_edited_after_the_build_stops_variants(grinding, app):
    grinding.write(INCLUDING)
    result = grinding(app, *LOADED, "write=inc/bias.h:#define BIAS 2", *launch(517, 300), *LOADED, *launch(300))
    assert result.lines == [*added(517, bias=1), "-54", *added(300, bias=2)]
    assert "has changed since the program was built" in result.stderr


def test_a_header_that_newly_shadows_another_stops_variants(grinding, app):
    grinding.write(INCLUDING)
    assert grinding(app, *LOADED, "write=outer.h:#define BIAS 2", *launch(300)).lines == ["-54"]


def test_a_change_of_directory_does_not_change_the_headers(grinding, app):
    grinding.write(INCLUDING | {"other/inc/outer.h": "#define BIAS 2\n"})
    assert grinding(app, *LOADED, "cd=other", *launch(300)).lines == added(300, bias=1)


def test_a_computed_include_is_followed(grinding, app):
    grinding.write(
        INCLUDING | {"k.cl": f"#define QUOTE(x) #x\n#define PATH(x) QUOTE(x)\n#include PATH(DIR/bias.h)\n{SOURCE}"}
    )
    steps = ("load=k.cl", "build=-I. -DDIR=inc", "kernel=group", *launch(300), "write=inc/bias.h:", *launch(301))
    assert grinding(app, *steps).lines == [*added(300, bias=1), "-54"]


@pytest.mark.parametrize("driver", ["grinding", "capped"])
def test_a_program_with_variables_gets_no_variant(request, app, driver):
    runner = request.getfixturevalue(driver)
    runner.write({"k.cl": f"global uint total = 4;\n#define BIAS total\n{SOURCE}"})
    result = runner(app, "load=k.cl", "build=-cl-std=CL2.0", "kernel=group", *launch(517, 300))
    assert (result.lines, result.builds) == ([*added(517, bias=4), "-54"], 1)
    assert "variables that a variant would not share" in result.stderr


def test_constants_are_not_variables(capped, app):
    capped.write({"k.cl": f"constant uint table[] = {{4, 4}};\n#define BIAS table[salt % 2]\n{SOURCE}"})
    assert capped(app, "load=k.cl", "build=-cl-std=CL2.0", "kernel=group", *launch(300)).lines == added(300, bias=4)


def test_a_binary_has_its_copies_and_variants_only_where_its_source_was_seen(capped, app):
    restored = ("restore=saved", "kernel=group", *launch(517, 300), "names")
    names = "group;range;mixed;pinned;skipped;count"
    assert capped(app, *BUILT, "save=saved", *restored, CLSPEC_CACHE_DIR="off").lines == [*added(517, 300), names]
    result = capped(app, *restored)
    assert (result.lines, result.builds) == ([*added(517), "-54", names], 0)
    assert "did not see its program built from source" in result.stderr


@pytest.mark.parametrize("steps", [["save=saved", *launch(300)], [*launch(300), "save=saved"]], ids=["before", "after"])
def test_an_application_that_caches_binaries_keeps_its_variants(capped, app, steps):
    capped(app, BUILT[0], "build=-DBIAS=3", "kernel=group", *steps, BUILT[0], "build=-DBIAS=4", "save=other")
    result = capped(
        app, "restore=saved", "kernel=group", *launch(300, 301), "restore=other", "kernel=group", *launch(300)
    )
    assert (result.lines, result.builds) == ([*added(300, bias=3), "-54", "-54"], 0)
    assert "clear the application's own cache of binaries" in result.stderr


def test_sizes_past_the_live_variants_come_back_from_the_cache(grinding, app):
    grinding.write({"small.cl": SOURCE[: SOURCE.index("kernel void range")]})
    sizes = [*range(300, 320)] * 2
    result = grinding(app, "load=small.cl", "build", "kernel=group", *launch(*sizes))
    assert (result.lines, result.builds) == (added(*sizes), 1 + 20)


@pytest.mark.parametrize(("vendor", "builds"), [(0x1002, 2), (0, 5)], ids=["AMD", "other"])
def test_on_amd_one_variant_serves_a_range_of_sizes(grinding, app, vendor, builds):
    sizes = (300, 301, 512, 600, 640)
    result = grinding(app, *GROUP, *launch(*sizes), CAP_LAYER_VENDOR=vendor)
    assert (result.lines, result.builds) == (added(*sizes), 1 + builds)


def test_a_driver_that_ignores_amds_attribute_gets_the_exact_size(grinding, app):
    result = grinding(app, *GROUP, *launch(300, 300), CAP_LAYER_VENDOR=0x1002, CAP_LAYER_NO_RANGES=1)
    assert (result.lines, result.builds) == (added(300, 300), 3)
