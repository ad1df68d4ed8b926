"""What users stored with 0.1.0 gives the copies that it gave then.

That version recorded `released/app.profile`, and wrote `released/scan.json` from it and the config.
"""

import json
from pathlib import Path

from tests.gen.trees import copies, scan

RELEASED = Path(__file__).parent / "released"


def test_a_released_config_and_profile_give_the_same_copies():
    then = json.loads((RELEASED / "scan.json").read_text())
    now = scan(RELEASED, "--profile", RELEASED / "app.profile")

    def padded(document):
        return {found["name"] for found in document["kernels"] if any(copy["guard"] for copy in found["copies"])}

    assert {name: [each for each in suffixes if each[0].isdigit()] for name, suffixes in copies(now).items()} == copies(
        then
    )
    assert [(k["sizes"], k["skipped"]) for k in now["kernels"]] == [(k["sizes"], k["skipped"]) for k in then["kernels"]]
    assert padded(now) >= padded(then) != set()
    assert now["diagnostics"] == then["diagnostics"] == []
