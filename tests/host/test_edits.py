"""After an edit, the analysis repeats little, and finds just what a cold one finds."""

from random import Random

import pytest

from clspec.files import write_if_changed
from clspec.host import analysis, floor, index, words
from clspec.host.floor import Floor
from clspec.host.solve.search import Search
from clspec.model import Inputs
from clspec.pipeline import load
from clspec.workspace import Workspace
from tests.host.generators.edits import SUFFIXES, edit
from tests.host.programs import KERNELS, summary
from tests.support import write_tree

CPP = {
    "sizes.h": """#pragma once
#ifndef TILE
#define TILE 16
#endif
#define WIDE (TILE * 32)
#define SIZE_SMALL (8 * 8)
#define JOIN(a, b) a##b
#define SIZE(name) JOIN(SIZE_, name)
enum { ROWS = 4, MORE_ROWS };
struct range { size_t x, y; };
extern size_t shared;
void launch(cl_kernel k, size_t n);
""",
    "launch.cpp": """#include "sizes.h"
size_t shared = 128;
static void fit(size_t &n)
{
    n = n * 2;
}
void launch(cl_kernel k, size_t n)
{
    size_t whole = n * ROWS;
    clEnqueueNDRangeKernel(q, k, 1, NULL, &whole, &n, 0, NULL, NULL);
}
void fitted(cl_kernel k)
{
    size_t n = 48;
    fit(n);
    launch(k, n);
}
int idle(int n)
{
    return n;
}
""",
    "stage.h": """#include "sizes.h"
class Stage {
public:
    Stage();
    void widen(size_t n = 320);
    virtual void run();
    void tiles();
private:
    cl_kernel first, second;
    size_t group;
    range local;
};
""",
    "stage.cpp": """#include "stage.h"
Stage::Stage() : group(256)
{
    first = clCreateKernel(p, "a", 0);
    second = clCreateKernel(p, "b", 0);
    local.x = TILE;
    local.y = MORE_ROWS;
}
void Stage::widen(size_t n)
{
    group = n;
}
void Stage::run()
{
    clEnqueueNDRangeKernel(q, first, 1, NULL, &group, &group, 0, NULL, NULL);
}
void Stage::tiles()
{
    size_t sizes[2] = {local.x, local.y};
    clEnqueueNDRangeKernel(q, second, 2, NULL, sizes, sizes, 0, NULL, NULL);
}
""",
    "main.cpp": """#include "stage.h"
void fitted(cl_kernel k);
static void wide()
{
    launch(clCreateKernel(p, "c", 0), WIDE);
    launch(clCreateKernel(p, "c", 0), SIZE(SMALL));
}
static void other(const char *name)
{
    launch(clCreateKernel(p, "d", 0), shared);
    launch(mystery(name), 192);
}
int main()
{
    Stage stage;
    stage.widen();
    stage.run();
    stage.tiles();
    wide();
    other("d");
    fitted(clCreateKernel(p, "d", 0));
}
""",
    "unrelated.c": "int twice(int n)\n{\n    return 2 * n;\n}\n",
}
PYTHON = {
    "sizes.py": "TILE = 16\nWIDE = 512\n\ndef grow(sizes):\n    sizes.append(384)\n\ndef pick(n=64):\n    return n\n",
    "stage.py": """import pyopencl as cl
from sizes import TILE

class Stage:
    group = 128

    def __init__(self, prg):
        self.prg = prg
        self.local = (TILE, 4)
        self.kernel = cl.Kernel(prg, "b")

    def widen(self, n):
        self.group = n

    def run(self, queue):
        self.prg.a(queue, (1024,), (self.group,))

    def tiles(self, queue):
        self.kernel(queue, (64, 64), self.local)
""",
    "main.py": """import pyopencl as cl
import sizes
from stage import Stage

def launch(n):
    prg.c(queue, (n * 4,), (n,))

def several():
    listed = [32]
    sizes.grow(listed)
    for n in listed:
        launch(n)

def main():
    stage = Stage(prg)
    stage.widen(sizes.WIDE)
    stage.run(queue)
    stage.tiles(queue)
    launch(sizes.pick())
    several()

if __name__ == "__main__":
    main()
""",
}


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """Gives the launches, the diagnostics and the steps spent. A warm scan goes through files, as `gen` does."""
    spent, facts = [], analysis.Analysis.facts
    monkeypatch.setattr(analysis.Analysis, "facts", lambda self: (facts(self), spent.append(self.budget.spent))[0])

    def run(is_warm):
        workspace = Workspace(1, str(tmp_path / "state") if is_warm else None)
        plan = load(Inputs((str(tmp_path / "src"),)), workspace, thorough=False).plan
        for name, data in workspace.changes() if is_warm else ():
            write_if_changed(str(tmp_path / "state" / name), data)
        return plan.launches, plan.diagnostics, spent[-1]

    return run


