"""Filters, projects and reconstructs images with silx: `silx_images.py SIDE`. It knows nothing of clspec."""

import sys

import numpy as np
import pyopencl
from silx.opencl.backprojection import Backprojection
from silx.opencl.convolution import Convolution
from silx.opencl.medfilt import MedianFilter2D
from silx.opencl.projection import Projection

ROUNDS = 5


def main(side: int) -> None:
    context = pyopencl.create_some_context(interactive=False)
    image = np.random.default_rng(1).random((side, side), np.float32)
    slab, angles = image[: side // 4, : side // 4].copy(), np.linspace(0, np.pi, side // 4, False, dtype=np.float32)
    window = np.hanning(9).astype(np.float32)
    separable, square = (Convolution(image.shape, each, ctx=context) for each in (window, np.outer(window, window)))
    median = MedianFilter2D(image.shape, (5, 5), ctx=context)
    projection, backprojection = Projection(slab.shape, angles, ctx=context), Backprojection(slab.shape, ctx=context)
    for _ in range(ROUNDS):
        separable(image)
        square(image)
        median.medfilt2d(image)
        backprojection.backprojection(projection.projection(slab))


if __name__ == "__main__":
    main(int(sys.argv[1]))
