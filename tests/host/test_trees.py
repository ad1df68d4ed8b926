"""Host analysis across files: identity, build options, trails, and what is remembered between runs."""

import json
import random

import pytest

from clspec.host.analysis import Analysis
from clspec.model import InputError
from tests.host.programs import C_HEAD, CPP_HEAD, KERNELS, PYTHON_HEAD, found, plan, summary
from tests.support import clspec, write_tree

SCALE = "__kernel void scale(__global int *p) { p[0] = %d; }\n"
LAUNCH = """
static void go(cl_program program, size_t n) {
    clEnqueueNDRangeKernel(0, clCreateKernel(program, "scale", 0), 1, 0, &n, &n, 0, 0, 0);
}
"""
LIBRARY = {
    "gpu/api.h": '#include "../config/sizes.h"\nstruct gpu { cl_kernel k[2]; };\n'
    "void start(struct gpu *g);\nvoid launch(cl_kernel k, size_t n);\n",
    "gpu/api.c": '#include "api.h"\n'
    'void start(struct gpu *g) { g->k[0] = clCreateKernel(0, "a", 0); g->k[1] = clCreateKernel(0, "b", 0); }\n'
    "void launch(cl_kernel k, size_t n) { clEnqueueNDRangeKernel(0, k, 1, 0, &n, &n, 0, 0, 0); }\n",
    "config/sizes.h": "#ifndef GROUP\n#define GROUP 384\n#endif\nextern int wide;\n",
    "config/sizes.c": "int wide = 640;\n",
    "app/one.c": "#include <gpu/api.h>\nvoid one(struct gpu *g) { launch(g->k[0], GROUP); }\n",
    "app/two.c": '#include "api.h"\nvoid two(struct gpu *g) { launch(g->k[1], wide); }\n',
}


def sizes_by_file(directory, files):
    entries = plan(directory, files).entries
    return {e.kernel.where.file: [size[0] for size in e.sizes] for e in entries if e.kernel.name == "scale"}


def test_a_library_and_its_callers(tmp_path):
    assert found(tmp_path, LIBRARY) == "a: 384; b: 640"


@pytest.fixture
def files_read(monkeypatch):
    names, facts = set(), Analysis.facts

    def noting(analysis):
        result = facts(analysis)
        names.update(analysis.index.units)
        return result

    monkeypatch.setattr(Analysis, "facts", noting)
    return names


@pytest.mark.parametrize(
    "other",
    [
        "#define OFFSET(x) 1\nint f%d(void) { return OFFSET(y); }\n",
        "void f%d(int x) {\n    if (x)\n        note(x);\n}\n",
        "static const int table%d[] = {1, LIMIT, 2};\n",
    ],
)
def test_files_that_only_share_a_word_are_not_read(tmp_path, files_read, other):
    main = """#include "api.h"
    struct options { size_t n; };
    #define OFFSET(x) offsetof(struct options, x)
    static const int limits[] = {OFFSET(n), LIMIT, 0};
    void set(struct options *o) { o->n = 512; }
    void go(struct options *o) { if (o) note(limits[1]); run(make("a"), o->n); }
    """
    files = {f"other/{n}.c": other % n for n in range(60)}
    files |= {"main.c": C_HEAD + main, "api.h": "void note(int x);\n", "z/z/note.c": "void note(int x) {}\n"}
    assert found(tmp_path, files) == "a?: 512"
    assert not [name for name in files_read if "other/" in name]


@pytest.mark.parametrize(("count", "expected"), [(3, "a: 64 512"), (450, "a?:")])
def test_a_member_that_too_many_files_name_stays_open(tmp_path, count, expected):
    files = {f"{n}.c": f'#include "api.h"\nint get{n}(struct state *s) {{ return s->n; }}\n' for n in range(count)}
    files |= {
        "api.h": "struct state { size_t n; };\n",
        "main.c": C_HEAD + '#include "api.h"\nvoid go(struct state *s) { run(make("a"), s->n); }\n',
        "set.c": '#include "api.h"\nvoid set(struct state *s, int x) { s->n = x ? 64 : 512; }\n',
    }
    assert found(tmp_path, files) == expected


