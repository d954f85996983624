//! Where timed frames go.

use crate::console::log;
use crate::error::{ErrorKind, Result};
use crate::gpu::cl::{Context, Device, Queue};
use crate::interop::{Gl, Link, LinkOptions, Presenter};

pub(super) enum FrameSink {
    Gl(Box<Presenter>, Gl),
    Nowhere(Queue),
}

impl FrameSink {
    /// `device` is for a machine with no OpenGL.
    pub fn open(options: &LinkOptions, device: &Device) -> Result<Self> {
        let gl = Gl::offscreen().map_err(|error| match options.route {
            Some(route) => {
                ErrorKind::Graphics.error(format!("the `{route}` route needs OpenGL, and {error}"))
            }
            None => error,
        });
        match gl.and_then(|gl| Ok((Presenter::new(Link::open(&gl, options)?)?, gl))) {
            Ok((presenter, gl)) => Ok(Self::Gl(Box::new(presenter), gl)),
            Err(error) if options.route.is_some() => Err(error),
            Err(error) => {
                log!("note: frames are not presented, because {error}");
                Ok(Self::Nowhere(Queue::new(&Context::new(device)?)?))
            }
        }
    }

    pub fn queue(&self) -> &Queue {
        match self {
            Self::Gl(presenter, _) => presenter.queue(),
            Self::Nowhere(queue) => queue,
        }
    }

    pub fn route(&self) -> String {
        match self {
            Self::Gl(presenter, _) => presenter.route().to_string(),
            Self::Nowhere(_) => "none".to_owned(),
        }
    }
}
