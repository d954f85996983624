//! Finding and choosing devices.

use std::ffi::{CStr, c_void};
use std::hint::black_box;
use std::sync::Mutex;

use cl3::device::{self, get_device_ids, get_device_info};
use cl3::error_codes::{CL_OUT_OF_HOST_MEMORY, CL_PLATFORM_NOT_FOUND_KHR};
use cl3::platform::{self, get_platform_ids, get_platform_info};
use cl3::types::{cl_device_id, cl_platform_id};

use super::{Error, Result, call};
use crate::console::log;
use crate::process::{memory, pocl_cache};

/// Names a device in the same way to OpenCL, OpenGL and Vulkan.
pub(crate) type Uuid = [u8; 16];

#[derive(Clone, Debug)]
pub(crate) struct Device {
    /// Its place in [`Device::all`], which is what `--device` takes.
    pub index: usize,
    pub name: String,
    pub platform_name: String,
    pub driver: String,
    pub is_gpu: bool,
    pub compute_units: u32,
    pub memory_bytes: u64,
    pub max_buffer_bytes: u64,
    /// Why the device cannot render.
    pub defect: Option<&'static str>,
    pub platform_version: String,
    /// The highest version of OpenCL C that its compiler takes, in the driver's words.
    pub language: String,
    pub extensions: String,
    /// The most work-items that a work-group can have along each axis.
    pub max_group_sides: Vec<usize>,
    pub has_own_memory: bool,
    pub uuid: Option<Uuid>,
    pub is_nvidia: bool,
    /// Whether its kernels can count the lanes of a warp, so that refilling them pays.
    pub counts_lanes: bool,
    /// Whether its driver locks a context for the seconds that it takes to assemble a program, and caches the
    /// result for all contexts.
    pub(super) compiler_locks_context: bool,
    pub(super) lists_gl_sharing: bool,
    // Addresses, so that a device can cross threads. Neither is ever released.
    id: usize,
    platform: usize,
}

impl Device {
    pub fn all() -> Result<Vec<Self>> {
        // Some loaders and drivers initialise themselves without a lock.
        static DISCOVERY: Mutex<()> = Mutex::new(());
        let _alone = DISCOVERY.lock();

        if !cl3::is_opencl_runtime_available() {
            return Err(Error::NoLibrary);
        }
        let platforms = match call("clGetPlatformIDs", get_platform_ids) {
            Err(Error::Call { code: CL_PLATFORM_NOT_FOUND_KHR, .. }) => Vec::new(),
            other => other?,
        };
        let (mut devices, mut lack) = (Vec::new(), None);
        for platform in platforms {
            // One broken driver must not hide the others.
            if let Err(error) = Self::add_from(platform, &mut devices) {
                log!("warning: passing over an OpenCL platform: {error}");
                lack = lack.or(error.is_lack_of_memory().then_some(error));
            }
        }
        if devices.is_empty() {
            return Err(lack
                .or(pocl_cache::fault().map(Error::NoCache))
                .unwrap_or(Error::NoDevice));
        }
        Ok(devices)
    }

    /// The build options for the device's compiler. Apple's refuses two spaces in a row.
    pub fn options(&self, registers: u32) -> String {
        // NVIDIA counts its warnings on stderr.
        const STANDARD: &str =
            "-w -cl-std=CL1.2 -cl-mad-enable -cl-no-signed-zeros -cl-denorms-are-zero";
        match (self.is_nvidia, self.is_gpu) {
            (true, _) => format!("{STANDARD} -D NVIDIA -cl-nv-maxrregcount={registers}"),
            (false, true) => STANDARD.to_owned(),
            (false, false) => format!("{STANDARD} -D CPU"),
        }
    }

    /// All that tells this device and its driver from another, for the key of what is cached.
    pub fn identity(&self) -> String {
        [&self.name, &self.driver, &self.platform_version].map(String::as_str).join("\0")
    }

    /// Whether it is a GPU with memory of its own.
    pub fn is_card(&self) -> bool {
        self.is_gpu && self.has_own_memory
    }

    /// Refuses what could never be one of its buffers. `what` is for the message.
    pub fn check_room(&self, what: &str, bytes: usize) -> Result<()> {
        if bytes as u64 <= self.max_buffer_bytes {
            return Ok(());
        }
        let [needed, limit] = [bytes as u64, self.max_buffer_bytes].map(|bytes| bytes as f64 / 1e6);
        Err(Error::TooLarge(format!(
            "{what} would take {needed:.1} MB, and {} takes at most {limit:.1} MB in one piece",
            self.name
        )))
    }

    /// PoCL takes an object's memory from the host at its first use, and aborts if there is none.
    pub(super) fn check_host_memory(&self, call: &'static str, bytes: usize) -> Result<()> {
        match self.is_gpu || memory::with_capacity::<u8>(bytes).map(black_box).is_ok() {
            true => Ok(()),
            false => Err(Error::Call { call, code: CL_OUT_OF_HOST_MEMORY }),
        }
    }

    /// The device with this number or with this text in its name; with none named, the best.
    #[cfg(test)]
    pub fn choose(wanted: Option<&str>) -> Result<Self> {
        Self::choose_among(Self::all()?, wanted, None)
    }

