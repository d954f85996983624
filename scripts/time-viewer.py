#!/usr/bin/env python3
"""Times a window's answers to saves and to keys, in milliseconds, for docs/performance.md.

It needs an X display with nothing else on it, and xdotool. ISOLUME names the program.
"""

import argparse
import ctypes
import os
import queue
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NEW_SHAPES = ["octahedron 0.2", "pyramid 0.3 0.3", "link 0.2 0.05 0.2"]
PATCH_SIDE = 96
PANEL_WIDTH = 314
# A patch has changed once its bytes differ by this much on average.
CHANGE = 12
PATIENCE = 60


class Display:
    def __init__(self) -> None:
        self.x11, self.xtest = ctypes.CDLL("libX11.so.6"), ctypes.CDLL("libXtst.so.6")
        self.x11.XOpenDisplay.restype = self.x11.XGetImage.restype = ctypes.c_void_p
        self.handle = ctypes.c_void_p(self.x11.XOpenDisplay(None))
        self.root = ctypes.c_ulong(self.x11.XDefaultRootWindow(self.handle))

    def patch(self, x: int, y: int) -> bytes:
        """Some of the bytes of a square of the screen."""
        planes, z_pixmap = ctypes.c_ulong(0xFFFFFF), 2
        image = self.x11.XGetImage(
            self.handle, self.root, x, y, PATCH_SIDE, PATCH_SIDE, planes, z_pixmap
        )
        # An XImage has four ints, and then its data.
        data = ctypes.c_void_p.from_address(image + 16)
        found = ctypes.string_at(data, 4 * PATCH_SIDE**2)
        self.x11.XDestroyImage(ctypes.c_void_p(image))
        return found[::97]

    def press(self, key: str) -> None:
        code = self.x11.XKeysymToKeycode(self.handle, ctypes.c_ulong(ord(key))) & 0xFF
        for is_down in (True, False):
            self.xtest.XTestFakeKeyEvent(self.handle, code, is_down, ctypes.c_ulong(0))
        self.x11.XFlush(self.handle)

    def time_key(self, key: str, x: int, y: int) -> int:
        before, start = self.patch(x, y), time.monotonic()
        self.press(key)
        while time.monotonic() - start < PATIENCE:
            change = sum(abs(a - b) for a, b in zip(before, self.patch(x, y)))
            if change >= CHANGE * len(before):
                return round(1000 * (time.monotonic() - start))
        raise TimeoutError(f"the key {key} has changed nothing")


class Viewer:
    def __init__(self, scene: Path, process: subprocess.Popen[str]) -> None:
        self.scene, self.process = scene, process
        self.reloads: queue.Queue[int] = queue.Queue()
        threading.Thread(target=self.read_log, daemon=True).start()

    def read_log(self) -> None:
        for line in self.process.stderr or []:
            if found := re.search(r"reloaded in (\d+) ms", line):
                self.reloads.put(int(found[1]))

    def time_save(self, text: str) -> int:
        self.scene.write_text(text)
        return self.reloads.get(timeout=PATIENCE)


def with_first_radius(text: str, factor: float) -> str:
    """Multiplies the first radius that is a plain number."""
    radius = r"(sphere |radius=)([\d.]+)"
    return re.sub(radius, lambda it: f"{it[1]}{factor * float(it[2])}", text, count=1)


def middle_patch(size: str) -> tuple[int, int]:
    """The corner of a patch in the middle of the picture, in a window of this size."""
    width, height = map(int, size.split("x"))
    return (width + PANEL_WIDTH - PATCH_SIDE) // 2, (height - PATCH_SIDE) // 2


def last_compile(cache: Path) -> float:
    """When the newest program was cached, or now if there is none yet."""
    times = (path.stat().st_mtime for path in cache.glob("isolume/programs/[!.]*"))
    return max(times, default=time.time())


@contextmanager
def opened(folder: Path, scene: str, flags: str) -> Iterator[Viewer]:
    print(scene, flags)
    copy = folder / Path(scene).name
    copy.write_text((ROOT / scene).read_text())
    caches = {"XDG_CACHE_HOME": str(folder), "CUDA_CACHE_PATH": str(folder / "nvidia")}
    process = subprocess.Popen(
        [os.environ.get("ISOLUME", "isolume"), "view", copy, *flags.split()],
        env=os.environ | caches,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        viewer = Viewer(copy, process)
        place = "search --sync --onlyvisible --name isolume windowmove 0 0 windowfocus"
        subprocess.run(["xdotool", *place.split()], check=True, timeout=PATIENCE)
        yield viewer
    finally:
        process.kill()
        process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", default="scenes/orrery.kdl", help="for saves")
    parser.add_argument("--size", default="1920x1080", help="for saves")
    parser.add_argument(
        "--quiet", type=float, default=15, help="seconds that no compile outlasts"
    )
    options, display = parser.parse_args(), Display()

    def print_times(what: str, times: Iterator[int]) -> None:
        found = []
        for own in times:
            found.append(own)
            time.sleep(options.quiet / 20)
        print(f"  {what}:", *found, flush=True)

    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name), time.time()
        with opened(folder, "scenes/orrery.kdl", "--size 1280x720 --shading path"):
            time.sleep(options.quiet / 2)
            turns = (
                display.time_key(key, *middle_patch("1280x720")) for key in cycle("yz")
            )
            # The first key may have to wait for the first picture.
            next(turns)
            longest = 0
            while time.time() - last_compile(folder) < options.quiet:
                time.sleep(options.quiet / 100)
                longest = max(longest, next(turns))
            print(
                f"  all programs are ready after {last_compile(folder) - start:.0f} s"
            )
            print("  the slowest key for the camera meanwhile:", longest)
            print_times("a key for the camera", islice(turns, 12))
        with opened(folder, options.scene, f"--size {options.size}") as viewer:
            time.sleep(options.quiet)
            text = viewer.scene.read_text()
            numbers = (with_first_radius(text, 1 + at / 100) for at in range(1, 11))
            print_times("changed numbers", map(viewer.time_save, numbers))
            keys = (
                display.time_key("p", *middle_patch(options.size)) for _ in range(6)
            )
            print_times("a key for the pass", keys)
            for shape in NEW_SHAPES:
                text = f"{viewer.scene.read_text()}\nmove y=1 {{ {shape} }}"
                print("  a new kind of shape:", viewer.time_save(text), flush=True)
                time.sleep(options.quiet)


if __name__ == "__main__":
    main()
