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
    let (words, values) = record::alone(formula);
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
