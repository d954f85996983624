//! Ordinary OpenGL drawing. It knows nothing of OpenCL, and holds only GL names.

use std::ffi::CStr;
use std::ptr;

use isolume::interop::{Gl, GlName, SharedBuffer, SharedTexture, Window};

/// `x` and `y` from -1 to 1, then a heat from 0 to 1 for its colour, and a spare.
pub type Vertex = [f32; 4];

const VERTEX_SHADER: &CStr = c"#version 330 core
    layout(location = 0) in vec4 vertex;
    out vec3 color;
    void main() {
        gl_Position = vec4(vertex.xy, 0, 1);
        color = mix(vec3(0.2, 0.45, 1), vec3(1, 0.75, 0.3), clamp(vertex.z, 0, 1));
    }";
const FRAGMENT_SHADER: &CStr = c"#version 330 core
    in vec3 color;
    out vec4 pixel;
    void main() { pixel = vec4(color, 1); }";

/// Draws from one vertex buffer at a time. Its GL objects go with the context.
pub struct Painter {
    _current: Gl,
}

impl Painter {
    pub fn new(gl: &Gl) -> Self {
        let (mut array, mut is_linked) = (0, 0);
        // SAFETY: the context is current, the sources end in NUL, and each query writes one value.
        unsafe {
            let program = gl::CreateProgram();
            for (stage, source) in
                [(gl::VERTEX_SHADER, VERTEX_SHADER), (gl::FRAGMENT_SHADER, FRAGMENT_SHADER)]
            {
                let shader = gl::CreateShader(stage);
                gl::ShaderSource(shader, 1, &source.as_ptr(), ptr::null());
                gl::CompileShader(shader);
                gl::AttachShader(program, shader);
            }
            gl::LinkProgram(program);
            gl::GetProgramiv(program, gl::LINK_STATUS, &mut is_linked);
            gl::UseProgram(program);
            gl::GenVertexArrays(1, &mut array);
            gl::BindVertexArray(array);
            gl::EnableVertexAttribArray(0);
            gl::PointSize(2.0);
        }
        assert_ne!(is_linked, 0, "the shaders did not compile");
        Self { _current: gl.clone() }
    }

    /// Clears the window, and draws in it from now on.
    pub fn start_window(&self, window: &Window) {
        self.start(0, window.size());
    }

    /// The same for a texture.
    pub fn start_texture(&self, texture: &SharedTexture) {
        self.start(texture.framebuffer().get(), texture.size());
    }

    fn start(&self, framebuffer: u32, [width, height]: [u32; 2]) {
        // SAFETY: the context is current, and the colour has four channels.
        unsafe {
            gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
            gl::Viewport(0, 0, width as i32, height as i32);
            gl::ClearBufferfv(gl::COLOR, 0, [0.0, 0.0, 0.0, 1.0].as_ptr());
        }
    }

    /// A dot of 2 x 2 pixels for each vertex.
    pub fn dots(&self, vertices: &SharedBuffer<Vertex>) {
        self.draw(gl::POINTS, vertices.gl_name(), vertices.count(), vertices.count());
    }

    /// A line through each `row` of vertices.
    pub fn lines(&self, vertices: &SharedBuffer<Vertex>, row: usize) {
        self.draw(gl::LINE_STRIP, vertices.gl_name(), vertices.count(), row);
    }

    fn draw(&self, mode: u32, buffer: GlName, count: usize, row: usize) {
        // SAFETY: the context is current, and only whole rows of the buffer are drawn.
        unsafe {
            gl::BindBuffer(gl::ARRAY_BUFFER, buffer.get());
            gl::VertexAttribPointer(0, 4, gl::FLOAT, gl::FALSE, 0, ptr::null());
            (0..count / row).for_each(|at| gl::DrawArrays(mode, (at * row) as i32, row as i32));
        }
    }
}

/// What has been drawn in a window and not yet swapped, with the bottom row first.
pub struct Screenshot {
    pub pixels: Vec<[u8; 4]>,
    size: [u32; 2],
}

impl Screenshot {
    pub fn of(window: &Window) -> Self {
        let size @ [width, height] = window.size();
        let mut pixels = vec![[0; 4]; (width * height) as usize];
        let (format, kind, target) = (gl::RGBA, gl::UNSIGNED_BYTE, pixels.as_mut_ptr().cast());
        // SAFETY: the window's context is current, and `pixels` has room for it.
        unsafe {
            gl::BindFramebuffer(gl::READ_FRAMEBUFFER, 0);
            gl::ReadPixels(0, 0, width as i32, height as i32, format, kind, target);
        }
        Self { pixels, size }
    }

    /// Whether something is drawn within a pixel or two of this place.
    pub fn shows(&self, [x, y, ..]: Vertex) -> bool {
        let [width, height] = self.size.map(|side| side as usize);
        let near = |at: f32, side: usize| {
            let pixel = ((at + 1.0) / 2.0 * side as f32) as usize;
            pixel.saturating_sub(2)..side.min(pixel + 3)
        };
        near(y, height).any(|y| near(x, width).any(|x| self.pixels[y * width + x][2] > 0))
    }
}
