#!/usr/bin/env python3
"""Runs distance functions from Shadertoy in isolume and in Mesa, and compares their values.

    scripts/compare-with-mesa.py SHADERS WORK [--count 200] [--seed 1] [--isolume PROGRAM]

SHADERS is the folder `shaders` of github.com/GabeRundlett/shadertoy-api-shaders. WORK keeps the
results, so a second run only does what is missing. It needs numpy, Pillow, moderngl and Mesa's EGL.
"""

import argparse
import json
import os
import random
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import moderngl  # type: ignore[import-not-found]
import numpy as np
from numpy.typing import NDArray
from PIL import Image  # type: ignore[import-not-found]

SIDE = 16
TIME = 1.75
TOLERANCE = 2e-3
FUNCTION = re.compile(
    r"\b(float|vec[234])\s+(map|sdf|scene|de)\s*\(\s*(?:(?:const|in)\s+)*vec3\s+\w+\s*\)\s*\{",
    re.IGNORECASE,
)
# Each column and row has one point, within 3 of the origin.
PROBE = """
float probe_value(ivec2 probe_at) {
    ivec3 probe_steps = (probe_at.x + 16 * probe_at.y + 1) * ivec3(839, 687, 563) % 1021;
    return vec4(%s(vec3(probe_steps) * 0.005859375 - 2.99), vec3(0)).x;
}
"""
# isolume shows a value as its 32 bits, on a plane.
AS_BITS = """
vec2 probe_bit(vec3 probe_p) {
    ivec2 probe_at = ivec2(floor(probe_p.xy + vec2(256, 8)));
    uint probe_bits = floatBitsToUint(probe_value(ivec2(probe_at.x / 32, probe_at.y)));
    return vec2(probe_p.z, (probe_bits >> probe_at.x % 32) & 1u);
}
"""
SCENE = """camera fov=0.9167129 { from 0 0 1000; to 0 0 0 }
formula file="%s" entry="probe_bit" color="result.y" slope=1 %s { bounds 520 20 2 }
"""
CHANNELS = " ".join(f'iChannel{index}="noise.png"' for index in range(4))
HEADER = """#version 300 es
precision highp float; precision highp int; precision highp sampler2D; precision highp sampler3D;
#define HW_PERFORMANCE 1
uniform float iTime, iTimeDelta, iFrameRate, iSampleRate, iChannelTime[4];
uniform int iFrame; uniform vec3 iResolution, iChannelResolution[4]; uniform vec4 iMouse, iDate;
out uint probe_out;
"""
UNIFORMS = {
    "iTime": TIME,
    "iTimeDelta": 1 / 60,
    "iFrameRate": 60,
    "iSampleRate": 44100,
    "iFrame": int(60 * TIME),
    "iResolution": (1920, 1080, 1),
    "iDate": (2000, 0, 1, TIME),
}
ARRAYS = {"iChannelTime": TIME, "iChannelResolution": (64, 64, 1)}
# GPUs differ this much in their sines, which a hash such as fract(sin(x) * 43758.5) magnifies.
NUDGE = "#define sin(x) (sin((x) * 1.0000002) + 4e-7)\n#define cos(x) (cos((x) * 1.0000002) + 4e-7)\n"
VERTICES = """#version 300 es
void main() { gl_Position = vec4(gl_VertexID / 2 * 4 - 1, gl_VertexID % 2 * 4 - 1, 0, 1); }
"""
# Mesa shades the middle pixel, and probes the function just before that first calls it.
WATCHED = """
ivec2 probe_pixel; bool is_probed = false; float probe_found;
float probe_value(ivec2 probe_at);
TYPE probe_own(vec3 p);
void probe() { if (!is_probed) { is_probed = true; probe_found = probe_value(probe_pixel); } }
#define gl_FragCoord vec4(960.5, 540.5, 0.5, 1)
"""
MAIN = """
#undef gl_FragCoord
void main() {
    probe_pixel = ivec2(gl_FragCoord.xy);
    vec4 probe_color;
    mainImage(probe_color, vec2(960.5, 540.5));
    probe();
    probe_out = floatBitsToUint(probe_found);
}
"""


def shader_of(path: Path) -> tuple[str, re.Match[str], str] | None:
    """A shader's common code, its function's head in its own code, and its channels' declarations."""
    shader = json.loads(path.read_bytes())
    passes = shader.get("Shader", shader).get("renderpass", [])
    common = "".join(own["code"] + "\n" for own in passes if own["type"] == "common")
    for own in passes:
        if own["type"] in ("image", "buffer") and (
            found := FUNCTION.search(own["code"])
        ):
            kinds = {it["channel"]: it.get("ctype") for it in own["inputs"]}
            types = {"cubemap": "samplerCube", "volume": "sampler3D"}
            channels = "".join(
                f"uniform {types.get(kinds.get(index, ''), 'sampler2D')} iChannel{index};\n"
                for index in range(4)
            )
            return common, found, channels
    return None


