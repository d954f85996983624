//! What a kernel's parameters take, as its compiler reports them.

use cl3::kernel::{self, get_kernel_arg_info, get_kernel_info, get_kernel_work_group_info};

use super::{Device, Kernel, Result, call};

#[derive(Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub type_name: String,
    pub takes: Takes,
    /// Whether the kernel may write through it.
    pub is_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Takes {
    Value,
    Buffer,
    Image,
    /// Local memory, a sampler, or an image that is not 2D.
    Other,
}

impl Kernel {
    /// The kernel's parameters. Its program must be from [`super::Context::described_program`].
    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        let count =
            call("clGetKernelInfo", || get_kernel_info(self.raw(), kernel::CL_KERNEL_NUM_ARGS))?;
        (0..count.to_uint()).map(|index| self.parameter(index)).collect()
    }

    fn parameter(&self, index: u32) -> Result<Parameter> {
        let about =
            |name| call("clGetKernelArgInfo", || get_kernel_arg_info(self.raw(), index, name));
        let type_name = String::from(about(kernel::CL_KERNEL_ARG_TYPE_NAME)?);
        let access = about(kernel::CL_KERNEL_ARG_ACCESS_QUALIFIER)?.to_uint();
        let is_const = about(kernel::CL_KERNEL_ARG_TYPE_QUALIFIER)?.to_ulong()
            & u64::from(kernel::CL_KERNEL_ARG_TYPE_CONST)
            != 0;
        let (takes, is_written) = match about(kernel::CL_KERNEL_ARG_ADDRESS_QUALIFIER)?.to_uint() {
            _ if type_name.contains("image2d_t") => {
                (Takes::Image, access != kernel::CL_KERNEL_ARG_ACCESS_READ_ONLY)
            }
            _ if access != kernel::CL_KERNEL_ARG_ACCESS_NONE || type_name == "sampler_t" => {
                (Takes::Other, false)
            }
            kernel::CL_KERNEL_ARG_ADDRESS_GLOBAL => (Takes::Buffer, !is_const),
            kernel::CL_KERNEL_ARG_ADDRESS_CONSTANT => (Takes::Buffer, false),
            kernel::CL_KERNEL_ARG_ADDRESS_PRIVATE => (Takes::Value, false),
            _ => (Takes::Other, false),
        };
        Ok(Parameter {
            name: about(kernel::CL_KERNEL_ARG_NAME)?.into(),
            type_name,
            takes,
            is_written,
        })
    }

    /// The kernel's `reqd_work_group_size`, if it has one.
    pub fn required_group(&self, device: &Device) -> Result<Option<[usize; 3]>> {
        let sides = call("clGetKernelWorkGroupInfo", || {
            let name = kernel::CL_KERNEL_COMPILE_WORK_GROUP_SIZE;
            get_kernel_work_group_info(self.raw(), device.id(), name)
        })?;
        Ok(sides.to_vec_size().try_into().ok().filter(|sides| *sides != [0; 3]))
    }
}
