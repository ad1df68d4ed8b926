"""Every way to write a kernel gives copies that compute what the original does."""

import pytest

from tests.splice.harness import Generated, assert_copies_agree, build, launch, without_copies
from tests.splice.shapes import BODY, SHAPES, STORE

CONFIG = '[kernels."*"]\nsizes = [32, 48]\n'
FOLDERS = {title: f"s{number}" for number, title in enumerate(SHAPES)}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    files = {
        f"{FOLDERS[title]}/{name}": text
        for title, shape in SHAPES.items()
        for name, text in (shape.others | {"k.cl": shape.text}).items()
    }
    return Generated(tmp_path_factory.mktemp("shapes"), files, CONFIG)


@pytest.mark.parametrize("title", SHAPES)
def test_copies_and_originals_compute_what_the_source_did(generated, title):
    shape, folder = SHAPES[title], FOLDERS[title]
    found = {kernel["name"] for kernel in generated.kernels if kernel["file"].startswith(f"{folder}/")}
    assert {name for names in shape.builds.values() for name in names} <= found
    for options, names in shape.builds.items():
        before = build(shape.text, f"-I {generated.source / folder} {options}")
        after = build(generated.mirrored(f"{folder}/k.cl"), f"-I {generated.output / 'kernels' / folder} {options}")
        assert set(before) <= found
        assert_copies_agree(after, names, sizes=(48,))
        for name in names:
            assert launch(after[name], (48,)) == launch(before[name], (48,))


@pytest.mark.parametrize("title", SHAPES)
def test_the_dispatcher_makes_the_same_text_as_gen(generated, title):
    mirrored = generated.mirrored(f"{FOLDERS[title]}/k.cl")
    assert without_copies(mirrored) == SHAPES[title].text.encode()
    loaded, again = generated.load_all([SHAPES[title].text, mirrored])
    if title == "helpers in a header":  # The dispatcher cannot add a clone to a file that the compiler reads.
        assert_copies_agree(build(loaded.text, f"-I {generated.source / FOLDERS[title]}"), ["f"], sizes=(48,))
    else:
        assert loaded.text.decode() == mirrored.decode()
    assert again.text == mirrored


@pytest.mark.parametrize("options", ["", "-D__NV_CL_C_VERSION=120"])
def test_ids_and_sizes_are_right_in_each_dimension_with_and_without_the_mask(tmp_path, options):
    text = """kernel void ids(global int *out) {
        int at = get_global_id(0) + 10 * get_global_id(1) + 30 * get_global_id(2);
        out[at] = 0;
        for (int d = 0; d < 3; d++) out[at] = 100 * out[at] + 10 * get_local_size(d) + get_local_id(d);
    }"""
    kernels = Generated(tmp_path, {"k.cl": text}, "[kernels.ids]\nsizes = [[5, 3, 2]]").build(text, options)
    expected = [int(f"5{x % 5}3{y}2{z}") for z in range(2) for y in range(3) for x in range(10)]
    assert launch(kernels["ids_clspec_5x3x2"], (5, 3, 2), (10, 3, 2), length=60) == expected


def test_nothing_is_reported_or_invented(generated):
    assert generated.result.stderr == ""
    assert not {"dead", "no", "NAME", "CAT", "HEAD"} & {kernel["name"] for kernel in generated.kernels}


EMBEDDED = {
    "lines.c": (
        'const char *source =\n  "kernel void in_c(global int *out)\\n" // head\n  "{\\n"\n'
        f'  "  {STORE}get_local_size(0) + \'\\\\n\';\\n" "}}\\n";\n',
        f"kernel void in_c(global int *out)\n{{\n  {STORE}get_local_size(0) + '\\n';\n}}\n",
        2,
    ),
    "continued.c": (
        f'const char *source = "kernel void continued(global int *out) \\ \n{BODY}";\n',
        f"kernel void continued(global int *out) {BODY}",
        1,
    ),
    "array.c": (
        f'const char *lines[] = {{\n"kernel void in_array(global int *out)",\n"{BODY}"}};\n',
        f"kernel void in_array(global int *out){BODY}",
        2,
    ),
    "appended.cpp": (
        f'void make(std::string &s) {{\ns += "kernel void appended(global int *out)\\n";\ns += "{BODY}\\n";\n}}\n',
        f"kernel void appended(global int *out)\n{BODY}\n",
        2,
    ),
    "raw.cpp": (
        f'auto source = R"cl(\n// (a)"\nkernel void in_raw(global int *out) {BODY}\n)cl";\n',
        f'\n// (a)"\nkernel void in_raw(global int *out) {BODY}\n',
        3,
    ),
    "stringify.h": (
        "#define TEXT(...) #__VA_ARGS__\nstatic const char *source = TEXT(\n"
        f"  kernel void stringified(global int *out) // it's one\n  {BODY}\n);\n",
        f"kernel void stringified(global int *out) {BODY}",
        3,
    ),
    "stringify.cl": (
        f"STRINGIFY(\n\\n#define K 3\\n\nkernel void fragment(global int *out) {BODY}\n)\n",
        f"\n#define K 3\n kernel void fragment(global int *out) {BODY}",
        3,
    ),
    "raw.opencl": (
        f'// A fragment.\nR"(\nkernel void raw_fragment(global int *out) {BODY}\n)"\n',
        f"\nkernel void raw_fragment(global int *out) {BODY}\n",
        3,
    ),
    "host.py": (
        f'"""kernel void documented(int a) {{}}"""\nSOURCE = """\n'
        f'kernel void in_python(global int *out)\n{BODY}\n"""\n',
        f"\nkernel void in_python(global int *out)\n{BODY}\n",
        3,
    ),
    "linkage.cl": (
        f'#ifdef __cplusplus\nextern "C" {{\n#endif\nkernel void linked(global int *out) {BODY}\n'
        "#ifdef __cplusplus\n}}\n#endif\n",
        f"kernel void linked(global int *out) {BODY}\n",
        4,
    ),
}


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    return Generated(tmp_path_factory.mktemp("embedded"), {name: texts[0] for name, texts in EMBEDDED.items()}, CONFIG)


@pytest.mark.parametrize("name", EMBEDDED)
def test_a_kernel_in_a_string_gets_its_copies_when_it_is_loaded(embedded, name):
    _, loaded, line = EMBEDDED[name]
    (kernel,) = [kernel for kernel in embedded.kernels if kernel["file"] == name]
    assert kernel["line"] == line
    assert_copies_agree(embedded.build(loaded), [kernel["name"]], sizes=(48,))


def test_a_raw_fragment_stays_one_string(embedded):
    before, inside = embedded.mirrored("raw.opencl").split(b'R"(')
    inside, after = inside.split(b')"')
    assert (before, after) == (b"// A fragment.\n", b"\n")
    assert_copies_agree(build(inside), ["raw_fragment"], sizes=(48,))
    assert not (embedded.output / "kernels/lines.c").exists()
