//! Owning wrappers over the part of OpenGL that sharing needs.

mod buffer;
mod context;
mod framebuffer;
#[cfg(feature = "viewer")]
mod overlay;
mod platform;
mod state;
mod surface;
mod window;

pub(super) use buffer::GlBuffer;
pub use context::Gl;
pub(crate) use framebuffer::Framebuffer;
pub use framebuffer::Origin;
#[cfg(feature = "viewer")]
pub(crate) use overlay::Overlay;
pub(crate) use platform::event_loop;
pub(crate) use surface::GlWindow;
pub use window::Window;
