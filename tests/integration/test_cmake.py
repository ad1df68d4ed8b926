"""clspec_specialize on each kind of target, and its keywords."""

import json
import shutil
from pathlib import Path

import pytest

from tests.integration.projects import HEAD, KERNEL, LAUNCHER, MAIN, compile_, configure, observe, recorded_inputs
from tests.support import need, run, write_tree
from tests.verify.forged import Forged

APP = "add_executable(app main.c fill.c)\ntarget_link_libraries(app PRIVATE OpenCL::OpenCL)\n"
LIBRARY = """
add_library(fill {kind} fill.c)
target_link_libraries(fill PRIVATE OpenCL::OpenCL)
set_target_properties(fill PROPERTIES C_VISIBILITY_PRESET {visibility})
clspec_specialize(fill)
add_executable(app main.c)
target_link_libraries(app PRIVATE {libraries})
"""


@pytest.fixture
def project(tmp_path):
    def write(lists, files=None, languages="C"):
        sources = {"main.c": MAIN, "fill.c": LAUNCHER, "fill.cl": KERNEL} | (files or {})
        return write_tree(tmp_path / "src", sources | {"CMakeLists.txt": HEAD.format(languages=languages) + lists})

    return write


@pytest.fixture
def build(tmp_path):
    return tmp_path / "build"


@pytest.fixture
def runs_on_copy(tmp_path, build, capped_env):
    def check(program="app", size=517):
        seen = observe([build / program, tmp_path / "src/fill.cl"], capped_env, tmp_path / "log")
        assert seen.launches == [(f"fill_clspec_{size}x1x1", f"{size}x1x1", 0)]
        assert (seen.stdout, seen.builds) == (f"{size + 1}\n", 1)

    return check


def sizes(output):
    kernels = json.loads((output / "clspec.json").read_text())["kernels"]
    return {kernel["name"]: [size[0] for size in kernel["sizes"]] for kernel in kernels}


@pytest.mark.parametrize(
    "lists",
    [
        pytest.param(LIBRARY.format(kind="STATIC", visibility="default", libraries="fill"), id="static"),
        pytest.param(
            LIBRARY.format(kind="STATIC", visibility="hidden", libraries="OpenCL::OpenCL fill"),
            id="static after OpenCL",
        ),
        pytest.param(
            LIBRARY.format(kind="STATIC", visibility="default", libraries="fill") + "clspec_specialize(app)",
            id="static and its user",
        ),
        pytest.param(LIBRARY.format(kind="OBJECT", visibility="default", libraries="fill"), id="object"),
        pytest.param(LIBRARY.format(kind="SHARED", visibility="default", libraries="fill"), id="shared"),
        pytest.param(
            "add_executable(app main.c fill.c)\ntarget_link_libraries(app OpenCL)\nclspec_specialize(app)",
            id="plain link signature",
        ),
        pytest.param(
            APP + "set_target_properties(app PROPERTIES C_STANDARD 90 C_EXTENSIONS OFF)\n"
            "target_compile_options(app PRIVATE -Wall -Wconversion -Wshadow -Wcast-qual -Werror)\n"
            "clspec_specialize(app)",
            id="strict C89",
        ),
    ],
)
def test_kinds_of_target(project, build, runs_on_copy, lists):
    configure(project(lists), build)
    compile_(build)
    runs_on_copy()


@pytest.mark.parametrize(("languages", "compilers"), [("CXX", ("gcc", "g++")), ("C CXX", ("clang-19", "clang++-19"))])
def test_cxx_with_precompiled_headers_and_a_unity_build(project, build, runs_on_copy, languages, compilers):
    lists = """
        add_executable(app main.cpp fill.cpp)
        target_link_libraries(app PRIVATE OpenCL::OpenCL)
        target_compile_options(app PRIVATE -Werror -std=c++17 -fno-rtti -Wold-style-cast)
        target_precompile_headers(app PRIVATE early.hpp)
        set_target_properties(app PROPERTIES UNITY_BUILD ON)
        clspec_specialize(app)
    """
    files = {
        "main.cpp": MAIN,
        "fill.cpp": LAUNCHER,
        "early.hpp": "#include <cstdio>\n#define clspec_table_sizes 0\n",
    }
    c, cxx = map(need, compilers)
    configure(project(lists, files, languages), build, f"-DCMAKE_C_COMPILER={c}", f"-DCMAKE_CXX_COMPILER={cxx}")
    compile_(build)
    runs_on_copy()


