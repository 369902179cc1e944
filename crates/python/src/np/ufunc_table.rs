//! NumPy's elementwise functions under its names, with the refusals that Rust's methods leave out:
//! of numbers that do not fit, of some arithmetic on `bool`, and of an `out` of a lesser kind.

use ndweave_array::elementwise::binary::{self, *};
use ndweave_array::elementwise::complex::CONJ;
use ndweave_array::elementwise::unary::*;
use ndweave_array::elementwise::{Arg, COPY, Call, ElementwiseOp, Types, Typing};
use ndweave_array::{Array, host};
use ndweave_layout::{DType, Result, ensure, error};

use super::dialect::{check_fits, check_same_kind, with_default_float};

/// What a function does when every operand is a `bool`.
#[derive(Clone, Copy)]
enum Bools {
    Usual,
    AsInt8,
    Instead(&'static ElementwiseOp),
    /// With the function to use.
    Refused(&'static str),
}

/// An elementwise function of one or two arrays or numbers.
pub struct Ufunc {
    /// NumPy's name for it.
    pub name: &'static str,
    /// Its other names in NumPy.
    pub aliases: &'static [&'static str],
    /// What it computes.
    pub summary: &'static str,
    /// Operands in Python, and what the result prints as.
    pub example: (&'static str, &'static str),
    /// How many operands it takes.
    pub operands: usize,
    op: &'static ElementwiseOp,
    bools: Bools,
}

impl Ufunc {
    /// Whether ndweave computes it for complex numbers. NumPy orders those, or has its own error.
    #[inline(always)]
    pub fn takes_complex(&self) -> bool {
        self.op.complex.is_some()
    }

    /// Computes into `out`, or else into the array that it returns.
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