def test_a_search_for_writers_that_is_cut_short_leaves_the_launch_open(tmp_path):
    main = 'size_t n = 64;\nvoid go(void) { run(make("a"), n); }\n'
    reads = "extern size_t n;\nint sum(void) { return " + "n+" * 50_000 + "0; }\nvoid set(void) { n = 512; }\n"
    assert found(tmp_path, {"main.c": C_HEAD + main, "reads.c": reads}) == "a?: 64"


def test_namesakes_go_by_the_file_that_is_loaded(tmp_path):
    host = LAUNCH + 'void f(void) { go(build(slurp("cl/fast.cl")), 512); go(build(slurp("cl/slow.cl")), 64); }'
    files = {"main.c": host, "cl/fast.cl": SCALE % 1, "cl/slow.cl": SCALE % 2, "cl/other.cl": SCALE % 3}
    assert sizes_by_file(tmp_path, files) == {"cl/fast.cl": [512], "cl/slow.cl": [64], "cl/other.cl": []}


def test_namesakes_go_by_the_string_that_is_passed(tmp_path):
    source = f"const char *text = {json.dumps(SCALE % 1)};\n"
    host = source + LAUNCH + "void f(void) { go(clCreateProgramWithSource(0, 1, &text, 0, 0), 512); }"
    assert sizes_by_file(tmp_path, {"main.c": host, "beside.cl": SCALE % 2}) == {"main.c": [512], "beside.cl": []}


def test_programs_in_one_tree_keep_apart(tmp_path):
    files = {}
    for name, size in (("one", 512), ("two", 64)):
        files[f"{name}/main.c"] = f"extern int group;\n{LAUNCH}int main(void) {{ go(load(), group); }}"
        files[f"{name}/settings.c"] = f"int group = {size};\n"
        files[f"{name}/cl/scale.cl"] = SCALE % size
    assert sizes_by_file(tmp_path, files) == {"one/cl/scale.cl": [512], "two/cl/scale.cl": [64]}


def test_python_packages(tmp_path):
    files = {
        "pkg/__init__.py": "from .runner import Runner\n",
        "pkg/settings.py": "TILE = (16, 32)\n",
        "pkg/runner.py": "import pyopencl\nfrom . import settings\nclass Runner:\n"
        "    def go(self, n):\n        self.program.a(self.queue, (4096,), (n,))\n"
        "        self.program.b(self.queue, (64, 64), settings.TILE)\n",
        "tools/main.py": "from pkg import Runner as R\nR().go(512)\n",
    }
    assert found(tmp_path, files) == "a: 512; b: 16x32"


FLAGGED = (
    C_HEAD + '#include "local.h"\nvoid f(void) {\n#ifdef BIG\nrun(make("a"), N);\n#else\nrun(make("a"), 64);\n#endif\n}'
)


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("lib.R(512).go()", "a: 64 512"),
        ("r = lib.make()\nr.n = 512\nr.go()", "a: 64 512"),
        ("__import__('lib').R(512).go()", "a?: 64"),
        ("class A:\n    r = lib.R(512)", "a?: 64"),
    ],
)
def test_a_class_is_used_through_its_module(tmp_path, use, expected):
    library = "class R:\n    def __init__(self, n): self.n = n\n    def go(self): prg.a(queue, (1024,), (self.n,))\n"
    files = {"lib.py": PYTHON_HEAD + library + "def make(): return R(64)\nmake().go()\n"}
    assert found(tmp_path, files | {"app.py": f"import lib\n{use}\n"}) == expected


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        ("R r({16, 32}); r.go();", "a: 16x32 64"),
        ("made().go();", "a: 64 512"),
        ("make<R>()->go();", "a?: 64"),
        ('library::bind<R>("R");', "a?: 64"),
        ("using X = R; X r(cl::NDRange(512)); r.go();", "a?: 64"),
        ("struct D : R { D() : R(cl::NDRange(512)) {} } d; d.go();", "a?: 64"),
        ("R r(cl::NDRange(64)); cl::NDRange old = r.n; r.n = big; big = old; r.go();", "a: 64 512"),
    ],
)
def test_ways_to_set_a_member_from_another_file(tmp_path, use, expected):
    go = 'void R::go() { q.enqueueNDRangeKernel(cl::Kernel(p, "a"), cl::NullRange, whole, n); }\n'
    makers = {
        "made(": "R made() { return {cl::NDRange(512)}; }",
        "make<": "template<class T> T *make() { return new T(big); }",
    }
    maker = makers.get(use[:5], "")
    files = {
        "r.h": "struct R { cl::NDRange n; R(cl::NDRange m); void go(); };\nvoid plain();\n",
        "r.cpp": f'#include "r.h"\nR::R(cl::NDRange m) : n(m) {{}}\n{go}void plain() {{ R(cl::NDRange(64)).go(); }}\n',
        "main.cpp": f'#include "r.h"\ncl::NDRange big(512);\n{maker}\nint main() {{ plain(); {use} }}\n',
    }
    assert found(tmp_path, files) == expected


