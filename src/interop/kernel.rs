//! The program's own kernels, and the queue that runs them.

use std::any::type_name;
use std::ffi::{CString, c_void};

use bytemuck::Pod;
use cl3::error_codes::{CL_INVALID_ARG_SIZE, CL_INVALID_KERNEL_NAME};

use super::element::is_misread;
use super::scope::Token;
use super::views::{View, exact_bytes};
use super::{ClBuffer, ClImage, Link, Queue};
use crate::error::{Error, ErrorKind, Result};
use crate::gpu::cl::{self, Context, Parameter, Takes};

/// A compiled kernel. It can move to any thread.
#[derive(Debug)]
pub struct Kernel {
    kernel: cl::Kernel,
    name: String,
    parameters: Vec<Parameter>,
    required_group: Option<[usize; 3]>,
    context: Context,
}

impl Link {
    /// Compiles OpenCL C 1.2 and finds the kernel of this name. An error holds the compiler's log.
    ///
    /// Its parameters may be values, 2D images and `global` or `constant` pointers. Declare local
    /// memory and samplers inside it.
    ///
    /// # Safety
    /// This is about the kernel, not the sharing. On a CPU device it runs in your process, and
    /// nothing can check what it does. So in every [`Queue::run`] that your program makes of it,
    /// it must stay within the buffers and images that it is given. Unless it tests its own bounds,
    /// do not hand the [`Kernel`] to code that does not know them.
    pub unsafe fn kernel(&self, source: &str, name: &str) -> Result<Kernel> {
        let context = self.queue().0.context();
        let missing =
            || ErrorKind::InvalidInput.error(format!("the source has no kernel named `{name}`"));
        // OpenCL takes a length of 0 to mean a C string.
        let program = context.described_program(&format!("{source}\n"))?;
        let kernel = match program.kernel(&CString::new(name).map_err(|_| missing())?) {
            Err(cl::Error::Call { code: CL_INVALID_KERNEL_NAME, .. }) => return Err(missing()),
            other => other?,
        };
        let kernel = Kernel {
            name: name.to_owned(),
            parameters: kernel.parameters()?,
            required_group: kernel.required_group(context.device())?,
            context: context.clone(),
            kernel,
        };
        match kernel.parameters.iter().find(|parameter| parameter.takes == Takes::Other) {
            Some(other) => Err(kernel.about(other, "is not a value, a buffer or a 2D image")),
            None => Ok(kernel),
        }
    }
}

impl Kernel {
    /// A driver takes any eight bytes for a `cl_mem`, and crashes later.
    fn accept<'a>(&self, parameter: &Parameter, passed: Passed<'a>) -> Result<cl::Argument<'a>> {
        let noun = |takes| match takes {
            Takes::Buffer => "a buffer",
            Takes::Image => "an image",
            Takes::Value | Takes::Other => "a value",
        };
        let (given, element, view, argument) = match passed {
            Passed::Value(bytes, element) => {
                (Takes::Value, element, None, cl::Argument::bytes(bytes))
            }
            Passed::Buffer(view, element) => {
                (Takes::Buffer, element, Some(view), view.memory.argument())
            }
            Passed::Image(view) => (Takes::Image, "", Some(view), view.memory.argument()),
        };
        let complaint = match view {
            _ if given != parameter.takes => {
                &format!("takes {}, and was given {}", noun(parameter.takes), noun(given))
            }
            _ if is_misread(element, &parameter.type_name) => {
                &format!("would misread the `{element}` that it was given")
            }
            Some(view) if view.context != self.context => "was given another link's object",
            Some(view) if view.is_read_only && parameter.is_written => {
                "must be `const` or `read_only` to take an object of `Writer::OpenGl`"
            }
            _ => return Ok(argument),
        };
        Err(self.about(parameter, complaint))
    }

    fn about(&self, Parameter { name, type_name, .. }: &Parameter, complaint: &str) -> Error {
        ErrorKind::InvalidInput
            .error(format!("`{type_name} {name}` of the kernel `{}` {complaint}", self.name))
    }
}