def test_link_time_optimization_through_a_static_library(project, build, runs_on_copy):
    lists = LIBRARY.format(kind="STATIC", visibility="default", libraries="fill")
    configure(project(lists), build, "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON", "-DCMAKE_C_FLAGS=-O1")
    compile_(build)
    runs_on_copy()


def test_targets_share_kernels_and_keep_their_own_definitions(project, build, runs_on_copy):
    lists = """
        add_library(settings INTERFACE)
        target_compile_definitions(settings INTERFACE GROUP=600 [[TITLE="a b"]] $<$<COMPILE_LANGUAGE:CXX>:CXX>)
        add_subdirectory(other)
        clspec_specialize(other SOURCES .)
    """
    other = "add_executable(other ../main.c ../fill.c)\ntarget_link_libraries(other OpenCL::OpenCL settings)"
    configure(project(APP + "clspec_specialize(app)" + lists, {"other/CMakeLists.txt": other}), build)
    compile_(build)
    runs_on_copy("app", 517)
    runs_on_copy("other/other", 600)
    assert 600 not in sizes(build / "app_clspec")["fill"]


def test_each_configuration_has_its_own_table(project, build, runs_on_copy):
    lists = APP + "target_compile_definitions(app PRIVATE $<$<CONFIG:Other>:GROUP=300>)\nclspec_specialize(app)"
    configure(project(lists), build, "-DCMAKE_CONFIGURATION_TYPES=Debug;Other", generator="Ninja Multi-Config")
    for config in ("Debug", "Other"):
        compile_(build, "--config", config)
    assert "Building" not in compile_(build, "--config", "Debug")
    runs_on_copy("Debug/app", 517)
    runs_on_copy("Other/app", 300)


def test_values_reach_gen_whatever_they_hold(project, build):
    lists = r"""
        target_compile_definitions(app PRIVATE [[A="x y"]] "B=a\;b" "C=a,b>c" D=%E% $<$<COMPILE_LANGUAGE:C>:GROUP=600>)
        clspec_specialize(app SOURCES $<TARGET_PROPERTY:app,SOURCE_DIR> PROFILES $<$<CONFIG:None>:absent>
                          DEFINES "F=1;G=é" "H=a\;b" "I=#$(J)" $<$<CONFIG:None>:K> ${MORE})
    """
    source = project(APP + lists, languages="C CXX")
    expected = ['A="x y"', "B=a;b", "C=a,b>c", "D=%E%", "GROUP=600", "F=1", "G=é", "H=a;b", "I=#$(J)"]
    for more in ([], ["L"]):
        configure(source, build, f"-DMORE={';'.join(more)}")
        compile_(build, "--target", "app_clspec_gen")
        assert json.loads((build / "app_clspec/clspec.json").read_bytes())["defines"] == expected + more


def test_the_projects_headers_are_read_and_never_hidden(project, build, runs_on_copy):
    lists = """
        configure_file(config.in made/config.h)
        target_include_directories(app PRIVATE . ${CMAKE_BINARY_DIR}/made)
        target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR}/_deps/boost /usr/include/CL)
        clspec_specialize(app SOURCES fill.c fill.cl kernels)
    """
    files = {
        "config.in": "#define GROUP 600\n",
        "fill.c": '#include "config.h"\n' + LAUNCHER,
        "kernels/other.cl": '#include "shared.h"\n',
        "kernels/shared.h": '#ifndef __OPENCL_VERSION__\n#include "../host.h"\n#endif\n',
        "host.h": MAIN,
        "main.c": "#include <kernels/shared.h>\n",
    }
    configure(project(APP + lists, files), build)
    compile_(build)
    runs_on_copy(size=600)
    document = json.loads((build / "app_clspec/clspec.json").read_bytes())
    assert "shared.h" in document["files"]
    assert document["include_dirs"] == ["../../src", "../made"]


