//! Gets OpenCL's pictures into OpenGL.
//!
//! Drivers claim sharing that they lack, and have sharing that they do not claim. So a
//! [`Presenter`] trusts no extension string: it has a kernel write a pattern, blits it, reads it
//! back through GL, and takes a [`Route`] only if every byte arrived.

#![allow(unsafe_code)]

mod context;
mod error;
mod framebuffer;
mod platform;
mod presenter;
mod texture;

pub(crate) use context::{Gl, GlWindow};
pub(crate) use error::{Error, Result};
pub(crate) use framebuffer::Framebuffer;
pub(crate) use platform::event_loop;
pub(crate) use presenter::Presenter;

use std::fmt;

/// How frames reach OpenGL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Kernels write the texture itself, through `clCreateFromGLTexture`.
    Shared,
    /// Each frame is read into host memory and uploaded.
    Copy,
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Shared => "shared",
            Self::Copy => "copy",
        })
    }
}