def test_a_package_exports_from_a_package_inside_it(tmp_path):
    files = {
        "tools/__init__.py": "from .core.program import Program\n",
        "tools/core/__init__.py": "",
        "tools/core/program.py": PYTHON_HEAD
        + "class Program:\n    def run(self, n):\n        prg.a(queue, (n,), (n,))\n",
        "app/main.py": "from tools import Program\nProgram().run(512)\n",
    }
    assert found(tmp_path, files) == "a: 512"


def test_a_name_that_a_header_pastes(tmp_path):
    files = {
        "state.h": "extern size_t group_a;\n#define SET(name, n) group_##name = n\n",
        "main.c": C_HEAD + '#include "state.h"\nsize_t group_a = 64;\nvoid f(void) { run(make("a"), group_a); }\n',
        "tune.c": '#include "state.h"\nvoid tune(void) { SET(a, 512); }\n',
    }
    assert found(tmp_path, files) == "a: 64 512"


def test_a_source_file_that_a_header_includes(tmp_path):
    files = {
        "step.h": "struct Step { cl_kernel k; void go(size_t n) {\n"
        "clEnqueueNDRangeKernel(0, k, 1, 0, &n, &n, 0, 0, 0); } };",
        "sort.h": '#include "step.h"\ntemplate <class T> struct Sort { Step step; void run(); };\n'
        '#include "sort.cpp"\n',
        "sort.cpp": 'template <class T> void Sort<T>::run() { step.k = clCreateKernel(0, "b", 0); step.go(512); }\n',
        "main.cpp": '#include "sort.h"\nint main() { Step s; s.k = clCreateKernel(0, "a", 0); s.go(64); }\n',
    }
    assert found(tmp_path, files) == "a: 64; b: 512"


def test_a_file_overrides_the_default_of_a_header(tmp_path):
    tile = "#ifndef EDGE\n#define EDGE 16\n#endif\nstatic const size_t edge = EDGE;\n"
    tile += "static void go(cl_kernel k) { size_t n = edge; clEnqueueNDRangeKernel(0, k, 1, 0, &n, &n, 0, 0, 0); }\n"
    user = '#include "tile.h"\nvoid %s(void) { go(clCreateKernel(0, "%s", 0)); }\n'
    files = {"tile.h": tile, "one.c": user % ("f", "a"), "two.c": "#define EDGE 512\n" + user % ("g", "b")}
    assert found(tmp_path, files) == "a: 16; b: 512"


def test_an_included_file_with_an_unusual_suffix(tmp_path):
    step = 'void go(size_t n) { clEnqueueNDRangeKernel(0, clCreateKernel(0, "a", 0), 1, 0, &n, &n, 0, 0, 0); }\n'
    files = {"step.impl": step, "main.c": '#include "step.impl"\nint main(void) { go(512); }\n'}
    assert found(tmp_path, files) == "a: 512"


