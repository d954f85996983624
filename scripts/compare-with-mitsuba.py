#!/usr/bin/env python3
"""Holds path tracing to Mitsuba 3, on benchmarks/room.kdl.

Prints isolume's mean over Mitsuba's for each region of a grid and each channel, and
fails if any is off by more than 2%. Needs `pip install mitsuba numpy`.
ISOLUME names a program that is already built.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mitsuba as mi  # type: ignore[import-not-found, unused-ignore]
import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
BOUNCES = 8
GRID = 4
TOLERANCE = 0.02

Picture = NDArray[np.float64]
Mask = NDArray[np.bool_]
Vector = tuple[float, float, float]
Plugin = dict[str, Any]


def matt(*color: float) -> Plugin:
    return {"type": "diffuse", "reflectance": {"type": "rgb", "value": color}}


def box(centre: Vector, sides: Vector, bsdf: Plugin, turn: float = 0) -> Plugin:
    # Mitsuba's cube and rectangle reach from -1 to 1.
    place = mi.ScalarTransform4f().translate(centre).rotate([0, 1, 0], turn)
    to_world = place.scale([side / 2 for side in sides])
    return {"type": "cube", "to_world": to_world, "bsdf": bsdf}


def sphere(centre: Vector, radius: float, bsdf: Plugin) -> Plugin:
    return {"type": "sphere", "center": centre, "radius": radius, "bsdf": bsdf}


def room(width: int, height: int) -> Plugin:
    """benchmarks/room.kdl, in Mitsuba's terms."""
    white = matt(0.73, 0.73, 0.73)
    # This lacks isolume's multiple scattering, which adds under 1% at this roughness.
    steel = {"type": "roughconductor", "distribution": "ggx", "alpha": 0.2**2}
    glass = {"type": "dielectric", "int_ior": 1.5, "ext_ior": 1.0}
    origin = mi.ScalarTransform4f()
    return {
        "type": "scene",
        "camera": {
            "type": "perspective",
            "fov": 39,
            "fov_axis": "y",
            "to_world": origin.look_at([0, 1, 3.8], [0, 1, 0], [0, 1, 0]),
            "film": {
                "type": "hdrfilm",
                "width": width,
                "height": height,
                "rfilter": {"type": "box"},
            },
        },
        # Light passes through isolume's lamp and meets the ceiling just behind it.
        "lamp": {
            "type": "rectangle",
            "to_world": origin.translate([0, 1.999, 0])
            .rotate([1, 0, 0], 90)
            .scale(0.6 / 2),
            "emitter": {"type": "area", "radiance": {"type": "rgb", "value": 15}},
            "bsdf": white,
        },
        "floor": box((0, -0.05, 0), (2.2, 0.1, 2), white),
        "ceiling": box((0, 2.05, 0), (2.2, 0.1, 2), white),
        "back": box((0, 1, -1.05), (2.2, 2.2, 0.1), white),
        "block": box((-0.35, 0.6, -0.35), (0.6, 1.2, 0.6), white, turn=18),
        "left": box((-1.05, 1, 0), (0.1, 2, 2), matt(0.63, 0.065, 0.05)),
        "right": box((1.05, 1, 0), (0.1, 2, 2), matt(0.14, 0.45, 0.09)),
        "steel": sphere((0.5, 0.35, -0.3), 0.35, steel),
        "glass": sphere((-0.1, 0.3, 0.5), 0.3, glass),
    }


def render_with_mitsuba(width: int, height: int, bounces: int, samples: int) -> Picture:
    # Its depth counts the last stretch, to the lamp, too.
    integrator = {"type": "path", "max_depth": bounces + 1}
    scene = mi.load_dict(room(width, height) | {"integrator": integrator})
    return np.array(mi.render(scene, spp=samples), dtype=np.float64)


def lamp_pixels(width: int, height: int) -> Mask:
    """Mitsuba's camera sees the lamp and isolume's does not, so these do not count."""
    # A sliver that this misses would be bright, so the neighbours go too.
    seen = np.pad(render_with_mitsuba(width, height, 0, 64).any(axis=2), 1)
    windows = np.lib.stride_tricks.sliding_window_view(seen, (3, 3))
    return np.asarray(windows.any(axis=(2, 3)))


def read_exr(path: Path) -> Picture:
    bitmap = mi.Bitmap(str(path))
    names = [field.name for field in bitmap.struct_()]
    return np.array(bitmap, dtype=np.float64)[..., [names.index(c) for c in "RGB"]]


def render_with_isolume(size: str, samples: int) -> Picture:
    built = os.environ.get("ISOLUME")
    cargo = ["cargo", "run", "--release", "--locked", "--manifest-path"]
    program = [built] if built else [*cargo, str(ROOT / "Cargo.toml"), "--"]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "room.exr")
        command = [*program, "render", str(ROOT / "benchmarks/room.kdl")]
        command += ["--shading", "path", "--bounces", str(BOUNCES)]
        command += ["--caustic-blur", "0", "--size", size, "--samples", str(samples)]
        subprocess.run([*command, "-o", str(output)], check=True)
        return read_exr(output)


def region_sums(picture: Picture, left_out: Mask) -> Picture:
    bands = np.array_split(np.where(left_out[..., None], 0, picture), GRID)
    regions = [np.array_split(band, GRID, axis=1) for band in bands]
    return np.array([[region.sum(axis=(0, 1)) for region in row] for row in regions])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="96x96", help="default: %(default)s")
    parser.add_argument(
        "--samples", type=int, default=1024, help="a pixel; default: %(default)s"
    )
    parser.add_argument(
        "--exr",
        type=Path,
        help="compare this, at its own size; render it with --shading path"
        f" --bounces {BOUNCES} --caustic-blur 0",
    )
    options = parser.parse_args()

    mi.set_variant("scalar_rgb")
    if options.exr:
        ours = read_exr(options.exr)
    else:
        ours = render_with_isolume(options.size, options.samples)
    height, width, _ = ours.shape
    theirs = render_with_mitsuba(width, height, BOUNCES, options.samples)

    lamp = lamp_pixels(width, height)
    ratios = region_sums(ours, lamp) / region_sums(theirs, lamp)
    print(f"isolume / Mitsuba as R G B, without {lamp.sum()} pixels at the lamp:")
    for row in ratios:
        print("   ".join(" ".join(f"{c:.3f}" for c in region) for region in row))
    worst = np.abs(ratios - 1).max()
    print(f"The worst is off by {worst:.2%}, and {TOLERANCE:.0%} is allowed.")
    return 0 if worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
