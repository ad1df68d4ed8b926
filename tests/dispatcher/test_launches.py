"""Where a launch goes: to a copy, the original or a variant."""

import re

import pytest

from tests.dispatcher.harness import AMD, APP, BUILT, GROUP, NAMES, NVIDIA, SOURCE, added, generate, launch, link


def test_the_bare_program_is_refused_above_the_cap(capped, bare):
    assert capped(bare, *GROUP, *launch(64, 300, 517)).lines == [*added(64), "-54", "-54"]


def test_sizes_in_the_table_land_on_copies_with_one_build(capped, app):
    result = capped(app, *GROUP, *launch(64, 517), "launch=32x32/64x32")
    assert result.lines == [*added(64, 517), "1024*2048"]
    assert result.ran == ["group_clspec_64x1x1", "group_clspec_517x1x1", "group_clspec_32x32x1"]
    assert (result.builds, len(result.launches), result.stderr) == (1, 3, "")


def test_a_launch_that_works_waits_for_no_compiler(capped, app):
    result = capped(app, *GROUP, *launch(128), "launch=8x8/16x8")
    assert (result.lines, result.ran, result.builds) == ([*added(128), "64*128"], ["group", "group"], 1)


def test_a_refused_size_is_built_once_and_the_original_asked_once(capped, app):
    result = capped(app, *GROUP, *launch(300, 300, 300), "kernel=count", "launch=300/300")
    assert result.lines[:3] == added(300, 300, 300)
    assert [status for *_, status in result.launches] == [-54, 0, 0, 0, -54, 0]
    assert (result.builds, result.stderr) == (2, "")


def test_source_that_gen_never_saw_gets_variants_with_its_own_options(quick, app):
    quick.write({"new.cl": "\ufeff" + SOURCE.replace("kernel void group", "__kernel void fresh")})
    result = quick(app, "load=new.cl", "build=-DBIAS=7 -Werror", "kernel=fresh", *launch(517), "launch=20x20/40x20")
    assert (result.lines, result.stderr) == ([*added(517, bias=7), "407*800"], "")


def test_an_edited_kernel_runs_as_it_was_loaded(quick, app):
    quick.write({"edited.cl": SOURCE.replace("salt + BIAS + get_local", "salt + 5 + get_local")})
    result = quick(app, "load=edited.cl", "build", "kernel=group", *launch(64, 517))
    assert (result.lines, result.ran) == (added(64, 517, bias=5), ["group", "group"])


@pytest.mark.parametrize("continuation", ["\\\n", "\\ \t\n", "\\ \r\n"])
@pytest.mark.parametrize("opening", ["// ", "#define UNUSED ", '#define UNUSED "'])
def test_a_definition_on_a_continued_line_is_not_code(quick, app, opening, continuation):
    group = SOURCE[SOURCE.index("kernel void group") : SOURCE.index("kernel void range")]
    quick.write({"k.cl": opening + continuation + group.replace("\n", " ") + "\n" + SOURCE})
    result = quick(app, "load=k.cl", "build", "kernel=group", *launch(517))
    assert (result.lines, result.ran, result.builds) == (added(517), ["group_clspec_517x1x1"], 1)


def test_the_mirrored_source_is_not_spliced_again(quick, app, out):
    result = quick(app, f"load={out}/kernels/kernels.cl", "build", "kernel=group", *launch(517, 300), "names")
    assert (result.lines[:-1], sorted(result.lines[-1].split(";"))) == (added(517, 300), NAMES)
    for_order = quick.driver.name != "oclgrind"  # Where copies may change the kernels' order, a listing takes a build.
    assert (result.ran, result.builds) == (["group_clspec_517x1x1", "group"], 2 + for_order)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        (["kernel=mixed", "scratch=8192", "launch=2048/2048"], "more than the device, or max_size"),
        (["kernel=group", "launch=300/1000"], "does not divide the global size"),
        (["kernel=pinned", "launch=512/512"], "requires another size"),
        (["kernel=skipped", "launch=512/512"], "clspec.toml says to skip it"),
        (["kernel=mixed", "scratch=100000000", "launch=300/300"], "more local memory than the device has"),
    ],
)
def test_a_refusal_that_no_attribute_cures_starts_no_build_and_is_explained_once(capped, app, steps, cause):
    result = capped(app, *BUILT, *steps, steps[-1])
    assert (result.lines, result.builds) == (["-54", "-54"], 1)
    assert result.stderr.count("clspec: ") == result.stderr.count(cause) == 1


