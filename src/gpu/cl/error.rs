//! What can go wrong in OpenCL, in words that say what to do.

use cl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, error_text,
};

use crate::error::ErrorKind;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

const DRIVERS: &str = "install your GPU's OpenCL driver (on Debian or Ubuntu: nvidia-opencl-icd, \
    intel-opencl-icd or mesa-opencl-icd), or PoCL to render on the CPU (pocl-opencl-icd)";

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(
        "the OpenCL library is missing: install its loader (ocl-icd-libopencl1), then {DRIVERS}"
    )]
    NoLibrary,
    #[error("there is no OpenCL device that can render: {DRIVERS}")]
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
    #[error("{0}")]
    Unsupported(&'static str),
    #[error("{0}")]
    TooLarge(String),
}

impl Error {
    pub fn is_lack_of_memory(&self) -> bool {
        matches!(self, Self::Call { code, .. } if LACKS_OF_MEMORY.contains(code))
    }
}

const LACKS_OF_MEMORY: [i32; 3] =
    [CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_INVALID_BUFFER_SIZE];

fn status_name(code: i32) -> &'static str {
    match error_text(code) {
        "UNKNOWN_ERROR" => "a status that OpenCL does not define",
        name => name,
    }
}

fn remedy(code: i32) -> &'static str {
    if LACKS_OF_MEMORY.contains(&code) {
        "; memory is short, so try a smaller size or scene"
    } else {
        ""
    }
}

impl From<Error> for crate::Error {
    fn from(error: Error) -> Self {
        let kind =
            if error.is_lack_of_memory() { ErrorKind::OutOfMemory } else { ErrorKind::Device };
        kind.error(error.to_string())
    }
}
