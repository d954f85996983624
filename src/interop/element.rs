//! Tells whether a kernel would misread a Rust type. Drivers compare only sizes, and not even
//! those for a buffer.

/// OpenCL's scalars, each with the Rust types that have its bits.
const SCALARS: [(&str, &[&str]); 6] = [
    ("float", &["f32"]),
    ("double", &["f64"]),
    ("char", &["i8", "u8"]),
    ("short", &["i16", "u16"]),
    ("int", &["i32", "u32"]),
    ("long", &["i64", "u64", "isize", "usize"]),
];

/// It checks scalars, vectors and arrays. Structs are the program's own business, and bytes can be
/// anything.
pub(super) fn is_misread(rust: &str, opencl: &str) -> bool {
    let scalar = rust.trim_start_matches('[').split(';').next().unwrap_or_default();
    let vector = opencl.trim_end_matches(['*', ' ']);
    let base = vector.trim_end_matches(char::is_numeric).trim_start_matches('u');
    let given = SCALARS.iter().find(|(_, names)| names.contains(&scalar)).filter(|_| rust != "u8");
    let wanted = SCALARS.iter().find(|(name, _)| *name == base);
    // Three elements take the room of four.
    let is_packed = vector.ends_with('3') && rust.ends_with("; 3]");
    given.zip(wanted).is_some_and(|(given, wanted)| given != wanted || is_packed)
}

#[cfg(test)]
mod tests {
    use std::any::type_name;

    use super::is_misread;

    #[test]
    fn numbers_of_another_kind_are_misread_and_nothing_else_is() {
        for (rust, opencl, expected) in [
            (type_name::<i32>(), "float", true),
            (type_name::<f64>(), "float*", true),
            (type_name::<[f32; 3]>(), "float3*", true),
            (type_name::<[[u16; 2]; 2]>(), "uint*", true),
            (type_name::<i32>(), "uint", false),
            (type_name::<[f32; 4]>(), "float3*", false),
            (type_name::<[f32; 3]>(), "float*", false),
            (type_name::<u8>(), "float4*", false),
            (type_name::<f32>(), "Vertex*", false),
            (type_name::<std::num::Wrapping<u32>>(), "float", false),
        ] {
            assert_eq!(is_misread(rust, opencl), expected, "{rust} as {opencl}");
        }
    }
}
