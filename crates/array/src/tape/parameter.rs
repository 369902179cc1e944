//! The parameters of an [`Operation`](super::Operation), in a form that any file format can hold.

use ndweave_kernel::{IndexMode, Reduce};
use ndweave_layout::{AxisSet, DType, Scalar, Storage};
use smallvec::SmallVec;

/// The value of one parameter, without its Rust type.
#[derive(Clone, Debug, PartialEq)]
pub enum ParameterValue {
    /// An optional parameter that is absent.
    None,
    /// A number or a truth value.
    Number(Scalar),
    /// A name, made of lower-case letters, digits, underscores and dots.
    Name(String),
    /// Several values.
    List(Vec<Self>),
}

/// A type that a parameter of an operation can have.
pub trait Parameter: Sized {
    /// The value to save, or `None` if it only means something in this process.
    fn to_value(&self) -> Option<ParameterValue>;

    /// The reverse of [`Parameter::to_value`], or `None` if the value does not fit this type.
    fn from_value(value: &ParameterValue) -> Option<Self>;
}

impl Parameter for Scalar {
    fn to_value(&self) -> Option<ParameterValue> {
        (!self.is_complex()).then_some(ParameterValue::Number(*self))
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        match value {
            ParameterValue::Number(number) => Some(*number),
            _ => None,
        }
    }
}

macro_rules! numeric_parameters {
    ($($type:ty: $variant:ident;)*) => {$(
        #[allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]
        impl Parameter for $type {
            fn to_value(&self) -> Option<ParameterValue> {
                Scalar::$variant((*self).try_into().ok()?).to_value()
            }

            fn from_value(value: &ParameterValue) -> Option<Self> {
                match Scalar::from_value(value)? {
                    Scalar::$variant(number) => number.try_into().ok(),
                    _ => None,
                }
            }
        }
    )*};
}

numeric_parameters! {
    bool: Bool;
    f64: Float;
    i64: Int;
    isize: Int;
    usize: Int;
}

impl<T: Parameter> Parameter for Option<T> {
    fn to_value(&self) -> Option<ParameterValue> {
        self.as_ref()
            .map_or(Some(ParameterValue::None), T::to_value)
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        match value {
            ParameterValue::None => Some(None),
            _ => T::from_value(value).map(Some),
        }
    }
}

impl<T: Parameter> Parameter for Vec<T> {
    fn to_value(&self) -> Option<ParameterValue> {
        list_of(self)
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        match value {
            ParameterValue::List(items) => items.iter().map(T::from_value).collect(),
            _ => None,
        }
    }
}

impl<T: Parameter, const N: usize> Parameter for SmallVec<[T; N]> {
    fn to_value(&self) -> Option<ParameterValue> {
        list_of(self)
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        Vec::from_value(value).map(Self::from_vec)
    }
}

impl<T: Parameter, const N: usize> Parameter for [T; N] {
    fn to_value(&self) -> Option<ParameterValue> {
        list_of(self)
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        Vec::from_value(value)?.try_into().ok()
    }
}

fn list_of<T: Parameter>(items: &[T]) -> Option<ParameterValue> {
    let values = items.iter().map(T::to_value).collect::<Option<_>>()?;
    Some(ParameterValue::List(values))
}

impl Parameter for AxisSet {
    fn to_value(&self) -> Option<ParameterValue> {
        Vec::from_iter(self.iter()).to_value()
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        let add = |set: Self, axis: usize| (axis < u64::BITS as usize).then(|| set.with(axis));
        Vec::from_value(value)?
            .into_iter()
            .try_fold(Self::default(), add)
    }
}

/// Raw bytes. They are saved as hexadecimal digits, which keeps every bit of a float.
#[derive(Clone)]
pub(crate) struct Bytes(pub Box<[u8]>);

impl Parameter for Bytes {
    fn to_value(&self) -> Option<ParameterValue> {
        let digits: String = self.0.iter().map(|byte| format!("{byte:02x}")).collect();
        Some(ParameterValue::Name(format!("0x{digits}")))
    }

    fn from_value(value: &ParameterValue) -> Option<Self> {
        let ParameterValue::Name(text) = value else {
            return None;
        };
        let digits = text.strip_prefix("0x")?;
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let bytes = (0..digits.len()).step_by(2).map(byte);
        bytes.collect::<Option<_>>().map(Self)
    }
}

macro_rules! parameters_by_own_name {
    ($($type:ty),*) => {$(
        impl Parameter for $type {
            fn to_value(&self) -> Option<ParameterValue> {
                Some(ParameterValue::Name(self.name().into()))
            }

            fn from_value(value: &ParameterValue) -> Option<Self> {
                match value {
                    ParameterValue::Name(name) => name.parse().ok(),
                    _ => None,
                }
            }
        }
    )*};
}

parameters_by_own_name!(DType, Storage);

/// Makes enums without fields into parameters, each as `Enum { Variant = "name", ... }`.
macro_rules! enum_parameters {
    ($($type:ty { $($variant:ident = $name:literal),* $(,)? })*) => {$(
        impl $crate::tape::Parameter for $type {
            fn to_value(&self) -> Option<$crate::tape::ParameterValue> {
                let (_, name) = [$((Self::$variant, $name)),*].into_iter().find(|it| it.0 == *self)?;
                Some($crate::tape::ParameterValue::Name(name.into()))
            }

            fn from_value(value: &$crate::tape::ParameterValue) -> Option<Self> {
                match value {
                    $($crate::tape::ParameterValue::Name(name) if name == $name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    )*};
}

/// Makes a struct into a parameter, which is the list of its fields: `Struct { field, ... }`.
macro_rules! struct_parameters {
    ($($type:ty { $($field:ident),* $(,)? })*) => {$(
        impl $crate::tape::Parameter for $type {
            fn to_value(&self) -> Option<$crate::tape::ParameterValue> {
                let fields = vec![$($crate::tape::Parameter::to_value(&self.$field)?),*];
                Some($crate::tape::ParameterValue::List(fields))
            }

            fn from_value(value: &$crate::tape::ParameterValue) -> Option<Self> {
                let $crate::tape::ParameterValue::List(fields) = value else { return None };
                let [$($field),*] = &fields[..] else { return None };
                Some(Self { $($field: $crate::tape::Parameter::from_value($field)?),* })
            }
        }
    )*};
}

pub(crate) use {enum_parameters, struct_parameters};

enum_parameters! {
    IndexMode { Checked = "checked", Clip = "clip", Wrap = "wrap" }
    Reduce { Sum = "sum", Product = "product", Max = "max", Min = "min" }
}