def test_options_sharpen_the_result(tmp_path):
    headers = str(write_tree(tmp_path / "include", {"local.h": "#define N 512\n"}))
    source, files = tmp_path / "src", {"main.c": FLAGGED}
    assert found(source, files) == "a?: 64"
    assert found(source, files, include_dirs=(headers,)) == "a: 64 512"
    assert found(source, files, defines=("BIG", "N=768")) == "a: 768"


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"command": "cc -DBIG -I ../include -c main.c"}, "a: 512"),
        ({"arguments": ["cc", "-D", "BIG", "-DN=128", "main.c"]}, "a: 128"),
        ({"command": "C:\\tools\\cl.exe /DBIG /I../include main.c"}, "a: 512"),
        ({"command": r'"C:\Program Files\cl.exe" /DBIG /I"../in clude" /DN=strlen(\"abc\")*32 main.c'}, "a: 96"),
        ({"command": "cc -c main.c"}, "a: 64"),
    ],
)
def test_compile_commands_decide_every_flag(tmp_path, entry, expected):
    listed = json.dumps([entry | {"directory": str(tmp_path / "src"), "file": "main.c"}])
    write_tree(tmp_path, {"include/local.h": "#define N 512\n", "commands.json": listed})
    assert found(tmp_path / "src", {"main.c": FLAGGED}, compile_commands=str(tmp_path / "commands.json")) == expected


def test_a_name_that_is_partly_known_leaves_other_kernels_settled(tmp_path):
    kernels = "kernel void step_1() {} kernel void step_2() {}"
    calls = 'void f(int n) { char s[9]; sprintf(s, "step_%d", rand()); run(make(s), 512); run(make("a"), 64); }'
    assert found(tmp_path, {"steps.cl": kernels, "main.c": C_HEAD + calls}) == "a: 64; step_1?: 512; step_2?: 512"


@pytest.mark.parametrize("content", ["", "{}x", '{"a": 1}', "[1]", '[{"file": "a.c"}]', None])
def test_bad_compile_commands_are_named(tmp_path, content):
    write_tree(tmp_path, {} if content is None else {"commands.json": content})
    with pytest.raises(InputError, match="compile-commands-invalid"):
        plan(tmp_path / "src", {"main.c": FLAGGED}, compile_commands=str(tmp_path / "commands.json"))


def test_global_sizes_and_buffers(tmp_path):
    host = """
    void go(const char *name, size_t whole, size_t n) {
        clEnqueueNDRangeKernel(0, clCreateKernel(0, name, 0), 1, 0, &whole, &n, 0, 0, 0);
    }
    void f(size_t n) {
        go("a", 1000, 64);
        go("b", (n + 63) / 64 * 64, 64);
        go("c", n % 64 ? n + 64 - n % 64 : n, 64);
        go("d", n + 63, 64);
        clCreateBuffer(0, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, 1000 * sizeof(cl_float4), 0, 0);
    }"""
    result = plan(tmp_path, {"main.c": host})
    shapes = {one.kernel: {(s.global_size, s.divides) for s in one.shapes} for one in result.launches}
    assert shapes == {"a": {((1000, 1, 1), False)}, "b": {(None, True)}, "c": {(None, True)}, "d": {(None, False)}}
    assert [(one.size, one.host_pinned) for one in result.allocations] == [(16000, True)]


def test_a_site_is_the_line_of_the_call(tmp_path):
    host = C_HEAD + "#define CHECK(x) do { if ((x) != 0) abort(); } while (0)\nvoid f(size_t *whole) { size_t n = 8;\n"
    host += 'CHECK(\n\n  clEnqueueNDRangeKernel(q, make("a"), 1, 0, whole, &n, 0, 0, 0));\nrun(make("b"), 8); }'
    launches = plan(tmp_path, {"main.c": host}).launches
    assert {(one.kernel, one.where.line) for one in launches} == {("a", 11), ("b", 4)}


