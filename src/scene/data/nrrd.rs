//! NRRD, as <https://teem.sourceforge.net/nrrd/format.html> describes it.

use std::collections::HashMap;
use std::str::FromStr;

use nalgebra::Matrix3;

use super::Reason;
use super::volume::Header;
use super::voxels::{Encoding, Scalar, Storage};
use crate::scene::model::Vec3;

const MAX_HEADER_BYTES: usize = 1 << 20;

/// By their names, in lower case and with no spaces.
struct Fields(HashMap<String, String>);

/// The file that a detached header names.
pub(in crate::scene) fn data_file(bytes: &[u8]) -> Result<Option<String>, Reason> {
    match Fields::split_off(bytes)?.0.get("data file") {
        Some(name) if name.starts_with("LIST") || name.contains('%') && name.contains(' ') => {
            Err("its voxels are in a series of files; save them as one".to_owned())
        }
        name => Ok(name.map(str::to_owned)),
    }
}

pub(super) fn header<'a>(bytes: &'a [u8], data: Option<&'a [u8]>) -> Result<Header<'a>, Reason> {
    let (fields, attached) = Fields::split_off(bytes)?;
    let (sizes, axes) = fields.axes()?;
    if data.is_none() && attached.is_empty() {
        return Err(
            "it names no `data file`, and no voxels follow a blank line (lines end in LF)".into()
        );
    }
    let (scalar, encoding) = (fields.scalar()?, fields.encoding()?);
    let is_big_endian = match fields.get("endian").map(str::to_lowercase).as_deref() {
        Some("big") => true,
        Some("little") => false,
        _ if scalar.bytes() == 1 || encoding == Encoding::Text => false,
        _ => return Err("it needs `endian: little` or `endian: big`".to_owned()),
    };

    let mut bytes = data.unwrap_or(attached);
    let lines = fields.number("line skip")?.unwrap_or(0);
    let skipped = bytes.split_inclusive(|&byte| byte == b'\n').take(lines).map(<[u8]>::len);
    bytes = &bytes[skipped.sum::<usize>()..];
    let mut storage = Storage {
        bytes,
        encoding,
        skip: 0,
        scalar,
        is_big_endian,
        size: axes.map(|axis| sizes[axis]),
        frames: sizes[axes[2] + 1..].iter().copied().fold(1, usize::saturating_mul),
    };
    storage.skip = match fields.number::<isize>("byte skip")?.unwrap_or(0) {
        -1 if encoding == Encoding::Raw => bytes.len().saturating_sub(storage.total_bytes()),
        skip => skip.try_into().map_err(|_| fields.fault("byte skip"))?,
    };
    let (origin, basis) = fields.placement(axes)?;
    Ok(Header { storage, origin, basis, scaling: [1.0, 0.0] })
}

