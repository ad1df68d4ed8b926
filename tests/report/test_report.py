"""The report, as headless Chromium shows it."""

import html
import json
import re

import pytest

from tests.check.projects import HEAVY, PLAIN, host, sizes, tiled
from tests.support import clspec, need, run, write_tree

HARNESS = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((node) => node.textContent);
const names = () => texts("#kernels .row > :first-child");
const sortBy = (title) => all(".columns button").find((button) => button.textContent === title).click();
const type = (text) => { all("#search")[0].value = text; all("#search")[0].dispatchEvent(new Event("input")); };
const seen = {};
try { %s } catch (error) { seen.error = error.stack; }
document.body.replaceChildren(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
</script>"""


def browse(tmp_path, files, script, *options, status=0):
    """Writes the report, runs `script` on it, and returns what that put in `seen`."""
    page = tmp_path / "report.html"
    env = {"CLSPEC_CACHE_DIR": "off"}
    clspec("report", write_tree(tmp_path / "src", files), "-o", page, *options, status=status, env=env)
    driven = write_tree(tmp_path, {"driven.html": page.read_bytes() + (HARNESS % script).encode()}) / "driven.html"
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--window-size=1440,900"]
    browser = need("chromium", "chromium-browser", "google-chrome")
    dom = run([browser, *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", driven.as_uri()]).stdout
    seen = json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom, re.S)[1]))
    assert "error" not in seen, seen["error"]
    return seen


def test_a_small_project(tmp_path):
    files = {
        "k.cl": tiled(256),
        "heavy.cl": HEAVY,
        "idle.cl": PLAIN.replace(" k(", " idle("),
        "main.c": host("517", result=""),
        "clspec.toml": sizes([256, 1024], "heavy"),
    }
    script = """
        seen.meters = texts(".meter h2, .meter li");
        seen.remains = texts("#findings .row .soft");
        seen.order = names();
        seen.origin = texts("#detail .sizes td:last-child");
        all("#findings .row")[1].click();
        seen.picked = texts("#detail h2");
        seen.labels = texts("#detail .column b");
        seen.heights = all("#detail .column i").map((bar) => bar.offsetHeight);
        const picker = all("#detail select")[0];
        picker.selectedIndex = 1;
        picker.dispatchEvent(new Event("change"));
        seen.rows = all(".compare tr").map((row) => [...row.children].map((cell) => cell.textContent));
        const shown = () => all(".compare .new").filter((cell) => cell.offsetHeight).map((cell) => cell.textContent);
        seen.brief = shown();
        all("#detail input")[0].click();
        seen.whole = shown();
        sortBy("Kernel"); seen.ascending = names();
        sortBy("Kernel"); seen.descending = names();
        type("1024"); seen.bySize = names();
        type("OVERRUN k.cl"); seen.byCode = [names(), all("#findings .row").length];
        seen.fetched = performance.getEntriesByType("resource").length + all("[src], [href]").length;
    """
    seen = browse(tmp_path, files, script, status=1)
    assert {"1 needs a fix", "1 specialized", "1 no launch", "1 of 1 launch settled", "1 error"} < set(seen["meters"])
    assert [row.split(" · ")[1] for row in seen["remains"]] == [
        "local-overrun",
        "copy-spills",
        "status-dropped",
        "wave-waste",
    ]
    assert seen["order"] == ["k", "heavy", "idle"]
    assert seen["origin"][0].startswith("launch main.c:6")
    assert seen["picked"] == ["heavy"]
    assert seen["labels"][1:3] == ["40%", "0"]
    assert int(seen["labels"][3]) > 0
    assert seen["heights"][3] > seen["heights"][2] == 0

    assert [old for number, old, _ in seen["rows"] if number] == HEAVY.splitlines()
    (head,) = [new for number, _, new in seen["rows"] if number == "1"]
    assert "reqd_work_group_size(1024, 1, 1)" in head
    assert seen["brief"] == ["#define get_local_size(d) clspec_local_size(d, 1024, 1, 1)", head]
    assert {*seen["brief"], '#pragma pop_macro("get_local_size")'} < set(seen["whole"])
    assert (seen["ascending"], seen["descending"]) == (["heavy", "idle", "k"], ["k", "idle", "heavy"])
    assert (seen["bySize"], seen["byCode"], seen["fetched"]) == (["heavy"], [["k"], 1], 0)


def test_source_and_names_stay_text(tmp_path):
    markup = "</script><!--<script><img src=x onerror=\"document.title='run'\">&amp; {{ 7*7 }} é"
    name = "<img src=x onerror=document.title='run'>&.cl"
    files = {name: tiled(256).replace(";\n", f"; // {markup}\n"), "clspec.toml": sizes([517])}
    script = 'seen.title = document.title; seen.images = all("img").length; seen.text = texts("main")[0];'
    seen = browse(tmp_path, files, script, "--no-compile", status=1)
    assert (seen["title"], seen["images"]) == ("src · clspec report", 0)
    assert markup in seen["text"]
    assert name in seen["text"]


def test_five_thousand_kernels_keep_the_document_small(tmp_path):
    files = {
        f"f{n:02}.cl": "".join(PLAIN.replace(" k(", f" k{n * 100 + i:04}(") for i in range(100)) for n in range(50)
    }
    script = """
        seen.nodes = all("*").length;
        const rows = all("#kernels .rows")[0];
        rows.scrollTop = rows.scrollHeight;
        rows.dispatchEvent(new Event("scroll"));
        seen.last = names().at(-1);
        type("k4321"); seen.found = names();
        all("#kernels .row")[0].click();
        seen.copy = texts(".compare .new").join();
    """
    seen = browse(tmp_path, files | {"clspec.toml": sizes([64, 512])}, script)
    assert seen["nodes"] < 1500
    assert (seen["last"], seen["found"]) == ("k4999", ["k4321"])
    assert "k4321" in seen["copy"]


def test_many_sizes_fit_the_page(tmp_path):
    script = """
        const detail = all("#detail")[0];
        seen.overflow = detail.scrollWidth - detail.clientWidth;
        seen.charts = texts(".charts h3");
    """
    seen = browse(tmp_path, {"k.cl": PLAIN, "clspec.toml": sizes(list(range(32, 1025, 32)))}, script, "--no-compile")
    assert seen == {"overflow": 0, "charts": ["Occupancy by size"]}


def test_an_empty_project(tmp_path):
    seen = browse(tmp_path, {"notes.txt": ""}, 'seen.text = texts("#detail, #kernels .rows");')
    assert seen["text"][0] == "No kernels were found."


@pytest.mark.parametrize("name", ["k.cl", "clspec.toml"])
def test_an_input_is_never_overwritten(tmp_path, name):
    files = {"k.cl": PLAIN, "clspec.toml": sizes([512])}
    clspec("report", write_tree(tmp_path, files), "-o", tmp_path / name, status=2)
    assert (tmp_path / name).read_text() == files[name]