/// What a kernel can be given: a [`ClImage`], a [`ClBuffer`], or plain data such as `f32` and
/// `[u32; 2]`. Numbers must be of the parameter's own kind and size; a struct is taken on trust.
pub trait Argument {
    #[doc(hidden)]
    fn passed(&self, _: Token) -> Passed<'_>;
}

/// An argument, with the name of its Rust type. Public only because a sealed trait names it.
pub enum Passed<'a> {
    Value(&'a [u8], &'static str),
    Buffer(&'a View, &'static str),
    Image(&'a View),
}

impl<T: Pod> Argument for T {
    fn passed(&self, _: Token) -> Passed<'_> {
        Passed::Value(bytemuck::bytes_of(self), type_name::<T>())
    }
}

impl<T> Argument for ClBuffer<T> {
    fn passed(&self, _: Token) -> Passed<'_> {
        Passed::Buffer(&self.view, type_name::<T>())
    }
}

impl Argument for ClImage {
    fn passed(&self, _: Token) -> Passed<'_> {
        Passed::Image(&self.view)
    }
}

impl Queue {
    /// Queues `kernel` for exactly this many work-items, along one to three axes, and does not wait.
    ///
    /// The driver chooses the work-groups, unless the kernel has a `reqd_work_group_size`.
    pub fn run<const AXES: usize>(
        &self,
        kernel: &mut Kernel,
        items: [usize; AXES],
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        const { assert!(1 <= AXES && AXES <= 3, "a kernel runs along one to three axes") };
        self.check_owner(&kernel.context)?;
        let (name, wanted, given) = (&kernel.name, kernel.parameters.len(), arguments.len());
        if given != wanted {
            return Err(ErrorKind::InvalidInput
                .error(format!("the kernel `{name}` takes {wanted} arguments, not {given}")));
        }
        let accepted: Vec<_> = (kernel.parameters.iter().zip(arguments))
            .map(|(parameter, argument)| kernel.accept(parameter, argument.passed(Token::NEW)))
            .collect::<Result<_>>()?;
        for (index, argument) in accepted.iter().enumerate() {
            match kernel.kernel.set(index, argument) {
                Err(cl::Error::Call { code: CL_INVALID_ARG_SIZE, .. }) => {
                    let complaint = "was given a value of another size";
                    return Err(kernel.about(&kernel.parameters[index], complaint));
                }
                other => other?,
            }
        }
        if !items.contains(&0) {
            let group = kernel.required_group.map(|group| std::array::from_fn(|axis| group[axis]));
            kernel.kernel.enqueue(&self.0, items, group).map_err(|error| {
                let groups =
                    group.map_or(String::new(), |group| format!(" in groups of {group:?}"));
                ErrorKind::Device
                    .error(format!("cannot run the kernel `{name}` for {items:?}{groups}: {error}"))
            })?;
        }
        Ok(())
    }

    /// Waits for what is queued, and returns the buffer's contents.
    pub fn read<T: Pod>(&self, buffer: &ClBuffer<T>) -> Result<Vec<T>> {
        self.check_owner(&buffer.view.context)?;
        let mut contents = vec![T::zeroed(); buffer.count()];
        buffer.view.memory.read(&self.0, bytemuck::cast_slice_mut(&mut contents))?;
        Ok(contents)
    }

    /// Waits for what is queued, and replaces every element of the buffer.
    pub fn write<T: Pod>(&self, buffer: &ClBuffer<T>, contents: &[T]) -> Result<()> {
        self.check_owner(&buffer.view.context)?;
        if buffer.view.is_read_only {
            return Err(
                ErrorKind::InvalidInput.error("OpenCL may not write a buffer of `Writer::OpenGl`")
            );
        }
        Ok(buffer.view.memory.write(&self.0, exact_bytes(contents, buffer.count())?)?)
    }

    /// Waits for what is queued.
    pub fn finish(&self) -> Result<()> {
        Ok(self.0.finish()?)
    }

    /// The `cl_command_queue`, for OpenCL calls of your own. It knows its context and device.
    pub fn raw(&self) -> *mut c_void {
        self.0.raw()
    }

    fn check_owner(&self, context: &Context) -> Result<()> {
        let is_ours = context == self.0.context();
        is_ours
            .then_some(())
            .ok_or_else(|| ErrorKind::InvalidInput.error("a queue was given another link's object"))
    }
}
