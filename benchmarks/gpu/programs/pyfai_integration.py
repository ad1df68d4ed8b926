"""Integrates detector images with pyFAI: `pyfai_integration.py SIDE`. It knows nothing of clspec."""

import sys

import numpy as np
from pyFAI.detectors import Detector
from pyFAI.integrator.azimuthal import AzimuthalIntegrator

ROUNDS = 10
PIXEL = 1e-4


def main(side: int) -> None:
    detector = Detector(PIXEL, PIXEL, max_shape=(side, side))
    integrator = AzimuthalIntegrator(0.2, side * PIXEL / 2, side * PIXEL / 3, detector=detector, wavelength=1e-10)
    image = np.random.default_rng(1).poisson(100, (side, side)).astype(np.int32)
    for _ in range(ROUNDS):
        for storage in ("csr", "lut"):
            method = ("no" if storage == "lut" else "bbox", storage, "opencl")
            integrator.integrate1d(image, side // 2, method=method, unit="2th_deg", error_model="poisson")
        integrator.integrate2d(image, side // 4, 180, method=("no", "csr", "opencl"), unit="2th_deg")


if __name__ == "__main__":
    main(int(sys.argv[1]))
