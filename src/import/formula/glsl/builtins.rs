//! GLSL's functions on scalars, vectors and pictures, by their definitions in its specification.

use super::Translator;
use super::types::{Scalar, Type};
use super::value::Value;

/// Each function's name, its signature, and its result in terms of `a`, `b` and `c`, which
/// statements may come before. The first that fits is taken.
///
/// In a signature, `f`, `i`, `u` and `b` are scalars or vectors of `float`, `int`, `uint` and
/// `bool`, all of one size. `n` is of any number. A capital may be a scalar instead, which is
/// repeated. A digit is a vector of so many floats, `j` an `ivec2`, `k` an `int`, `@` a `uint`, `?` a `bool`, and
/// `s` a `sampler2D`. The result follows the `>`, and `#` stands for its size.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &str, &str)] = &[
    ("radians", "f>f", "a * (M_PI_F / 180.0f)"),
    ("degrees", "f>f", "a * (180.0f / M_PI_F)"),
    ("sin", "f>f", "$quick(sin)(a)"),
    ("cos", "f>f", "$quick(cos)(a)"),
    ("tan", "f>f", "$quick(tan)(a)"),
    // Rounding often takes a cosine just past 1.
    ("asin", "f>f", "asin(clamp(a, -1.0f, 1.0f))"),
    ("acos", "f>f", "acos(clamp(a, -1.0f, 1.0f))"),
    ("atan", "f>f", "atan(a)"),
    ("atan", "ff>f", "atan2(a, b)"),
    ("sinh", "f>f", "sinh(a)"),
    ("cosh", "f>f", "cosh(a)"),
    ("tanh", "f>f", "tanh(a)"),
    ("asinh", "f>f", "asinh(a)"),
    ("acosh", "f>f", "acosh(a)"),
    ("atanh", "f>f", "atanh(a)"),
    // GLSL leaves a negative base undefined. Shaders count on whole powers of one, and on no NaN.
    ("pow", "ff>f", "T power = $quick(exp2)(b * $quick(log2)(fabs(a))); \
        power = select(power, copysign(power, a), b - 2.0f * floor(0.5f * b) == 1.0f); \
        select(select(power, a * a, b == 2.0f), (T)(1.0f), b == 0.0f)"),
    ("exp", "f>f", "$quick(exp)(a)"),
    ("log", "f>f", "$quick(log)(a)"),
    ("exp2", "f>f", "$quick(exp2)(a)"),
    ("log2", "f>f", "$quick(log2)(a)"),
    ("sqrt", "f>f", "$quick(sqrt)(a)"),
    ("inversesqrt", "f>f", "$quick(rsqrt)(a)"),
    ("abs", "i>i", "as_int#(abs(a))"),
    ("abs", "f>f", "fabs(a)"),
    ("sign", "i>i", "clamp(a, -1, 1)"),
    ("sign", "f>f", "sign(a)"),
    ("floor", "f>f", "floor(a)"),
    ("trunc", "f>f", "trunc(a)"),
    ("round", "f>f", "rint(a)"),
    ("roundEven", "f>f", "rint(a)"),
    ("ceil", "f>f", "ceil(a)"),
    ("fract", "f>f", "a - floor(a)"),
    // Shaders give a period of 0 to an axis that does not repeat.
    ("mod", "fF>f", "select(a - b * floor(a / b), a, b == 0.0f)"),
    ("min", "iI>i", "min(a, b)"),
    ("min", "uU>u", "min(a, b)"),
    ("min", "fF>f", "fmin(a, b)"),
    ("max", "iI>i", "max(a, b)"),
    ("max", "uU>u", "max(a, b)"),
    ("max", "fF>f", "fmax(a, b)"),
    // OpenCL leaves its own `clamp`, `mix` and `smoothstep` undefined where shaders use them.
    ("clamp", "iII>i", "min(max(a, b), c)"),
    ("clamp", "uUU>u", "min(max(a, b), c)"),
    ("clamp", "fFF>f", "fmin(fmax(a, b), c)"),
    ("mix", "ffF>f", "a * (1.0f - c) + b * c"),
    ("mix", "nnb>n", "select(a, b, -c)"),
    ("step", "Ff>f", "select((T)(1.0f), (T)(0.0f), b < a)"),
    ("smoothstep", "FFf>f", "T x = fmin(fmax((c - a) / (b - a), 0.0f), 1.0f); x * x * (3.0f - 2.0f * x)"),
    ("fma", "fff>f", "a * b + c"),
    ("ldexp", "fi>f", "ldexp(a, b)"),
    ("isnan", "f>b", "isnan(a) & 1"),
    ("isinf", "f>b", "isinf(a) & 1"),
    ("floatBitsToInt", "f>i", "as_int#(a)"),
    ("floatBitsToUint", "f>u", "as_uint#(a)"),
    ("intBitsToFloat", "i>f", "as_float#(a)"),
    ("uintBitsToFloat", "u>f", "as_float#(a)"),
    ("bitCount", "u>i", "as_int#(popcount(a))"),
    ("packUnorm2x16", "2>@", "as_uint(convert_ushort2_sat_rte(65535.0f * a))"),
    ("packSnorm2x16", "2>@", "as_uint(convert_short2_sat_rte(32767.0f * fmax(a, -1.0f)))"),
    ("packHalf2x16", "2>@", "uint both; vstore_half2(a, 0, (half*)&both); both"),
    ("unpackUnorm2x16", "@>2", "convert_float2(as_ushort2(a)) / 65535.0f"),
    ("unpackSnorm2x16", "@>2", "fmax(convert_float2(as_short2(a)) / 32767.0f, -1.0f)"),
    ("unpackHalf2x16", "@>2", "vload_half2(0, (const half*)&a)"),

    ("length", "1>1", "fabs(a)"),
    ("length", "f>1", "$quick(sqrt)(dot(a, a))"),
    ("distance", "ff>1", "$quick(sqrt)(dot(a - b, a - b))"),
    ("dot", "ff>1", "dot(a, b)"),
    ("cross", "33>3", "cross(a, b)"),
    ("normalize", "f>f", "a * $quick(rsqrt)(dot(a, a))"),
    ("faceforward", "fff>f", "dot(c, b) < 0.0f ? a : -a"),
    ("reflect", "ff>f", "a - 2.0f * dot(b, a) * b"),
    ("refract", "ff1>f", "float cosine = dot(b, a), k = 1.0f - c * c * (1.0f - cosine * cosine); \
        k < 0.0f ? (T)(0.0f) : c * a - (c * cosine + sqrt(k)) * b"),

    ("lessThan", "nn>b", "(a < b) & 1"),
    ("lessThanEqual", "nn>b", "(a <= b) & 1"),
    ("greaterThan", "nn>b", "(a > b) & 1"),
    ("greaterThanEqual", "nn>b", "(a >= b) & 1"),
    ("equal", "nn>b", "(a == b) & 1"),
    ("equal", "bb>b", "(a == b) & 1"),
    ("notEqual", "nn>b", "(a != b) & 1"),
    ("notEqual", "bb>b", "a ^ b"),
    ("any", "b>?", "any(-a)"),
    ("all", "b>?", "all(-a)"),
    ("not", "b>b", "a ^ 1"),

    // A point in space has no neighbouring pixels to choose a level by, so it reads the finest.
    ("texture", "s2>4", "$bilinear(a, b, 0)"),
    ("texture", "s21>4", "$bilinear(a, b, 0)"),
    ("texture2D", "s2>4", "$bilinear(a, b, 0)"),
    ("texture2D", "s21>4", "$bilinear(a, b, 0)"),
    ("textureGrad", "s222>4", "$bilinear(a, b, 0)"),
    ("textureLod", "s21>4", "$trilinear(a, b, c)"),
    ("texelFetch", "sjk>4", "$texel(a, b, c)"),
    ("textureSize", "sk>j", "$level_size(a, b)"),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|(name, ..)| *name).chain(["matrixCompMult", "transpose", "outerProduct"])
}