    /// The device with this number or with this text in its name; with none named, the best. Of equally
    /// good devices it takes `near`.
    pub fn choose_among(
        devices: Vec<Self>,
        wanted: Option<&str>,
        near: Option<Uuid>,
    ) -> Result<Self> {
        let usable: Vec<_> = devices.into_iter().filter(|device| device.defect.is_none()).collect();
        let Some(wanted) = wanted.filter(|_| !usable.is_empty()) else {
            return Self::best(usable.iter(), near).cloned().ok_or(Error::NoDevice);
        };
        let by_number = usable.iter().find(|device| wanted.parse() == Ok(device.index));
        // A lone digit is a device's number, never a piece of its name.
        let is_name = wanted.len() > 1 || wanted.parse::<usize>().is_err();
        let by_name = usable.iter().filter(|device| {
            let names = format!("{} {}", device.name, device.platform_name);
            is_name && names.to_lowercase().contains(&wanted.to_lowercase())
        });
        by_number.or_else(|| Self::best(by_name, near)).cloned().ok_or_else(|| {
            let lines: Vec<_> = usable
                .iter()
                .map(|device| format!("  {}: {}", device.index, device.name))
                .collect();
            Error::UnknownDevice { wanted: wanted.to_owned(), available: lines.join("\n") }
        })
    }

    /// GPUs before CPUs, discrete before integrated, larger before smaller, `near`, then the first.
    fn best<'a>(
        devices: impl DoubleEndedIterator<Item = &'a Self>,
        near: Option<Uuid>,
    ) -> Option<&'a Self> {
        devices.rev().max_by_key(|device| {
            let is_near = near.is_some() && device.uuid == near;
            (device.is_gpu, device.has_own_memory, device.compute_units, is_near)
        })
    }

    fn add_from(platform: cl_platform_id, devices: &mut Vec<Self>) -> Result<()> {
        let about_platform =
            |name| call("clGetPlatformInfo", || get_platform_info(platform, name)).map(text);
        for id in call("clGetDeviceIDs", || get_device_ids(platform, device::CL_DEVICE_TYPE_ALL))? {
            let about = |name| call("clGetDeviceInfo", || get_device_info(id, name));
            let extensions = text(about(device::CL_DEVICE_EXTENSIONS)?);
            let is_nvidia = extensions.contains("cl_nv_compiler_options");
            let uuid = extensions
                .contains("cl_khr_device_uuid")
                .then(|| about(device::CL_DEVICE_UUID_KHR));
            let has = |name| about(name).map(|flag| flag.to_uint() != 0);
            let needs = [
                (device::CL_DEVICE_AVAILABLE, "its driver reports it as unavailable"),
                (device::CL_DEVICE_COMPILER_AVAILABLE, "its driver has no compiler"),
                (device::CL_DEVICE_IMAGE_SUPPORT, "its driver has no images"),
                (device::CL_DEVICE_ENDIAN_LITTLE, "it is big-endian"),
            ];
            let language = text(about(device::CL_DEVICE_OPENCL_C_VERSION)?);
            let is_old =
                ["OpenCL C 1.0", "OpenCL C 1.1"].iter().any(|old| language.starts_with(old));
            let mut defect = is_old.then_some("its driver is older than OpenCL 1.2");
            for (flag, lack) in needs {
                defect = defect.or((!has(flag)?).then_some(lack));
            }
            devices.push(Self {
                index: devices.len(),
                name: text(about(device::CL_DEVICE_NAME)?),
                platform_name: about_platform(platform::CL_PLATFORM_NAME)?,
                driver: text(about(device::CL_DRIVER_VERSION)?),
                // Simulators claim every type at once.
                is_gpu: about(device::CL_DEVICE_TYPE)?.to_ulong()
                    & (device::CL_DEVICE_TYPE_GPU | device::CL_DEVICE_TYPE_CPU)
                    == device::CL_DEVICE_TYPE_GPU,
                compute_units: about(device::CL_DEVICE_MAX_COMPUTE_UNITS)?.to_uint().max(1),
                max_group_sides: about(device::CL_DEVICE_MAX_WORK_ITEM_SIZES)?.to_vec_size(),
                memory_bytes: about(device::CL_DEVICE_GLOBAL_MEM_SIZE)?.to_ulong(),
                max_buffer_bytes: about(device::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.to_ulong(),
                defect,
                platform_version: about_platform(platform::CL_PLATFORM_VERSION)?,
                has_own_memory: !has(device::CL_DEVICE_HOST_UNIFIED_MEMORY)?,
                uuid: uuid.and_then(Result::ok).map(Uuid::from),
                is_nvidia,
                counts_lanes: is_nvidia,
                compiler_locks_context: is_nvidia,
                lists_gl_sharing: extensions.contains("cl_khr_gl_sharing"),
                language,
                extensions,
                id: id.expose_provenance(),
                platform: platform.expose_provenance(),
            });
        }
        Ok(())
    }

    pub(super) fn id(&self) -> cl_device_id {
        std::ptr::with_exposed_provenance_mut(self.id)
    }

    /// An extension's function. The loader need not export it, so the platform is asked.
    pub(super) fn function(&self, name: &CStr) -> Option<*mut c_void> {
        let platform = std::ptr::with_exposed_provenance_mut(self.platform);
        let address = cl3::load_library()
            .as_ref()
            .ok()?
            .clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr());
        address.filter(|address| !address.is_null())
    }

    /// The context property that names the device's platform.
    pub fn platform_property(&self) -> [isize; 2] {
        [cl3::context::CL_CONTEXT_PLATFORM, self.platform as isize]
    }
}

/// A driver's string, up to its first NUL. Wine reports a greater length, and leaves the rest unwritten.
fn text(answer: impl Into<String>) -> String {
    answer.into().split('\0').next().unwrap_or_default().trim().to_owned()
}
