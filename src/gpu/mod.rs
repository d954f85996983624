//! What it takes to run kernels, with no knowledge of scenes or of OpenGL.

pub(crate) mod batches;
pub(crate) mod cache;
pub(crate) mod cl;
pub(crate) mod layout;
mod lazy_kernel;
mod linker;
mod switch;

pub(crate) use lazy_kernel::LazyKernel;
pub(crate) use linker::ProgramKey;
pub(crate) use switch::Switch;
