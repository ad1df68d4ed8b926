"""Python names that several files may define."""

import pytest

from tests.host.programs import PYTHON_HEAD, found

MODULES = {
    "small.py": "WG = 64\ndef size(): return 64\nclass Base:\n    def size(self): return 64\n",
    "large.py": "WG = 512\ndef size(): return 512\n",
    "config.py": "WG = 64\ntry:\n    from large import *\nexcept ImportError:\n    pass\n",
}


@pytest.mark.parametrize(
    ("head", "size", "expected"),
    [
        ("if flag:\n    import small as cfg\nelse:\n    import large as cfg", "cfg.WG", "a: 64 512"),
        ("if flag:\n    from small import WG\nelse:\n    from large import WG", "WG", "a: 64 512"),
        ("try:\n    from large import size\nexcept ImportError:\n    def size(): return 64", "size()", "a: 64 512"),
        ("from config import *", "WG", "a: 64 512"),
        ("from small import *\nWG = 512", "WG", "a: 512"),
        ("from small import Base\nclass Base(Base): pass", "Base().size()", "a: 64"),
    ],
    ids=["module", "constant", "fallback", "star after", "star before", "heir of the same name"],
)
def test_every_definition_that_may_count_gives_its_size(tmp_path, head, size, expected):
    main = f"{PYTHON_HEAD}{head}\ndef go(): prg.a(queue, (4096,), ({size},))\ngo()\n"
    assert found(tmp_path, MODULES | {"main.py": main}) == expected
