//! The typed attributes of operators.

use std::fmt;

use ndweave_layout::{DType, Device, Dims, Error, Result, Scalar, Storage, Tuple, error};

/// The value of an operator's attribute. See [`invoke`](crate::invoke).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Attr {
    /// Python's `None`.
    None,
    /// A number or a truth value.
    Number(Scalar),
    /// Integers, some of which may be `None` in the bounds of a slice.
    Tuple(Vec<Option<i64>>),
    /// Numbers that may have fractions.
    Numbers(Vec<f64>),
    /// One of an attribute's choices, or the text of any other value.
    Text(String),
    /// A dtype.
    DType(DType),
    /// A device.
    Device(Device),
}

macro_rules! attr_from {
    ($($($source:ty)|+ => $convert:expr;)*) => {$($(
        impl From<$source> for Attr {
            fn from(value: $source) -> Self {
                $convert(value.into())
            }
        }
    )+)*};
}

attr_from! {
    bool | i32 | i64 | usize | f32 | f64 => Attr::Number;
    &str | String => Attr::Text;
    DType => Attr::DType;
    Device => Attr::Device;
}

impl<const N: usize> From<[i64; N]> for Attr {
    fn from(items: [i64; N]) -> Self {
        Self::Tuple(items.map(Some).into())
    }
}

/// Shows the value as Python would.
impl fmt::Display for Attr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("None"),
            Self::Number(Scalar::Bool(value)) => f.write_str(if *value { "True" } else { "False" }),
            Self::Number(value) => value.fmt(f),
            Self::Tuple(items) => {
                let items: Vec<_> = items
                    .iter()
                    .map(|item| item.map_or(Self::None, Self::from))
                    .collect();
                Tuple(&items).fmt(f)
            }
            Self::Numbers(items) => Tuple(items).fmt(f),
            Self::Text(text) => write!(f, "'{text}'"),
            Self::DType(dtype) => write!(f, "'{dtype}'"),
            Self::Device(device) => device.fmt(f),
        }
    }
}

impl Attr {
    /// The value as a symbol's JSON holds it.
    #[doc(hidden)]
    pub fn to_text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::DType(dtype) => dtype.to_string(),
            other => other.to_string(),
        }
    }

    /// Reads `None`, a number or a tuple as Python writes it.
    #[doc(hidden)]
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        if let Some(items) = text
            .strip_prefix(['(', '['])
            .and_then(|rest| rest.strip_suffix([')', ']']))
        {
            let items = items
                .split(',')
                .map(str::trim)
                .filter(|item| !item.is_empty());
            let item = |item: &str| {
                if item == "None" {
                    Some(None)
                } else {
                    item.trim_end_matches('L').parse().ok().map(Some)
                }
            };
            let numbers = || {
                items
                    .clone()
                    .map(|item| item.parse().ok())
                    .collect::<Option<_>>()
                    .map(Self::Numbers)
            };
            return items
                .clone()
                .map(item)
                .collect::<Option<_>>()
                .map(Self::Tuple)
                .or_else(numbers);
        }
        match text {
            "None" | "" => Some(Self::None),
            "True" | "true" | "TRUE" => Some(true.into()),
            "False" | "false" | "FALSE" => Some(false.into()),
            _ => text
                .parse::<i64>()
                .map(Self::from)
                .or_else(|_| text.parse::<u64>().map(|it| Self::Number(it.into())))
                .or_else(|_| text.parse::<f64>().map(Self::from))
                .ok(),
        }
    }
}

/// What sort of value an attribute takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum AttributeKind {
    Bool,
    Int,
    /// An integer that is not negative.
    Count,
    Number,
    /// One number or several.
    Numbers,
    /// One integer or several.
    Ints,
    /// One count or several.
    Shape,
    /// Integers, each of which may be `None`.
    Bounds,
    DType,
    Device,
    /// Any text.
    Text,
    Choice(&'static [&'static str]),
}

impl fmt::Display for AttributeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bool => "True or False",
            Self::Int => "an integer",
            Self::Count => "an integer that is not negative",
            Self::Number => "a number",
            Self::Numbers => "a tuple of numbers",
            Self::Ints => "an integer or a tuple of integers",
            Self::Shape => "a tuple of integers that are not negative",
            Self::Bounds => "a tuple of integers and Nones",
            Self::DType => "a dtype such as 'float32'",
            Self::Device => "a context such as cpu(0)",
            Self::Text => "a string",
            Self::Choice(choices) => return write!(f, "one of '{}'", choices.join("', '")),
        })
    }
}

/// The declaration of an attribute.
pub struct Attribute {
    /// Its keyword.
    pub name: &'static str,
    /// What it takes.
    pub kind: AttributeKind,
    /// Whether `None` is a value of its own. Otherwise `None` stands for the default.
    pub nullable: bool,
    /// `None` if the attribute must be given.
    pub default: Option<Attr>,
}

impl Attribute {
    pub(crate) fn read<T: FromAttr>(&self, given: Option<&Attr>) -> Result<T> {
        let Self { name, kind, .. } = self;
        let given = given.filter(|&given| self.nullable || *given != Attr::None);
        let value = given
            .or(self.default.as_ref())
            .ok_or_else(|| error!(Argument, "`{name}` is missing; give {kind}"))?;
        let from_text = || {
            if let Attr::Text(text) = value {
                T::from_attr(&Attr::parse(text)?)
            } else {
                None
            }
        };
        T::from_attr(value)
            .or_else(from_text)
            .ok_or_else(|| self.refusal(value))
    }

    /// The error for a value that the attribute cannot take.
    pub fn refusal(&self, value: impl fmt::Display) -> Error {
        error!(Value, "`{}` must be {}, not {value}", self.name, self.kind)
    }
}

