#!/usr/bin/env python3
"""Writes a made-up CT scan of a head, to time volumes with. It needs NumPy.

Usage: scripts/make-phantom.py FILE.nrrd [VOXELS_A_SIDE]
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

SIDE_MM = 240.0
# In Hounsfield units.
AIR, FLUID, TISSUE, BONE, NOISE = -1000.0, 5.0, 45.0, 1200.0, 15.0


def slice_at(x: Values, y: Values, z: float, blur: float) -> Values:
    def ellipsoid(
        centre: tuple[float, float, float], radii: tuple[float, float, float]
    ) -> Values:
        """About the distance to it, and to its mirror image along X."""
        squares = (
            ((np.abs(x) - centre[0]) / radii[0]) ** 2
            + ((y - centre[1]) / radii[1]) ** 2
            + ((z - centre[2]) / radii[2]) ** 2
        )
        distances: Values = (np.sqrt(squares) - 1.0) * min(radii)
        return distances

    head = ellipsoid((0, 0, 0), (88, 106, 114))
    folds = (
        np.sin(x / 4 + 2 * np.sin(y / 7))
        * np.sin(y / 4 + 2 * np.sin(z / 7))
        * np.sin(z / 4)
    )
    layers = [
        (np.minimum(head, ellipsoid((0, -100, -28), (12, 17, 26))), TISSUE),
        (head + 6, BONE),
        (head + 13, FLUID),
        (head + 18 + 3 * folds, TISSUE),
        (ellipsoid((32, -84, 8), (19, 14, 17)), TISSUE),
        (ellipsoid((0, -88, -28), (9, 14, 20)), AIR),
    ]
    values = np.full_like(head, AIR)
    for distances, value in layers:
        values += np.clip(0.5 - distances / blur, 0, 1) * (value - values)
    return values


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    count = int(sys.argv[2]) if len(sys.argv) == 3 else 512
    spacing = SIDE_MM / count
    places = (np.arange(count) + 0.5) * spacing - SIDE_MM / 2
    x, y = np.meshgrid(places, places)
    header = (
        f"NRRD0004\ntype: short\ndimension: 3\nsizes: {count} {count} {count}\n"
        f"space: left-posterior-superior\nspace origin: ({places[0]},{places[0]},{places[0]})\n"
        f"space directions: ({spacing},0,0) (0,{spacing},0) (0,0,{spacing})\n"
        "endian: little\nencoding: raw\n\n"
    )
    random = np.random.default_rng(0)
    with Path(sys.argv[1]).open("wb") as file:
        file.write(header.encode())
        for z in places:
            values = slice_at(x, y, z, 2 * spacing) + random.normal(0, NOISE, x.shape)
            file.write(values.astype("<i2").tobytes())


if __name__ == "__main__":
    main()
