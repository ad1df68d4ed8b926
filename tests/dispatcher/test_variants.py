"""A variant is built from what its original was built from, or not at all."""

import re

import pytest

from tests.dispatcher.harness import AMD, BUILT, GROUP, NAMES, SOURCE, added, compile_for_amd, launch
from tests.support import cc, run, write_tree

INCLUDING = {
    "k.cl": f'#include "outer.h"\n{SOURCE}',
    "inc/outer.h": '#include "bias.h"\n',
    "inc/bias.h": "#define BIAS 1\n",
}
LOADED = ("load=k.cl", "build=-I inc", "kernel=group")
VARIABLE = "global uint total = 4;\n#define BIAS total\n"


def test_a_header_edited_after_the_build_stops_variants(quick, app):
    quick.write(INCLUDING)
    result = quick(app, *LOADED, "write=inc/bias.h:#define BIAS 2", *launch(517, 300), *LOADED, *launch(300))
    assert result.lines == [*added(517, bias=1), "-54", *added(300, bias=2)]
    assert "has changed since the program was built" in result.stderr


def test_a_header_that_newly_shadows_another_stops_variants(quick, app):
    quick.write(INCLUDING)
    steps = ("load=k.cl", "build=-I . -I inc", "kernel=group", "write=outer.h:#define BIAS 2", *launch(300))
    assert quick(app, *steps).lines == ["-54"]


def test_a_new_header_in_the_working_directory_stops_variants_where_the_driver_looks_there(quick, app):
    quick.write(INCLUDING)
    expected = added(300, bias=1) if quick.driver.name == "amd" else ["-54"]
    assert quick(app, *LOADED, "write=outer.h:#define BIAS 2", *launch(300)).lines == expected


def test_a_change_of_directory_does_not_change_the_headers(quick, app):
    quick.write(INCLUDING | {"other/inc/outer.h": "#define BIAS 2\n"})
    assert quick(app, *LOADED, "cd=other", *launch(300)).lines == added(300, bias=1)


def test_a_computed_include_is_followed(quick, app):
    quick.write(
        INCLUDING | {"k.cl": f"#define QUOTE(x) #x\n#define PATH(x) QUOTE(x)\n#include PATH(DIR/bias.h)\n{SOURCE}"}
    )
    steps = ("load=k.cl", "build=-I. -DDIR=inc", "kernel=group", *launch(300), "write=inc/bias.h:", *launch(700))
    assert quick(app, *steps).lines == [*added(300, bias=1), "-54"]


@pytest.mark.parametrize(("name", "options"), [("quick", "-cl-std=CL1.2 -cl-std=CL2.0"), ("capped", "-cl-std=CL2.0")])
def test_a_program_with_variables_gets_no_variant(request, driver, app, name, options):
    runner = request.getfixturevalue(name)
    runner.write({"k.cl": VARIABLE + SOURCE})
    result = runner(app, "load=k.cl", f"build={options}", "kernel=group", *launch(517, 300))
    assert (result.lines, result.builds) == ([*added(517, bias=4), "-54"], 1)
    assert "variables that a variant would not share" in result.stderr


@pytest.mark.parametrize(
    "steps", [[f"link={VARIABLE}"], ["build=-cl-std=CL2.0 -I inc", "cd=/"]], ids=["in memory", "after a move"]
)
def test_a_variable_in_a_header_counts_too(capped, app, steps):
    capped.write({"k.cl": f'#include "given.h"\n{SOURCE}'} | ({"inc/given.h": VARIABLE} if "cd=/" in steps else {}))
    result = capped(app, "load=k.cl", *steps, "kernel=group", *launch(128, 300))
    assert result.lines == [*added(128, bias=4), "-54"]
    assert "variables that a variant would not share" in result.stderr


def test_constants_are_not_variables(capped, app):
    capped.write({"k.cl": f"constant uint table[] = {{4, 4}};\n#define BIAS table[salt % 2]\n{SOURCE}"})
    assert capped(app, "load=k.cl", "build=-cl-std=CL2.0", "kernel=group", *launch(300)).lines == added(300, bias=4)


