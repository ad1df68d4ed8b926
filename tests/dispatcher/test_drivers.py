"""What differs between drivers reaches the application as it does without clspec, or is cured."""

import pytest

from tests.dispatcher.harness import AMD, APP, BUILT, GROUP, RUN, SOURCE, added, generate, launch, link

CLASH = f"constant int group_clspec_517x1x1 = 0;\n{SOURCE}"
PLAYED = pytest.mark.driver("pocl")


@pytest.fixture
def quirky(capped, quirks_layer):
    capped.env["OPENCL_LAYERS"] = f"{quirks_layer}:{capped.env['OPENCL_LAYERS']}"
    return capped


@PLAYED
@pytest.mark.parametrize("late", ["call", "build"])
@pytest.mark.parametrize(("text", "ran"), [(SOURCE, "group_clspec_517x1x1"), (CLASH, "group")], ids=["sound", "clash"])
def test_a_late_build_callback_comes_once_on_another_thread(quirky, app, late, text, ran):
    quirky.write({"k.cl": text})
    result = quirky(app, "load=k.cl", "locked", "kernel=group", *launch(517), QUIRK_LATE=late)
    assert (result.lines, result.ran) == (["build 0", "callback 1: 0", *added(517)], [ran])


@PLAYED
@pytest.mark.parametrize("late", ["call", "build"])
def test_a_late_callback_reports_the_applications_own_error(quirky, app, bare, late):
    ours, theirs = (quirky(each, BUILT[0], "locked=-DBIAS=undeclared", QUIRK_LATE=late).lines for each in (app, bare))
    assert ours == theirs
    assert ours[-1] == "callback 1: -2"


@PLAYED
def test_a_late_link_callback_comes_on_another_thread(quirky, app):
    result = quirky(app, BUILT[0], "locked=link", "kernel=group", *launch(517, 300), QUIRK_LATE="call")
    assert (result.stderr, result.lines) == ("", ["callback 1: 0", *added(517, 300)])


HOLDING = """
kernel void sampled(global uint *out, uint salt, read_only image2d_t image, sampler_t sampler)
{
    out[get_global_id(0)] += get_global_id(0) + salt + read_imageui(image, sampler, (int2)(9, 0)).x;
}
kernel void spare(global uint *out, uint salt, global uint *unused)
{
    out[get_global_id(0)] += get_global_id(0) + salt + get_local_size(0);
}
"""


@pytest.fixture(scope="module")
def holding_app(tmp_path_factory, objects):
    directory = tmp_path_factory.mktemp("holding")
    out = generate(directory, config='[kernels."s*"]\nsizes = [64, 512]\n', files={"kernels.cl": HOLDING})
    return link(out / "app", objects, out / "clspec.c"), f"load={directory}/src/kernels.cl", "build"


@pytest.mark.parametrize(
    ("others", "ran"), [(0, "sampled_clspec_64x1x1"), (100, "sampled"), ("+100", "sampled_clspec_64x1x1")]
)
def test_a_released_sampler_is_not_replaced_by_another(grinding, holding_app, others, ran):
    result = grinding(*holding_app, "kernel=sampled", f"released-sampler={others}", *launch(64))
    assert (result.lines, result.ran) == (["7*128"], [ran])


def test_a_late_destructor_callback_is_not_taken_for_a_new_buffer_at_that_address(grinding, holding_app, quirks_layer):
    grinding.env |= {"OPENCL_LAYERS": f"{quirks_layer}:{grinding.env['OPENCL_LAYERS']}", "QUIRK_DESTRUCTORS": 1}
    assert grinding(*holding_app, "kernel=spare", "reused-buffer", *launch(300)).lines == added(300)


@pytest.mark.parametrize("step", ["released-buffer", "released-sub-buffer"])
def test_a_released_buffer_is_not_set_again(grinding, holding_app, step):
    result = grinding(*holding_app, "kernel=spare", step, *launch(64, 512))
    assert (result.lines, result.ran) == ([*added(64), "-54"], ["spare"])
    assert "the object in its argument 2 has been released" in result.stderr


@pytest.mark.parametrize("steps", [(*GROUP, "failed-argument=64"), (BUILT[0], "count", "build", "count")])
def test_a_call_that_fails_has_the_bare_drivers_effect(capped, app, bare, steps):
    assert capped(app, *steps).lines == capped(bare, *steps).lines


@pytest.mark.driver("amd")
def test_the_order_of_kernels_costs_one_build_once(capped, app):
    assert [capped(app, *BUILT, *steps).builds for steps in (["count"], ["names"], ["names"])] == [1, 2, 1]


@PLAYED
@pytest.mark.parametrize(
    ("env", "options", "ran"),
    [
        ({}, "", "range"),
        ({"CAP_LAYER_VENDOR": AMD}, "", "range_clspec_remap"),
        ({"CAP_LAYER_VENDOR": AMD}, "-cl-std=CL2.0", "range"),
    ],
)
def test_only_a_driver_that_gains_gets_padding(capped, app, env, options, ran):
    result = capped(app, BUILT[0], f"build={options}", "kernel=range", "launch=null/1009", **env)
    assert (result.lines, result.ran) == (["1009*1009"], [ran])


