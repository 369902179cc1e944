//! From an elementwise formula and its operands to a step.
//!
//! A [`Formula`] is written once, over IR values. That is all it takes for the operator to work on
//! every dtype, to broadcast, to fuse and to run on any back end. Its derivatives stand beside it.

#[allow(unsafe_code)]
mod call;
#[allow(unsafe_code)]
mod direct;
mod expand;
mod gradient;
mod kernel;
mod operation;
mod typing;

pub use gradient::Gradient;
pub(crate) use gradient::broadcast_axes;
use ndweave_kernel::Value;
use ndweave_layout::{DType, Result, Scalar};
pub use operation::{OperandSlot, OperandSlots};
pub use typing::{Types, Typing};
#[doc(hidden)]
pub use {inventory, operation::Registration};

use crate::Array;

/// What an elementwise operator computes at one point.
pub struct Formula {
    /// The name in errors and traces.
    pub name: &'static str,
    /// See [`Typing`].
    pub typing: Typing,
    /// How many leading operands keep their own dtype and take no part in promotion.
    /// A number among them is `uint64`.
    pub untyped: usize,
    /// Builds the result. The other operands arrive in one wide dtype.
    pub build: &'static (dyn for<'a> Fn(&[Value<'a>]) -> Value<'a> + Sync),
    /// See [`Gradient`].
    pub gradient: Gradient,
}

/// Defines static [`Formula`]s, each as `NAME = "name", Typing, |operands| result;`. A number in
/// brackets after the typing is [`Formula::untyped`].
///
/// A differentiable formula ends with `=> |y, g| [gradients]`: for each typed operand in turn, its
/// gradient in terms of the operands, the result `y` and the result's gradient `g`. Which of those
/// it reads must not depend on the dtype.
///
/// A saved graph refers to an op by its name and that of its `static`, so neither may change.
#[macro_export]
macro_rules! formulas {
    ($($(#[$doc:meta])* $visibility:vis $static:ident = $name:expr, $typing:ident $([$untyped:literal])?,
        |$($operand:ident),*| $body:expr $(=> |$y:ident, $g:ident| [$($gradient:expr),*])?;)*) => {$(
        $(#[$doc])*
        $visibility static $static: $crate::formula::Formula = $crate::formula::Formula {
            name: $name,
            typing: $crate::formula::Typing::$typing,
            untyped: 0 $(+ $untyped)?,
            build: &|operands| {
                let &[$($operand),*] = operands else { unreachable!("{} has other operands", $name) };
                $body
            },
            gradient: $crate::formulas!(@gradient [$($operand),*] $(|$y, $g| [$($gradient),*])?),
        };

        $crate::formula::inventory::submit! {
            $crate::formula::Registration {
                formula: &$static,
                identifier: stringify!($static),
                operands: [$(stringify!($operand)),*].len(),
            }
        }
    )*};
    (@gradient $operands:tt) => { $crate::formula::Gradient::zero() };
    (@gradient [$($operand:ident),*] |$y:ident, $g:ident| [$($gradient:expr),*]) => {
        $crate::formula::Gradient::new([$(stringify!($gradient)),*].len(), &|values, nth| {
            #[allow(unused_variables)]
            let &[$($operand,)* $y, $g] = values else { unreachable!("a gradient has other operands") };
            [$(&(|| $gradient) as &dyn Fn() -> _),*][nth]()
        })
    };
}

formulas! {
    /// The operand itself.
    pub COPY = "copy", Move, |x| x => |y, g| [g];
}

/// An operand of a formula.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    /// An array, which is broadcast.
    Array(&'a Array),
    /// A number, which takes the dtype of the arrays beside it.
    Scalar(Scalar),
    /// The `int64` sum of each index times a stride, one for each axis of the result.
    Position(&'a [isize]),
}

impl<'a> Arg<'a> {
    /// The operand, if it is an array.
    #[inline]
    pub fn array(&self) -> Option<&'a Array> {
        if let Self::Array(array) = self {
            Some(array)
        } else {
            None
        }
    }
}

/// A formula and its operands.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    formula: &'static Formula,
    args: &'a [Arg<'a>],
    /// The dtypes. A dialect with other habits than NumPy's may change them.
    pub types: Types,
}

impl Formula {
    /// A call with NumPy's dtypes, under which a scalar decides only the kind of the result.
    #[inline]
    pub fn with<'a>(&'static self, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
        args.iter()
            .filter_map(Arg::array)
            .try_for_each(|array| array.check_exists(self.name))?;
        let typed = &args[self.untyped..];
        let mut promoted = typed
            .iter()
            .filter_map(Arg::array)
            .map(Array::dtype)
            .fold(DType::Bool, DType::promote);
        let scalars = || {
            typed.iter().filter_map(|arg| {
                if let Arg::Scalar(value) = arg {
                    Some(*value)
                } else {
                    None
                }
            })
        };
        for scalar in scalars() {
            promoted = match scalar {
                Scalar::Float(_) if !promoted.is_float() => DType::F64,
                Scalar::Int(_) if promoted == DType::Bool => DType::I64,
                Scalar::UInt(_) if promoted == DType::Bool => DType::U64,
                _ => promoted,
            };
        }
        let mut types = self
            .typing
            .resolve(promoted)
            .map_err(|error| error.named(self.name))?;
        if types.compute.is_integer() && self.typing != Typing::Move {
            // `uint8 > -1` must not compare with 255.
            let (least, greatest) = types.compute.exact_integers();
            if let Some(outsider) =
                scalars().find(|scalar| !(least..=greatest).contains(&scalar.to_i128()))
            {
                let fits = matches!(outsider, Scalar::Int(_)) && promoted != DType::U64;
                let wraps = self.typing != Typing::Predicate;
                types.compute = if fits {
                    DType::I64
                } else if wraps {
                    promoted
                } else {
                    DType::F64
                };
            }
        }
        Ok(Call {
            formula: self,
            args,
            types,
        })
    }

    /// A call with the given dtypes.
    #[inline]
    pub fn typed<'a>(&'static self, args: &'a [Arg<'a>], types: Types) -> Call<'a> {
        Call {
            formula: self,
            args,
            types,
        }
    }
}