def test_never_builds_nothing_and_says_what_to_do(capped, app):
    result = capped(app, *GROUP, *launch(517, 300), CLSPEC_ON_DEMAND="never")
    assert (result.lines, result.builds) == ([*added(517), "-54"], 1)
    assert "'group' was refused at local size 300x1x1 with error -54" in result.stderr
    assert "add the size to clspec.toml" in result.stderr


def test_always_builds_for_a_bounded_number_of_sizes(quick, app):
    quick.write({"small.cl": SOURCE[: SOURCE.index("kernel void range")]})
    sizes = range(1, 25)
    result = quick(app, "load=small.cl", "build", "kernel=group", *launch(*sizes), CLSPEC_ON_DEMAND="always")
    assert (result.lines, result.builds) == (added(*sizes), 1 + 16)


def test_disable_leaves_the_driver_alone(capped, app):
    result = capped(app, *GROUP, *launch(64, 517), CLSPEC_DISABLE=1)
    assert (result.lines, result.ran, result.stderr) == ([*added(64), "-54"], ["group"], "")


def test_a_bad_setting_is_named_and_its_default_used(quick, app):
    result = quick(app, *GROUP, *launch(300), CLSPEC_ON_DEMAND="yes", CLSPEC_CACHE_MB="lots")
    assert result.lines == added(300)
    assert "CLSPEC_ON_DEMAND=yes" in result.stderr
    assert "CLSPEC_CACHE_MB=lots" in result.stderr


def test_the_log_goes_to_stderr_or_a_file(capped, app):
    assert "'group' uses its copy for 517x1x1" in capped(app, *GROUP, *launch(517), CLSPEC_LOG=1).stderr
    assert not capped(app, *GROUP, "cd=/", *launch(517), CLSPEC_LOG="decisions.log").stderr
    assert "'group' uses its copy for 517x1x1" in (capped.directory / "decisions.log").read_text()


def test_a_variant_that_fails_to_build_is_tried_and_explained_once(quick, app):
    quick.write({"shy.cl": f"#if defined(kernel) || defined(CLSPEC_REMAP)\n#error no variants\n#endif\n{SOURCE}"})
    result = quick(app, "load=shy.cl", "build", "kernel=group", *launch(300, 300, *range(301, 310)))
    assert (result.lines, result.builds) == (["-54"] * 11, 1 + 4)
    assert result.stderr.count("300x1x1 with error -54: its variant does not build") == 1


def test_copies_that_break_the_build_are_left_out(quick, app):
    quick.write({"clash.cl": f"constant int group_clspec_517x1x1 = 0;\n{SOURCE}"})
    result = quick(app, "load=clash.cl", "build", "kernel=group", *launch(64, 517))
    assert (result.lines, result.ran) == (added(64, 517), ["group", "group"])
    assert "does not build with its copies" in result.stderr


@pytest.mark.parametrize("runner", ["capped", pytest.param("grinding", marks=pytest.mark.driver("pocl"))])
def test_a_build_error_reads_as_it_does_without_clspec(request, driver, runner, app, bare):
    results = [request.getfixturevalue(runner)(program, BUILT[0], "build=-DBIAS=undeclared") for program in (app, bare)]
    places = [
        re.findall(r":(\d+:\d+)(?: <Spelling=.*?>)?: (?:error: )?use of undeclared", "\n".join(result.lines))
        for result in results
    ]
    assert (results[0].lines[0], *places) == ("build -11", ["14:34", "19:34"], ["14:34", "19:34"])
    assert "clspec" not in results[0].stderr


def test_an_included_file_keeps_its_lines_in_the_log(grinding, app):
    """Its name ends as Oclgrind's for the source does."""
    grinding.write({"read_input.cl": "\n" * 8 + "wrong;\n", "main.cl": f'{SOURCE}\n#include "read_input.cl"\n'})
    assert "read_input.cl:9:" in "\n".join(grinding(app, "load=main.cl", "build=-I.").lines)


@pytest.mark.parametrize("size", [517, 300])
def test_a_partial_last_group_sees_its_true_size(grinding, app, size):
    result = grinding(app, BUILT[0], "build=-cl-std=CL2.0", "kernel=group", f"launch={size}/{size + 10}")
    assert (result.lines, result.ran, result.stderr) == ([f"{size}*{size} 10*10"], ["group"], "")


