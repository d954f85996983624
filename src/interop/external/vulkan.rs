//! As much Vulkan as it takes to allocate an image and export its memory.

use std::os::fd::{FromRawFd, OwnedFd};
use std::rc::Rc;
use std::sync::LazyLock;

use ash::khr::external_memory_fd;
use ash::prelude::VkResult;
use ash::vk;

use crate::gpu::cl::Uuid;
use crate::interop::{Result, SharingError};
use crate::math::Size;
use crate::watchdog::{Timeout, watch};

const HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// All that OpenGL may do with a texture, since the layout can depend on it.
fn usage() -> vk::ImageUsageFlags {
    use vk::ImageUsageFlags as Use;
    Use::STORAGE | Use::SAMPLED | Use::COLOR_ATTACHMENT | Use::TRANSFER_SRC | Use::TRANSFER_DST
}

fn call<T>(name: &'static str, make: impl FnOnce() -> VkResult<T>) -> Result<T> {
    watch(name, Timeout::Brief, make).map_err(|code| SharingError::Vulkan { call: name, code })
}

/// The process has one instance, which is never destroyed: that would unload drivers which OpenGL
/// is using.
fn instance() -> Result<&'static ash::Instance> {
    static INSTANCE: LazyLock<Result<(ash::Entry, ash::Instance), String>> = LazyLock::new(|| {
        // SAFETY: this is the system's Vulkan loader, and it stays loaded.
        let entry = unsafe { ash::Entry::load() }.map_err(|_| "Vulkan's loader is missing")?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let request = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the request is complete.
        let instance =
            call("vkCreateInstance", || unsafe { entry.create_instance(&request, None) });
        Ok((entry, instance.map_err(|fault| fault.to_string())?))
    });
    INSTANCE
        .as_ref()
        .map(|(_, instance)| instance)
        .map_err(|why| SharingError::NoVulkan(why.clone()))
}

pub(super) struct Vulkan {
    device: ash::Device,
    exporter: external_memory_fd::Device,
    memory: vk::PhysicalDeviceMemoryProperties,
    needs_dedicated: bool,
}

impl Vulkan {
    /// Opens Vulkan on the device and the driver with these UUIDs.
    pub fn open(uuids: [Uuid; 2]) -> Result<Self> {
        let instance = instance()?;
        // SAFETY: the instance is alive.
        let all =
            call("vkEnumeratePhysicalDevices", || unsafe { instance.enumerate_physical_devices() });
        let physical = all
            .map_err(|fault| SharingError::NoVulkan(fault.to_string()))?
            .into_iter()
            .find(|&physical| uuids_of(instance, physical) == Some(uuids))
            .ok_or_else(|| {
                SharingError::NoVulkan(
                    "Vulkan 1.1 does not have OpenGL's device and driver".to_owned(),
                )
            })?;
        let features = export_features(instance, physical)?;
        if !features.contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE) {
            return Err(SharingError::Lack("Vulkan cannot export an RGBA8 image"));
        }

        // A device must have a queue, though nothing is submitted.
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[0.0])];
        let extensions = [external_memory_fd::NAME.as_ptr()];
        let request = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions);
        // SAFETY: the device is the instance's, and the request is complete.
        let (memory, device) = unsafe {
            let memory = instance.get_physical_device_memory_properties(physical);
            (memory, call("vkCreateDevice", || instance.create_device(physical, &request, None))?)
        };
        Ok(Self {
            exporter: external_memory_fd::Device::new(instance, &device),
            device,
            memory,
            needs_dedicated: features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY),
        })
    }

    /// The first of the `allowed` types that is the device's own memory.
    fn memory_type(&self, allowed: u32) -> Result<u32> {
        let is_local = |kind: &vk::MemoryType| {
            kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
        };
        (0..)
            .zip(self.memory.memory_types_as_slice())
            .find_map(|(index, kind)| {
                (allowed >> index & 1 == 1 && is_local(kind)).then_some(index)
            })
            .ok_or(SharingError::Lack("Vulkan has no device memory for the image"))
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        // SAFETY: each allocation holds the device, so none is left.
        watch("vkDestroyDevice", Timeout::Brief, || unsafe { self.device.destroy_device(None) });
    }
}

