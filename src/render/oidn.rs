//! Intel's Open Image Denoise, which is loaded when it is asked for.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use libloading::Library;

use super::Sums;
use crate::error::{ErrorKind, Result};
use crate::math::Size;

const LIBRARY: &str = if cfg!(windows) {
    "OpenImageDenoise.dll"
} else if cfg!(target_os = "macos") {
    "libOpenImageDenoise.2.dylib"
} else {
    "libOpenImageDenoise.so.2"
};
const SEARCH_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

// From `oidn.h`.
const DEVICE_TYPE_CPU: c_int = 1;
const FORMAT_FLOAT3: c_int = 3;

type Handle = *mut c_void;
type Name = *const c_char;

macro_rules! functions {
    ($($field:ident = $name:literal: fn($($parameter:ty),*) $(-> $result:ty)?,)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
            _library: Library,
        }

        impl Functions {
            fn load() -> std::result::Result<Self, libloading::Error> {
                // SAFETY: the library's initialisers ask nothing of the caller, each function has the type
                // that `oidn.h` gives it, and the library lives as long as they do.
                unsafe {
                    let library = Library::new(LIBRARY)?;
                    Ok(Self { $($field: *library.get($name.as_bytes())?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    new_device = "oidnNewDevice": fn(c_int) -> Handle,
    commit_device = "oidnCommitDevice": fn(Handle),
    take_error = "oidnGetDeviceError": fn(Handle, *mut Name) -> c_int,
    release_device = "oidnReleaseDevice": fn(Handle),
    new_filter = "oidnNewFilter": fn(Handle, Name) -> Handle,
    set_image = "oidnSetSharedFilterImage": fn(Handle, Name, *mut f32, c_int, usize, usize, usize, usize, usize),
    set_bool = "oidnSetFilterBool": fn(Handle, Name, bool),
    set_float = "oidnSetFilterFloat": fn(Handle, Name, f32),
    commit_filter = "oidnCommitFilter": fn(Handle),
    execute_filter = "oidnExecuteFilter": fn(Handle),
    release_filter = "oidnReleaseFilter": fn(Handle),
}

/// The library's device on the CPU, which reads the host's memory on every system.
pub(crate) struct Oidn {
    functions: &'static Functions,
    device: Handle,
}

impl Oidn {
    /// The network's output depends on pixels up to this far away.
    pub const MARGIN: u32 = 112;
    /// It pools squares of this side, so tiles must start at multiples of it.
    pub const ALIGNMENT: u32 = 16;

    pub fn new() -> Result<Self> {
        let functions = Functions::load().map_err(|error| {
            ErrorKind::Other.error(format!(
                "`--denoiser oidn` needs Open Image Denoise 2 ({error}). Get it from \
                 https://www.openimagedenoise.org or your system's packages, and put the folder of {LIBRARY} \
                 on {SEARCH_PATH}"
            ))
        })?;
        // The library's threads outlive its devices, so it is never unloaded.
        let functions = Box::leak(Box::new(functions));
        // SAFETY: it has no preconditions, and gives null if it fails.
        let device = unsafe { (functions.new_device)(DEVICE_TYPE_CPU) };
        let oidn = Self { functions, device };
        oidn.check()?;
        // SAFETY: there was no error, so the device is valid.
        unsafe { (oidn.functions.commit_device)(device) };
        oidn.check().map(|()| oidn)
    }

    /// Filters the radiance of a tile that has guides. `exposure` is the factor that the picture is shown
    /// with. The library's own would depend on the tile.
    pub fn denoise(&self, sums: &mut Sums, tile: Size, exposure: f32) -> Result<()> {
        let Sums { accumulators, guides } = sums;
        assert_eq!(guides.len(), tile.pixels());
        let words = accumulators.len() / guides.len();
        let (mut color, mut albedo, mut normal) = (Vec::new(), Vec::new(), Vec::new());
        for (&[red, green, blue, _], own) in accumulators.iter().step_by(words).zip(&*guides) {
            let mean = |sum: [f32; 3]| sum.map(|value| value / own.samples);
            color.push(mean([red, green, blue]));
            albedo.push(mean(own.color).map(|value| value.min(1.0)));
            normal.push(mean(own.normal));
        }
        let [color_at, albedo_at, normal_at] =
            [&mut color, &mut albedo, &mut normal].map(|image| image.as_mut_ptr().cast());
        let images = [
            (c"color", color_at),
            (c"albedo", albedo_at),
            (c"normal", normal_at),
            (c"output", color_at),
        ];

        let (api, width, height) = (self.functions, tile.width as usize, tile.height as usize);
        // SAFETY: the device is valid.
        let filter = unsafe { (api.new_filter)(self.device, c"RT".as_ptr()) };
        self.check()?;
        // SAFETY: the filter is valid, and is released before the images, which each have a pixel of three
        // floats for every one of the tile. The output may be an input.
        unsafe {
            for (name, pixels) in images {
                (api.set_image)(
                    filter,
                    name.as_ptr(),
                    pixels,
                    FORMAT_FLOAT3,
                    width,
                    height,
                    0,
                    0,
                    0,
                );
            }
            (api.set_bool)(filter, c"hdr".as_ptr(), true);
            (api.set_float)(filter, c"inputScale".as_ptr(), exposure);
            (api.commit_filter)(filter);
            (api.execute_filter)(filter);
            (api.release_filter)(filter);
        }
        self.check()?;
        for ((sum, own), color) in accumulators.iter_mut().step_by(words).zip(&*guides).zip(color) {
            sum[..3].copy_from_slice(&color.map(|value| value * own.samples));
        }
        Ok(())
    }

    /// The library keeps the first error since this was last called.
    fn check(&self) -> Result<()> {
        let mut message = ptr::null();
        // SAFETY: the device is valid or null, which asks about its making. A message lasts until the next call.
        let message = unsafe {
            if (self.functions.take_error)(self.device, &raw mut message) == 0 {
                return Ok(());
            }
            if message.is_null() { c"" } else { CStr::from_ptr(message) }
        };
        Err(ErrorKind::Other
            .error(format!("Open Image Denoise has failed: {}", message.to_string_lossy())))
    }
}

impl Drop for Oidn {
    fn drop(&mut self) {
        if !self.device.is_null() {
            // SAFETY: this is the device's only reference.
            unsafe { (self.functions.release_device)(self.device) }
        }
    }
}
