//! GLSL's types, and what they are in OpenCL C.

use std::fmt;
use std::rc::Rc;

/// In the order in which they convert without a constructor, from `Int` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scalar {
    /// An `int` that is 0 or 1, in vectors too.
    Bool,
    Int,
    Uint,
    Float,
}

impl Scalar {
    pub fn converts_to(self, other: Self) -> bool {
        self == other || (Self::Bool < self && self < other)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Uint)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Type {
    #[default]
    Void,
    /// With one component, it is a scalar.
    Vector(Scalar, usize),
    /// Its columns and its rows. In C it is a struct, with the columns in `at`.
    Matrix(usize, usize),
    /// In C it is a struct too, so that it is passed by value.
    Array(Rc<Type>, usize),
    Struct(Rc<Struct>),
    Sampler,
}

#[derive(Debug, PartialEq)]
pub(super) struct Struct {
    pub name: String,
    /// A name that no other struct has.
    pub mangled: String,
    pub members: Vec<(String, Type)>,
    pub words: usize,
}

pub(super) const BOOL: Type = Type::Vector(Scalar::Bool, 1);
pub(super) const INT: Type = Type::Vector(Scalar::Int, 1);
pub(super) const FLOAT: Type = Type::floats(1);

impl Type {
    pub const fn floats(count: usize) -> Self {
        Self::Vector(Scalar::Float, count)
    }

    /// The scalar and the count of a scalar or a vector.
    pub fn as_vector(&self) -> Option<(Scalar, usize)> {
        match *self {
            Self::Vector(scalar, count) => Some((scalar, count)),
            _ => None,
        }
    }

    /// What an index picks from it, and among how many.
    pub fn element(&self) -> Option<(Self, usize)> {
        match *self {
            Self::Vector(scalar, count @ 2..) => Some((Self::Vector(scalar, 1), count)),
            Self::Matrix(columns, rows) => Some((Self::floats(rows), columns)),
            Self::Array(ref element, count) => Some(((**element).clone(), count)),
            _ => None,
        }
    }

    /// What follows a value of this type in C to pick an element that is known.
    pub fn selector(&self, index: usize) -> String {
        if self.as_vector().is_some() { format!(".s{index}") } else { format!(".at[{index}]") }
    }

    pub fn converts_to(&self, other: &Self) -> bool {
        match self.as_vector().zip(other.as_vector()) {
            Some(((from, count), (to, wanted))) => count == wanted && from.converts_to(to),
            None => self == other,
        }
    }

    /// How many numbers it holds.
    pub fn words(&self) -> usize {
        match self {
            Self::Void | Self::Sampler => 1,
            Self::Vector(_, count) => *count,
            Self::Matrix(columns, rows) => columns * rows,
            Self::Array(element, count) => element.words().saturating_mul(*count),
            Self::Struct(own) => own.words,
        }
    }

    /// Whether a zero of it would hold a picture that is none.
    pub fn has_sampler(&self) -> bool {
        match self {
            Self::Array(element, _) => element.has_sampler(),
            _ => *self == Self::Sampler,
        }
    }

    /// A part of a C name, which tells it from every other type.
    pub fn mangled(&self) -> String {
        match self {
            Self::Array(element, count) => format!("array{count}_{}", element.mangled()),
            Self::Struct(own) => own.mangled.clone(),
            _ => self.to_string(),
        }
    }

    pub fn in_c(&self) -> String {
        match self {
            Self::Void => "void".to_owned(),
            Self::Sampler => "global const int4*".to_owned(),
            Self::Vector(scalar, count) => {
                let scalar = ["int", "int", "uint", "float"][*scalar as usize];
                if *count == 1 { scalar.to_owned() } else { format!("{scalar}{count}") }
            }
            _ => format!("${}", self.mangled()),
        }
    }

    pub fn zero(&self) -> String {
        match self {
            Self::Vector(..) => format!("(({})(0))", self.in_c()),
            Self::Sampler => "0".to_owned(),
            _ => format!("(({}){{0}})", self.in_c()),
        }
    }
}

/// As GLSL spells it.
impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => formatter.write_str("void"),
            Self::Sampler => formatter.write_str("sampler2D"),
            Self::Vector(scalar, 1) => {
                formatter.write_str(["bool", "int", "uint", "float"][*scalar as usize])
            }
            Self::Vector(scalar, count) => {
                write!(formatter, "{}vec{count}", ["b", "i", "u", ""][*scalar as usize])
            }
            Self::Matrix(columns, rows) if columns == rows => write!(formatter, "mat{columns}"),
            Self::Matrix(columns, rows) => write!(formatter, "mat{columns}x{rows}"),
            Self::Array(element, count) => write!(formatter, "{element}[{count}]"),
            Self::Struct(own) => formatter.write_str(&own.name),
        }
    }
}
