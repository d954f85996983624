//! NRRD, as <https://teem.sourceforge.net/nrrd/format.html> describes it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use nalgebra::Matrix3;

use super::Header;
use super::voxels::{Encoding, Scalar, Storage};
use crate::import::data_format::Reason;
use crate::math::Vec3;

const MAX_HEADER_BYTES: usize = 1 << 20;
/// The `kinds` of axis that lie in space, and those that list whole volumes. Any other holds the parts
/// of one value, such as a colour.
const SPATIAL_KINDS: [&str; 4] = ["domain", "space", "???", "none"];
const SERIES_KINDS: [&str; 3] = ["time", "list", "vector"];
const TIME_UNITS: [&str; 7] = ["s", "sec", "second", "seconds", "ms", "msec", "min"];

/// The header's fields, by their names, in lower case and with no spaces.
struct Fields(HashMap<String, String>);

/// The file that a detached header names.
pub(in crate::import) fn data_file(bytes: &[u8]) -> Result<Option<String>, Reason> {
    match Fields::split_off(bytes)?.0.get("data file") {
        Some(name) if name.starts_with("LIST") || name.contains('%') && name.contains(' ') => {
            Err("its voxels are in a series of files; save them as one".to_owned())
        }
        name => Ok(name.map(str::to_owned)),
    }
}

/// Whether the file's `space` has +Y out of the patient's face. Reading the file reports any fault.
pub(in crate::import) fn faces_y(path: &Path) -> bool {
    let mut start = Vec::new();
    path.is_file()
        && File::open(path)
            .and_then(|file| file.take(MAX_HEADER_BYTES as u64).read_to_end(&mut start))
            .is_ok()
        && Fields::split_off(&start).is_ok_and(|(fields, _)| fields.is_space(&["ras", "las"]))
}

pub(super) fn header<'a>(bytes: &'a [u8], data: Option<&'a [u8]>) -> Result<Header<'a>, Reason> {
    let (fields, attached) = Fields::split_off(bytes)?;
    let (sizes, axes @ [x, y, z]) = fields.axes()?;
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
        repeats: [0..x, x + 1..y, y + 1..z, z + 1..sizes.len()]
            .map(|others| sizes[others].iter().copied().fold(1, usize::saturating_mul)),
    };
    storage.skip = match fields.number::<isize>("byte skip")?.unwrap_or(0) {
        -1 if encoding != Encoding::Text => storage.skip_to_end()?,
        skip => skip.try_into().map_err(|_| fields.fault("byte skip"))?,
    };
    let (origin, basis) = fields.placement(axes, storage.size)?;
    Ok(Header { storage, origin, basis, scaling: [1.0, 0.0] })
}

impl Fields {
    /// Parses the header, and returns what follows it.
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
            let (name, value) = match line.split_once(':')? {
                // `:=` marks a key of the user's own, but pynrrd writes this field so, and obeys it.
                (name @ "byte skip", value) => (name, value.trim_start_matches('=')),
                (_, value) if value.starts_with('=') => return None,
                field => field,
            };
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