impl Translator<'_> {
    /// `None` if no function of this name takes these arguments.
    pub(super) fn builtin(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let mut named = FUNCTIONS.iter().filter(|(own, ..)| *own == name);
        let Some((arguments, result, body)) = named.find_map(|(_, signature, body)| {
            fit(signature, arguments).map(|(arguments, result)| (arguments, result, body))
        }) else {
            return self.matrix_function(name, arguments);
        };
        if let Some(value) = self.hash_function(name, &arguments) {
            return Some(value);
        }
        let (statements, last) = body.rsplit_once("; ").unwrap_or(("", body));
        let count = result.words();
        let last = last.replace('#', &if count == 1 { String::new() } else { count.to_string() });
        let known = folded(name, &arguments);
        let value = self.helper(name, &arguments, result, &format!("{statements}; return {last};"));
        Some(value.with_known([known]))
    }
}

/// The arguments as the signature takes them, and its result.
fn fit(signature: &str, arguments: &[Value]) -> Option<(Vec<Value>, Type)> {
    let (letters, result) = signature.split_once('>').filter(|it| it.0.len() == arguments.len())?;
    let of = |wanted: &'static str| {
        let pairs = letters.chars().zip(arguments);
        pairs.filter(|(letter, _)| wanted.contains(*letter)).filter_map(|(_, it)| it.ty.as_vector())
    };
    let count = of("fiubn").map(|(_, count)| count).max().unwrap_or(1);
    let number = of("n").map(|(scalar, _)| scalar).fold(Scalar::Int, Scalar::max);
    let type_of = |letter: char| match letter.to_ascii_lowercase() {
        'f' => Type::floats(count),
        'i' => Type::Vector(Scalar::Int, count),
        'u' => Type::Vector(Scalar::Uint, count),
        'b' => Type::Vector(Scalar::Bool, count),
        'n' => Type::Vector(number, count),
        'j' => Type::Vector(Scalar::Int, 2),
        'k' => Type::Vector(Scalar::Int, 1),
        '@' => Type::Vector(Scalar::Uint, 1),
        '?' => Type::Vector(Scalar::Bool, 1),
        's' => Type::Sampler,
        digit => Type::floats(digit as usize - '0' as usize),
    };
    let fitted = letters.chars().zip(arguments.iter().cloned()).map(|(letter, argument)| {
        let argument = if letter.is_uppercase() { argument.widened(count) } else { argument };
        argument.converted(&type_of(letter), Default::default()).ok()
    });
    Some((fitted.collect::<Option<_>>()?, type_of(result.chars().next()?)))
}

/// The result for constant scalars, of the functions that may size an array.
fn folded(name: &str, arguments: &[Value]) -> Option<f64> {
    let scalars = arguments.iter().map(|it| it.known.first().filter(|_| it.known.len() == 1));
    Some(match (name, &scalars.collect::<Option<Vec<_>>>()?[..]) {
        ("min", [a, b]) => a.min(**b),
        ("max", [a, b]) => a.max(**b),
        ("floor", [a]) => a.floor(),
        ("ceil", [a]) => a.ceil(),
        ("pow", [a, b]) => super::value::fitted(Scalar::Float, a.powf(**b))?,
        _ => return None,
    })
}
