"""`gen --layer`: a directory that serves programs on a machine with no C compiler."""

import shutil
import sys

import pytest

from tests.dispatcher.harness import GROUP, HERE, RUN, added, generate, launch, loader_without_layers
from tests.docs.pages import DOCS, blocks
from tests.support import clspec, need

COPY = "group_clspec_517x1x1"
STEPS = (*GROUP, *launch(517, 300))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("shipping"), "--layer")


@pytest.fixture
def customer(capped, built):
    """Has only the libraries, in another place. Its PATH has what the driver and `run` need, and no compiler."""
    shutil.copytree(built, capped.directory / "build", ignore=lambda _, names: [n for n in names if ".so" not in n])
    (capped.directory / "bin").mkdir()
    for tool in ("ld", "ldd", "awk", "ln", "mkdir"):
        (capped.directory / "bin" / tool).symlink_to(need(tool))
    capped.env = capped.env | {"PATH": capped.directory / "bin", "CC": ""}
    return capped


def test_without_them_it_needs_a_compiler(customer, bare, out):
    assert "gen --layer" in customer(*RUN, "-b", out, "--", bare, status=1).stderr


@pytest.mark.parametrize("has_layers", [True, False])
def test_run_uses_them(customer, bare, has_layers):
    result = customer(*RUN, "-b", "build", "--", bare, *STEPS, **{} if has_layers else loader_without_layers(customer))
    assert (result.lines, result.ran, result.stderr) == (added(517, 300), [COPY, "group"], "")


def test_enable_uses_them_also_from_a_path_with_a_colon(customer):
    (customer.directory / "build").rename(customer.directory / "a:b")
    result = customer(sys.executable, HERE / "pyopencl_app.py", "enable=a:b", "enable", "launch=517", "launch=300")
    assert (result.lines, result.ran) == (["517", "300"], [COPY, "group"])


def test_the_manuals_commands_load_them_with_no_python(customer, bare):
    shutil.copy(bare, customer.directory / "app")
    _, layer, drop_in = (text.rstrip() for language, text in blocks(DOCS / "shipping.md") if language == "sh")
    layer = layer.replace('="', '="$OPENCL_LAYERS:')  # The cap stays.
    for script, env in ((layer, {}), (drop_in, loader_without_layers(customer))):
        result = customer(need("sh"), "-ec", f'{script} "$@"', "sh", *STEPS, **env)
        assert (result.lines, result.ran) == (added(517, 300), [COPY, "group"])


def test_they_are_built_once_and_removed_when_the_table_changes(built, tmp_path):
    shutil.copytree(built.parent, tmp_path, dirs_exist_ok=True)
    libraries = sorted(tmp_path.glob("out/*.so"))
    assert [path.name for path in libraries] == ["clspec-drop-in.so", "clspec-layer.so"]
    times = [path.stat().st_mtime_ns for path in libraries]
    for options in (["--layer"], []):
        clspec("gen", "src", "-o", "out", *options, cwd=tmp_path)
        assert [path.stat().st_mtime_ns for path in libraries] == times
    (tmp_path / "src/clspec.toml").write_text("[kernels.group]\nsizes = [300]\n")
    clspec("gen", "src", "-o", "out", cwd=tmp_path)
    assert not list(tmp_path.glob("out/*.so"))


def test_a_library_that_is_older_than_clspec_c_is_not_used(customer, bare, tmp_path):
    shutil.copy(generate(tmp_path, config="[kernels.group]\nsizes = [300]\n") / "clspec.c", tmp_path / "build")
    assert "cannot run the C compiler" in customer(*RUN, "-b", "build", "--", bare, status=1).stderr


def test_a_file_of_the_users_with_a_librarys_name_stays(tmp_path):
    theirs = generate(tmp_path) / "OpenCL.dll"
    theirs.write_bytes(b"MZ the real loader")
    result = clspec("gen", "src", "-o", "out", "--layer", env={"CC": "x86_64-w64-mingw32-gcc"}, cwd=tmp_path, status=1)
    assert ("in the way" in result.stderr, theirs.read_bytes()) == (True, b"MZ the real loader")


def test_one_run_with_a_compiler_for_another_machine_does_not_break_the_next(capped, bare):
    """Visual Studio's prompts all call their compiler `cl`. This `cc` marks what it builds as x86 code."""
    script = f"""#!/bin/sh
{need("cc")} "$@" -O0 && printf '\\003' | {need("dd")} of=clspec.so bs=1 seek=18 conv=notrunc 2>/dev/null
"""
    other = capped.write({"x86/cc": script}) / "x86"
    (other / "cc").chmod(0o755)
    result = capped(*RUN, "--", bare, PATH=f"{other}:/usr/bin:/bin", CC="", status=1)
    assert "the dispatcher was compiled for x86" in result.stderr
    assert capped(*RUN, "--", bare, *GROUP, *launch(517)).lines == added(517)
