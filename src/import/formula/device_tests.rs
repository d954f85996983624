use std::io::Cursor;

use super::tests::SEMANTICS;
use crate::gpu::cl::{Argument, Buffer};
use crate::import::testing::{File, scene_of};
use crate::scene::Bindings;
use crate::sdf::formulas::{Formulas, prefix, record};
use crate::testing::queue;

/// The distance of the scene's only formula at (2^20, 0, 0), when `t` is 1.5.
fn value_of(files: &[File]) -> f32 {
    let graph =
        scene_of(files).unwrap().bind(&Bindings { time: 1.5, ..Bindings::default() }).unwrap();
    let (formula, queue) = (graph.formulas().next().unwrap(), queue());
    let (words, starts) = record::together([formula]);
    let values = starts[0];
    let source = format!(
        "{} kernel void run(global const float4* words, float x, global float* out) {{
            *out = {}distance((float3)(x, 0.0f, 0.0f), words + {values});
        }}",
        Formulas::of([&formula.code]).source(),
        prefix(0)
    );
    let mut kernel = queue.context().program(&source).unwrap().kernel(c"run").unwrap();
    let (words, out) =
        (Buffer::with(&queue, &words).unwrap(), Buffer::with(&queue, &[-1f32]).unwrap());
    let arguments = [words.argument(), Argument::value(&1_048_576f32), out.argument()];
    kernel.launch(&queue, &arguments, [1], [1]).unwrap();
    out.read(&queue).unwrap()[0]
}

#[test]
fn glsl_keeps_its_meaning() {
    let (picture, mut png) = (image::GrayImage::from_raw(2, 2, vec![0, 255, 255, 255]), Vec::new());
    picture.unwrap().write_to(&mut Cursor::new(&mut png), image::ImageFormat::Png).unwrap();
    let scene =
        b"param patch 0.5; param cells_x 4; param cells_y 5; formula file=a.glsl iChannel2=a.png";
    let run =
        |text: &str| value_of(&[("s.kdl", scene), ("a.glsl", text.as_bytes()), ("a.png", &png)]);
    assert_eq!(run(SEMANTICS), 0.0, "the check on about this line has failed");
    assert!(run(&SEMANTICS.replace("sum == 2215", "sum == 2216")) > 0.0);
}

#[test]
fn a_param_may_have_a_name_that_opencl_has_a_use_for() {
    let scene = b"param half 2; param length 3; param float 7
        formula \"float d = length(p.yz + (float2)(3, 4)); return d * length + half;\"";
    assert_eq!(value_of(&[("s.kdl", scene)]), 17.0);
}

#[test]
fn globals_are_set_as_the_picture_sets_them_before_it_marches() {
    let text = b"float a, b, c = 7.0, d, glow; vec2 e[2];
        uniform samplerCube sky;
        float map(vec3 p) { glow += 1.0; return a + b + c + d + e[1].y + glow; }
        void twice(inout float x) { x *= 2.0; }
        void prepare(float time) { float c = 0.0; for (int i = 0; i < 2; i++) e[i].y = time + c++; }
        float march(vec3 from, float size) {
            float t = 0.0, a = 9.0;
            d = size;
            for (int i = 0; i < 9; i++) t += map(from + t);
            d = -1.0;
            return t;
        }
        void mainImage(out vec4 color, vec2 at) {
            vec3 back = texture(sky, dFdx(at.xyy)).rgb;
            float height = map(back), size = 50.0;
            if (at.y < 100.0) return;
            a = 1000.0 * floor(at.x / 100.0);
            for (int sub = 0; sub < 4; sub++) {
                if (sub > 2) continue;
                twice(size), prepare(iTime);
                if (iTime > 1.0) b = 10000.0; else b = 20000.0;
                float first = size, depth = 2.0 * march(back * height, first + float(sub));
            }
            c = 0.0;
        }";
    assert_eq!(value_of(&[("a.glsl", text)]), 10_000.0 + 9000.0 + 100.0 + 7.0 + 2.5 + 1.0);
}

#[test]
fn a_hash_rounds_each_step_as_single_precision_does() {
    let text = b"float hash(vec3 p) {
            p = fract(p * 0.1031);
            p += dot(p, p.yzx + 33.33);
            return fract((p.x + p.y) * p.z / 0.7);
        }
        float map(vec3 p) { return hash(p.x / vec3(4099, 37, 511)); }";
    let [x, y, z] = [4099.0, 37.0, 511.0].map(|part| (1_048_576f32 / part * 0.1031).fract());
    let dot = z * (x + 33.33) + y * (z + 33.33) + x * (y + 33.33);
    let expected = (((x + dot) + (y + dot)) * (z + dot) / 0.7).fract();
    assert_eq!(value_of(&[("a.glsl", text)]), expected);

    let sines = b"float map(vec3 p) {
            float worst = 0.0;
            for (float x = -40.0; x < 40.0; x += 0.37) {
                vec2 steady = fract(0.5 + 0.25 * vec2(sin(x), cos(x)));
                worst = max(worst, distance(4.0 * steady - 2.0, vec2(sin(x), cos(x))));
            }
            return worst;
        }";
    assert!(value_of(&[("a.glsl", sines)]) < 1e-5);
}