    /// The vectors in a field. Each is like `(1,0,0)`, or is `none`.
    fn vectors(&self, name: &str) -> Result<Vec<Option<Vec3>>, Reason> {
        let text = self.get(name).unwrap_or_default().to_lowercase().replace("none", "()");
        let vector = |text: &str| {
            let parts = text.split([' ', '\t', '(', ',']).filter(|part| !part.is_empty());
            match parts.map(str::parse).collect::<Result<Vec<_>, _>>().as_deref() {
                // A fourth part is time.
                Ok([] | [0.0, 0.0, 0.0, _]) => Ok(None),
                Ok(&[x, y, z] | &[x, y, z, _]) => {
                    Ok(Some(Vec3::new(x, y, z)).filter(|own| !own.sum().is_nan()))
                }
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
        let (kinds, directions) = (self.words("kinds"), self.vectors("space directions")?);
        let kind = |axis: usize| kinds.get(axis).map_or("none", String::as_str);
        let mut spatial = Vec::new();
        for (axis, &size) in sizes.iter().enumerate() {
            let is_series = SERIES_KINDS.contains(&kind(axis));
            if !is_series && !SPATIAL_KINDS.contains(&kind(axis)) {
                if size > 1 {
                    return Err(format!("it has {size} numbers for each voxel, and not one"));
                }
            } else if directions.get(axis).map_or(!is_series || sizes.len() == 3, Option::is_some) {
                spatial.push(axis);
            }
        }
        // A header with neither field may still give the time away. Else it is the last axis.
        let [units, labels, spacings] =
            ["units", "labels", "spacings"].map(|name| self.words(name));
        let is_among = |words: &[String], axis: usize, wanted: &[&str]| {
            words.get(axis).is_some_and(|word| wanted.contains(&word.as_str()))
        };
        let hints: [&dyn Fn(usize) -> bool; 4] = [
            &|axis| is_among(&units, axis, &TIME_UNITS) || is_among(&labels, axis, &["t", "time"]),
            &|axis| is_among(&kinds, axis, &["???", "none"]),
            &|axis| is_among(&spacings, axis, &["nan"]),
            &|axis| axis == 0 && sizes[0] == 1,
        ];
        for is_time in hints {
            if spatial.iter().filter(|&&axis| !is_time(axis)).count() >= 3 {
                spatial.retain(|&axis| !is_time(axis));
            }
        }
        match spatial.first_chunk() {
            Some(&axes) => Ok((sizes, axes)),
            None => Err(format!("it has {} dimensions, and a volume has 3", spatial.len())),
        }
    }

    /// The words in a field, in lower case. Each may be in quotes.
    fn words(&self, name: &str) -> Vec<String> {
        shlex::split(&self.get(name).unwrap_or_default().to_lowercase()).unwrap_or_default()
    }

    /// Whether its `space` is one of these, which are given by their initials.
    fn is_space(&self, spaces: &[&str]) -> bool {
        let name = self.get("space").unwrap_or_default().to_lowercase();
        let initials: String = match name.contains('-') {
            true => name.split('-').flat_map(|word| word.chars().next()).collect(),
            false => name,
        };
        spaces.contains(&initials.trim_end_matches('t'))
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
            "bzip2" | "bz2" => Ok(Encoding::Bzip2),
            "ascii" | "text" | "txt" => Ok(Encoding::Text),
            other => Err(format!("its encoding is {other}; save it as raw, gzip, bzip2 or text")),
        }
    }

    /// The volume's origin and axes, in millimetres and right-handed.
    fn placement(
        &self,
        axes: [usize; 3],
        size: [usize; 3],
    ) -> Result<(Vec3, Matrix3<f64>), Reason> {
        let scales = |name: &str, places: [usize; 3]| {
            let units = self.words(name);
            Matrix3::from_diagonal(
                &places.map(|at| units.get(at).map_or(1.0, |unit| millimetres(unit))).into(),
            )
        };
        let (space_scales, directions) =
            (scales("space units", [0, 1, 2]), self.vectors("space directions")?);
        let origin =
            self.vectors("space origin")?.pop().flatten().map(|origin| space_scales * origin);
        let (usual_origin, basis) = if directions.is_empty() {
            let ([firsts, spacings], mut own) = (self.samples(axes, size)?, scales("units", axes));
            if self.get("units").is_none() {
                own = space_scales;
            }
            (own * firsts, own * Matrix3::from_diagonal(&spacings))
        } else {
            let [Some(x), Some(y), Some(z)] = axes.map(|axis| *directions.get(axis)?) else {
                return Err(self.fault("space directions"));
            };
            (Vec3::zeros(), space_scales * Matrix3::from_columns(&[x, y, z]))
        };
        // Left-anterior-superior and 3D-left-handed would show as mirror images.
        let right = if self.is_space(&["las", "3lh"]) { -1.0 } else { 1.0 };
        let to_world = Matrix3::from_diagonal(&Vec3::new(right, 1.0, 1.0));
        Ok((to_world * origin.unwrap_or(usual_origin), to_world * basis))
    }

    /// Along each axis, the first sample's place and the step to the next.
    fn samples(&self, axes: [usize; 3], size: [usize; 3]) -> Result<[Vec3; 2], Reason> {
        let [mins, maxs, spacings] =
            ["axis mins", "axis maxs", "spacings"].map(|name| self.numbers::<f64>(name));
        let (given, centers) =
            ([mins?, maxs?, spacings?], [self.words("centers"), self.words("centerings")].concat());
        let along = |place: usize| {
            let [min, max, spacing] = given
                .each_ref()
                .map(|all| all.get(axes[place]).copied().filter(|part| !part.is_nan()));
            // The ends are the outermost samples of nodes, and half a step beyond those of cells.
            let inset =
                if centers.get(axes[place]).is_some_and(|own| own == "node") { 0.0 } else { 0.5 };
            let steps = size[place] as f64 - 1.0 + 2.0 * inset;
            let spanned =
                min.zip(max).map(|(min, max)| (max - min) / steps).filter(|step| step.is_normal());
            let spacing = spacing.or(spanned).unwrap_or(1.0);
            let min = min.or(max.map(|max| max - steps * spacing));
            [min.map_or(0.0, |min| min + inset * spacing), spacing]
        };
        Ok([0, 1].map(|part| Vec3::from_fn(|place, _| along(place)[part])))
    }
}

/// A unit that is no length, such as `pixel`, leaves the numbers as they are.
fn millimetres(unit: &str) -> f64 {
    match unit.trim_end_matches('s').replace("metre", "meter").as_str() {
        "km" | "kilometer" => 1e6,
        "m" | "meter" => 1e3,
        "ft" | "foot" | "feet" => 304.8,
        "in" | "inch" | "inche" => 25.4,
        "cm" | "centimeter" => 10.0,
        "um" | "\u{b5}m" | "\u{3bc}m" | "\u{fffd}m" | "\\u00b5m" | "micron" | "micrometer" => 1e-3,
        "nm" | "nanometer" => 1e-6,
        "\u{e5}" | "angstrom" => 1e-7,
        _ => 1.0,
    }
}
