//! What can go wrong between OpenCL and the screen.

use super::Route;
use crate::cl;
use crate::size::Size;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Cl(#[from] cl::Error),
    #[error("no display can be opened: {0}")]
    NoDisplay(String),
    #[error(
        "there is no OpenGL 3.3 context ({0}); install your GPU's driver, or Mesa \
         (on Debian or Ubuntu: libgl1 libegl1 libgl1-mesa-dri)"
    )]
    NoContext(String),
    #[error("{call} failed with OpenGL error {code:#06x}")]
    Gl { call: &'static str, code: u32 },
    #[error("cannot show the frame: {0}")]
    Swap(glutin::error::Error),
    #[error("{size} is more than this OpenGL's limit of {limit} pixels a side")]
    TooLarge { size: Size, limit: u32 },
    #[error("{0}")]
    Unsuitable(&'static str),
    #[error("OpenGL read back {wrong} wrong pixels of the {total} that OpenCL wrote")]
    WrongPixels { wrong: usize, total: usize },
    #[error("the `{route}` route does not work here: {cause}")]
    Route { route: Route, cause: Box<Error> },
}

impl From<glutin::error::Error> for Error {
    fn from(error: glutin::error::Error) -> Self {
        Self::NoContext(error.to_string())
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        Self::new(error.to_string())
    }
}
