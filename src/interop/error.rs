//! What can go wrong between OpenCL and the screen.

use crate::gpu::cl;
use crate::math::Size;

pub(crate) type Result<T, E = SharingError> = std::result::Result<T, E>;

const OR_MESA: &str = if cfg!(any(windows, target_os = "macos")) {
    ""
} else {
    ", or Mesa (on Debian or Ubuntu: libgl1 libegl1 libgl1-mesa-dri)"
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum SharingError {
    #[error(transparent)]
    Cl(#[from] cl::Error),
    #[error("no display can be opened: {0}")]
    NoDisplay(String),
    #[error("there is no OpenGL 3.3 context ({0}); install your GPU's driver{OR_MESA}")]
    NoContext(String),
    #[error("this thread has an OpenGL context already; drop it first, with all that it has made")]
    SecondContext,
    #[error("{call} failed with {}", gl_error_name(*code))]
    Gl { call: &'static str, code: u32 },
    #[error("one of the program's own OpenGL calls has failed with {}", gl_error_name(*code))]
    EarlierGl { code: u32 },
    #[error("cannot show the frame: {0}")]
    Swap(glutin::error::Error),
    #[error("{size} is more than this OpenGL's limit of {limit} pixels a side")]
    TooLarge { size: Size, limit: u32 },
    #[error("{0}")]
    Unsuitable(&'static str),
    #[error("OpenGL runs on another device")]
    OtherDevice,
    /// A driver, or this system, lacks what the `external` route is made of.
    #[error("{0}")]
    Lack(&'static str),
    #[cfg(target_os = "linux")]
    #[error("{0}")]
    NoVulkan(String),
    #[cfg(target_os = "linux")]
    #[error("{call} failed with VK_{code:?}")]
    Vulkan { call: &'static str, code: ash::vk::Result },
    #[error("{reader} read {wrong} wrong {unit} in a test pattern of {total}")]
    Garbled { reader: &'static str, wrong: usize, total: usize, unit: &'static str },
}

fn gl_error_name(code: u32) -> String {
    match code {
        gl::INVALID_ENUM => "GL_INVALID_ENUM",
        gl::INVALID_VALUE => "GL_INVALID_VALUE",
        gl::INVALID_OPERATION => "GL_INVALID_OPERATION",
        gl::INVALID_FRAMEBUFFER_OPERATION => "GL_INVALID_FRAMEBUFFER_OPERATION",
        gl::OUT_OF_MEMORY => "GL_OUT_OF_MEMORY",
        _ => return format!("OpenGL error {code:#06x}"),
    }
    .to_owned()
}

impl From<glutin::error::Error> for SharingError {
    fn from(error: glutin::error::Error) -> Self {
        Self::NoContext(error.to_string())
    }
}

impl From<SharingError> for crate::Error {
    fn from(fault: SharingError) -> Self {
        match fault {
            SharingError::Cl(error) => error.into(),
            _ => crate::ErrorKind::Graphics.error(fault.to_string()),
        }
    }
}
