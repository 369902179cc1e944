//! NumPy's elementwise functions under its names, with the refusals that Rust's methods leave out:
//! of numbers that do not fit, of some arithmetic on `bool`, and of an `out` of a lesser kind.

use std::sync::atomic::{AtomicBool, Ordering};

use ndweave_kernel::{Binary, Function, Unary};
use ndweave_layout::{DType, Result, Scalar, ensure, error};

use super::binary::{self, *};
use super::unary::*;
use crate::formula::{Arg, COPY, Call, Formula, Types, Typing};
use crate::{Array, formulas, host};

static IS_MXNET: AtomicBool = AtomicBool::new(false);

/// Whether `np` answers as MXNet's module of that name does, and not as NumPy does.
#[inline]
pub fn is_mxnet_dialect() -> bool {
    IS_MXNET.load(Ordering::Relaxed)
}

/// Sets [`is_mxnet_dialect`], for the whole process.
pub fn set_mxnet_dialect(is_on: bool) {
    IS_MXNET.store(is_on, Ordering::Relaxed);
}

/// The dtype of a float result that no operand has given a width.
#[inline]
pub fn default_float() -> DType {
    match is_mxnet_dialect() {
        true => DType::F32,
        false => DType::F64,
    }
}

/// Refuses an integer that `dtype`, if that holds integers, would wrap.
#[inline]
pub fn check_fits(value: Scalar, dtype: DType) -> Result<()> {
    let (least, greatest) = dtype.exact_integers();
    let fits = match value {
        Scalar::Float(value) if !value.is_finite() => false,
        _ => (least..=greatest).contains(&value.to_i128()),
    };
    ensure!(
        fits || !dtype.is_integer(),
        Overflow,
        "{value} is out of bounds for {dtype}; convert the array with `astype` first"
    );
    Ok(())
}

/// Refuses to store a result in an array of a lesser kind, as NumPy's `same_kind` casting does.
#[inline]
pub fn check_same_kind(result: DType, stored: DType) -> Result<()> {
    let kind = |it: DType| (it.is_float(), it.is_signed(), it != DType::Bool);
    ensure!(
        result == stored || kind(result) <= kind(stored),
        Argument,
        "the result is {result}, which an array of {stored} cannot take; convert it with `astype` if that is meant"
    );
    Ok(())
}