@pytest.mark.parametrize("steps", [170_000, 1500])
@pytest.mark.parametrize("files", [CPP, PYTHON], ids=["cpp", "python"])
@pytest.mark.parametrize("seed", range(3))
def test_warm_equals_cold(tmp_path, scan, monkeypatch, seed, files, steps):
    monkeypatch.setattr(index, "total_steps", lambda *_: steps)
    source, random = write_tree(tmp_path / "src", {"k.cl": KERNELS} | files), Random(f"{seed} {steps}")
    paths = sorted(path for path in source.iterdir() if path.suffix in SUFFIXES)
    scan(True)
    for _ in range(8):
        made = [edit(random, paths) for _ in range(random.choice([1, 1, 2]))]
        assert scan(True) == scan(False), made


@pytest.mark.parametrize(
    ("file", "old", "new", "settled", "sizes"),
    [
        ("launch.cpp", "size_t shared", "// two\n// lines\nsize_t shared", "", "c: 64 512"),
        ("launch.cpp", "    return n;", "    n += 3;\n    return n;", "", "c: 64 512"),
        ("launch.cpp", "int idle", "int added() { return 1; }\nint idle", "", "c: 64 512"),
        ("sizes.h", "#pragma once", "#pragma once\n#include <cmath>", "", "c: 64 512"),
        ("launch.cpp", "    return n;", "#ifdef DEBUG\n    n = 0;\n#endif\n    return n;", "", "c: 64 512"),
        ("unrelated.c", "2 * n", "n + n", "", "c: 64 512"),
        ("sizes.h", "void launch", "int added(void);\nvoid launch", "", "c: 64 512"),
        ("launch.cpp", "    clEnqueue", "    // Go.\n\n    clEnqueue", "", "c: 64 512"),
        ("launch.cpp", "    clEnqueue", '    printf("%zu", n);\n    clEnqueue', "", "c: 64 512"),
        ("launch.cpp", "    fit(n)", "    int m = n;\n    clSetKernelArg(k, 0, 4, &m);\n    fit(n)", "", "c: 64 512"),
        ("launch.cpp", "    clEnqueue", "    n += 1;\n    clEnqueue", "fitted launch main other wide", "c: 65 513"),
        ("main.cpp", "WIDE", "640", "wide", "c: 64 640"),
        ("sizes.h", "(8 * 8)", "(8 * 12)", "wide", "c: 96 512"),
        ("sizes.h", "TILE 16", "TILE 20", "Stage main run tiles wide", "c: 64 640"),
        ("launch.cpp", "    return n;", '    launch(clCreateKernel(p, "c", 0), 32);', "idle", "c: 32 64 512"),
        ("stage.cpp", "group = n", "group = n + 1", "main run widen", "a: 321"),
        ("sizes.py", "WIDE = 512", "WIDE = 640", "main run", "a: 640"),
    ],
)
def test_an_edit_repeats_only_the_work_that_it_reaches(tmp_path, scan, monkeypatch, file, old, new, settled, sizes):
    files = PYTHON if file in PYTHON else CPP
    write_tree(tmp_path / "src", {"k.cl": KERNELS} | files)
    scan(True)
    write_tree(tmp_path / "src", {file: files[file].replace(old, new)})
    names, settle = set(), Search._settle
    monkeypatch.setattr(Search, "_settle", lambda *given: names.add(given[2].name) or settle(*given))
    warm = scan(True)
    assert " ".join(sorted(names)) == settled
    assert sizes in summary(warm[0]).replace("?", "").split("; ")
    assert warm == scan(False)


