"""However a program reaches OpenCL, a clspec.c that is linked into it links and serves."""

import shutil

import pytest

from tests.dispatcher.harness import APP, PART
from tests.dispatcher.windows.programs import DLLIMPORT, FUNCTIONS, HERE, SERVED, STEPS
from tests.support import WARNINGS, need, run, write_tree


@pytest.fixture
def outcome(wine):
    def start(*command, then=(), **env):
        result = wine(*command, *STEPS, *then, **env)
        return result.lines, result.ran, result.stderr

    return start


@pytest.fixture(scope="module")
def libraries(mingw):
    """OpenCL.lib in its three forms. As in Khronos's static loader, one object defines many functions."""
    directory = write_tree(
        mingw.directory,
        {
            "OpenCL.def": "LIBRARY OpenCL.dll\nEXPORTS\n" + "\n".join(FUNCTIONS),
            "static.c": "".join(f"int {name}(void) {{ return -1001; }}\n" for name in FUNCTIONS),
        },
    )
    run([need("x86_64-w64-mingw32-dlltool"), "-d", "OpenCL.def", "-l", "import.a", "-y", "delay.a"], cwd=directory)
    run(
        [need("x86_64-w64-mingw32-ar"), "rcs", "static.a", mingw("static.o", "-c", directory / "static.c")],
        cwd=directory,
    )
    return {kind: directory / f"{kind}.a" for kind in ("import", "delay", "static")}


@pytest.fixture(scope="module")
def host(mingw, dispatcher):
    return mingw("host/host.exe", HERE / "plugin_host.c", dispatcher)


@pytest.fixture(scope="module")
def plugins(mingw, libraries):
    code = mingw("plugin.o", "-r", "-Dmain=plugin_main", *APP)
    return {kind: mingw(f"{kind}.dll", "-shared", code, libraries[kind]) for kind in ("import", "delay")}


@pytest.mark.parametrize("kind", ["import", "delay"])
def test_an_executable_with_no_opencl_call_serves_its_plugin(outcome, host, plugins, kind):
    assert outcome(host, plugins[kind]) == SERVED


def test_the_same_on_khronoss_loader(outcome, host, plugins, khronos, tmp_path):
    shutil.copy(khronos, tmp_path / "OpenCL.dll")
    assert outcome(shutil.copy(host, tmp_path), plugins["import"]) == SERVED


def test_it_can_be_disabled_there(outcome, host, plugins):
    assert outcome(host, plugins["import"], CLSPEC_DISABLE=1) == (["-54", "-54"], [], "")


@pytest.mark.parametrize("kind", ["import", "delay", "static"])
def test_each_form_of_the_library_links(outcome, mingw, objects, dispatcher, libraries, kind):
    assert outcome(mingw(f"{kind}.exe", *objects, dispatcher, libraries[kind])) == SERVED


@pytest.mark.parametrize("seen", [False, True], ids=["only in the application", "in clspec.c too"])
def test_headers_that_declare_dllimport(outcome, mingw, out, dispatcher, libraries, seen):
    if seen:
        dispatcher = mingw("seen.o", *WARNINGS, DLLIMPORT, "-include", "CL/opencl.h", "-c", out / "clspec.c")
    assert outcome(mingw("dllimport.exe", DLLIMPORT, *APP, dispatcher, libraries["import"])) == SERVED


def test_link_time_optimization_finds_no_type_that_differs(outcome, mingw, out, libraries):
    assert outcome(mingw("lto.exe", "-flto", "-Werror", *APP, out / "clspec.c", libraries["import"])) == SERVED


def test_the_log_says_when_no_call_arrived(wine, mingw, host, libraries):
    plugin = mingw("own_loader.dll", "-shared", "-Dmain=plugin_main", HERE / "plugin_host.c")
    assert "no OpenCL call reached the dispatcher" in wine(host, plugin, "absent", CLSPEC_LOG=1, status=9).stderr
    assert wine(host, plugin, "absent", status=9).stderr == ""


def test_with_no_entry_points_it_works_through_imports(outcome, mingw, objects, out, libraries):
    dispatcher = mingw("none.o", *WARNINGS, "-DCLSPEC_NO_ENTRY_POINTS", "-c", out / "clspec.c")
    for kind in ("import", "delay"):
        assert outcome(mingw("none.exe", *objects, dispatcher, libraries[kind])) == SERVED


def test_it_agrees_with_a_precompiled_header_that_has_opencls(outcome, mingw, objects, out, libraries):
    dispatcher = mingw("pch.o", *WARNINGS, "-include", "CL/opencl.h", "-c", out / "clspec.c")
    assert outcome(mingw("pch.exe", *objects, dispatcher, libraries["import"])) == SERVED


def clang_cl(mingw, name, source, *options):
    """clang-cl stands in for Microsoft's compiler, with Wine's headers. Those lack two functions of the Windows SDK."""
    command = [
        *(
            need("clang-cl-19"),
            "/W4",
            "/WX",
            "/guard:cf",
            "/GS-",
            "/Zl",
            "/Gs1000000",
            "-U__clang__",
            "-DWINE_UNICODE_NATIVE",
            "/c",
            *options,
        ),
        *(f"/imsvc/usr/include/wine/wine/{name}" for name in ("msvcrt", "windows")),
        *(f"-D_crt_{name}=__builtin_{name}" for name in ("va_start", "va_end")),
        *("-DReadPointerAcquire(at)=*(at)", "-DWritePointerRelease(at,value)=(*(at)=(value))"),
    ]
    run([*command, f"/Fo{mingw.directory / name}", "--", source])
    return mingw.directory / name


def test_the_branches_for_microsofts_compiler(outcome, mingw, objects, bare, plugins, out, tmp_path):
    """MinGW's start-up code stands in for Microsoft's, and has no pointer for Control Flow Guard's calls."""
    guard = 'void jump(void);\n__asm__(".text; jump: jmp *%rax");\nvoid *__guard_dispatch_icall_fptr = jump;\n'
    (tmp_path / "guard.c").write_text(guard)
    runtimes = (tmp_path / "guard.c", "-lmsvcrt", "-lucrt")  # MinGW's, and the one that Wine's headers call
    lld = ("--target=x86_64-w64-mingw32", "-fuse-ld=lld", "-O1", "-Wl,--gc-sections")
    optimized = clang_cl(mingw, "gl.obj", out / "clspec.c", "/O1", "-flto")
    host = mingw("cl/host.exe", *lld, HERE / "plugin_host.c", optimized, *runtimes, compiler="clang-19")
    assert outcome(host, plugins["delay"]) == SERVED

    dispatcher = clang_cl(mingw, "cl.obj", out / "clspec.c", "/TP")
    app = mingw("cl/app.exe", *lld, *objects, dispatcher, *runtimes, compiler="clang-19")
    part = mingw(
        "cl/part.dll", *lld, "-shared", "-Wl,--export-all-symbols", PART, dispatcher, *runtimes, compiler="clang-19"
    )
    lines, ran, stderr = outcome(app, then=(f"open={part}", "share"))
    assert (lines, ran[:2], stderr) == SERVED

    dispatcher = clang_cl(mingw, "drop_in.obj", out / "clspec.c", "-DCLSPEC_DROP_IN")
    drop_in = mingw("beside_cl/OpenCL.dll", *lld, "-shared", dispatcher, *runtimes, compiler="clang-19")
    assert outcome(shutil.copy(bare, drop_in.parent)) == SERVED
