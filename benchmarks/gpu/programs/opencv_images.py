"""Calls OpenCV's common image functions on the OpenCL device: `opencv_images.py [WIDTH HEIGHT [ROUNDS]]`.

It knows nothing of clspec. It stands for a program that is tuned with no edit.
"""

import sys
from collections.abc import Callable

import cv2
import numpy as np


def calls(width: int, height: int) -> list[Callable[[], object]]:
    random = np.random.default_rng(1)
    noise = random.integers(0, 256, (height // 8, width // 8, 3), np.uint8)
    picture = cv2.resize(noise, (width, height))
    colour, other = cv2.UMat(picture), cv2.UMat(picture[::-1].copy())  # type: ignore[call-overload]
    gray, gray_other = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), cv2.cvtColor(other, cv2.COLOR_BGR2GRAY)
    real, real_other = (cv2.UMat(picture[..., c].astype(np.float32)) for c in (0, 1))  # type: ignore[call-overload]
    rotation = cv2.getRotationMatrix2D((width / 2, height / 2), 20, 1.1)
    perspective = np.vstack([rotation, [1e-5, 2e-5, 1]])
    sharpen = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
    square = np.ones((3, 3), np.uint8)
    return [
        lambda: cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY),
        lambda: cv2.cvtColor(colour, cv2.COLOR_BGR2HSV),
        lambda: cv2.cvtColor(colour, cv2.COLOR_BGR2YUV),
        lambda: cv2.cvtColor(colour, cv2.COLOR_BGR2Lab),
        lambda: cv2.resize(colour, (width // 3, height // 3), interpolation=cv2.INTER_AREA),
        lambda: cv2.resize(colour, (width * 3 // 4, height * 3 // 4), interpolation=cv2.INTER_LINEAR),
        lambda: cv2.warpAffine(colour, rotation, (width, height)),
        lambda: cv2.warpPerspective(colour, perspective, (width, height)),
        lambda: cv2.GaussianBlur(colour, (5, 5), 1.2),
        lambda: cv2.blur(colour, (5, 5)),
        lambda: cv2.medianBlur(gray, 3),
        lambda: cv2.bilateralFilter(gray, 5, 30, 3),
        lambda: cv2.filter2D(gray, -1, sharpen),
        lambda: cv2.Sobel(gray, cv2.CV_32F, 1, 0),
        lambda: cv2.Laplacian(gray, cv2.CV_16S),
        lambda: cv2.erode(gray, square),
        lambda: cv2.threshold(gray, 128, 255, cv2.THRESH_BINARY)[1],
        lambda: cv2.equalizeHist(gray),
        lambda: cv2.pyrDown(colour),
        lambda: cv2.pyrUp(gray),
        lambda: cv2.add(colour, other),
        lambda: cv2.absdiff(gray, gray_other),
        lambda: cv2.addWeighted(colour, 0.3, other, 0.7, 0),
        lambda: cv2.magnitude(real, real_other),
        lambda: cv2.convertScaleAbs(real),
        lambda: cv2.flip(colour, 1),
        lambda: cv2.transpose(gray),
        lambda: cv2.copyMakeBorder(colour, 16, 16, 16, 16, cv2.BORDER_REFLECT),
        lambda: cv2.integral(gray),
        lambda: cv2.cornerHarris(gray, 3, 3, 0.04),
    ]


def main(width: int = 3840, height: int = 2160, rounds: int = 20) -> None:
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV found no OpenCL GPU. To use a CPU, set OPENCV_OPENCL_DEVICE=:CPU:")
    functions = calls(width, height)
    for _ in range(rounds - 1):
        for function in functions:
            function()
    for function in functions:
        result = function()
        assert isinstance(result, cv2.UMat)
        result.get()
    cv2.ocl.finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