@pytest.fixture
def traced(monkeypatch):
    """The sites that the floor works on, with no function run."""
    sites, likely = [], Floor._likely
    monkeypatch.setattr(analysis.Analysis, "_launches", lambda *_: [])
    monkeypatch.setattr(Floor, "_likely", lambda self, site, steps: sites.append(site) or likely(self, site, steps))
    return sites


@pytest.mark.parametrize("seed", range(6))
def test_the_floor_alone_finds_what_a_cold_one_does(tmp_path, scan, traced, seed):
    source, random = write_tree(tmp_path / "src", {"k.cl": KERNELS} | CPP), Random(seed)
    paths = sorted(source.glob("*.cpp"))
    scan(True)
    for _ in range(8):
        made = edit(random, paths)
        assert scan(True) == scan(False), made


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("    clEnqueueNDRangeKernel(q, first", "    prepare(q);\n    clEnqueueNDRangeKernel(q, first", []),
        ("    size_t sizes", "    /* Both\n    sides. */\n    size_t sizes", []),
        ("group = n;", "group = 2 * n;", [15]),
        ("local.y = MORE_ROWS", "if (p)\n    local.y = MORE_ROWS", [21]),
        ("    clEnqueueNDRangeKernel(q, second", "    sizes[1] = 2;\n    clEnqueueNDRangeKernel(q, second", [21]),
    ],
)
def test_the_floor_is_repeated_only_for_statements_that_it_followed(tmp_path, scan, traced, old, new, lines):
    write_tree(tmp_path / "src", {"k.cl": KERNELS} | CPP)
    scan(True)
    write_tree(tmp_path / "src", {"stage.cpp": CPP["stage.cpp"].replace(old, new)})
    traced.clear()
    warm = scan(True)
    assert traced == [("stage.cpp", line) for line in lines]
    assert warm == scan(False)


def test_a_block_of_a_python_script_changes_no_name_that_it_set_before(tmp_path, scan, monkeypatch):
    write_tree(tmp_path / "src", {"k.cl": KERNELS, "tool.py": "import pyopencl\nif ready:\n    group = 1\n"} | CPP)
    scan(True)
    write_tree(tmp_path / "src", {"tool.py": "import pyopencl\nif ready:\n    group = 2\n"})
    settled, settle = [], Search._settle
    monkeypatch.setattr(Search, "_settle", lambda *given: settled.append(given[2].name) or settle(*given))
    warm = scan(True)
    assert settled == []
    assert warm == scan(False)


def test_little_memory_gives_the_same_result_before_and_after_edits(tmp_path, scan, monkeypatch):
    source, random = write_tree(tmp_path / "src", {"k.cl": KERNELS} | CPP), Random(0)
    paths = sorted(path for path in source.iterdir() if path.suffix in SUFFIXES)
    for _ in range(8):
        with monkeypatch.context() as patch:
            patch.setattr(index, "_ROOM", 0)
            patch.setattr(floor, "_MAX_TEXTS", 0)
            patch.setattr(words, "_PAGE", 2)
            warm = scan(True)
        assert warm == scan(False)
        edit(random, paths)


def test_a_damaged_state_is_dropped(tmp_path, scan):
    write_tree(tmp_path / "src", {"k.cl": KERNELS} | CPP)
    scan(True)
    for path in (tmp_path / "state").iterdir():
        path.write_bytes(path.read_bytes().replace(b"i\x00\x01\x00\x00", b"i\x00\x02\x00\x00"))  # 256 becomes 512.
    write_tree(tmp_path / "src", {"unrelated.c": "int n;\n"})
    assert scan(True) == scan(False)


def test_a_member_whose_name_a_macro_pastes_is_found_again_after_an_edit(tmp_path, scan, monkeypatch):
    header = "#define SIZE(name) size_t name##_size\nstruct Stage { SIZE(group); size_t rows; };\n"
    write_tree(tmp_path / "src", {"k.cl": KERNELS, "stage.h": header})
    indexes, facts = [], analysis.Analysis.facts
    monkeypatch.setattr(analysis.Analysis, "facts", lambda self: indexes.append(self.index) or facts(self))
    scan(False), scan(False)
    before, after = (each.named("stage.h").find("Stage")[0].fields for each in indexes)
    assert [field.name for field in before] == ["group_size", "rows"]
    assert indexes[1].memo.codec.unpack(indexes[0].memo.codec.pack(before)) == after