/// The Rust type of an attribute.
pub(crate) trait FromAttr: Sized {
    const KIND: AttributeKind;
    const NULLABLE: bool = false;

    fn from_attr(value: &Attr) -> Option<Self>;
}

impl<T: FromAttr> FromAttr for Option<T> {
    const KIND: AttributeKind = T::KIND;
    const NULLABLE: bool = true;

    fn from_attr(value: &Attr) -> Option<Self> {
        if *value == Attr::None {
            Some(None)
        } else {
            T::from_attr(value).map(Some)
        }
    }
}

fn integer(value: &Attr) -> Option<i64> {
    let whole = Scalar::from_attr(value).filter(|number| number.to_f64().fract() == 0.0)?;
    whole.to_i128().try_into().ok()
}

fn bounds(value: &Attr) -> Option<Dims<Option<i64>>> {
    match value {
        Attr::Tuple(items) => Some(Dims::from_slice(items)),
        _ => Some(Dims::from_slice(&[Some(integer(value)?)])),
    }
}

fn integers<T: TryFrom<i64>>(value: &Attr) -> Option<Dims<T>> {
    bounds(value)?
        .into_iter()
        .map(|item| item?.try_into().ok())
        .collect()
}

macro_rules! attribute_types {
    ($($type:ty: $kind:ident, |$value:ident| $convert:expr;)*) => {$(
        impl FromAttr for $type {
            const KIND: AttributeKind = AttributeKind::$kind;

            fn from_attr($value: &Attr) -> Option<Self> {
                $convert
            }
        }
    )*};
}

attribute_types! {
    Scalar: Number, |value| if let Attr::Number(number) = value { Some(*number) } else { None };
    f64: Number, |value| Scalar::from_attr(value).map(Scalar::to_f64);
    bool: Bool, |value| integer(value).filter(|flag| matches!(flag, 0 | 1)).map(|flag| flag == 1);
    i64: Int, |value| integer(value);
    isize: Int, |value| integer(value)?.try_into().ok();
    usize: Count, |value| integer(value)?.try_into().ok();
    Vec<f64>: Numbers, |value| match value {
        Attr::Numbers(items) => Some(items.clone()),
        Attr::Tuple(items) => items.iter().map(|item| item.map(|item| item as f64)).collect(),
        _ => Some(vec![f64::from_attr(value)?]),
    };
    Dims<isize>: Ints, |value| integers(value);
    Dims<usize>: Shape, |value| integers(value);
    Dims<Option<i64>>: Bounds, |value| bounds(value);
    String: Text, |value| Some(value.to_text());
    DType: DType, |value| match value {
        Attr::DType(dtype) => dtype.in_mxnet().ok(),
        Attr::Text(name) => name.parse().and_then(DType::in_mxnet).ok(),
        _ => None,
    };
    Device: Device, |value| match value {
        Attr::Device(device) => Some(*device),
        Attr::Text(name) => name.parse().ok(),
        _ => None,
    };
}

/// All the attributes of an operator, as a struct.
pub(crate) trait Attributes: Sized + 'static {
    fn declare() -> Vec<Attribute>;

    /// `given` has a place for each declared attribute.
    fn read(declared: &[Attribute], given: &[Option<Attr>]) -> Result<Self>;
}

impl Attributes for () {
    fn declare() -> Vec<Attribute> {
        Vec::new()
    }

    fn read(_: &[Attribute], _: &[Option<Attr>]) -> Result<Self> {
        Ok(())
    }
}

/// Declares structs of attributes, in MXNet's positional order, with their defaults as MXNet's text.
macro_rules! attributes {
    ($($(#[$derive:meta])* $visibility:vis $name:ident { $($field:ident $(as $keyword:literal)?: $type:ty $(= $default:literal)?),* $(,)? })*) => {$(
        $(#[$derive])*
        $visibility struct $name { $($field: $type),* }

        impl $crate::attribute::Attributes for $name {
            fn declare() -> Vec<$crate::Attribute> {
                vec![$($crate::attribute::declare::<$type>(&[$($keyword,)? stringify!($field)], &[$($default)?])),*]
            }

            fn read(declared: &[$crate::Attribute], given: &[Option<$crate::Attr>]) -> ndweave_layout::Result<Self> {
                let [$($field),*] = std::array::from_fn(|at| at);
                Ok(Self { $($field: declared[$field].read(given[$field].as_ref())?),* })
            }
        }
    )*};
}

/// The macro passes its optional parts as slices: the first of `names` is the keyword, and
/// `default` has at most one item.
pub(crate) fn declare<T: FromAttr>(names: &[&'static str], default: &[&str]) -> Attribute {
    let default = default
        .first()
        .map(|&text| Attr::parse(text).unwrap_or_else(|| text.into()));
    Attribute {
        name: names[0],
        kind: T::KIND,
        nullable: T::NULLABLE,
        default,
    }
}

impl FromAttr for Storage {
    const KIND: AttributeKind =
        AttributeKind::Choice(&[Self::Csr.name(), Self::Dense.name(), Self::RowSparse.name()]);

    fn from_attr(value: &Attr) -> Option<Self> {
        let Attr::Text(text) = value else { return None };
        text.parse().ok()
    }
}

/// Declares an enum that an attribute chooses from by name.
macro_rules! choices {
    ($($visibility:vis $name:ident { $($variant:ident = $text:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        $visibility enum $name { $($variant),* }

        impl $crate::attribute::FromAttr for $name {
            const KIND: $crate::AttributeKind = $crate::AttributeKind::Choice(&[$($text),*]);

            fn from_attr(value: &$crate::Attr) -> Option<Self> {
                let $crate::Attr::Text(text) = value else { return None };
                match text.as_str() { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    )*};
}

pub(crate) use {attributes, choices};