    #[inline(always)]
    fn call<'a>(&self, args: &'a [Arg<'a>]) -> Result<Call<'a>> {
        let is_bitwise = self.op.typing == Typing::Bitwise;
        let call = match args.try_into() {
            Ok(pair) => binary::call(self.op, pair),
            Err(_) => self.op.with(args),
        };
        let call = call.map_err(|error| match is_bitwise {
            true => error!(Argument, "{}", error.message()),
            false => error,
        })?;
        match call.types.promoted {
            DType::Bool => self.on_bools(call, args),
            // Each operand is made a float, which for `int8` beside `uint8` is narrower than the
            // float of their common dtype.
            DType::I16 | DType::I32 if self.op.typing == Typing::Float => {
                let floats = call.arrays().map(|it| it.dtype().to_float());
                let types = floats.reduce(DType::promote).map_or(call.types, Types::all);
                Ok(self.op.typed(args, types))
            }
            dtype if dtype.is_integer() && call.types.result == dtype => {
                self.check_numbers(args, dtype).map(|()| call)
            }
            _ => Ok(call),
        }
    }

    fn check_numbers(&self, args: &[Arg<'_>], dtype: DType) -> Result<()> {
        for (nth, arg) in args.iter().enumerate() {
            let is_exponent = nth == 1 && std::ptr::eq(self.op, &POW);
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
            Bools::AsInt8 => Ok(self.op.typed(args, Types::all(DType::I8))),
            Bools::Instead(op) => op.with(args),
            Bools::Refused(instead) => {
                Err(error!(Argument, "it does not take bool; use {instead}"))
            }
        }
    }

    /// Compares signed integers with `uint64`, which their common dtype would round.
    #[cold]
    fn compare_exactly(&self, args: &[Arg<'_>]) -> Result<Option<Array>> {
        let (&[Arg::Array(a), Arg::Array(b)], true) = (args, is_comparison(self.op)) else {
            return Ok(None);
        };
        if a.dtype().is_float() || b.dtype().is_float() {
            return Ok(None);
        }
        let compare = |types| self.op.typed(args, types).evaluate();
        let [rounded, wrapped] =
            [DType::F64, DType::U64].map(|it| Types::all(it).giving(DType::Bool));
        let is_negative = if a.dtype().is_signed() { a } else { b }.lt(0)?;
        is_negative
            .select(compare(rounded)?, compare(wrapped)?)
            .map(Some)
    }
}

fn is_comparison(op: &'static ElementwiseOp) -> bool {
    [&EQ, &NE, &LT, &LE, &GT, &GE]
        .iter()
        .any(|&it| std::ptr::eq(it, op))
}

#[inline(always)]
fn finish(call: Call<'_>, out: Option<&Array>) -> Result<Option<Array>> {
    let Some(out) = out else {
        return call.evaluate().map(Some);
    };
    check_same_kind(call.types.result, out.dtype())?;
    call.write_to(out).map(|()| None)
}

/// Lists the functions by their number of operands. Each line has the names, the elementwise op, what
/// happens to `bool` operands, a summary and an example. Python's `np`, its stubs and its reference
/// are made from this list.
macro_rules! ufuncs {
    ($($operands:literal { $($name:ident $(| $alias:ident)*: $op:ident $(($bools:expr))?,
        $summary:literal, $given:literal => $answer:literal;)* })*) => {
        /// Each function, under its name.
        #[allow(non_upper_case_globals, missing_docs)]
        pub mod named {
            use super::Bools::*;
            use super::*;

            $($(pub static $name: Ufunc = Ufunc {
                name: stringify!($name),
                aliases: &[$(stringify!($alias)),*],
                summary: $summary,
                example: ($given, $answer),
                operands: $operands,
                op: &$op,
                bools: [$($bools,)? Usual][0],
            };)*)*
        }

        /// Every function.
        pub static ALL: &[&Ufunc] = &[$($(&named::$name),*),*];
    };
}

ufuncs! {
    1 {
        negative: NEG (Refused("`~`")), "The negation.", "2" => "-2";
        positive: COPY (Refused("`copy`")), "The value itself.", "2" => "2";
        conjugate | conj: CONJ (AsInt8), "The complex conjugate.", "1 + 2j" => "(1-2j)";
        absolute | abs: ABS, "The absolute value.", "-2" => "2";
        fabs: FABS, "The absolute value, as a float.", "-2" => "2.0";
        sign: SIGN (Refused("`astype`")), "The sign: -1, 0, 1 or NaN.", "-2.5" => "-1.0";
        square: SQUARE (AsInt8), "The square.", "3" => "9";
        reciprocal: RECIPROCAL (AsInt8), "The reciprocal, truncated for integers.", "4.0" => "0.25";
        sqrt: SQRT, "The square root.", "9" => "3.0";
        cbrt: CBRT, "The cube root.", "8" => "2.0";
        floor: FLOOR, "The nearest integer below.", "-1.5" => "-2.0";
        ceil: CEIL, "The nearest integer above.", "-1.5" => "-1.0";
        trunc | fix: TRUNC, "The nearest integer towards zero.", "-1.5" => "-1.0";
        rint: RINT, "The nearest integer as a float, with halves going to the even one.", "2.5" => "2.0";
        exp: EXP, "The exponential.", "1" => "2.718281...";
        exp2: EXP2, "Two to that power.", "3" => "8.0";
        expm1: EXPM1, "`exp(x) - 1`, accurate near zero.", "1e-20" => "1e-20";
        log: LOG, "The natural logarithm.", "3" => "1.098612...";
        log2: LOG2, "The logarithm to base 2.", "8" => "3.0";
        log10: LOG10, "The logarithm to base 10.", "100" => "2.0";
        log1p: LOG1P, "`log(1 + x)`, accurate near zero.", "1e-20" => "1e-20";
        sin: SIN, "The sine.", "0.5" => "0.479425...";
        cos: COS, "The cosine.", "0.5" => "0.877582...";
        tan: TAN, "The tangent.", "0.5" => "0.546302...";
        arcsin | asin: ASIN, "The inverse sine.", "0.5" => "0.523598...";
        arccos | acos: ACOS, "The inverse cosine.", "0.5" => "1.047197...";
        arctan | atan: ATAN, "The inverse tangent.", "0.5" => "0.463647...";
        sinh: SINH, "The hyperbolic sine.", "0.5" => "0.521095...";
        cosh: COSH, "The hyperbolic cosine.", "0.5" => "1.127625...";
        tanh: TANH, "The hyperbolic tangent.", "0.5" => "0.462117...";
        arcsinh | asinh: ASINH, "The inverse hyperbolic sine.", "0.5" => "0.481211...";
        arccosh | acosh: ACOSH, "The inverse hyperbolic cosine.", "2" => "1.316957...";
        arctanh | atanh: ATANH, "The inverse hyperbolic tangent.", "0.5" => "0.549306...";
        degrees | rad2deg: DEGREES, "Radians as degrees.", "1" => "57.29577...";
        radians | deg2rad: RADIANS, "Degrees as radians.", "90" => "1.570796...";
        isnan: IS_NAN, "Whether the value is NaN.", "np.nan" => "True";
        isinf: IS_INFINITE, "Whether the value is infinite.", "-np.inf" => "True";
        isfinite: IS_FINITE, "Whether the value is neither infinite nor NaN.", "np.nan" => "False";
        signbit: IS_SIGN_NEGATIVE, "Whether the sign bit is set.", "-0.0" => "True";
        logical_not: LOGICAL_NOT, "Whether the value is zero.", "2" => "False";
        invert | bitwise_invert | bitwise_not: INVERT (Instead(&LOGICAL_NOT)), "Every bit flipped.", "5" => "-6";
    }
    2 {
        add: ADD, "The sum.", "7, 2" => "9";
        subtract: SUB (Refused("`^`")), "The difference.", "7, 2" => "5";
        multiply: MUL, "The product.", "7, 2" => "14";
        divide | true_divide: DIV, "The quotient, which is a float even between integers.", "7, 2" => "3.5";
        floor_divide: FLOOR_DIVIDE (AsInt8), "The quotient, rounded down.", "7, -2" => "-4";
        standard_floor_divide: DIVIDE_DOWN (AsInt8), "`floor_divide` as the Array API standard defines it beside an infinity.", "7, -2" => "-4";
        remainder | mod: REM (AsInt8), "The remainder, with the sign of the divisor.", "7, -2" => "-1";
        fmod: TRUNCATED_REM (AsInt8), "The remainder, with the sign of the dividend.", "7, -2" => "1";
        power | pow: POW (AsInt8), "The power.", "7, 2" => "49";
        maximum: MAXIMUM, "The greater of the two, or NaN.", "7, 2" => "7";
        minimum: MINIMUM, "The lesser of the two, or NaN.", "7, 2" => "2";
        fmax: FMAX, "The greater of the two, or the one that is not NaN.", "7, np.nan" => "7.0";
        fmin: FMIN, "The lesser of the two, or the one that is not NaN.", "7, np.nan" => "7.0";
        hypot: HYPOT, "`sqrt(a**2 + b**2)`, without overflow.", "3, 4" => "5.0";
        arctan2 | atan2: ATAN2, "The angle of the point (x, y), given y first.", "1, -1" => "2.356194...";
        logaddexp: LOGADDEXP, "`log(exp(a) + exp(b))`, without overflow.", "1000, 1000" => "1000.693...";
        copysign: COPY_SIGN, "The magnitude of the first, with the sign of the second.", "7, -2" => "-7.0";
        heaviside: HEAVISIDE, "0 below zero, 1 above it, and the second operand at it.", "0, 0.5" => "0.5";
        equal: EQ, "Whether the two are equal.", "7, 2" => "False";
        not_equal: NE, "Whether the two differ.", "7, 2" => "True";
        less: LT, "Whether the first is less.", "7, 2" => "False";
        less_equal: LE, "Whether the first is less or equal.", "7, 2" => "False";
        greater: GT, "Whether the first is greater.", "7, 2" => "True";
        greater_equal: GE, "Whether the first is greater or equal.", "7, 2" => "True";
        logical_and: LOGICAL_AND, "Whether neither is zero.", "7, 0" => "False";
        logical_or: LOGICAL_OR, "Whether either is not zero.", "7, 0" => "True";
        logical_xor: LOGICAL_XOR, "Whether exactly one is zero.", "7, 2" => "False";
        bitwise_and: BITAND, "The bits set in both.", "6, 3" => "2";
        bitwise_or: BITOR, "The bits set in either.", "6, 3" => "7";
        bitwise_xor: BITXOR, "The bits set in exactly one.", "6, 3" => "5";
        left_shift | bitwise_left_shift: SHL (AsInt8), "The bits moved up.", "6, 2" => "24";
        right_shift | bitwise_right_shift: SHR (AsInt8), "The bits moved down, keeping the sign.", "-6, 2" => "-2";
    }
}