def test_explain_shows_each_line_and_where_the_trail_ends(tmp_path):
    extra = {
        "app/three.c": '#include "api.h"\nvoid f(struct gpu *g, char *s) {\nint n = atoi(s);\nlaunch(g->k[0], n);\n}'
    }
    text = clspec("scan", write_tree(tmp_path, LIBRARY | extra | {"k.cl": KERNELS}), "--explain", "a").stdout
    wanted = ["384x1x1", "gpu/api.c:3: void launch", "app/one.c:2:", "config/sizes.h:2: #define GROUP 384"]
    wanted += ["the size depends on `atoi(s)`", "app/three.c:4:", "app/three.c:3: int n = atoi(s);"]
    assert sorted(wanted, key=text.index) == wanted
    assert "did you mean" in clspec("scan", tmp_path, "--explain", "aa", status=1).stderr


def test_sizes_from_the_config_answer_the_warning(tmp_path):
    files = {"main.c": C_HEAD + 'void f(char *s) { run(make("a"), atoi(s)); run(make("b"), atoi(s)); }'}
    result = plan(tmp_path, files | {"clspec.toml": "[kernels.a]\nsizes = [512]\n"})
    assert [(one.code, one.kernel, one.severity) for one in result.diagnostics] == [("size-unknown", "b", "warning")]


def test_python_that_does_not_parse_is_reported(tmp_path):
    result = plan(tmp_path, {"main.py": PYTHON_HEAD + "def broken(:\n"})
    assert [(one.code, one.where.line) for one in result.diagnostics] == [("python-unparsable", 4)]


@pytest.mark.parametrize(
    "encode", [lambda t: "\ufeff" + t, lambda t: t.replace("\n", "\r\n"), lambda t: t.replace("\n", "\r")]
)
def test_files_as_they_are_saved(tmp_path, encode):
    files = LIBRARY | {"run.py": PYTHON_HEAD + "# café\nprg.c(queue, (64,), (32,))\n"}
    clean = plan(tmp_path / "clean", files).launches
    saved = plan(tmp_path / "saved", {name: encode(text) for name, text in files.items()}).launches
    assert summary(saved) == "a: 384; b: 640; c: 32"
    assert [one.where[:2] for one in saved] == [one.where[:2] for one in clean]


EDITS = [
    ("config/sizes.h", "384", "320"),
    ("config/sizes.c", "640", "704"),
    ("app/one.c", "GROUP", "2 * GROUP"),
    ("app/two.c", "{ launch", "{ wide = atoi(0); launch"),
    ("gpu/api.c", '"b"', '"c"'),
    ("app/idle.c", "int idle;", '#include "api.h"\nvoid tune(void) { wide = 896; }'),
    ("app/spare.c", "int spare;", '#include "api.h"\nvoid more(struct gpu *g) { launch(g->k[0], 448); }'),
    (
        "app/other.c",
        "int other;",
        '#include "api.h"\nvoid swap(struct gpu *g) { g->k[0] = clCreateKernel(0, "d", 0); }',
    ),
]


@pytest.mark.parametrize("seed", range(2))
def test_each_edit_gives_what_a_clean_run_gives(tmp_path, seed):
    idle = {f"app/{name}.c": f"int {name};" for name in ("idle", "spare", "other")}
    source = write_tree(tmp_path / "src", LIBRARY | idle | {"k.cl": KERNELS})

    def generated(output):
        clspec("gen", source, "-o", tmp_path / output)
        return (tmp_path / output / "clspec.json").read_text()

    before = generated("kept")
    for number, (name, old, new) in enumerate(random.Random(seed).sample(EDITS, len(EDITS))):
        (source / name).write_text((source / name).read_text().replace(old, new))
        kept = generated("kept")
        assert kept == generated(f"clean{number}"), name
    assert kept != before


