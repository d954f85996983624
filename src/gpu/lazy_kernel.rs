//! A kernel that many pictures never need, and that is compiled when one first does.

use std::ffi::CStr;
use std::sync::Arc;

use super::ProgramKey;
use super::cl::{self, Context, Kernel, Program};

#[derive(Debug)]
pub(crate) struct LazyKernel {
    key: ProgramKey,
    name: &'static CStr,
    kernel: Option<Kernel>,
}

impl LazyKernel {
    pub fn new(key: ProgramKey, name: &'static CStr) -> Self {
        Self { key, name, kernel: None }
    }

    pub fn get(&mut self, context: &Context) -> cl::Result<&mut Kernel> {
        Ok(match &mut self.kernel {
            Some(kernel) => kernel,
            none => none.insert(context.program(&self.key.link())?.kernel(self.name)?),
        })
    }

    pub fn program(&self) -> Option<Arc<Program>> {
        self.kernel.as_ref().map(Kernel::program)
    }
}
