"""`python -m benchmarks.capture [COMMAND...]`: what a capture costs a program, on the first OpenCL device.

With no command it runs OpenCV on 4K images. Runs take turns, and each figure is the least of its runs. The dispatcher
is loaded as `clspec run` loads it, but without that command's own start.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import heading, row
from clspec.runtime import environment, libraries

ROUNDS = 7

OPENCV = """\
import cv2, numpy
color = cv2.UMat(numpy.random.default_rng(1).integers(0, 255, (2160, 3840, 3), dtype=numpy.uint8))
for _ in range(10):
    gray = cv2.cvtColor(color, cv2.COLOR_BGR2GRAY)
    cv2.minMaxLoc(cv2.equalizeHist(cv2.GaussianBlur(gray, (5, 5), 1.2)))
"""


def seconds(command: list[str], variables: dict[str, str]) -> tuple[float, float]:
    """The wall time and the CPU time of one run."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    command = sys.argv[1:] or [sys.executable, "-c", OPENCV]
    os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":ALL:0")
    layer = libraries.find(libraries.LAYER, None, None)
    loaded = environment.loading(layer, environment.Settings())
    bare = {name: value for name, value in loaded.items() if name != "OPENCL_LAYERS"}
    seconds(command, bare)  # The driver fills its cache.
    times: dict[str, list[tuple[float, float]]] = {"bare": [], "--no-data": [], "with data": []}
    sizes = {}
    for _ in range(ROUNDS):
        for name, runs in times.items():
            with tempfile.TemporaryDirectory() as folder:
                capture = environment.Settings(capture=folder, data=name == "with data").variables()
                runs.append(seconds(command, bare if name == "bare" else loaded | capture))
                sizes[name] = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    least = {name: [min(column) for column in zip(*runs, strict=True)] for name, runs in times.items()}
    heading("The cost of a capture", ["Run", "Wall time", "CPU time", "Capture"])
    for name, figures in least.items():
        cells = (f"{now:.2f} s ({now / was - 1:+.1%})" for now, was in zip(figures, least["bare"], strict=True))
        row(name, *cells, f"{sizes[name] / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