@pytest.mark.parametrize(("declared", "text", "passed"), [("*text", "text", "&text"), ("*text[1]", "text[0]", "text")])
def test_one_variable_holds_the_text_of_each_program_in_turn(tmp_path, declared, text, passed):
    def step(file, size):
        return f'{text} = slurp("{file}"); p = clCreateProgramWithSource(c, 1, {passed}, 0, 0); run(make("e"), {size});'

    files = dict.fromkeys(["plain.cl", "tiled.cl"], "__kernel void e(__global int *p) { p[0] = 1; }\n")
    main = f"void f() {{ const char {declared};\n{step('plain.cl', 512)}\n{step('tiled.cl', 64)} }}\n"
    entries = plan(tmp_path, files | {"main.c": C_HEAD + main}).entries
    sizes = {entry.kernel.where.file: entry.sizes for entry in entries if entry.kernel.name == "e"}
    assert sizes == {"plain.cl": ((512, 1, 1),), "tiled.cl": ((64, 1, 1),)}


def test_a_macro_that_only_shares_its_name_with_one_that_launches_is_no_site(tmp_path):
    launch = 'clEnqueueNDRangeKernel(q, make("a"), 1, NULL, &n, &n, 0, NULL, NULL)'
    files = {
        "main.c": f"{C_HEAD}#define DEF(size) {{ size_t n = size; {launch}; }}\nvoid f(void) {{ DEF(512) }}\n",
        "types.h": "#define DEF(type) type type##_abs(type);\n#define ALL DEF(int) DEF(long)\nALL\nDEF(char)\n",
    }
    launches = [one for one in plan(tmp_path, files).launches if one.kernel or one.where.file == "types.h"]
    assert [(one.where.file, one.sizes) for one in launches] == [("main.c", ((512, 1, 1),))]


@pytest.mark.parametrize(
    ("main", "others", "expected"),
    [
        (
            'size_t n = 64;\nvoid f() { run(make("a"), n); }',
            {"t.c": "void g() { extern size_t n; n = 512; }"},
            "a: 64 512",
        ),
        (
            '#include "tune.h"\nvoid f() { run(make("a"), N); }',
            {"x/tune.h": "#define N 64", "y/tune.h": "#define N 512"},
            "a?: 64 512",
        ),
        (
            'void f() { size_t n = 64;\n#include "more.inc"\nrun(make("a"), n); }',
            {"more.inc": "n = 512;"},
            "?:; a?: 64",
        ),
        (
            'void f() { size_t n = 512;\n#include "go.inc"\n}',
            {"go.inc": 'clEnqueueNDRangeKernel(q, make("a"), 1, NULL, &n, &n, 0, NULL, NULL);'},
            "a?:",
        ),
        (
            '#define N 64\n#include "go.h"\n#undef N\n#define N 512\n#include "go.h"\n',
            {"go.h": 'void GO() { size_t n = N; clEnqueueNDRangeKernel(q, make("a"), 1, 0, &n, &n, 0, 0, 0); }'},
            "a: 64 512",
        ),
    ],
)
def test_what_other_files_add(tmp_path, main, others, expected):
    assert found(tmp_path, {"main.c": C_HEAD + main} | others) == expected


BARE = {
    "gpu/engine.h": CPP_HEAD + "struct Engine { void run(size_t n); };\nextern size_t group;\n",
    "gpu/engine.cpp": '#include "engine.h"\nsize_t group = 64;\nvoid f(Engine &e) { e.run(group); }\n'
    'void Engine::run(size_t n) { q.enqueueNDRangeKernel(cl::Kernel(p, "a"), 0, 4096, n); }\n',
    "app/all.h": '#include "big.h"\n',
    "app/main.cpp": '#include "../gpu/engine.h"\n#include "all.h"\nint main() { Engine e; f(e); big(e); }\n',
}


@pytest.mark.parametrize("count", [5, 50])
@pytest.mark.parametrize("statement", ["e.run(512);", "group = 512;"])
def test_a_header_that_includes_nothing_counts_however_common_its_names_are(tmp_path, count, statement):
    others = {f"other/{n}.cpp": f"int other{n}(int run, int group) {{ return run + group; }}\n" for n in range(count)}
    big = {"app/big.h": f"inline void big(Engine &e) {{ {statement} }}\n"}
    assert found(tmp_path, BARE | big | others) == "a: 64 512"