fn uuids_of(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Option<[Uuid; 2]> {
    let mut identity = vk::PhysicalDeviceIDProperties::default();
    // SAFETY: the device is the instance's, and is asked only what its version knows.
    unsafe {
        if instance.get_physical_device_properties(physical).api_version < vk::API_VERSION_1_1 {
            return None;
        }
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut identity);
        instance.get_physical_device_properties2(physical, &mut properties);
    }
    Some([identity.device_uuid, identity.driver_uuid])
}

fn export_features(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
) -> Result<vk::ExternalMemoryFeatureFlags> {
    let mut handle = vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(HANDLE);
    let query = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(FORMAT)
        .ty(vk::ImageType::TYPE_2D)
        .tiling(vk::ImageTiling::OPTIMAL)
        .usage(usage())
        .push_next(&mut handle);
    let mut external = vk::ExternalImageFormatProperties::default();
    let mut answer = vk::ImageFormatProperties2::default().push_next(&mut external);
    // SAFETY: the device is the instance's, and of version 1.1.
    call("vkGetPhysicalDeviceImageFormatProperties2", || unsafe {
        instance.get_physical_device_image_format_properties2(physical, &query, &mut answer)
    })?;
    Ok(external.external_memory_properties.external_memory_features)
}

/// An optimally tiled `RGBA8` image, in memory that can be exported.
pub(super) struct Allocation {
    vulkan: Rc<Vulkan>,
    image: vk::Image,
    memory: vk::DeviceMemory,
    pub bytes: u64,
}

impl Allocation {
    /// `size` is within OpenGL's limit, which is the same device's.
    pub fn new(vulkan: &Rc<Vulkan>, Size { width, height }: Size) -> Result<Self> {
        let device = &vulkan.device;
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(HANDLE);
        let request = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(vk::ImageTiling::OPTIMAL)
            .usage(usage())
            .push_next(&mut external);
        // SAFETY: `Vulkan::open` found that the device supports such an image.
        let (image, needs) = unsafe {
            let image = call("vkCreateImage", || device.create_image(&request, None))?;
            (image, device.get_image_memory_requirements(image))
        };
        let memory = vk::DeviceMemory::null();
        let mut own = Self { vulkan: vulkan.clone(), image, memory, bytes: needs.size };

        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(HANDLE);
        let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image);
        let mut request = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(vulkan.memory_type(needs.memory_type_bits)?)
            .push_next(&mut export);
        if own.is_dedicated() {
            request = request.push_next(&mut dedicated);
        }
        // SAFETY: the memory is of the size and type that the image asked for.
        unsafe {
            own.memory = call("vkAllocateMemory", || device.allocate_memory(&request, None))?;
            call("vkBindImageMemory", || device.bind_image_memory(image, own.memory, 0))?;
        }
        Ok(own)
    }

    /// An allocation is dedicated only where the driver insists, since OpenCL has no way to be
    /// told.
    pub fn is_dedicated(&self) -> bool {
        self.vulkan.needs_dedicated
    }

    pub fn export(&self) -> Result<OwnedFd> {
        let request = vk::MemoryGetFdInfoKHR::default().memory(self.memory).handle_type(HANDLE);
        // SAFETY: the memory was allocated for this, and each call returns a new descriptor.
        unsafe {
            let file = call("vkGetMemoryFdKHR", || self.vulkan.exporter.get_memory_fd(&request))?;
            Ok(OwnedFd::from_raw_fd(file))
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: no Vulkan command uses either, and null memory is ignored.
        watch("vkFreeMemory", Timeout::Brief, || unsafe {
            self.vulkan.device.destroy_image(self.image, None);
            self.vulkan.device.free_memory(self.memory, None);
        });
    }
}