impl Fields {
    /// With what follows the header.
    fn split_off(bytes: &[u8]) -> Result<(Self, &[u8]), Reason> {
        let start = &bytes[..bytes.len().min(MAX_HEADER_BYTES)];
        let lines = || start.split_inclusive(|&byte| byte == b'\n');
        let length: usize =
            lines().take_while(|line| !line.trim_ascii().is_empty()).map(<[u8]>::len).sum();
        let blank = lines().find(|line| line.trim_ascii().is_empty()).map_or(0, <[u8]>::len);
        let text = encoding_rs::UTF_8.decode(&start[..length]).0;
        if !text.starts_with("NRRD") {
            let fault = if bytes.is_empty() { "is empty" } else { "does not start with `NRRD`" };
            return Err(format!("it {fault}"));
        }
        let field = |line: &str| {
            let (name, value) = line.split_once(':').filter(|(_, rest)| !rest.starts_with('='))?;
            Some((name.to_lowercase().replace(' ', ""), value.trim().to_owned()))
        };
        Ok((Self(text.split(['\n', '\r']).filter_map(field).collect()), &bytes[length + blank..]))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&name.replace(' ', "")).map(String::as_str)
    }

    fn required(&self, name: &str) -> Result<String, Reason> {
        self.get(name).map(str::to_lowercase).ok_or_else(|| format!("its header has no `{name}`"))
    }

    fn fault(&self, name: &str) -> Reason {
        format!("`{name}: {}` is not understood", self.get(name).unwrap_or_default())
    }

    fn numbers<T: FromStr>(&self, name: &str) -> Result<Vec<T>, Reason> {
        let words = self.get(name).unwrap_or_default().split_whitespace();
        words.map(|word| word.parse().map_err(|_| self.fault(name))).collect()
    }

    fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Reason> {
        Ok(self.numbers(name)?.pop())
    }

    /// Each is like `(1,0,0)`, or is `none`.
    fn vectors(&self, name: &str) -> Result<Vec<Option<Vec3>>, Reason> {
        let text = self.get(name).unwrap_or_default().to_lowercase().replace("none", "()");
        let vector = |text: &str| {
            let parts = text.split([' ', '\t', '(', ',']).filter(|part| !part.is_empty());
            match parts.map(str::parse).collect::<Result<Vec<_>, _>>().as_deref() {
                Ok([]) => Ok(None),
                Ok(&[x, y, z]) => Ok(Some(Vec3::new(x, y, z))),
                _ => Err(self.fault(name)),
            }
        };
        text.split_terminator(')').map(vector).collect()
    }

    /// All sizes, and which three of them are of space.
    fn axes(&self) -> Result<(Vec<usize>, [usize; 3]), Reason> {
        self.required("sizes")?;
        let sizes: Vec<usize> = self.numbers("sizes")?;
        if self.number("dimension")?.is_some_and(|count: usize| count != sizes.len()) {
            return Err("its `dimension` is not the number of its `sizes`".to_owned());
        }
        let kinds = self.get("kinds").unwrap_or_default().to_lowercase();
        let is_listed_first = match kinds.split_whitespace().next() {
            Some(kind) if !["domain", "space", "???", "none"].contains(&kind) => true,
            _ => self.vectors("space directions")?.first() == Some(&None),
        };
        let first = usize::from(is_listed_first || sizes.len() > 3 && sizes[0] == 1);
        match sizes.len().saturating_sub(first) {
            count @ ..3 => Err(format!("it has {count} dimensions, and a volume has 3")),
            _ if first == 1 && sizes[0] > 1 => {
                Err(format!("it has {} numbers for each voxel, and not one", sizes[0]))
            }
            _ => Ok((sizes, [first, first + 1, first + 2])),
        }
    }

    fn scalar(&self) -> Result<Scalar, Reason> {
        let name = self.required("type")?;
        let name =
            name.trim_start_matches("signed ").trim_end_matches("_t").replace("unsigned ", "u");
        let (whole, width): (fn(usize) -> Scalar, _) = match name.strip_prefix('u') {
            Some(width) => (Scalar::Unsigned, width),
            None => (Scalar::Signed, &*name),
        };
        Ok(match width {
            "char" | "int8" => whole(1),
            "short" | "short int" | "int16" => whole(2),
            "int" | "int32" => whole(4),
            "longlong" | "long long" | "long long int" | "int64" => whole(8),
            "float" => Scalar::Float(4),
            "double" => Scalar::Float(8),
            _ => return Err(self.fault("type")),
        })
    }

    fn encoding(&self) -> Result<Encoding, Reason> {
        match &*self.required("encoding")? {
            "raw" => Ok(Encoding::Raw),
            "gzip" | "gz" => Ok(Encoding::Gzip),
            "ascii" | "text" | "txt" => Ok(Encoding::Text),
            other => Err(format!("its encoding is {other}; save it as raw, gzip or text")),
        }
    }

    fn placement(&self, axes: [usize; 3]) -> Result<(Vec3, Matrix3<f64>), Reason> {
        let origin = self.vectors("space origin")?.pop().flatten();
        let origin = origin.filter(|origin| !origin.sum().is_nan());
        let directions = self.vectors("space directions")?;
        if !directions.is_empty() {
            let [Some(x), Some(y), Some(z)] = axes.map(|axis| *directions.get(axis)?) else {
                return Err(self.fault("space directions"));
            };
            return Ok((origin.unwrap_or_default(), Matrix3::from_columns(&[x, y, z])));
        }
        let each = |name: &str, usual: f64| {
            let given: Vec<f64> = self.numbers(name)?;
            let own = |axis: usize| given.get(axis).copied().filter(|part| !part.is_nan());
            Ok::<_, Reason>(Vec3::from(axes.map(|axis| own(axis).unwrap_or(usual))))
        };
        let spacings = each("spacings", 1.0)?;
        Ok((origin.unwrap_or(each("axis mins", 0.0)?), Matrix3::from_diagonal(&spacings)))
    }
}