def test_a_call_from_a_directory_with_no_language(tmp_path, build, runs_on_copy):
    top = """
        cmake_minimum_required(VERSION 3.5)
        project(top NONE)
        add_subdirectory(inner)
        clspec_specialize(inner::app SOURCES .)
        target_sources(app PRIVATE ${CMAKE_SOURCE_DIR}/main.cpp ${CMAKE_SOURCE_DIR}/fill.cpp)
    """
    inner = """
        add_executable(app)
        add_executable(inner::app ALIAS app)
        target_compile_options(app PRIVATE -include cstdio)
        target_link_libraries(app OpenCL::OpenCL)
    """
    lists = {"CMakeLists.txt": top, "inner/CMakeLists.txt": HEAD.format(languages="C CXX") + inner}
    configure(write_tree(tmp_path / "src", lists | {"main.cpp": MAIN, "fill.cpp": LAUNCHER, "fill.cl": KERNEL}), build)
    compile_(build)
    runs_on_copy("inner/app")


def test_an_installed_static_library_brings_its_dispatcher(project, build, runs_on_copy, tmp_path):
    lists = """
        add_library(fill STATIC fill.c)
        target_link_libraries(fill PRIVATE OpenCL)
        clspec_specialize(fill)
        install(TARGETS fill EXPORT fill)
        install(EXPORT fill DESTINATION cmake)
    """
    configure(project(lists), tmp_path / "library", f"-DCMAKE_INSTALL_PREFIX={tmp_path / 'prefix'}")
    compile_(tmp_path / "library", "--target", "install")
    shutil.rmtree(tmp_path / "library")
    user = """
        cmake_minimum_required(VERSION 3.10)
        project(user C)
        include(../prefix/cmake/fill.cmake)
        add_executable(app ../src/main.c)
        target_link_libraries(app OpenCL fill)
    """
    configure(write_tree(tmp_path / "user", {"CMakeLists.txt": user}), build)
    compile_(build)
    runs_on_copy()


def test_keywords(project, build, tmp_path, capped_env):
    lists = """
        add_custom_command(OUTPUT made/made.cl VERBATIM
                           COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/made.in made/made.cl)
        add_custom_target(early ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/early.in made/early.cl)
        clspec_specialize(app SOURCES . ${CMAKE_BINARY_DIR}/made EXCLUDE "old*" CONFIG "my sizes.toml"
                          PROFILES ../runs.profile DEFINES NAME=named INCLUDE_DIRECTORIES ../include
                          DEPENDS early ${CMAKE_BINARY_DIR}/made/made.cl OUTPUT_DIRECTORY generated)
    """
    files = {
        "made.in": KERNEL.replace("fill", "made"),
        "early.in": KERNEL.replace("fill", "early"),
        "old.cl": KERNEL.replace("fill", "old"),
        "named.cl": '#include "keyword.h"\n' + KERNEL.replace("fill", "NAME").replace("__kernel", "ENTRY"),
        "my sizes.toml": "[kernels.made]\nsizes = [300]\n[kernels.named]\nsizes = [400]\n",
        "main.c": '#include "clspec.h"\n' + MAIN,
        "../include/keyword.h": "#define ENTRY __kernel\n",
        "../runs.profile": "",
    }
    configure(project(APP + lists, files), build)
    compile_(build)
    assert sizes(build / "generated") == {"early": [], "fill": [517], "made": [300], "named": [400]}

    recorder = [tmp_path / "src/main.c", tmp_path / "src/fill.c", build / "generated/clspec.c"]
    run([need("cc"), "-DGROUP=700", "-Igenerated", *recorder, "-lOpenCL", "-pthread"], cwd=build)
    run([build / "a.out", tmp_path / "src/fill.cl"], capped_env | {"CLSPEC_RECORD": tmp_path / "runs.profile"})
    compile_(build)
    assert sizes(build / "generated")["fill"] == [517, 700]


def test_captures_and_tuning_with_no_host_analysis(project, build, tmp_path):
    recorded_inputs(tmp_path)
    configure(project(APP + 'clspec_specialize(app CAPTURES "../a run" TUNING ../card.toml NO_HOST)'), build)
    assert "[tuning-stale]" in compile_(build, "--target", "app_clspec_gen")
    assert sizes(build / "app_clspec") == {"fill": [], "made": [640]}


