//! Structs that Rust and the kernels both read, declared once.

use bytemuck::Pod;
use nalgebra::Vector3;

/// A type with an OpenCL C twin of the same size.
pub(crate) trait DeviceType: Pod {
    const NAME: &str;
}

macro_rules! device_types {
    ($($rust:ty => $name:literal,)*) => {
        $(impl DeviceType for $rust {
            const NAME: &str = $name;
        })*
    };
}

device_types! {
    f32 => "float",
    u32 => "uint",
    [f32; 2] => "float2",
    [u32; 2] => "uint2",
    [f32; 4] => "float4",
    [u32; 4] => "uint4",
}

pub(crate) trait DeviceStruct: DeviceType {
    /// Each field's OpenCL type, name and offset.
    const FIELDS: &[(&str, &str, usize)];

    fn typedef() -> String {
        let fields: String =
            Self::FIELDS.iter().map(|(kind, name, _)| format!("    {kind} {name};\n")).collect();
        format!("typedef struct {{\n{fields}}} {};\n", Self::NAME)
    }
}

/// Declares a struct for Rust and, through [`DeviceStruct::typedef`], for the kernels. Padding
/// does not compile, and `render::tests` has the device confirm each offset.
macro_rules! device_struct {
    ($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        pub(crate) struct $name {
            $($(#[$field_doc])* pub $field: $kind,)*
        }

        impl $crate::layout::DeviceType for $name {
            const NAME: &str = stringify!($name);
        }

        impl $crate::layout::DeviceStruct for $name {
            const FIELDS: &[(&str, &str, usize)] = &[$((
                <$kind as $crate::layout::DeviceType>::NAME,
                stringify!($field),
                std::mem::offset_of!($name, $field),
            ),)*];
        }
    };
}
pub(crate) use device_struct;

pub(crate) fn float4(xyz: Vector3<f64>, w: f64) -> [f32; 4] {
    [xyz.x, xyz.y, xyz.z, w].map(|value| value as f32)
}

/// `#define` lines for constants that Rust and the kernels share.
pub(crate) fn defines(constants: &[(&str, u32)]) -> String {
    constants.iter().map(|(name, value)| format!("#define {name} {value}u\n")).collect()
}

/// The text of a file in `kernels/`, marked so that a compiler's messages name it.
macro_rules! kernel_file {
    ($name:literal) => {
        concat!(
            "#line 1 \"kernels/",
            $name,
            "\"\n",
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name)),
        )
    };
}
pub(crate) use kernel_file;