@pytest.mark.parametrize(
    ("kernel", "shape", "line"),
    [
        ("range", "128x128/40x30+1x2", "1201*1200"),
        ("group", "2048/4096", "2048*4096"),
        ("group", "64x32/64x64", "2048*4096"),
    ],
)
def test_a_size_that_no_device_has_runs_remapped(quick, app, kernel, shape, line):
    result = quick(app, *BUILT, f"kernel={kernel}", *[f"launch={shape}"] * 3)
    assert (result.lines, result.stderr) == ([line] * 3, "")
    assert [status != 0 for *_, status in result.launches] == [True, False, False, False]


def test_a_remapped_variant_is_built_once_and_not_under_never(quick, app):
    assert [quick(app, *GROUP, *launch(2048, 4096)).builds for _ in range(2)] == [2, 1]
    result = quick(app, *GROUP, *launch(2048), "kernel=range", "launch=2048/3000", CLSPEC_ON_DEMAND="never")
    assert (result.lines, result.builds) == (["-54", "3000*3000"], 1)


@PLAYED
def test_the_limit_of_a_dimension_is_worked_around_or_named(quirky, app):
    steps = (*GROUP, "launch=8x8/16x16", "kernel=mixed", "scratch=4096", "launch=8x8/16x16")
    result = quirky(app, *steps, QUIRK_ITEMS="1024,1,1")
    assert result.lines == ["64*256", "-55"]
    assert "8 work-items in dimension 1, and the device's limits for each dimension are 1024x1x1" in result.stderr


@PLAYED
def test_a_compiler_that_stops_at_256_costs_builds_in_one_process_only(quirky, app):
    first, second = (quirky(app, *GROUP, *launch(517, 300), QUIRK_MOST=256, QUIRK_REJECT="size(300") for _ in range(2))
    assert first.lines == second.lines == added(517, 300)
    assert (first.builds, second.builds) == (3, 2)  # PoCL's own cache keeps a program of this many kernels.


@PLAYED
def test_a_compiler_that_rejects_the_range_attribute_is_asked_in_one_process_only(quirky, app):
    env = {"CAP_LAYER_VENDOR": AMD, "QUIRK_REJECT": "amdgpu_flat"}
    first, second = (quirky(app, *GROUP, *launch(300), **env) for _ in range(2))
    assert first.lines == second.lines == added(300)
    assert (first.builds, second.builds) == (3, 1)


@pytest.mark.driver("amd")
@pytest.mark.parametrize("spelling", ["amdgpu_flat_work_group_size", "__amdgpu_flat_work_group_size__"])
def test_a_kernels_own_range_does_not_defeat_a_variant(capped, app, spelling):
    capped.write(
        {"k.cl": SOURCE.replace("kernel void mixed", f"__attribute__(({spelling}(1, 256))) kernel void mixed")}
    )
    result = capped(app, "load=k.cl", "build", "kernel=mixed", "scratch=4096", *launch(300, 517))
    assert (result.lines, result.stderr) == (added(300, 517), "")


@PLAYED
def test_no_local_size_means_the_required_one(quirky, app):
    result = quirky(app, *BUILT, "kernel=pinned", "launch=null/128", "launch=null/100", QUIRK_NULL=1)
    assert result.lines == ["64*128", "-54"]
    assert "its required size, 64x1x1, does not divide the global size" in result.stderr


@PLAYED
def test_prepare_says_no_where_the_launch_would_fail(quirky, out, dispatcher, tmp_path):
    asking = link(tmp_path / "asking", "-DWITH_HEADER", f"-I{out}", *APP, dispatcher)
    quirky.env["OPENCL_LAYERS"] = ":".join(reversed(quirky.env["OPENCL_LAYERS"].split(":")))
    steps = [
        f"kernel={name} prepare={size}".split() for name, size in (("mixed", 517), ("mixed", 300), ("skipped", 300))
    ]
    result = quirky(
        asking,
        *BUILT,
        *(word for step in steps for word in step),
        "kernel=group",
        "prepare=517",
        *launch(517),
        QUIRK_MOST=256,
    )
    assert result.lines == ["-54", "-54", "-54", "0", *added(517)]


@PLAYED
def test_both_limits_are_raised_only_on_request(quirky, app):
    steps = (app, *GROUP, "limit", "device-limit")
    assert quirky(*steps, QUIRK_MOST=256).lines == ["256", "256"]
    assert quirky(*steps, QUIRK_MOST=256, CLSPEC_RAISE_LIMITS=1).lines == ["1024", "1024"]
    assert quirky(*steps, QUIRK_MOST=512, CLSPEC_RAISE_LIMITS=1).lines == ["512", "512"]


def test_the_advice_for_a_size_can_be_pasted_into_the_config(quick, app, objects, tmp_path):
    steps = (*BUILT, "kernel=mixed", "scratch=4096", *launch(300))
    message = quick(app, *steps, CLSPEC_ON_DEMAND="never").stderr
    key, table = message.split("`")[1::2]
    listed = link(tmp_path / "listed", objects, generate(tmp_path, config=f"{table}\n{key}\n") / "clspec.c")
    assert quick(listed, *steps, CLSPEC_ON_DEMAND="never").lines == added(300)


def test_advice_under_plain_run_says_how_a_config_gets_read(quick, bare, layers):
    result = quick.sharing(layers)(*RUN, "--", bare, *GROUP, *launch(300), CLSPEC_ON_DEMAND="never")
    assert "no clspec.toml was read: run `clspec gen . -o build`" in result.stderr