def test_a_binary_has_its_copies_and_variants_only_where_its_source_was_seen(capped, app):
    restored = ("restore=saved", "kernel=group", *launch(517, 300), "names")
    *lines, names = capped(app, *BUILT, "save=saved", *restored, CLSPEC_CACHE_DIR="off").lines
    assert (lines, sorted(names.split(";"))) == (added(517, 300), NAMES)
    result = capped(app, *restored)
    assert (result.lines[:-1], sorted(result.lines[-1].split(";")), result.builds) == ([*added(517), "-54"], NAMES, 0)
    assert "did not see its program built from source" in result.stderr


@pytest.mark.parametrize("steps", [["save=saved", *launch(300)], [*launch(300), "save=saved"]], ids=["before", "after"])
def test_an_application_that_caches_binaries_keeps_its_variants(capped, app, steps):
    capped(app, BUILT[0], "build=-DBIAS=3", "kernel=group", *steps, BUILT[0], "build=-DBIAS=4", "save=other")
    result = capped(
        app, "restore=saved", "kernel=group", *launch(300, 700), "restore=other", "kernel=group", *launch(300)
    )
    assert (result.lines, result.builds) == ([*added(300, bias=3), "-54", "-54"], 0)
    assert "clear the application's own cache of binaries" in result.stderr


def test_sizes_past_the_live_variants_come_back_from_the_cache(grinding, app):
    grinding.write({"small.cl": SOURCE[: SOURCE.index("kernel void range")]})
    sizes = [*range(300, 320)] * 2
    result = grinding(app, "load=small.cl", "build", "kernel=group", *launch(*sizes))
    assert (result.lines, result.builds) == (added(*sizes), 1 + 20)


@pytest.mark.parametrize(("vendor", "builds"), [(AMD, 2), (0, 5)], ids=["AMD", "other"])
def test_on_amd_one_variant_serves_a_range_of_sizes(grinding, app, vendor, builds):
    sizes = (300, 301, 512, 600, 640)
    result = grinding(app, *GROUP, *launch(*sizes), CAP_LAYER_VENDOR=vendor)
    assert (result.lines, result.builds) == (added(*sizes), 1 + builds)


def test_a_driver_that_ignores_amds_attribute_gets_the_exact_size(grinding, app):
    result = grinding(app, *GROUP, *launch(300, 300), CAP_LAYER_VENDOR=AMD, CAP_LAYER_NO_RANGES=1)
    assert (result.lines, result.builds) == (added(300, 300), 3)


@pytest.mark.driver("pocl")  # It keeps the source that it was given.
def test_amds_compiler_lifts_its_cap_for_a_variant(capped, app):
    kept = {"POCL_CACHE_DIR": capped.directory / "pocl", "POCL_LEAVE_KERNEL_COMPILER_TEMP_FILES": 1}
    capped(
        app, *GROUP, *launch(517), "kernel=count", *launch(600), CAP_LAYER_VENDOR=AMD, CLSPEC_CACHE_DIR="off", **kept
    )
    variant = next(path for path in capped.directory.glob("pocl/**/*.cl") if "a clspec variant" in path.read_text())
    assembly = compile_for_amd(variant, "-S", "-w").read_text()
    assert dict(re.findall(r"max_flat_workgroup_size: (\d+)\s+\.name:\s+(count)\n", assembly)) == {"640": "count"}


READ_BINARY = """
#include "clspec.c"
int main(int count, char **words)
{
    clspec_buffer binary = CLSPEC_EMPTY_BUFFER;
    while (--count && clspec_read_file(words[count], &binary))
        printf("%d", clspec_lacks_writable_objects(&binary)), binary.size = 0;
}
"""


def test_an_amd_binary_tells_variables_from_constants(out, tmp_path):
    declarations = ["constant int t[] = {1, 2};", "int t[2];", "static global int t[] = {1, 2};"]
    kernel = "kernel void k(global int *out) { *out = t[*out]; }"
    write_tree(tmp_path, {"read.c": READ_BINARY} | {f"{n}.cl": text + kernel for n, text in enumerate(declarations)})
    cc(f"-I{out}", tmp_path / "read.c", "-o", tmp_path / "read")
    assert run([tmp_path / "read", *(compile_for_amd(tmp_path / f"{n}.cl", "-O0") for n in range(3))]).stdout == "001"
