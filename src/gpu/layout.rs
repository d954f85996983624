//! Structs, constants and kernel arguments that Rust and the kernels share, each declared once.

use bytemuck::Pod;
use nalgebra::Vector3;

/// A type that a [`device_struct!`] can hold.
pub(crate) trait DeviceType: Pod {
    /// The type's name in OpenCL C.
    const NAME: &str;
    /// The type's length, if it is an array in OpenCL C.
    const LENGTH: Option<usize> = None;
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
    [f32; 3] => "float3",
    [u32; 3] => "uint3",
    [f32; 4] => "float4",
    [u32; 4] => "uint4",
}

/// `float[4 * N]` in a kernel.
impl<const N: usize> DeviceType for [[f32; 4]; N] {
    const NAME: &str = "float";
    const LENGTH: Option<usize> = Some(4 * N);
}

pub(crate) struct DeviceField {
    pub kind: &'static str,
    pub length: Option<usize>,
    pub name: &'static str,
    #[cfg(test)]
    pub offset: usize,
}

pub(crate) trait DeviceStruct: DeviceType {
    const FIELDS: &[DeviceField];

    /// Each member of the kernels' struct, with the field that is packed into its `w` lane, if any.
    fn members() -> impl Iterator<Item = (&'static DeviceField, Option<&'static DeviceField>)> {
        let mut fields = Self::FIELDS.iter();
        std::iter::from_fn(move || {
            let field = fields.next()?;
            Some((field, field.kind.ends_with('3').then(|| fields.next()).flatten()))
        })
    }

    fn typedef() -> String {
        let (mut members, mut accessors) = (String::new(), String::new());
        for (DeviceField { kind, length, name, .. }, lane) in Self::members() {
            let length = length.map_or(String::new(), |length| format!("[{length}]"));
            members += &format!("    {} {name}{length};\n", kind.replace('3', "4"));
            if let Some(lane) = lane {
                let cast = if kind.starts_with(lane.kind) {
                    String::new()
                } else {
                    format!("as_{}", lane.kind)
                };
                accessors += &format!(
                    "#define {}_{}(it) {cast}((it).{name}.w)\n",
                    snake_case(Self::NAME),
                    lane.name
                );
            }
        }
        format!("typedef struct {{\n{members}}} {};\n{accessors}", Self::NAME)
    }
}

/// Declares a struct for Rust and, through [`DeviceStruct::typedef`], for the kernels.
///
/// OpenCL pads a vector of three to four, so the scalar after one is packed into its `w` lane, and a
/// macro names that lane. With `struct SunLight { direction: [f32; 3], versine: f32 }`, a kernel reads
/// `sun.direction.xyz` and `sun_light_versine(sun)`. Padding does not compile, and a test has a
/// device confirm each offset.
macro_rules! device_struct {
    ($(#[$doc:meta])* struct $name:ident { $($(#[$field_doc:meta])* $field:ident: $kind:ty,)* }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        pub(crate) struct $name {
            $($(#[$field_doc])* pub $field: $kind,)*
        }

        impl $crate::gpu::layout::DeviceType for $name {
            const NAME: &str = stringify!($name);
        }

        impl $crate::gpu::layout::DeviceStruct for $name {
            const FIELDS: &[$crate::gpu::layout::DeviceField] = &[$($crate::gpu::layout::DeviceField {
                kind: <$kind as $crate::gpu::layout::DeviceType>::NAME,
                length: <$kind as $crate::gpu::layout::DeviceType>::LENGTH,
                name: stringify!($field),
                #[cfg(test)]
                offset: std::mem::offset_of!($name, $field),
            },)*];
        }
    };
}
pub(crate) use device_struct;

/// Declares an enum for Rust, whose `declaration` gives the kernels a constant for each variant.
macro_rules! device_enum {
    ($(#[$doc:meta])* enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $constant:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            pub fn declaration() -> String {
                $crate::gpu::layout::defines(&[$(($constant, Self::$variant as u32)),*])
            }
        }
    };
}
pub(crate) use device_enum;

/// Declares a run of a kernel's arguments, each with its type in OpenCL C.
///
/// Rust fills the struct by name and iterates over it. For `struct Foo as FOO`, its `declaration`
/// gives a kernel `FOO_PARAMETERS(prefix)`, `FOO_VALUES(prefix)` and `FOO_MEMBERS`.
macro_rules! kernel_arguments {
    ($(#[$doc:meta])* struct $name:ident as $group:ident { $($(#[$field_doc:meta])* $field:ident: $kind:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'a> {
            $($(#[$field_doc])* pub $field: $crate::gpu::cl::Argument<'a>,)*
        }

        impl<'a> $name<'a> {
            pub fn declaration() -> String {
                $crate::gpu::layout::argument_macros(stringify!($group), &[$(($kind, stringify!($field))),*])
            }

            pub fn to_vec(self) -> Vec<$crate::gpu::cl::Argument<'a>> {
                vec![$(self.$field),*]
            }
        }
    };
}
pub(crate) use kernel_arguments;

pub(crate) fn argument_macros(group: &str, arguments: &[(&str, &str)]) -> String {
    let each = |spell: fn(&str, &str) -> String, separator| {
        arguments.iter().map(|(kind, name)| spell(kind, name)).collect::<Vec<_>>().join(separator)
    };
    format!(
        "#define {group}_PARAMETERS(prefix) {}\n#define {group}_VALUES(prefix) {}\n#define {group}_MEMBERS {}\n",
        each(|kind, name| format!("{kind} prefix##{name}"), ", "),
        each(|_, name| format!("prefix##{name}"), ", "),
        each(|kind, name| format!("{} {name};", kind.trim_end_matches(" restrict")), " "),
    )
}

pub(crate) fn float3(xyz: Vector3<f64>) -> [f32; 3] {
    xyz.cast().into()
}

/// A vector with an unused `w` lane.
pub(crate) fn float4(xyz: Vector3<f64>) -> [f32; 4] {
    xyz.push(0.0).cast().into()
}

/// `#define` lines for constants that Rust and the kernels share.
pub(crate) fn defines(constants: &[(&str, u32)]) -> String {
    constants.iter().map(|(name, value)| format!("#define {name} {value}u\n")).collect()
}

pub(crate) fn snake_case(name: &str) -> String {
    let spell = |(at, letter): (usize, char)| {
        [(at > 0 && letter.is_uppercase()).then_some('_'), Some(letter.to_ascii_lowercase())]
    };
    name.char_indices().flat_map(spell).flatten().collect()
}
