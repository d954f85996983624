//! A kernel paints a shared texture anew for each frame, and OpenGL blits it to the window.
//!
//! Written by hand, this tends to freeze with no error: `glTexImage2D` on a resize leaves OpenCL
//! writing to storage that is gone. Here a texture cannot be specified again, so a resize makes another.

#![allow(unsafe_code)]

mod common;

use common::Demo;
use common::draw::Screenshot;
use isolume::interop::{Origin, Writer};

const SOURCE: &str = "
kernel void ramp(write_only image2d_t image, uint red) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    int2 ramps = 255 * at / get_image_dim(image);
    write_imagef(image, at, (float4)(red, ramps.x, ramps.y, 255) / 255.0f);
}";

fn main() -> Result<(), isolume::Error> {
    let mut demo = Demo::open("ramp")?;
    // SAFETY: the kernel writes its own pixel, and is run once for each.
    let mut ramp = unsafe { demo.link.kernel(SOURCE, "ramp") }?;
    let mut texture = demo.link.texture([1, 1], Writer::Kernels)?;

    while demo.next_frame()? {
        let size @ [width, height] = demo.window.size();
        if texture.size() != size {
            texture = demo.link.texture(size, Writer::Kernels)?;
        }
        let red = (127.5 + 127.5 * demo.time().sin()) as u32;
        demo.link.acquire(&mut texture, |queue, image| {
            queue.run(&mut ramp, [width as usize, height as usize], &[image, &red])
        })?;
        texture.blit(size, Origin::BottomLeft)?;

        if demo.is_checking {
            for (at, shown) in (0..).zip(Screenshot::of(&demo.window).pixels) {
                let expected = [red, 255 * (at % width) / width, 255 * (at / width) / height];
                assert_eq!(shown[..3], expected.map(|channel| channel as u8), "pixel {at}");
            }
        }
    }
    demo.conclude(texture.route());
    Ok(())
}