/// The same call, with the default float in place of a `float64` that no array asked for.
#[inline]
pub fn with_default_float(mut call: Call<'_>) -> Call<'_> {
    let narrows = call.types.result == DType::F64 && default_float() == DType::F32;
    if narrows && call.arrays().all(|array| array.dtype() != DType::F64) {
        call.types = Types::all(DType::F32);
    }
    call
}

/// What a function does when every operand is a `bool`.
#[derive(Clone, Copy)]
enum Bools {
    Usual,
    AsInt8,
    Instead(&'static Formula),
    /// With the function to use.
    Refused(&'static str),
}

/// An elementwise function of one or two arrays or numbers.
pub struct Ufunc {
    /// NumPy's name for it.
    pub name: &'static str,
    /// How many operands it takes.
    pub operands: usize,
    formula: &'static Formula,
    bools: Bools,
}

impl Ufunc {
    /// Computes into `out`, or else into the array that it returns.
    #[inline]
    pub fn apply(&self, args: &[Arg<'_>], out: Option<&Array>) -> Result<Option<Array>> {
        let run = || {
            let call = self.call(args)?;
            if call.types.promoted == DType::F64
                && call.types.result == DType::Bool
                && let Some(result) = self.compare_exactly(args)?
            {
                return finish(COPY.with(&[Arg::Array(&result)])?, out);
            }
            finish(with_default_float(call), out)
        };
        run().map_err(|error| error.named(self.name))
    }

    #[inline]
    fn call<'a>(&self, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
        let is_bitwise = self.formula.typing == Typing::Bitwise;
        let call = match args.try_into() {
            Ok(pair) => binary::call(self.formula, pair),
            Err(_) => self.formula.with(args),
        };
        let call = call.map_err(|error| match is_bitwise {
            true => error!(Argument, "{}", error.message()),
            false => error,
        })?;
        match call.types.promoted {
            DType::Bool => self.on_bools(call, args),
            // Each operand is made a float, which for `int8` beside `uint8` is narrower than the
            // float of their common dtype.
            DType::I16 | DType::I32 if self.formula.typing == Typing::Float => {
                let floats = call.arrays().map(|it| it.dtype().to_float());
                let types = floats.reduce(DType::promote).map_or(call.types, Types::all);
                Ok(self.formula.typed(args, types))
            }
            dtype if dtype.is_integer() && call.types.result == dtype => {
                self.check_numbers(args, dtype).map(|()| call)
            }
            _ => Ok(call),
        }
    }

    fn check_numbers(&self, args: &[Arg<'_>], dtype: DType) -> Result<()> {
        for (nth, arg) in args.iter().enumerate() {
            let is_exponent = nth == 1 && std::ptr::eq(self.formula, &POW);
            let value = match *arg {
                Arg::Scalar(value) => check_fits(value, dtype).map(|()| value)?,
                // The call waits for the least exponent, since no integer would be the right result.
                Arg::Array(it) if is_exponent && it.dtype().is_signed() && it.size() > 0 => {
                    host::scalar(&it.min(..)?)?
                }
                _ => continue,
            };
            ensure!(
                !(is_exponent && value.to_i128() < 0),
                Value,
                "integers have no power of {value}; make the base or the exponent a float"
            );
        }
        Ok(())
    }

    fn on_bools<'a>(&self, call: Call<'a>, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
        match self.bools {
            Bools::Usual => Ok(call),
            Bools::AsInt8 => Ok(self.formula.typed(args, Types::all(DType::I8))),
            Bools::Instead(formula) => formula.with(args),
            Bools::Refused(instead) => {
                Err(error!(Argument, "it does not take bool; use {instead}"))
            }
        }
    }

    /// Compares signed integers with `uint64`, which their common dtype would round.
    #[cold]
    fn compare_exactly(&self, args: &[Arg<'_>]) -> Result<Option<Array>> {
        let (&[Arg::Array(a), Arg::Array(b)], true) = (args, is_comparison(self.formula)) else {
            return Ok(None);
        };
        if a.dtype().is_float() || b.dtype().is_float() {
            return Ok(None);
        }
        let compare = |types| self.formula.typed(args, types).evaluate();
        let [rounded, wrapped] =
            [DType::F64, DType::U64].map(|it| Types::all(it).giving(DType::Bool));
        let is_negative = if a.dtype().is_signed() { a } else { b }.lt(0)?;
        is_negative
            .select(compare(rounded)?, compare(wrapped)?)
            .map(Some)
    }
}

fn is_comparison(formula: &'static Formula) -> bool {
    [&EQ, &NE, &LT, &LE, &GT, &GE]
        .iter()
        .any(|&it| std::ptr::eq(it, formula))
}

#[inline]
fn finish(call: Call<'_>, out: Option<&Array>) -> Result<Option<Array>> {
    let Some(out) = out else {
        return call.evaluate().map(Some);
    };
    check_same_kind(call.types.result, out.dtype())?;
    call.write_to(out).map(|()| None)
}

formulas! {
    RINT = "rint", Float, |x| x.unary(Unary::RoundTiesEven);
    FABS = "fabs", Float, |x| x.abs() => |y, g| [g * slope_of_abs(x)];
    EXP2 = "exp2", Float, |x| x.constant(2.0).binary(Binary::Pow, x)
        => |y, g| [g * y * x.constant(2.0).call(Function::Log)];
    FMAX = "fmax", Arithmetic, |a, b| (a.ge(b) | b.is_nan()).select(a, b)
        => |y, g| [a.eq(y).select(g, 0.0), a.ne(y).select(g, 0.0)];
    FMIN = "fmin", Arithmetic, |a, b| (a.le(b) | b.is_nan()).select(a, b)
        => |y, g| [a.eq(y).select(g, 0.0), a.ne(y).select(g, 0.0)];
    HEAVISIDE = "heaviside", Float, |x, at_zero| x.eq(0.0).select(at_zero, x.is_nan().select(x, x.gt(0.0).cast(x.dtype())))
        => |y, g| [g.constant(0.0), x.eq(0.0).select(g, 0.0)];
    // Beside an infinity, the Array API standard wants the plain quotient, and NumPy does not.
    DIVIDE_DOWN = "floor_divide", Arithmetic, |a, b| match a.dtype().is_float() {
        true => a.abs().max(b.abs()).eq(f64::INFINITY).select(a / b, floor_divide(a, b)),
        false => floor_divide(a, b),
    };
}

macro_rules! ufuncs {
    ($($operands:literal: $($name:ident $formula:ident $(($bools:expr))?),*;)*) => {
        /// Each function, under its name.
        #[allow(non_upper_case_globals, missing_docs)]
        pub mod named {
            use super::Bools::*;
            use super::*;

            $($(pub static $name: Ufunc = Ufunc {
                name: stringify!($name),
                operands: $operands,
                formula: &$formula,
                bools: [$($bools,)? Usual][0],
            };)*)*
        }

        /// Every function.
        pub static ALL: &[&Ufunc] = &[$($(&named::$name),*),*];
    };
}

ufuncs! {
    1: negative NEG (Refused("`~`")), positive COPY (Refused("`copy`")), conjugate COPY (AsInt8),
        absolute ABS, fabs FABS, sign SIGN (Refused("`astype`")),
        square SQUARE (AsInt8), reciprocal RECIPROCAL (AsInt8), sqrt SQRT, cbrt CBRT,
        floor FLOOR, ceil CEIL, trunc TRUNC, rint RINT,
        exp EXP, exp2 EXP2, expm1 EXPM1, log LOG, log2 LOG2, log10 LOG10, log1p LOG1P,
        sin SIN, cos COS, tan TAN, arcsin ASIN, arccos ACOS, arctan ATAN,
        sinh SINH, cosh COSH, tanh TANH, arcsinh ASINH, arccosh ACOSH, arctanh ATANH,
        degrees DEGREES, radians RADIANS,
        isnan IS_NAN, isinf IS_INFINITE, isfinite IS_FINITE, signbit IS_SIGN_NEGATIVE,
        logical_not LOGICAL_NOT, invert INVERT (Instead(&LOGICAL_NOT));
    2: add ADD, subtract SUB (Refused("`^`")), multiply MUL, divide DIV,
        floor_divide FLOOR_DIVIDE (AsInt8), standard_floor_divide DIVIDE_DOWN (AsInt8),
        remainder REM (AsInt8), fmod TRUNCATED_REM (AsInt8), power POW (AsInt8),
        maximum MAXIMUM, minimum MINIMUM, fmax FMAX, fmin FMIN,
        hypot HYPOT, arctan2 ATAN2, logaddexp LOGADDEXP, copysign COPY_SIGN, heaviside HEAVISIDE,
        equal EQ, not_equal NE, less LT, less_equal LE, greater GT, greater_equal GE,
        logical_and LOGICAL_AND, logical_or LOGICAL_OR, logical_xor LOGICAL_XOR,
        bitwise_and BITAND, bitwise_or BITOR, bitwise_xor BITXOR, left_shift SHL (AsInt8), right_shift SHR (AsInt8);
}
