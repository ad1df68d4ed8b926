"""The report, as Chromium and Firefox show it."""

import json

import numpy as np
import pytest

from clspec.capture.reader import read_captures
from clspec.captured import program_library
from clspec.emit.candidates import Candidates
from tests.check.projects import HEAVY, PLAIN, host, sizes, tiled
from tests.report.browser import Browser
from tests.support import clspec, drivers, write_tree
from tests.verify.forged import Forged

LONG = "convolve_separable_rows_with_reflected_borders_and_normalization_pass"
PROJECT = {
    "k.cl": tiled(256),
    "heavy.cl": HEAVY,
    "rough.cl": "float outside(float);\n" + PLAIN.replace(" k(", " rough(").replace("= 1", "= outside(a[0])"),
    "broken.cl": PLAIN.replace(" k(", " first(") + PLAIN.replace(" k(", " second(").replace("= 1", "= ABSENT"),
    "filters/separable/version_one/kernels.cl": PLAIN.replace(" k(", f" {LONG}("),
    "filters/separable/version_two/kernels.cl": PLAIN.replace(" k(", f" {LONG}("),
    "main.c": host("517", result=""),
    "other.c": host("n"),
    "small.c": host("64"),
    "clspec.toml": sizes([256, 1024], "heavy") + sizes([512], "rough") + sizes([64, 512], "first"),
}


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    browser = Browser(request.param, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def report(directory, files, *options, status=0):
    write_tree(directory / "src", files)
    clspec(
        "report", "src", *options, "-o", "report.html", status=status, env={"CLSPEC_CACHE_DIR": "off"}, cwd=directory
    )
    return directory / "report.html"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return report(tmp_path_factory.mktemp("project"), PROJECT, status=1)


def test_the_verdict_comes_first_and_then_the_causes_by_rank(browser, project):
    seen = browser.run(
        project,
        """seen.verdict = texts("h1"); seen.causes = texts(".cause summary b"); seen.opened = texts("#detail h2");
        seen.code = texts("#findings code"); seen.text = all("header")[0].textContent + texts("main");
        seen.fetched = all("[src], [href]").length;
        seen.contrast = Math.min(...all(".tag, .soft, .more").map(contrast));""",
    )
    assert seen["verdict"] == ["Not done: 1 error to fix"]
    assert seen["causes"][:4] == ["local-overrun", "size-unknown", "not-compiled", "copy-spills"]
    assert (seen["opened"], seen["fetched"]) == (["k"], 0)
    assert "n" in seen["code"] and "`" not in seen["text"]
    assert seen["contrast"] >= 4.5


def test_a_kernel_whose_file_does_not_compile_and_a_rough_count(browser, project):
    seen = browser.run(
        project,
        """click("#kernels .row", "first"); seen.broken = texts("#detail h2 + p, #detail .finding").join();
        click("#kernels .row", "rough"); seen.rough = texts(".sizes td")[1]; seen.legend = texts(".legend")[0];""",
    )
    assert seen["broken"].startswith("not compiled")
    assert "0 of 2 copies compiled" in seen["broken"] and "ABSENT" in seen["broken"]
    assert seen["rough"].startswith("~") and "~ marks a rough figure" in seen["legend"]


def test_charts_and_the_copy_beside_its_original(browser, project):
    seen = browser.run(
        project,
        """click("#findings .row", "spills");
        seen.charts = all("figure").map((figure) => [...figure.querySelectorAll("h3, b, .axis *, figcaption")]
            .map((node) => node.textContent));
        seen.widths = all("figure:last-child .plot i").map((bar) => bar.offsetWidth);
        seen.rows = all(".compare tr").map((row) => [...row.children].map((cell) => cell.textContent));
        const shown = () => all(".compare .new").filter((cell) => cell.offsetHeight).length;
        seen.shown = [shown(), all("#detail input")[0].click(), shown()];""",
    )
    registers, occupancy, spills = seen["charts"]
    assert 100 < int(registers[2]) <= 128 < int(registers[1])
    assert registers[3:] == ["0", "128", "256", "vector registers per work-item"]
    assert (occupancy[0], occupancy[2:6], spills[:2]) == ("Occupancy", ["40%", "0", "50", "100"], ["Spills", "0"])
    assert seen["widths"][1] > seen["widths"][0] == 0
    assert seen["rows"][0] == ["", "Original", "Copy heavy_clspec_1024x1x1"]
    assert [old for number, old, _ in seen["rows"] if number] == HEAVY.splitlines()
    assert "reqd_work_group_size(1024, 1, 1)" in next(new for number, _, new in seen["rows"] if number == "1")
    assert 0 < seen["shown"][0] < seen["shown"][2]


def test_a_finding_opens_the_copy_for_its_size(browser, project):
    seen = browser.run(
        project,
        """click("#findings .row", "spills"); seen.heads = texts(".compare th");
        click("#findings .row", "overruns"); seen.none = texts(".compare, .legend").at(-1);""",
    )
    assert seen == {"heads": ["", "Original", "Copy heavy_clspec_1024x1x1"], "none": "There is no copy for 517x1x1."}


def test_the_address_keeps_the_kernel_the_search_and_the_order(browser, project):
    seen = browser.run(
        project,
        """const state = () => [texts("#detail h2")[0], all("#search")[0].value, names()];
        type("512"); click(".columns button", "Kernel"); click(".columns button", "Kernel");
        click("#kernels .row", "rough"); click("#kernels .row", "first");
        seen.states = [state()];
        const shared = address();
        await back(); seen.states.push(state());
        await open(shared); seen.states.push(state());
        await open(shared.replace(/#.*/, "#kernel=%&sort=constructor&finding=99")); seen.damaged = state()[0];""",
    )
    assert seen["states"] == [[name, "512", ["rough", "first"]] for name in ("first", "rough", "first")]
    assert seen["damaged"] == "k"


def test_enter_opens_what_the_search_names(browser, project):
    seen = browser.run(
        project,
        """const wanted = ["heavy_clspec_256x1x1", "other.c:6", "src\\\\heavy.cl:9", "version_two", "copy-spills"];
        seen.found = wanted.map((text) => {
            type(text); press("Enter");
            return [...texts("#detail h2, #detail h2 + p"), texts(".finding summary")[0], texts(".compare th")[2]];
        });""",
    )
    by_copy, by_launch, by_line, by_path, by_code = seen["found"]
    assert (by_copy[0], by_copy[3]) == ("heavy", "Copy heavy_clspec_256x1x1")
    assert (by_launch[0], by_launch[2]) == ("k", "size-unknown")
    assert (by_line[0], by_code[0]) == ("heavy", "heavy")
    assert "version_two/kernels.cl:1" in by_path[1]


@pytest.mark.parametrize("width", [390, 900, 1100, 1440])
def test_nothing_is_cut_off_and_what_is_clicked_comes_into_view(browser, project, width):
    seen = browser.run(
        project,
        f"""seen.cut = cutOff();
        seen.rows = texts("#kernels .row").filter((text) => text.includes("{LONG}"));
        const long = all("#kernels .name").filter((node) => node.textContent.length > 40);
        seen.narrowest = Math.min(...long.map((node) => node.offsetWidth));
        all("#kernels .row").at(-1).scrollIntoView();
        click("#findings .row", "spills");
        seen.inView = isInView("#detail h2");
        seen.cut.push(...cutOff());
        press("Escape", all("body")[0]); seen.isClosed = !address().includes("kernel=");""",
        width,
    )
    assert (seen["cut"], seen["inView"], seen["isClosed"]) == ([], True, True)
    assert len(set(seen["rows"])) == 2 and seen["narrowest"] > 200


@pytest.mark.parametrize(
    ("files", "headline"),
    [
        ({"notes.txt": ""}, "Nothing was found: there are no kernels here"),
        ({"k.cl": PLAIN}, "No launch of these kernels was found"),
        ({"k.cl": PLAIN, "main.c": host("64")}, "Not verified yet"),
    ],
)
def test_no_finding_is_not_yet_done(browser, tmp_path, files, headline):
    seen = browser.run(report(tmp_path, files), 'seen.verdict = texts("h1"); seen.commands = texts(".steps pre");')
    assert seen["verdict"] == [headline]
    assert "clspec verify app.capture -b build --format json > verification.json" in seen["commands"]


TUNING = """format = 1
device = "New Card"
[[kernel]]
name = "slow"
program = "0123456789abcdef"
fingerprint = "%s"
size = [4]
captured = [[4], [4]]
time = 9.0
parameters = ["buffer a"]
[[kernel.copy]]
time = 3.0
unroll = 2
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory, environment):
    """Reports with a capture and a tuning file: one with a verification that passed, and one with one that failed."""
    directory, text = tmp_path_factory.mktemp("measured"), PLAIN + PLAIN.replace(" k(", " slow(")
    pages = []
    for name, value in (("right", 1), ("wrong", 2)):
        forged = Forged(directory / name / "capture")
        program = forged.program(text, identity="0123456789abcdef")
        forged.launch(program, "k", [4], [4], (np.zeros(4, "f4"), np.full(4, value, "f4")))
        forged.launch(program, "slow", [4], [4], (np.zeros(4, "f4"), np.ones(4, "f4")))
        forged.records[-2]["nanoseconds"] *= 3
        result = clspec("verify", forged.write(), "--format", "json", env=environment(drivers.POCL), status=value - 1)
        assert json.loads(result.stdout)["passed"] == (value == 1)
        library = program_library(read_captures([str(forged.root)]).programs[0])
        candidates = Candidates(library, library.main)
        tuning = TUNING % candidates.traits(*candidates.definitions("slow")).fingerprint
        write_tree(directory / name, {"src/k.cl": text, "tuning.toml": tuning})
        write_tree(directory / name, {"verification.json": result.stdout.encode("utf-16")})
        options = "capture", "--verification", "verification.json", "--tuning", "tuning.toml", "--no-compile"
        pages.append(report(directory / name, {}, *options, status=value - 1))
    return pages


def test_time_results_and_gains(browser, measured):
    script = """seen.verdict = texts("h1")[0]; seen.steps = texts(".steps h2 b"); seen.runs = texts("#runs .row");
        seen.causes = texts(".cause summary b"); seen.detail = texts("#detail h2, #detail .runs td");"""
    right, wrong = (browser.run(page, script) for page in measured)
    assert right["verdict"].startswith("Verified on ") and right["verdict"].endswith(", with no copy verified")
    assert right["steps"][2:] == ["2 of 2 agree", "2.00× as fast"]
    assert right["runs"] == [
        "slow75% · 90 µs · 10 launchesidentical3.00× as fast",
        "k25% · 30 µs · 10 launchesidentical",
    ]
    assert (wrong["verdict"], wrong["causes"][0]) == ("Not done: 1 error to fix", "result-differs")
    assert wrong["detail"] == ["k", "4", "10", "30 µs", "original", "differs"]


def test_source_and_names_stay_text(browser, tmp_path):
    markup = "</script><!--<script><img src=x onerror=\"document.title='run'\">&amp; {{ 7*7 }} é"
    name = "<img src=x onerror=document.title='run'>&.cl"
    files = {name: tiled(256).replace(";\n", f"; // {markup}\n"), "clspec.toml": sizes([517])}
    script = 'seen.title = texts("title"); seen.images = all("img").length; seen.text = texts("main")[0];'
    seen = browser.run(report(tmp_path, files, "--no-compile", status=1), script)
    assert (seen["title"], seen["images"]) == (["src · clspec report"], 0)
    assert markup in seen["text"] and name in seen["text"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    files = {
        f"f{n:02}.cl": "".join(PLAIN.replace(" k(", f" k{n * 100 + i:04}(") for i in range(100)) for n in range(50)
    }
    config = sizes([64, 512]) + sizes(list(range(32, 1025, 32)), "k4321")
    return report(tmp_path_factory.mktemp("large"), files | {"clspec.toml": config})


def test_five_thousand_kernels_and_many_sizes(browser, large):
    seen = browser.run(
        large,
        """seen.nodes = all("*").length;
        click("#kernels .more"); seen.last = names().at(-1);
        type("k4321"); press("Enter"); seen.found = names();
        seen.bars = all(".plot").length; seen.cut = cutOff();""",
    )
    assert seen.pop("nodes") < 1500
    assert seen == {"last": "k0119", "found": ["k4321"], "bars": 32, "cut": []}


@pytest.mark.parametrize("name", ["k.cl", "clspec.toml"])
def test_an_input_is_never_overwritten(tmp_path, name):
    files = {"k.cl": PLAIN, "clspec.toml": sizes([512])}
    clspec("report", write_tree(tmp_path, files), "-o", tmp_path / name, status=2)
    assert (tmp_path / name).read_text() == files[name]


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "launches": [3]}'])
def test_a_file_that_is_no_verification(tmp_path, text):
    write_tree(tmp_path, {"k.cl": PLAIN, "v.json": text})
    result = clspec("report", ".", "--verification", "v.json", "-o", "r.html", status=1, cwd=tmp_path)
    assert "[verification-unreadable]" in result.stderr


def test_a_kernel_that_was_captured_with_no_local_size_counts_as_launched(browser, tmp_path):
    forged, text = Forged(tmp_path / "capture"), "kernel void k(global int *a) { a[0] = 1; }"
    forged.launch(forged.program(text), "k", [4], None).write()
    page = report(tmp_path, {"k.cl": text}, "capture", "--no-compile")
    assert "fine as is" in browser.run(page, 'seen.text = texts("#detail")[0];')["text"]