def watched(common: str, head: re.Match[str]) -> str:
    """The shader with its function renamed, and with one in its place that probes it first."""
    code, (kind, name) = head.string, head.groups()
    stand_in = f"{kind} {name}(vec3 p) {{ probe(); return probe_own(p); }}\n"
    renamed = head[0].replace(name, "probe_own", 1)
    lead = WATCHED.replace("TYPE", kind) + common + code[: head.start()]
    return (
        lead
        + stand_in
        + renamed
        + code[head.end() :]
        + "\n"
        + PROBE.replace("%s", "probe_own")
    )


def in_mesa(context: Any, text: str) -> NDArray[np.float32]:
    program = context.program(
        vertex_shader=VERTICES, fragment_shader=HEADER + text + MAIN
    )
    for name in program:
        if name in UNIFORMS:
            program[name].value = UNIFORMS[name]
        elif name in ARRAYS:
            count = program[name].array_length
            program[name].value = [ARRAYS[name]] * count if count > 1 else ARRAYS[name]
        elif name.startswith("iChannel"):
            program[name].value = int(name[-1])
    context.vertex_array(program, []).render(vertices=3)
    return np.frombuffer(context.fbo.read(components=1, dtype="u4"), np.float32)


def prepare(shaders: Path, work: Path, count: int, seed: int) -> list[str]:
    """Writes a scene and Mesa's values for each of `count` shaders that Mesa takes."""
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 4), np.uint8)
    Image.fromarray(noise).save(work / "noise.png")
    # WebGL starts variables as zero, and shaders count on that.
    os.environ["glsl_zero_init"] = "true"
    context = moderngl.create_standalone_context(backend="egl")
    texture = context.texture(
        (64, 64), 4, (noise[::-1] / 255).astype("f4").tobytes(), dtype="f4"
    )
    for unit in range(4):
        texture.use(unit)
    context.framebuffer([context.renderbuffer((SIDE, SIDE), 1, dtype="u4")]).use()

    paths = sorted(shaders.glob("*.json"))
    random.Random(seed).shuffle(paths)
    names: list[str] = []
    for path in paths:
        if len(names) == count:
            break
        if not (shader := shader_of(path)):
            continue
        (common, head, channels), name = shader, path.stem
        if not (work / f"{name}.npy").exists():
            try:
                values = [
                    in_mesa(context, channels + lead + watched(common, head))
                    for lead in ("", NUDGE)
                ]
            except moderngl.Error:
                continue
            np.save(work / f"{name}.npy", values)
        probed = common + head.string + "\n" + PROBE.replace("%s", head[2])
        (work / f"{name}.glsl").write_text(probed + AS_BITS)
        (work / f"{name}.kdl").write_text(SCENE % (f"{name}.glsl", CHANNELS))
        names.append(name)
    return names


def verdict(isolume: str, work: Path, name: str) -> str:
    picture = work / f"{name}.png"
    if not picture.exists():
        flags = (
            f"--pass albedo --size {32 * SIDE}x{SIDE} --samples 1 --time {TIME}".split()
        )
        command = [isolume, "render", f"{work}/{name}.kdl", "-o", str(picture), *flags]
        outcome = subprocess.run(command, capture_output=True, text=True, check=False)
        if outcome.returncode:
            return outcome.stderr[outcome.stderr.find("error:") :].splitlines()[0]
    bits = np.asarray(Image.open(picture))[::-1, :, 0] > 127
    found = np.packbits(bits, bitorder="little").view(np.float32)
    expected, nudged = np.load(work / f"{name}.npy")

    def are_near(values: NDArray[np.float32]) -> NDArray[np.bool_]:
        near: NDArray[np.bool_] = np.isclose(
            values, expected, TOLERANCE, TOLERANCE, equal_nan=True
        )
        return near

    # A point may lie on a jump, or be where GLSL leaves the value undefined.
    if are_near(found).mean() >= 0.98:
        return "agrees"
    return (
        "differs"
        if are_near(nudged).mean() >= 0.98
        else "differs, as Mesa does from itself"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shaders", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--isolume", default="target/release/isolume")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    names = prepare(arguments.shaders, arguments.work, arguments.count, arguments.seed)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(
            pool.map(lambda it: verdict(arguments.isolume, arguments.work, it), names)
        )
    for name, own in zip(names, verdicts, strict=True):
        if own != "agrees":
            print(f"{name}: {own}")
    for own, count in Counter(it.split(":")[0] for it in verdicts).most_common():
        print(f"{count} of {len(names)}: {own}")


if __name__ == "__main__":
    main()
