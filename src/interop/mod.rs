//! Textures and buffers that both OpenCL and OpenGL use, on any driver. It needs nothing else of
//! the crate.
//!
//! Drivers claim sharing that they lack, and have sharing that they do not claim. So a [`Link`]
//! takes a [`Route`] only once test patterns have come through it, and validates each new object in
//! the same way. Your code is the same on every route.
//!
//! ```
//! use isolume::interop::{Gl, Link, LinkOptions, Writer};
//!
//! const SOURCE: &str = "kernel void fill(write_only image2d_t image, float4 color) {
//!     write_imagef(image, (int2)(get_global_id(0), get_global_id(1)), color);
//! }";
//!
//! let gl = Gl::offscreen()?;
//! let link = Link::open(&gl, &LinkOptions::default())?;
//! // SAFETY: the kernel writes its own pixel, and is run once for each.
//! let mut fill = unsafe { link.kernel(SOURCE, "fill") }?;
//! let mut texture = link.texture([64, 48], Writer::Kernels)?;
//!
//! link.acquire(&mut texture, |queue, image| {
//!     queue.run(&mut fill, [64, 48], &[image, &[1.0f32, 0.0, 0.0, 1.0]])
//! })?;
//! assert_eq!(texture.read()?[0], [255, 0, 0, 255]);
//! # Ok::<(), isolume::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Get a context | [`Window::open`], [`Gl::offscreen`], or [`Gl::from_current`] for your own |
//! | Make objects | [`Link::texture`], [`Link::buffer`], [`Link::private_buffer`], [`Link::kernel`] |
//! | Run kernels on them | [`Link::acquire`] and [`Queue::run`]; several objects go in a tuple or an array |
//! | Do that on another thread | [`Link::lend`] |
//! | Hide the cost of `copy` | [`Link::acquire_overlapped`] |
//! | Draw with them | [`SharedTexture::blit`], or your own OpenGL calls with their [`GlName`]s |
//!
//! The sharing needs no `unsafe`. Code of your own that nothing can check does: kernels, OpenGL
//! calls and a context made elsewhere. The crate's `examples` folder has five whole programs.
//!
//! # When a driver fails
//!
//! - A route that is passed over, or that fails later, is named on stderr with the reason and a
//!   remedy, and in [`Link::refusals`]. After a later failure the link takes `copy` for good. Objects
//!   keep their contents and their GL names, and the call that met the failure succeeds, unless
//!   the driver reports it only after the kernels have run.
//! - A driver call that has not returned after 5 s is named on stderr. A compiler and a CPU device
//!   get 60 s. The environment variable `ISOLUME_PATIENCE` sets other seconds for all.
//! - An error that your own OpenGL calls left behind is returned by the next call here that can stop
//!   with nothing lost. The bindings, pixel-store settings and scissor test that you set stay as they
//!   were, and do not affect these calls.
//!
//! # Mistakes that do not compile
//!
//! An object cannot be used outside its scope:
//!
//! ```compile_fail
//! # use isolume::interop::*;
//! # fn wrong(link: &Link, mut texture: SharedTexture, mut kernel: Kernel) -> Result<(), isolume::Error> {
//! let image = link.acquire(&mut texture, |_, image| Ok(image))?;
//! link.queue().run(&mut kernel, [1, 1], &[image])
//! # }
//! ```
//!
//! Nor can it be used without a scope:
//!
//! ```compile_fail,E0277
//! # use isolume::interop::*;
//! # fn wrong(link: &Link, texture: SharedTexture, mut kernel: Kernel) -> Result<(), isolume::Error> {
//! link.queue().run(&mut kernel, [1, 1], &[&texture])
//! # }
//! ```
//!
//! OpenGL cannot be given it within one:
//!
//! ```compile_fail,E0502
//! # use isolume::interop::*;
//! # fn wrong(link: &Link, mut texture: SharedTexture) -> Result<(), isolume::Error> {
//! link.acquire(&mut texture, |_, _| texture.blit([64, 48], Origin::TopLeft))
//! # }
//! ```
//!
//! A GL name is not an OpenCL object. Its bare number is refused too, when the kernel is run:
//!
//! ```compile_fail,E0277
//! # use isolume::interop::*;
//! # fn wrong(link: &Link, points: SharedBuffer<f32>, mut kernel: Kernel) -> Result<(), isolume::Error> {
//! link.queue().run(&mut kernel, [1], &[&points.gl_name()])
//! # }
//! ```
//!
//! An object stays on its context's thread, and so does a link:
//!
//! ```compile_fail,E0277
//! # fn wrong(points: isolume::interop::SharedBuffer<f32>) {
//! std::thread::spawn(move || points.read());
//! # }
//! ```
//!
//! ```compile_fail,E0277
//! # fn wrong(link: &isolume::interop::Link) {
//! std::thread::scope(|scope| scope.spawn(|| link.route()).join());
//! # }
//! ```

#![allow(unsafe_code)]

mod buffer;
mod connection;
mod element;
mod error;
#[cfg_attr(not(target_os = "linux"), path = "external/elsewhere.rs")]
mod external;
mod handover;
mod kernel;
mod link;
mod loan;
mod object;
mod opengl;
#[cfg(feature = "cli")]
mod presenter;
mod route;
mod scope;
mod staging;
mod storage;
#[cfg(feature = "viewer")]
mod swapchain;
mod texture;
mod validation;
mod views;

pub use buffer::SharedBuffer;
pub use connection::{LinkOptions, Queue};
use error::{Result, SharingError};
pub use kernel::{Argument, Kernel};
pub use link::Link;
pub use loan::{Lease, Loan};
pub use object::{GlName, Writer};
#[cfg(feature = "cli")]
pub(crate) use opengl::Framebuffer;
pub use opengl::{Gl, Origin, Window};
#[cfg(feature = "viewer")]
pub(crate) use opengl::{GlWindow, Overlay, event_loop};
#[cfg(feature = "cli")]
pub(crate) use presenter::Presenter;
pub use route::{Refusal, Route};
pub use scope::Shareable;
#[cfg(feature = "viewer")]
pub(crate) use swapchain::Swapchain;
pub use texture::SharedTexture;
pub use views::{ClBuffer, ClImage};
