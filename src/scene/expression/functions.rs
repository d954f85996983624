//! The functions and the operators that every expression has.

/// How many arguments it takes, and the function of them.
pub(crate) type Function = (usize, fn(&[f64]) -> f64);

pub(crate) const FUNCTIONS: &[(&str, Function)] = &[
    ("sin", (1, |x| x[0].to_radians().sin())),
    ("cos", (1, |x| x[0].to_radians().cos())),
    ("tan", (1, |x| x[0].to_radians().tan())),
    ("asin", (1, |x| x[0].asin().to_degrees())),
    ("acos", (1, |x| x[0].acos().to_degrees())),
    ("atan", (1, |x| x[0].atan().to_degrees())),
    ("atan2", (2, |x| x[0].atan2(x[1]).to_degrees())),
    ("sqrt", (1, |x| x[0].sqrt())),
    ("pow", (2, |x| x[0].powf(x[1]))),
    ("exp", (1, |x| x[0].exp())),
    ("log", (1, |x| x[0].ln())),
    ("abs", (1, |x| x[0].abs())),
    ("floor", (1, |x| x[0].floor())),
    ("ceil", (1, |x| x[0].ceil())),
    ("round", (1, |x| x[0].round())),
    ("min", (2, |x| x[0].min(x[1]))),
    ("max", (2, |x| x[0].max(x[1]))),
    ("clamp", (3, |x| x[0].max(x[1]).min(x[2]))),
    ("mix", (3, |x| x[0] + (x[1] - x[0]) * x[2])),
    ("rand", (1, |x| random(x[0]))),
];

pub(super) const NEGATE: Function = (1, |x| -x[0]);
pub(super) const NOT: Function = (1, |x| (x[0] == 0.0).into());
pub(super) const IS_TRUE: Function = (1, |x| (x[0] != 0.0).into());
/// How tightly a sign or a `!` binds what follows it.
pub(super) const PREFIX_POWER: u8 = 7;

/// Each binary operator, with how tightly it binds its left and its right side. A longer symbol stands before its start.
pub(super) const OPERATORS: [(&str, u8, u8, Function); 12] = [
    ("==", 4, 5, (2, |x| (x[0] == x[1]).into())),
    ("!=", 4, 5, (2, |x| (x[0] != x[1]).into())),
    ("<=", 4, 5, (2, |x| (x[0] <= x[1]).into())),
    (">=", 4, 5, (2, |x| (x[0] >= x[1]).into())),
    ("<", 4, 5, (2, |x| (x[0] < x[1]).into())),
    (">", 4, 5, (2, |x| (x[0] > x[1]).into())),
    ("+", 5, 6, (2, |x| x[0] + x[1])),
    ("-", 5, 6, (2, |x| x[0] - x[1])),
    ("*", 6, 7, (2, |x| x[0] * x[1])),
    ("/", 6, 7, (2, |x| x[0] / x[1])),
    ("%", 6, 7, (2, |x| x[0].rem_euclid(x[1]))),
    ("^", 8, 8, (2, |x| x[0].powf(x[1]))),
];

/// A number in [0, 1) fixed by `seed`: SplitMix64's mixer (Steele, Lea and Flood, 2014).
/// Stored scenes depend on these very values.
pub(crate) fn random(seed: f64) -> f64 {
    // Adding zero turns -0 into +0.
    let mut bits = (seed + 0.0).to_bits().wrapping_add(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}