def test_a_guarded_copy_pads_ranges_that_do_not_divide(quick, app):
    steps = ["launch=512/1000+3", "launch=null/1009", "launch=300/1000", "launch=300/1000", "launch=null/101x13"]
    result = quick(app, *BUILT, "kernel=range", *steps, CAP_LAYER_VENDOR=AMD)
    assert result.lines == ["1003*1000", "1009*1009", "1000*1000", "1000*1000", "1313*1313"]
    assert all(kernel.startswith("range_clspec_remap") for kernel in result.ran)
    assert not result.stderr


@pytest.mark.parametrize(
    ("vendor", "extents", "local"),
    [
        (AMD, "1009", "256x1x1"),
        (AMD, "509x9", "32x8x1"),
        (AMD, "16x64", "null"),
        (AMD, "67x5x7", "67x3x1"),
        (AMD, "1x1x1009", "1x1x64"),
        (NVIDIA, "509x9", "null"),
        (NVIDIA, "1021x2", "128x2x1"),
        (NVIDIA, "16x64", "16x16x1"),
        (NVIDIA, "335", "256x1x1"),
    ],
)
def test_a_range_is_padded_only_where_its_driver_would_choose_a_poor_group(capped, app, bare, vendor, extents, local):
    steps = (*BUILT, "kernel=range", f"launch=null/{extents}")
    result = capped(app, *steps, CAP_LAYER_VENDOR=vendor)
    assert result.launches == [("range" if local == "null" else "range_clspec_remap", local, 0)]
    assert result.lines == capped(bare, *steps).lines


def test_the_hint_follows_the_driver(capped, app):
    steps = (*GROUP, "launch=null/1021x1021", "launch=null/16x4096")
    result = capped(app, *steps, CAP_LAYER_VENDOR=NVIDIA, CLSPEC_LOG=1)
    assert re.findall(r"divides only into groups of (\d+)", result.stderr) == ["16"]


def test_a_range_that_divides_badly_gets_one_hint_in_the_log(capped, app):
    steps = (*GROUP, "launch=null/65537", "launch=null/65537")
    result = capped(app, *steps, CAP_LAYER_VENDOR=AMD)
    assert (result.lines, result.stderr) == (["1*65537"] * 2, "")
    assert capped(app, *steps, CAP_LAYER_VENDOR=AMD, CLSPEC_LOG=1).stderr.count("divides only into groups of 1") == 1


def test_the_kernel_limit_is_raised_only_on_request(capped, app, objects, tmp_path):
    assert capped(app, *GROUP, "limit").lines == ["256"]
    config = "raise_kernel_limit = true\n[kernels.group]\nsizes = [64, 517]\n[kernels.skipped]\nskip = true\n"
    raised = link(tmp_path / "raised", objects, generate(tmp_path, config=config) / "clspec.c")
    steps = (*GROUP, "limit", "kernel=pinned", "limit", "kernel=skipped", "limit")
    assert capped(raised, *steps).lines == ["1024", "64", "256"]
    assert capped(raised, *steps, CLSPEC_ON_DEMAND="never").lines == ["517", "64", "256"]


@pytest.fixture(scope="module")
def asking_app(out, dispatcher):
    """The application with the steps that call clspec.h."""
    return link(out / "asking", "-DWITH_HEADER", f"-I{out}", *APP, dispatcher)


def test_the_header_lists_sizes_and_builds_ahead(quick, asking_app):
    steps = (*GROUP, "prepare=517", "prepare=128", "kernel=mixed", "prepare=2048")
    result = quick(asking_app, "sizes=group", "sizes=absent", *steps)
    assert (result.lines, result.builds) == (["3 32x32x1 64x1x1", "0", "0", "0", "-54"], 1)
    result = quick(asking_app, *GROUP, "prepare=300", *launch(300))
    assert (result.lines, result.builds, len(result.launches)) == (["0", *added(300)], 2, 1)


def test_a_prepared_variant_that_the_driver_refuses_gives_way_to_the_exact_size(grinding, asking_app):
    result = grinding(asking_app, *GROUP, "prepare=300", *launch(300, 300), CAP_LAYER_VENDOR=AMD, CAP_LAYER_NO_RANGES=1)
    assert (result.lines, result.stderr) == (["0", *added(300, 300)], "")
    assert [status for *_, status in result.launches[-2:]] == [0, 0]