@pytest.mark.parametrize("keyword", ["SOURCES", "CAPTURES"])
def test_a_capture_serves_source_that_is_not_in_the_tree(project, build, tmp_path, capped_env, pocl_env, keyword):
    """The capture is made after the first build, so the build must also notice a run that is added to it."""
    made = write_tree(tmp_path, {"made.txt": KERNEL}) / "made.txt"
    source = project(APP + f"clspec_specialize(app {keyword} ../run)", {"fill.cl": ""})
    Forged(tmp_path / "run").write()
    configure(source, build)
    compile_(build)
    strict = capped_env | {"CLSPEC_ON_DEMAND": "never"}
    assert observe([build / "app", made], strict, tmp_path / "log", status=1).stdout == "-54\n"
    run([build / "app", made], pocl_env | {"CLSPEC_CAPTURE": tmp_path / "run"})
    compile_(build)
    seen = observe([build / "app", made], strict, tmp_path / "log")
    assert (seen.stdout, seen.launches) == ("518\n", [("fill_clspec_517x1x1", "517x1x1", 0)])


def test_targets_with_the_same_sources_share_the_host_analysis(project, build):
    configure(project(APP + APP.replace("app", "twin") + "clspec_specialize(app)\nclspec_specialize(twin)"), build)
    states = []
    for target in ("app", "twin"):
        compile_(build, "--target", f"{target}_clspec_gen")
        states.append({path: path.stat().st_ino for path in build.glob("CMakeFiles/clspec_state/*/*")})
        assert sizes(build / f"{target}_clspec") == {"fill": [517]}
    assert states[0] == states[1] != {}


def test_strict_fails_every_build_until_the_warning_is_gone(project, build):
    source = project(APP + "clspec_specialize(app STRICT)", {"fill.c": LAUNCHER.replace("= GROUP", "= getchar()")})
    configure(source, build)
    for _ in range(2):
        assert "[size-unknown]" in compile_(build, status=1)
    (source / "fill.c").write_text(LAUNCHER)
    compile_(build)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ("clspec_specialize(nothing)", '"nothing" is not a target'),
        ("clspec_specialize(OpenCL::OpenCL)", "compiles nothing"),
        (APP + "clspec_specialize(app SOURCE .)", "unknown arguments: SOURCE"),
        (APP + "clspec_specialize(app)\nclspec_specialize(app)", "already specialized"),
        (APP + "clspec_specialize(app SOURCES ${MISSPELT})", "SOURCES has no value"),
        (APP + 'clspec_specialize(app OUTPUT_DIRECTORY "")', "OUTPUT_DIRECTORY has no value"),
    ],
)
def test_misuse_is_explained(project, build, lists, message):
    assert message in " ".join(configure(project(lists), build, status=1).stderr.split())


def test_mingw_cross_build_runs_under_wine(project, build, tmp_path, capped_env):
    shutil.copytree("/usr/include/CL", tmp_path / "include/CL")
    wine_opencl = next(Path("/usr/lib").glob("*/wine/x86_64-windows/opencl.dll"))
    shutil.copy(wine_opencl, tmp_path)
    options = [
        "-DCMAKE_SYSTEM_NAME=Windows",
        f"-DCMAKE_C_COMPILER={need('x86_64-w64-mingw32-gcc')}",
        f"-DOpenCL_INCLUDE_DIR={tmp_path / 'include'}",
        f"-DOpenCL_LIBRARY={tmp_path / 'opencl.dll'}",
        "-DCMAKE_FIND_ROOT_PATH=/usr/x86_64-w64-mingw32",
        "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=ONLY",
        f"-DCMAKE_MAKE_PROGRAM={need('ninja')}",
    ]
    source = project(LIBRARY.format(kind="STATIC", visibility="default", libraries="fill"))
    configure(source, build, *options)
    compile_(build)
    env = capped_env | {"WINEPREFIX": tmp_path / "wine", "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree="}
    try:
        seen = observe([need("wine"), build / "app.exe", "fill.cl"], env, tmp_path / "log", cwd=source)
    finally:
        run([need("wineserver"), "--kill"], env, status=None)
    assert seen.launches == [("fill_clspec_517x1x1", "517x1x1", 0)]
    assert seen.stdout == "518\n"
