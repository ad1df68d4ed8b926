"""What the Windows tests build and expect."""

import re
from pathlib import Path

from tests.dispatcher.harness import GROUP, added, launch

HERE = Path(__file__).parent
DLLIMPORT = "-DCL_API_ENTRY=__declspec(dllimport)"
FUNCTIONS = sorted(set(re.findall(r"^(cl[A-Z]\w+)\(", Path("/usr/include/CL/cl.h").read_text(), re.M)))

# One launch on a copy and one on a variant: the steps, and their output, kernels and stderr.
COPY = "group_clspec_517x1x1"
STEPS = (*GROUP, *launch(517, 300))
SERVED = (added(517, 300), [COPY, "group"], "")


def windows(path):
    return f"Z:{path}".replace("/", "\\")
