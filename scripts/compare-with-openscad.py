#!/usr/bin/env python3
"""Exports each OpenSCAD design under some folders with both programs, and compares the meshes.

Usage: scripts/compare-with-openscad.py ISOLUME FOLDER...

A design agrees if its volume and each side of its box are within 0.5% of OpenSCAD's. Designs of
which OpenSCAD makes no solid are left out. It needs numpy, and JOBS says how many run at once.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TOLERANCE = 0.005
PATIENCE_SECONDS = 240


@dataclass
class Export:
    seconds: float
    # The volume and the three sides, or nothing if there is no mesh.
    measures: list[float]
    last_words: str


def export(command: list[str]) -> Export:
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "part.stl"), time.monotonic()
        try:
            said = subprocess.run(
                [*command, "-o", str(path)],
                capture_output=True,
                timeout=PATIENCE_SECONDS,
                check=False,
            ).stderr.decode(errors="replace")
        except subprocess.TimeoutExpired:
            said = "it takes too long"
        seconds = time.monotonic() - start
        return Export(
            seconds, measures(path) if path.exists() else [], said.strip()[-200:]
        )


def measures(stl: Path) -> list[float]:
    record = np.dtype(
        [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")]
    )
    corners = np.fromfile(stl, record, offset=84)["corners"].astype(float)
    if len(corners) == 0:
        return []
    sides = np.ptp(corners.reshape(-1, 3), axis=0)
    return [float(np.linalg.det(corners).sum() / 6), *map(float, sides)]


def compare(isolume: str, design: Path) -> tuple[bool, float, float] | None:
    """Whether it agrees, and the seconds that OpenSCAD and isolume take."""
    theirs = export(["openscad", "--export-format", "binstl", str(design)])
    if not theirs.measures:
        print(f"no solid  {design}", flush=True)
        return None
    ours = export([isolume, "mesh", str(design)])
    errors = [
        own / other - 1
        for own, other in zip(ours.measures, theirs.measures, strict=False)
    ]
    agrees = bool(errors) and max(map(abs, errors)) <= TOLERANCE
    found = " ".join(f"{error:+.3%}" for error in errors) or ours.last_words
    times = f"{theirs.seconds:.1f} s, {ours.seconds:.1f} s"
    print(
        f"{'agrees' if agrees else 'DIFFERS':9} {design}: {found}; {times}", flush=True
    )
    return agrees, theirs.seconds, ours.seconds


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    designs = sorted(
        design for folder in sys.argv[2:] for design in Path(folder).rglob("*.scad")
    )
    with ThreadPoolExecutor(int(os.environ.get("JOBS", "1"))) as pool:
        found = pool.map(lambda design: compare(sys.argv[1], design), designs)
        results = [result for result in found if result]
    agreements, theirs, ours = zip(*results, strict=True)
    print(f"{sum(agreements)} of {len(results)} agree")
    for name, times in [("OpenSCAD", theirs), ("isolume", ours)]:
        print(
            f"{name}: median {statistics.median(times):.1f} s, longest {max(times):.1f} s"
        )


if __name__ == "__main__":
    main()
