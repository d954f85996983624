//! Where timed frames go.

use crate::cl::{Context, Device, Queue};
use crate::cli::flags::RouteFlag;
use crate::error::{Error, Result};
use crate::interop::{self, Gl, Presenter};

pub(super) enum Outlet {
    Gl(Box<Presenter>, Gl),
    Nowhere(Queue),
}

impl Outlet {
    pub fn open(gl: interop::Result<Gl>, device: &Device, route: RouteFlag) -> Result<Self> {
        let opened = gl.and_then(|gl| Ok((Presenter::open(&gl, device, route.wanted())?, gl)));
        match (opened, route.wanted()) {
            (Ok((mut presenter, gl)), _) => {
                presenter.announce_fallback();
                Ok(Self::Gl(Box::new(presenter), gl))
            }
            (Err(error @ interop::Error::Route { .. }), Some(_)) => Err(error.into()),
            (Err(error), Some(route)) => {
                Err(Error::new(format!("the `{route}` route needs OpenGL, and {error}")))
            }
            (Err(error), None) => {
                eprintln!("note: frames are not presented, because {error}");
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
