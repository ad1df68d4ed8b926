"""The property sheet under the real MSBuild. vctargets/ stands in for Visual C++."""

import json
import re
import shutil

import pytest

from tests.integration.projects import KERNEL, LAUNCHER, MAIN, ON_PATH, msbuild, observe, outputs, recorded_inputs
from tests.support import clspec, write_tree

PROJECT = r"""<Project DefaultTargets="Build" xmlns="http://schemas.microsoft.com/developer/msbuild/2003">
  <Import Project="$(VCTargetsPath)\Microsoft.Cpp.Default.props" />
  <Import Project="$(VCTargetsPath)\Microsoft.Cpp.props" />
  {first}
  <PropertyGroup>{properties}</PropertyGroup>
  <ItemDefinitionGroup>
    <ClCompile>
      <PrecompiledHeader>Use</PrecompiledHeader>
      <ForcedIncludeFiles>pch.h</ForcedIncludeFiles>
      <WarningLevel>EnableAllWarnings</WarningLevel>
      <TreatWarningAsError>true</TreatWarningAsError>
      <AdditionalIncludeDirectories>..\own headers;/usr/include/wine;%(AdditionalIncludeDirectories)</AdditionalIncludeDirectories>
      <PreprocessorDefinitions Condition="'$(Configuration)' == 'Release'">GROUP=2*150;NAME="a b"</PreprocessorDefinitions>
    </ClCompile>
  </ItemDefinitionGroup>
  <ItemGroup><ClCompile Include="main.c;fill.c" /></ItemGroup>
  <Import Project="$(VCTargetsPath)\Microsoft.Cpp.targets" />
  {last}
</Project>
"""  # noqa: E501
NO_COMPILER = "Python="


@pytest.fixture(scope="module")
def sheet():
    return clspec("--msbuild-props").stdout.strip()


@pytest.fixture
def project(tmp_path, sheet):
    def write(properties="", files=None, place="first", sheet=sheet):
        imports = {"first": "", "last": ""} | {place: f'<Import Project="{sheet}" />'}
        sources = {"main.c": f"#include <clspec.h>\n{MAIN}", "fill.c": LAUNCHER, "fill.cl": KERNEL, "pch.h": ""}
        sources |= {"app.vcxproj": PROJECT.format(properties=properties, **imports)} | (files or {})
        return write_tree(tmp_path / "O'Søren & co (x86) 5%/my app", sources) / "app.vcxproj"

    return write


def listed(project, kind):
    """What MSBuild has taken for errors or warnings, as Visual Studio's Error List would."""
    lines = project.with_name(f"{project.name}.{kind}").read_text("utf-8-sig").splitlines()
    return [line.removesuffix(f" [{project}]") for line in lines]


def table(project, directory="x64/Debug/clspec"):
    return json.loads((project.parent / directory / "clspec.json").read_text())


@pytest.mark.parametrize(("place", "configuration", "size"), [("first", "Debug", 517), ("last", "Release", 300)])
def test_one_import_migrates_each_configuration(project, capped_env, tmp_path, place, configuration, size):
    path = project(place=place)
    msbuild(path, f"Configuration={configuration}")
    assert listed(path, "warnings") == []
    seen = observe([path.parent / "x64" / configuration / "app", path.parent / "fill.cl"], capped_env, tmp_path / "log")
    assert seen.launches == [(f"fill_clspec_{size}x1x1", f"{size}x1x1", 0)]


def test_an_idle_build_touches_nothing_and_an_edit_is_seen(project):
    path = project()
    output = path.parent / "x64/Debug/clspec"
    msbuild(path, NO_COMPILER)
    before, time = outputs(output), (output / "clspec.c").stat().st_mtime_ns
    msbuild(path, NO_COMPILER)
    assert (output / "clspec.c").stat().st_mtime_ns == time
    (path.parent / "fill.cl").write_text(KERNEL.replace("+ 1", "+ 2"))
    msbuild(path, NO_COMPILER)
    assert outputs(output)["clspec.c"] != before["clspec.c"]


