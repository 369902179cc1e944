//! A call of an elementwise op: its operands, and the dtypes that follow from them.

use ndweave_layout::{DType, Result, Scalar};

use super::Array;
use crate::elementwise_op::{ElementwiseOp, Types, Typing, needs_real};

/// An operand of an elementwise op.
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

/// An elementwise op and its operands.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub(crate) op: &'static ElementwiseOp,
    pub(crate) args: &'a [Arg<'a>],
    /// The dtypes. A dialect with other rules than NumPy's may change them.
    pub types: Types,
}

impl ElementwiseOp {
    /// A call with NumPy's dtypes, under which a scalar decides only the kind of the result.
    pub fn with<'a>(&'static self, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
        self.with_inline(args)
    }

    /// [`ElementwiseOp::with`], for a hot caller that knows how many operands there are.
    #[inline(always)]
    pub(crate) fn with_inline<'a>(&'static self, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
        // The usual call has floats of one dtype, beside which real numbers change nothing.
        let (mut common, mut is_usual) = (None, self.untyped == 0);
        for arg in args {
            if let Arg::Array(array) = arg {
                array.check_exists(self.name)?;
                is_usual &= array.dtype() == *common.get_or_insert(array.dtype());
            }
            is_usual &= !matches!(arg, Arg::Scalar(Scalar::Complex(_)));
        }
        match common {
            Some(dtype @ (DType::F32 | DType::F64))
                if is_usual && self.typing != Typing::Bitwise =>
            {
                Ok(self.typed(args, self.typing.resolve(dtype)?))
            }
            _ => self.with_promotion(args),
        }
    }

    fn with_promotion<'a>(&'static self, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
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
                Scalar::Float(_) if !promoted.is_inexact() => DType::F64,
                Scalar::Complex(_) if promoted.is_inexact() => promoted.to_complex(),
                Scalar::Complex(_) => DType::C128,
                Scalar::Int(_) if promoted == DType::Bool => DType::I64,
                Scalar::UInt(_) if promoted == DType::Bool => DType::U64,
                _ => promoted,
            };
        }
        let op = match promoted.is_complex() {
            true => (self.complex).ok_or_else(|| needs_real(promoted).named(self.name))?,
            false => self,
        };
        let mut types = (op.typing.resolve(promoted)).map_err(|error| error.named(self.name))?;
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
        Ok(Call { op, args, types })
    }

    /// A call with the given dtypes.
    #[inline]
    pub fn typed<'a>(&'static self, args: &'a [Arg<'a>], types: Types) -> Call<'a> {
        Call {
            op: self,
            args,
            types,
        }
    }
}
