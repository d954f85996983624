//! Gives each of a volume's values a 16-bit code, in rising order.
//!
//! Up to 65,535 different values each get a code of their own, however far apart they are. More are
//! sorted into buckets as floating-point numbers are, and each bucket that has any gets a run of
//! evenly spaced codes. So an outlier takes one code, and the empty range before it none.

use foldhash::{HashMap, HashSet};

/// Programs mark what was not measured with NaN, or with a number like the greatest there is.
const NO_DATA: f64 = 1e30;
/// One more code is left for the voxels with no data.
const MAX_CODES: usize = u16::MAX as usize;
/// A bucket's values share their sign, their exponent and five bits of an `f32`.
const BUCKET_BITS: u32 = 14;
/// Of the codes, these shares go by a bucket's width, by its voxels, and to each alike.
const SHARES: [f64; 3] = [0.5, 0.25, 0.25];

/// What a first pass over the values finds.
pub(super) struct ValueStatistics {
    least: f64,
    most: f64,
    is_whole: bool,
    has_missing: bool,
    /// The distinct values by their bits, until there are more than codes.
    distinct: HashSet<u64>,
    /// Empty where the values' type is so short that each is sure of a code.
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy)]
struct Bucket {
    least: f64,
    most: f64,
    voxels: u32,
}

pub(super) struct Codebook {
    /// Each code's value. If any voxel has no data, its code is 0, with minus infinity.
    pub values: Vec<f64>,
    lookup: Lookup,
}

enum Lookup {
    /// A whole number's code is the number less this.
    Offset(f64),
    Exact(HashMap<u64, u16>),
    Runs(Vec<Run>),
}

/// The codes of one bucket.
#[derive(Clone, Copy, Default)]
struct Run {
    least: f64,
    first: f64,
    codes_per_unit: f64,
}

impl ValueStatistics {
    /// `is_short` says that the values are integers of at most 16 bits.
    pub fn new(is_short: bool) -> Self {
        let (least, most) = (f64::INFINITY, f64::NEG_INFINITY);
        let buckets =
            vec![Bucket { least, most, voxels: 0 }; usize::from(!is_short) << BUCKET_BITS];
        Self {
            least,
            most,
            is_whole: true,
            has_missing: false,
            distinct: HashSet::default(),
            buckets,
        }
    }

    pub fn add(&mut self, values: &[f64]) {
        let mut previous = f64::NAN;
        for &value in values {
            if !has_data(value) {
                self.has_missing = true;
                continue;
            }
            self.least = if value < self.least { value } else { self.least };
            self.most = if value > self.most { value } else { self.most };
            if self.buckets.is_empty() {
                continue;
            }
            let bucket = &mut self.buckets[bucket_of(value)];
            bucket.voxels += 1;
            if value != std::mem::replace(&mut previous, value) {
                bucket.least = if value < bucket.least { value } else { bucket.least };
                bucket.most = if value > bucket.most { value } else { bucket.most };
                self.is_whole &= value == f64::from(value as i32);
                if self.distinct.len() <= MAX_CODES {
                    self.distinct.insert(bits_of(value));
                }
            }
        }
    }

    /// `None` if no voxel has data.
    pub fn codebook(self) -> Option<Codebook> {
        if self.least > self.most {
            return None;
        }
        let mut values = Vec::from_iter(self.has_missing.then_some(f64::NEG_INFINITY));
        let (first, span) = (values.len(), self.most - self.least);
        let lookup = if self.is_whole && first as f64 + span <= MAX_CODES as f64 {
            values.extend((0..=span as u32).map(|step| self.least + f64::from(step)));
            Lookup::Offset(self.least - first as f64)
        } else if self.distinct.len() <= MAX_CODES {
            values.extend(self.distinct.into_iter().map(f64::from_bits));
            values.sort_unstable_by(f64::total_cmp);
            Lookup::Exact(values.iter().map(|value| value.to_bits()).zip(0..=u16::MAX).collect())
        } else {
            Lookup::Runs(runs(&self.buckets, &mut values))
        };
        Some(Codebook { values, lookup })
    }
}

impl Codebook {
    /// `values` must have been in the census.
    pub fn encode(&self, values: &[f64], codes: &mut Vec<u16>) {
        fn each(values: &[f64], codes: &mut Vec<u16>, code_of: impl Fn(f64) -> u16) {
            codes.extend(
                values.iter().map(|&value| if has_data(value) { code_of(value) } else { 0 }),
            );
        }
        match &self.lookup {
            Lookup::Offset(offset) => each(values, codes, |value| (value - offset) as u16),
            Lookup::Exact(table) => each(values, codes, |value| table[&bits_of(value)]),
            Lookup::Runs(runs) => each(values, codes, |value| {
                let Run { least, first, codes_per_unit } = runs[bucket_of(value)];
                (first + (value - least) * codes_per_unit + 0.5) as u16
            }),
        }
    }
}

/// Makes a run for each bucket. Their codes' values are added to `values`.
fn runs(buckets: &[Bucket], values: &mut Vec<f64>) -> Vec<Run> {
    let claims = |bucket: &Bucket| [bucket.most - bucket.least, f64::from(bucket.voxels), 1.0];
    let varied = || buckets.iter().filter(|bucket| bucket.least < bucket.most).map(claims);
    let totals = [0, 1, 2].map(|kind| varied().map(|claims| claims[kind]).sum::<f64>());
    // Each bucket's ends have codes, whatever its share.
    let spare = MAX_CODES - 2 * buckets.iter().filter(|bucket| bucket.voxels > 0).count();
    let run = |bucket @ &Bucket { least, most, voxels }: &Bucket| {
        let first = values.len() as f64;
        if least >= most {
            values.extend((voxels > 0).then_some(least));
            return Run { least, first, codes_per_unit: 0.0 };
        }
        let share: f64 =
            (0..3).map(|kind| SHARES[kind] * claims(bucket)[kind] / totals[kind]).sum();
        let steps = 1 + (share * spare as f64) as u32;
        let codes_per_unit = (f64::from(steps) / (most - least)).min(f64::MAX);
        values.extend((0..steps).map(|step| most.min(least + f64::from(step) / codes_per_unit)));
        values.push(most);
        Run { least, first, codes_per_unit }
    };
    buckets.iter().map(run).collect()
}

fn has_data(value: f64) -> bool {
    value.abs() < NO_DATA
}

/// A value's bits, which are the same for both zeros.
fn bits_of(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

/// A value's bucket. It rises with the value.
fn bucket_of(value: f64) -> usize {
    let bits = (value as f32 + 0.0).to_bits();
    let ordered = if bits >> 31 == 1 { !bits } else { bits | 1 << 31 };
    (ordered >> (32 - BUCKET_BITS)) as usize
}