def test_findings_reach_the_error_list_and_quoted_source_does_not(project):
    launcher = LAUNCHER.replace("= GROUP", "= (size_t)getchar()").replace(
        "NULL, NULL);\n    clEnq", "0, 0); // error X1: a\n clEnq"
    )
    path = project(files={"fill.c": launcher})
    assert "err*r X1" in msbuild(path, NO_COMPILER)
    (warning,) = listed(path, "warnings")
    assert re.fullmatch(rf"{re.escape(str(path.parent))}/fill\.c\(\d+,\d+\): warning size-unknown: .*fill.*", warning)
    assert listed(path, "errors") == []
    msbuild(path, NO_COMPILER, "ClspecStrict=true", status=1)

    (path.parent / "clspec.toml").write_text("\nmax_size = \n")
    msbuild(path, NO_COMPILER, status=1)
    assert re.match(rf"{re.escape(str(path.parent))}/clspec\.toml\(2.*\): error config-", listed(path, "errors")[0])


def test_the_properties(project):
    properties = r"""
        <ClspecSources>..\kernels;.</ClspecSources> <ClspecExclude>old*;*.bak</ClspecExclude>
        <ClspecConfig>sizes.toml</ClspecConfig> <ClspecProfiles>a run.profile</ClspecProfiles>
        <ClspecDefines>A=1; B=*</ClspecDefines> <ClspecIncludeDirectories>..\more</ClspecIncludeDirectories>
        <ClspecOutputDirectory>made here\$(Configuration)</ClspecOutputDirectory>"""
    files = {
        "../kernels/other.cl": KERNEL.replace("fill", "other"),
        "old.cl": KERNEL.replace("fill", "old"),
        "sizes.toml": "[kernels.other]\nsizes = [640]\n",
        "a run.profile": "clspec/1 fill local=768x1x1 global=768x1x1 run=1 refused=1;\n",
    }
    path = project(properties, files)
    msbuild(path, NO_COMPILER, "Configuration=Release")
    document = table(path, "made here/Release")
    assert {k["name"]: [size[0] for size in k["sizes"]] for k in document["kernels"]} == {
        "fill": [300, 768],
        "other": [640],
    }
    assert document["defines"] == ["GROUP=2*150", 'NAME="a b"', "A=1", "B=*"]
    assert document["include_dirs"] == ["../../../more", "../../../own headers"]


def test_captures_and_tuning_with_no_host_analysis(project):
    path = project(r"<ClspecCaptures>..\a run</ClspecCaptures><ClspecTuning>..\card.toml</ClspecTuning>")
    recorded_inputs(path.parent.parent)
    msbuild(path, NO_COMPILER, "ClspecNoHost=true")
    assert {each["name"]: each["sizes"] for each in table(path)["kernels"]} == {"fill": [], "made": [[640, 1, 1]]}
    assert "warning tuning-stale" in "".join(listed(path, "warnings"))


def test_a_solution_keeps_the_host_analysis_for_all_its_projects(project):
    path = project(files={"../all.sln": ""})
    root = path.parent.parent
    msbuild(path, NO_COMPILER, f"SolutionDir={root}/", f"SolutionPath={root}/all.sln")
    assert list(root.glob(".vs/clspec/*"))


def test_a_copy_of_the_sheet_finds_clspec_on_path_or_says_what_to_set(project, sheet, tmp_path):
    path = project(sheet=shutil.copy(sheet, tmp_path))
    without = {"PATH": "/usr/bin:/bin"}
    msbuild(path, NO_COMPILER, env=without, status=1)
    assert "set the property ClspecExecutable" in listed(path, "errors")[-1]
    msbuild(path, NO_COMPILER, f"ClspecExecutable={shutil.which('clspec', path=ON_PATH['PATH'])}", env=without)
    assert table(path)["kernels"]


def test_intellisense_does_not_run_gen(project):
    path = project()
    msbuild(path, NO_COMPILER, "DesignTimeBuild=true")
    assert not (path.parent / "x64/Debug/clspec").exists()
