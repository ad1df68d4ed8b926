"""Ordinary names, types and edits that collide with the text of a copy."""

import pytest

from tests.splice.harness import Generated, launch

CONFIG = '[kernels."*"]\nguard = true\nsizes = [48]\n'
STORE = "out[get_global_id(0)] = "
REMAPPED = {
    "state": "#define s0 state[0]\n#define s1 state[1]\n"
    f"kernel void state(global int *out) {{ int state[2] = {{3, 4}}; {STORE}s0 + s1 + get_global_size(0); }}",
    "swizzle": f"#define s0 s3\nkernel void swizzle(global int *out) {{ {STORE}get_global_size(0); }}",
    "typed": "typedef int count;\ncount all_items(void) { return get_global_size(0); }\n"
    f"kernel void typed(global int *out) {{ {STORE}all_items(); }}",
}
NOT_REMAPPED = {
    "branch": "int in_branch(\n#ifdef MORE\nint more\n#endif\n) { return get_global_size(0); }\n"
    f"kernel void branch(global int *out) {{ {STORE}in_branch(); }}",
    "context": "#define CONTEXT void\nint in_context(CONTEXT) { return get_global_size(0); }\n"
    f"kernel void context(global int *out) {{ {STORE}in_context(); }}",
    "named": "#ifdef OLD\nint new_name(void) { return 1; }\n#else\n#define old_name new_name\n"
    "int old_name(void) { return get_global_size(0); }\n#endif\n"
    f"kernel void named(global int *out) {{ {STORE}old_name(); }}",
    "table": "kernel void table(global int *out) {\n#pragma OPENCL FP_CONTRACT OFF\n"
    f"constant int steps[] = {{1, 2}}; {STORE}steps[1]; }}",
}
EDITED = "int below(void) { return 47 - (int)get_local_size(0); }\n"
EDITED += f"kernel void edited(global int *out) {{ {STORE}2 + (below() > 0); }}"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    files = {f"{name}.cl": text for name, text in (REMAPPED | NOT_REMAPPED | {"edited": EDITED}).items()}
    return Generated(tmp_path_factory.mktemp("ordinary"), files, CONFIG)


@pytest.mark.parametrize("name", REMAPPED)
def test_a_remapped_copy_is_made_and_equals_the_original(generated, name):
    kernels = generated.build(REMAPPED[name])
    assert launch(kernels[f"{name}_clspec_remap"], (4,), (8,), true_size=(7,)) == launch(kernels[name], None, (7,))


@pytest.mark.parametrize("name", NOT_REMAPPED)
def test_a_kernel_that_cannot_take_the_remapped_text_keeps_its_plain_copy(generated, name):
    assert set(generated.build(NOT_REMAPPED[name])) == {name, f"{name}_clspec_48x1x1"}


@pytest.mark.parametrize("start", ["unsigned ", "#define SIGN unsigned\nSIGN\n#pragma between\n"])
def test_a_helper_whose_type_has_gained_a_word_is_not_cloned_without_it(generated, start):
    kernels = generated.build(start + EDITED, "-w")
    assert launch(kernels["edited_clspec_48x1x1"], (48,)) == launch(kernels["edited"], (48,)) == [3] * 96
    assert "edited_clspec_remap_sized" not in kernels


def test_a_kernel_that_has_gained_an_attribute_is_not_copied_without_it(generated):
    text = EDITED.replace("kernel void", "__attribute__((vec_type_hint(int))) kernel void")
    assert set(generated.build(text)) == {"edited"}
