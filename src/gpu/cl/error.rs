//! What can go wrong in OpenCL, in words that say what to do.

use cl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, error_text,
};

use crate::error::ErrorKind;
use crate::process::suspects;
use crate::progress;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// How to get a driver on this system. `docs/drivers.md` has the same advice.
const DRIVERS: &str = if cfg!(windows) {
    "install the graphics driver from NVIDIA's, AMD's or Intel's own site, which has OpenCL; with no \
     GPU, install Intel's CPU Runtime for OpenCL Applications"
} else if cfg!(target_os = "macos") {
    "macOS has its own OpenCL, but a virtual machine often has no device for it"
} else {
    "install your GPU's OpenCL driver. On Debian or Ubuntu:
  NVIDIA  nvidia-opencl-icd (Debian), or the libnvidia-compute package of your driver (Ubuntu)
  Intel   intel-opencl-icd
  AMD     ROCm's rocm-opencl-runtime; or mesa-opencl-icd from Mesa 23.1 on, with RUSTICL_ENABLE=radeonsi set
  no GPU  pocl-opencl-icd, which renders on the CPU
An Intel or AMD GPU also needs you to be in the group `render`"
};
const LOADER: &str = if cfg!(any(windows, target_os = "macos")) {
    ""
} else {
    "install its loader (ocl-icd-libopencl1), then "
};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("the OpenCL library is missing: {LOADER}{DRIVERS}")]
    NoLibrary,
    #[error(
        "there is no OpenCL device that can render: {DRIVERS}\nA driver that is installed may also fail to load for lack of memory."
    )]
    NoDevice,
    #[error(
        "OpenCL lists no device, as PoCL does when {0}; set XDG_CACHE_HOME to a folder that can be written"
    )]
    NoCache(String),
    #[error("no OpenCL device matches `{wanted}`; these can render:\n{available}")]
    UnknownDevice { wanted: String, available: String },
    #[error("{call} failed with {} ({code}){}", status_name(*code), remedy(*code))]
    Call { call: &'static str, code: i32 },
    #[error("the device's compiler rejected the kernels:\n{log}")]
    Build { log: String },
    #[error("a kernel has not finished")]
    Stalled,
    #[error("{}", crate::progress::INTERRUPTED)]
    Interrupted,
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("{0}")]
    TooLarge(String),
    /// The device has returned what no kernel of ours writes.
    #[error(
        "the device has returned impossible {0}; its driver may be faulty, which `isolume devices --test` would show"
    )]
    Impossible(&'static str),
}

impl Error {
    /// Fails once the user has stopped the work. Only work that has nothing to keep calls this.
    pub fn if_interrupted() -> Result<()> {
        if progress::is_interrupted() { Err(Self::Interrupted) } else { Ok(()) }
    }

    pub fn is_lack_of_memory(&self) -> bool {
        matches!(self, Self::Call { code, .. } if LACKS_OF_MEMORY.contains(code))
    }
}

/// Drivers that allocate at an object's first use report a lack as `CL_OUT_OF_RESOURCES`.
const LACKS_OF_MEMORY: [i32; 4] = [
    CL_OUT_OF_RESOURCES,
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_OUT_OF_HOST_MEMORY,
    CL_INVALID_BUFFER_SIZE,
];

fn status_name(code: i32) -> &'static str {
    match error_text(code) {
        "UNKNOWN_ERROR" => "a status that OpenCL does not define",
        name => name,
    }
}

fn remedy(code: i32) -> &'static str {
    if code == CL_OUT_OF_RESOURCES {
        "; memory may be short, so try a smaller size or scene, or the driver may have reset the GPU"
    } else if LACKS_OF_MEMORY.contains(&code) {
        "; memory is short, so try a smaller size or scene"
    } else {
        ""
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        let kind = match error {
            Error::Interrupted => ErrorKind::Interrupted,
            _ if error.is_lack_of_memory() => ErrorKind::OutOfMemory,
            _ => ErrorKind::Device,
        };
        // A kernel's fault is reported by whichever call next waits for the device.
        let waits = [
            "clWaitForEvents",
            "clFinish",
            "clGetEventInfo",
            "clEnqueueReadBuffer",
            "clEnqueueNDRangeKernel",
        ];
        let has_waited = matches!(error, Error::Call { call, .. } if waits.contains(&call));
        kind.error(error.to_string() + if has_waited { suspects::note() } else { "" })
    }
}
